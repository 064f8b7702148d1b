import json
import socketserver
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from recalld.client import local, socket_paths
from recalld.client.hub import HubConnection
from recalld.core.errors import NotFoundError, RecalldError
from recalld.service.context import Caller


class Release(BaseHTTPRequestHandler):
    """Answers as the first release does for a route that it lacks."""

    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        self.send_response_only(404)
        self.end_headers()
        error = f"Not Found: POST {self.path}. See /openapi.json."
        self.wfile.write(json.dumps({"error": error}).encode())


def test_a_call_to_an_older_daemon_says_to_restart_it(instance):
    instance.folder("run")
    (path := socket_paths.socket_path(instance.home)).parent.mkdir(exist_ok=True)
    with socketserver.UnixStreamServer(str(path), Release) as server:
        threading.Thread(target=server.handle_request).start()
        with pytest.raises(RecalldError, match=r"daemon is older.*`recalld stop`"):
            local.ask(instance, "/v1/calls/recent", {}, Caller())


@pytest.mark.parametrize(
    ("path", "kind", "advice"),
    [
        ("/v1/calls/recent", RecalldError, "Upgrade recalld on the hub"),
        ("/v1/x", NotFoundError, "Not Found"),
    ],
)
def test_a_call_to_an_older_hub_says_to_upgrade_it(path, kind, advice):
    with ThreadingHTTPServer(("127.0.0.1", 0), Release) as server:
        threading.Thread(target=server.handle_request).start()
        url = f"http://127.0.0.1:{server.server_port}"
        with HubConnection(url, None) as hub, pytest.raises(kind, match=advice):
            hub.ask(path, b"{}", 10)
