"""Where a video's bytes go, read from its packets without decoding them."""

import math
from array import array
from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from salstream.media.reading import demux
from salstream.media.reading.timeline import INTERLEAVING_S
from salstream.media.reading.video_reader import VideoSource


@dataclass(frozen=True)
class Sizes:
    """Of the source's span alone, if it has one."""

    total_bytes: int
    running_bytes: NDArray[np.int64]  # of the video, after each packet
    times_s: NDArray[np.float64]  # rising, from the first packet
    keyframes: int
    sound_bps: dict[int, float]  # by stream index
    sound_bytes: int

    @property
    def video_bytes(self) -> int:
        return int(self.running_bytes[-1])

    def share_done(self, frames: int, time_s: float) -> float:
        """The share of the video's bytes that the source had spent by this frame and time.

        Packets can be fields, and times can be wrong, so whichever is further on counts.
        """
        packets = max(frames, int(np.searchsorted(self.times_s, time_s)), 1)
        return int(self.running_bytes[min(packets, len(self.times_s)) - 1]) / self.video_bytes


def measure_sizes(source: VideoSource) -> Sizes:
    span, rate = source.span, float(source.info.rate)
    sizes, times_s = array("q"), array("d")
    sound: Counter[int] = Counter()
    seen = keyframes = lead_bytes = other_bytes = 0
    with demux.open_container(source.path) as container:
        for packet in demux.Packets(container):
            is_video = packet.stream_index == source.stream_index
            time_s = seen / rate
            if (pts := demux.timestamp(packet)) is not None:
                time_s = pts * float(demux.exact(packet.time_base)) - float(source.origin_s)
            seen += is_video
            if is_video and time_s > span.end_s + INTERLEAVING_S:
                break
            if time_s >= span.end_s:
                continue
            if span.start_s and time_s < span.start_s:
                if is_video and packet.is_keyframe:  # a cut needs one of its own
                    lead_bytes = packet.size
            elif is_video and not packet.is_discard:
                sizes.append(packet.size + (0 if sizes or packet.is_keyframe else lead_bytes))
                times_s.append(time_s)
                keyframes += packet.is_keyframe
            elif packet.stream and packet.stream.type == "audio":
                sound[packet.stream_index] += packet.size
            else:
                other_bytes += packet.size
    running_bytes = np.cumsum(sizes or [max(lead_bytes, 1)])
    times = np.sort(times_s or [0.0])
    times -= times[0]
    total_bytes = source.path.stat().st_size
    if span.start_s or span.end_s < math.inf:
        held_bytes = int(running_bytes[-1]) + sound.total() + other_bytes
        total_bytes = min(total_bytes, held_bytes + _container_bytes(len(times)))
    duration_s = max(source.info.duration_s or 0, times[-1] + 1 / rate)
    sound_bps = {index: 8 * size / duration_s for index, size in sound.items()}
    return Sizes(total_bytes, running_bytes, times, keyframes, sound_bps, sound.total())


def _container_bytes(frames: int) -> int:
    """About what an MP4 with sound adds to its packets."""
    return 2000 + 32 * frames
