"""Runs a saliency network: the one shipped in the package, or a user's ONNX file."""

import os
from functools import lru_cache
from os import PathLike
from pathlib import Path

import cv2
import numpy as np

from salstream.errors import InputError, MissingInputError
from salstream.scaling import Size, shrink_quickly, size_of

# It reads this as it loads. Otherwise it stores a device ID in the home folder and uploads events.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

SHIPPED = Path(__file__).with_name("seednet.onnx")
LOGIT_LIMIT = 8.0
_STRIDE = 32
_MAX_SIDE = 2048
_MEAN, _STD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
_NORMALISE = ((np.arange(256)[:, None, None] / 255 - _MEAN) / _STD).astype(np.float32)


class Network:
    """One RGB input, (1, 3, H, W) or (1, H, W, 3): float32 with ImageNet's normalisation, or uint8.

    The first output is one map of any size: probabilities if its values stay in [0, 1], logits
    otherwise. A second input named `motion`, if there is one, gets the motion evidence as
    (1, 1, H / 4, W / 4). Safe to share between threads.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        onnxruntime.disable_telemetry_events()  # Windows has a second kind
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors share no other base
            raise InputError(
                f"{path}: not an ONNX model that can be loaded ({_line(error)})"
            ) from error
        inputs = [each for each in self._session.get_inputs() if each.name != "motion"]
        self.takes_motion = len(inputs) < len(self._session.get_inputs())
        shape = inputs[0].shape if len(inputs) == 1 else []
        fixed = [side if isinstance(side, int) and side > 0 else None for side in shape]
        if (
            len(shape) != 4
            or 3 not in (fixed[1], fixed[3])
            or fixed[0] not in (1, None)
            or inputs[0].type not in ("tensor(float)", "tensor(uint8)")
        ):
            found = ", ".join(f"{i.type} {i.shape}" for i in inputs)
            raise InputError(
                f"{path}: the model must take one float32 or uint8 image of shape (1, 3, H, W) or "
                f"(1, H, W, 3), but takes {found or 'nothing'}"
            )
        self._input, self._output = inputs[0].name, self._session.get_outputs()[0].name
        self._planar, self._takes_bytes = fixed[1] == 3, inputs[0].type == "tensor(uint8)"
        self._height, self._width = fixed[2:] if self._planar else fixed[1:3]
        if max(self._height or 0, self._width or 0) > _MAX_SIDE:
            raise InputError(f"{path}: the model's input is larger than {_MAX_SIDE} pixels a side")
        # A model of the wrong kind should fail now, before any output is opened.
        probe = self._run(np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8), 128**2)
        self._gives_logits = bool(probe.min() < 0 or probe.max() > 1)

    def logits(self, rgb: np.ndarray, pixels: int, motion: np.ndarray | None = None) -> np.ndarray:
        """A float32 map within ±LOGIT_LIMIT. A model of free size sees about `pixels` pixels."""
        values = self._run(rgb, pixels, motion)
        self._gives_logits |= bool(values.min() < -0.01 or values.max() > 1.01)
        if not self._gives_logits:
            values = np.clip(values, 1e-6, 1 - 1e-6)
            values = np.log(values / (1 - values))
        return np.clip(values, -LOGIT_LIMIT, LOGIT_LIMIT)

    def _input_size(self, size: Size, pixels: int) -> Size:
        aspect = min(max(size[0] / size[1], 0.4), 2.5)
        width, height = ((pixels * ratio) ** 0.5 for ratio in (aspect, 1 / aspect))
        return (
            self._width or round(width / _STRIDE) * _STRIDE,
            self._height or round(height / _STRIDE) * _STRIDE,
        )

    def _run(self, rgb: np.ndarray, pixels: int, motion: np.ndarray | None = None) -> np.ndarray:
        width, height = self._input_size(size_of(rgb), pixels)
        image = shrink_quickly(rgb, (width, height))
        if not self._takes_bytes:
            image = cv2.LUT(image, _NORMALISE)
        image = image.transpose(2, 0, 1) if self._planar else image
        feed = {self._input: np.ascontiguousarray(image)[None]}
        if self.takes_motion:
            motion = np.zeros((1, 1), np.float32) if motion is None else motion
            feed["motion"] = cv2.resize(motion, (width // 4, height // 4))[None, None]
        try:
            output = np.asarray(self._session.run([self._output], feed)[0])
        except Exception as error:
            raise InputError(
                f"{self._path}: the model failed on an image ({_line(error)})"
            ) from error
        values = output.squeeze()
        if values.ndim != 2 or values.dtype.kind != "f":
            raise InputError(
                f"{self._path}: the model's first output must be one float map of shape "
                f"(1, 1, H, W), but is {output.dtype} {output.shape}"
            )
        if not np.isfinite(values).all():
            raise InputError(f"{self._path}: the model's output holds NaN or infinite values")
        return values.astype(np.float32, copy=False)


def _line(error: Exception) -> str:
    return " ".join(str(error).split())[:200]


@lru_cache(maxsize=2)
def _loaded(path: Path, identity: tuple[int, ...]) -> Network:
    """A batch makes a detector for each file."""
    return Network(path)


def load_network(model: str | PathLike[str] | None) -> Network:
    path = SHIPPED if model is None else Path(model)
    if not path.is_file():
        raise MissingInputError(f"{path}: no such model file")
    file = path.stat()
    return _loaded(path, (file.st_ino, file.st_size, file.st_mtime_ns))
