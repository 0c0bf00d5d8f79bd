from fractions import Fraction

import pytest

from salstream.errors import UsageError
from salstream.settings.framing import Aspect, parse_framings


@pytest.mark.parametrize(
    "value",
    ["9:16", "9x16", "9/16", "0.5625", " 9 X 16 ", ".5625", 9 / 16, Fraction(9, 16), (9, 16)],
)
def test_every_spelling_is_one_aspect(value):
    assert parse_framings(value)[0].aspect == Aspect(0.5625, "9x16")


def test_several_aspects_are_named_as_typed_and_not_repeated():
    framings = parse_framings(["21:9,1:1", "1.91:1", 1, 16 / 9, "2.39"])
    assert [each.aspect.label for each in framings] == ["21x9", "1x1", "1.91x1", "16x9", "2.39x1"]


def test_a_size_alone_sets_the_aspect():
    assert parse_framings(size="1080x1920")[0].aspect == Aspect(0.5625, "9x16")
    assert parse_framings("9:16", (608, 1080))[0].size == (608, 1080)


@pytest.mark.parametrize(
    "options",
    [
        *({"aspect": each} for each in ["0", "9:0", "-1", "tall", "1,91:1", "0,8", "1:99", "", []]),
        *({"size": each} for each in ["1080", "0x9", "99999x100", "10.5x20"]),
        *({"zoom": each} for each in [0, 0.5, 9, float("nan")]),
        {"aspect": float("inf")},
        {"aspect": "1:1", "size": "1080x1920"},
        {"fit": "stretch"},
    ],
    ids=str,
)
def test_an_impossible_request_is_refused(options):
    with pytest.raises(UsageError):
        parse_framings(**options)
