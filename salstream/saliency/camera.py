"""The camera's share of the optical flow: a robust quadratic fit, for pan, zoom and tilt."""

import numpy as np
from numpy import float32 as f32

from salstream.jit import kernel
from salstream.scaling import Size

_TERMS = 6
_SAMPLES = np.s_[2::6, 2::6]
_ROUNDS = 4


class CameraModel:
    def __init__(self, size: Size) -> None:
        y, x = (
            (np.mgrid[: size[1], : size[0]] - np.array(size[::-1])[:, None, None] / 2)
            / max(size)
            * 2
        )
        basis = np.stack([np.ones_like(x), x, y, x * x, x * y, y * y]).astype(f32)
        self._basis = basis.reshape(_TERMS, -1)
        self._sampled = np.ascontiguousarray(basis[:, *_SAMPLES].reshape(_TERMS, -1))

    def fit(self, vectors: np.ndarray, subject: np.ndarray) -> tuple[np.ndarray, float]:
        """The camera's (h, w, 2) flow, and the median distance of the real flow from it.

        `subject` is (h, w): how likely each pixel is to move by itself.
        """
        assert subject.shape == vectors.shape[:2] and subject.size == self._basis.shape[1]
        samples = np.ascontiguousarray(vectors[_SAMPLES].reshape(-1, 2).T)
        trust, middle = 1 - f32(0.9) * subject[_SAMPLES].ravel(), samples.shape[1] // 2
        terms = np.zeros((2, _TERMS), f32)
        terms[:, 0] = np.sort(samples)[:, middle]
        misses, system = np.empty_like(trust), np.empty((_TERMS, _TERMS + 2))
        for _ in range(_ROUNDS):
            _misses(self._sampled, samples, terms, misses)
            typical = np.sort(misses)[middle]
            _refit(self._sampled, samples, trust, misses, typical, system, terms)
        camera = np.empty(vectors.shape, f32)
        _evaluate(self._basis, terms, camera.ravel())
        return camera, float(typical)


@kernel
def _misses(basis: np.ndarray, samples: np.ndarray, terms: np.ndarray, out: np.ndarray) -> None:
    for i in range(out.size):
        u, v = samples[0, i], samples[1, i]
        for k in range(_TERMS):
            u -= terms[0, k] * basis[k, i]
            v -= terms[1, k] * basis[k, i]
        out[i] = np.sqrt(u * u + v * v)


@kernel
def _refit(
    basis: np.ndarray,
    samples: np.ndarray,
    trust: np.ndarray,
    weights: np.ndarray,
    typical: f32,
    system: np.ndarray,
    terms: np.ndarray,
) -> None:
    """One round of reweighted least squares. `weights` comes in holding the misses."""
    for i in range(weights.size):
        outlying = weights[i] / (typical + f32(0.02))
        cauchy = f32(1) / (f32(1) + outlying * outlying)
        weights[i] = trust[i] * cauchy * np.sqrt(cauchy)
    for row in range(len(system)):
        for column in range(system.shape[1]):
            other = basis[column] if column < _TERMS else samples[column - _TERMS]
            total = f32(0)
            for i in range(weights.size):
                total += weights[i] * basis[row, i] * other[i]
            system[row, column] = total + (1e-3 if row == column else 0)
    # The matrix is positive definite, so Gauss-Jordan needs no pivoting.
    for pivot in range(len(system)):
        for row in range(len(system)):
            factor = system[row, pivot] / system[pivot, pivot] if row != pivot else 0.0
            for column in range(system.shape[1]):
                system[row, column] -= factor * system[pivot, column]
    for k in range(len(system)):
        for axis in range(2):
            terms[axis, k] = system[k, _TERMS + axis] / system[k, k]


@kernel
def _evaluate(basis: np.ndarray, terms: np.ndarray, out: np.ndarray) -> None:
    u0, u1, u2, u3, u4, u5 = terms[0]
    v0, v1, v2, v3, v4, v5 = terms[1]
    for i in range(basis.shape[1]):
        x, y = basis[1, i], basis[2, i]
        out[2 * i] = u0 + x * (u1 + u3 * x + u4 * y) + y * (u2 + u5 * y)
        out[2 * i + 1] = v0 + x * (v1 + v3 * x + v4 * y) + y * (v2 + v5 * y)
