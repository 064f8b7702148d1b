"""Gemini CLI: JSON lines with control records, and the older file that is rewritten whole."""

from collections.abc import Mapping
from pathlib import Path

from recalld.agents.facts import AgentFacts
from recalld.agents.values import account_roots
from recalld.core.git.checkout import is_folder


class GeminiCliFacts(AgentFacts):
    name = "gemini-cli"
    display_name = "Gemini CLI"
    colour = "#4a8df0"
    marks = ("GEMINI_CLI",)
    client_pattern = "gemini"
    instructions = ".gemini"
    parser_version = 2
    variables = ("GEMINI_CLI_HOME",)

    def roots(self, home: Path, environ: Mapping[str, str]) -> list[Path]:
        other_home = environ.get("GEMINI_CLI_HOME")
        roots = account_roots(home, ".gemini", other_home and f"{other_home}/.gemini")
        # Under the macOS sandbox it may not write to its usual folder.
        sandboxed = [root.parent / ".cache/.gemini" for root in roots if root.name == ".gemini"]
        # The variable names a home, so an account made with it is one level further down.
        nested = [root / ".gemini" for root in roots if is_folder(root / ".gemini")]
        return roots + nested + sandboxed

    def patterns(self) -> tuple[str, ...]:
        return ("tmp/*/chats/**",)


FACTS = GeminiCliFacts()
