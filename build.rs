//! `findings/known` is built into the binary, and cargo does not see that by itself.

fn main() {
    println!("cargo::rerun-if-changed=findings/known");
}
