"""Real footage and awkward files, where they are at hand."""

from pathlib import Path

import av
import pytest

import salstream
from salstream.media.reading.files import open_source
from tests.media.clips import make_clip, pattern

DATA = Path(__file__).parents[4] / "shared/data"
pytestmark = pytest.mark.system


def timeline(path):
    """The frames' times, the last frame's colour, and for each other track its kind and length."""
    times = []
    for frame in open_source(path).frames():
        times.append(frame.time)
    colour = frame.colour
    with av.open(path) as container:
        heard_s = dict.fromkeys((each.index for each in container.streams.audio), 0.0)
        for packet in container.demux(*container.streams.audio) if heard_s else ():
            heard_s[packet.stream_index] += sum(f.samples / f.sample_rate for f in packet.decode())
        subtitles = len(container.streams.subtitles)
    return times, colour, list(heard_s.values()), subtitles


@pytest.mark.parametrize(
    "path", sorted([*DATA.glob("clips/*"), *DATA.glob("files/*")]), ids=lambda path: path.name
)
def test_every_file_shrinks_with_its_sound_timing_and_colour(tmp_path, path):
    info = open_source(path).info
    output = tmp_path / ("out.jpg" if info.still else "out.mp4")
    report = salstream.compress(path, output)
    print(report.codec, report.crf, report.attempts, f"{report.saving:.0%}", report.notes)
    assert output.stat().st_size < path.stat().st_size and report.damage == ()
    assert open_source(output).info.size == pytest.approx(info.size, abs=1)
    if not info.still:
        times, colour, heard_s, subtitles = timeline(path)
        new_times, new_colour, new_heard_s, new_subtitles = timeline(output)
        assert new_times == pytest.approx(times, abs=0.002)
        assert new_heard_s == pytest.approx(heard_s, abs=0.1) and new_subtitles == subtitles
        assert new_colour == colour or info.codec == "gif"


def test_a_cover_over_music_shrinks(tmp_path):
    made = {"codec": "libx265", "options": {"crf": "34"}, "sound": ["aac"]}
    path = make_clip(tmp_path / "in.mp4", [pattern(0, (640, 360))] * 300, **made)
    assert salstream.compress(path).saving > 0
