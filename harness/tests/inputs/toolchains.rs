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
