"""The caller's memory: NumPy, CuPy or torch arrays with the strides that the runner asks for."""

from __future__ import annotations

import math
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
from wire import Json, decode, encode


class Buffer(NamedTuple):
    """A flat allocation and the view of it that the library gets."""

    storage: Any
    view: Any
    shape: list[int]

    def content(self) -> Json:
        """The whole allocation, as it is now."""
        cells = self.storage[: math.prod(self.shape)]
        if hasattr(cells, "cpu"):
            cells = cells.cpu().numpy()
        elif hasattr(cells, "get"):
            cells = cells.get()
        return encode(cells.reshape(self.shape))


class Buffers:
    """Allocates buffers with one package for the host and one for the device."""

    def __init__(self, host: str, device: str | None) -> None:
        self.host, self.device = host, device

    def features(self) -> list[str]:
        has_device = self.device is not None and has_cuda(self.device)
        features = ["ghost-cells", "cuda"] if has_device else ["ghost-cells"]
        if not has_device or has_cuda("cupy"):
            features.append("strides")
        return features

    def allocate(self, buffer: Json) -> Buffer:
        cells = decode(buffer["array"])
        view = buffer["view"] or {
            "shape": cells.shape,
            "offset": 0,
            "strides": [stride // cells.itemsize for stride in cells.strides],
        }
        # A library that ignores strides runs off the end of a reversed or broadcast view.
        # Spare cells make that a wrong answer every time, instead of a crash now and then.
        spare = np.zeros(math.prod(view["shape"]) + 1, cells.dtype)
        storage = np.concatenate([cells.ravel(), spare])
        on_device = buffer["memory"] == "cuda"
        package = self.device if on_device else self.host
        # A tensor cannot run backwards, so such a view comes from the other package.
        if package == "torch" and min(view["strides"], default=0) >= 0:
            storage = import_module("torch").from_numpy(storage).to("cuda" if on_device else "cpu")
            strided = storage.as_strided(view["shape"], view["strides"], view["offset"])
        else:
            xp = import_module("cupy" if on_device else "numpy")
            storage = xp.asarray(storage)
            strides = tuple(stride * cells.itemsize for stride in view["strides"])
            first = storage[view["offset"] :]
            strided = xp.lib.stride_tricks.as_strided(first, tuple(view["shape"]), strides)
        return Buffer(storage, strided, list(cells.shape))


def has_cuda(package: str) -> bool:
    try:
        return bool(import_module(package).cuda.is_available())
    except (ImportError, RuntimeError):
        return False
