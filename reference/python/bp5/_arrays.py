"""Hands other packages' arrays to the native module, by whichever protocol they offer."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bp5._native import Array
from bp5._values import dtype_of, exact_array, type_of

CUDA_DEVICES = (2, 13)  # DLPack's kDLCUDA and kDLCUDAManaged
LEGACY_DEFAULT_STREAM = 1
#: What NumPy makes an array of. Anything else must export its own memory.
PLAIN_NUMBERS = (list, tuple, range, int, float, complex, np.generic)


def source(content: Any) -> Array:
    if isinstance(content, PLAIN_NUMBERS):
        content = exact_array(content)
    elif _is_tensor(content):
        # Nothing is copied, unless a conjugation or a negation is still pending.
        content = content.detach().resolve_conj().resolve_neg()
    array = _export(content, is_destination=False)
    return array if isinstance(array, Array) else Array.from_buffer(_plain_copy(array))


def fill(buffer: Any, read: Callable[[Array], None]) -> None:
    """Call `read` with the caller's buffer as its destination."""
    if _is_tensor(buffer):
        if buffer.requires_grad:
            raise ValueError("autograd would not see this tensor change; pass its detach()")
        if buffer.is_conj() or buffer.is_neg():
            raise ValueError("a conjugated or negated view cannot be read into")
    array = _export(buffer, is_destination=True)
    if isinstance(array, Array):
        read(array)
    else:
        _fill_through_copy(array, read)


def small(content: Any) -> NDArray[Any]:
    """A value or an attribute as a NumPy array, wherever it is. Strings stay Python's."""
    if isinstance(content, bool):
        return np.array(content, np.int64)
    if not isinstance(content, (*PLAIN_NUMBERS, str, np.ndarray)) and _is_foreign(content):
        exported = source(content)
        numbers = np.frombuffer(exported.to_bytes(), dtype_of(exported.element_type))
        return numbers.reshape(exported.shape)
    array = exact_array(content)
    # NumPy's own strings lose trailing zero bytes, which must be refused instead.
    return np.array(content, object) if array.dtype.kind == "U" else array


def _is_tensor(content: Any) -> bool:
    return hasattr(content, "resolve_neg")


def _is_foreign(content: Any) -> bool:
    return hasattr(content, "__dlpack__") or hasattr(content, "__cuda_array_interface__")


def _export(content: Any, is_destination: bool) -> Array | NDArray[Any]:
    """The array for the native module, or a NumPy array that must go through a copy."""
    if isinstance(content, np.ndarray):
        return _by_buffer_protocol(content)
    if _is_tensor(content):
        return _by_dlpack(content)
    interface = getattr(content, "__cuda_array_interface__", None)
    if interface is None:
        try:
            view = None if _is_on_gpu(content) else memoryview(content)
        except TypeError:
            view = None
        return _by_dlpack(content) if view is None else _by_buffer_protocol(np.asarray(view))
    # Only from version 3 on does the interface name a stream. DLPack always has.
    if interface["version"] >= 3 or not hasattr(content, "__dlpack__"):
        # Numba's interface calls a broadcast array packed, and only the array itself knows better.
        if interface.get("strides") is None and 0 in (strides := getattr(content, "strides", ())):
            interface = {**interface, "strides": strides}
        return Array.from_cuda_interface(content, interface)
    # DLPack could not say so before version 1, which is what JAX speaks.
    if is_destination and interface["data"][1]:
        raise ValueError("the buffer is read-only")
    return _by_dlpack(content)


def _is_on_gpu(content: Any) -> bool:
    return hasattr(content, "__dlpack_device__") and content.__dlpack_device__()[0] in CUDA_DEVICES


def _by_buffer_protocol(array: NDArray[Any]) -> Array | NDArray[Any]:
    if array.ndim == 0:
        array = array.reshape(1)
    try:
        return Array.from_buffer(array)
    except (TypeError, ValueError):
        type_of(array.dtype)
        return array  # byte-swapped or unaligned


def _by_dlpack(content: Any) -> Array:
    if not hasattr(content, "__dlpack__"):
        protocols = "neither a buffer nor DLPack nor the CUDA array interface"
        raise TypeError(f"a {type(content).__name__} offers {protocols}")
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
