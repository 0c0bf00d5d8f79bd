"""Evidence of what moves by itself, remembered for as long as nothing else does."""

from dataclasses import replace

import cv2
import numpy as np
from numpy import float32 as f32

from salstream.jit import kernel
from salstream.saliency.camera import CameraModel
from salstream.saliency.flow import Flow
from salstream.saliency.scaling import size_of

RATE = 0.4  # how much of the memory a frame of clear motion replaces
SLOW = 0.15  # pixels per frame at the flow's size: slower motion counts for less than half
MED = 1.5
PW = 0.75
Q = 0.01
PAR = 1.0
EPS = 0.3
_WINDOW = (5, 5)


class Movement:
    """`evidence` is float32 in [0, 1] at the flow's size, or None before the second frame.

    `activity` is the share of the picture that the last frame showed moving by itself.
    """

    def __init__(self) -> None:
        self.evidence: np.ndarray | None = None
        self.activity = 0.0
        self._camera: CameraModel | None = None
        self._seen = 0.0

    def update(self, flow: Flow) -> np.ndarray:
        self._camera = self._camera or CameraModel(size_of(flow.after))
        past = (
            np.zeros(flow.after.shape, f32) if self.evidence is None else flow.carry(self.evidence)
        )
        camera, noise = self._camera.fit(flow.vectors, 1 - f32(0.9) * past)
        errors = (cv2.blur(f.error, _WINDOW).ravel() for f in (flow, replace(flow, vectors=camera)))
        speed = np.empty(past.shape, f32)
        _own_speed(
            flow.vectors.ravel(),
            camera.ravel(),
            *errors,
            f32(MED * noise + 0.03),
            speed.ravel(),
            f32(PAR),
            f32(EPS),
        )

        sample = speed[1::3, 1::3].ravel()
        rank = int(len(sample) * (1 - Q))
        fast = float(np.partition(sample, rank)[rank])
        self.activity = np.count_nonzero(sample > SLOW) / len(sample)
        # A frame counts by how clearly anything moves in it, so a subject that stops does not fade.
        clarity = fast * fast / (fast * fast + SLOW * SLOW)
        self._seen += clarity
        rate = clarity * max(RATE, 1 / max(self._seen, 1))
        now = np.minimum(speed * f32(1 / (fast + SLOW / 2)), 1) ** f32(PW)
        self.evidence = cv2.addWeighted(past, 1 - rate, now, rate, 0)
        return self.evidence


@kernel
def _own_speed(
    vectors: np.ndarray,
    camera: np.ndarray,
    flow_error: np.ndarray,
    camera_error: np.ndarray,
    noise: f32,
    out: np.ndarray,
    PAR,
    EPS,
) -> None:
    """Speed against the camera, where the flow explains the pixels better than the camera does.

    Noise, flicker and featureless walls give vectors too, but those explain nothing.
    """
    for i in range(out.size):
        u, v = vectors[2 * i] - camera[2 * i], vectors[2 * i + 1] - camera[2 * i + 1]
        missed = f32(camera_error[i])
        gain = f32(2) * (missed - f32(0.7) * f32(flow_error[i]) - f32(0.5)) / (missed + f32(2))
        pan_u, pan_v = camera[2 * i], camera[2 * i + 1]
        parallax = max(u * pan_u + v * pan_v, f32(0)) / (
            np.sqrt(pan_u * pan_u + pan_v * pan_v) + EPS
        )
        out[i] = max(np.sqrt(u * u + v * v) - PAR * parallax - noise, f32(0)) * min(
            max(gain, f32(0)), f32(1)
        )
