"""Types, single values and attributes, between NumPy and the native module."""

import operator
import struct
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bp5 import _long_double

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
DTYPES = {element_type: np.dtype(dtype) for element_type, (_, dtype) in TYPES.items()}
#: The types that NumPy's numbers are written as.
_WRITTEN_AS = {DTYPES[name]: name for name in TYPES if name not in ("char", "long double")}
#: ADIOS2's own table calls a "float complex" a "complex".
NUMPY_TYPES: dict[str, type[np.generic]] = {
    **{name: np.dtype(dtype).type for name, dtype in TYPES.values()},
    "complex": np.complex64,
    "long double": np.longdouble,
}


def type_adios_to_numpy(name: str) -> type[np.generic]:
    """NumPy's type for one of ADIOS2's names, such as "double"; `KeyError` if it has none."""
    return NUMPY_TYPES[name]


def adios2_name(element_type: str) -> str:
    return TYPES[element_type][0] if element_type in TYPES else element_type


def dtype_of(element_type: str) -> np.dtype[Any]:
    if element_type not in DTYPES:
        raise TypeError(f"a {element_type} cannot be read as an array of numbers")
    return DTYPES[element_type]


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
    checked = list(map(operator.index, numbers))
    for number in checked:
        if number >> 64:
            raise ValueError(f"the {what} {checked} has a number that is negative or too large")
    return checked


def exact_array(content: Any) -> NDArray[Any]:
    """As `numpy.asarray`, which would round integers where it finds no integer type for all."""
    array = np.asarray(content)
    if array.dtype.kind not in "fc" or not isinstance(content, list | tuple | range):
        return array
    if set(map(type, content)) == {float}:
        return array
    given = [_number(item) for item in np.array(content, object).flat]
    if given and all(isinstance(number, int) for number in given):
        for dtype in (np.int64, np.uint64):
            if np.iinfo(dtype).min <= min(given) and max(given) <= np.iinfo(dtype).max:
                return np.array(given, dtype).reshape(array.shape)
        raise TypeError(f"BP5 has no type that holds both {min(given)} and {max(given)}")
    for number, stored in zip(given, array.ravel().tolist(), strict=True):
        if isinstance(number, int) and number != stored:
            raise TypeError(f"{number} would be rounded, in a list of {array.dtype}")
    return array


def _number(item: Any) -> Any:
    """Python compares an integer with a float exactly, and NumPy does not."""
    return item.item() if hasattr(item, "item") else item


def plain_value(content: Any) -> tuple[str, bytes] | None:
    """The type and the bytes of one string or number, if they can be had without a closer look."""
    kind = type(content)
    if kind is float:
        return "f64", struct.pack("=d", content)
    if kind is int and -(2**63) <= content < 2**63:
        return "i64", struct.pack("=q", content)
    if kind is str:
        return "string", encode(content)
    is_numpy = isinstance(content, np.number) or (kind is np.ndarray and content.size == 1)
    element_type = _WRITTEN_AS.get(content.dtype) if is_numpy else None
    return (element_type, content.tobytes()) if element_type else None


class Values(NamedTuple):
    """An attribute or a value, as it crosses to the native module."""

    element_type: str
    #: Each string, or all numbers in one.
    pieces: list[bytes]
    length: int
    is_array: bool

    @classmethod
    def of(cls, content: NDArray[Any]) -> "Values":
        if content.dtype.kind == "O" and all(isinstance(text, str) for text in content.flat):
            return cls("string", list(map(encode, content.flat)), content.size, content.ndim > 0)
        element_type = type_of(content.dtype)
        native = content.astype(DTYPES[element_type], copy=False)
        return cls(element_type, [native.tobytes()], content.size, content.ndim > 0)

    def content(self) -> Any:
        if self.element_type == "string":
            texts = list(map(decode, self.pieces))
            return texts if self.is_array else texts[0]
        raw, dtype = bytearray(self.pieces[0]), dtype_of(self.element_type)
        is_wide = len(raw) > dtype.itemsize * self.length
        numbers = _long_double.numbers(raw) if is_wide else np.frombuffer(raw, dtype)
        return numbers if self.is_array else numbers[0]

    def facts(self) -> dict[str, str]:
        values: Any = self.content() if self.is_array else [self.content()]
        if self.element_type == "string":
            values = [f'"{text}"' for text in values]
        elif self.is_array and (values.dtype.kind in "iu" or self.element_type == "f64"):
            values = values.tolist()  # Python prints these as NumPy does, and faster.
        text = ", ".join(map(str, values))
        return {
            "Elements": str(self.length),
            "Type": adios2_name(self.element_type),
            "Value": f"{{ {text} }}" if self.is_array else text,
        }


def attribute_name(name: str, variable_name: str, separator: str) -> str:
    return variable_name + separator + name if variable_name else name
