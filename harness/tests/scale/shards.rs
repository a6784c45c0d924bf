//! `--shard`, `merge`, `--failed` and `--bisect-run`.

use crate::{SIZED, json, project::SIMPLE, widened};

const DIFF: &str = "diff . --candidate ./patched --device x86_64";

#[test]
fn merged_shards_are_the_unsharded_report() {
    let project = widened(&[
        ("a.c", SIZED),
        ("b/c.c", SIMPLE),
        ("b/d.c", SIZED),
        ("e.c", "int broken(\n"),
        ("f.c", &format!("// offcheck: misspelt\n{SIMPLE}")),
    ]);
    let reports = |name: &str| {
        ["json", "xml", "html"]
            .map(|end| format!("--report out/{name}.{end}"))
            .join(" ")
    };
    let whole = project
        .run(&format!("{DIFF} {}", reports("whole")))
        .exits(1);
    // More shards than cases, and options that change nothing.
    for shard in 1..=6 {
        project
            .run(&format!(
                "{DIFF} -j{shard} --shard {shard}/6 --report {shard}.json"
            ))
            .says(&format!("shard {shard}/6"));
    }
    let merged = project.run(&format!(
        "merge 6.json 2.json 1.json 4.json 3.json 5.json {}",
        reports("merged")
    ));
    assert_eq!(merged.exits(1).text, whole.text);
    for end in ["json", "xml", "html"] {
        assert_eq!(
            project.read(&format!("out/merged.{end}")),
            project.read(&format!("out/whole.{end}"))
        );
    }
    assert_eq!(json(&project, "2.json")["outcomes"][0]["case"], "./b/c.c");
}

#[test]
fn merge_refuses_what_is_not_one_whole_run() {
    let project = widened(&[("a.c", SIMPLE), ("b.c", SIMPLE)]);
    let second = |options: &str| {
        project
            .run(&format!("{DIFF} --shard 2/2 --report 2.json {options}"))
            .exits(0)
    };
    let merge = || project.run("merge 1.json 2.json");
    project
        .run(&format!("{DIFF} --shard 1/2 --report 1.json"))
        .exits(0);
    project
        .run("merge 1.json")
        .exits(2)
        .says("shard 2/2 is missing");
    project
        .run("merge 1.json 1.json")
        .exits(2)
        .says("given twice");
    second("");
    merge().exits(0).says("2 cases: 2 passed");
    second("-- -O2");
    merge().exits(2).says("their commands are");
    project.patch_clang(": rebuilt");
    second("");
    merge().exits(2).says("different builds of ./patched");
    project.write("a.c", SIZED);
    second("");
    merge().exits(2).says("their cases differ");

    let report = project.read("1.json");
    project.write(
        "2.json",
        &report.replace("\"version\": 1,", "\"version\": 2,"),
    );
    merge().exits(2).says("it has version 2");
    project.write("2.json", &report[..report.len() / 2]);
    merge().exits(2).says("cannot read 2.json");
    project
        .run(&format!("{DIFF} --shard 0/2"))
        .exits(2)
        .says("I from 1 to N");
}

#[test]
fn merge_refuses_shards_from_different_headers() {
    let case = format!("#include <value.h>\n{SIMPLE}");
    let project = widened(&[
        ("a.c", &case),
        ("b.c", SIMPLE),
        ("include/value.h", "#include \"inner.h\"\n"),
    ]);
    let shard = |index: usize, header: &str| {
        project.write("include/inner.h", header);
        project
            .run(&format!(
                "{DIFF} --shard {index}/2 --report {index}.json -- -Iinclude"
            ))
            .exits(0);
    };
    shard(1, "int old;");
    shard(2, "int old;");
    project.run("merge 1.json 2.json").exits(0);
    shard(2, "int new;");
    project
        .run("merge 1.json 2.json")
        .exits(2)
        .says("the headers");
}

#[test]
fn failed_keeps_a_failure_until_the_same_checks_pass() {
    let on_gpu = SIZED.replace("#ifdef WIDE", "#if defined(WIDE) && defined(__NVPTX__)");
    let project = widened(&[
        ("gpu.c", &on_gpu),
        ("run.c", &SIMPLE.replace("!= 3", "!= 4")),
    ]);
    let diff = |rest: &str| project.run(&format!("diff . --candidate ./patched {rest}"));
    diff("--filter gpu").exits(1);
    diff("--filter run --run").exits(2);
    diff("--device x86_64").exits(0);
    diff("--failed")
        .exits(1)
        .says("2 cases: 1 passed, 1 failed");
}

#[test]
fn failed_reruns_the_last_failures() {
    let project = widened(&[("bad.c", SIZED), ("good.c", SIMPLE)]);
    let failed = format!("{DIFF} --failed");
    project
        .run(&failed)
        .exits(2)
        .says("none of these cases failed");
    project
        .run(DIFF)
        .exits(1)
        .says("2 cases: 1 passed, 1 failed");
    project.run(&format!("{DIFF} --filter good")).exits(0);
    project.run(&failed).exits(1).says("1 case: 1 failed");
    project.write("bad.c", SIMPLE);
    project.run(&failed).exits(0).says("1 case: 1 passed");
    project.run(&failed).exits(2);
}

#[test]
fn bisect_run_has_gits_statuses() {
    let project = widened(&[("bad.c", SIZED), ("good.c", SIMPLE)]);
    let diff = |rest: &str| project.run(&format!("diff --bisect-run --device x86_64 {rest}"));
    diff("good.c --candidate ./patched").exits(0);
    diff("bad.c --candidate ./patched").exits(1);
    diff("bad.c --candidate ./not-built").exits(125);
    diff("bad.c --candidat ./patched").exits(128);
    project
        .run("test good.c --bisect-run --candidate ./not-built")
        .exits(125);
}
