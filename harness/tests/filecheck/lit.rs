//! A link named FileCheck serves the real lit.

use std::{fs, os::unix::fs::symlink, path::Path, process::Command};

use crate::support::{LLVM_BIN, OFFCHECK, Scratch};

const CONFIGURATION: &str = "\
import os, lit.formats
config.name = 'suite'
config.suffixes = ['.test']
config.test_format = lit.formats.ShTest()
tools = os.path.join(os.path.dirname(os.path.abspath(__file__)), 'tools')
config.environment['PATH'] = tools + os.pathsep + config.environment['PATH']
";

#[test]
fn lit_runs_its_tests_through_the_link() {
    let scratch = Scratch::new("", "");
    fs::create_dir(scratch.path().join("tools")).unwrap();
    symlink(OFFCHECK, scratch.path().join("tools/FileCheck")).unwrap();
    scratch.write("lit.cfg", CONFIGURATION);
    scratch.write(
        "good.test",
        "RUN: echo add r1, r1 | FileCheck %s -check-prefix=A\nA: add [[R:r[0-9]]], [[R]]\n",
    );
    scratch.write(
        "bad.test",
        "RUN: echo add r1, r2 | FileCheck %s\nCHECK: add r1, r3\n",
    );

    let ran = scratch.run(Command::new(Path::new(LLVM_BIN).join("lit")).args(["-v", "-j1", "."]));
    assert_eq!(ran.status, Some(1), "{}", ran.log);
    for expected in [
        "PASS: suite :: good.test",
        "FAIL: suite :: bad.test",
        "^ expected `3`",
    ] {
        assert!(
            ran.log.contains(expected),
            "no {expected:?} in:\n{}",
            ran.log
        );
    }
}
