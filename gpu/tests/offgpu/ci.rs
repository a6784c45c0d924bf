//! What a project's CI needs: test runners, MPI, suppressions, and files for other programs.

use serde_json::{Value, json};

use crate::support::{Folder, OFFLOAD, Ran};

const PASSING: &str =
    "int main(void) {\n  int n = 0;\n#pragma omp target map(n)\n  n = 1;\n  return !n;\n}\n";
const TRAPPING: &str =
    "int main(void) {\n#pragma omp target\n  for (int i = 0; i < 2; i++) __builtin_trap();\n}\n";

fn built_from(source: &str) -> Folder {
    let folder = Folder::new();
    folder.write("x.c", source);
    folder.build("x.c", "-g");
    folder
}

fn json_in(folder: &Folder, name: &str) -> Value {
    serde_json::from_slice(&folder.read(name)).unwrap()
}

#[test]
fn an_openmp_program_must_launch_a_kernel() {
    let folder = built_from(PASSING);
    folder.run("clang-22 -fopenmp x.c -o on_host").exits(0);
    folder
        .run("cc -fopenmp -foffload=disable x.c -o by_gcc")
        .exits(0);
    folder.write("both", "./x && OMP_TARGET_OFFLOAD=disabled ./x; true");
    folder.write("Makefile", "all test:\n\t./on_host\n");
    for command in [
        "./on_host",
        "env OMP_TARGET_OFFLOAD=disabled ./x",
        "sh both",
        "make test",
    ] {
        folder.run(command).exits(1).says("error[no-launch]");
        folder.run(&format!("--allow-no-launch {command}")).exits(0);
    }
    folder
        .run("./by_gcc")
        .exits(1)
        .says("no kernel was launched");
    folder
        .run("--allow-no-launch env OMP_TARGET_OFFLOAD=default ./by_gcc")
        .exits(0);
    folder.run("make").exits(0);
    Ran::of(&mut folder.command_of("./x"))
        .exits(1)
        .says("start it with `offgpu run --`");
    folder.run("clang-22 -g x.c -o plain").exits(0);
    Ran::of(&mut folder.command_of("./plain"))
        .exits(0)
        .is_silent();
}

#[test]
fn a_process_sees_the_visible_devices() {
    let folder = built_from(
        &PASSING
            .replace("!n;", "omp_get_num_devices();")
            .replace("int main", "#include <omp.h>\nint main"),
    );
    folder.run("--devices 3 ./x").exits(3);
    for (list, count) in [("2,0", 2), ("1,7,0", 1)] {
        folder
            .run(&format!("--devices 3 env CUDA_VISIBLE_DEVICES={list} ./x"))
            .exits(count);
    }
    folder
        .run("env CUDA_VISIBLE_DEVICES= ./x")
        .fails()
        .says("error[no-launch]: a target region finds no device");
}

#[test]
fn ctest_blames_the_right_test_and_may_expect_a_crash() {
    let folder = Folder::built("host_faults.c", "-g");
    let tests = "add_test(stale ./x stale-device)\nadd_test(warned ./x lost-scratch)\n";
    folder.write("CTestTestfile.cmake", tests);
    let ran = folder.run("ctest");
    ran.fails().says("x stale-device (pid N)");
    assert!(
        ran.stdout.contains("1 tests failed out of 2") && ran.stdout.contains("1 - stale (Failed)")
    );
    // Only a runner's verdict counts, and only for a crash.
    folder.write(
        "CTestTestfile.cmake",
        format!("{tests}set_tests_properties(stale PROPERTIES WILL_FAIL ON)"),
    );
    folder.run("ctest").exits(1);
    let folder = built_from(TRAPPING);
    folder.write("piped", "./x | cat");
    folder.run("sh piped").exits(1);
    folder
        .run("not-22 --crash ./x")
        .exits(0)
        .says("error[trap]");
}

#[test]
fn lit_and_a_cleared_environment_keep_the_gpu() {
    let folder = built_from(PASSING);
    folder.run("env -i ./x").is_clean();
    folder
        .run("env LD_PRELOAD= LD_LIBRARY_PATH=/lib ./x")
        .is_clean();
    folder.write("lit.cfg.py", "import lit.formats\nconfig.suffixes = ['.test']\nconfig.test_format = lit.formats.ShTest()\n");
    folder.write("trap.c", TRAPPING);
    folder.write(
        "a.test",
        format!("RUN: clang-22 {OFFLOAD} -g %S/trap.c -o %t && not-22 --crash %t && %S/x"),
    );
    let ran = folder.run("/usr/lib/llvm-22/bin/lit a.test");
    ran.exits(0).says("2 kernel launches");
    ran.says(": 1 error\n");
}

