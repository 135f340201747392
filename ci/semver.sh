#!/usr/bin/env bash
# Holds the public Rust API to that of the last release. Usage: ci/semver.sh [--prepare]
source "$(dirname "$0")/common.sh"

released=4b23ac9

need_cargo cargo-semver-checks 0.51.0
[[ ${1:-} != --prepare ]] || exit 0
work=$target/semver
rm -rf "$work/released" "$work/current"
mkdir -p "$work/released" "$work/current"
git archive $released | tar -x -C "$work/released"
git ls-files -z | tar -c --null -T - | tar -x -C "$work/current"

# cargo-semver-checks does not follow a re-export into another crate, so it is shown a copy of bp5
# in which bp5-format is a module.
library=$work/current/reference/bp5/src
cp -r reference/format/src "$library/format"
mv "$library/format/lib.rs" "$library/format/mod.rs"
find "$library/format" -name '*.rs' -exec sed -i 's/\bcrate::/crate::format::/g' {} +
echo 'pub use crate::with_element;' >>"$library/format/mod.rs"
sed -i 's/pub use bp5_format as format;/pub mod format;/; s/bp5_format::/format::/; s/\bwith_element,//' \
    "$library/lib.rs"

# describe ROOT CRATE: the tool's own build would resolve and compile all dependencies twice more.
describe() {
    RUSTC_BOOTSTRAP=1 cargo rustdoc --quiet --manifest-path "$work/$1/Cargo.toml" --package "$2" \
        --lib --all-features --target-dir "$work/target" -- -Z unstable-options \
        --output-format json --document-private-items --document-hidden-items --cap-lints allow
    mv "$work/target/doc/${2//-/_}.json" "$work/$1.json"
}

for crate in bp5 bp5-golden; do
    describe released $crate
    describe current $crate
    cargo-semver-checks semver-checks --release-type minor \
        --baseline-rustdoc "$work/released.json" --current-rustdoc "$work/current.json"
done
