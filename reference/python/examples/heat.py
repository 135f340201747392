"""Heat spreads through a 3-D grid that is split along x over MPI ranks, on the host or a GPU.

    mpiexec -n 3 python heat.py write heat.bp --arrays cupy
    mpiexec -n 2 python heat.py read heat.bp --arrays torch-cuda

Each rank has a ghost plane on either side of its slab. It writes, and reads into, a view of the
interior, so the ghost planes never meet the file. All ranks use their first visible GPU.
"""

import argparse
from collections.abc import Callable
from functools import partial
from importlib import import_module
from operator import methodcaller
from typing import Any

import bp5
import numpy as np
from mpi4py import MPI

SHAPE = [25, 16, 12]
STEPS = 4


class Arrays:
    """What differs between the array packages."""

    def __init__(self, name: str) -> None:
        self.from_host: Callable[[Any], Any] = np.asarray
        self.to_host: Callable[[Any], Any] = np.asarray
        self.mix: Callable[[Any, Any, Any], Any] = mix
        if name.startswith("torch-"):
            self.from_host = partial(
                import_module("torch").tensor, device=name.removeprefix("torch-")
            )
            self.to_host = lambda array: array.cpu().numpy()
        elif name == "cupy":
            self.from_host, self.to_host = import_module("cupy").asarray, methodcaller("get")
        elif name == "pycuda":
            import_module("pycuda.autoinit")
            self.from_host = import_module("pycuda.gpuarray").to_gpu
            self.to_host = methodcaller("get")
        elif name == "numba":
            self.from_host = import_module("numba.cuda").to_device
            self.to_host = methodcaller("copy_to_host")
            self.mix = import_module("numba").vectorize(["f8(f8, f8, f8)"], target="cuda")(mix)


def mix(before: Any, own: Any, after: Any) -> Any:
    return (before + 2 * own + after) / 4


class Slab:
    """One rank's planes of the grid, between two ghost planes."""

    def __init__(self, comm: MPI.Intracomm, arrays: Arrays) -> None:
        self.comm, self.arrays = comm, arrays
        first, end = (SHAPE[0] * rank // comm.size for rank in (comm.rank, comm.rank + 1))
        self.start, self.count = [first, 0, 0], [end - first, *SHAPE[1:]]
        self.cells = arrays.from_host(np.zeros([end - first + 2, *SHAPE[1:]]))
        self.interior = self.cells[1:-1]

    def ignite(self) -> None:
        x, y, z = np.indices(self.count)
        self.interior[:] = self.arrays.from_host(100.0 + (x + self.start[0]) ** 2 + y * z % 7)

    def diffuse(self) -> None:
        """Mix each plane with its neighbours. The grid wraps around, so no heat is lost."""
        before, after = ((self.comm.rank + side) % self.comm.size for side in (-1, 1))
        last = self.count[0]
        for edge, ghost, to, source in [(1, last + 1, before, after), (last, 0, after, before)]:
            plane = self.comm.sendrecv(self.arrays.to_host(self.cells[edge]), to, source=source)
            self.cells[ghost] = self.arrays.from_host(plane)
        self.interior[:] = self.arrays.mix(self.cells[:-2], self.interior, self.cells[2:])


def write(path: str, slab: Slab) -> None:
    slab.ignite()
    with bp5.Stream(path, "w", slab.comm) as stream:
        stream.write_attribute("units", "K", "temperature")
        for _ in stream.steps(STEPS):
            stream.write("temperature", slab.interior, SHAPE, slab.start, slab.count)
            slab.diffuse()


def read(path: str, slab: Slab) -> None:
    with bp5.Stream(path, "r", slab.comm) as stream:
        for _ in stream.steps():
            stream.read_in_buffer("temperature", slab.interior, slab.start, slab.count)
            cells = slab.arrays.to_host(slab.cells)
            total = slab.comm.allreduce(float(cells.sum()))
            hottest = slab.comm.allreduce(float(cells.max()), MPI.MAX)
            if slab.comm.rank == 0:
                print(f"step {stream.current_step()}: total {total}, hottest {hottest}")


def main() -> None:
    parser = argparse.ArgumentParser(description="Write or read a 3-D grid over MPI ranks.")
    parser.add_argument("action", choices=["write", "read"])
    parser.add_argument("path")
    packages = ["numpy", "torch-cpu", "cupy", "torch-cuda", "numba", "pycuda"]
    parser.add_argument("--arrays", choices=packages, default="numpy")
    options = parser.parse_args()
    action = write if options.action == "write" else read
    action(options.path, Slab(MPI.COMM_WORLD, Arrays(options.arrays)))


if __name__ == "__main__":
    main()
