#!/usr/bin/env bash
# Installs both programs from their packages, and uses them in another folder.
# With --git it installs them from the last commit instead.
source "$(dirname "$0")/common.sh"

root=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# The profile of .ci/run, so that the dependencies are not compiled again.
install() {
    cargo install --quiet --debug --target-dir "$target" --config profile.dev.debug=false "$@"
}

use_programs() {
    local bin=$1/bin
    cd "$(mktemp -d "$scratch/a folder XXXX")"
    cp -r "$root/golden/datasets/adios2-2.10.2/s390x-linux/ten-steps.bp" .
    "$bin/bp5" check ten-steps.bp
    "$bin/bp5" dump ten-steps.bp grid --step 9 | grep -F 1002.5
    # This needs the golden files, the scenarios, the Python adapter and its known failures.
    "$bin/bp5-conformance" --impl reference --impl adios2-2.12-python \
        --filter 'golden/ten-steps*' --out report
    grep -qF s390x-linux report/report.json
}

if [[ ${1:-} == --git ]]; then
    install --root "$scratch/from-git" --locked --git "file://$root" bp5-cli bp5-conformance
    use_programs "$scratch/from-git"
    exit
fi

cargo package --quiet --locked --allow-dirty --no-verify --target-dir "$scratch" \
    --package bp5-format --package bp5-plain --package bp5 --package bp5-golden --package bp5-cli \
    --package bp5-model --package bp5-conformance
cd "$scratch/package"
for archive in *.crate; do
    tar -xf "$archive"
    test -s "${archive%.crate}/LICENSE"
    mv "${archive%.crate}" "${archive%-*}"
done
for program in bp5-cli bp5-conformance; do
    install --root "$scratch/from-packages" --path "$program" \
        --config "patch.crates-io.bp5.path='$PWD/bp5'" \
        --config "patch.crates-io.bp5-plain.path='$PWD/bp5-plain'" \
        --config "patch.crates-io.bp5-format.path='$PWD/bp5-format'" \
        --config "patch.crates-io.bp5-golden.path='$PWD/bp5-golden'" \
        --config "patch.crates-io.bp5-model.path='$PWD/bp5-model'"
done
cd "$scratch"
rm -r package
use_programs "$scratch/from-packages"
