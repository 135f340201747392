# shellcheck shell=bash disable=SC2034
# Sourced by every script here. It moves to the repository's root and offers four installers.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Everything that is downloaded or built once, for these scripts and for `cargo xtask`.
tools=${BP5_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/bp5-tools}
target=${CARGO_TARGET_DIR:-$PWD/target}
mkdir -p "$tools"

# need_debian PACKAGE...
need_debian() {
    local statuses as_root=()
    statuses=$(dpkg-query --show --showformat '${db:Status-Status}\n' "$@" 2>&1 | sort -u) || true
    [[ $statuses != installed ]] || return 0
    ((EUID == 0)) || as_root=(sudo)
    "${as_root[@]}" apt-get -qq update
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get -qq install --yes --no-install-recommends "$@" >/dev/null
}

# need_conda NAME SPEC...: puts an environment of conda-forge's packages on PATH.
need_conda() { environment make_conda "$@"; }

# need_python NAME REQUIREMENT...: puts a virtual environment on PATH.
need_python() { environment make_python "$@"; }

# need_cargo CRATE VERSION: puts a program from crates.io on PATH.
need_cargo() { environment make_cargo "$1" "$1@$2"; }

# environment MAKER NAME PACKAGE...: one that is unfinished, or has other packages, is made anew.
environment() {
    local maker=$1 prefix=$tools/$2
    shift 2
    if [[ $(cat "$prefix/.packages" 2>/dev/null) != "$*" ]]; then
        rm -rf "$prefix"
        "$maker" "$prefix" "$@"
        echo "$*" >"$prefix/.packages"
    fi
    export PATH=$prefix/bin:$PATH
}

make_conda() {
    micromamba create --yes --quiet --override-channels --channel conda-forge --prefix "$@"
}

# These programs run briefly, so compiling them well would cost more than it saves.
make_cargo() {
    CARGO_PROFILE_DEV_DEBUG=false cargo install --quiet --locked --debug \
        --config 'profile.dev.package."*".opt-level=0' --root "$@"
}

make_python() {
    python3 -m venv "$1"
    "$1/bin/pip" install --quiet --disable-pip-version-check "${@:2}"
}
