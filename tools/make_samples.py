"""Make `samples/` from photos that ship with scikit-image: `python tools/make_samples.py`.

A subject is cut out along a traced outline and moved over a panning backdrop, so its true mask is
known in every frame. Tests import `frames` and `still` for those masks.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Colorspace
from PIL import Image
from skimage import data

SIZE = (640, 360)
FPS = 30
CUT = 60  # the index of the second shot's first frame
FRAMES = 2 * CUT
AUDIO_RATE_HZ = 48_000

# Outlines as x,y pairs in the photos' own pixels.
_CUP = """180,78 150,95 121,119 96,151 82,185 78,220 84,260 102,299 131,334 171,363 220,381
275,388 330,381 379,362 423,330 456,291 473,250 477,212 470,176 453,144 434,120 417,104 423,80
420,71 410,68 399,74 387,59 364,39 330,24 290,18 250,22 216,37 191,59"""
_ASTRONAUT = """225,17 240,16 261,20 277,31 289,48 297,65 300,85 297,105 289,118 278,127 267,136
261,152 255,165 254,174 274,191 292,213 303,236 306,251 324,256 339,269 349,291 355,318 360,349
378,345 400,344 430,349 459,367 482,396 496,430 498,460 498,511 60,511 35,465 25,440 27,400 27,360
32,325 42,296 57,263 70,241 91,224 114,206 115,195 121,185 126,169 141,156 160,150 184,149 181,134
171,126 159,112 155,90 154,66 161,49 173,37 190,26 205,19"""


@dataclass(frozen=True)
class Shot:
    """Positions are those of the photo's centre at the shot's start and end, as frame shares."""

    backdrop: np.ndarray
    subject: np.ndarray
    alpha: np.ndarray
    height: float
    start: tuple[float, float]
    end: tuple[float, float]
    turn_degrees: float

    def picture(self, progress: float, size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
        """The RGB frame and its boolean mask, `progress` (0 to 1) of the way through."""
        rows, columns = self.backdrop.shape[:2]
        zoom = max(1.2 * size[0] / columns, size[1] / rows)
        pan = (columns * zoom - size[0]) * progress
        backdrop = _warp(self.backdrop, np.array([[zoom, 0, -pan], [0, zoom, 0]]), size)

        rows, columns = self.alpha.shape
        centre = np.array([columns / 2, rows / 2])
        place = np.add(self.start, np.subtract(self.end, self.start) * progress) * size
        angle = self.turn_degrees * (2 * progress - 1)
        pose = cv2.getRotationMatrix2D(tuple(centre), angle, self.height * size[1] / rows)
        pose[:, 2] += place - centre
        alpha = _warp(self.alpha, pose, size)
        rgb = cv2.blendLinear(_warp(self.subject, pose, size), backdrop, alpha, 1 - alpha)
        return rgb, alpha > 0.5


def _warp(image: np.ndarray, matrix: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    scale = np.hypot(matrix[0, 0], matrix[0, 1])
    if scale < 1:  # or fine texture shimmers as it moves
        image = cv2.GaussianBlur(image, (0, 0), 0.4 / scale)
    return cv2.warpAffine(image, matrix, size, borderMode=cv2.BORDER_REPLICATE)


def _alpha(outline: str, photo: np.ndarray) -> np.ndarray:
    corners = np.array([pair.split(",") for pair in outline.split()], np.int32)
    filled = cv2.fillPoly(np.zeros(photo.shape[:2], np.float32), [corners], 1.0)
    rounded = cv2.GaussianBlur(filled, (0, 0), 3)
    return np.clip((rounded - 0.55) * 4 + 0.5, 0, 1)


@cache
def _shots() -> tuple[Shot, Shot]:
    blades = cv2.GaussianBlur(data.grass(), (0, 0), 1.2)[..., None]
    lawn = (blades * np.array([0.45, 0.6, 0.3]) + (20, 45, 15)).astype(np.uint8)
    dusk = cv2.GaussianBlur(data.rocket()[70:], (0, 0), 1.5)
    cup, astronaut = data.coffee(), data.astronaut()
    return (
        Shot(lawn, cup, _alpha(_CUP, cup), 0.6, (0.3, 0.55), (0.7, 0.46), 10),
        Shot(dusk, astronaut, _alpha(_ASTRONAUT, astronaut), 0.98, (0.66, 0.6), (0.38, 0.6), 2),
    )


def frames(size: tuple[int, int] = SIZE) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each frame of the clip as (H, W, 3) uint8 RGB, with its (H, W) boolean mask.

    Before frame `CUT`, a cup crosses a lawn clear of the border. From it on, a person touches the
    bottom edge, as at a webcam.
    """
    for shot in _shots():
        for index in range(CUT):
            yield shot.picture(index / (CUT - 1), size)


def still(size: tuple[int, int] = (960, 540)) -> tuple[np.ndarray, np.ndarray]:
    """The sample still, the cup left of centre, and its mask."""
    return _shots()[0].picture(0.15, size)


def _chimes() -> av.AudioFrame:
    """A note every half second, an octave higher from the cut on, so sync can be heard."""
    time_s = np.arange(FRAMES * AUDIO_RATE_HZ // FPS) / AUDIO_RATE_HZ
    pitch_hz = np.array([262, 330, 392, 330])[(time_s * 2).astype(int) % 4]
    pitch_hz = np.where(time_s < CUT / FPS, pitch_hz, 2 * pitch_hz)
    age_s = time_s % 0.5
    wave = 0.2 * np.sin(2 * np.pi * pitch_hz * age_s) * np.exp(-9 * age_s)
    sound = av.AudioFrame.from_ndarray(wave[None].astype(np.float32), format="fltp", layout="mono")
    sound.sample_rate, sound.pts = AUDIO_RATE_HZ, 0
    return sound


def write_clip(path: Path) -> None:
    with av.open(path, "w", options={"movflags": "+faststart"}) as clip:
        video = clip.add_stream("libx264", FPS, {"crf": "23"}, width=SIZE[0], height=SIZE[1])
        video.cctx.pix_fmt = "yuv420p"
        video.cctx.colorspace = video.cctx.color_primaries = video.cctx.color_trc = 1  # BT.709
        video.cctx.color_range = ColorRange.MPEG
        audio = clip.add_stream("aac", AUDIO_RATE_HZ, layout="mono", bit_rate=48_000)
        for index, (rgb, _) in enumerate(frames()):
            frame = av.VideoFrame.from_ndarray(rgb, format="rgb24").reformat(
                format="yuv420p", dst_colorspace=Colorspace.ITU709, dst_color_range=ColorRange.MPEG
            )
            frame.pts = index
            clip.mux(video.encode(frame))
        clip.mux(video.encode() + audio.encode(_chimes()) + audio.encode())


if __name__ == "__main__":
    folder = Path(__file__).parent.parent / "samples"
    write_clip(folder / "clip.mp4")
    Image.fromarray(still()[0]).save(folder / "still.jpg", quality=88)
