"""Hands other packages' arrays to the native module, by the buffer protocol or by DLPack."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._native import Array
from ._values import dtype_of, type_of

CUDA_DEVICES = (2, 13)  # DLPack's kDLCUDA and kDLCUDAManaged
LEGACY_DEFAULT_STREAM = 1


def source(content: Any) -> Array:
    if _is_tensor(content):
        # Nothing is copied, unless a conjugation or a negation is still pending.
        content = content.detach().resolve_conj().resolve_neg()
    elif isinstance(content, list | tuple | range | int | float | complex | np.generic):
        content = np.asarray(content)
    array = _by_buffer_protocol(content)
    if array is None:
        return _by_dlpack(content)
    return Array.from_buffer(np.atleast_1d(array if _is_plain(array) else _plain_copy(array)))


def fill(buffer: Any, read: Callable[[Array], None]) -> None:
    """Call `read` with the caller's buffer as its destination."""
    if _is_tensor(buffer) and buffer.requires_grad:
        raise ValueError("autograd would not see this tensor change; pass its detach()")
    if _is_tensor(buffer) and (buffer.is_conj() or buffer.is_neg()):
        raise ValueError("a conjugated or negated view cannot be read into")
    array = _by_buffer_protocol(buffer)
    if array is None:
        exported = _by_dlpack(buffer)
        if not _is_tensor(buffer) and _is_read_only_on_gpu(buffer):
            raise ValueError("the buffer is read-only")
        read(exported)
    elif _is_plain(array):
        read(Array.from_buffer(np.atleast_1d(array)))
    else:
        _fill_through_copy(np.atleast_1d(array), read)


def small(content: Any) -> NDArray[Any]:
    """A value or an attribute as a NumPy array, wherever it is. Strings stay Python's."""
    if _is_tensor(content) or _is_on_gpu(content):
        return np.array(content.tolist(), dtype_of(source(content).element_type))
    if isinstance(content, bool):
        return np.array(content, np.int64)
    array = np.asarray(content)
    # NumPy's own strings lose trailing zero bytes, which must be refused instead.
    return np.array(content, object) if array.dtype.kind == "U" else array


def _is_tensor(content: Any) -> bool:
    return hasattr(content, "resolve_neg")


def _is_on_gpu(content: Any) -> bool:
    return hasattr(content, "__dlpack_device__") and content.__dlpack_device__()[0] in CUDA_DEVICES


def _is_read_only_on_gpu(content: Any) -> bool:
    """DLPack could not say so before version 1, which is what JAX speaks."""
    interface = getattr(content, "__cuda_array_interface__", None)
    return bool(interface and interface["data"][1])


def _by_buffer_protocol(content: Any) -> NDArray[Any] | None:
    if not isinstance(content, np.ndarray):
        try:
            content = None if _is_on_gpu(content) else memoryview(content)
        except TypeError:
            content = None
    if content is None:
        return None
    array = np.asarray(content)
    type_of(array.dtype)
    return array


def _by_dlpack(content: Any) -> Array:
    if not hasattr(content, "__dlpack__"):
        raise TypeError(f"a {type(content).__name__} offers neither a buffer nor DLPack")
    # The exporter makes this stream wait for whichever is current on its side.
    stream = LEGACY_DEFAULT_STREAM if _is_on_gpu(content) else None
    try:
        try:
            capsule = content.__dlpack__(stream=stream, max_version=(1, 0))
        except TypeError:
            capsule = content.__dlpack__(stream=stream)
    except BufferError as refusal:
        raise ValueError(f"the {type(content).__name__} cannot be exported: {refusal}") from refusal
    return Array.from_dlpack(capsule)


def _is_plain(array: NDArray[Any]) -> bool:
    has_whole_strides = all(stride % array.itemsize == 0 for stride in array.strides)
    return array.dtype.isnative and array.flags.aligned and has_whole_strides


def _plain_copy(array: NDArray[Any]) -> NDArray[Any]:
    return array.astype(array.dtype.newbyteorder("="), order="C")


def _fill_through_copy(array: NDArray[Any], read: Callable[[Array], None]) -> None:
    if not array.flags.writeable:
        raise ValueError("the buffer is read-only")
    reach = array.itemsize
    for stride, extent in sorted(zip(map(abs, array.strides), array.shape, strict=True)):
        if extent > 1 and stride < reach and array.size:
            raise ValueError(f"a destination of byte strides {array.strides} overlaps itself")
        reach += stride * (extent - 1)
    copy = _plain_copy(array)
    read(Array.from_buffer(copy))
    array[...] = copy
