//! LLVM 23, from Debian's newest suite. `cargo xtask gate` runs this, since the download is large.

use crate::project;

#[test]
#[ignore = "downloads a release"]
fn its_modules_are_read_and_its_constants_are_the_same() {
    let project =
        project(&["float_spelling.c", "module_asm.c", "amdgpu_triple.cpp"]).with_installed("23");
    project.write(
        "streams.cpp",
        &format!("#include <iostream>\n{}", project::SIMPLE),
    );
    project
        .run("audit module_asm.c streams.cpp amdgpu_triple.cpp --toolchain clang-23")
        .exits(0)
        .says("3 cases: 3 passed")
        .says("the order of a CPU kernel's operations is not compared");
    let initializers = |toolchain| {
        let text = project
            .run(&format!(
                "show float_spelling.c --device x86_64 --toolchain {toolchain}"
            ))
            .exits(0)
            .text;
        Vec::from_iter(
            text.lines()
                .filter(|line| line.contains(" initializer = "))
                .map(String::from),
        )
    };
    assert!(initializers("clang-23").len() >= 12);
    assert_eq!(initializers("clang-23"), initializers("clang-22"));
}

#[test]
#[ignore = "downloads a release"]
fn offemit_writes_its_forms() {
    let project = project(&[]).with_installed("23");
    for (name, source) in [
        (
            "reductions.c",
            include_str!("../../../corpus/parallel/reductions_of_every_size.c"),
        ),
        ("debug.c", include_str!("../../../corpus/debug/region.c")),
        ("simple.c", project::SIMPLE),
    ] {
        project.write(name, source);
    }
    project.run("diff . --reference clang-23").exits(0);
}

#[test]
#[ignore = "downloads a release"]
fn its_programs_and_offemits_run_without_a_false_report() {
    let project = project(&["narrow_atomic.c"]).with_installed("23");
    project
        .run("diff narrow_atomic.c --run --contract-only --reference clang-23 --device x86_64 --device nvptx64")
        .exits(0)
        .says("1 case ran on a simulated");
    for (name, toolchain, source) in [
        (
            "link.cpp",
            "clang-23",
            include_str!("../../../corpus/variables/link_struct_members.cpp"),
        ),
        (
            "lambda.cpp",
            "clang-23",
            include_str!("../../../corpus/captures/lambda_object.cpp"),
        ),
        (
            "never.f90",
            "flang-23",
            include_str!("../../../corpus/fortran/if_false.f90"),
        ),
        (
            "member.f90",
            "flang-23",
            include_str!("../../../corpus/fortran/member_of_target.f90"),
        ),
    ] {
        let code = source.lines().filter(|line| !line.contains("@ "));
        project.write(name, &(Vec::from_iter(code).join("\n") + "\n"));
        project
            .run(&format!("audit {name} --toolchain {toolchain}"))
            .exits(0);
    }
}

#[test]
#[ignore = "downloads four releases"]
fn runs_are_bisected_from_release_14_on() {
    let project = project(&["stride_offset.c"]).with_installed("--runtime 14 16 19");
    let releases = "clang-14,clang-16,clang-17,clang-18,clang-19,clang-21,clang-22,clang-23";
    project
        .with_installed("17 18 21 23")
        .run(&format!(
            "bisect stride_offset.c --run --toolchains {releases}"
        ))
        .exits(0)
        .says("the result changes in clang-22")
        .says("it changes again by clang-23");
}
