"""Every frame once, at its time, with its sound."""

import threading
from fractions import Fraction
from itertools import pairwise

import av
import numpy as np
import pytest

from salstream.errors import InputError
from salstream.media.reading.files import open_source
from salstream.media.reading.timeline import repair
from salstream.settings.encoding import Span
from tests.media.clips import inspect, make_clip, number_of
from tests.media.jobs import transcode

STEADY = np.arange(25) / 25
TIMES = {
    "steady": ("mp4", {"times": STEADY}),
    "ntsc": ("mp4", {"rate": Fraction(30_000, 1001)}),
    "variable": ("mp4", {"times": np.cumsum([0, *[0.005, 0.04, 0.2] * 8])}),
    "variable in matroska": ("mkv", {"times": np.cumsum([0, *[0.01, 0.04, 0.2] * 8])}),
    "picture starts late": ("mp4", {"times": STEADY + 0.5}),
    "sound starts late": ("mp4", {"sound_start_s": 0.3}),
    "both start late": ("ts", {"times": STEADY + 9, "sound_start_s": 8.9, "beep_s": 9.6}),
    "wrong header rate": ("mkv", {"times": STEADY, "rate": 1000}),
    "mpeg-2": ("mpg", {"codec": "mpeg2video", "sound": ["mp2"]}),
    "avi": ("avi", {"codec": "mpeg4", "sound": ["pcm_s16le"]}),
}


def sync_s(clip):
    return clip.sounds[0].beep_s - clip.times[0]


@pytest.mark.parametrize("kind", TIMES)
def test_times_and_sync_are_kept(tmp_path, kind):
    suffix, options = TIMES[kind]
    path = make_clip(tmp_path / f"in.{suffix}", 25, **{"sound": ["aac"], "beep_s": 0.6} | options)
    source, _ = transcode(path, tmp_path / "out.mp4")
    before, after = inspect(path), inspect(tmp_path / "out.mp4")
    assert source.damage == []
    assert 5 < source.info.rate <= 30
    assert after.numbers == list(range(25))
    assert np.diff(after.times) == pytest.approx(np.diff(before.times), abs=1e-3)
    assert sync_s(after) == pytest.approx(sync_s(before), abs=0.003)
    assert min(after.times[0], after.sounds[0].beep_s) < 0.51


@pytest.mark.parametrize("start", [0, 1.2])
def test_reordered_frames_in_avi_are_evenly_spaced(tmp_path, start):
    path = make_clip(tmp_path / "in.avi", 50, options={"x264-params": "b-adapt=0:bframes=3"})
    frames = list(open_source(path, Span(start)).frames())
    numbers = range(round(start * 25), 50)
    assert [number_of(frame.rgb) for frame in frames] == [n % 25 for n in numbers]
    assert [frame.time * 25 for frame in frames] == pytest.approx(numbers)


def test_an_edit_list_hides_what_it_cuts(tmp_path):
    path = make_clip(
        tmp_path / "in.mp4", 25, times=STEADY - 0.2, sound=["aac"], sound_start_s=-0.2, beep_s=0.4
    )
    source, _ = transcode(path, tmp_path / "out.mp4")
    clip = inspect(tmp_path / "out.mp4")
    assert (clip.numbers, source.damage) == (list(range(5, 25)), [])
    assert (clip.times[0], clip.sounds[0].beep_s) == pytest.approx((0, 0.4), abs=0.003)
    assert clip.duration_s == pytest.approx(0.8, abs=0.03)


