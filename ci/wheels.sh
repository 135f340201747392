#!/usr/bin/env bash
# The Python package and the `bp5` command, as pip installs them.
#
#   ci/wheels.sh build DIR [OPTION]...  source packages, and from them wheels; the options are maturin's
#   ci/wheels.sh try DIR                uses the wheels in a new environment, with no Rust on the path
[[ ${2:-} ]] && mkdir -p "$2" && folder=$(cd "$2" && pwd)
source "$(dirname "$0")/common.sh"

# Zig links against glibc 2.17, which old clusters have too.
build() {
    local package portable=()
    if [[ $OSTYPE == linux* ]]; then
        need_python wheels 'maturin[zig]==1.16.0'
        portable=(--zig --compatibility manylinux2014)
    fi
    # With a source package's usual fixed dates, cargo would take an earlier build for current.
    export SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(date +%s)}
    for package in python cli; do
        maturin build --quiet --sdist --manifest-path reference/$package/Cargo.toml \
            --target-dir "$target" --out "$folder" ${portable[@]+"${portable[@]}"} "$@"
    done
}

try() {
    local bin
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    cd "$scratch"
    python3 -m venv environment
    bin=$(dirname "$scratch"/environment/*/activate)
    alone() { PATH=$bin PYTHONPATH='' "$bin/$1" "${@:2}"; }
    alone pip install --quiet --disable-pip-version-check --only-binary :all: "$folder"/*.whl
    alone python - <<'PYTHON'
import bp5
with bp5.Stream("first.bp", "w") as stream:
    stream.write("a", [1, 2, 12345])
assert bp5.FileReader("first.bp")["a"][0].tolist() == [1, 2, 12345]
assert not bp5.is_built_with_mpi
PYTHON
    alone bp5 check first.bp
    alone bp5 dump first.bp a | grep -F 12345
}

case ${1:-}:${2:+folder} in
build:folder) build "${@:3}" ;;
try:folder) try ;;
*) sed -n '2,5s/^# \?//p' ci/wheels.sh >&2 && exit 2 ;;
esac
