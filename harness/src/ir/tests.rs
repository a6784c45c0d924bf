//! Tests of the parser and the data layout.

use super::*;

#[test]
fn errors_name_the_line_and_the_cause() {
    let error = |text: &str| Module::parse(text).unwrap_err().to_string();
    assert!(error("@a = global i32 0\nhello\n").starts_with("line 2: expected textual LLVM IR"));
    assert_eq!(
        error("define void @f() {\n  ret void\n"),
        "line 1: the body of @f is not closed"
    );
    assert_eq!(
        error("declare void @f() #3\n"),
        "line 1: #3 is used but not defined"
    );
    for deep in [
        format!("@a = global {}i8", "[1 x ".repeat(100_000)),
        format!("@a = global i8 {}", "[".repeat(100_000)),
    ] {
        assert!(error(&deep).contains("limit of 128 levels"));
    }
}

#[test]
fn types_that_share_their_parts_are_measured_once() {
    let mut text = "@a = external global %t60\n%t0 = type { i8 }\n".to_owned();
    text.extend((1..=60).map(|level| format!("%t{level} = type {{ %t{0}, %t{0} }}\n", level - 1)));
    let module = Module::parse(&text).unwrap();
    assert_eq!(module.size_of(&module.globals[0].ty), Some(1 << 60));
}
