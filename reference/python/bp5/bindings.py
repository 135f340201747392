"""ADIOS2's low-level module: the same objects, spelled as in C++."""

import math
from collections.abc import Sequence
from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any

from bp5 import adios, attribute, engine, io, variable
from bp5._constants import (
    Accuracy,
    DerivedVarType,
    JoinedDim,
    LocalValueDim,
    MemorySpace,
    Mode,
    ShapeID,
    StepMode,
    StepStatus,
)
from bp5._native import VERSION
from bp5._query import BlockQuery
from bp5._values import dtype_of
from bp5.operator import Operator

__all__ = [
    "ADIOS",
    "IO",
    "Accuracy",
    "Attribute",
    "ConstantDims",
    "DerivedVarType",
    "Engine",
    "JoinedDim",
    "L2_norm",
    "Linf_norm",
    "LocalValueDim",
    "MemorySpace",
    "Mode",
    "Operator",
    "Query",
    "ShapeID",
    "StepMode",
    "StepStatus",
    "Variable",
    "VariableDims",
    "is_built_with_mpi",
]
__version__ = VERSION

#: Any mpi4py communicator will do, since this package links no MPI of its own.
is_built_with_mpi = find_spec("mpi4py") is not None
ConstantDims, VariableDims = True, False
L2_norm, Linf_norm = 0.0, math.inf


class Variable:
    def __init__(self, own: variable.Variable) -> None:
        self._own = own
        self.Name, self.Type, self.Sizeof = own.name, own.type, own.sizeof
        self.ShapeID, self.SingleValue, self.SetShape = (
            own.shape_id,
            own.single_value,
            own.set_shape,
        )
        self.Start, self.Count, self.SetSelection = own.start, own.count, own.set_selection
        self.BlockID, self.SetBlockSelection = own.block_id, own.set_block_selection
        self.Steps, self.StepsStart = own.steps, own.steps_start
        self.SetStepSelection, self.SelectionSize = own.set_step_selection, own.selection_size
        self.Operations, self.RemoveOperations = own.operations, own.remove_operations
        self.GetAccuracy, self.StoreStatsOnly = own.get_accuracy, own.store_stats_only

    def Shape(self, step: int | MemorySpace | None = None) -> list[int]:
        return self._own.shape(None if isinstance(step, MemorySpace) else step)

    def SetMemorySpace(self, memSpace: MemorySpace) -> None:
        """Do nothing: an array says where it is, and the driver where a pointer points."""

    def SetAccuracy(self, accuracy: Accuracy) -> None:
        self._own.set_accuracy(accuracy.error, accuracy.norm, accuracy.relative)

    def AddOperation(self, operator: Operator | str, parameters: Any = None) -> int:
        if isinstance(operator, str):
            return self._own.add_operation_string(operator, parameters)
        return self._own.add_operation(operator, parameters)

    def _buffer(self, array: Any) -> Any:
        """An integer in place of an array is the address of the selection's cells on a GPU."""
        if type(array) is not int or self.SingleValue():
            return array
        interface = {
            "version": 3,
            "shape": (self.SelectionSize(),),
            "typestr": dtype_of(self._own._type()).str,
            "data": (array, False),
        }
        return SimpleNamespace(__cuda_array_interface__=interface)


class Attribute:
    def __init__(self, own: attribute.Attribute) -> None:
        self._own = own
        self.Name, self.Type, self.SingleValue = own.name, own.type, own.single_value

    def Data(self) -> Any:
        """An array or a list, even of one value."""
        return self._own._values._replace(is_array=True).content()

    DataString = Data


class Engine:
    def __init__(self, own: engine.Engine) -> None:
        self._own = own
        self.BeginStep, self.EndStep, self.Close = own.begin_step, own.end_step, own.close
        self.Steps, self.CurrentStep = own.steps, own.current_step
        self.BetweenStepPairs, self.BlocksInfo = own.between_step_pairs, own.blocks_info
        self.PerformPuts, self.PerformGets = own.perform_puts, own.perform_gets
        self.Flush, self.PerformDataWrite = own.flush, own.perform_data_write
        self.LockWriterDefinitions = own.lock_writer_definitions
        self.LockReaderSelections = own.lock_reader_selections
        self.GetMetadata = own.get_metadata

    def __bool__(self) -> bool:
        return bool(self._own)

    def Name(self) -> str:
        return self._own._name

    def Type(self) -> str:
        return "BP5Writer" if self._own._mode in (Mode.Write, Mode.Append) else "BP5Reader"

    def Put(self, variable: Variable, array: Any, launch: Mode = Mode.Deferred) -> None:
        self._own.put(variable._own, variable._buffer(array))

    def Get(self, variable: Variable, array: Any = None, launch: Mode = Mode.Deferred) -> Any:
        """Without an array, as for a string, this returns what it reads."""
        buffer = None if isinstance(array, Mode) else variable._buffer(array)
        return self._own.get(variable._own, buffer)


class IO:
    def __init__(self, own: io.IO) -> None:
        self._own = own
        self.SetEngine, self.EngineType = own.set_engine, own.engine_type
        self.SetParameter, self.SetParameters = own.set_parameter, own.set_parameters
        self.Parameters, self.AddTransport = own.parameters, own.add_transport
        self.AvailableVariables, self.FlushAll = own.available_variables, own.flush_all
        self.RemoveVariable, self.RemoveAllVariables = own.remove_variable, own.remove_all_variables
        self.AvailableAttributes = own.available_attributes
        self.RemoveAttribute = own.remove_attribute
        self.RemoveAllAttributes = own.remove_all_attributes
        self.DefineDerivedVariable = own.define_derived_variable

    def Open(self, name: str, mode: Mode, comm: Any = None) -> Engine:
        return Engine(self._own.open(name, mode, comm))

    def DefineVariable(
        self,
        name: str,
        array: Any = None,
        shape: Sequence[int] = (),
        start: Sequence[int] = (),
        count: Sequence[int] = (),
        isConstantDims: bool = False,
    ) -> Variable:
        return Variable(self._own.define_variable(name, array, shape, start, count, isConstantDims))

    def InquireVariable(self, name: str) -> Variable | None:
        found = self._own.inquire_variable(name)
        return Variable(found) if found else None

    def DefineAttribute(
        self, name: str, array: Any, variable_name: str = "", separator: str = "/"
    ) -> Attribute:
        return Attribute(self._own.define_attribute(name, array, variable_name, separator))

    def InquireAttribute(
        self, name: str, variable_name: str = "", separator: str = "/"
    ) -> Attribute | None:
        found = self._own.inquire_attribute(name, variable_name, separator)
        return Attribute(found) if found else None


class Query:
    """The blocks of a reader's current step that may hold what an XML file asks for."""

    def __init__(self, queryFile: str, reader: Engine) -> None:
        self._own, self._engine = BlockQuery(queryFile), reader._own

    def GetBlockIDs(self) -> list[int]:
        return [number for number, _ in self._own.hits(self._engine._reading())]

    def GetResult(self) -> list[variable.Box]:
        return [box for _, box in self._own.hits(self._engine._reading()) if box]


class ADIOS:
    def __init__(self, configFile: Any = None, comm: Any = None) -> None:
        self._own = own = adios.Adios(configFile, comm)
        self.DefineOperator, self.InquireOperator = own.define_operator, own.inquire_operator
        self.RemoveIO, self.RemoveAllIOs = own.remove_io, own.remove_all_ios
        self.FlushAll = own.flush_all

    def DeclareIO(self, name: str) -> IO:
        return IO(self._own.declare_io(name))

    def AtIO(self, name: str) -> IO:
        return IO(self._own.at_io(name))
