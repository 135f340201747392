"""A set of variables, attributes and parameters, from which datasets are opened."""

import os
import warnings
import weakref
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, Self

from bp5 import _arrays, _parameters
from bp5._constants import Mode
from bp5._reading import Attributes, Facts, Reading, facts
from bp5._values import attribute_name, counts
from bp5._writing import Writing
from bp5.attribute import Attribute, values_of
from bp5.engine import Engine
from bp5.variable import Variable

if TYPE_CHECKING:
    from bp5.adios import Adios


class IO:
    """What `Adios.declare_io` gives. While it has a reader open, it lists that reader's names.

    As in ADIOS2, the attributes stay when the reader closes, and go into the datasets written next.
    """

    #: False for a stream's own, since gathering attributes reads the metadata of every step.
    _outlives_readers = True

    def __init__(self, adios: "Adios", name: str) -> None:
        self._adios, self._name, self._engine_type = adios, name, "File"
        self._parameters: dict[str, str] = {}
        self._transports = 0
        self._variables: dict[str, Variable] = {}
        self._attributes = Attributes()
        self._reader: Engine | None = None
        #: Weak, so that a forgotten writer is reported and lets go of its dataset.
        self._writers: list[weakref.ref[Writing]] = []

    def __repr__(self) -> str:
        return f"<bp5.IO {self._name!r}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, IO) and self._name == other._name

    def __hash__(self) -> int:
        return hash(self._name)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_writers": []}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        pass

    def adios(self) -> "Adios":
        """The object that declared this one."""
        return self._adios

    # Opening

    def open(self, name: str | os.PathLike[str], mode: Mode, comm: Any = None) -> Engine:
        """Open a dataset, with this communicator or else that of the `Adios`."""
        implied = _parameters.ENGINES[self._engine_type.lower()]
        # A rank whose name is no path must get as far as telling the others.
        path, options = str(name), _parameters.Options.of(implied | self._parameters)
        if self._engine_type.lower() in ("file", "") and path.endswith(".h5"):
            _parameters.require_engine("HDF5")  # which is what ADIOS2 takes the name to mean
        if mode in (Mode.Read, Mode.ReadRandomAccess):
            reading = Reading(os.fspath(name), mode is Mode.ReadRandomAccess, options.open_timeout)
            self._reader = Engine(path, mode, reading)
            self._reader._left_attributes = Attributes() if self._outlives_readers else None
            return self._reader
        if mode not in (Mode.Write, Mode.Append):
            raise ValueError(f"a dataset cannot be opened in the mode {mode!r}")
        options.append = mode is Mode.Append
        with Writing(name, options, self._adios._comm if comm is None else comm) as writing:
            defined, left = self._own_attributes()
            for attribute, values in (left.values | defined.values).items():
                if values.element_type in ("char", "long double"):  # which only a reader leaves
                    message = f"the attribute {attribute!r} is left out: its type is only read"
                    warnings.warn(message, RuntimeWarning, stacklevel=2)
                else:
                    writing.write_attribute(attribute, values)
        self._writers = [weakref.ref(each) for each in (*self._open_writers(), writing)]
        return Engine(path, mode, writing)

    def open_with_metadata(self, name: str, metadata: bytes) -> NoReturn:
        """Refuse. A reader's pickle serves the same end."""
        raise NotImplementedError("open_with_metadata is refused; pickle the reader instead")

    def set_engine(self, name: str) -> None:
        """Choose BP5, by any of ADIOS2's names for it. Other engines are refused."""
        _parameters.require_engine(name)
        self._engine_type = name

    def engine_type(self) -> str:
        """The name by which the engine was chosen."""
        return self._engine_type

    def add_transport(self, kind: str, parameters: Mapping[str, str] | None = None) -> int:
        """Accept a way of using plain files, and return its number. Others are refused."""
        _parameters.require_transport(kind, parameters or {})
        self._transports += 1
        return self._transports - 1

    def parameters(self) -> dict[str, str]:
        """The parameters that have been set."""
        return dict(self._parameters)

    def set_parameter(self, key: str, value: str) -> None:
        """Set a parameter for the datasets opened from now on, or refuse it by name."""
        self.set_parameters({key: value})

    def set_parameters(self, parameters: Mapping[str, str]) -> None:
        """Set several parameters."""
        texts = {key: str(value) for key, value in parameters.items()}
        _parameters.Options.of(texts)
        for key, text in texts.items():
            self._parameters.pop(key, None)  # Of two spellings of a key, the later counts.
            self._parameters[key] = text

    def flush_all(self) -> None:
        """Do nothing, as `Engine.flush` does."""

    # Variables

    def define_variable(
        self,
        name: str,
        content: Any = None,
        shape: Sequence[int] = (),
        start: Sequence[int] = (),
        count: Sequence[int] = (),
        is_constant_dims: bool = False,
    ) -> Variable:
        """Define a variable of the type of `content`, or without any a string."""
        if name in self._variables:
            raise ValueError(f"the variable {name!r} is already defined")
        is_string = content is None or isinstance(content, str)
        element_type = "string" if is_string else _arrays.source(content).element_type
        place = counts(shape, "shape"), counts(start, "start"), counts(count, "count")
        variable = self._variables[name] = Variable(name, element_type, place)
        variable._has_constant_dims = is_constant_dims
        return variable

    def define_derived_variable(self, name: str, expression: str, etype: object = None) -> NoReturn:
        """Refuse. Those that ADIOS2 has stored can be read."""
        raise NotImplementedError(f"the derived variable {name!r} is refused: none is computed")

    def inquire_variable(self, name: str) -> Variable | None:
        """The variable of this name, if there is one."""
        found = self._reader._reading().lasting_variable(name) if self._reader else None
        return found or self._variables.get(name)

    def available_variables(self) -> Facts:
        """Each variable's Type, Shape, SingleValue, AvailableStepsCount, and Min and Max if known."""
        defined = {
            name: facts(variable._type(), variable.shape(), variable.single_value(), [])
            for name, variable in sorted(self._variables.items())
        }
        return defined | self._reader._reading().variables() if self._reader else defined

    def remove_variable(self, name: str) -> bool:
        """Forget a definition, and say whether there was one. What is written stays."""
        return self._variables.pop(name, None) is not None

    def remove_all_variables(self) -> None:
        """Forget every definition."""
        self._variables.clear()

    # Attributes

    def define_attribute(
        self, name: str, content: Any = None, variable_name: str = "", separator: str = "/"
    ) -> Attribute:
        """Set an attribute from the current or next step on: numbers or strings, one or a list."""
        name, values = attribute_name(name, variable_name, separator), values_of(content)
        for writing in self._open_writers():
            with writing:
                writing.write_attribute(name, values)
        self._attributes.set(name, values)
        return Attribute(name, values)

    def inquire_attribute(
        self, name: str, variable_name: str = "", separator: str = "/"
    ) -> Attribute | None:
        """The attribute of this name, if there is one."""
        name = attribute_name(name, variable_name, separator)
        for attributes in self._all_attributes():
            if values := attributes.values.get(name):
                return Attribute(name, values)
        return None

    def available_attributes(self, varname: str = "", separator: str = "/") -> Facts:
        """The Type, Elements and Value of each attribute, or of those of one variable."""
        return {
            name: values.facts()
            for attributes in reversed(self._all_attributes())
            for name, values in attributes.under(attribute_name("", varname, separator)).items()
        }

    def remove_attribute(self, name: str) -> bool:
        """Leave an attribute out of datasets opened from now on, and say whether there was one."""
        holders = [each for each in self._own_attributes() if name in each.values]
        for attributes in holders:
            attributes.remove(name)
        return bool(holders)

    def remove_all_attributes(self) -> None:
        """Leave every attribute out of datasets opened from now on."""
        for attributes in self._own_attributes():
            attributes.clear()

    def _open_writers(self) -> list[Writing]:
        return [writing for each in self._writers if (writing := each()) and writing.is_open]

    def _own_attributes(self) -> list[Attributes]:
        """Those that were defined, which come first, and those that the last reader left."""
        left = None if self._reader is None else self._reader._left_attributes
        return [self._attributes, left or Attributes()]

    def _all_attributes(self) -> list[Attributes]:
        """An open reader's come first."""
        if self._reader:
            return [self._reader._reading().attributes(), self._attributes]
        return self._own_attributes()
