// Written by `recalld connect`, and removed by `recalld disconnect`.
import { spawn } from "node:child_process";

const [PROGRAM, ...ARGUMENTS] = __HOOK__;
const TOOLS = __TOOLS__;
const DEADLINE_MS = 1000;

// Resolves to the hook's output, or to {} whatever goes wrong. The hook counts its own failures.
function runHook(input) {
  return new Promise((resolve, reject) => {
    const options = { stdio: ["pipe", "pipe", "ignore"], timeout: DEADLINE_MS };
    const child = spawn(PROGRAM, ARGUMENTS, options);
    const parts = [];
    child.on("error", reject).on("close", () => resolve(Buffer.concat(parts).toString()));
    child.stdout.on("data", (part) => parts.push(part));
    child.stdin.on("error", reject).end(JSON.stringify(input));
  })
    .then((output) => JSON.parse(output || "{}"))
    .catch(() => ({}));
}
