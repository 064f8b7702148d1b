import time
from datetime import UTC, datetime

import pytest

from recalld.core.errors import RecalldError
from recalld.core.periods import find_mentions, parse_period

NOW = datetime(2025, 3, 12, 2, tzinfo=UTC)  # Still Tuesday in New York, where clocks just moved.


@pytest.fixture(autouse=True)
def new_york():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "EST5EDT,M3.2.0,M11.1.0")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        ("today", "2025-03-11T00-04", "2025-03-12T00-04"),
        ("Yesterday", "2025-03-10T00-04", "2025-03-11T00-04"),
        ("last  week", "2025-03-03T00-05", "2025-03-10T00-04"),
        ("2 days ago", "2025-03-09T00-05", "2025-03-10T00-04"),
        ("friday", "2025-03-07T00-05", "2025-03-08T00-05"),
        ("36h", "2025-03-10T14Z", "2025-03-12T02Z"),
        ("december", "2024-12-01T00-05", "2025-01-01T00-05"),
        ("3rd of May, 2024", "2024-05-03T00-04", "2024-05-04T00-04"),
        ("2024-02-29", "2024-02-29T00-05", "2024-03-01T00-05"),
        ("2025-01-01T10:00Z", "2025-01-01T10Z", "2025-01-01T10:00:01Z"),
    ],
)
def test_a_time_is_read_in_the_users_zone(text, start, end):
    assert parse_period(text, NOW) == (datetime.fromisoformat(start), datetime.fromisoformat(end))


@pytest.mark.parametrize("text", ["soon", "2025-02-30", "9999-12-31T23:59:59", "0001-01-01", " "])
def test_what_is_no_time_is_refused_with_examples(text):
    with pytest.raises(RecalldError, match="yesterday"):
        parse_period(text, NOW)


def test_words_that_only_look_like_times_are_left_alone():
    assert find_mentions("you may march port 2024 to logs/2025-01-01.txt", NOW) == []
