//! The audit within `test`, and the NOT rules that cannot fail.

use crate::project::{Project, Ran, SIMPLE};

const STALE_COPY: &str = "\
#pragma omp declare target
static int gain = 1;
#pragma omp end declare target
void f(void) {
#pragma omp target map(always, to : gain)
  gain++;
}
";

fn test(source: &str, last_line: &str) -> Ran {
    Project::with(&[("x.c", &format!("{source}{last_line}\n"))])
        .run("test x.c --candidate clang-22 --device x86_64")
}

#[test]
fn a_finding_fails_unless_it_is_expected() {
    test(STALE_COPY, "")
        .exits(1)
        .says("reference audit unreachable-copy gain")
        .says("candidate audit unreachable-copy gain");
    test(STALE_COPY, "//@ audit: unreachable-copy gain")
        .exits(0)
        .says("1 known");
    test(STALE_COPY, "//@ audit: unreachable-copy other").exits(1);
}

#[test]
fn a_stale_or_misspelt_expectation_fails() {
    test(SIMPLE, "//@ audit: kernel-body")
        .exits(1)
        .says("no longer finds `kernel-body`");
    test(SIMPLE, "//@ audit: kernel-bdy")
        .exits(2)
        .says("unknown audit rule");
}

#[test]
fn a_not_rule_must_use_the_release_s_spelling() {
    test(SIMPLE, "// HOST-NOT: @.omp_offloading.entry.{{x|y}}")
        .exits(1)
        .says("a NOT rule cannot fail");
    test(SIMPLE, "// HOST-NOT: @.offloading.entry.{{x|y}}").exits(0);
}
