"""Real MPI jobs."""

import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import bp5
import numpy as np
import pytest

pytestmark = pytest.mark.mpi
HERE = Path(__file__).parent
HEAT = HERE.parent / "examples" / "heat.py"


def mpiexec(ranks, *arguments):
    # MPICH ends a job that hangs, and lets a waiting rank sleep when cores are few.
    settings = {"MPIEXEC_TIMEOUT": "150", "MPIR_CVAR_ENABLE_HEAVY_YIELD": "1"}
    command = ["mpiexec", "-n", str(ranks), sys.executable, "-m", "mpi4py", *arguments]
    return subprocess.check_output(command, env=os.environ | settings, text=True, timeout=180)


def expected_steps():
    x, y, z = np.indices([25, 16, 12])
    steps = [100.0 + x**2 + y * z % 7]
    while len(steps) < 4:
        steps.append((np.roll(steps[-1], 1, 0) + 2 * steps[-1] + np.roll(steps[-1], -1, 0)) / 4)
    return steps


def check_heat(module, path):
    with module.Stream(path, "r") as stream:
        found = [stream.read("temperature") for _ in stream.steps()]
    np.testing.assert_array_equal(found, expected_steps(), strict=True)


def run_example(path, writer, reader):
    mpiexec(3, HEAT, "write", path, "--arrays", writer)
    check_heat(bp5, path)
    # Numba resets the terminal's colours as it exits.
    printed = mpiexec(2, HEAT, "read", path, "--arrays", reader).replace("\x1b[0m", "")
    assert printed.splitlines() == [
        f"step {number}: total {step.sum()}, hottest {step.max()}"
        for number, step in enumerate(expected_steps())
    ]


def test_the_example_is_read_by_fewer_ranks_and_by_adios2(path):
    run_example(path, "numpy", "numpy")
    check_heat(import_module("adios2"), path)


@pytest.mark.gpu
@pytest.mark.parametrize(
    "writer, reader",
    [("cupy", "numba"), ("torch-cuda", "pycuda"), ("numba", "cupy"), ("pycuda", "torch-cuda")],
)
def test_the_example_on_the_gpu(path, writer, reader):
    run_example(path, writer, reader)


def test_a_failure_on_one_rank_raises_on_all(tmp_path):
    output = mpiexec(3, HERE / "mpi_failures.py", tmp_path)
    assert output.count("rank 1 failed: Error: it ended without closing") == 2


def test_an_exception_in_the_first_step_commits_none(path):
    script = """
import contextlib, sys, bp5
from mpi4py import MPI
with contextlib.suppress(KeyError, bp5.Error), bp5.Stream(sys.argv[1], "w", MPI.COMM_WORLD) as s:
    s.write("t", 0)
    {0: 0}[MPI.COMM_WORLD.rank]
MPI.COMM_WORLD.barrier()
with bp5.Stream(sys.argv[1], "a", MPI.COMM_WORLD) as s:
    s.write("t", 10 + s.current_step())
"""
    mpiexec(2, "-c", script, path)
    with bp5.FileReader(path) as reader:
        assert reader.num_steps() == 1 and reader.read("t") == 10


def test_a_rank_that_dies_while_others_wait_for_it_ends_the_job(path):
    script = """
import sys, bp5, bp5._team
from mpi4py import MPI
bp5._team.GRACE_SECONDS = 0.1
with bp5.Stream(sys.argv[1], "w", MPI.COMM_WORLD):
    assert MPI.COMM_WORLD.rank == 0
    MPI.COMM_WORLD.barrier()
"""
    with pytest.raises(subprocess.CalledProcessError) as failure:
        mpiexec(2, "-c", script, path)
    assert "TIMED OUT" not in failure.value.output
