#!/usr/bin/env bash
# Everything that needs a GPU. The machine that has one needs no Rust.
#
#   ci/gpu.sh build DIR           puts the compiled parts in DIR; needs no GPU
#   ci/gpu.sh run DIR [CHECK]...  runs all checks, or some: rust python suite sanitizer benchmark
#   ci/gpu.sh ptx                 compiles kernels.cu again; needs no GPU
#
# `run` needs compute-sanitizer, mpiexec, and a python3 with pytest, mpi4py, CuPy,
# PyTorch, Numba and PyCUDA.
[[ ${2:-} ]] && mkdir -p "$2" && folder=$(cd "$2" && pwd)
source "$(dirname "$0")/common.sh"

# keep PATTERN NAME: strips the file that cargo has built under that name into the folder.
keep() { strip -o "$folder/$2" "$(grep -oP "\"\K[^\"]*/$1(?=\")" <<<"$built" | tail -n 1)"; }

build() {
    local built cargo=(cargo build --locked --message-format json-render-diagnostics)
    built=$(PYO3_BUILD_EXTENSION_MODULE=1 "${cargo[@]}" --release --package bp5 \
        --package bp5-python --lib --test cuda --bench gpu)
    keep 'cuda-[0-9a-f]+' device-tests
    keep 'gpu-[0-9a-f]+' benchmark
    keep 'lib_native\.so' _native.abi3.so
    built=$("${cargo[@]}" --package bp5-plain --features cuda --tests)
    keep 'bp5_plain-[0-9a-f]+' plain-tests
    built=$("${cargo[@]}" --bin bp5-conformance)
    keep bp5-conformance bp5-conformance
}

# The oldest compiler that the driver bindings allow, since a driver takes no PTX newer than itself.
ptx() {
    need_conda nvrtc 'cuda-nvrtc=12.0'
    LD_LIBRARY_PATH=$tools/nvrtc/lib \
        cargo test --package bp5 --features cuda --lib -- --ignored compile_the_ptx
}

check_rust() {
    "$folder/device-tests" --include-ignored --test-threads 1 --nocapture &&
        "$folder/plain-tests" --include-ignored cuda::
}

check_python() { python3 -m pytest --quiet --tb short -m gpu reference/python; }

check_benchmark() { "$folder/benchmark" && python3 reference/python/examples/benchmark.py gpu; }

check_suite() {
    local adapter='python3 conformance/adapters/python --module bp5'
    # Each process has a CUDA context, which is slow to make and takes much of the card's memory.
    "$folder/bp5-conformance" --jobs 3 --timeout 120 --memory-limit 0 \
        --filter device --filter '*cuda*' --out "$work/report" \
        --impl reference --impl plain \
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
sys.exit(0 if len(passing) == 36 and not verdicts["not-run"] else "some device cases did not run")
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
    cp -r reference/python/bp5 "$work"
    cp "$folder/_native.abi3.so" "$work/bp5"
    export PYTHONPATH=$work${PYTHONPATH:+:$PYTHONPATH} PYTHONDONTWRITEBYTECODE=1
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
