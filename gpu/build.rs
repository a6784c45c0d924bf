//! Builds the stand-in `libcuda.so` and the compilers' plugin. `cargo install` installs only programs,
//! so offgpu embeds them.

use std::{env, process::Command};

fn main() {
    let variable = |name| env::var_os(name).expect("cargo sets it");
    for (folder, name) in [("libcuda", "cuda"), ("pass", "offgpu_pass")] {
        println!("cargo::rerun-if-changed={folder}");
        let status = Command::new(variable("RUSTC"))
            .args([&format!("{folder}/lib.rs"), "--crate-name", name])
            .args([
                "--crate-type=cdylib",
                "--edition=2024",
                "-O",
                "-Ccodegen-units=1",
            ])
            .args(["-Cpanic=abort", "-Cstrip=symbols"])
            .arg("--target")
            .arg(variable("TARGET"))
            .arg("--out-dir")
            .arg(variable("OUT_DIR"))
            .status()
            .expect("rustc starts");
        assert!(status.success(), "{folder}/lib.rs does not compile");
    }
}
