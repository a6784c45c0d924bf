//! Programs on the simulated GPU, and on the machine's own.

use std::{fs, path::Path, process::Command};

use serde_json::{Value, json};

use crate::project::{Project, SIMPLE};

const ON_GPU: &str = "--run --device nvptx64";
const STALE: &str = "int main(void) {\n  int n = 0;\n#pragma omp target data map(to : n)\n  {\n\
    #pragma omp target map(n)\n  n = 1;\n  if (n) __builtin_trap();\n  }\n}\n";
const SIMULATED: &str = "a simulated sm_70 GPU, with offgpu's stand-in device runtime";
const POLICY: &str = "version = 1\ncorpus = 'corpus'\nreferences = ['clang-22']\n\
    devices = ['nvptx64']\nsanitizers = ['gpu']\n";
const OFFCHECK: &str = env!("CARGO_BIN_EXE_offcheck");

fn sample(name: &str) -> String {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../gpu/tests/offgpu/programs");
    fs::read_to_string(format!("{folder}/{name}")).unwrap()
}

fn gpu_of_first_outcome(project: &Project, report: &str) -> Value {
    serde_json::from_str::<Value>(&project.read(report)).unwrap()["outcomes"][0]["gpu"].clone()
}

#[test]
fn a_host_pointer_passes_on_the_cpu_and_fails_on_the_gpu() {
    let project = Project::with(&[("x.c", &sample("host_pointer.c"))]);
    project
        .run("diff x.c --run")
        .exits(0)
        .says("1 case ran on the x86_64 device")
        .never_says("GPU");
    project
        .run(&format!("diff x.c {ON_GPU} -- -g"))
        .exits(1)
        .says("the reference clang-22 faults on the simulated GPU: host-address")
        .says("fact: candidate faults host-address")
        .says("x.c:8")
        .says("--device nvptx64 --run -- -g")
        .never_says("ran on the x86_64 device");
}

#[test]
fn a_corpus_runs_on_the_gpu_from_version_2() {
    let case = sample("host_pointer.c") + "//@ run\n";
    let project = Project::with(&[
        ("corpus/offcheck.toml", "version = 1"),
        ("corpus/x.c", &case),
        ("gate.toml", POLICY),
    ]);
    project.run("test --bless").exits(0).never_says("GPU");
    project
        .run("test --sanitize gpu")
        .exits(2)
        .says("--sanitize gpu has nothing to check");
    project
        .run("gate --policy gate.toml")
        .exits(2)
        .says("--sanitize gpu has nothing to check");

    project.write("corpus/offcheck.toml", "version = 2");
    project.run("test").exits(1).says("host-address");
    let known = "//@ [gpu] known: * faults host-address\n//@ because: it is not mapped\n";
    project.write("corpus/x.c", &format!("{case}{known}"));
    project.run("test").exits(0).says("1 known");
}

#[test]
fn a_gate_requires_all_checks_of_the_gpu() {
    let project = Project::with(&[
        ("corpus/offcheck.toml", "version = 2"),
        ("corpus/x.c", &(sample("never_copied.c") + "//@ run\n")),
        ("gate.toml", POLICY),
    ]);
    project.run("test --bless --device nvptx64").exits(1);
    project
        .run("gate --policy gate.toml")
        .exits(1)
        .says("fact: run memory uninitialized")
        .says("--device nvptx64 --sanitize gpu");
}

#[test]
fn every_report_names_the_gpu_and_the_runtime() {
    let project = Project::with(&[("x.c", &sample("sound_parallel.c"))]);
    project
        .run(&format!(
            "diff x.c {ON_GPU} --candidate clang-22 --sanitize gpu --report r.json"
        ))
        .exits(0)
        .says(&format!("1 case ran on {SIMULATED}"))
        .says("1 case reran the program on the simulated GPU with line tables")
        .says("ok: 1 case: 1 passed");
    assert_eq!(
        gpu_of_first_outcome(&project, "r.json"),
        json!({"kind": "simulated", "architecture": "sm_70", "runtimes": ["stand-in"]})
    );
    project
        .run("merge r.json --report r.xml --report r.html")
        .exits(0)
        .says(SIMULATED);
    for report in ["r.xml", "r.html"].map(|name| project.read(name)) {
        assert!(report.contains("a simulated sm_70 GPU") && report.contains("stand-in"));
    }
    assert!(project.read("r.html").contains("<th>offgpu</th>"));
}

