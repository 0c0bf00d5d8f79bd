"""Sound, subtitles, chapters and tags."""

import av
import numpy as np
import pytest

from tests.media.clips import inspect, make_clip
from tests.media.jobs import transcode

CUES = [[(0.1, 0.5, "Héllo"), (0.6, 0.9, "again")], [(0.2, 0.4, "Salut")]]
CHAPTERS = [(0, 0.5, "One"), (0.5, 1, "Two")]
PLACE = "+48.8577+002.2950/"


@pytest.fixture(scope="module")
def film(tmp_path_factory):
    path = tmp_path_factory.mktemp("film") / "in.mkv"
    extras = {"subtitles": CUES, "chapters": CHAPTERS, "tags": {"title": "Film"}}
    return make_clip(path, 25, sound=["aac", "flac"], beep_s=0.6, **extras)


@pytest.mark.parametrize(
    ("suffix", "codecs"),
    [
        ("mp4", ["aac", "flac"]),
        ("mov", ["aac", "aac"]),
        ("mkv", ["aac", "flac"]),
        ("webm", ["opus", "opus"]),
    ],
)
def test_every_track_is_copied_or_converted(tmp_path, film, suffix, codecs):
    _, writer = transcode(film, tmp_path / f"out.{suffix}")
    before, clip = inspect(film), inspect(tmp_path / f"out.{suffix}")
    assert writer.notes == []
    assert [sound.codec for sound in clip.sounds] == codecs
    assert [sound.language[:2] for sound in clip.sounds] == ["en", "fr"]
    for sound, original in zip(clip.sounds, before.sounds, strict=True):
        assert sound.beep_s - clip.times[0] == pytest.approx(original.beep_s, abs=0.005)
    assert [(language[:2], cues) for language, cues in clip.subtitles] == [
        ("en", CUES[0]),
        ("fr", CUES[1]),
    ]
    assert (clip.chapters, clip.tags["title"]) == (CHAPTERS, "Film")


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_quicktime_subtitles_and_chapters_carry_on(tmp_path, film, suffix):
    transcode(film, tmp_path / "first.mp4")
    _, writer = transcode(tmp_path / "first.mp4", tmp_path / f"out.{suffix}")
    clip = inspect(tmp_path / f"out.{suffix}")
    assert ([cues for _, cues in clip.subtitles], clip.chapters) == (CUES, CHAPTERS)
    assert writer.notes == []


def test_a_span_cuts_cues_and_chapters(tmp_path, film):
    transcode(film, tmp_path / "out.mp4", 0.4, 0.8)
    clip = inspect(tmp_path / "out.mp4")
    assert [cues for _, cues in clip.subtitles] == [[(0, 0.1, "Héllo"), (0.2, 0.4, "again")], []]
    assert clip.chapters == [(0, 0.1, "One"), (0.1, 0.4, "Two")]


def test_overlapping_cues_are_stacked_in_mp4(tmp_path):
    path = make_clip(tmp_path / "in.mkv", subtitles=[[(0, 0.3, "Sign"), (0.1, 0.2, "Speech")]])
    transcode(path, tmp_path / "out.mp4")
    ((_, cues),) = inspect(tmp_path / "out.mp4").subtitles
    assert cues == [(0, 0.1, "Sign"), (0.1, 0.2, "Sign\nSpeech"), (0.2, 0.3, "Sign")]


def test_what_does_not_fit_is_named_in_one_line(tmp_path, film):
    _, writer = transcode(film, tmp_path / "out.gif")
    assert writer.notes == ["not kept: 2 sound tracks, 2 subtitle tracks, 2 chapters"]


@pytest.mark.parametrize("suffix", ["mp4", "webm"])
def test_surround_sound_is_converted_with_all_its_channels(tmp_path, suffix):
    path = make_clip(tmp_path / "in.mkv", sound=["pcm_s24le"], channels="5.1(side)")
    transcode(path, tmp_path / f"out.{suffix}")
    (sound,) = inspect(tmp_path / f"out.{suffix}").sounds
    assert (sound.channels, sound.beep_s) == (6, pytest.approx(0.2, abs=0.005))


