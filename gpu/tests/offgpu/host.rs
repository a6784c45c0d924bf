//! The checks between the host and the device.

use crate::{
    reports::compare,
    support::{
        Folder, HOST, HOST_ACCESSES, HOST_ENDS, LIBRARY_READS, LONG_REGIONS, OFFLOAD, OLD_ACCESSES,
        OTHER_DEVICES, OWN_ORDER, PRIVATE_ENDS, Ran, SCALARS, STATIC_VARIABLES,
    },
};

/// The arguments of host_faults.c, each with its report.
const FAULTS: [(&str, &str); 53] = [
    ("stale-device", "error[stale-device-copy]"),
    ("stale-after-library", "error[stale-device-copy]"),
    ("stale-counter", "error[stale-device-copy]"),
    ("stale-variable", "error[stale-device-copy]"),
    ("stale-member", "error[stale-device-copy]"),
    ("stale-on-other-device", "error[stale-device-copy]"),
    ("reused-block", "warning[freed-while-mapped]"),
    ("stale-host", "error[stale-host-copy]"),
    ("stale-in-library", "error[stale-host-copy]"),
    ("stale-in-sort", "error[stale-host-copy]"),
    ("stale-by-value", "error[stale-host-copy]"),
    ("stale-argument", "error[stale-host-copy]"),
    ("stale-private", "error[stale-host-copy]"),
    ("stale-in-other-copy", "error[stale-host-copy]"),
    ("stale-string", "error[stale-host-copy]"),
    ("stale-beside-input", "error[stale-host-copy]"),
    ("stale-in-unknown-library", "warning[stale-host-copy]"),
    ("stale-after-unknown-library", "warning[stale-host-copy]"),
    ("unwritten", "error[uninitialized]"),
    ("lost", "error[unread-result]"),
    ("lost-in-place", "error[unread-result]"),
    ("lost-beside-result", "error[unread-result]"),
    ("lost-in-part", "error[unread-result]"),
    ("lost-scratch", "warning[unread-result]"),
    ("lost-between-kernels", "error[unread-result]"),
    ("unmapped-scalar", "error[unread-result]"),
    ("unmapped-scalar-sum", "error[unread-result]"),
    ("unmapped-scalar-in-use", "warning[unread-result]"),
    ("scalar-mapped-elsewhere", "error[unread-result]"),
    ("left-at-exit", "warning[unread-result]"),
    ("two-kernels", "error[data-race]"),
    ("wrong-dependence", "error[data-race]"),
    ("first-of-many-kernels", "error[data-race]"),
    ("kernel-and-update", "error[data-race]"),
    ("kernel-and-unmapping", "error[data-race]"),
    ("host-and-copy-back", "error[data-race]"),
    ("host-after-data-region", "error[data-race]"),
    ("host-and-update", "error[data-race]"),
    ("host-task-first", "error[data-race]"),
    ("two-threads", "error[data-race]"),
    ("free-and-copy", "error[data-race]"),
    ("asynchronous-copy", "error[data-race]"),
    ("device-address", "error[device-address]"),
    ("device-address-in-library", "error[device-address]"),
    ("device-address-in-system-call", "error[device-address]"),
    ("device-address-in-copy", "error[device-address]"),
    ("long-section", "error[long-section]"),
    ("long-section-into-mapping", "error[long-section]"),
    ("write-before-mapping", "error[data-race]"),
    ("write-among-many-reads", "error[data-race]"),
    ("write-before-relaxed-atomic", "error[data-race]"),
    ("wrong-device", "error[wrong-device]"),
    ("wrong-device-in-copy", "error[wrong-device]"),
];

/// Their reports depend on which thread comes first.
const WITH_THREADS: [&str; 5] = [
    "host-task-first",
    "two-threads",
    "write-before-mapping",
    "write-among-many-reads",
    "write-before-relaxed-atomic",
];

fn each_fault(flags: &str, look: impl Fn(&str, &Ran)) {
    let folder = Folder::built("host_faults.c", flags);
    let source = String::from_utf8(folder.read("host_faults.c")).unwrap();
    let is_found = |(name, _): &(&str, &str)| flags.contains("-O0") || !name.contains("scalar");
    for (name, report) in FAULTS.into_iter().filter(is_found) {
        let is_marked = |line: &str| {
            line.split_once("// ")
                .is_some_and(|(_, names)| names.split(' ').any(|own| own == name))
        };
        let line = source.lines().position(is_marked).unwrap() + 1;
        let ran = folder.run(&format!("--devices 2 ./x {name}"));
        ran.says(report).says(&format!("host_faults.c:{line}:"));
        match ran.stderr.contains("error[") {
            true => ran.fails(),
            false => ran.exits(0),
        };
        look(name, &ran);
    }
}

