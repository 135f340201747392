"""Read and write ADIOS2's BP5 files from host and GPU arrays, alone or under MPI.

The API and its modules are those of ADIOS2, so scripts can `import bp5 as adios2`.
"""

from bp5 import bindings
from bp5._constants import (
    Accuracy,
    DerivedVarType,
    JoinedDim,
    LocalValueDim,
    Mode,
    ShapeID,
    StepMode,
    StepStatus,
)
from bp5._lazy import LazyArray
from bp5._native import VERSION, Error
from bp5._values import type_adios_to_numpy
from bp5.adios import Adios
from bp5.attribute import Attribute
from bp5.bindings import is_built_with_mpi
from bp5.engine import Engine
from bp5.file_reader import FileReader
from bp5.io import IO
from bp5.operator import Operator
from bp5.stream import Stream
from bp5.variable import Variable

__all__ = [
    "IO",
    "Accuracy",
    "Adios",
    "Attribute",
    "DerivedVarType",
    "Engine",
    "Error",
    "FileReader",
    "JoinedDim",
    "LazyArray",
    "LocalValueDim",
    "Mode",
    "Operator",
    "ShapeID",
    "StepMode",
    "StepStatus",
    "Stream",
    "Variable",
    "bindings",
    "is_built_with_mpi",
    "type_adios_to_numpy",
]
__version__ = VERSION
