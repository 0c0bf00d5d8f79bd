"""Decoding with no frames held back."""

from collections.abc import Iterator
from fractions import Fraction

import av
from av.video.codeccontext import VideoCodecContext

from salstream.media.colour import Colour
from salstream.media.reading.demux import MAX_VIDEO_PIXELS, Packet, exact


class LiveDecoder:
    """It shares nothing with a container, so that one can be closed on another thread."""

    def __init__(self, codec: str, extradata: bytes | None = None) -> None:
        context = av.CodecContext.create(codec, "r")
        assert isinstance(context, VideoCodecContext)
        context.options = {"max_pixels": str(MAX_VIDEO_PIXELS)}
        context.extradata = extradata
        context.thread_type = "SLICE"  # each frame thread would add a frame of delay
        self._context = context

    @property
    def pixel_aspect(self) -> Fraction:
        aspect = exact(self._context.sample_aspect_ratio)
        return aspect if 1 / 8 <= aspect <= 8 else Fraction(1)

    def decode(self, packet: Packet | None) -> Iterator[tuple[av.VideoFrame, Colour]]:
        """Nothing comes of a damaged packet. None asks for the last frames."""
        try:
            frames = self._context.decode(packet)
        except av.FFmpegError:
            return
        for frame in frames:
            yield frame, Colour.of(frame)
