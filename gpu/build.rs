//! Builds the stand-in `libcuda.so`. `cargo install` installs only programs, so offgpu embeds it.

use std::{env, path::PathBuf, process::Command};

fn main() {
    println!("cargo::rerun-if-changed=libcuda");
    let variable = |name| env::var_os(name).expect("cargo sets it");
    let status = Command::new(variable("RUSTC"))
        .args(["libcuda/lib.rs", "--crate-name=cuda", "--crate-type=cdylib"])
        .args(["--edition=2024", "-O", "-Cpanic=abort", "-Cstrip=symbols"])
        .arg("--target")
        .arg(variable("TARGET"))
        .arg("-o")
        .arg(PathBuf::from(variable("OUT_DIR")).join("libcuda.so"))
        .status()
        .expect("rustc starts");
    assert!(status.success(), "libcuda/lib.rs does not compile");
}
