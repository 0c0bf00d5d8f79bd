import math

import av
import numpy as np
import pytest

from salstream.media.reading.files import open_source
from salstream.media.reading.sizes import measure_sizes
from salstream.media.writing.atomic import TooLargeError
from salstream.media.writing.capped import CappedVideoWriter
from salstream.settings.encoding import Encoding
from tests.media.clips import make_clip


def copy(path, output, cap_bytes=math.inf, sound_bps=None, convert_sound=False):
    source = open_source(path)
    limits = {"cap_bytes": cap_bytes, "sound_bps": sound_bps or {}, "convert_sound": convert_sound}
    with CappedVideoWriter(output, source, Encoding(), {}, **limits) as writer:
        for frame in source.frames():
            writer.write(frame.picture())
    return writer


def test_only_a_file_under_the_cap_gets_its_name(tmp_path):
    path = make_clip(tmp_path / "in.mp4")
    writer = copy(path, tmp_path / "a.mp4")
    size = writer.path.stat().st_size
    video_bytes = measure_sizes(open_source(writer.path)).video_bytes
    assert (writer.frames, writer.video_bytes) == (10, pytest.approx(video_bytes, abs=10))
    with pytest.raises(TooLargeError) as refused:
        copy(path, tmp_path / "b.mp4", size - 50)  # x264's size can vary by a few bytes
    assert refused.value.size_bytes == pytest.approx(size, abs=49)
    assert len(list(tmp_path.iterdir())) == 2


def test_converted_sound_keeps_to_its_rate(tmp_path):
    noise = np.random.default_rng(0).uniform(-0.3, 0.3, (2, 48_000)).astype(np.float32)
    with av.open(tmp_path / "in.mp4", "w") as output:
        video = output.add_stream("libx264", 1, width=16, height=16)
        sound = output.add_stream("aac", 48_000, bit_rate=200_000)
        frame = av.AudioFrame.from_ndarray(noise, "fltp", "stereo")
        frame.sample_rate = 48_000
        black = av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))
        for stream, content in [(video, black), (sound, frame), (video, None), (sound, None)]:
            output.mux(stream.encode(content))
    copy(tmp_path / "in.mp4", tmp_path / "out.mp4", sound_bps={1: 64_000}, convert_sound=True)
    sizes = measure_sizes(open_source(tmp_path / "out.mp4"))
    assert sizes.sound_bps[1] == pytest.approx(64_000, rel=0.2)
