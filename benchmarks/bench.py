"""What the rows share: the options, the generated histories and fresh contenders."""

import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec

from benchmarks.contender import Contender
from benchmarks.history import History, write_coding_history, write_prose_history
from benchmarks.meters import BenchmarkError


@dataclass(frozen=True)
class Corpus:
    home: Path
    history: History

    def transcripts(self) -> list[Path]:
        return sorted(self.home.rglob("*.jsonl"))

    def check_whole(self, contender: Contender) -> None:
        """A fast capture counts only if the last record of every file can be found."""
        planted = self.history.planted
        missing = [word for word in planted if not contender.finds(word)]
        if missing:
            raise BenchmarkError(
                f"{contender.name} did not find {len(missing)} of {len(planted)} planted words,"
                f" such as {missing[0]}"
            )


@dataclass(frozen=True)
class Bench:
    folder: Path
    contenders: list[type[Contender]]
    megabytes: int
    passages: int
    runs: int
    embeddings: bool
    sessions: Path | None = None
    """A folder of real Claude Code transcripts."""

    def coding(self, times: int = 1) -> Corpus:
        size = self.megabytes * times
        return self._corpus(f"coding-{size}", lambda home: write_coding_history(home, size))

    def prose(self, passages: int, per_file: int = 100) -> Corpus:
        return self._corpus(
            f"prose-{passages}-{per_file}",
            lambda home: write_prose_history(home, passages, per_file),
        )

    @contextmanager
    def cold(
        self, kind: type[Contender], corpus: Corpus, *, embeddings: bool = False
    ) -> Iterator[Contender]:
        """A contender that has never run. Its files stay until the next one of its kind."""
        state = self.folder / kind.name
        if state.exists():
            shutil.rmtree(state)
        with self.running(kind, corpus, state, embeddings) as contender:
            yield contender

    @contextmanager
    def running(
        self, kind: type[Contender], corpus: Corpus, state: Path, embeddings: bool
    ) -> Iterator[Contender]:
        state.mkdir(exist_ok=True)
        print(f"  {kind.name}", file=sys.stderr)
        contender = kind(corpus.home, state, embeddings=embeddings)
        try:
            yield contender
        finally:
            contender.http.close()
            contender.stop()

    @contextmanager
    def serving(
        self, kind: type[Contender], corpus: Corpus, *, embeddings: bool = True, kept: bool = False
    ) -> Iterator[Contender]:
        """A contender that has captured the corpus, answered a search and gone quiet.

        If `kept`, it goes on from an earlier row's state, since embedding takes long.
        """
        embeddings &= self.embeddings
        state = self.folder / f"{kind.name}-{corpus.home.name}-{embeddings:d}"
        with (
            self.running(kind, corpus, state, embeddings)
            if kept
            else self.cold(kind, corpus, embeddings=embeddings)
        ) as contender:
            contender.capture()
            contender.serve()
            if not contender.finds(corpus.history.planted[-1]):
                raise BenchmarkError(f"{kind.name} did not find a planted word")
            contender.settle()
            yield contender

    def _corpus(self, name: str, write: Callable[[Path], History]) -> Corpus:
        home = self.folder / name
        manifest = self.folder / f"{name}.json"  # Written last, so it marks a whole history.
        if not manifest.exists():
            print(f"  writing {name}", file=sys.stderr)
            if home.exists():
                shutil.rmtree(home)
            manifest.write_bytes(msgspec.json.encode(write(home)))
        return Corpus(home, msgspec.json.decode(manifest.read_bytes(), type=History))
