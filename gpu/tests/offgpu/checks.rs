//! Each check finds its fault, and says where it is.

use crate::support::{Folder, HOST_ACCESSES, HOST_ENDS, PRIVATE_ENDS, SCALARS, STAND_IN};

#[test]
fn a_report_names_the_kernel_thread_line_address_and_runtime() {
    Folder::built("host_pointer.c", "-O2 -g")
        .run("./x")
        .fails()
        .says("error[host-address]: read of 4 bytes at a host address")
        .says("region at line 7 of main\n         read: thread 0 of block 0\n")
        .says("host_pointer.c:8:")
        .says("which is not in device memory")
        .says(&format!("runtime: {STAND_IN}"));
}

#[test]
fn the_first_read_past_a_section_is_reported() {
    Folder::built("short_section.c", "-O2")
        .run("./x")
        .fails()
        .says("the first byte past the end of a mapping of 200 bytes")
        .says("compile with -g");
}

#[test]
fn a_vector_load_is_checked_as_far_as_it_is_used() {
    let folder = Folder::built("vector_load.c", "-O2");
    folder
        .run("./x last-short")
        .is_clean_without(&[HOST_ACCESSES])
        .prints("5\n");
    folder
        .run("./x next-short")
        .fails()
        .says("error[out-of-bounds]");
    folder
        .run("./x next-word")
        .fails()
        .says("error[out-of-bounds]");
}

#[test]
fn a_counter_may_lie_in_the_variable_that_it_indexes() {
    let folder = Folder::built("own_counters.c", "-O0");
    folder
        .run("./x")
        .is_clean_without(&[HOST_ACCESSES, PRIVATE_ENDS])
        .prints("4 12 6\n");
    folder.build("own_counters.c", "-O2");
    folder.run("./x").is_clean_without(&[HOST_ACCESSES]);
}

#[test]
fn a_variable_at_the_start_of_its_frame_counts_as_debug_information() {
    let folder = Folder::new();
    folder.write("first.c", "int main(void) {\n#pragma omp target\n;\n}\n");
    folder.build("first.c", "-O0 -g");
    folder.run("./x").is_clean_without(&[]);
}

#[test]
fn a_race_is_reported_once_with_both_accesses() {
    let ran = Folder::built("missing_reduction.c", "-g").run("./x");
    ran.exits(1).says("error[data-race]").says(": 1 error\n");
    assert!(ran.stderr.matches("missing_reduction.c:6:").count() >= 2);
}

#[test]
fn uninitialized_input_of_a_reduction_is_the_programs_fault() {
    for flags in ["-O0 -g", "-O2 -g"] {
        Folder::built("reduction_of_nothing.c", flags)
            .run("./x")
            .exits(1)
            .says("error[uninitialized]")
            .says("with `to` or `tofrom`");
    }
}

#[test]
fn an_unrolled_use_of_uninitialized_memory_is_reported_once() {
    Folder::built("never_copied.c", "-O2 -g")
        .run("./x")
        .exits(1)
        .says("error[uninitialized]: a branch")
        .says("never_copied.c:6:")
        .says(": 1 error\n");
}

#[test]
fn unified_shared_memory_lets_a_kernel_use_what_the_host_has() {
    let folder = Folder::built("unified.c", "");
    folder
        .run("./x")
        .is_clean_without(&[HOST_ACCESSES, PRIVATE_ENDS, HOST_ENDS]);
    folder
        .run("./x unmapped")
        .fails()
        .says("error[host-address]");
}

#[test]
fn the_compiler_is_blamed_for_a_race_that_the_source_lacks_and_the_advice_works() {
    let folder = Folder::built("team_result_store.cpp", "-O2");
    let flag = "-mllvm -openmp-opt-disable-spmdization";
    folder
        .run("./x")
        .exits(0)
        .says("the compiler is the likely cause")
        .says(flag);
    folder.build("team_result_store.cpp", &format!("-O2 {flag}"));
    folder.run("./x").is_clean_without(&[HOST_ACCESSES]);
}

#[test]
fn results_and_reports_do_not_depend_on_the_number_of_jobs() {
    let folder = Folder::built("many_blocks.c", "-O2 -g");
    folder.run("-j 3 ./x").is_clean_without(&[SCALARS]);
    folder.run("-j 3 ./x race").exits(1).says("data-race");
    for arguments in ["./x", "./x race", "--check addresses ./x race"] {
        let run = |jobs| folder.run(&format!("-j {jobs} {arguments}"));
        assert_eq!(run(1), run(2));
        assert_eq!(run(1), run(5));
    }
}
