from importlib import import_module
from pathlib import Path

import numpy as np
import pytest


class Package:
    """NumPy, CuPy or torch, behind the two conversions that the tests need."""

    def __init__(self, name):
        self.name = name
        self.is_torch = name.startswith("torch")
        self.module = import_module("torch" if self.is_torch else name)

    def array(self, values, dtype=None):
        values = np.array(values, dtype)
        if self.is_torch:
            return self.module.from_numpy(values).to(self.name.removeprefix("torch-"))
        return self.module.asarray(values)

    def host(self, array):
        if self.is_torch:
            return array.cpu().numpy()
        return array if self.name == "numpy" else array.get()


ON_GPU = [pytest.param(name, marks=pytest.mark.gpu) for name in ("cupy", "torch-cuda")]


@pytest.fixture(params=["numpy", "torch-cpu", *ON_GPU])
def xp(request):
    return Package(request.param)


@pytest.fixture(params=["numpy", "torch-cpu", *ON_GPU])
def other(request):
    return Package(request.param)


@pytest.fixture(params=["torch-cpu", ON_GPU[1]])
def tensors(request):
    return Package(request.param)


@pytest.fixture
def golden():
    return Path(__file__).parents[3] / "golden" / "datasets"


@pytest.fixture
def path(tmp_path):
    return str(tmp_path / "test.bp")
