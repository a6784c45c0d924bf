//! Builds the libraries that offcheck embeds, and names the version of the code that fills the cache.

use std::{
    env, fs,
    hash::{DefaultHasher, Hasher},
    process::Command,
};

/// What decides how a compiler is called, and how its result is stored.
const CACHE_WRITERS: [&str; 2] = ["src/toolchain", "src/model/ending.rs"];

fn main() {
    println!("cargo::rerun-if-changed=preloaded");
    let variable = |name| env::var_os(name).expect("cargo sets it");
    for library in ["preloaded/tracer.rs", "preloaded/clock.rs"] {
        let status = Command::new(variable("RUSTC"))
            .args([library, "--crate-type=cdylib"])
            .args(["--edition=2024", "-O", "-Cpanic=abort", "-Cstrip=symbols"])
            .arg("--target")
            .arg(variable("TARGET"))
            .arg("--out-dir")
            .arg(variable("OUT_DIR"))
            .status()
            .expect("rustc starts");
        assert!(status.success(), "{library} does not compile");
    }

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
