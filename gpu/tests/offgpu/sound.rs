//! Sound programs give their results, and no check reports anything.

use crate::support::{Folder, HOST_ACCESSES, HOST_ENDS, OWN_ORDER, PRIVATE_ENDS, STATIC_VARIABLES};

#[track_caller]
fn check(name: &str, flags: &str, output: &str) {
    check_without(&[], name, flags, output);
}

#[track_caller]
fn check_without(omissions: &[&str], name: &str, flags: &str, output: &str) {
    let folder = Folder::built(name, flags);
    for order in ["", "--seed 1", "--seed 2"] {
        folder
            .run(&format!("{order} ./x"))
            .is_clean_without(&[&[HOST_ACCESSES], omissions].concat())
            .prints(output);
    }
}

const PRINTED: &str = "text| 2.00|5  |10000000000|c|%\n";

#[test]
fn every_construct_without_optimization() {
    check_without(
        &[STATIC_VARIABLES, OWN_ORDER, PRIVATE_ENDS],
        "constructs.c",
        "-O0",
        PRINTED,
    );
}

#[test]
fn every_construct_with_optimization() {
    check_without(
        &[STATIC_VARIABLES, OWN_ORDER],
        "constructs.c",
        "-O2",
        PRINTED,
    );
}

#[test]
fn reductions_atomics_and_single() {
    check("sound_parallel.c", "-O2", "4950 4950 64 99\n");
}

#[test]
fn a_lock() {
    check("locked.c", "-O1", "");
}

#[test]
fn the_load_that_starts_a_swap_loop_is_no_race() {
    check_without(&[PRIVATE_ENDS], "swap_loops.c", "-O0", "4 1 24\n");
    check("swap_loops.c", "-O2", "4 1 24\n");
}

#[test]
fn two_regions_of_a_generic_kernel() {
    // One of its functions is `optnone`.
    check_without(&[PRIVATE_ENDS], "generic_two_parallel.c", "-O1", "1 2\n");
}

#[test]
fn a_local_that_threads_share() {
    check_without(&[PRIVATE_ENDS], "shared_local.c", "-O0 -foffload-lto", "");
}

#[test]
fn a_buffer_that_a_team_shares() {
    check("team_allocation.c", "-O3 -foffload-lto", "120\n");
}

#[test]
fn rounding_modes_shuffles_and_votes() {
    check_without(
        &[PRIVATE_ENDS],
        "instructions.c",
        "-O0 -ffp-contract=off",
        "",
    );
}

#[test]
fn cxx() {
    check("classes.cpp", "-O1", "12 6\n");
}

#[test]
fn fortran() {
    check("loops.f90", "-O2", "5050 5050 100\n");
}

#[test]
fn loads_that_llvm_hoists_or_widens() {
    check_without(&[PRIVATE_ENDS], "added_loads.c", "-O0", "10 5 64 63\n");
    check("added_loads.c", "-O2", "10 5 64 63\n");
}

#[test]
fn a_maximum_that_the_user_defines() {
    check("own_maximum.cpp", "-O2", "99\n");
}

#[test]
fn the_host_writes_pinned_memory_during_a_kernel() {
    check_without(&[OWN_ORDER], "pinned.c", "-O1", "1 2\n");
}

#[test]
fn the_host_and_a_kernel_update_one_counter() {
    check_without(
        &[OWN_ORDER, HOST_ENDS],
        "unified_atomics.c",
        "-O1",
        "20000\n",
    );
}

#[test]
fn a_shuffle_from_an_absent_lane_that_is_only_copied() {
    Folder::with_ptx()
        .run("./x absent_lane_unused 1 16")
        .is_clean();
}

#[test]
fn corners_of_arithmetic() {
    let folder = Folder::with_ptx();
    for (kernel, result) in [
        ("carry_after_borrow", "0\n"),
        ("subnormal_in_shared", "2\n"),
        ("approximate_division", "0\n"),
    ] {
        folder
            .run(&format!("./x {kernel} 1 1"))
            .is_clean()
            .prints(result);
    }
}
