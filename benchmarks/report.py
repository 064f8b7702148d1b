"""Figures, and the Markdown table that compares them."""

import statistics
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

SUBJECT, PEER = "recalld", "agentsview"


@dataclass
class Figure:
    """A line of the table. `limit` bounds the ratio unless `absolute`, from below if `least`."""

    title: str
    unit: str
    limit: float
    absolute: bool = False
    least: bool = False
    readings: dict[str, list[float]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def add(self, name: str, value: float, note: str = "") -> None:
        self.readings.setdefault(name, []).append(value)
        if note:
            self.notes.append(f"{name}: {note}")

    def median(self, name: str) -> float | None:
        return statistics.median(self.readings[name]) if name in self.readings else None

    @property
    def ratio(self) -> float | None:
        ours, theirs = self.median(SUBJECT), self.median(PEER)
        return ours / theirs if ours is not None and theirs else None

    @property
    def verdict(self) -> str:
        value = self.median(SUBJECT) if self.absolute else self.ratio
        if value is None:
            return "not judged"
        met = value >= self.limit if self.least else value <= self.limit
        return "met" if met else "missed"


def number(value: float | None, unit: str = "") -> str:
    if value is None:
        return "-"
    return (f"{value:,.0f}" if value >= 100 else f"{value:.3g}") + (f" {unit}" if unit else "")


def breakdown(parts: Mapping[str, float], unit: str) -> str:
    ordered = sorted(parts.items(), key=lambda part: -part[1])
    return ", ".join(f"{name} {number(value, unit)}" for name, value in ordered)


def table(figures: Iterable[Figure]) -> str:
    lines = [f"| Measure | {SUBJECT} | {PEER} | Ratio | Target | Result |", "|---" * 6 + "|"]
    notes = []
    for figure in figures:
        target = number(figure.limit, figure.unit if figure.absolute else "")
        cells = [
            figure.title,
            *(number(figure.median(name), figure.unit) for name in (SUBJECT, PEER)),
            number(figure.ratio),
            f"{SUBJECT if figure.absolute else 'ratio'} {'≥' if figure.least else '≤'} {target}",
            figure.verdict,
        ]
        lines.append(f"| {' | '.join(cells)} |")
        if figure.notes:
            notes += ["", f"{figure.title}:", *(f"- {note}" for note in figure.notes)]
    return "\n".join(lines + notes)
