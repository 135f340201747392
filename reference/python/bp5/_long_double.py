"""Long doubles of 16 bytes, which mean one thing on x86-64 and another on AArch64 and s390x.

A dataset does not say which, but its numbers do: in the wrong layout, nearly every number is
malformed or far outside the range of a double.
"""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

SIZE = 16
X87, BINARY128 = "x87", "binary128"
HOST = {(SIZE, 63): X87, (SIZE, 112): BINARY128}.get(
    (np.dtype(np.longdouble).itemsize, np.finfo(np.longdouble).nmant)
)


def layout_of(raw: bytes | bytearray) -> str | None:
    """The layout in which more of these numbers are ordinary; the host's if neither has more."""
    halves = np.frombuffer(raw, np.uint64).reshape(-1, 2)
    low, high = halves.T if sys.byteorder == "little" else halves.T[::-1]
    as_x87 = np.count_nonzero(_is_ordinary(high) & (low >> 63 == 1))
    as_binary128 = np.count_nonzero(_is_ordinary(high >> 48))
    return HOST if as_x87 == as_binary128 else X87 if as_x87 > as_binary128 else BINARY128


def numbers(raw: bytearray) -> NDArray[Any]:
    """Long doubles if the bytes, in the host's order, have the host's layout. Else raw bytes."""
    return np.frombuffer(raw, np.longdouble if HOST and layout_of(raw) == HOST else f"V{SIZE}")


def _is_ordinary(sign_and_exponent: NDArray[np.uint64]) -> Any:
    """Whether a double could hold the number, as it does an infinity or NaN."""
    exponent = (sign_and_exponent & 0x7FFF).astype(np.int32)
    return np.logical_or(abs(exponent - 16383) <= 1074, exponent == 0x7FFF)
