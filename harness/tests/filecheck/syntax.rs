//! Corners of the rule language, each confirmed by FileCheck.

use offcheck::rules::{Options, Rules};

use crate::support::both;

#[test]
fn regular_expressions_are_posix() {
    both("CHECK: [[T:i|i32]]\nCHECK: <[[T]]>\n", "i32\n<i32>", &[], 0);
    both("CHECK: [[T:i|i32]]\nCHECK: <[[T]]>\n", "i32\n<i>", &[], 1);
    both("CHECK: {{\\d}}\n", "7", &[], 1);
    both("CHECK: a{{[^,]*}}b\n", "a\nb", &[], 1);
    both("CHECK: a{{[[:space:]]}}b\n", "a\nb", &[], 0);
    both(
        "CHECK: {{[[.tilde.]][[.hyphen.]][[=a=]][[.nine.]][[.underscore.]]}}\n",
        "~-a9_",
        &[],
        0,
    );
    both("CHECK: {{a|}}\n", "a", &[], 2);
    both("CHECK: {{a*?}}\n", "a", &[], 2);
}

#[test]
fn a_variable_recurs_within_its_rule() {
    both(
        "CHECK: op [[R:r[0-9]+]], [[R]]{{$}}\n",
        "op r1, r12\nop r2, r2",
        &[],
        0,
    );
    both(
        "CHECK: op [[R:r[0-9]+]], [[R]]{{$}}\n",
        "op r1, r12",
        &[],
        1,
    );
    both("CHECK: [[R:^a]] [[R]]\n", "a a", &[], 1);
    both(
        format!("CHECK: {}[[R:b]][[R]]\n", "{{(a)}}".repeat(9)),
        "aaaaaaaaabb",
        &[],
        2,
    );
}

#[test]
fn numbers_have_formats_and_no_size_limit() {
    both(
        "CHECK: [[#%#.4x,A:]] [[#%d,sub(1,3)]]\nCHECK: [[#A+1]]\n",
        "0x00ff -2 0x0100",
        &[],
        0,
    );
    both(
        "CHECK: [[#0xffffffffffffffff+1]]\n",
        "18446744073709551616",
        &[],
        0,
    );
    both("CHECK: [[#1-2]]\n", "-1", &[], 1);
    both("CHECK: [[#N:]] [[#N]]\n", "1 1", &[], 2);
}

#[test]
fn files_may_be_saved_in_any_way() {
    both(
        b"\xef\xbb\xbfCHECK: caf\xe9{{$}}\r\nCHECK-NEXT: b\r\n",
        b"caf\xe9\r\nb\r\n",
        &[],
        0,
    );
    both("CHECK: a{{.}}b\n", "aéb", &[], 1);
    both("CHECK: a\nCHECK-NEXT: b\n", "a\rb", &[], 0);
}

#[test]
fn a_pattern_of_empty_variables_matches_nowhere() {
    both("CHECK: [[E]]\n", "a", &["-DE="], 1);
    both("CHECK-NOT: [[E]]\n", "a", &["-DE="], 0);
}

#[test]
fn the_library_lists_what_not_rules_forbid() {
    let checks = b"CHECK: a\nCHECK-NOT: @.omp_offloading.entry.{{.*_l[0-9]+}} = [[KIND]]\n";
    let rules = Rules::parse("case.c", checks, &Options::default()).unwrap();
    let [forbidden] = &rules.forbidden()[..] else {
        panic!("expected one NOT rule")
    };
    assert_eq!(forbidden.line, 2);
    assert_eq!(forbidden.literals, ["@.omp_offloading.entry.", "_l", " = "]);
}

#[test]
fn the_library_can_accept_a_file_without_rules() {
    assert!(Rules::parse("case.c", b"int x;", &Options::default()).is_err());
    let options = Options {
        allow_no_rules: true,
        ..Options::default()
    };
    assert!(
        Rules::parse("case.c", b"int x;", &options)
            .unwrap()
            .is_empty()
    );
}
