//! A compile is reused only while nothing that it depends on has changed.

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use crate::project::{Project, SIMPLE};

const WITH_HEADERS: &str = "\
#include <size.h>
#define COMPUTED <computed.h>
#include COMPUTED
#if __has_include(<extra/optional.h>)
#error the optional header is there
#endif
int values[SIZE];
void fill(void) {
#pragma omp target map(from : values)
  values[0] = 1;
}
";

/// One candidate compile and one reference compile.
const DIFF: &str = "diff x.c -v --device x86_64";

fn with_headers() -> Project {
    Project::with(&[
        ("x.c", WITH_HEADERS),
        ("late/size.h", "#define SIZE 4\n"),
        ("late/computed.h", ""),
    ])
}

fn reused(number: usize) -> String {
    format!("{number} of 2 compiles came from the cache")
}

fn entries(project: &Project) -> Vec<PathBuf> {
    let files = fs::read_dir(project.cache().join("pairs")).unwrap();
    files.map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn each_change_to_the_inputs_is_a_miss_for_clang_and_for_offemit() {
    let project = with_headers();
    let diff = format!("{DIFF} -- -I{} -Ilate", project.path("early").display());
    project.run(&diff).exits(0).says(&reused(0));
    project.run(&diff).exits(0).says(&reused(2));

    // The same size and time of modification.
    let header = project.path("late/size.h");
    let modified = header.metadata().unwrap().modified().unwrap();
    project.write("late/size.h", "#define SIZE 5\n");
    fs::File::open(header)
        .unwrap()
        .set_modified(modified)
        .unwrap();
    project.run(&diff).exits(0).says(&reused(0));

    // The same text under a new inode, which is part of each kernel's name.
    project.write("copy", WITH_HEADERS);
    fs::rename(project.path("copy"), project.path("x.c")).unwrap();
    project.run(&diff).exits(0).says(&reused(0));

    for newcomer in ["early/size.h", "early/computed.h", "late/extra/optional.h"] {
        project.run(&diff).exits(0).says(&reused(2));
        project.write(newcomer, "#error the optional header is there\n");
        project
            .run(&diff)
            .exits(2)
            .says("the optional header is there");
        fs::remove_file(project.path(newcomer)).unwrap();
        project.run(&diff).exits(0).says(&reused(0));
    }
    project.run(&format!("{diff} -DNEW")).says(&reused(0));
    let output = project
        .command(&diff)
        .env("NEW_CODE_GENERATOR", "1")
        .output()
        .unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains(&reused(0)));
}

#[test]
fn a_rebuilt_library_is_a_miss_even_behind_offemit() {
    let project = Project::with(&[("x.c", SIMPLE), ("lib/.keep", "")]);
    // clang loads this library, and offemit itself does not.
    let build = || {
        let zlib = Command::new("clang-22")
            .arg("-print-file-name=libz.so.1")
            .output()
            .unwrap();
        fs::copy(
            str::from_utf8(&zlib.stdout).unwrap().trim_end(),
            project.path("lib/libz.so.1"),
        )
        .unwrap();
    };
    let diff = || {
        let output = project
            .command(DIFF)
            .env("LD_LIBRARY_PATH", project.path("lib"))
            .output()
            .unwrap();
        String::from_utf8(output.stderr).unwrap()
    };
    build();
    assert!(diff().contains(&reused(0)));
    assert!(diff().contains(&reused(2)));
    build();
    assert!(diff().contains(&reused(0)));
}

#[test]
fn what_cannot_be_told_is_not_kept() {
    let project = Project::with(&[("x.c", &format!("{SIMPLE}char *when = __DATE__;\n"))]);
    project.run(DIFF).says(&reused(0));
    project.run(DIFF).says(&reused(0));

    // A script may run anything.
    project.write("x.c", SIMPLE);
    project.patch_clang("");
    let diff = format!("{DIFF} --candidate ./patched");
    project.run(&format!("{diff} --no-cache")).exits(0);
    assert!(entries(&project).is_empty());
    project.run(&diff).exits(0);
    project.run(&diff).exits(0).says(&reused(1));
}

