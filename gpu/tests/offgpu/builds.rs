//! Build systems, and toolchains with a device runtime of their own.

use std::process::Command;

use crate::support::{
    Folder, HOST_ACCESSES, HOST_ENDS, HOST_HEAP, OFFLOAD, PRIVATE_ENDS, Ran, VALUES,
};

/// Both units use the runtime's state.
const LIBRARY: &str = "#include <omp.h>\n#pragma omp declare target\nint base = 8;\n\
    int add(int n) { return base + n + omp_get_num_threads(); }\n#pragma omp end declare target\n";
const PROGRAM: &str = "#pragma omp declare target\nint add(int);\n#pragma omp end declare target\n\
    int main(void) {\n  int n = 2;\n#pragma omp target parallel num_threads(32) map(n)\n\
    #pragma omp single\n  n = add(n);\n  return n != 42;\n}\n";

fn two_units() -> Folder {
    let folder = Folder::new();
    folder.write("add.c", LIBRARY);
    folder.write("main.c", PROGRAM);
    folder
}

#[test]
fn make_links_an_archive_with_and_without_lto() {
    let folder = two_units();
    for lto in ["", "-foffload-lto"] {
        folder.write("Makefile", format!(
            "CC = clang-22\nCFLAGS = {OFFLOAD} -O2 {lto}\n\
             check: main.o add.o\n\tar rc libadd.a add.o\n\t$(CC) $(CFLAGS) main.o -L. -ladd -o x\n\t./x\n"
        ));
        folder
            .run("make --always-make")
            .is_clean_without(&[HOST_ACCESSES])
            .says("1 kernel launch");
    }
}

#[test]
fn cmake_builds_a_test_that_ctest_fails() {
    let folder = Folder::with("missing_reduction.c");
    folder.write(
        "CMakeLists.txt",
        format!(
            "cmake_minimum_required(VERSION 3.20)\nproject(x C)\nenable_testing()\n\
         set(CMAKE_C_FLAGS \"{OFFLOAD}\")\nadd_executable(x missing_reduction.c)\nadd_test(x x)\n"
        ),
    );
    folder.run("cmake -DCMAKE_C_COMPILER=clang-22 .").exits(0);
    folder.run("cmake --build .").exits(0);
    folder
        .run("--check addresses ctest")
        .is_clean_without(&[VALUES, PRIVATE_ENDS]);
    folder.run("ctest").exits(8).says("data-race");
}

#[test]
fn a_function_that_no_unit_defines_is_named() {
    two_units()
        .run(&format!("clang-22 {OFFLOAD} main.c"))
        .exits(1)
        .says("undefined reference to `add`");
}

#[test]
fn the_gpu_poses_as_the_architecture_of_the_program() {
    let folder = two_units();
    folder
        .run("clang-22 -fopenmp --offload-arch=sm_90 main.c add.c -o x")
        .exits(0);
    folder
        .run("./x")
        .is_clean_without(&[HOST_ACCESSES, PRIVATE_ENDS]);
    // The region must not fall back to the host, and pass there.
    folder
        .run("--arch sm_70 ./x")
        .fails()
        .says("no kernel was launched");
}

/// A release with its own device runtime.
struct Release<'f> {
    folder: &'f Folder,
    number: u32,
}

impl<'f> Release<'f> {
    /// Its packages conflict with release 22's, so they are unpacked where offcheck would put them.
    fn unpack(folder: &'f Folder, number: u32) -> Self {
        let root = format!("offcheck/toolchains/runtime-{number}");
        let fetch = format!(
            "apt-get -qq download libomp-{number}-dev libomp5-{number} && mkdir -p {root} &&
            for deb in *.deb; do dpkg -x $deb {root}; done &&
            ln -s /usr/lib/x86_64-linux-gnu/libLLVM*{number}*.1 {root}/usr/lib/llvm-{number}/lib"
        );
        Ran::of(
            Command::new("sh")
                .args(["-c", &fetch])
                .current_dir(folder.path("")),
        )
        .exits(0);
        Self { folder, number }
    }

