export default function (pi) {
  // Why the model's context starts anew, until the brief for that has been asked for.
  let source = null;
  // What was found for tool calls whose results are still to come.
  const waiting = [];

  async function ask({ cwd, sessionManager, ui }, event, fields) {
    const { systemMessage: message, hookSpecificOutput: answer = {} } = await runHook({
      hook_event_name: event,
      session_id: sessionManager.getSessionId(),
      transcript_path: sessionManager.getSessionFile(),
      cwd,
      ...fields,
    });
    if (message) ui.notify(message, "warning");
    return answer;
  }

  async function opening(context) {
    if (!source) return undefined;
    const fields = { source };
    source = null;
    return (await ask(context, "SessionStart", fields)).additionalContext;
  }

  const joined = (...texts) => texts.filter(Boolean).join("\n");

  pi.on("session_start", (_, { sessionManager }) => {
    const resumed = sessionManager.getBranch().some((entry) => entry.type === "message");
    source = resumed ? "resume" : "startup";
  });
  // What was injected may have been on the branch that is left.
  pi.on("session_tree", () => void (source = "startup"));
  pi.on("session_compact", () => void (source = "compact"));

  pi.on("before_agent_start", async ({ prompt }, context) => {
    const brief = await opening(context);
    const answer = await ask(context, "UserPromptSubmit", { prompt });
    const content = joined(...waiting.splice(0), brief, answer.additionalContext);
    return content ? { message: { customType: "recalld", content, display: false } } : undefined;
  });

  pi.on("tool_call", async ({ toolName, input }, context) => {
    if (!TOOLS.includes(toolName)) return undefined;
    const answer = await ask(context, "PreToolUse", { tool_name: toolName, tool_input: input });
    waiting.push(answer.additionalContext);
    const refused = answer.permissionDecision === "deny";
    return refused ? { block: true, reason: answer.permissionDecisionReason } : undefined;
  });

  pi.on("tool_result", async (result, context) => {
    const { toolName, input, isError, content, structuredContent, parentToolCallId } = result;
    // The model does not see the result of a call that a script made.
    if (parentToolCallId) return undefined;
    if (isError && TOOLS.includes(toolName)) {
      const fields = { tool_name: toolName, tool_input: input, error: content };
      waiting.push((await ask(context, "PostToolUseFailure", fields)).additionalContext);
    }
    const text = joined(await opening(context), ...waiting.splice(0));
    return text ? { content: [...content, { type: "text", text }], structuredContent } : undefined;
  });
}