@pytest.mark.parametrize(
    ("source", "sound", "out"),
    [
        ("mp4", "aac", "mp4"),
        ("mp4", "aac", "mkv"),
        ("mp4", "aac", "webm"),
        ("mp4", "aac", "avi"),
        ("mp4", "aac", "ts"),
        ("mp4", "aac", "flv"),
        ("mkv", "libopus", "mp4"),
        ("mkv", "libopus", "webm"),
        ("mov", "pcm_s16le", "mp4"),
        ("mov", "pcm_s16le", "mov"),
        ("ts", "aac", "mp4"),
        ("ts", "aac", "mkv"),
        ("ts", "ac3", "mp4"),
    ],
)
def test_a_span_keeps_its_frames_and_its_sound_in_step(tmp_path, source, sound, out):
    path = make_clip(tmp_path / f"in.{source}", 60, sound=[sound], beep_s=1.7)
    opened, writer = transcode(path, tmp_path / f"out.{out}", 1.43, "00:00:02.03")
    before, clip = inspect(path), inspect(tmp_path / f"out.{out}")
    assert clip.numbers == [n % 25 for n in range(36, 51)]
    assert opened.damage == writer.notes == []
    first_s = 0 if out == "avi" else clip.times[0]  # in AVI, FFmpeg guesses a frame late
    assert clip.sounds[0].beep_s - first_s == pytest.approx(sync_s(before) - 1.44, abs=0.01)
    assert clip.sounds[0].end_s - first_s == pytest.approx(0.6, abs=0.04)
    assert clip.times[0] < 0.1


@pytest.mark.parametrize("suffix", ["ts", "mp4"])
def test_a_span_of_a_stream_with_intra_refresh_has_all_its_frames(tmp_path, suffix):
    refresh = {"x264-params": "intra-refresh=1:keyint=10:bframes=0"}
    path = make_clip(tmp_path / f"in.{suffix}", 50, size=(192, 48), options=refresh)
    frames = open_source(path, Span(1.23, 1.5)).frames()
    assert [number_of(frame.rgb) for frame in frames] == list(range(6, 13))


def test_a_span_of_an_avi_keeps_its_copied_sound_in_step(tmp_path):
    path = make_clip(tmp_path / "in.avi", 30, codec="mpeg4", sound=["ac3"], beep_s=0.8)
    transcode(path, tmp_path / "whole.mp4")
    transcode(path, tmp_path / "span.mp4", 0.4)
    whole, span = inspect(tmp_path / "whole.mp4"), inspect(tmp_path / "span.mp4")
    assert span.sounds[0].beep_s == pytest.approx(whole.sounds[0].beep_s - 0.4, abs=0.002)


def test_a_span_inside_a_pause_shows_the_frame_then_on_screen(tmp_path):
    path = make_clip(tmp_path / "in.mp4", 4, times=[0, 0.04, 3, 3.04])
    transcode(path, tmp_path / "across.mp4", 2)
    transcode(path, tmp_path / "within.mp4", 1, 2)
    across, within = inspect(tmp_path / "across.mp4"), inspect(tmp_path / "within.mp4")
    assert (across.numbers, across.times) == ([1, 2, 3], pytest.approx([0, 1, 1.04]))
    assert (within.numbers, within.duration_s) == ([1], pytest.approx(1))


def test_a_span_past_the_end_says_so(tmp_path):
    with pytest.raises(InputError, match="no frames after 5 s"):
        transcode(make_clip(tmp_path / "in.mp4"), tmp_path / "out.mp4", 5)
    assert [each.name for each in tmp_path.iterdir()] == ["in.mp4"]


def test_a_pass_can_be_stopped_on_its_way_to_the_span(tmp_path):
    stop = threading.Event()
    stop.set()
    assert list(open_source(make_clip(tmp_path / "in.ts", 25), Span(0.8)).frames(stop)) == []


def test_a_stream_without_timestamps_is_counted_out(tmp_path):
    source = open_source(make_clip(tmp_path / "in.h264", 25), Span(0.4, 0.6))
    frames = list(source.frames())
    assert [number_of(frame.rgb) for frame in frames] == [10, 11, 12, 13, 14]
    assert [frame.time for frame in frames] == pytest.approx(STEADY[10:15])


