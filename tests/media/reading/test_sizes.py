import av
import pytest

from salstream.media.reading.files import open_source
from salstream.media.reading.sizes import measure_sizes
from salstream.settings.encoding import Span
from tests.media.clips import make_clip


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return make_clip(tmp_path_factory.mktemp("sizes") / "in.mkv", 50, sound=["pcm_s16le"])


def test_the_bytes_of_picture_and_sound_are_told_apart(clip):
    with av.open(clip) as container:
        packets = [packet.size for packet in container.demux(video=0)]
    sizes = measure_sizes(open_source(clip))
    assert (sizes.total_bytes, sizes.video_bytes) == (clip.stat().st_size, sum(packets))
    assert (sizes.keyframes, sizes.sound_bytes) == (5, 2 * 48_000 * 4)
    assert sizes.sound_bps == {1: pytest.approx(48_000 * 32, rel=0.01)}
    assert sizes.share_done(20, 0) == sizes.share_done(0, 0.79) == sum(packets[:20]) / sum(packets)
    assert sizes.share_done(999, 999) == 1


def test_a_span_counts_only_its_own_bytes(clip):
    sizes = measure_sizes(open_source(clip, Span(0.8, 1.2)))
    assert len(sizes.times_s) == 10
    assert sizes.total_bytes == pytest.approx(clip.stat().st_size / 5, rel=0.1)
