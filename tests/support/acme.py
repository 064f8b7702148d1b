"""A made-up agent in one module. A test makes it `recalld.agents.acme`."""

from recalld.agents.base import Agent, Kind, Message, Parsed, Place, Source
from recalld.agents.hooks.common import CommonWiring, server, set_server
from recalld.agents.hooks.json_text import json_edit
from recalld.agents.parts import unknown
from recalld.agents.values import account_roots, as_text
from recalld.core.events import Origin

KINDS = {"person": Kind.PROMPT, "acme": Kind.REPLY}


class Acme(Agent):
    name = "acme"
    display_name = "Acme Coder"
    colour = "#123456"
    marks = ("ACME_SESSION",)
    session_variable = "ACME_SESSION"
    client_pattern = r"\bacme\b"
    variables = ("ACME_HOME",)

    def roots(self, home, environ):
        return account_roots(home, ".acme", environ.get("ACME_HOME"))

    def patterns(self):
        return ("sessions/*.jsonl",)

    def sources(self, root, path):
        return [Source(Origin(self.name, path.stem, path.stem), root, path)]

    def place(self, source, value):
        return Place(folder) if (folder := as_text(value.get("cwd"))) else None

    def slim(self, value):
        return value

    def parser(self, origin, state):
        return AcmeParser()

    def resume_command(self, session):
        return ["acme", "--continue", session]


class AcmeParser:
    def feed(self, value):
        who, key, text = (as_text(value.get(field)) for field in ("from", "id", "text"))
        if who in KINDS and key and text:
            return Parsed((Message(key, KINDS[who], text),))
        return unknown("line", who, value)

    def save(self):
        return b""


class AcmeWiring(CommonWiring):
    program = "acme"
    shells = ("run",)
    editors = ("write",)

    def folder(self, home, environ):
        return home / (environ.get("ACME_HOME") or ".acme")

    def edits(self, home, environ, hookup):
        def change(settings):
            self.set_hooks(settings, hookup)
            set_server(settings, "servers", server(hookup))

        return [json_edit(self.folder(home, environ) / "settings.json", change)]


FACTS = AGENT = Acme()
WIRING = AcmeWiring()
