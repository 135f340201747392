//! Rebuilds the suite when a file that it embeds is added or changed.

fn main() {
    println!("cargo::rerun-if-changed=adapters");
    println!("cargo::rerun-if-changed=scenarios");
    println!("cargo::rerun-if-changed=known-failures");
}
