//! A pattern that could take exponential time is matched, refused, or stopped by the budget.

use crate::support::Scratch;

#[track_caller]
fn check(checks: &str, input: &str, status: i32, message: &str) {
    let ran = Scratch::new(checks, input).ours(&[]);
    assert!(
        ran.status == Some(status) && ran.log.contains(message),
        "{ran:?}"
    );
}

#[test]
fn nested_repetition_is_answered() {
    let input = "a".repeat(20_000);
    check("CHECK: {{(a*)*(a|aa)+[bc]}}\n", &input, 1, "no match");
    check(
        &format!("CHECK: {}{{{{[bc]}}}}\n", "{{.*}}a".repeat(20)),
        &input,
        1,
        "no match",
    );
}

#[test]
fn back_references_give_up_and_never_pass() {
    let checks = "CHECK-NOT: [[A:a*]][[B:a*]][[C:a*]][[D:a*]][[A]][[B]][[C]][[D]]{{[bc]}}\n";
    check(checks, &"a".repeat(2000), 2, "too costly");
}

#[test]
fn oversized_patterns_are_refused() {
    check("CHECK: {{((((ab){255}){255}){255})}}\n", "a", 2, "unrolls");
    let nested = format!("{}1{}", "(".repeat(50_000), ")".repeat(50_000));
    check(&format!("CHECK: {{{{{nested}}}}}\n"), "1", 2, "100 deep");
    check(&format!("CHECK: [[#{nested}]]\n"), "1", 2, "100 deep");
    check("CHECK: [[#%.4000000000u,1]]\n", "1", 2, "precision");
}

#[test]
fn a_huge_count_of_empty_matches_ends() {
    check("CHECK-COUNT-2147483647: {{b*}}\n", "a", 0, "");
}
