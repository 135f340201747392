"""Values and errors as the protocol carries them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

Json = dict[str, Any]
Handler = Callable[[Json], Json | None]

DTYPES: dict[str, np.dtype[Any]] = {
    f"{kind}{bits}": np.dtype(f"{kind}{bits // 8}")
    for kind, widths in {
        "i": (8, 16, 32, 64),
        "u": (8, 16, 32, 64),
        "f": (32, 64),
        "c": (64, 128),
    }.items()
    for bits in widths
}


class Refused(Exception):
    """The library reported an error."""


class Unsupported(Exception):
    """The request cannot be put to the library."""


@contextmanager
def library_call() -> Iterator[None]:
    """Mark the lines whose exceptions are the library's answer. Any other is the adapter's bug."""
    try:
        yield
    except Exception as error:
        raise Refused(f"{type(error).__name__}: {error}") from error


def decode(array: Json) -> Any:
    """A NumPy array, a `str` or a list of them."""
    data = bytes.fromhex(array["hex"])
    if array["type"] == "string":
        strings = data.decode().split("\0")[:-1]
        return strings if array["shape"] else strings[0]
    dtype = DTYPES[array["type"]]
    return np.frombuffer(data, dtype.newbyteorder("<")).astype(dtype).reshape(array["shape"])


def encode(value: Any) -> Json:
    """The inverse of `decode`."""
    array = np.asarray(value, dtype=object if isinstance(value, str | list) else None)
    if array.dtype.kind in "OU":
        name, data = "string", "".join(f"{text}\0" for text in array.flat).encode()
    else:
        name = f"{array.dtype.kind}{8 * array.itemsize}"
        data = array.astype(array.dtype.newbyteorder("<")).tobytes()
    return {"type": name, "shape": list(array.shape), "hex": data.hex()}
