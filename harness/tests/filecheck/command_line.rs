//! Options, the environment and exit statuses.

use std::{fs::File, process::Command};

use crate::support::{OFFCHECK, Scratch, both};

#[test]
fn options_take_one_dash_or_two_and_either_kind_of_value() {
    for options in [
        &["-check-prefix", "A", "--check-prefix=B"][..],
        &["-check-prefixes=A,B"],
        &["--check-prefixes", "B,A"],
    ] {
        both("A: a\nB: b\nCHECK: c\n", "a b", options, 0);
        both("A: a\nB: b\nCHECK: c\n", "a c", options, 1);
    }
    both("CHECK: A\n", "a", &["-ignore-case"], 0);
    both("CHECK: A\n", "a", &["--ignore-case=false"], 1);
    both(
        "CHECK: [[X]]\n",
        "a",
        &["-DX=a", "--DX=b", "-vv", "--color"],
        0,
    );
}

#[test]
fn mistakes_get_filechecks_status() {
    for (options, status) in [
        (&["--no-such-option"][..], 1),
        (&["--check-prefix"], 1),
        (&["--dump-input=sometimes"], 1),
        (&["second-check-file"], 1),
        (&["-D", "X=1"], 1),
        (&["-DX"], 2),
        (&["-D#N=M"], 2),
        (&["--input-file=absent"], 2),
        (&["--check-prefixes=CHECK,UNUSED"], 2),
        (&["--check-prefixes=CHECK,CHECK"], 2),
        (&["--check-prefix=RUN"], 2),
        (&["--check-prefix=A,B"], 2),
    ] {
        both("CHECK: a\n", "a", options, status);
    }
    both("CHECK-NOT: a\n", "", &[], 2);
    both("CHECK-NOT: a\n", "", &["--allow-empty"], 0);
    both("no rule\n", "a", &[], 2);
}

#[test]
fn implicit_patterns_need_no_rule_and_may_be_malformed() {
    both("no rule\n", "a", &["--implicit-check-not=b"], 0);
    both("no rule\n", "a", &["--implicit-check-not=a"], 1);
    both("CHECK: a\n", "a b", &["--implicit-check-not=b{{"], 1);
    both("CHECK: a\n", "a b", &["--implicit-check-not={{b(}}"], 0);
    let ran = Scratch::new("CHECK: a\n", "a").ours(&["--implicit-check-not="]);
    assert!(ran.log.contains("forbids nothing"), "{ran:?}");
}

#[test]
fn options_come_from_the_environment_and_from_response_files() {
    let scratch = Scratch::new("A: [[X]]\n", "a b");
    scratch.write("more", "--input-file input\n");
    let mut command = Command::new(OFFCHECK);
    command
        .args(["filecheck", "checks", "@more"])
        .env("FILECHECK_OPTS", "--check-prefix A '-DX=a b'");
    assert_eq!(scratch.run(&mut command).status, Some(0));

    scratch.write("more", "@more");
    let ran = scratch.run(&mut command);
    assert!(
        ran.status == Some(1) && ran.log.contains("include itself"),
        "{ran:?}"
    );
}

#[test]
fn the_input_defaults_to_standard_input() {
    let scratch = Scratch::new("CHECK: b\n", "a");
    let mut command = Command::new(OFFCHECK);
    command.arg("filecheck").arg(scratch.path().join("checks"));
    let output = command
        .stdin(File::open(scratch.path().join("input")).unwrap())
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("<stdin>:1"));
}

#[test]
fn the_input_is_dumped_on_request() {
    let scratch = Scratch::new("CHECK: one\nCHECK-NOT: four\n", "one\ntwo\nthree\nfour\n");
    assert!(!scratch.ours(&[]).log.contains("three"));
    let dump = |options| {
        scratch
            .ours(options)
            .log
            .split_once("input:\n")
            .unwrap()
            .1
            .to_owned()
    };
    let failure =
        "      3 | three\n      4 | four\n        !! 2 CHECK-NOT: the forbidden text is present\n";
    assert_eq!(
        dump(&["--dump-input=fail", "--dump-input-context=1"]),
        format!("    ...\n{failure}")
    );
    assert_eq!(
        dump(&["--dump-input=always", "-v"]),
        format!("      1 | one\n        ok 1 CHECK\n      2 | two\n{failure}")
    );
}
