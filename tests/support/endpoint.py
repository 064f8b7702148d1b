"""A stand-in for OpenAI's `POST /v1/embeddings`, with the shapes of its API reference."""

import json
import re
import threading
import zlib
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SYNONYMS = {"automobile": "car", "physician": "doctor"}


def vector(text, dimensions):
    """A bag of words that knows `SYNONYMS`."""
    counts = [-0.001] * dimensions
    for word in re.findall(r"\w+", text.lower()):
        counts[zlib.crc32(SYNONYMS.get(word, word).encode()) % dimensions] += 1
    return counts


class Endpoint(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.models = {"small": 256, "large": 500}
        """The dimensions of each."""
        self.key = None
        self.most_inputs = 2048
        self.longest_text = 8192
        self.fault = None
        """A status and a body to give in place of every answer."""
        self.texts = []

    def answer(self, path, authorization, asked):
        if self.fault:
            return self.fault
        if self.key and authorization != f"Bearer {self.key}":
            return _error(401, f"Incorrect API key provided: {authorization}")
        if path != "/v1/embeddings" or asked["model"] not in self.models:
            return _error(404, f"The model `{asked['model']}` does not exist")
        if len(asked["input"]) > self.most_inputs or not all(asked["input"]):
            return _error(400, "'$.input' is invalid")
        if max(map(len, asked["input"])) > self.longest_text:  # As llama.cpp does.
            return _error(500, "input is too large to process. increase the physical batch size")
        self.texts += asked["input"]
        dimensions = self.models[asked["model"]]
        data = [
            {"object": "embedding", "index": index, "embedding": vector(text, dimensions)}
            for index, text in enumerate(asked["input"])
        ]
        return 200, json.dumps({"object": "list", "data": data[::-1], "model": asked["model"]})


def _error(status, message):
    return status, json.dumps({"error": {"message": message, "type": "invalid_request_error"}})


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["content-length"])))
        status, body = self.server.answer(self.path, self.headers["authorization"], asked)
        self.send_response(status)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@contextmanager
def running_endpoint():
    with Endpoint() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