@pytest.mark.parametrize(
    ("late_ms", "beep_s"),
    [
        (lambda n: 20 * (n % 3 > 0), 3.5),
        (lambda n: 30 * (n > 10), 3.53),
        (lambda n: 200 * (n > 160), 3.7),
    ],
    ids=["jitter", "drift", "gap"],
)
def test_converted_sound_follows_its_timestamps_but_not_their_jitter(tmp_path, late_ms, beep_s):
    steady = make_clip(tmp_path / "steady.mkv", 8, rate=2, sound=["pcm_s16le"], beep_s=3.5)
    with av.open(steady) as source, av.open(tmp_path / "in.mkv", "w") as moved:
        streams = [moved.add_stream_from_template(each) for each in source.streams]
        for packet in (each for each in source.demux() if each.size):
            if packet.stream.type == "audio":
                packet.pts = packet.dts = packet.pts + late_ms(round(packet.pts * 48 / 1024))
            packet.stream = streams[packet.stream_index]
            moved.mux(packet)
    transcode(tmp_path / "in.mkv", tmp_path / "out.avi")  # converts to PCM, so samples are exact
    with av.open(tmp_path / "out.avi") as result:
        samples = np.hstack([frame.to_ndarray()[0, ::2] for frame in result.decode(audio=0)])
    first, last = np.flatnonzero(samples)[[0, -1]] / 48_000
    assert (first, last) == pytest.approx((beep_s, beep_s + 0.1), abs=0.002)


def test_cover_art_is_not_the_video(tmp_path):
    _, writer = transcode(make_clip(tmp_path / "in.mp4", cover=True), tmp_path / "out.mp4")
    assert inspect(tmp_path / "out.mp4").numbers == list(range(10))
    assert writer.notes == ["not kept: 1 cover picture"]


def test_a_larger_track_of_one_still_is_not_the_video(tmp_path):
    still = make_clip(tmp_path / "still.mp4", 1, size=(128, 96))
    video = make_clip(tmp_path / "video.mp4")
    with av.open(still) as a, av.open(video) as b, av.open(tmp_path / "in.mp4", "w") as output:
        streams = [output.add_stream_from_template(each.streams[0]) for each in (a, b)]
        for source, stream in zip((a, b), streams, strict=True):
            for packet in filter(lambda each: each.size, source.demux()):
                packet.stream = stream
                output.mux(packet)
    _, writer = transcode(tmp_path / "in.mp4", tmp_path / "out.mp4")
    assert inspect(tmp_path / "out.mp4").numbers == list(range(10))
    assert writer.notes == ["not kept: 1 other video track"]


@pytest.mark.parametrize("keep", [False, True])
@pytest.mark.parametrize("suffix", ["mp4", "mov", "mkv"])
@pytest.mark.parametrize("key", ["location", "com.apple.quicktime.location.ISO6709"])
def test_the_place_is_dropped_unless_asked_for(tmp_path, key, suffix, keep):
    tags = {key: PLACE, "title": "Trip", "creation_time": "2024-05-06T07:08:09.000000Z"}
    path = make_clip(
        tmp_path / "in.mov", 2, tags=tags, muxer_options={"movflags": "use_metadata_tags"}
    )
    transcode(path, tmp_path / f"out.{suffix}", keep_location=keep)
    clip = inspect(tmp_path / f"out.{suffix}")
    assert clip.tags["title"] == "Trip" and clip.tags["creation_time"].startswith("2024-05-06T07")
    assert any("48.857" in value for value in clip.tags.values()) == keep
    assert keep or b"48.857" not in (tmp_path / f"out.{suffix}").read_bytes()


def test_mp4_starts_fast(tmp_path, film):
    transcode(film, tmp_path / "out.mp4")
    data = (tmp_path / "out.mp4").read_bytes()
    assert data.index(b"moov") < data.index(b"mdat")
