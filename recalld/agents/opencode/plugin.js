// opencode does not store what a plugin injects, so it is kept here and added to every request.

// What both versions do, for the sessions of one folder. `warn` shows a message to the user.
function memory(directory, warn) {
  const blocks = new Map();
  const compacted = new Set();

  async function ask(session, event, fields) {
    const input = { hook_event_name: event, session_id: session, cwd: directory, ...fields };
    const { systemMessage: message, hookSpecificOutput: answer = {} } = await runHook(input);
    if (message) warn(message);
    if (answer.additionalContext) blocks.get(session)?.push(answer.additionalContext);
    return answer;
  }

  function begin(session, source) {
    blocks.set(session, []);
    return ask(session, "SessionStart", { source });
  }

  return {
    compacted: (session) => void compacted.add(session),
    async prompt(session, prompt) {
      if (compacted.delete(session)) await begin(session, "compact");
      if (!blocks.has(session)) await begin(session, "startup");
      await ask(session, "UserPromptSubmit", { prompt });
    },
    async tool(session, tool, input) {
      if (!TOOLS.includes(tool)) return;
      const answer = await ask(session, "PreToolUse", { tool_name: tool, tool_input: input });
      if (answer.permissionDecision === "deny") throw new Error(answer.permissionDecisionReason);
    },
    async ran(session, tool, input, output, code) {
      if (!input?.command || !TOOLS.includes(tool) || code === 0) return;
      const tool_response = { output, exit_code: code };
      await ask(session, "PostToolUse", { tool_name: tool, tool_input: input, tool_response });
    },
    async blocks(session) {
      if (compacted.delete(session)) await begin(session, "compact");
      return blocks.get(session) ?? [];
    },
  };
}

// Version 1 loads this file from each of its settings folders, and only one copy may answer.
const served = (globalThis[Symbol.for("recalld.served")] ??= new WeakSet());

async function version1({ client, directory }) {
  if (served.has(client)) return {};
  served.add(client);
  const recall = memory(directory, (message) =>
    client.tui.showToast({ body: { message, variant: "warning" } }).catch(() => {}),
  );
  return {
    "chat.message": ({ sessionID }, { parts }) => {
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
      return recall.prompt(sessionID, typed.map((part) => part.text).join("\n"));
    },
    "tool.execute.before": ({ sessionID, tool }, { args }) => recall.tool(sessionID, tool, args),
    "tool.execute.after": ({ sessionID, tool, args }, result) =>
      recall.ran(sessionID, tool, args, result?.output, result?.metadata?.exit),
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      system.push(...(await recall.blocks(sessionID)));
    },
    event: async ({ event }) => {
      if (event.type === "session.compacted") recall.compacted(event.properties.sessionID);
    },
  };
}

// It runs in opencode's background service, which has no screen to show a warning on.
async function version2({ location, session, tool }) {
  const recall = memory(location.directory, console.warn);
  await session.hook("prompt", ({ sessionID, prompt }) => recall.prompt(sessionID, prompt.text));
  await session.hook("compaction", ({ sessionID }) => recall.compacted(sessionID));
  await session.hook("context", async ({ sessionID, system }) => {
    for (const text of await recall.blocks(sessionID)) system.push({ type: "text", text });
  });
  await tool.hook("execute.before", (call) => recall.tool(call.sessionID, call.tool, call.input));
}

export default { id: "recalld", server: version1, setup: version2 };
