"""Arrays that offer only `__cuda_array_interface__`: Numba's, PyCUDA's, and any other."""

import os
import subprocess
import sys
from types import SimpleNamespace

import bp5
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from test_buffers import DTYPES, VIEWS, cells, files, read, read_into, write

gpu = pytest.mark.gpu
SPIN = "for (long long start = clock64(); clock64() - start < 300000000;);"
LATE_FILL = f'extern "C" __global__ void fill(double *cell) {{ {SPIN} cell[0] += 1; }}'


def described(array=None, **changes):
    """An exporter of nothing but the interface."""
    own = {"version": 3, "shape": (3,), "typestr": "<f8", "data": (4096, False)}
    interface = own if array is None else array.__cuda_array_interface__
    return SimpleNamespace(__cuda_array_interface__=interface | changes, array=array)


@pytest.fixture
def pycuda():
    """PyCUDA in a context of its own, as `pycuda.autoinit` makes, that ends with the test."""
    import pycuda.compiler
    import pycuda.driver
    import pycuda.gpuarray

    pycuda.driver.init()
    context = pycuda.driver.Device(0).make_context()
    yield pycuda
    assert pycuda.driver.Context.get_current() == context
    context.detach()


@pytest.fixture(params=["numba", "pycuda"])
def package(request):
    """The calls that take an array to the GPU and back."""
    if request.param == "pycuda":
        return request.getfixturevalue("pycuda").gpuarray.to_gpu, lambda array: array.get()
    from numba import cuda

    return cuda.to_device, lambda array: array.copy_to_host()


@pytest.mark.parametrize(
    "changes, error, message",
    [
        ({"version": 1}, TypeError, "version 1"),
        ({"typestr": "<f2"}, TypeError, "no type for <f2"),
        ({"typestr": ">f8"}, TypeError, "no type for >f8"),
        ({"mask": object()}, ValueError, "masked"),
        ({"stream": 0}, ValueError, "stream 0"),
        ({"strides": (8, 8)}, ValueError, "strides"),
        ({"strides": (12,)}, ValueError, "aligned"),
        ({"strides": (0,)}, ValueError, "overlaps itself"),
        ({"data": (4096, True)}, ValueError, "read-only"),
    ],
)
def test_a_description_is_checked_before_the_gpu_is_touched(path, changes, error, message):
    write(path, np.zeros(3))
    with pytest.raises(error, match=message):
        read_into(path, described(**changes))


def test_a_broadcast_array_is_not_taken_for_packed_though_its_interface_says_so(path):
    write(path, np.zeros(3))
    like_numba = described(strides=None)
    like_numba.strides = (0,)
    with pytest.raises(ValueError, match="overlaps itself"):
        read_into(path, like_numba)


def test_an_empty_array_needs_no_gpu(path):
    write(path, described(shape=(0, 2), data=(0, False)))
    assert read(path).shape == (0, 2)


@gpu
def test_every_type_and_view_is_written_and_read_into(path, package):
    to_device, to_host = package
    for dtype in DTYPES:
        for name in ["packed", "interior", "stepped"]:
            view, expected = VIEWS[name], np.zeros_like(cells(dtype))
            write(path, view(to_device(cells(dtype))))
            write(path + "2", view(cells(dtype)))
            assert files(path) == files(path + "2")
            read_into(path, view(buffer := to_device(expected)))
            view(expected)[...] = view(cells(dtype))
            assert_array_equal(to_host(buffer), expected)


@gpu
def test_fortran_order_and_attributes(path, package):
    to_device, _ = package
    with bp5.Stream(path, "w") as stream:
        stream.write("a", to_device(np.asfortranarray(cells())))
        stream.write_attribute("b", to_device(np.array([1, 2], "i2")))
    assert_array_equal(read(path), cells())
    assert bp5.FileReader(path).read_attribute("b").tolist() == [1, 2]