#[test]
fn each_fault_has_its_report() {
    each_fault("-O0 -g", |name, ran| {
        if !WITH_THREADS.contains(&name) {
            compare(&format!("host-{name}"), ran);
        }
    });
}

#[test]
fn each_fault_is_found_in_optimized_code() {
    each_fault("-O2 -g", |_, _| {});
}

#[test]
fn code_that_is_not_instrumented_has_the_other_checks() {
    let folder = Folder::built("host_faults.c", "-O2");
    for name in [
        "stale-device",
        "stale-variable",
        "two-kernels",
        "device-address",
        "long-section",
    ] {
        let (_, report) = FAULTS.iter().find(|(own, _)| *own == name).unwrap();
        folder.run(&format!("./x {name}")).fails().says(report);
    }
    folder
        .run("./x stale-host")
        .is_clean_without(&[HOST_ACCESSES]);
    folder
        .run("--check kernels ./x stale-device")
        .is_clean_without(&[HOST]);
    Ran::of(
        folder
            .command("run ./x stale-device")
            .env("OMP_TOOL", "disabled"),
    )
    .exits(0)
    .says("no errors; not checked: stale copies, and races with the host (they need");
}

#[test]
fn sound_uses_get_no_report() {
    for level in ["-O0", "-O2"] {
        Folder::built("host_sound.cpp", &format!("{level} -g -fopenmp-version=52"))
            .run("./x")
            .is_clean_without(&[LIBRARY_READS, OWN_ORDER, SCALARS])
            .prints("done\n");
    }
}

#[test]
fn the_summary_names_what_could_go_unseen() {
    let folder = Folder::built("host_gaps.c", "-O0 -g");
    for (name, omissions) in [
        ("thread", &[OWN_ORDER][..]),
        ("lock", &[OWN_ORDER]),
        ("long-region", &[LONG_REGIONS]),
        ("long-region-alone", &[]),
        ("short-region", &[]),
        ("many-readers", &[OLD_ACCESSES, SCALARS]),
        ("many-awaited-readers", &[SCALARS]),
        ("library", &[LIBRARY_READS]),
    ] {
        folder
            .run(&format!("./x {name}"))
            .is_clean_without(omissions);
    }
    folder.write("static.c", "static int gain;\n#pragma omp declare target(gain)\nint main(void) {\n#pragma omp target\nfor (int i = 0; i < 2; i++) gain++;\n}\n");
    folder.build("static.c", "-g");
    folder.run("./x").is_clean_without(&[STATIC_VARIABLES]);
}

#[test]
fn the_summary_names_a_read_of_what_another_device_has_changed() {
    let folder = Folder::built("two_devices.c", "-O0 -g");
    for (name, omissions) in [
        ("mapped", &[OTHER_DEVICES][..]),
        ("unmapped", &[OTHER_DEVICES]),
        ("updated", &[]),
        ("apart", &[]),
    ] {
        folder
            .run(&format!("--devices 2 ./x {name}"))
            .is_clean_without(omissions);
    }
}

#[test]
fn another_unit_of_the_program_is_not_taken_for_a_library() {
    let folder = Folder::new();
    let target = "#pragma omp target map(a[0:1])\n  ++*a;\n";
    // They have several sizes, so that some begin near the start of a page.
    let (mut unit, mut calls) = (format!("void last(int *a) {{\n{target}}}\n"), String::new());
    for index in 0..1500 {
        unit += &format!("void f{index}(int *a) {{ {} }}\n", "a++;".repeat(index % 5));
        calls += &format!("f{index}(a);\n");
    }
    folder.write("unit.c", unit);
    folder.write(
        "main.c",
        format!("int main(void) {{\nint a[1] = {{0}};\n#pragma omp target data map(a)\n{{\n{target}{calls}last(a);\n}}\n}}\n"),
    );
    for (flags, omissions) in [("-g", &[][..]), ("", &[HOST_ACCESSES, PRIVATE_ENDS])] {
        folder
            .run(&format!("clang-22 {OFFLOAD} {flags} -c unit.c"))
            .exits(0);
        folder.build("main.c", "-g -w -std=gnu89 unit.o");
        folder.run("./x").is_clean_without(omissions);
    }
    // Such a program knows a library's function only by a stub.
    folder
        .run(&format!(
            "clang-22 {OFFLOAD} -g -fPIC -shared unit.c -o libunit.so"
        ))
        .exits(0);
    folder.build("main.c", "-g -w -std=gnu89 -fno-pic -no-pie ./libunit.so");
    folder.run("./x").is_clean();
}