#[test]
fn a_source_with_omp_h_is_kept_and_so_is_a_crash() {
    let project = Project::with(&[
        ("x.c", &format!("#include <omp.h>\n{SIMPLE}")),
        (
            "crash.cpp",
            "auto work = [] {\n#pragma omp target\n{}\n};\nvoid f() { work(); }\n",
        ),
    ]);
    let crash = "diff crash.cpp -v --device x86_64 --candidate clang-22 --reference clang-19";
    for command in [DIFF, crash] {
        project.run(command).says(&reused(0));
        project.run(command).says(&reused(2));
    }
    project.run(crash).says("crashed");
}

#[test]
fn a_sanitizer_reruns_what_is_cached() {
    let project = Project::with(&[("x.c", SIMPLE)]);
    project.run(DIFF).exits(0);
    // Without a log of its own, valgrind's check would be skipped.
    let ran = project.run(&format!("{DIFF} --sanitize valgrind --timeout 120"));
    ran.exits(0)
        .says(&reused(2))
        .says("ran the candidate under valgrind");
}

#[test]
fn a_damaged_entry_is_a_miss() {
    let project = Project::with(&[("x.c", SIMPLE)]);
    project.run(DIFF).exits(0);
    let damages: [fn(&mut Vec<u8>); 4] = [
        |bytes| bytes.clear(),
        |bytes| bytes.truncate(bytes.len() - 1),
        |bytes| bytes[100] ^= 1,
        |bytes| *bytes.iter_mut().nth_back(200).unwrap() ^= 1,
    ];
    for damage in damages {
        for entry in entries(&project) {
            let mut bytes = fs::read(&entry).unwrap();
            damage(&mut bytes);
            fs::write(entry, bytes).unwrap();
        }
        project.run(DIFF).exits(0).says(&reused(0));
    }
    project.run(DIFF).exits(0).says(&reused(2));
}

