//! GCC, of which only the programs can be checked.

use crate::project::{Project, SIMPLE};

/// GCC's program prints 2, and clang's 1.
const DIFFERS: &str = r#"#include <stdio.h>
int main(void) {
  int x = 0;
#pragma omp target map(x)
#ifdef __clang__
  x = 1;
#else
  x = 2;
#endif
  printf("%d\n", x);
}
"#;

/// Only clang's program launches its kernel.
const STAYS_ON_HOST: &str = "int main(void) {
#ifdef __clang__
#pragma omp target
#endif
  ;
}
";

const FORTRAN: &str =
    "k = 1\n!$omp target map(k)\nk = k + 1\n!$omp end target\nprint '(i0)', k\nend\n";

/// GCC maps all of `*this` for the region, though a part of it is mapped already.
const MEMBER: &str = "struct S { int v[2] = {1, 2}; void f() {
#pragma omp target data map(v[1:1])
#pragma omp target map(v[1:1])
  v[1] = 12;
} };
int main() { S().f(); }
//@ run
";

#[test]
fn its_runs_are_compared_on_the_gpu() {
    let project = Project::with(&[
        ("same.c", SIMPLE),
        ("same.f90", FORTRAN),
        ("differs.c", DIFFERS),
        ("host.c", STAYS_ON_HOST),
    ]);
    let against_gcc = |file: &str| project.run(&format!("diff {file} --run --reference gcc-12"));
    against_gcc("same.c")
        .exits(0)
        .says("1 case ran on a simulated");
    against_gcc("differs.c").exits(1).says("-2\n").says("+1\n");
    against_gcc("host.c").exits(1).says("+launch ");
    project
        .run("diff same.f90 --run --reference gfortran-12 --candidate flang-22")
        .exits(0);
    project
        .run("diff same.c --reference gcc-12")
        .exits(2)
        .says("gcc-12 writes no LLVM IR");
}

#[test]
fn an_applications_kernels_must_be_its_own() {
    let project = Project::with(&[("app/x.c", DIFFERS)]);
    let with_compiler = |compiler: &str| {
        let build = format!("{compiler} -fopenmp -c x.c && $CC -fopenmp x.o -o x\n");
        project.write("app/build", &build);
        let mut command =
            project.command("diff app --app-run ./x --reference gcc-12 --candidate gcc-12");
        let output = command.args(["--app-build", "sh build"]).output().unwrap();
        (
            output.status.code(),
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned(),
        )
    };
    let (status, said) = with_compiler("$CC");
    assert_eq!(status, Some(0), "{said}");
    let (status, said) = with_compiler("gcc-12 -foffload=nvptx-none");
    assert!(
        status == Some(2) && said.contains("which the toolchain did not compile"),
        "{said}"
    );
}

#[test]
fn its_fault_is_bisected_and_exported() {
    let project = Project::with(&[("member.cpp", MEMBER)]);
    project
        .run("bisect member.cpp --run --toolchains offemit,gcc-12")
        .exits(0)
        .says("the result changes in gcc-12");
    project
        .run("export member.cpp --run --toolchain gcc-12 -o out")
        .exits(0)
        .says("the test fails with gcc-12");
    assert!(
        project
            .read("out/report.md")
            .contains("gcc -fopenmp -foffload=nvptx-none")
    );
}

#[test]
fn it_is_fuzzed_by_its_runs() {
    let project = Project::with(&[]);
    project
        .run("fuzz --toolchain gcc-12 --profile entries --seed 3 --count 1 --tests 1 --out found")
        .exits(0)
        .says("gcc-12: 1 of 1 test passed");
    project
        .run("fuzz --toolchain gcc-12 --no-run --out found")
        .exits(2)
        .says("writes no LLVM IR");
}
