// Cline ends a run if a plugin's hook takes three seconds, so each gives up well before.
const PATIENCE_MS = 2000;

let session;
let folder;
// The agents whose context has begun since the plugin was loaded.
const begun = new Set();

async function ask({ agentId, parentAgentId }, event, fields) {
  const { systemMessage: message, hookSpecificOutput: answer = {} } = await runHook({
    hook_event_name: event,
    session_id: session,
    agent_id: parentAgentId ? agentId : undefined,
    cwd: folder,
    ...fields,
  });
  if (message) console.warn(message);
  return answer;
}

const patiently = (hook) => (context) =>
  new Promise((resolve) => {
    setTimeout(resolve, PATIENCE_MS).unref();
    hook(context).then(resolve, () => resolve());
  });

function adding(...answers) {
  const texts = answers.map((answer) => answer?.additionalContext).filter(Boolean);
  return texts.length ? { appendContext: texts.join("\n") } : undefined;
}

function call({ toolCall: { toolName }, input }) {
  if (toolName !== "run_commands") return { tool_name: toolName, tool_input: input };
  const line = (each) => (each.command ? [each.command, ...(each.args ?? [])].join(" ") : each);
  const command = [input.commands ?? input].flat().map(line).join("\n");
  return { tool_name: toolName, tool_input: { command } };
}

async function beforeRun({ snapshot }) {
  const first = !begun.has(snapshot.agentId);
  begun.add(snapshot.agentId);
  if (snapshot.parentAgentId) return first ? adding(await ask(snapshot, "SubagentStart")) : undefined;
  const resumed = snapshot.messages.some(({ role }) => role === "assistant");
  const source = resumed ? "resume" : "startup";
  const brief = first ? await ask(snapshot, "SessionStart", { source }) : undefined;
  const typed = snapshot.messages.findLast((m) => m.role === "user" && m.metadata?.userRunSpan !== 0);
  const text = typed?.content.map((part) => part.text ?? "").join("\n") ?? "";
  const prompt = text.replace(/<\/?user_input[^<>]*>/g, "").trim();
  return adding(brief, await ask(snapshot, "UserPromptSubmit", { prompt }));
}

async function beforeTool(context) {
  if (!TOOLS.includes(context.toolCall.toolName)) return undefined;
  const answer = await ask(context.snapshot, "PreToolUse", call(context));
  const refused = answer.permissionDecision === "deny";
  return refused ? { skip: true, reason: answer.permissionDecisionReason } : adding(answer);
}

async function afterTool(context) {
  if (context.toolCall.toolName !== "run_commands") return undefined;
  const failed = [context.result.output].flat().filter((step) => step?.success === false);
  if (!failed.length) return undefined;
  const error = failed.map((step) => step.result || step.error).join("\n");
  return adding(await ask(context.snapshot, "PostToolUseFailure", { ...call(context), error }));
}

export default {
  name: "recalld",
  manifest: { capabilities: ["hooks"] },
  setup(_, context) {
    session = context.session?.sessionId;
    folder = context.workspaceInfo?.rootPath;
  },
  hooks: {
    beforeRun: patiently(beforeRun),
    beforeTool: patiently(beforeTool),
    afterTool: patiently(afterTool),
  },
};