#[test]
fn a_library_may_free_stale_data_but_not_read_it() {
    let folder = Folder::with("library_calls.cpp");
    folder
        .run("clang++-22 -DLIBRARY -c library_calls.cpp -o library.o")
        .exits(0);
    for level in ["-O0", "-O2"] {
        folder.build("library_calls.cpp", &format!("{level} -g library.o"));
        for sound in ["free", "mangled-free", "own-pointer", "deleter"] {
            folder.run(&format!("./x {sound}")).is_clean();
        }
        for mistake in ["energy", "pointer"] {
            folder
                .run(&format!("./x {mistake}"))
                .says("warning[stale-host-copy]");
        }
    }
}

#[test]
fn fortran_has_the_checks_too() {
    let folder = Folder::with("host_faults.f90");
    // With -g, the link has a warning of its own.
    folder
        .run(&format!("flang-22 {OFFLOAD} -g host_faults.f90 -o x"))
        .exits(0);
    folder.run("./x").is_clean().prints(" 1.0 1.0 1.0\n");
    for (name, variable) in [
        ("stale-device", "`heat`"),
        ("stale-host", "`heat`"),
        ("unmapped-scalar", "`cells`"),
        ("implicit-map", "`row`"),
    ] {
        compare(
            &format!("fortran-{name}"),
            folder.run(&format!("./x {name}")).says(variable),
        );
    }
}

#[test]
fn fortrans_runtime_may_not_read_stale_arrays() {
    let folder = Folder::with("intrinsics.f90");
    folder
        .run(&format!("flang-22 {OFFLOAD} -g intrinsics.f90 -o x"))
        .exits(0);
    let source = String::from_utf8(folder.read("intrinsics.f90")).unwrap();
    let uses = (1..).zip(source.lines()).filter_map(|(line, text)| {
        let (_, rest) = text.split_once("if (use == '")?;
        Some((line, rest.split_once('\'')?.0, rest.split_once("! ")?.1))
    });
    assert_eq!(uses.clone().count(), 26);
    for (line, name, report) in uses {
        folder
            .run(&format!("./x {name}"))
            .says(report)
            .says(&format!("intrinsics.f90:{line}:"));
    }
    folder.run("./x").is_clean();
}

#[test]
fn the_host_races_with_a_kernel_in_unified_memory() {
    let folder = Folder::built("unified_race.c", "-g");
    folder.run("./x wait").is_clean_without(&[HOST_ENDS]);
    compare("unified-race", folder.run("./x").exits(1));
}

#[test]
fn streams_are_ordered_only_by_events_and_the_default_stream() {
    let folder = Folder::with("streams.c");
    folder.run("clang-22 -w -g streams.c -o x").exits(0);
    for order in ["event", "default-stream"] {
        folder.run(&format!("--quiet ./x {order}")).exits(0);
    }
    for order in ["early-event", "non-blocking", "no-wait"] {
        folder
            .run(&format!("./x {order}"))
            .exits(1)
            .says("error[data-race]");
    }
}

#[test]
fn a_missing_kernel_points_to_the_audit() {
    let folder = Folder::built("missing_kernel.cpp", "-g");
    compare(
        "missing-kernel",
        folder.run("./x").fails().says("`offcheck audit "),
    );
}

#[test]
fn a_report_leads_through_a_library_to_the_users_line() {
    let folder = Folder::with("inlined.cpp");
    folder.write("Kokkos_Core.hpp", include_str!("programs/Kokkos_Core.hpp"));
    for level in ["-O0", "-O2"] {
        folder.build("inlined.cpp", &format!("{level} -g"));
        compare(&format!("inlined{level}"), folder.run("./x").fails());
    }
}
