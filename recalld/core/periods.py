"""Time expressions such as "yesterday", "last week" and "3 May 2025", in the user's time zone."""

import re
from collections.abc import Callable, Iterator
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from recalld.core.errors import RecalldError

_MONTHS = ("january february march april may june july august september october november december").split()  # fmt: skip  # noqa: E501, SIM905
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_COUNTS = ("a", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_UNITS = {"minute": 1 / 1440, "hour": 1 / 24, "day": 1, "week": 7, "month": 30, "year": 365}
_SHORT_UNITS = {"h": "hour", "d": "day", "w": "week", "y": "year"}
_YEARS_BACK = 10

_MONTH = rf"(?P<month>{'|'.join(f'{name[:3]}(?:{name[3:]})?' for name in _MONTHS)}|sept)\b\.?"
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?\b"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_AMOUNT = rf"(?P<count>\d{{1,3}}|an|{'|'.join(_COUNTS)}) (?P<unit>{'|'.join(_UNITS)})s?"
_CUE = r"(?:(?<=\bin )|(?<=\bof )|(?<=\bduring )|(?<=\blast )|(?<=\bon )|^(?=\S+$))"


class Period(NamedTuple):
    """From `start` up to, but not including, `end`."""

    start: datetime
    end: datetime


class TimeExpression(NamedTuple):
    """A time expression in a text. One with no year has a period in each year, latest first."""

    span: tuple[int, int]
    periods: list[Period]


def parse_period(text: str, now: datetime) -> Period:
    """Read a whole option value: an expression, an age such as `36h`, or an ISO 8601 time."""
    plain = " ".join(text.split())
    if age := re.fullmatch(r"(\d{1,3})([hdwy])", plain):
        plain = f"last {age[1]} {_SHORT_UNITS[age[2]]}s"
    for mention in find_mentions(plain, now):
        if mention.span == (0, len(plain)):
            return mention.periods[0]
    try:
        moment = datetime.fromisoformat(plain).astimezone()
        return Period(moment, moment + timedelta(seconds=1))
    except (ValueError, OverflowError):
        raise RecalldError(
            f"Cannot read the time {text!r}. Try `yesterday`, `last week`, `3 days ago`, `36h`, "
            "`May 2025` or `2025-05-03`."
        ) from None


def parse_range(
    since: str | None, until: str | None, during: str | None, now: datetime
) -> tuple[datetime | None, datetime | None]:
    """The bounds that the three options give together. Each includes the period that it names."""
    starts = [parse_period(text, now).start for text in (since, during) if text is not None]
    ends = [parse_period(text, now).end for text in (until, during) if text is not None]
    return max(starts, default=None), min(ends, default=None)


def find_mentions(text: str, now: datetime) -> list[TimeExpression]:
    """The time expressions in free text. Where two overlap, the more exact one is taken."""
    found: list[TimeExpression] = []
    for pattern, read in _FORMS:
        for match in pattern.finditer(text):
            start, end = match.span()
            if all(end <= other.span[0] or start >= other.span[1] for other in found):
                fields = {key: value.lower() for key, value in match.groupdict().items() if value}
                if periods := list(read(fields, now.astimezone())):
                    found.append(TimeExpression((start, end), periods))
    return sorted(found)


def _midnight(day: date) -> datetime:
    return datetime.combine(day, time()).astimezone()


def _days(first: date, count: int) -> Period:
    return Period(_midnight(first), _midnight(first + timedelta(count)))


def _months(year: int, month: int, count: int) -> Period:
    """`month` may lie outside 1 to 12."""
    first = year * 12 + month - 1
    return Period(*(_midnight(date(n // 12, n % 12 + 1, 1)) for n in (first, first + count)))


def _calendar(fields: dict[str, str], now: datetime) -> Iterator[Period]:
    name = fields.get("month", "1")
    month = int(name) if name.isdigit() else [full[:3] for full in _MONTHS].index(name[:3]) + 1
    stated = int(fields.get("year", 0))
    for year in [stated] if stated else range(now.year, now.year - _YEARS_BACK, -1):
        period = _months(year, month, 1 if "month" in fields else 12)
        if "day" in fields:
            day = period.start.date() + timedelta(int(fields["day"]) - 1)
            if day.month != month:
                continue
            period = _days(day, 1)
        if stated or period.start <= now:
            yield period


def _containing(unit: str, back: int, now: datetime) -> Period:
    """The calendar unit that lies `back` such units before the present one."""
    today = now.date()
    match unit:
        case "day":
            return _days(today - timedelta(back), 1)
        case "week":
            return _days(today - timedelta(today.weekday() + 7 * back), 7)
        case "month":
            return _months(now.year, now.month - back, 1)
        case "year":
            return _months(now.year - back, 1, 12)
    length = timedelta(_UNITS[unit])
    return Period(now - length * back, now - length * (back - 1))


def _count(fields: dict[str, str]) -> int:
    word = fields.get("count", "a")
    return int(word) if word.isdigit() else max(_COUNTS.index(word.replace("an", "a")), 1)


def _ago(fields: dict[str, str], now: datetime) -> Iterator[Period]:
    yield _containing(fields["unit"], _count(fields), now)


def _trailing(fields: dict[str, str], now: datetime) -> Iterator[Period]:
    yield Period(now - timedelta(_UNITS[fields["unit"]] * _count(fields)), now)


def _relative(fields: dict[str, str], now: datetime) -> Iterator[Period]:
    yield _containing(fields.get("unit", "day"), int("back" in fields), now)


def _weekday(fields: dict[str, str], now: datetime) -> Iterator[Period]:
    back = (now.weekday() - _WEEKDAYS.index(fields["weekday"])) % 7
    yield _containing("day", back or 7 * ("back" in fields), now)


_Reader = Callable[[dict[str, str], datetime], Iterator[Period]]
_FORMS: list[tuple[re.Pattern[str], _Reader]] = [
    (re.compile(rf"(?<![\w/.-])(?:{form})(?![\w/-])", re.IGNORECASE | re.ASCII), reader)
    for form, reader in (
        (rf"{_YEAR}[-/](?P<month>0[1-9]|1[0-2])(?:[-/](?P<day>\d\d))?", _calendar),
        (rf"{_DAY} (?:of )?{_MONTH}(?:,? ?{_YEAR})?", _calendar),
        (rf"{_MONTH} {_DAY}(?:,? ?{_YEAR})?", _calendar),
        (rf"{_MONTH},? (?:of )?{_YEAR}", _calendar),
        (rf"{_CUE}{_MONTH}", _calendar),
        (rf"{_CUE}{_YEAR}", _calendar),
        (rf"{_AMOUNT} ago", _ago),
        (rf"(?:last|past) {_AMOUNT}", _trailing),
        (r"past (?P<unit>hour|day|week|month|year)", _trailing),
        (r"(?:this|(?P<back>last)) (?P<unit>week|month|year)", _relative),
        (r"today|this morning|(?P<back>yesterday|last night)", _relative),
        (rf"(?:(?P<back>last) |{_CUE})(?P<weekday>{'|'.join(_WEEKDAYS)})", _weekday),
    )
]
