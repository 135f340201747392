"""What encodes a block on its way to the file."""

from collections.abc import Mapping, Sequence


class Operator:
    """A kind of compression, with its parameters. Those of bzip2 only tune it, and are unused."""

    def __init__(self, name: str, kind: str, parameters: Mapping[str, object] | None = None):
        self._name, self._kind = name, kind.lower()
        self._parameters = {key.lower(): str(value) for key, value in (parameters or {}).items()}

    def __repr__(self) -> str:
        return f"<bp5.Operator {self._name!r}: {self._kind}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Operator) and self._name == other._name

    def __hash__(self) -> int:
        return hash(self._name)

    def type(self) -> str:
        """The kind, such as "bzip2"."""
        return self._kind

    def get_parameters(self) -> dict[str, str]:
        """The parameters, with their keys in lower case."""
        return dict(self._parameters)

    def set_parameter(self, key: str, value: str) -> None:
        """Set one parameter."""
        self._parameters[key.lower()] = str(value)

    # ADIOS2's `Variable.operations()` gives the objects of its bindings, in either API.
    Type, Parameters, SetParameter = type, get_parameters, set_parameter


def wants_bzip2(operators: Sequence[Operator]) -> bool:
    """Whether these compress. They are refused unless they can be written."""
    kinds = [operator.type() for operator in operators if operator.type() != "null"]
    if kinds not in ([], ["bzip2"]):
        raise ValueError(f"cannot write with the operations {kinds}; only bzip2 is written")
    return bool(kinds)
