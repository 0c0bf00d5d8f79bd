"""Evidence of what moves by itself, remembered for as long as nothing else does."""

from dataclasses import replace

import numpy as np
from numpy import float32 as f32

from salstream.jit import kernel
from salstream.saliency.camera import CameraModel
from salstream.saliency.flow import Flow
from salstream.scaling import size_of

RATE = 0.5  # how much of the memory a frame of clear motion replaces
SLOW = 0.15  # pixels per frame at the flow's size: slower motion counts for less than half
_SAMPLES = np.s_[1::3, 1::3]


class Movement:
    def __init__(self) -> None:
        self._evidence: np.ndarray | None = None
        self._camera: CameraModel | None = None
        self._seen = 0.0

    def update(self, flow: Flow) -> np.ndarray:
        """The evidence so far, as float32 in [0, 1] at the flow's size."""
        self._camera = self._camera or CameraModel(size_of(flow.after))
        shape = flow.after.shape
        evidence = np.zeros(shape, f32) if self._evidence is None else flow.carry(self._evidence)
        camera, scatter = self._camera.fit(flow.vectors, evidence)
        camera_error = replace(flow, vectors=camera).local_error
        # Most of the picture is background, so its typical error is noise or a change of light.
        least_error = f32(1.5 * _quantile(camera_error, 0.5) + 1.5)
        least_speed, speed = f32(1.5 * scatter + 0.03), np.empty(shape, f32)
        vectors = flow.vectors.ravel(), camera.ravel()
        errors = flow.local_error.ravel(), camera_error.ravel()
        _own_speed(*vectors, *errors, least_speed, least_error, speed.ravel())

        # A frame counts by how clearly anything moves in it, so a subject that stops does not fade.
        fast = _quantile(speed, 0.99)
        clarity = fast * fast / (fast * fast + SLOW * SLOW)
        self._seen += clarity
        rate = clarity * max(RATE, 1 / max(self._seen, 1))
        _remember(speed.ravel(), f32(1 / (fast + SLOW / 2)), f32(rate), evidence.ravel())
        self._evidence = evidence
        return evidence


def _quantile(image: np.ndarray, share: float) -> float:
    sample = image[_SAMPLES].astype(f32).ravel()
    sample.sort()
    return float(sample[int(len(sample) * share)])


@kernel
def _own_speed(
    vectors: np.ndarray,
    camera: np.ndarray,
    flow_error: np.ndarray,
    camera_error: np.ndarray,
    least_speed: f32,
    least_error: f32,
    out: np.ndarray,
) -> None:
    """Speed against the camera, where the flow explains the pixels better than the camera does.

    Noise, flicker and bare walls give vectors too, but those explain nothing. Near ground slides
    the way the camera's flow goes, only faster, so that part of the speed is left out.
    """
    for i in range(out.size):
        pan_u, pan_v = camera[2 * i], camera[2 * i + 1]
        u, v = vectors[2 * i] - pan_u, vectors[2 * i + 1] - pan_v
        pan = np.sqrt(pan_u * pan_u + pan_v * pan_v)
        parallax = max(u * pan_u + v * pan_v, f32(0)) / (pan + f32(0.3))
        missed = f32(camera_error[i])
        explained = missed - max(f32(0.7) * f32(flow_error[i]) + f32(0.5), least_error)
        belief = min(max(f32(2) * explained / (missed + f32(2)), f32(0)), f32(1))
        out[i] = belief * max(np.sqrt(u * u + v * v) - parallax - least_speed, f32(0))


@kernel
def _remember(speed: np.ndarray, scale: f32, rate: f32, evidence: np.ndarray) -> None:
    for i in range(speed.size):
        share = min(speed[i] * scale, f32(1))
        value = evidence[i] + rate * (np.sqrt(share * np.sqrt(share)) - evidence[i])
        evidence[i] = value if value > f32(1e-4) else f32(0)  # denormal floats are slow
