"""The capture pipeline in miniature: files in, messages out, with no queue or database."""

import json
from dataclasses import dataclass, field

from msgspec.structs import replace

from recalld.agents.base import Kind, UnreadableError
from recalld.core.compression import zstd


def files_of(agent, home, extra_roots=()):
    """Each root and file that an agent's patterns match."""
    for root in dict.fromkeys([*agent.roots(home, {}), *extra_roots]):
        for pattern in agent.patterns():
            matches = root.glob(f"{pattern}/*" if pattern.endswith("**") else pattern)
            yield from ((root, path) for path in sorted(matches) if path.is_file())


def sources_of(agent, home, extra_roots=()):
    files = files_of(agent, home, extra_roots)
    return [source for root, path in files for source in agent.sources(root, path) or ()]


def values_of(agent, source):
    """The unslimmed values of a source."""
    if source.stamp is not None:
        return [json.loads(row.value) for row in agent.rows(source)]
    content = source.path.read_bytes()
    if source.path.suffix == ".zst":
        content = zstd.decompress(content)
    return [json.loads(line) for line in content.split(b"\n") if line.strip()]


@dataclass
class Capture:
    """What the database would hold."""

    held: dict = field(default_factory=dict)
    titles: dict = field(default_factory=dict)
    unrecognised: int = 0
    dead: list = field(default_factory=list)

    @property
    def messages(self):
        return list(self.held.values())

    def of(self, kind):
        return [message for message in self.messages if message.kind == kind]

    def texts(self, kind):
        return [message.text for message in self.of(kind)]

    @property
    def prompts(self):
        return [message.text for message in self.of(Kind.PROMPT) if message.subagent is None]

    def read(self, agent, origin, values, *, resume=False):
        """Slim and parse values. With `resume`, each goes to a parser made from saved state."""
        parser = agent.parser(origin, None)
        for value in values:
            if resume:
                parser = agent.parser(origin, parser.save())
            try:
                parsed = parser.feed(agent.slim(json.loads(json.dumps(value))))
            except UnreadableError as error:
                self.dead.append(error.reason)
            else:
                self._apply(origin, parsed)
        return self

    def _apply(self, origin, parsed):
        self.unrecognised += parsed.unrecognised
        if parsed.title:
            self.titles[origin.session] = parsed.title
        for key in parsed.retracts:
            self.held.pop((key, None), None)
        for message in parsed.messages:
            message = replace(
                message,
                session=message.session or origin.session,
                subagent=message.subagent or origin.subagent,
            )
            identity = (message.key, message.text if message.revision is None else None)
            if identity not in self.held or _wins(message, self.held[identity]):
                self.held[identity] = message


def _wins(new, old):
    if new.session != old.session or new.copied != old.copied:
        return (new.copied, new.session) < (old.copied, old.session)
    return new.revision is not None and new.revision >= old.revision


def capture(agent, home, extra_roots=(), *, resume=False, into=None):
    result = into or Capture()
    for source in sources_of(agent, home, extra_roots):
        result.read(agent, source.origin, values_of(agent, source), resume=resume)
        if title := agent.title(source):
            result.titles[source.origin.session] = title
    return result


def actions_in(agent, captured):
    calls = captured.of(Kind.TOOL_CALL)
    return [action for c in calls for action in agent.actions(c.tool_name, c.text, c.files)]


def usage_in(agent, home):
    """The input, output and cached tokens of each request, once."""
    requests = {}
    for source in sources_of(agent, home):
        parser = agent.parser(source.origin, None)
        for value in values_of(agent, source):
            requests |= {usage.key: usage for usage in parser.feed(agent.slim(value)).usage}
    return [(usage.input, usage.output, usage.cache_read) for usage in requests.values()]
