//! `--lint` finds the lines that never run, and leaves prose alone.

use offcheck::rules::lint;

use crate::support::Scratch;

const TEST: &str = "\
// RUN: cc %s | FileCheck %s
// RUN: cc %s | FileCheck %s \\
// RUN:   -check-prefixes HOST,CK1-64 --check-prefix=OS-%os
// CHECK: define
";

fn messages(line: &str) -> Vec<String> {
    let lints = lint(format!("{TEST}{line}\r\n").as_bytes(), &[]);
    assert!(lints.iter().all(|lint| lint.line == 5), "{lints:?}");
    lints.into_iter().map(|lint| lint.message).collect()
}

#[test]
fn lines_that_never_run_are_reported() {
    for (line, expected) in [
        ("// CHEKC: ret", "did you mean `CHECK`?"),
        ("; CHECk-NEXT: ret", "did you mean `CHECK-NEXT:`?"),
        ("// check: ret void", "did you mean `CHECK`?"),
        ("// CHECK-NXT: ret", "did you mean `CHECK-NEXT:`?"),
        ("// CHECKNEXT: ret", "did you mean `CHECK-NEXT:`?"),
        ("f(); // HOST-LABLE: @f", "did you mean `HOST-LABEL:`?"),
        ("// CHECK-COUNT: ret", "did you mean `CHECK-COUNT-<n>:`?"),
        ("// CHECK_DAG: ret", "not `_`"),
        ("// CHECK-NEXT ret void", "a `:` must follow"),
        ("// CHECK ret void", "a `:` must follow"),
        ("// HOST : ret", "a `:` must follow"),
        ("! HOST call void @f()", "a `:` must follow"),
        ("// HOST%: store [[X]]", "a `:` must follow"),
        ("// CHECK{LITERL}: [[1]]", "the only modifier"),
        ("--CHECK: ret", "a `-` stands directly before it"),
        ("// DEVICE: ret", "no RUN line enables the prefix `DEVICE`"),
        (
            "// CK1-32-DAG: ret",
            "no RUN line enables the prefix `CK1-32`",
        ),
    ] {
        let messages = messages(line);
        assert!(
            messages.len() == 1 && messages[0].contains(expected),
            "{line}: {messages:?}"
        );
    }
}

#[test]
fn prose_code_and_live_rules_are_not() {
    for line in [
        "// HOST-NEXT: ret",
        "// CK1-64-COUNT-2: ret",
        "// OS-linux-NOT: ret",
        "// COM: CHEKC: ret",
        "// Check: the result is stored.",
        "// Check that it works: no crash",
        "// CHECK that the kernel is emitted",
        "// CHECK-NEXT lines below pin the order",
        "// HOST code follows",
        "// NOTE: see @f",
        "// TODO-CHECK: ret",
        "// FIXME: [[X]] is wrong",
        "// REQUIRES: x86",
        "// PR1234: crash",
        "// ABI: records go in their own section",
        "#endif // HOST",
        "#endif // HOST && CHECK",
        "check: return 1;",
        "CHECK(x == 1);",
        "case HOSTS: break;",
        "// HOST::run() starts it",
    ] {
        assert_eq!(messages(line), [""; 0], "{line}");
    }
}

#[test]
fn the_command_fails_on_a_lint_and_still_checks() {
    let scratch = Scratch::new("CHECK: a\nCHEKC: b\n", "a");
    assert_eq!(scratch.ours(&[]).status, Some(0));
    for option in ["--lint", "--lint-only"] {
        let ran = scratch.ours(&[option]);
        assert!(
            ran.status == Some(1) && ran.log.starts_with("checks:2:1: error: `CHEKC:`"),
            "{ran:?}"
        );
    }
    scratch.write("checks", "CHECK: b\n");
    assert_eq!(scratch.ours(&["--lint"]).status, Some(1));
    assert_eq!(scratch.ours(&["--lint-only"]).status, Some(0));
}

#[test]
fn the_default_prefix_needs_a_run_line_too() {
    let ran = Scratch::new("RUN: FileCheck %s -check-prefix A\nA: a\nCHECK: b\n", "")
        .ours(&["--lint-only"]);
    assert!(
        ran.log.contains("no RUN line enables the prefix `CHECK`"),
        "{ran:?}"
    );
}

#[test]
fn a_run_line_is_split_as_a_shell_splits_it() {
    for (command, enables_check) in [
        (
            "FileCheck %s -implicit-check-not='x|y;' -check-prefix A",
            false,
        ),
        (
            "cc 2>&1 | FileCheck %s -check-prefix 'A' && FileCheck %s",
            true,
        ),
        ("bash -c 'FileCheck %s -check-prefix A; FileCheck %s'", true),
        ("FileCheck %s -check-prefix A -DX='", false),
    ] {
        let ran =
            Scratch::new(format!("RUN: {command}\nA: a\nCHECK: b\n"), "").ours(&["--lint-only"]);
        assert_eq!(ran.status == Some(0), enables_check, "{command}: {ran:?}");
        assert!(!ran.log.contains("`A`"), "{command}: {ran:?}");
    }
}
