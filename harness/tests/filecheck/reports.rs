//! What a failure says.

use crate::support::Scratch;

const INPUT: &str = "\
; ModuleID = 'x.c'
@.__omp_offloading_801_2a_f_l3.region_id = weak constant i8 0
define void @f() {
  %x = alloca i32
  store i32 0, ptr %x
}
define internal void @__omp_offloading_801_2a_f_l3() {
}
";

fn report(checks: &str) -> String {
    let ran = Scratch::new(checks, INPUT).ours(&[]);
    assert_eq!(ran.status, Some(1), "{}", ran.log);
    ran.log
}

#[test]
fn one_wrong_character_is_marked() {
    let checks = "\
CHECK: @.__omp_offloading_[[ID:[0-9a-f_]+]]_f_l3
CHECK: void @__omp_offloading_[[ID]]__f_l{{[0-9]+}}(
";
    let expected = "\
checks:2: error: CHECK: no match
  rule      CHECK: void @__omp_offloading_[[ID]]__f_l{{[0-9]+}}(
                                                ^
  searched  input:2-8, from the previous match to the end
  nearest   input:7
            define internal void @__omp_offloading_801_2a_f_l3() {
                                                         ^ missing `_`
  with      ID = \"801_2a\" (from line 1)
";
    assert_eq!(report(checks), expected);
}

#[test]
fn each_cause_is_named() {
    for (checks, expected) in [
        (
            "CHECK: @f(\nCHECK-NEXT: store\n",
            "the first match is on input line 5, not 4",
        ),
        ("CHECK: @f(\nCHECK-NEXT: alloca i64\n", "^^ expected `64`"),
        (
            "CHECK: @f(\nCHECK-NEXT: store i32 1, ptr %x\n",
            "nearest   input:5",
        ),
        (
            "CHECK: store\nCHECK: alloca\n",
            "it matches at input:4, before the range searched",
        ),
        (
            "CHECK: store\nCHECK-LABEL: @f(\n",
            "it matches at input:5, after the range searched",
        ),
        ("CHECK-NOT: alloca\n", "found     input:4"),
        (
            "CHECK-DAG: store\nCHECK-DAG: store\n",
            "taken by the rule on line 1",
        ),
        ("CHECK-COUNT-3: define\n", "found 2 of 3 matches"),
        ("CHECK: [[SLOT]]\n", "the variable `SLOT` has no value"),
        (
            "CHECK: i[[#BITS:]]\nCHECK: i[[#BITS+1]]\n",
            "BITS = 8 (from line 1)",
        ),
    ] {
        let report = report(checks);
        assert!(
            report.contains(expected) && report.lines().count() <= 15,
            "{checks}:\n{report}"
        );
    }
}

#[test]
fn many_failures_stay_short() {
    let ran = Scratch::new(
        "CHECK-LABEL: f\nCHECK: a\n".repeat(500),
        "f\nb\n".repeat(500),
    )
    .ours(&[]);
    assert!(
        ran.log.ends_with("and 490 more blocks failed\n") && ran.log.lines().count() < 40,
        "{}",
        ran.log
    );
}

#[test]
fn long_lines_are_clipped_and_control_characters_escaped() {
    let input = format!("{0}\x1b[2Jneedle{0}", "é".repeat(5000));
    let ran = Scratch::new("CHECK-NOT: needle\n", input).ours(&[]);
    assert!(
        ran.log.contains("\\u{1b}[2Jneedle") && ran.log.len() < 600,
        "{}",
        ran.log
    );
}
