"""Choosing a rate at which the file shrinks.

An input's bit rate does not say which CRF it matches, so the encode itself is the probe. It starts
at a good quality and is watched against the bytes that the input spent on the same frames. If it
runs over, it starts again with a CRF corrected by the excess: usually within its first seconds.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from salstream.media.reading.sizes import Sizes
from salstream.media.writing.encoders import Encoder
from salstream.media.writing.regions import MACROBLOCK

_AIM = 0.75  # of the room, when a rate is corrected
_GOOD_ENOUGH = 0.85  # at the first look; after it, only a file that would not shrink starts again
_FIRST_LOOK_FRAMES = 40
_FIRST_LOOK_SHARE = 0.025
_STUCK = 0.98  # a higher CRF that leaves this share of the bytes has bought nothing
_SOUND_SHARE = 0.7  # of its bit rate, when only the sound can give way
_USUAL_KEYFRAME_GAP = 250
_CABAC_SKIPS_A_BYTE = 130  # the most unchanged macroblocks that H.264's usual coder fits in one


class _Scale(NamedTuple):
    first: float
    worst: float  # past it, a picture is not worth having
    halving: float  # about how many steps halve the bytes


_SCALES = {
    "libx264": _Scale(23, 42, 6),
    "libx265": _Scale(24, 42, 6),
    "libvpx": _Scale(20, 63, 16),
    "libvpx-vp9": _Scale(34, 63, 12),
    "libsvtav1": _Scale(34, 63, 12),
    "mpeg4": _Scale(23, 42, 6),
    "mjpeg": _Scale(23, 42, 6),
}


def has_crf(encoder: Encoder) -> bool:
    return encoder.name in _SCALES


@dataclass(frozen=True)
class Attempt:
    """How to encode. The defaults leave everything as the user asked."""

    codec: str | None = None
    crf: float | None = None
    options: dict[str, str] = field(default_factory=dict)
    sound_share: float = 1.0  # under 1, the sound is encoded again at this share of its rate
    notes: tuple[str, ...] = ()


class RateSearch:
    """Gives the `attempt` to make, and a better one each time that one proves too large.

    `encoders` are those that may be used, the preferred one first. When the worst CRF of one would
    not do, the next takes over. After the last, sound that outweighs the picture gives way.
    """

    def __init__(self, sizes: Sizes, encoders: Sequence[Encoder], size: tuple[int, int]) -> None:
        self._sizes, self._macroblocks = sizes, size[0] * size[1] / MACROBLOCK**2
        self._ways = [(encoder, 1.0) for encoder in encoders]
        if sizes.sound_bytes > sizes.video_bytes:
            self._ways.append((encoders[0], _SOUND_SHARE))
        self._preferred = encoders[0]
        self._spare_bytes = 0.0  # how much more than the input's the video may take
        self.attempts = 1
        self._begin(*self._ways.pop(0))

    def _begin(self, encoder: Encoder, sound_share: float) -> None:
        self._scale, self._looked = _SCALES[encoder.name], False
        self._earlier: tuple[float, float] | None = None
        self._watched = True
        notes = []
        if encoder is not self._preferred:
            notes.append(
                f"{self._preferred.codec} could not shrink it, so {encoder.codec} was used"
            )
        if sound_share < 1:
            self._spare_bytes += (1 - sound_share) * self._sizes.sound_bytes
            notes.append("only the sound could shrink, so it was encoded again at a lower rate")
        options = self._options(encoder)
        self.attempt = Attempt(encoder.name, self._scale.first, options, sound_share, tuple(notes))

    def _options(self, encoder: Encoder) -> dict[str, str]:
        """What a nearly frozen input, such as slides or a cover over music, needs to be beaten."""
        frames, options = len(self._sizes.times_s), {}
        gap = max(_USUAL_KEYFRAME_GAP, frames // max(1, self._sizes.keyframes))
        floor_bytes = frames * self._macroblocks / _CABAC_SKIPS_A_BYTE
        if encoder.name == "libx264" and floor_bytes > self._sizes.video_bytes / 4:
            options["coder"] = "cavlc"
            gap *= 2  # keyframes are all that is left to save, and seeking in such a video is quick
        if gap > _USUAL_KEYFRAME_GAP:
            options["g"] = str(gap)
        if encoder.name == "libx265" and encoder is not self._preferred:
            options["x265-params"] = "info=0"  # two kilobytes of settings
        return options

    @property
    def _room_bytes(self) -> float:
        return self._sizes.video_bytes + self._spare_bytes

    @property
    def _is_last_chance(self) -> bool:
        return not self._ways and self.attempt.crf == self._scale.worst

    def projected_excess(self, frames: int, time_s: float, video_bytes: int) -> float | None:
        """The bytes that the video is heading for, if that is reason to start again."""
        share = self._sizes.share_done(frames, time_s)
        too_early = frames < _FIRST_LOOK_FRAMES or share < _FIRST_LOOK_SHARE
        if too_early or self._is_last_chance or not self._watched:
            return None
        limit = 1 if self._looked or self.attempt.crf == self._scale.worst else _GOOD_ENOUGH
        self._looked = True
        return video_bytes / share if video_bytes / share > limit * self._room_bytes else None

    def note_overhead(self, other_bytes: int) -> None:
        """A finished attempt has shown what all but the video takes."""
        self._spare_bytes = self._sizes.total_bytes - other_bytes - self._sizes.video_bytes

    def try_harder(self, video_bytes: float) -> bool:
        """Move on from an attempt whose video came to this. False if nothing is left."""
        if self._is_last_chance:
            return False
        crf, worst = self.attempt.crf or 0, self._scale.worst
        wanted = self._corrected(crf, video_bytes, _AIM)
        self.attempts += 1
        if self._watched and self._earlier and self._is_stuck(self._earlier[1], video_bytes):
            self.attempt, self._watched = replace(self.attempt, crf=self._earlier[0]), False
        elif self._ways and (crf == worst or self._corrected(crf, video_bytes, 1) > worst):
            self._begin(*self._ways.pop(0))
        else:
            self._earlier, self._looked = (crf, video_bytes), False
            self.attempt = replace(self.attempt, crf=min(wanted, worst))
        return True

    def _is_stuck(self, earlier_bytes: float, video_bytes: float) -> bool:
        """The picture costs the least it can, and may yet fit: only a whole pass can tell."""
        return _STUCK * earlier_bytes < video_bytes <= self._room_bytes

    def _corrected(self, crf: float, video_bytes: float, share: float) -> float:
        if self._room_bytes <= 0:
            return math.inf
        halving = self._scale.halving
        if self._earlier:  # bytes fall ever more slowly, as they near the cost of saying nothing
            fall = math.log2(self._earlier[1] / video_bytes)
            halving = min(max(halving, (crf - self._earlier[0]) / max(fall, 1e-3)), 3 * halving)
        return crf + max(1, round(halving * math.log2(video_bytes / (share * self._room_bytes))))