#[test]
fn runs_share_it_and_may_be_killed() {
    let project = Project::with(&[("a.c", SIMPLE), ("b.c", SIMPLE), ("tmp/.keep", "")]);
    let start = || {
        let mut command = project.command("diff . --device x86_64");
        command
            .env("TMPDIR", project.path("tmp"))
            .stdout(Stdio::null())
            .spawn()
            .unwrap()
    };
    let [mut killed, mut one, mut other] = [start(), start(), start()];
    while !project.cache().join("pairs").is_dir() || entries(&project).is_empty() {
        assert!(
            one.try_wait()
                .unwrap()
                .is_none_or(|_| !entries(&project).is_empty())
        );
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
    killed.kill().unwrap();
    killed.wait().unwrap();
    assert!(one.wait().unwrap().success() && other.wait().unwrap().success());
    project
        .run("diff a.c b.c --device x86_64 -v")
        .exits(0)
        .says("4 of 4 compiles");
}

#[test]
fn the_oldest_files_go_when_it_is_full() {
    let project = Project::with(&[("x.c", SIMPLE)]);
    let leftover = project.cache().join("pairs/.tmpleft");
    fs::create_dir(project.cache().join("pairs")).unwrap();
    fs::write(&leftover, vec![0; 1 << 20]).unwrap();
    let limited = |limit| {
        project
            .command(DIFF)
            .env("OFFCHECK_CACHE_MB", limit)
            .output()
            .unwrap()
    };
    assert!(limited("1").status.success());
    assert!(!leftover.exists());
    project.run(DIFF).says(&reused(2));
    assert_eq!(limited("1GB").status.code(), Some(2));
}

#[test]
fn a_program_is_rebuilt_only_when_its_inputs_change_and_always_runs() {
    let project = Project::with(&[("status.h", "#define STATUS 0\n")]);
    let log = project.path("runs");
    let body = format!(
        r#"FILE *log = fopen("{}", "a"); fputc('.', log); return STATUS"#,
        log.display()
    );
    project.write(
        "x.c",
        &format!(
            "#include <stdio.h>\n#include \"status.h\"\n{}",
            SIMPLE.replace("return seen != 3", &body)
        ),
    );
    let diff = |flags: &str| project.run(&format!("{DIFF} --run {flags}"));
    let programs = |number| format!("{number} of 2 programs came from the cache");
    diff("").exits(0).says(&programs(0));
    diff("").exits(0).says(&programs(2));
    assert_eq!(project.read("runs"), "....");
    project.write("status.h", "#define STATUS 7\n");
    diff("")
        .exits(2)
        .says(&programs(0))
        .says("exited with status 7");

    // A folder of the user's libraries could change unseen.
    diff("-- -L.").says(&programs(0));
    diff("-- -L.").says(&programs(0));
}

#[test]
fn a_module_file_that_changes_or_appears_is_a_miss_for_flang() {
    let source = "subroutine fill\nuse sizes\ninteger :: a(n)\n!$omp target map(from: a)\na(1) = 1\n!$omp end target\nend\n";
    let project = Project::with(&[("x.f90", source)]);
    let module = |folder: &str, size: usize| {
        let text = format!("module sizes\ninteger, parameter :: n = {size}\nend\n");
        project.write(&format!("{folder}/sizes.f90"), &text);
        let mut flang = Command::new("flang-22");
        flang.args(["-fsyntax-only", "sizes.f90"]);
        assert!(
            flang
                .current_dir(project.path(folder))
                .status()
                .unwrap()
                .success()
        );
    };
    let reuses = |number: usize| {
        let early = project.path("early");
        project
            .run(&format!(
                "audit x.f90 -v --device x86_64 -- -I{} -Ilate",
                early.display()
            ))
            .exits(0)
            .says(&format!("{number} of 1 compiles came from the cache"));
    };
    for (folder, size) in [("late", 4), ("late", 5), ("early", 6), (".", 7)] {
        module(folder, size);
        reuses(0);
        reuses(1);
    }

    // Flang does not say what it included.
    project.write("empty.h", "");
    project.write(
        "x.f90",
        &source.replace("sizes\n", "sizes\ninclude 'empty.h'\n"),
    );
    reuses(0);
    reuses(0);
}

#[test]
fn a_program_for_the_gpu_is_rebuilt_for_another_simulator() {
    let source = "program p\nk = 1\n!$omp target map(k)\nk = 0\n!$omp end target\nif (k /= 0) stop 1\nend\n!@ run\n";
    let project = Project::with(&[("x.f90", source), ("x.c", &format!("{SIMPLE}//@ run\n"))]);
    // offcheck takes the programs that lie beside it.
    let install = |name: &str| {
        let built = Path::new(env!("CARGO_BIN_EXE_offcheck")).with_file_name(name);
        let copy = Command::new("cp")
            .arg(built)
            .arg(project.path(name))
            .status();
        assert!(copy.unwrap().success());
    };
    let reuses = |number: usize| {
        let output = Command::new(project.path("offcheck"))
            .current_dir(project.path(""))
            .env("OFFCHECK_CACHE_DIR", project.cache())
            .args(["test", "x.c", "x.f90", "-v", "--device", "nvptx64"])
            .output()
            .unwrap();
        let words = format!("{number} of 3 programs came from the cache");
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.success() && said.contains(&words),
            "{output:?}"
        );
    };
    ["offcheck", "offemit", "offgpu"]
        .into_iter()
        .for_each(install);
    reuses(0);
    reuses(3);
    install("offgpu");
    reuses(0);
}

#[test]
fn a_program_is_linked_again_when_a_library_may_have_changed() {
    let source = "//@ run\nint answer(void);\nint main(void) {\n int x = answer();\n#pragma omp target map(x)\n x++;\n return x != 43;\n}\n";
    let project = Project::with(&[("x.c", source)]);
    let folder = project.path("").display().to_string();
    for (answer, status) in [(42, 0), (7, 1)] {
        project.write(
            "answer.c",
            &format!("int answer(void) {{ return {answer}; }}\n"),
        );
        let mut build = Command::new("sh");
        build.args(["-c", "cc -c answer.c && ar rc libanswer.a answer.o"]);
        assert!(build.current_dir(&folder).status().unwrap().success());
        project
            .run_with(
                &[("LIBRARY_PATH", &folder)],
                "test x.c --toolchain clang-22 --device x86_64 -- -lanswer",
            )
            .exits(status);
    }
}
