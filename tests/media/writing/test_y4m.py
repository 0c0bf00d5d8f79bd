import io
from fractions import Fraction

import pytest

from salstream.media.reading.files import open_source
from salstream.media.writing.y4m import Y4mPipe
from tests.media.clips import inspect, make_clip


def piped(path, rate=25):
    pipe = io.BytesIO()
    with Y4mPipe(pipe, Fraction(rate)) as writer:
        for frame in open_source(path).frames():
            writer.write(frame.picture())
    path.with_suffix(".y4m").write_bytes(pipe.getvalue())
    return inspect(path.with_suffix(".y4m"))


def test_a_pause_is_filled_and_a_burst_thinned(tmp_path):
    times = [0, 0.04, 0.2, 0.21, 0.22, 0.23, 0.24, 0.28]
    numbers = piped(make_clip(tmp_path / "in.mp4", 8, times=times)).numbers
    assert numbers[:5] == [0, 1, 1, 1, 1] and numbers[-1] == 7 and len(numbers) == 8


def test_jitter_costs_no_frame(tmp_path):
    times = [n / 25 + 0.022 * (n % 2) for n in range(9)]
    assert piped(make_clip(tmp_path / "in.mp4", 9, times=times)).numbers == list(range(9))


@pytest.mark.parametrize(
    ("made", "layout", "size"),
    [
        ({"layout": "yuv420p10le", "matrix": 9, "transfer": 18}, "yuv420p10le", (64, 48)),
        ({"layout": "yuv444p", "size": (65, 49)}, "yuv420p", (64, 48)),
    ],
)
def test_the_format_is_one_that_encoders_take(tmp_path, made, layout, size):
    clip = piped(make_clip(tmp_path / "in.mp4", 2, **made))
    assert (clip.first.format.name, clip.size) == (layout, size)