#[test]
fn under_mpi_each_report_is_printed_once() {
    let folder = Folder::with("ranks.c");
    folder
        .run(&format!(
            "mpicc.mpich -cc=clang-22 {OFFLOAD} -g ranks.c -o x"
        ))
        .exits(0);
    folder.run("mpirun.mpich -n 2 ./x sound").is_clean();
    let ran = folder.run("mpirun.mpich -n 2 ./x stale");
    ran.exits(1)
        .says("(MPI rank ")
        .says("has the same stale-host-copy as rank")
        .says("| MPI_Allreduce(own");
    assert_eq!(ran.stderr.matches("error[stale-host-copy]").count(), 1);
    folder
        .run("mpirun.mpich -n 2 ./x device-address")
        .fails()
        .says("error[device-address]")
        .says("| MPI_Allreduce(sent");
    folder
        .run("mpirun.mpich -n 2 ./x in-place")
        .exits(1)
        .says("error[stale-host-copy]")
        .says("| MPI_Allreduce(MPI_IN_PLACE");
    let ran = folder.run("mpirun.mpich -n 2 ./x broadcast");
    ran.exits(1)
        .says("(MPI rank 0")
        .says("| MPI_Bcast(")
        .says(": 1 error\n");
}

#[test]
fn the_guides_project_has_its_stale_copy() {
    let folder = Folder::new();
    let source = include_str!("../../../docs/ring/ring.c");
    folder.write(
        "CMakeLists.txt",
        include_str!("../../../docs/ring/CMakeLists.txt"),
    );
    folder.write("ring.c", source);
    folder
        .run("cmake -DCMAKE_C_COMPILER=clang-22 -DCMAKE_BUILD_TYPE=Debug .")
        .exits(0);
    folder.run("cmake --build .").exits(0);
    folder
        .run("ctest")
        .fails()
        .says("error[stale-device-copy]")
        .says("after the host's write at ring.c:19 ");
    let update = "IGNORE);\n#pragma omp target update to(heat[0 : 1])\n";
    folder.write("ring.c", source.replace("IGNORE);\n", update));
    folder.run("cmake --build .").exits(0);
    folder.run("ctest").is_clean();
}

