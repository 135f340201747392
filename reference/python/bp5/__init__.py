"""Read and write ADIOS2's BP5 files from NumPy, CuPy and PyTorch, alone or under MPI.

The API is that of ADIOS2's high-level module, so scripts can `import bp5 as adios2`.
"""

from ._native import VERSION, Error
from ._stream import FileReader, StepStatus, Stream
from ._variable import Variable
from ._writing import JoinedDim, LocalValueDim

__all__ = ["Error", "FileReader", "JoinedDim", "LocalValueDim", "StepStatus", "Stream", "Variable"]
__version__ = VERSION

#: Any mpi4py communicator will do, since this package links no MPI of its own.
is_built_with_mpi = True
