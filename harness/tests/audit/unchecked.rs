//! What the audit cannot check, it says in a note.

use std::fs;

use regex::Regex;

use crate::{
    modules::{audit, compiled},
    project::Project,
};

/// The module, a pattern, its replacement, and the note.
#[rustfmt::skip]
const OBSTACLES: [(&str, &str, &str, &str); 8] = [
    ("host", r"(internal void @|call void @)__omp_offloading", "${1}gone", "kernels without a fallback: 1"),
    ("host", r"(@__tgt_target_kernel\(.*) @\S+region_id", "$1 %x.addr", "whether a launch has an entry"),
    ("host", r"ptr @.offload_maptypes,", "ptr %x.addr,", "the map types of a launch are not constant"),
    ("host", r"ptr @.offload_maptypes,", "ptr %x.addr,", "unchecked: what a launch or a data operation maps"),
    ("host", r"(@.offloading.entry._ZN1S6memberE = .*) \}", "$1, i8 0 }", "entries of an unknown layout"),
    ("host", r#"i32 1, (!"_ZN1S6memberE")"#, "i32 7, $1", "rows of an unknown form"),
    ("device", r"!omp_offload.info = .*", "", "whether the device repeats the host's rows"),
    ("device", r"memberE = global i32 7", "memberE = global target(\"t\") poison", "whether a variable has one size"),
];

#[test]
fn what_cannot_be_decoded_gets_a_note() {
    let project = compiled(&[]);
    let sound = audit(&project).text;
    for (side, pattern, replacement, note) in OBSTACLES {
        assert!(!sound.contains(note), "{sound}");
        let file = format!("{side}.ll");
        let text = project.read(&file);
        let mutant = Regex::new(pattern).unwrap().replace_all(&text, replacement);
        project.write(&file, &mutant);
        audit(&project).says(note);
        project.write(&file, &text);
    }
}

#[test]
fn optimized_modules_get_a_note_for_each_rule_that_they_weaken() {
    let pair = "--host-ir host.ll --device-ir device.ll";
    let project = compiled(&["-O2", "-debug-info-kind=limited"]);
    // Without a strong symbol, the unit can be linked with itself.
    let host = project
        .read("host.ll")
        .replace("define dso_local", "define weak dso_local");
    project.write(
        "host.ll",
        &host
            .replace("memberE = dso_local", "memberE = weak dso_local")
            .replace("memberE = global", "memberE = weak global"),
    );
    project
        .run(&format!("audit -v {pair} {pair}"))
        .exits(0)
        .says("unchecked: whether kernels match their fallbacks")
        .says("unchecked: whether kernels take what the host passes")
        .says("unchecked: whether two units give a kernel's name the same code");
}

#[test]
fn the_subprogram_of_an_optimized_fallback_gets_a_note() {
    let project = compiled(&["-debug-info-kind=limited"]);
    let host = project.read("host.ll") + "declare void @optimized() local_unnamed_addr\n";
    project.write("host.ll", &host);
    audit(&project).says("unchecked: the debug subprograms of fallbacks");
}

#[test]
fn the_cpu_kernels_of_release_23_get_a_note() {
    let project = compiled(&[]);
    let host = project.read("host.ll");
    project.write("host.ll", &host.replace("store i32 3, ", "store i32 5, "));
    let device = project.read("device.ll");
    project.write(
        "device.ll",
        &device.replace("nvptx64-nvidia-cuda", "x86_64-pc-linux-gnu"),
    );
    audit(&project).says("a CPU kernel takes one pointer to all its arguments");
}

#[test]
fn a_host_without_a_device_module_gets_a_note() {
    Project::with(&[("x.c", crate::project::SIMPLE)])
        .run("audit x.c -- -fopenmp-targets= -Xclang -fopenmp-targets=x86_64-pc-linux-gnu")
        .exits(0)
        .says("the unit has entries, and no device module");
}

#[test]
fn a_copied_source_serves_and_a_missing_one_gets_a_note() {
    let project = compiled(&[]);
    let device = project.read("device.ll");
    project.write(
        "device.ll",
        &device.replace("mul nsw i32 12", "mul nsw i32 13"),
    );
    project.write("copy.cpp", &project.read("x.cpp"));
    fs::rename(project.path("copy.cpp"), project.path("x.cpp")).unwrap();
    audit(&project).exits(1).says("error[kernel-body]");
    fs::remove_file(project.path("x.cpp")).unwrap();
    audit(&project)
        .says("warning[kernel-body]")
        .says("unchecked: what only the source can show");
}
