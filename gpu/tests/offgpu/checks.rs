//! Each check finds its fault, and says where it is.

use crate::support::{Folder, STAND_IN};

/// The argument of faults.c, the start of its report, and what that says about the address.
const FATAL: [(&str, &str, &str); 11] = [
    (
        "before",
        "error[out-of-bounds]: read of 4 bytes",
        "4 bytes before an allocation of 256 bytes",
    ),
    (
        "freed-by-host",
        "error[use-after-free]: write",
        "that the host made, which has been freed",
    ),
    (
        "freed-by-kernel",
        "error[use-after-free]: read",
        "that a kernel made, which has been freed",
    ),
    ("double-free", "error[invalid-free]", "which has been freed"),
    ("misaligned", "error[misaligned]", "byte 2 of an allocation"),
    (
        "null",
        "error[invalid-address]",
        "8 bytes past a null pointer",
    ),
    (
        "host-function",
        "error[host-address]: call",
        "not in device memory",
    ),
    ("trap", "error[trap]", ""),
    (
        "assert",
        "error[trap]: the assertion `count == 99` failed",
        "",
    ),
    ("stack-overflow", "error[stack-overflow]", ""),
    (
        "barrier",
        "error[barrier]: a barrier can never complete, with 64 threads",
        "",
    ),
];

const THOROUGH: [(&str, &str, &str); 5] = [
    ("race-in-team", "error[data-race]", "of the shared variable"),
    (
        "race-of-teams",
        "error[data-race]",
        "byte 0 of an allocation of 4 bytes",
    ),
    (
        "race-with-equal-writes",
        "error[data-race]: a write of 4 bytes races with another thread's write\n",
        "byte 0 of an allocation of 4 bytes",
    ),
    (
        "uninitialized-local",
        "error[uninitialized]: a stored result",
        "byte 8 of",
    ),
    (
        "uninitialized-print",
        "error[uninitialized]: what printf prints",
        "an allocation of 256",
    ),
];

#[test]
fn each_kind_of_fault_is_reported_with_its_line() {
    let folder = Folder::built("faults.c", "-g");
    let source = String::from_utf8(folder.read("faults.c")).unwrap();
    let line = |name: &str| {
        let index = source
            .lines()
            .position(|line| line.ends_with(&format!("// {name}")));
        format!("faults.c:{}:", index.unwrap() + 1)
    };
    for (name, headline, address) in FATAL {
        folder
            .run(&format!("./x {name}"))
            .fails()
            .says(headline)
            .says(address)
            .says(&line(name));
    }
    for (name, headline, address) in THOROUGH {
        folder.run(&format!("./x {name}")).is_clean();
        folder
            .run(&format!("--check all ./x {name}"))
            .exits(1)
            .says(headline)
            .says(address)
            .says(&line(name));
    }
    folder
        .run("./x long-copy")
        .exits(1)
        .says("error[out-of-bounds]: the host copies 256 bytes to");
}

#[test]
fn a_report_names_the_kernel_thread_line_address_and_runtime() {
    Folder::built("host_pointer.c", "-O2 -g")
        .run("./x")
        .fails()
        .says("error[host-address]: read of 4 bytes at a host address")
        .says("_main_l7\n       read: thread 0 of block 0\n")
        .says("host_pointer.c:8:")
        .says("which is not in device memory")
        .says(&format!("runtime: {STAND_IN}"));
}

#[test]
fn the_first_read_past_a_section_is_reported() {
    Folder::built("short_section.c", "-O2")
        .run("./x")
        .fails()
        .says("the first byte past the end of an allocation of 200 bytes")
        .says("compile with -g");
}

#[test]
fn a_vector_load_is_checked_as_far_as_it_is_used() {
    let folder = Folder::built("vector_load.c", "-O2");
    folder
        .run("--check all ./x last-short")
        .is_clean()
        .prints("5\n");
    folder
        .run("--check all ./x next-short")
        .exits(1)
        .says("error[uninitialized]");
    folder
        .run("./x next-word")
        .fails()
        .says("error[out-of-bounds]");
}

#[test]
fn a_race_is_reported_once_with_both_accesses() {
    let ran = Folder::built("missing_reduction.c", "-g").run("--check all ./x");
    ran.exits(1).says("error[data-race]").says(": 1 error\n");
    assert!(ran.stderr.matches("missing_reduction.c:6:").count() >= 2);
}

#[test]
fn an_unrolled_use_of_uninitialized_memory_is_reported_once() {
    Folder::built("never_copied.c", "-O2 -g")
        .run("--check all ./x")
        .exits(1)
        .says("error[uninitialized]: a branch")
        .says("never_copied.c:6:")
        .says(": 1 error\n");
}

#[test]
fn a_lost_result_is_only_a_warning() {
    let folder = Folder::with("lost_write.c");
    let source = String::from_utf8(folder.read("lost_write.c")).unwrap();
    folder.write("x.c", source.replace("!= 7", "!= 0"));
    folder.build("x.c", "");
    folder
        .run("--check all ./x")
        .exits(0)
        .says("warning[unread-result]");
}

#[test]
fn a_local_that_was_not_globalized_is_another_threads_stack() {
    Folder::built("shared_local.c", "-fopenmp-cuda-mode -O0")
        .run("./x")
        .fails()
        .says("error[foreign-stack]");
}

#[test]
fn unified_shared_memory_lets_a_kernel_use_what_the_host_has() {
    let folder = Folder::built("unified.c", "");
    folder.run("--check all ./x").is_clean();
    folder
        .run("./x unmapped")
        .fails()
        .says("error[host-address]");
}