#[test]
fn every_run_finds_a_race_and_the_sanitizer_adds_lines_and_the_hosts_checks() {
    let lost = sample("lost_write.c")
        .replace(
            "target map(to : out)",
            "target enter data map(to : out)\n#pragma omp target",
        )
        .replace("out[7] != 7", "0");
    let project = Project::with(&[
        ("race.c", &sample("missing_reduction.c")),
        ("lost.c", &lost),
        ("stale.c", STALE),
        (
            "meant.c",
            &format!("{STALE}//@ known: run memory stale-host-copy\n//@ because: it tests that\n"),
        ),
    ]);
    let diff = |rest| project.run(&format!("diff {ON_GPU} --candidate clang-22 {rest}"));
    diff("race.c")
        .exits(1)
        .says("fact: candidate faults data-race");
    diff("race.c --sanitize gpu")
        .exits(1)
        .says("fact: run memory data-race")
        .says("race.c:6");
    diff("stale.c").exits(0);
    diff("stale.c --sanitize gpu")
        .exits(1)
        .says("fact: run memory stale-host-copy");

    diff("meant.c --sanitize gpu").exits(0).says("1 known");
    diff("lost.c --sanitize gpu")
        .exits(0)
        .says("warning[sanitize]: offgpu warns about the program of the candidate clang-22: unread-result");
}

#[test]
fn a_program_that_stays_on_the_host_did_not_run_on_the_gpu() {
    Project::with(&[("x.c", &SIMPLE.replace("map(", "if(seen) map("))])
        .run(&format!("diff x.c {ON_GPU}"))
        .exits(2)
        .says("neither program launched a kernel")
        .never_says("ran on a simulated");
}

#[test]
fn what_the_simulator_lacks_blames_no_compiler() {
    let source = SIMPLE.replace(
        "  seen = counter;",
        "  {\n#ifdef __NVPTX__\n  __asm__ volatile(\"pmevent 1;\");\n#endif\n  seen = counter; }",
    );
    Project::with(&[("x.c", &source)])
        .run(&format!("diff x.c {ON_GPU} --candidate clang-22"))
        .exits(2)
        .says("offgpu cannot run the program")
        .says("pmevent")
        .says("--allow simulator");
}

#[test]
fn an_option_that_would_check_nothing_is_refused_or_skipped() {
    let project = Project::with(&[("x.c", SIMPLE)]);
    for (options, words) in [
        ("--run --sanitize gpu", "takes --run and --device nvptx64"),
        (
            "--device nvptx64 --gpu real",
            "--gpu real has nothing to run",
        ),
        ("--gpu real --sanitize gpu", "does not go with --gpu real"),
        ("--run --device amdgcn", "it needs --gpu real"),
        (
            "--run --device nvptx64 --sanitize asan --allow asan-compiler",
            "asan checks programs on x86_64 only",
        ),
    ] {
        project
            .run(&format!("diff x.c {options}"))
            .exits(2)
            .says(words);
    }
}

#[test]
fn a_missing_simulator_is_named() {
    let project = Project::with(&[("x.c", SIMPLE)]);
    let copy = Command::new("cp")
        .arg(OFFCHECK)
        .arg(project.path(""))
        .status();
    assert!(copy.unwrap().success());
    let clang = which::which("clang-22").unwrap().display().to_string();
    let output = Command::new(project.path("offcheck"))
        .current_dir(project.path(""))
        .env("PATH", project.path("empty"))
        .env("OFFCHECK_CACHE_DIR", project.cache())
        .args(["diff", "x.c", "--run", "--device", "nvptx64"])
        .args(["--candidate", &clang, "--reference", &clang])
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(
        said.contains("offgpu, which runs programs for nvptx64, is neither"),
        "{said}"
    );
    assert_eq!(output.status.code(), Some(2));
}

#[test]
fn a_real_gpu_is_used_if_the_driver_lists_one() {
    let project = Project::with(&[("x.c", SIMPLE)]);
    let diff = format!("diff x.c {ON_GPU} --gpu real --report r.json");
    // This hides the GPUs of a machine that has some.
    let hidden = [("CUDA_VISIBLE_DEVICES", "")];
    project
        .run_with(&hidden, &diff)
        .exits(2)
        .says("this machine has no NVIDIA GPU")
        .says("--allow gpu")
        .says("--run --gpu real");
    assert_eq!(gpu_of_first_outcome(&project, "r.json"), Value::Null);

    // To an offcheck that runs under offgpu, the simulated GPU is the machine's own.
    let output = Command::new(Path::new(OFFCHECK).with_file_name("offgpu"))
        .current_dir(project.path(""))
        .env("OFFCHECK_CACHE_DIR", project.cache())
        .args(["run", "--", OFFCHECK])
        .args(diff.split(' '))
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_eq!(gpu_of_first_outcome(&project, "r.json")["kind"], "real");
    // offgpu's own summary shows that both programs reached the driver.
    assert!(
        String::from_utf8_lossy(&output.stderr).contains("2 kernel launches"),
        "{output:?}"
    );
}
