"""Raw video down a pipe, as YUV4MPEG2: for ffmpeg, x264, SvtAv1EncApp and the like."""

from fractions import Fraction
from pathlib import Path
from typing import BinaryIO

from salstream.media.picture import Picture
from salstream.media.writing.encoders import Encoder
from salstream.media.writing.video_writer import VideoWriter
from salstream.settings.encoding import Encoding


class Y4mPipe(VideoWriter):
    """4:2:0 of an even size, as encoders want it, and in 10 bits if it is HDR.

    Y4M has one frame rate, so frames are repeated or left out to keep time with the sound.
    """

    def __init__(self, pipe: BinaryIO, rate: Fraction) -> None:
        super().__init__(Path("stdout.y4m"), None, Encoding(), rate=rate, pipe=pipe)
        self.path = Path("to standard output")  # as errors name it
        self._first_s: Fraction | None = None
        self._frames = self.pixel_bytes = 0

    def encoder_for(self, picture: Picture) -> Encoder:
        hdr = picture.colour.hdr
        layout = "yuv420p10le" if hdr else "yuv420p"
        return Encoder("rawvideo", "rawvideo", layout, {}, hdr, alpha=False)

    def prepare(self, picture: Picture) -> Picture:
        return super().prepare(picture.even())

    def write(self, picture: Picture) -> None:
        picture, stamp = self.prepare(picture), picture.stamp
        if self._first_s is None:
            self._first_s, colour = stamp.pts * stamp.time_base, picture.colour
            self.note(
                "Y4M holds no sound and no colour tags: give the encoder matrix "
                f"{colour.matrix}, primaries {colour.primaries} and transfer {colour.transfer}"
            )
        start = (stamp.pts * stamp.time_base - self._first_s) * self._rate
        late = start + (stamp.duration * stamp.time_base * self._rate or 1) - (self._frames + 1)
        # A whole frame of slack, or timestamps that only jitter would drop and repeat frames.
        copies = 1 if abs(late) < 1 else max(0, 1 + round(late))
        if copies != 1:
            self.note(f"frames were repeated or left out to make {float(self._rate):.4g} a second")
        for _ in range(copies):
            super().write(picture)
            self._frames += 1
            self.pixel_bytes += sum(plane.nbytes for plane in picture.planes)

    def _muxer_options(self) -> dict[str, str]:
        return {"strict": "unofficial"}  # 10 bits are an extension, which every encoder reads
