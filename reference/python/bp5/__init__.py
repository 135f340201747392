"""Read and write ADIOS2's BP5 files from host and GPU arrays, alone or under MPI.

The API and its modules are those of ADIOS2, so scripts can `import bp5 as adios2`.
"""

from . import bindings
from ._constants import (
    Accuracy,
    DerivedVarType,
    JoinedDim,
    LocalValueDim,
    Mode,
    ShapeID,
    StepMode,
    StepStatus,
)
from ._lazy import LazyArray
from ._native import VERSION, Error
from ._values import type_adios_to_numpy
from .adios import Adios
from .attribute import Attribute
from .bindings import is_built_with_mpi
from .engine import Engine
from .file_reader import FileReader
from .io import IO
from .operator import Operator
from .stream import Stream
from .variable import Variable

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
