"""VS Code was never run: these chats are built from its source and from published files."""

import json

from tests.agent_cases import Case, write_lines

PROMPTS = ["Raise the tax rate to 21%", "Why did the listing fail?"]
CART = "/code/my shop/cart.py"
EDIT = {"filePath": CART, "oldString": "0.19", "newString": "0.21"}
LISTING = {"command": "ls missing_dir", "explanation": "List it", "isBackground": False}
SHOWN = [
    {"kind": "thinking", "value": "It is in cart.py.", "id": "opaque"},
    {"value": "I will edit "},
    {"kind": "inlineReference", "inlineReference": {"path": CART, "scheme": "file"}},
    {"kind": "toolInvocationSerialized", "toolId": "copilot_replaceString", "toolCallId": "a"},
    {"value": "\n```\n"},
    {"kind": "textEditGroup", "uri": {"path": CART}, "edits": [[{"text": "RATE = 0.21"}], []]},
    {
        "kind": "toolInvocationSerialized",
        "toolId": "run_in_terminal",
        "toolCallId": "b",
        "toolSpecificData": {
            "kind": "terminal",
            "commandLine": {"original": LISTING["command"]},
            "terminalCommandState": {"exitCode": 2},
        },
    },
    {"value": "It is 21% now."},
]
EDITED = {"children": [{"text": "Edited:"}, {"text": CART, "lineBreakBefore": True}]}
RESULT = {
    "metadata": {
        "sessionId": "tax",
        "responseId": "0d9c2a52-6a0e-4a53-9d0b-3f6d1f0e7c11",
        "promptTokens": 900,
        "outputTokens": 40,
        "renderedUserMessage": [{"type": 1, "text": "MARK_cmd prices are in cents"}],
        "toolCallRounds": [
            {
                "response": "I will edit `cart.py`",
                "toolCalls": [
                    {"id": "1", "name": "replace_string_in_file", "arguments": json.dumps(EDIT)},
                    {"id": "2", "name": "run_in_terminal", "arguments": json.dumps(LISTING)},
                ],
            },
            {"response": "It is 21% now.", "toolCalls": []},
        ],
        "toolCallResults": {
            "1": {"content": [{"value": {"node": EDITED}}]},
            "2": {"content": [{"value": "No such file"}]},
        },
    }
}


def request(number, text, **fields):
    return {
        "requestId": f"request_00000000-0000-4000-8000-{number:012}",
        "timestamp": 1_780_000_000_000 + 1000 * number,
        "modelId": "copilot/gpt-5.5",
        "message": {"text": text, "parts": [{"kind": "text", "text": text}]},
    } | fields


REQUESTS = [
    request(1, PROMPTS[0], response=SHOWN, result=RESULT),
    request(2, '@agent Continue: "Continue to iterate?"', confirmation="Continue"),
    request(3, "[Terminal 1 notification: command completed]", isSystemInitiated=True),
    request(4, PROMPTS[1], response=[{"value": "The folder is missing."}]),
]
PATCHES = [
    {"kind": 0, "v": {"version": 3, "sessionId": "tax", "requests": []}},
    {"kind": 1, "k": ["inputState"], "v": {"inputText": "A draft"}},
    {"kind": 2, "k": ["requests"], "v": [request(1, PROMPTS[0], response=[{"value": "I wi"}])]},
    {"kind": 2, "k": ["requests", 0, "response"], "v": SHOWN, "i": 0},
    {"kind": 1, "k": ["requests", 0, "result"], "v": RESULT},
    {"kind": 1, "k": ["customTitle"], "v": "Tax rate"},
    {"kind": 3, "k": ["inputState", "inputText"]},
    {"kind": 2, "k": ["requests"], "v": REQUESTS[1:]},
]


def chats(home, root=".config/Code", folder="file:///code/my%20shop"):
    storage = home / root / "User/workspaceStorage/0a1b"
    (storage / "chatSessions").mkdir(parents=True, exist_ok=True)
    (storage / "workspace.json").write_text(json.dumps({"folder": folder}))
    return storage / "chatSessions"


def whole(home):
    chat = {"version": 3, "sessionId": "tax", "customTitle": "Tax rate", "requests": REQUESTS}
    folder = chats(home, "Library/Application Support/Code - Insiders")
    (folder / "tax.json").write_text(json.dumps(chat, indent=2))


def log(home):
    folder = chats(home, ".vscode-server/data", "vscode-remote://wsl%2Bubuntu/code/my%20shop")
    write_lines(folder / "tax.jsonl", PATCHES)


def both(home):
    whole(home)
    log(home)


CASES = [Case(f"copilot-vscode-{build.__name__}", build, PROMPTS) for build in (whole, log, both)]


def write(home, chat):
    def patch(record):
        if record.kind == "unknown":
            return {"kind": 9, "v": record.text}
        result = {"metadata": {"responseId": record.id}}
        fields = {"result": result}
        if chat.parent:
            task = {"kind": "subagent", "prompt": record.text}
            tool = {"kind": "toolInvocationSerialized", "toolSpecificData": task}
            fields["response"] = [tool | {"toolCallId": chat.id}]
        elif record.kind == "call":
            arguments = json.dumps({"command": record.text})
            call = {"id": "t", "name": "run_in_terminal", "arguments": arguments}
            result["metadata"]["toolCallRounds"] = [{"toolCalls": [call]}]
            result["metadata"]["toolCallResults"] = {"t": {"content": [{"value": record.text}]}}
        typed = record.text if record.kind == "prompt" and not chat.parent else ""
        return {"kind": 2, "k": ["requests"], "v": [request(record.number, typed, **fields)]}

    path = chats(home) / f"{chat.parent or chat.id}.jsonl"
    start = [{"kind": 0, "v": {"sessionId": chat.id, "customTitle": chat.title, "requests": []}}]
    if chat.parent:
        start = map(json.loads, path.read_text().splitlines())
    return write_lines(path, [*start, *map(patch, chat.history)])
