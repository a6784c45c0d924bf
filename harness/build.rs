//! Builds the tracer, which offcheck embeds, and names the version of the code that fills the cache.

use std::{
    env, fs,
    hash::{DefaultHasher, Hasher},
    path::PathBuf,
    process::Command,
};

/// What decides how a compiler is called, and how its result is stored.
const CACHE_WRITERS: [&str; 2] = ["src/toolchain", "src/model/ending.rs"];

fn main() {
    println!("cargo::rerun-if-changed=tracer");
    let variable = |name| env::var_os(name).expect("cargo sets it");
    let status = Command::new(variable("RUSTC"))
        .args([
            "tracer/lib.rs",
            "--crate-name=tracer",
            "--crate-type=cdylib",
        ])
        .args(["--edition=2024", "-O", "-Cpanic=abort", "-Cstrip=symbols"])
        .arg("--target")
        .arg(variable("TARGET"))
        .arg("-o")
        .arg(PathBuf::from(variable("OUT_DIR")).join("libtracer.so"))
        .status()
        .expect("rustc starts");
    assert!(status.success(), "tracer/lib.rs does not compile");

    let mut hasher = DefaultHasher::new();
    for root in CACHE_WRITERS {
        println!("cargo::rerun-if-changed={root}");
        for entry in walkdir::WalkDir::new(root).sort_by_file_name() {
            let entry = entry.expect("the sources can be listed");
            if entry.file_type().is_file() {
                hasher.write(&fs::read(entry.path()).expect("the sources can be read"));
            }
        }
    }
    println!("cargo::rustc-env=CACHE_WRITER={}", hasher.finish());
}
