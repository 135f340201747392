"""Types, single values and attributes, between NumPy and the native module."""

import operator
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

#: For each of the library's types, what ADIOS2 calls it and what NumPy reads it as.
TYPES = {
    **{f"i{bits}": (f"int{bits}_t", f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"u{bits}": (f"uint{bits}_t", f"uint{bits}") for bits in (8, 16, 32, 64)},
    "f32": ("float", "float32"),
    "f64": ("double", "float64"),
    "c64": ("float complex", "complex64"),
    "c128": ("double complex", "complex128"),
    "char": ("char", "int8"),
    "long double": ("long double", "float64"),
}


def adios2_name(element_type: str) -> str:
    return TYPES[element_type][0] if element_type in TYPES else element_type


def dtype_of(element_type: str) -> np.dtype[Any]:
    if element_type not in TYPES:
        raise TypeError(f"a {element_type} cannot be read as an array of numbers")
    return np.dtype(TYPES[element_type][1])


def type_of(dtype: np.dtype[Any]) -> str:
    name = f"{dtype.kind}{8 * dtype.itemsize}"
    if name not in TYPES:
        raise TypeError(f"BP5 has no type for {dtype}")
    return name


def encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def decode(raw: bytes) -> str:
    """BP5 declares no encoding, so bytes that are not UTF-8 are kept as in file names."""
    return raw.decode(errors="surrogateescape")


def counts(numbers: Iterable[int], what: str) -> list[int]:
    checked = [operator.index(number) for number in numbers]
    if not all(0 <= number < 2**64 for number in checked):
        raise ValueError(f"the {what} {checked} has a number that is negative or too large")
    return checked


class Attribute(NamedTuple):
    element_type: str
    values: list[bytes]
    is_array: bool

    @classmethod
    def of(cls, content: NDArray[Any]) -> "Attribute":
        if content.dtype.kind == "O" and all(isinstance(text, str) for text in content.flat):
            return cls("string", [encode(text) for text in content.flat], content.ndim > 0)
        element_type = type_of(content.dtype)
        return cls(element_type, [number.tobytes() for number in content.flat], content.ndim > 0)

    def content(self) -> Any:
        if self.element_type == "string":
            texts = [decode(value) for value in self.values]
            return texts if self.is_array else texts[0]
        dtype = dtype_of(self.element_type)
        if self.values and len(self.values[0]) != dtype.itemsize:
            dtype = np.dtype(f"V{len(self.values[0])}")  # a long double of uncertain format
        numbers = np.frombuffer(bytearray().join(self.values), dtype)
        return numbers if self.is_array else numbers[0]

    def facts(self) -> dict[str, str]:
        values = self.content() if self.is_array else [self.content()]
        text = ", ".join(f'"{value}"' if isinstance(value, str) else str(value) for value in values)
        return {
            "Elements": str(len(values)),
            "Type": adios2_name(self.element_type),
            "Value": f"{{ {text} }}" if self.is_array else text,
        }
