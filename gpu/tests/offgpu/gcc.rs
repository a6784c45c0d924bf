//! GCC's programs, with OpenMP and with OpenACC.

use crate::support::Folder;

fn built(compiler: &str, name: &str, flags: &str) -> Folder {
    let name = format!("gcc/{name}");
    let folder = Folder::with(&name);
    let offload = "-foffload=nvptx-none -foffload-options=-latomic -no-pie";
    folder
        .run(&format!("{compiler} {offload} {flags} {name} -o x"))
        .exits(0)
        .is_silent();
    folder
}

#[test]
fn each_check_of_a_kernel_is_sound_and_sharp() {
    for level in ["-O0", "-O2"] {
        let folder = built("gcc-12", "faults.c", &format!("-fopenmp -g {level}"));
        folder
            .run("./x")
            .exits(0)
            .prints("4950 4950 100\n")
            .says("no errors; not checked: stale copies");
        for (fault, check) in [
            ("overrun", "error[out-of-bounds]"),
            ("race", "error[data-race]"),
            ("narrow", "error[data-race]"),
            ("unwritten", "error[uninitialized]"),
            ("host", "error[host-address]"),
        ] {
            let ran = folder.run(&format!("./x {fault}"));
            ran.fails().says(check).says("faults.c:");
        }
    }
}

#[test]
fn openacc_is_checked_too() {
    let folder = built("gcc-12", "openacc.c", "-fopenacc -g");
    folder.run("./x").exits(0).prints("4950\n");
    folder.run("./x past").fails().says("error[out-of-bounds]");
}

#[test]
fn cxx_and_fortran_run() {
    let folder = built("g++-12", "vector.cpp", "-fopenmp");
    folder.run("./x").exits(0).prints("10\n");
    for model in ["-fopenmp", "-fopenacc"] {
        let folder = built("gfortran-12", "sum.f90", model);
        folder.run("./x").exits(0).prints("385 55\n");
    }
}
