#!/usr/bin/env bash
# The Python package on the host: its wheels, its types, and its tests with NumPy, PyTorch, ADIOS2,
# MPICH, xarray and dask. ci/gpu.sh runs the rest.
source "$(dirname "$0")/common.sh"

package=reference/python
work=$target/python
rm -rf "$work/dist" "$work/site"
export PYTHONDONTWRITEBYTECODE=1

for_tests=(
    python=3.12 'adios2=2.12.1=mpi_mpich*' mpi4py 'pytorch=*=cpu_generic*' pytest
    xarray distributed matplotlib-base
)
need_conda python-tests "${for_tests[@]}" &
download=$!

ci/wheels.sh build "$work/dist"
ci/wheels.sh try "$work/dist"
need_python mypy 'mypy==2.5.0'
pip install --quiet --disable-pip-version-check --no-deps --target "$work/site" \
    "$work"/dist/bp5-*-abi3-manylinux*.whl adios2py==0.1.0a7 xarray-adios2==0.1.0a4

wait $download
check_types=(mypy --strict --cache-dir "$work/mypy" --python-executable "$tools/python-tests/bin/python")
"${check_types[@]}" $package/bp5 $package/examples
"${check_types[@]}" conformance/adapters/python
# ADIOS2 ships no types.
"${check_types[@]}" --disable-error-code import-untyped conformance/adapters/example.py

need_conda python-tests "${for_tests[@]}"
PYTHONPATH=$work/site pytest --quiet $package