#[test]
fn suppressions_match_by_each_field_and_can_be_saved() {
    let folder = Folder::built("host_faults.c", "-g");
    let run = |fields: &str| {
        folder.write(
            "s.toml",
            format!("\u{feff}version = 1\r\n[[suppress]]\r\n{fields}"),
        );
        folder.run("--suppressions s.toml ./x stale-device")
    };
    for (field, matching, other) in [
        ("check", "stale-*", "data-race"),
        ("kernel", "total", "main"),
        ("function", "main", "fill"),
        ("file", "host_faults.c", "faults.c"),
        ("variable", "a", "b"),
    ] {
        run(&format!("{field} = '{matching}'"))
            .exits(0)
            .says(": 1 suppressed report\n");
        run(&format!("{field} = '{other}'"))
            .exits(1)
            .says("warning[unused-suppression]");
    }
    run("check = 'stale'")
        .exits(125)
        .says("names the check `stale`");
    run("reason = 'why'")
        .exits(125)
        .says("would match everything");
    run("line = 3").exits(125).says("unknown field `line`");

    folder.write(
        "s.toml",
        "version = 1\n[[suppress]]\ncheck = 'trap'\nreason = 'kept'\n",
    );
    folder
        .run("--save-suppressions s.toml ./x stale-device")
        .exits(0);
    insta::assert_snapshot!(String::from_utf8(folder.read("s.toml")).unwrap(), @r#"
    version = 1

    [[suppress]]
    check = "stale-device-copy"
    function = "total"
    file = "host_faults.c"
    variable = "a"

    [[suppress]]
    check = "trap"
    reason = "kept"
    "#);
    folder
        .run("--suppressions s.toml ./x stale-device")
        .exits(0);
    folder.run("--suppressions s.toml ./x stale-host").exits(1);
    folder
        .run("--skip-check stale-host-copy ./x stale-host")
        .is_clean_without(&["stale-host-copy (--skip-check)"]);
}

#[test]
fn one_variables_suppression_hides_no_other_on_its_line() {
    let folder = built_from(
        "int main(void) {\n  int a = 0, b = 0;\n#pragma omp target teams distribute parallel for map(a, b)\n\
         for (int i = 0; i < 99; i++) a += i, b += i;\n}\n",
    );
    folder.write("s.toml", "version = 1\n[[suppress]]\nvariable = 'a'\n");
    folder
        .run("--suppressions s.toml ./x")
        .exits(1)
        .says("byte 0 of `b`");
}

#[test]
fn a_kernel_goes_on_after_an_excused_overrun() {
    let folder = built_from(
        "int main(void) {\n  int v[99] = {0};\n#pragma omp target teams distribute parallel for map(v[0 : 97])\n\
         for (int i = 0; i < 99; i++) v[i] += 4;\n  return v[96] + v[97];\n}\n",
    );
    folder.run("./x").says("error[out-of-bounds]");
    folder.write("s.toml", "version = 1\n[[suppress]]\nvariable = 'v'\n");
    folder.run("--suppressions s.toml ./x").exits(4);
    folder.run("--skip-check out-of-bounds ./x").exits(4);
}

#[test]
fn reports_for_other_programs() {
    let folder = Folder::with("host_faults.c");
    folder.write("a <&% b.c", folder.read("host_faults.c"));
    Ran::of(
        folder
            .command(&format!("run clang-22 {OFFLOAD} -g -o x"))
            .arg("a <&% b.c"),
    )
    .exits(0);
    let mut command =
        folder.command("run --report r.json --report r.XML --report r.sarif ./x stale-device");
    Ran::of(command.env("GITHUB_ACTIONS", "true"))
        .exits(1)
        .says("\n::error file=a <&%25 b.c,line=25,title=offgpu stale-device-copy::a kernel reads");

    let report = &json_in(&folder, "r.json")["reports"][0];
    assert_eq!(report["variable"], "a[0:N]");
    assert_eq!(report["process"]["command"], json!(["./x", "stale-device"]));
    let roles = report["steps"]
        .as_array()
        .unwrap()
        .iter()
        .map(|step| &step["role"]);
    assert!(roles.eq(["launched", "host write", "mapped"]));

    let result = &json_in(&folder, "r.sarif")["runs"][0]["results"][0];
    let location = &result["locations"][0]["physicalLocation"];
    assert_eq!(
        json!([
            result["ruleId"],
            result["level"],
            location["artifactLocation"]["uri"],
            location["region"]["startLine"]
        ]),
        json!(["stale-device-copy", "error", "a%20%3C%26%25%20b.c", 25])
    );
    let query = "concat(//testsuite/@failures, ' ', //testcase/@name, ' ', contains(//failure, 'a <&% b.c:25'))";
    Ran::of(
        folder
            .command_of("xmllint")
            .args(["--xpath", query, "r.XML"]),
    )
    .prints("1 ./x stale-device true\n");
}

#[test]
fn the_profile_has_launches_waste_and_what_never_ran() {
    let folder = Folder::built("wasteful.c", "-g");
    folder
        .run("--profile p.json --profile p.html --profile p.info ./x")
        .is_clean();
    let profile = json_in(&folder, "p.json");
    let rows = profile["rows"].as_array().unwrap();
    let transfers = rows.iter().filter(|row| row["direction"].is_string());
    let transfers = transfers.map(|row| {
        json!([
            row["variable"],
            row["direction"],
            row["count"],
            row["waste"]
        ])
    });
    assert_eq!(
        Value::from_iter(transfers),
        json!([
            ["scratch", "to the device", 3, { "unused": 3 }],
            ["table", "to the device", 3, { "duplicate": 2 }],
            ["sum", "to the device", 1, null],
            ["kept", "to the device", 1, null],
            ["kept", "to the host", 1, { "round trip": 1 }],
            ["sum", "to the host", 1, null],
        ])
    );
    let launch = rows.iter().find(|row| row["kernel"].is_string()).unwrap();
    assert_eq!(
        json!([
            launch["mode"],
            launch["count"],
            launch["teams_asked"],
            launch["teams"],
            launch["threads"]
        ]),
        json!(["SPMD", 3, 2, 2, 32])
    );
    assert!(launch["instructions"].as_u64() > Some(300));
    assert_eq!(
        profile["timelines"][0]["events"].as_array().unwrap().len(),
        14
    );
    assert_eq!(
        profile["kernels_never_run"][0]["kernel"],
        "the target region at line 15 of main"
    );
    let lcov = String::from_utf8(folder.read("p.info")).unwrap();
    assert!(
        ["DA:7,300\n", "DA:9,0\n", "DA:16,0\n"]
            .iter()
            .all(|line| lcov.contains(line)),
        "{lcov}"
    );
    let page = String::from_utf8(folder.read("p.html")).unwrap();
    assert!(page.contains("<b>2 of 3</b>kernels ran") && page.contains("2 duplicate"));
    folder
        .run("--profile p.txt ./x")
        .exits(125)
        .says("must end in .html, .json or .info");
}
