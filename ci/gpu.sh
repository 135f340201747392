#!/usr/bin/env bash
# Everything that needs a GPU. The machine that has one needs no Rust.
#
#   ci/gpu.sh build DIR           puts the programs and the wheel in DIR; needs no GPU
#   ci/gpu.sh run DIR [CHECK]...  runs all checks, or some: rust python suite sanitizer benchmark
#   ci/gpu.sh ptx                 compiles kernels.cu again; needs no GPU
#
# `run` needs compute-sanitizer, MPICH's mpiexec, and a python3 with pytest, mpi4py, CuPy,
# PyTorch, Numba and PyCUDA.
[[ ${2:-} ]] && mkdir -p "$2" && folder=$(cd "$2" && pwd)
source "$(dirname "$0")/common.sh"

# executable NAME CARGO-ARGUMENT...: builds one program into the folder.
executable() {
    local path
    path=$(cargo build --locked --message-format json-render-diagnostics "${@:2}" |
        sed -n 's/.*"executable":"\([^"]*\)".*/\1/p' | tail -n 1)
    strip -o "$folder/$1" "$path"
}

build() {
    executable device-tests --release --package bp5 --features cuda --test cuda
    executable benchmark --release --package bp5 --features cuda --bench gpu
    executable bp5-conformance --package bp5-conformance
    need_python maturin 'maturin==1.16.0'
    rm -f "$folder"/bp5-*.whl
    maturin build --locked --release --manifest-path reference/python/Cargo.toml --out "$folder"
}

# The oldest compiler that the driver bindings allow, since a driver takes no PTX newer than itself.
ptx() {
    need_conda nvrtc 'cuda-nvrtc=12.0'
    LD_LIBRARY_PATH=$tools/nvrtc/lib \
        cargo test --package bp5 --features cuda --lib -- --ignored compile_the_ptx
}

check_rust() { "$folder/device-tests" --include-ignored --test-threads 1 --nocapture; }

check_python() { python3 -m pytest --quiet --tb short -m gpu reference/python; }

check_benchmark() { "$folder/benchmark" && python3 reference/python/examples/benchmark.py gpu; }

check_suite() {
    local adapter='python3 conformance/adapters/python --module bp5'
    "$folder/bp5-conformance" --filter device --filter '*cuda*' --out "$work/report" \
        --impl reference \
        --adapter "$adapter --device cupy --name python-cupy" \
        --adapter "$adapter --host torch --device torch --name python-torch" \
        --adapter "$adapter --device numba --name python-numba" \
        --adapter "$adapter --device pycuda --name python-pycuda" &&
        python3 - "$work/report/report.json" <<'PYTHON'
import collections, json, sys
results = json.load(open(sys.argv[1]))["results"]
verdicts = collections.Counter(result["verdict"] for result in results)
passing = {(result["writer"], result["reader"]) for result in results if result["verdict"] == "pass"}
print(dict(verdicts))
sys.exit(0 if len(passing) == 25 and not verdicts["not-run"] else "some device cases did not run")
PYTHON
}

check_sanitizer() {
    local tool
    for tool in memcheck initcheck racecheck synccheck; do
        echo "-- $tool"
        compute-sanitizer --tool $tool --error-exitcode 1 \
            "$folder/device-tests" --ignored --quiet --test-threads 1 contract:: || return
    done
}

run() {
    local checks=("$@") failed=() check
    (($# > 0)) || checks=(rust python suite sanitizer benchmark)
    nvidia-smi --query-gpu name,driver_version --format csv,noheader
    work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
    python3 -m zipfile --extract "$folder"/bp5-*.whl "$work/site"
    export PYTHONPATH=$work/site${PYTHONPATH:+:$PYTHONPATH} PYTHONDONTWRITEBYTECODE=1
    for check in "${checks[@]}"; do
        printf '\n==== %s, at %d s\n' "$check" $SECONDS
        "check_$check" || failed+=("$check")
    done
    printf '\n==== after %d s, failed: %s\n' $SECONDS "${failed[*]:-none}"
    ((${#failed[@]} == 0))
}

case ${1:-}:${2:+folder} in
build:folder) build ;;
run:folder) run "${@:3}" ;;
ptx:) ptx ;;
*) sed -n '2,9s/^# \?//p' ci/gpu.sh >&2 && exit 2 ;;
esac