    fn run(&self, arguments: &str) -> Ran {
        Ran::of(&mut self.folder.command(arguments))
    }

    fn build(&self, arguments: &str) {
        let number = self.number;
        self.run(&format!("run clang-{number} {OFFLOAD} {arguments} -o x"))
            .exits(0)
            .is_silent();
    }
}

#[test]
fn the_races_of_release_16s_team_reduction_are_the_runtimes() {
    let folder = Folder::with("sound_parallel.c");
    let release = Release::unpack(&folder, 16);
    release.build("-O2 sound_parallel.c");
    release
        .run("run ./x")
        .exits(0)
        .prints("4950 4950 64 99\n")
        .says("in the runtime[data-race]");

    // The program's variable has the name of one of the runtime's.
    folder.write("blamed.cpp", include_str!("programs/blamed.cpp"));
    release.build("-O2 blamed.cpp");
    release
        .run("run ./x reduction")
        .exits(0)
        .says("in the runtime[data-race]");
    release
        .run("run ./x counter")
        .exits(1)
        .says("error[data-race]");
}

#[test]
fn release_19_runs_with_its_own_runtime() {
    let folder = Folder::with("sound_parallel.c");
    let release = Release::unpack(&folder, 19);
    release.build("-O2 sound_parallel.c");
    release
        .run("run ./x")
        .is_clean_without(&[HOST_ACCESSES])
        .prints("4950 4950 64 99\n")
        .says("the toolchain's own device runtime");

    // A team's small variables are in the runtime's own stack.
    folder.write("blamed.cpp", include_str!("programs/blamed.cpp"));
    release.build("-O0 blamed.cpp");
    release
        .run("run ./x local")
        .exits(1)
        .says("error[uninitialized]")
        .says("SharedMemorySmartStack");

    // Its lock lets every thread in, and the program is blamed only for a race of its own.
    folder.write("locked.c", include_str!("programs/locked.c"));
    for level in ["-O0", "-O2"] {
        release.build(&format!("{level} locked.c"));
        release
            .run("run ./x")
            .exits(0)
            .says("in the runtime[data-race]")
            .says("a lock has let both threads in");
        release
            .run("run ./x unlocked")
            .exits(1)
            .says("error[data-race]");
    }
}

#[test]
fn a_program_may_bring_its_own_allocator() {
    let folder = Folder::built("unified.c", "-O1 -Xarch_host -fsanitize=address");
    folder
        .run("env ASAN_OPTIONS=detect_leaks=0 ./x")
        .is_clean_without(&[HOST_ACCESSES, HOST_HEAP, HOST_ENDS]);
    // GCC's AddressSanitizer is a shared library, which wants to be loaded first.
    folder.write("host.c", "int main(void) {}\n");
    folder.run("cc -fsanitize=address host.c -o host").exits(0);
    folder.run("--quiet ./host").exits(0).is_silent();
}

#[test]
fn a_library_may_require_unified_memory_though_its_program_does_not() {
    let folder = Folder::built("unified_library.c", "-shared -fPIC");
    folder.write(
        "main.c",
        "int work(void);\nint main(void) { return work(); }\n",
    );
    folder
        .run("clang-22 main.c ./x -o main -Wl,--allow-shlib-undefined")
        .exits(0);
    folder
        .run("./main")
        .is_clean_without(&[HOST_ACCESSES, PRIVATE_ENDS, HOST_ENDS]);
}

#[test]
fn a_wrapper_script_gets_the_runtime_of_the_compiler_behind_it() {
    let folder = Folder::with("sound_parallel.c");
    folder.write("wrapper-clang", "#!/bin/sh\nexec clang-22 \"$@\"\n");
    folder.run("chmod +x wrapper-clang").exits(0);
    folder
        .run(&format!("./wrapper-clang {OFFLOAD} sound_parallel.c -o x"))
        .exits(0);
    folder.run("./x").exits(0).prints("4950 4950 64 99\n");
}
