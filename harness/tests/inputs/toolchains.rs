//! Listing toolchains, and finding those that were installed.

use crate::{project::Project, shell};

#[test]
fn says_what_each_can_do() {
    let project = Project::with(&[]);
    project.patch_clang("case \"$*\" in *amdgcn*) exit 1;; esac");
    let text = project
        .run("toolchains clang-16 ./patched flang-22")
        .exits(0)
        .text;
    let rows: Vec<_> = text
        .lines()
        .map(|row| row.split_whitespace().collect::<Vec<_>>().join(" "))
        .collect();
    assert!(
        rows[1].starts_with("clang-16 16 x86_64 nvptx64 amdgcn nvptx ppc64le i386 no"),
        "{text}"
    );
    assert!(
        rows[2].starts_with(
            "./patched 22 x86_64 nvptx64 nvptx ppc64le i386 x86_64 nvptx64(simulated)"
        ),
        "{text}"
    );
    // flang's programs do not link for the x86_64 device.
    let (before, _) = rows[3].split_once(" nvptx64(simulated)").expect(&text);
    assert!(
        before.starts_with("flang-22") && !before.ends_with("x86_64"),
        "{text}"
    );
}

#[test]
fn only_a_complete_installation_is_found() {
    let project = Project::with(&[]);
    let prefix = "data/offcheck/toolchains/clang-98";
    let unpack = || {
        shell(
            &project,
            &format!("mkdir -p {prefix}/bin; ln -s \"$(command -v clang-19)\" {prefix}/bin/clang"),
        )
    };
    unpack();
    let run = |arguments| {
        let mut command = project.command(arguments);
        command
            .env("XDG_DATA_HOME", project.path("data"))
            .env("PATH", project.path("empty"));
        let output = command.output().unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    assert!(run("toolchains clang-98").contains("is not on PATH"));
    assert!(run("toolchains install 98").contains("needs micromamba, mamba or conda"));
    assert!(run("toolchains install ../98").contains("expected a release"));
    unpack();
    project.write(&format!("{prefix}/.offcheck-complete"), "");
    let listed = run("toolchains install 98");
    assert!(listed.contains("\nclang-98 "), "{listed}");
}

#[test]
fn an_installation_goes_on_after_a_release_that_fails() {
    let installer = r#"#!/bin/sh
case "$8" in
  *=98) /bin/mkdir -p "$7/bin" && /bin/ln -s "$CLANG" "$7/bin/clang";;
  *) echo "nothing provides $8"; exit 1;;
esac
"#;
    let project = Project::with(&[("installer", installer)]);
    shell(
        &project,
        "mkdir bin; cp installer bin/micromamba; chmod +x bin/micromamba",
    );
    let clang = shell(&project, "command -v clang-19");
    let path = project.path("bin").display().to_string();
    project
        .run_with(
            &[("PATH", &path), ("CLANG", clang.trim())],
            "toolchains install 97 98 flang-99",
        )
        .exits(2)
        .says("\nclang-98 ")
        .says("cannot install clang-97")
        .says("nothing provides flang=99")
        .says("2 of 3 failed: clang-97, flang-99");
}
