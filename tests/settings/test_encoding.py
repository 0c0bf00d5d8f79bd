import math

import pytest

from salstream.errors import UsageError
from salstream.settings.encoding import Encoding, Span, parse_bitrate, parse_time


@pytest.mark.parametrize(
    ("text", "seconds"),
    [(2, 2), ("90", 90), (" .5 ", 0.5), ("3s", 3), ("1:30", 90), ("01:02:03.250", 3723.25)],
)
def test_times(text, seconds):
    assert parse_time(text) == seconds


@pytest.mark.parametrize(
    "text", ["", "-1", -1, "nan", math.inf, "1:75", "1:60:00", "1:2:3:4", "1,5"]
)
def test_what_is_not_a_time(text):
    with pytest.raises(UsageError, match="HH:MM:SS"):
        parse_time(text)


def test_bit_rates():
    assert [parse_bitrate(each) for each in ("800k", "2.5M", 64_000)] == [800e3, 2.5e6, 64e3]


def test_a_span_must_have_a_length():
    assert Span.parse() == Span(0, math.inf)
    with pytest.raises(UsageError, match="must come after"):
        Span.parse("0:10", 10)


@pytest.mark.parametrize(
    "options",
    [{"crf": -1}, {"preset": "quick"}, {"bitrate": "lots"}, {"crf": 20, "bitrate": "1M"}],
)
def test_impossible_encodings(options):
    with pytest.raises(UsageError):
        Encoding(**options)
