"""A named number, string or list of either."""

from typing import Any

import numpy as np

from bp5 import _arrays
from bp5._values import Values, adios2_name, plain_value


class Attribute:
    """An attribute, as it was when it was defined or inquired."""

    def __init__(self, name: str, values: Values) -> None:
        self._name, self._values = name, values

    def __repr__(self) -> str:
        return f"<bp5.Attribute {self._name!r}: {self._values.facts()['Value']}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Attribute) and self._name == other._name

    def __hash__(self) -> int:
        return hash(self._name)

    def name(self) -> str:
        """The whole name, which begins with that of its variable if it has one."""
        return self._name

    def type(self) -> str:
        """The type, by ADIOS2's name for it, such as "double"."""
        return adios2_name(self._values.element_type)

    def single_value(self) -> bool:
        """Whether this is one number or string, and not a list."""
        return not self._values.is_array

    def data(self) -> Any:
        """A number, a NumPy array, a string or a list of strings."""
        return self._values.content()

    data_string = data


def values_of(content: Any) -> Values:
    """What is stored for the content of an attribute."""
    if not isinstance(content, np.ndarray) and (value := plain_value(content)):
        return Values(value[0], [value[1]], 1, False)
    values = _arrays.small(content)
    if isinstance(content, list) and values.dtype == np.int64:
        narrow = values.astype(np.int32)  # as ADIOS2 stores a list of integers
        values = narrow if np.array_equal(narrow, values) else values
    return Values.of(values)
