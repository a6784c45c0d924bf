//! LLVM 23, from conda-forge. `cargo xtask gate` runs this, since the download is large.

use crate::project;

#[test]
#[ignore = "needs micromamba, mamba or conda"]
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
        .says("3 cases: 3 passed");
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
#[ignore = "needs micromamba, mamba or conda"]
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
