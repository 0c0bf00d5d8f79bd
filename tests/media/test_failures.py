"""Bad inputs and outputs: one clear line, and nothing lost."""

import gc
import io
import os
import select
import socket
import subprocess
import sys
import threading
import wave
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

from salstream.errors import InputError, MissingInputError, OutputError, SalstreamError, UsageError
from salstream.media.frame import Frame
from salstream.media.reading.files import is_media, open_source
from salstream.media.reading.maps import read_map
from salstream.media.writing.video_writer import VideoWriter
from salstream.media.writing.writers import open_writer
from salstream.settings.encoding import Encoding
from tests.media.clips import inspect, make_clip, pattern
from tests.media.jobs import transcode

NOISE = list(np.random.default_rng(0).integers(0, 255, (40, 48, 64, 3), np.uint8))
FAST_START = {"movflags": "faststart"}


def names(folder):
    return sorted(each.name for each in folder.iterdir())


def run_python(code, *args):
    command = [sys.executable, "-c", code, *map(str, args)]
    return subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)


@pytest.fixture
def clip(tmp_path):
    return make_clip(tmp_path / "in.mp4", sound=["aac"])


def test_inputs_that_are_not_video(tmp_path):
    (tmp_path / "empty.mp4").touch()
    for name in ("text.mp4", "text.txt", "text.jpg"):
        (tmp_path / name).write_text("Some notes.\n" * 400)
    with wave.open(str(tmp_path / "sound.wav"), "w") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(8000))
    (tmp_path / "huge.y4m").write_bytes(b"YUV4MPEG2 W12000 H12000 F25:1\nFRAME\n")
    expected = {
        "empty.mp4": "is empty",
        "text.mp4": "not a video or an image",
        "text.txt": "not a video or an image",
        "text.jpg": "not a video or an image",
        "sound.wav": "has no video",
        "huge.y4m": "past the limit",
        ".": "is a folder",
    }
    for name, message in expected.items():
        with pytest.raises(InputError, match=message):
            open_source(tmp_path / name)
    with pytest.raises(MissingInputError, match="does not exist"):
        open_source(tmp_path / "absent.mp4")


@pytest.mark.parametrize("name", ["a b", "é [1]", "pipe:0", "100%d", "-dash", "x" * 240])
@pytest.mark.parametrize("suffix", [".MP4", ".png"])
def test_any_name_is_just_a_name(tmp_path, monkeypatch, name, suffix):
    if os.name == "nt" and (":" in name or len(name) > 100):
        pytest.skip("not a name on Windows")
    monkeypatch.chdir(tmp_path)
    if suffix == ".png":
        Image.fromarray(pattern(0)).save(name + suffix)
    else:
        make_clip(name + suffix, 1, sound=["aac"])
    transcode(name + suffix, f"{name}.out{suffix}")
    assert is_media(Path(name + suffix))
    assert inspect(tmp_path / f"{name}.out{suffix}").numbers == [0]


@pytest.mark.parametrize("folder", ["./", ".//", "sub/./../"])
def test_errors_print_names_as_typed(tmp_path, monkeypatch, clip, folder):
    monkeypatch.chdir(tmp_path)
    Path("sub").mkdir()
    Path("text.mp4").write_text("Some notes.")
    for name, attempt in [
        ("absent.mp4", open_source),
        ("text.mp4", open_source),
        ("absent.npy", read_map),
        ("in.mp4", lambda name: transcode(name, "out.mp4", start=9)),
        ("text.mp4", lambda name: transcode(clip, name)),
        ("absent/frames/", lambda name: transcode(clip, name)),
    ]:
        with pytest.raises(SalstreamError) as error:
            attempt(folder + name)
        assert folder + name in str(error.value)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("in.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{url}\n#EXT-X-ENDLIST\n"),
        ("in.mp4", "ffconcat version 1.0\nfile {url}\n"),
    ],
)
def test_a_playlist_opens_no_address(tmp_path, name, text):
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        (tmp_path / name).write_text(text.format(url=url))
        with pytest.raises(InputError):
            open_source(tmp_path / name)
        assert select.select([server], [], [], 0)[0] == []


def test_a_local_playlist_is_read_only_if_it_is_finished(tmp_path):
    make_clip(tmp_path / "part.ts")
    path, text = tmp_path / "in.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:0.4,\npart.ts\n"
    path.write_text(text + "#EXT-X-ENDLIST\n")
    assert len(list(open_source(path).frames())) == 10
    path.write_text(text)
    with pytest.raises(InputError, match="playlist with no end"):
        open_source(path)


DAMAGEABLE = {
    "mp4": {"muxer_options": FAST_START},
    "fragmented.mp4": {"muxer_options": {"movflags": "frag_keyframe+empty_moov"}},
    "mkv": {},
    "live.webm": {"codec": "libvpx-vp9", "muxer_options": {"live": "1"}},
    "ts": {},
    "avi": {"codec": "mpeg4"},
    "m2ts": {},
    "flv": {},
    "sorenson.flv": {"codec": "flv", "options": {"g": "1"}},
    "ogv": {"codec": "libvpx", "options": {"g": "1", "b": "1M", "qmax": "10"}},
    "y4m": {"codec": "rawvideo"},
    "mjpeg": {"codec": "mjpeg", "layout": "yuvj420p", "full_range": True},
    "apng": {"codec": "apng", "layout": "rgb24", "full_range": True},
    "gif": {"codec": "gif", "layout": "rgb8", "full_range": True},
}


