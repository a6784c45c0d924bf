//! The whole report of each check, as a snapshot. `INSTA_UPDATE=always` rewrites those, for you to read.

use crate::support::{Folder, OFFGPU, OWN_ORDER, Ran, VALUES};

/// The arguments of faults.c that stop the kernel, with their checks.
const FATAL: [(&str, &str); 14] = [
    ("before", "out-of-bounds"),
    ("private-array", "out-of-bounds"),
    ("atomic-past-end", "out-of-bounds"),
    ("freed-by-host", "use-after-free"),
    ("freed-by-kernel", "use-after-free"),
    ("double-free", "invalid-free"),
    ("misaligned", "misaligned"),
    ("null", "invalid-address"),
    ("host-function", "host-address"),
    ("call-of-data", "invalid-call"),
    ("trap", "trap"),
    ("assert", "trap"),
    ("stack-overflow", "stack-overflow"),
    ("barrier", "barrier"),
];

/// Those after which it goes on.
const SILENT: [(&str, &str); 13] = [
    ("race-in-team", "data-race"),
    ("race-of-teams", "data-race"),
    ("race-with-equal-writes", "data-race"),
    ("race-beside-reduction", "data-race"),
    ("race-after-two-writers", "data-race"),
    ("race-with-atomic", "data-race"),
    ("race-in-atomic-word", "data-race"),
    ("race-under-two-locks", "data-race"),
    ("race-of-critical-teams", "data-race"),
    ("uninitialized-local", "uninitialized"),
    ("uninitialized-print", "uninitialized"),
    ("uninitialized-copy", "uninitialized"),
    ("uninitialized-tile", "uninitialized"),
];

pub(crate) fn compare(name: &str, ran: &Ran) {
    let own = ran
        .stderr
        .lines()
        .filter(|line| line.starts_with("offgpu: ") || line.starts_with(' '));
    // Inodes, folders and host addresses differ from run to run, and lines whenever a program grows.
    let filters = vec![
        (r"__omp_offloading_[0-9a-f]+_[0-9a-f]+_", "KERNEL_"),
        (r"/\S*/(\w+\.(c|f90|hpp))", "$1"),
        (r"(\.c|\.cpp|\.f90):\d+(:\d+)?", "$1:LINE"),
        (r"at line \d+", "at line LINE"),
        (r" +\d+ \| ", "                LINE | "),
        (r"0x[0-9a-f]{4,}", "ADDRESS"),
    ];
    insta::with_settings!({filters => filters, omit_expression => true, prepend_module_to_snapshot => false}, {
        insta::assert_snapshot!(name, Vec::from_iter(own).join("\n"));
    });
}

#[test]
fn each_fault_of_a_program() {
    let folder = Folder::built("faults.c", "-g");
    let source = String::from_utf8(folder.read("faults.c")).unwrap();
    for (name, check) in FATAL.into_iter().chain(SILENT) {
        let marked = source
            .lines()
            .position(|line| line.ends_with(&format!("// {name}")));
        let ran = folder.run(&format!("./x {name}"));
        ran.fails()
            .says(&format!("error[{check}]"))
            .says(&format!("faults.c:{}:", marked.unwrap() + 1));
        compare(name, &ran);
    }
    for (name, check) in FATAL {
        folder
            .run(&format!("--check addresses ./x {name}"))
            .fails()
            .says(&format!("error[{check}]"));
    }
    for (name, _) in SILENT {
        folder
            .run(&format!("--check addresses ./x {name}"))
            .is_clean_without(&[VALUES]);
    }
    compare("long-copy", folder.run("./x long-copy").exits(1));
}

#[test]
fn each_fault_that_takes_ptx() {
    let folder = Folder::with_ptx();
    for (name, launch) in [
        ("aligned-barriers", "two_aligned_barriers 1 64"),
        ("narrow-fence", "narrow_fence 2 1"),
        ("absent-lane", "absent_lane 1 32"),
        ("wrong-space", "store_to_wrong_space 1 1"),
        ("too-many-threads", "absent_lane 1 2048"),
        ("no-blocks", "absent_lane 0 32"),
    ] {
        compare(name, folder.run(&format!("./x {launch}")).fails());
    }
}

#[test]
fn a_local_that_was_not_globalized() {
    let folder = Folder::built("shared_local.c", "-fopenmp-cuda-mode -O0");
    compare("foreign-stack", folder.run("./x").fails());
}

#[test]
fn a_block_of_the_hosts_heap_has_bounds_under_unified_memory() {
    let folder = Folder::built("host_blocks.c", "-g");
    folder.run("./x").is_clean_without(&[OWN_ORDER]);
    for side in ["after", "before"] {
        compare(
            &format!("{side}-host-block"),
            folder.run(&format!("./x {side}")).fails(),
        );
    }
}

#[test]
fn without_debug_information_a_private_array_ends_at_its_counter() {
    let folder = Folder::built("faults.c", "-O0");
    compare(
        "private-array-without-names",
        folder.run("./x private-array").fails(),
    );
}

#[test]
fn without_instrumentation_a_lost_result_is_only_a_warning() {
    let folder = Folder::with("lost_write.c");
    let source = String::from_utf8(folder.read("lost_write.c")).unwrap();
    folder.write("x.c", source.replace("!= 7", "!= 0"));
    folder.build("x.c", "");
    compare("unread-result", folder.run("./x").exits(0));
}

#[test]
fn the_simulator_runs_out_of_memory() {
    let folder = Folder::new();
    folder.write("x.c", "#include <omp.h>\nint main(void) {\n#pragma omp target\n;\nreturn !omp_target_alloc(3L << 30, 0);\n}\n");
    folder.build("x.c", "");
    let mut command = folder.command_of("prlimit");
    command.args(["--data=2000000000", OFFGPU, "run", "./x"]);
    compare("out-of-memory", Ran::of(&mut command).exits(125));
}
