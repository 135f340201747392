"""ADIOS2's enumerations and special numbers."""

import enum
from dataclasses import dataclass

#: As the only extent of a shape, makes a value one of which each rank has its own.
LocalValueDim = 2**64 - 3
#: As one extent of a shape, marks the axis along which the blocks are stacked.
JoinedDim = 2**64 - 2


class Mode(enum.Enum):
    """How a dataset is opened; or when a put or get may happen, which here is always at once."""

    Write = 1
    Read = 2
    Append = 3
    ReadRandomAccess = 4
    Sync = 5
    Deferred = 6


class ShapeID(enum.Enum):
    """How a variable's blocks make up a whole."""

    Unknown = 0
    GlobalValue = 1
    GlobalArray = 2
    JoinedArray = 3
    LocalValue = 4
    LocalArray = 5


class StepMode(enum.Enum):
    """What a step is begun for, which the mode of opening has already settled."""

    Append = 0
    Update = 1
    Read = 2


class StepStatus(enum.Enum):
    """The outcome of `begin_step`."""

    OK = 0
    NotReady = 1
    EndOfStream = 2
    OtherError = 3


class MemorySpace(enum.Enum):
    """Where a buffer is. Arrays say so themselves."""

    Host = 1
    GPU = 2


class DerivedVarType(enum.Enum):
    """What ADIOS2 stores of a derived variable. This package defines none."""

    StatsOnly = 0
    ExpressionString = 1
    StoreData = 2


@dataclass
class Accuracy:
    """How far what is read may be from what is stored. Here it never differs."""

    error: float = 0.0
    norm: float = 0.0
    relative: bool = False
