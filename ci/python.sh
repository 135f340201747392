#!/usr/bin/env bash
# The Python package on the host: lints, types, its wheel in a clean environment, and its tests
# with NumPy, PyTorch, ADIOS2 and MPICH. ci/gpu.sh runs the rest.
source "$(dirname "$0")/common.sh"

package=reference/python
work=$target/python
rm -rf "$work/wheel" "$work/clean" "$work/site"
mkdir -p "$work"
export PYTHONDONTWRITEBYTECODE=1

for_tests=(python=3.12 'adios2=2.12.1=mpi_mpich*' mpi4py 'pytorch=*=cpu_generic*' pytest)
need_conda python-tests "${for_tests[@]}" &
download=$!

need_python python-build 'maturin==1.16.0' 'mypy==2.5.0' 'ruff==0.17.8'
ruff check --no-cache
ruff format --no-cache --check
maturin build --quiet --locked --manifest-path $package/Cargo.toml --out "$work/wheel"

# The wheel must bring all that it needs, and nothing but NumPy.
python3 -m venv "$work/clean"
"$work/clean/bin/pip" install --quiet --disable-pip-version-check "$work"/wheel/*.whl
"$work/clean/bin/pip" install --quiet --disable-pip-version-check --no-deps \
    --target "$work/site" "$work"/wheel/*.whl
"$work/clean/bin/python" - "$work/clean/first.bp" <<'PYTHON'
import sys, bp5
with bp5.Stream(sys.argv[1], "w") as stream:
    stream.write("a", [1, 2, 3])
assert bp5.FileReader(sys.argv[1]).read("a").tolist() == [1, 2, 3]
PYTHON

wait $download
check_types=(mypy --strict --cache-dir "$work/mypy" --python-executable "$tools/python-tests/bin/python")
"${check_types[@]}" $package/bp5 $package/examples
"${check_types[@]}" conformance/adapters/python
# ADIOS2 ships no types.
"${check_types[@]}" --disable-error-code import-untyped conformance/adapters/example.py

need_conda python-tests "${for_tests[@]}"
PYTHONPATH=$work/site pytest --quiet $package