@gpu
@pytest.mark.parametrize("round", range(3))
def test_pycudas_queued_work_comes_first_in_each_new_context(path, pycuda, round):
    fill = pycuda.compiler.SourceModule(LATE_FILL, no_extern_c=True).get_function("fill")
    array, stream = pycuda.gpuarray.to_gpu(np.zeros(1)), pycuda.driver.Stream(1)
    write(path, array)
    fill(array, block=(1, 1, 1), stream=stream)
    assert not stream.is_done()
    write(path, array)
    assert read(path) == [1]


@gpu
@pytest.mark.parametrize("changes", [{}, {"stream": None}, {"version": 2, "stream": None}])
def test_work_on_the_named_stream_or_else_on_any_comes_first(path, changes):
    import cupy

    fill, array = cupy.RawKernel(LATE_FILL, "fill"), cupy.zeros(1)
    write(path, array)
    with cupy.cuda.Stream(non_blocking=True) as stream:
        fill((1,), (1,), (array,))
        exporter = described(array, **changes)
    assert not stream.done
    write(path, exporter)
    assert read(path) == [1]


@gpu
def test_the_pointers_context_is_used_whichever_is_current(path, pycuda):
    from concurrent.futures import ThreadPoolExecutor

    array = pycuda.gpuarray.to_gpu(cells())
    with ThreadPoolExecutor(1) as thread_without_context:
        thread_without_context.submit(write, path, array[1:, ::2]).result()
    assert_array_equal(read(path), cells()[1:, ::2])


@gpu
@pytest.mark.parametrize("allocator", ["malloc_managed", "malloc_async"])
def test_managed_and_pooled_memory(path, allocator):
    import cupy
    from test_buffers import Exporter

    with cupy.cuda.using_allocator(getattr(cupy.cuda, allocator)):
        source, buffer = cupy.asarray(cells()), cupy.zeros((6, 5, 4))
    for exporter in described, Exporter:
        buffer.fill(0)
        write(path, exporter(source))
        read_into(path, exporter(buffer.T))
        assert_array_equal(buffer.get().T, cells())


@gpu
def test_a_tensor_may_span_several_mappings(path):
    script = """
import sys, bp5, torch
source = torch.arange(30 << 20, device="cuda", dtype=torch.int32).reshape(30, -1)
with bp5.Stream(sys.argv[1], "w") as stream:
    stream.write("a", source.T)
bp5.FileReader(sys.argv[1]).read_in_buffer("a", (buffer := torch.zeros_like(source)).T)
assert torch.equal(buffer, source)
"""
    settings = os.environ | {"PYTORCH_CUDA_ALLOC_CONF": "expandable_segments:True"}
    subprocess.run([sys.executable, "-c", script, path], env=settings, check=True, timeout=120)


@gpu
def test_addresses_outside_an_allocation_are_refused(path):
    import cupy

    array, host = cupy.zeros(3), np.zeros(3)
    for changes in [{"data": (host.ctypes.data, False)}, {"strides": (1 << 45,)}]:
        with pytest.raises(ValueError, match="no allocation"):
            write(path, described(array, **changes))
    assert float(array.sum()) == 0


@gpu
def test_the_bindings_take_a_bare_pointer(path):
    import cupy

    source, buffer = cupy.asarray(cells()), cupy.zeros((4, 5, 6))
    io = bp5.bindings.ADIOS().DeclareIO("io")
    variable = io.DefineVariable("a", np.zeros(1), [4, 5, 6], [0, 0, 0], [4, 5, 6])
    engine = io.Open(path, bp5.Mode.Write)
    engine.Put(variable, source.data.ptr, bp5.Mode.Deferred)
    engine.Close()
    engine = io.Open(path, bp5.Mode.ReadRandomAccess)
    engine.Get(io.InquireVariable("a"), buffer.data.ptr, bp5.Mode.Deferred)
    assert_array_equal(buffer.get(), cells())
