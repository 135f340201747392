"""The caller's memory: arrays of a host or a device package, with the strides that are asked for."""

from __future__ import annotations

import math
from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
from wire import Json, decode, encode

DEVICE_PACKAGES = ["cupy", "torch", "numba", "pycuda"]


class Buffer(NamedTuple):
    """The view that the library gets, and a way to fetch the flat allocation under it."""

    view: Any
    fetch: Callable[[], Any]
    shape: list[int]

    def content(self) -> Json:
        """The whole allocation, as it is now."""
        return encode(self.fetch()[: math.prod(self.shape)].reshape(self.shape))


class Buffers:
    """Allocates buffers with one package for the host and one for the device."""

    def __init__(self, host: str, device: str | None) -> None:
        self.host, self.device = host, device

    def features(self) -> list[str]:
        has_device = self.device is not None and has_cuda(self.device)
        features = ["ghost-cells", "cuda"] if has_device else ["ghost-cells"]
        if not has_device or self.device != "torch" or has_cuda("cupy"):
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
        if package == "torch" and min(view["strides"], default=0) < 0:
            package = "cupy" if on_device else "numpy"
        return Buffer(*place(storage, view, str(package), on_device), list(cells.shape))


def place(cells: Any, view: Json, package: str, on_device: bool) -> tuple[Any, Callable[[], Any]]:
    """Give `cells` to a package. Returns its view of them, and what fetches them again."""
    shape, offset = tuple(view["shape"]), view["offset"]
    strides = tuple(stride * cells.itemsize for stride in view["strides"])
    if package == "torch":
        flat = import_module("torch").from_numpy(cells).to("cuda" if on_device else "cpu")
        return flat.as_strided(shape, view["strides"], offset), lambda: flat.cpu().numpy()
    if package == "numba":
        flat = import_module("numba.cuda").to_device(cells)
        first = flat[offset:].gpu_data
        return type(flat)(shape, strides, cells.dtype, gpu_data=first), flat.copy_to_host
    if package == "pycuda":
        flat = import_module("pycuda.gpuarray").to_gpu(cells)
        first = flat[offset:].gpudata
        return type(flat)(shape, cells.dtype, base=flat, gpudata=first, strides=strides), flat.get
    xp = import_module(package)
    flat = xp.asarray(cells)
    strided = xp.lib.stride_tricks.as_strided(flat[offset:], shape, strides)
    return strided, flat.get if on_device else flat.view


def has_cuda(package: str) -> bool:
    try:
        if package == "pycuda":
            return bool(import_module("pycuda.autoinit").context)
        return bool(import_module(f"{package}.cuda").is_available())
    except Exception:  # noqa: BLE001 - each package has errors of its own for a missing GPU
        return False