def test_joined_transport_streams_play_on_in_step(tmp_path):
    first = make_clip(tmp_path / "a.ts", 25, times=STEADY + 50, sound=["aac"], sound_start_s=50)
    second = make_clip(tmp_path / "b.ts", 25, sound=["aac"], beep_s=0.4)
    (tmp_path / "in.ts").write_bytes(first.read_bytes() + second.read_bytes())
    assert transcode(tmp_path / "in.ts", tmp_path / "out.mp4")[0].damage == []
    clip = inspect(tmp_path / "out.mp4")
    assert clip.numbers == list(range(25)) * 2
    assert clip.duration_s == pytest.approx(2, abs=0.15)
    assert clip.sounds[0].beep_s == pytest.approx(clip.times[35], abs=0.02)


@pytest.mark.parametrize("second_s", [5.95, 6.1])
@pytest.mark.parametrize("channels", ["stereo", "mono"])
def test_a_join_with_one_clock_is_not_damage_and_its_sound_plays(tmp_path, second_s, channels):
    def part(start_s, **options):
        timing = {"times": STEADY + start_s, "sound_start_s": start_s, "beep_s": 6.5}
        return make_clip(tmp_path / "a.ts", 25, sound=["aac"], **timing, **options).read_bytes()

    (tmp_path / "in.ts").write_bytes(part(5) + part(second_s, size=(96, 72), channels=channels))
    source, writer = transcode(tmp_path / "in.ts", tmp_path / "out.mp4")
    clip = inspect(tmp_path / "out.mp4")
    assert source.damage == writer.notes == []
    assert clip.numbers == list(range(25)) * 2
    assert sync_s(clip) == pytest.approx(1.5, abs=0.02)
    with av.open(tmp_path / "out.mp4") as result:
        assert {frame.layout.name for frame in result.decode(audio=0)} == {"stereo"}


@pytest.mark.parametrize("suffix", ["ts", "mkv"])
@pytest.mark.parametrize("codec", ["libx264", "mpeg2video"])
def test_a_start_between_keyframes_is_not_damage(tmp_path, suffix, codec):
    whole = make_clip(tmp_path / f"whole.{suffix}", 25, codec=codec, options={"g": "10"})
    with av.open(whole) as source, av.open(tmp_path / f"in.{suffix}", "w") as cut:
        stream = cut.add_stream_from_template(source.streams.video[0])
        for packet in [each for each in source.demux() if each.size][4:]:
            packet.stream = stream
            cut.mux(packet)
    source, _ = transcode(tmp_path / f"in.{suffix}", tmp_path / "out.mp4")
    assert source.damage == []
    assert inspect(tmp_path / "out.mp4").numbers[-15:] == list(range(10, 25))


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        ([0, 40, 90, 95], [0, 40, 90, 95]),
        ([None] * 3, [0, 40, 80]),
        ([0] * 4, [0, 40, 80, 120]),
        ([0, 40, 40, 120], [0, 40, 80, 120]),
        ([0, 40, 40, 80], [0, 40, 60, 80]),
        ([0, 40, 40, 40, 80], [0, 40, 50, 65, 80]),
        ([0, None, 80], [0, 40, 80]),
        ([0, 40, 9_000_000, 120], [0, 40, 80, 120]),
        ([5000, 5040, 0, 40, 100], [5000, 5040, 5080, 5120, 5180]),
    ],
)
def test_repair(times, expected):
    assert [time for _, time in repair(enumerate(times), 40, 1000)] == expected


@pytest.mark.parametrize("seed", range(10))
def test_repair_keeps_every_frame_in_order_and_never_drifts(seed):
    rng = np.random.default_rng(seed)
    times = [
        40 * n if rng.random() > 0.2 else [None, 40 * max(n - 1, 0)][rng.integers(2)]
        for n in range(500)
    ]
    repaired = list(repair(enumerate(times), 40, 1000))
    assert [n for n, _ in repaired] == list(range(500))
    assert all(a[1] < b[1] for a, b in pairwise(repaired))
    assert max(abs(time - 40 * n) for n, time in repaired) <= 40