@pytest.mark.parametrize("suffix", DAMAGEABLE)
def test_a_file_cut_short_gives_what_it_has_and_says_so(tmp_path, suffix):
    path = make_clip(tmp_path / f"in.{suffix}", NOISE, **DAMAGEABLE[suffix])
    assert transcode(path, tmp_path / "whole.mp4")[0].damage == []
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3 | 1])
    source, _ = transcode(path, tmp_path / "out.mp4")
    assert source.damage
    assert 24 <= len(inspect(tmp_path / "out.mp4").frames) <= 28
    assert transcode(path, tmp_path / "before.mp4", end=0.3)[0].damage == []


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
def test_damage_in_the_middle_is_passed_and_reported(tmp_path, suffix):
    options = {"mkv": {"muxer_options": {"cluster_time_limit": "100"}}}.get(suffix, {})
    path = make_clip(tmp_path / f"in.{suffix}", NOISE, **options)
    data = bytearray(path.read_bytes())
    data[len(data) // 3 : len(data) // 3 + 5000] = bytes(5000)
    path.write_bytes(data)
    source, _ = transcode(path, tmp_path / "out.mp4")
    clip = inspect(tmp_path / "out.mp4")
    assert "first near 0." in source.damage[0]
    assert len(clip.frames) >= 28 and clip.times[-1] == pytest.approx(39 / 25)
    assert transcode(path, tmp_path / "after.mp4", start=1.25)[0].damage == []


@pytest.mark.parametrize("suffix", ["ts", "m2ts"])
def test_a_capture_that_begins_inside_a_packet_is_not_damage(tmp_path, suffix):
    path = make_clip(tmp_path / f"in.{suffix}", NOISE)
    path.write_bytes(path.read_bytes()[5001:])
    assert transcode(path, tmp_path / "out.mp4")[0].damage == []
    assert len(inspect(tmp_path / "out.mp4").frames) == 30


def test_a_wrong_duration_is_not_damage(tmp_path):
    path = make_clip(tmp_path / "in.mkv", 25)
    second, minute = (np.array(ms, ">f8").tobytes() for ms in (1000, 60_000))
    path.write_bytes(path.read_bytes().replace(second, minute))
    source, _ = transcode(path, tmp_path / "out.mp4")
    assert (source.info.duration_s, source.damage) == (60, [])
    assert inspect(tmp_path / "out.mp4").duration_s == pytest.approx(1)


def test_an_existing_output_is_replaced_only_when_asked(tmp_path, clip):
    (tmp_path / "out.mp4").write_text("precious")
    with pytest.raises(OutputError, match="--overwrite"):
        open_writer(tmp_path / "out.mp4", open_source(clip))
    transcode(clip, tmp_path / "out.mp4", overwrite=True)
    assert len(inspect(tmp_path / "out.mp4").frames) == 10
    assert names(tmp_path) == ["in.mp4", "out.mp4"]


def test_an_output_that_appears_meanwhile_is_not_replaced(tmp_path, clip):
    def take(frame):
        (tmp_path / "out.mp4").write_text("precious")
        return frame.picture()

    with pytest.raises(OutputError, match="already exists"):
        transcode(clip, tmp_path / "out.mp4", take=take)
    assert (tmp_path / "out.mp4").read_text() == "precious"
    assert names(tmp_path) == ["in.mp4", "out.mp4"]


@pytest.mark.parametrize("link", [None, Path.symlink_to, Path.hardlink_to])
def test_the_input_is_never_the_output(tmp_path, clip, link):
    if link:
        link(tmp_path / "link.mp4", clip)
    out = tmp_path / "link.mp4" if link else clip
    with pytest.raises(OutputError, match="input itself"):
        open_writer(out, open_source(clip), Encoding(overwrite=True))


@pytest.mark.parametrize(
    ("name", "codec", "error", "message"),
    [
        ("absent/out.mp4", None, OutputError, "no folder"),
        ("in.mp4/out.mp4", None, OutputError, "no folder"),
        ("absent/frames/", None, OutputError, "cannot write"),
        ("x" * 300 + ".mp4", None, OutputError, "cannot write"),
        ("x" * 300 + "/", None, OutputError, "cannot write"),
        ("out.xyz", None, UsageError, "use one of"),
        ("out.jpg", None, UsageError, "use one of"),
        ("out.mp4", "nonesuch", UsageError, "no codec"),
        ("out.webm", "h264", UsageError, "cannot hold"),
    ],
)
def test_an_impossible_output_fails_on_opening(tmp_path, clip, name, codec, error, message):
    with pytest.raises(error, match=message):
        open_writer(f"{tmp_path}/{name}", open_source(clip), Encoding(codec=codec))
    assert names(tmp_path) == ["in.mp4"]


@pytest.mark.parametrize("name", ["out.mp4", "frames"])
def test_an_interrupted_job_leaves_nothing_and_harms_nothing(tmp_path, clip, name):
    def take(frame):
        if frame.time > 0.2:
            raise KeyboardInterrupt
        return frame.picture()

    (tmp_path / "out.mp4").write_text("precious")
    with pytest.raises(KeyboardInterrupt):
        transcode(clip, tmp_path / name, take=take, overwrite=True)
    assert names(tmp_path) == ["in.mp4", "out.mp4"]
    assert (tmp_path / "out.mp4").read_text() == "precious"


def test_numbered_frames_replace_only_numbered_frames(tmp_path, clip):
    folder = tmp_path / "frames"
    transcode(clip, folder)
    (folder / "notes.txt").touch()
    with pytest.raises(OutputError, match="--overwrite"):
        transcode(clip, folder)
    transcode(clip, folder, end=0.08, overwrite=True)
    assert names(folder) == ["00000.png", "00001.png", "notes.txt"]
    assert inspect(folder / "00001.png").numbers == [1]


@pytest.mark.skipif(os.name == "nt", reason="needs a limit on file size")
def test_a_full_disk_leaves_nothing(tmp_path):
    make_clip(tmp_path / "in.mp4", NOISE, sound=["aac"])
    Image.fromarray(np.vstack(NOISE)).save(tmp_path / "in.png")
    code = """if True:
        import resource, sys
        from tests.media.jobs import transcode
        resource.setrlimit(resource.RLIMIT_FSIZE, (8000, 8000))
        for source, out in zip("mp4 mp4 mp4 png png".split(), ".mp4 .mkv / .png .jpg".split()):
            try:
                transcode(f"{sys.argv[1]}/in.{source}", f"{sys.argv[1]}/out{out}")
            except OSError as error:
                print(type(error).__name__, error)
    """
    result = run_python(code, tmp_path)
    assert result.stdout.count("OutputError cannot write") == 5, result
    assert names(tmp_path) == ["in.mp4", "in.png"]


def test_a_kill_leaves_no_finished_name_but_a_live_recording_plays(tmp_path):
    code = """if True:
        import os, sys, numpy, pathlib
        from salstream.media.frame import Frame
        from salstream.media.writing.video_writer import VideoWriter
        from salstream.settings.encoding import Encoding
        writers = [
            VideoWriter(pathlib.Path(sys.argv[1], name), None, Encoding(), live="live" in name)
            for name in ("file.mp4", "live.mp4", "live.mkv")
        ]
        for n in range(90):
            for writer in writers:
                rgb = numpy.full((48, 64, 3), n, "u1")
                writer.write(Frame.from_array(rgb, 7 + n / 30).canvas())
        os._exit(9)
    """
    assert run_python(code, tmp_path).returncode == 9
    assert not (tmp_path / "file.mp4").exists()
    for name in ("live.mp4", "live.mkv"):
        times = inspect(tmp_path / name).times
        assert times[0] == 0 and times[-1] > 2


def test_y4m_goes_down_a_pipe(tmp_path, clip):
    pipe, source = io.BytesIO(), open_source(clip, threads=1)
    with VideoWriter(tmp_path / "out.y4m", source, Encoding(), pipe=pipe) as writer:
        for frame in source.frames():
            writer.write(frame.picture())
    assert names(tmp_path) == ["in.mp4"]
    writer.path.write_bytes(pipe.getvalue())
    assert inspect(writer.path).numbers == list(range(10))


def test_side_data_of_a_prepared_picture_reaches_the_encoder(tmp_path):
    def size_with(offset):
        graph = av.filter.Graph()
        with VideoWriter(tmp_path / f"{offset}.mp4", None, Encoding()) as writer:
            picture = writer.prepare(Frame.from_array(NOISE[0]).canvas())
            picture.av.time_base = picture.stamp.time_base
            region = graph.add("addroi", f"0:0:iw:ih:{offset}")
            graph.link_nodes(graph.add_buffer(picture.av), region, graph.add("buffersink"))
            graph.vpush(picture.av)
            writer.write(type(picture)(graph.vpull(), picture.colour, picture.stamp))
        return writer.path.stat().st_size

    assert size_with(0.4) < 0.8 * size_with(0)


@pytest.mark.skipif(not Path("/proc/self/fd").is_dir(), reason="counts files through /proc")
def test_jobs_leave_no_threads_or_files_even_without_the_collector(tmp_path, clip):
    def counts():
        return threading.active_count(), *(
            len(names(Path("/proc/self", n))) for n in ("fd", "task")
        )

    transcode(clip, tmp_path / "out.mp4")
    gc.collect()
    gc.disable()
    try:
        before = counts()
        for _ in range(10):
            transcode(clip, tmp_path / "out.mp4", overwrite=True)
            next(open_source(clip).frames())
            with pytest.raises(ZeroDivisionError):
                transcode(
                    clip, tmp_path / "no.mp4", take=lambda f: f.picture() if f.time < 0.2 else 1 / 0
                )
        assert np.all(np.less_equal(counts(), before))
    finally:
        gc.enable()
