"""A repository, sessions in it and a scripted model, for tests of distillation."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import recalld.service.distil
from recalld.consumers import projector
from recalld.consumers.projections import reset_everything
from recalld.distil import inbox, status
from recalld.notes import additions, lookup
from recalld.notes.drafts import Draft
from recalld.notes.events import Author
from recalld.service import authors, repositories
from tests.support.notes import Repo
from tests.support.transcripts import Transcript

EARLIER = "Let's use Redis for the job queue because we already run it."
LATER = (
    "Change of plan: use Postgres instead of Redis for the job queue, since we need transactions."
)


def long_session(transcript, turns=850, start=1):
    """The decision of turn 200 is reversed at turn 700."""
    for number in range(start, turns + 1):
        filler = f"Look at the handler for invoice {number} and tell me what it returns."
        transcript.say({200: EARLIER, 700: LATER}.get(number, filler))
        transcript.write(transcript.line(f"It returns the total of invoice {number}.", "assistant"))
    return transcript


def material(prompt):
    return json.loads(prompt.strip().rpartition("\n")[2])


def careful(prompt):
    """A model that finds each turn with a reason, and knows of earlier ones only from `held`."""
    asked = material(prompt)
    if "candidates" in asked:
        rulings = [(c["number"], "chore" not in c["text"]) for c in asked["candidates"]]
        verdicts = [{"number": n, "verdict": "keep" if keep else "reject"} for n, keep in rulings]
        return json.dumps({"verdicts": verdicts})
    found = [
        {
            "turn": turn["number"],
            "quote": turn["text"],
            "text": f"Noted: {turn['text']}",
            "reverses": [h["number"] for h in asked["held"] if "instead" in turn["text"]],
        }
        for turn in asked.get("turns", ())
        if "because" in turn["text"] or "since" in turn["text"]
    ]
    return json.dumps({"found": found})


@contextmanager
def serving(respond):
    """`respond` takes the request and gives a status, headers and a JSON body."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, headers, body = respond(self)
            data = b"" if body is None else json.dumps(body).encode()
            self.send_response(status)
            for name, value in {**headers, "content-length": len(data)}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)

        do_POST = do_GET  # noqa: N815

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


class Model:
    """An OpenAI-compatible endpoint. It fails with each of `outages` before it answers."""

    def __init__(self):
        self.script, self.outages, self.prompts, self.keys = careful, [], [], set()
        self.context, self.overflow, self.finish_reason = 10**6, "cut", "stop"
        """A prompt of more tokens is `cut`, as by Ollama, or `refused`, as by llama.cpp."""

    def respond(self, request):
        body = json.loads(request.rfile.read(int(request.headers["content-length"])))
        if request.path != "/v1/chat/completions" or self.outages:
            return self.outages.pop() if self.outages else 404, {}, {"error": {"message": "no"}}
        prompt = body["messages"][-1]["content"]
        tokens = len(prompt) // 2
        if tokens > self.context and self.overflow == "refused":
            return 400, {}, {"error": {"message": "request exceeds the available context size"}}
        self.prompts.append(prompt)
        self.keys.add(request.headers["authorization"])
        text = self.script(prompt) if tokens <= self.context else '{"found": []}'
        choice = {"message": {"content": text}, "finish_reason": self.finish_reason}
        return 200, {}, {"choices": [choice], "usage": {"prompt_tokens": min(tokens, self.context)}}


class Shop:
    """A project, and the pipeline that captures it."""

    def __init__(self, pipeline, path, *dependencies, files=None):
        self.pipeline, self.connection = pipeline, pipeline.connection
        self.repo = Repo.create(path, *dependencies, files=files)
        pipeline.instance.folder("state")
        repositories.introduce(pipeline.instance, path)

    @property
    def writer(self):
        instance, path = self.pipeline.instance, self.repo.path
        author = Author("cli", "ada")
        return authors.writer(instance, self.connection, author, path, authors.repository_at(path))

    def session(self, *prompts, **options):
        return Transcript(self.pipeline.instance.user_home, cwd=self.repo.path, **options).say(
            *prompts
        )

    def commit(self, message):
        self.repo.git("add", "-A")
        self.repo.git("commit", "--allow-empty", "-qm", message)
        return self.repo.git("rev-parse", "HEAD").strip()

    def remember(self, text, **fields):
        return additions.write(self.connection, self.writer, Draft(text, **fields))

    def notes(self):
        return lookup.current(self.connection, self.writer.reader)

    def distil(self):
        self.pipeline.sync()
        return recalld.service.distil.distil(self.pipeline.instance, self.connection, None)

    def inbox(self):
        return inbox.listing(self.connection, None).candidates

    def quotes(self):
        return sorted(evidence.quote for found in self.inbox() for evidence in found.evidence)

    def figures(self):
        return status.figures(self.connection, None)

    def rebuild(self):
        reset_everything(self.connection)
        projector.drain(self.connection)
