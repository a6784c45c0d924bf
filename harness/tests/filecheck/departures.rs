//! The cases in which FileCheck's engine departs from POSIX and ours does not.
//! `docs/reference/filecheck.md` lists them.

use crate::support::Scratch;

#[track_caller]
fn passes_only_here(checks: &str, input: &str) {
    let scratch = Scratch::new(checks, input);
    assert_eq!(scratch.ours(&[]).status, Some(0));
    assert_eq!(scratch.reference(&[]).status, Some(1));
}

#[test]
fn anchors_may_meet_at_one_position() {
    passes_only_here("CHECK: {{a[[:>:]]$}}\n", "a\n");
    passes_only_here("CHECK: {{(^){2}a}}\n", "a\n");
}

#[test]
fn a_leading_choice_that_can_be_empty_still_matches_leftmost() {
    passes_only_here("CHECK: [[X:a*|b]]c\nCHECK: <[[X]]>\n", "bc\n<b>\n");
}
