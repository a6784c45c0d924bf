//! Runs programs for nvptx64 on offgpu. offcheck runs the corpus there; these tests add what no
//! clang can be compared with, and show that a broken kernel fails.

use std::{
    io::{BufRead, BufReader},
    process::Stdio,
};

use crate::support::{Scratch, launches, succeed};

/// Builds `./program` from `x.cpp`, with an edit to its GPU module.
fn build(scratch: &Scratch, options: &str, edit: impl Fn(&str) -> String) {
    scratch.run(&format!(
        "offemit x.cpp --emit pair --device nvptx64 -o . {options}"
    ));
    scratch.write("device.ll", edit(&scratch.read("nvptx64.ll")));
    for step in [
        "offgpu run -- clang-22 --target=nvptx64-nvidia-cuda -march=sm_70 --cuda-feature=+ptx73 -c device.ll",
        "llvm-offload-binary-22 -o device.img --image=file=device.o,triple=nvptx64-nvidia-cuda,arch=sm_70,kind=openmp",
        "clang-22 -c host.ll -Xclang -fembed-offload-object=device.img",
        "offgpu run -- offemit host.o -o program",
    ] {
        scratch.run(step);
    }
}

/// Replaces a text that the module must have.
#[track_caller]
fn replace(module: &str, old: &str, new: &str) -> String {
    assert!(module.contains(old), "`{old}` is not in:\n{module}");
    module.replacen(old, new, 1)
}

const PARALLEL: &str = r#"
extern "C" int printf(const char *, ...);
int main() {
  int sum = 0, last = 0, tasks = 0, parts = 0, hits[50] = {};
#pragma omp target teams distribute parallel for dist_schedule(static, 7) schedule(dynamic, 3) reduction(+ : sum) map(last) lastprivate(last)
  for (long i = 0; i < 50; i++) { sum += i; last = i; hits[i]++; }
#pragma omp target parallel map(tasks, parts)
  {
#pragma omp for schedule(static, 4) ordered
    for (int i = 0; i < 50; i++) {
#pragma omp ordered
      hits[i] += 10;
    }
#pragma omp sections reduction(+ : parts)
    {
      parts += 1;
#pragma omp section
      parts += 2;
    }
#pragma omp single
    {
#pragma omp task firstprivate(parts) shared(tasks)
      tasks += parts;
#pragma omp taskwait
#pragma omp taskloop reduction(+ : tasks)
      for (int i = 0; i < 10; i++) tasks += 10;
    }
#pragma omp masked
#pragma omp critical
    printf("%d %s %.1f\n", parts, "and", 0.5);
  }
  for (int hit : hits) if (hit != 11) return 1;
  return sum != 1225 || last != 49 || tasks != 103;
}
"#;

#[test]
fn schedules_ordered_loops_and_tasks_run() {
    let scratch = Scratch::with(&[("x.cpp", PARALLEL)]);
    for options in [
        "--offload-arch=sm_70",
        "-O2 -g -fopenmp-targets=nvptx64-nvidia-cuda",
    ] {
        scratch.run(&format!("offgpu run -- offemit x.cpp {options} -o program"));
        assert_eq!(
            launches(&mut scratch.command("offgpu run -- ./program")).unwrap(),
            (2, "3 and 0.5\n".into())
        );
    }
}

/// Also prints how many instructions each kernel executes. offgpu's clock counts them.
const LOOPS: &str = r#"
#include <omp.h>
#include <stdio.h>
enum { N = 20000 };
static double a[N], b[N], c[N];
static double instructions() {
  double now;
#pragma omp target map(from : now)
  now = omp_get_wtime();
  return now * 1e9;
}
int main() {
  double sum = 0, *x = a, *y = b, *z = c;
  for (int i = 0; i < N; i++) b[i] = i, c[i] = 1;
  double start = instructions();
#pragma omp target teams distribute parallel for num_teams(8) map(from : x[0:N]) map(to : y[0:N], z[0:N])
  for (int i = 0; i < N; i++) x[i] = y[i] + 3 * z[i];
  double middle = instructions();
#pragma omp target teams distribute parallel for num_teams(8) reduction(+ : sum) map(to : x[0:N])
  for (int i = 0; i < N; i++) sum += x[i];
  printf("%.0f %.0f\n", middle - start, instructions() - middle);
  return sum != 200050000;
}
"#;

#[test]
fn a_triad_and_a_reduction_take_about_as_many_instructions_as_clangs() {
    let scratch = Scratch::with(&[("x.cpp", LOOPS)]);
    let [ours, theirs] = [
        "offemit",
        "clang++-22 -fopenmp -Wl,-rpath,/usr/lib/llvm-22/lib",
    ]
    .map(|compiler| {
        scratch.run(&format!(
            "offgpu run -- {compiler} x.cpp -O2 --offload-arch=sm_70 -o program"
        ));
        let counts = scratch.run("offgpu run -- ./program");
        Vec::from_iter(
            counts
                .split_whitespace()
                .map(|count| count.parse::<f64>().unwrap()),
        )
    });
    let ratios = [0, 1].map(|kernel| ours[kernel] / theirs[kernel]);
    println!("{ratios:.2?}");
    assert!(
        ratios.iter().all(|ratio| *ratio <= 1.25),
        "{ours:?} against {theirs:?}"
    );
}

#[test]
fn an_emptied_kernel_or_a_wrong_shuffle_fails() {
    let scratch = Scratch::with(&[("x.cpp", LOOPS)]);
    let entry = "label %user_code.entry, label";
    for (old, new, passes) in [
        (entry, entry, true),
        (entry, "label %user_code.exit, label", false),
        ("i16 %distance,", "i16 0,", false),
    ] {
        build(&scratch, "", |module| {
            assert!(module.contains(old), "{old}");
            module.replace(old, new)
        });
        let ran = succeed(&mut scratch.command("offgpu run -- ./program"));
        assert_eq!(ran.is_ok(), passes, "{new}: {ran:?}");
    }
}

#[test]
fn what_clang_cannot_compile_for_a_gpu_runs() {
    let source = r#"
#include <math.h>
int main(int count, char **) {
  int used = count + 2, bins[3] = {};
  double x = 2.0 * count, sum = 0;
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(32) reduction(+ : bins[0:used])
  for (int i = 0; i < 90; i++) bins[i % used]++;
#pragma omp target map(x, sum)
  {
    int row[used], *spare = new int(0);
#pragma omp parallel for
    for (int i = 0; i < used; i++) row[i] = i;
    sum = row[used - 1] + pow(x, 1.4) + exp(x) + logf(x) + cbrt(4 * x) + fmod(x, 0.75) + *spare;
    delete spare;
  }
  return bins[0] != 30 || bins[2] != 30 || fabs(sum - 15.22122) > 1e-4;
}
"#;
    let scratch = Scratch::with(&[("x.cpp", source)]);
    for level in ["-O0", "-O2"] {
        scratch.run(&format!(
            "offgpu run -- offemit x.cpp -w {level} --offload-arch=sm_70 -o program"
        ));
        assert_eq!(scratch.launches("offgpu run -- ./program"), 2);
    }
}

#[test]
fn objects_for_a_gpu_mix_with_clangs() {
    let library = "#pragma omp declare target\nint twice(int v) { return 2 * v; }\n#pragma omp end declare target\n";
    let main = "int twice(int);\nint main(void) {\n int v = 21;\n#pragma omp target map(v)\n v = twice(v);\n return v != 42;\n}\n";
    let scratch = Scratch::with(&[("library.c", library), ("main.c", main)]);
    scratch.run("offgpu run -- clang-22 -fopenmp --offload-arch=sm_70 -c library.c");
    scratch.run("offgpu run -- offemit --device nvptx64 -c main.c");
    scratch.run("offgpu run -- offemit main.o library.o -o program");
    assert_eq!(scratch.launches("offgpu run -- ./program"), 1);
}

#[test]
fn the_architecture_reaches_the_source_and_the_module() {
    let source = "int f(void) {\n int v = 0;\n#pragma omp target map(v)\n#ifdef __CUDA_ARCH__\n v = __CUDA_ARCH__;\n#else\n v = 1;\n#endif\n return v;\n}\n";
    let module =
        Scratch::with(&[("x.c", source)]).run("offemit x.c --emit device-ir --offload-arch=sm_90a");
    assert!(module.contains("store i32 900,"), "{module}");
    assert!(module.contains("\"target-cpu\"=\"sm_90a\"") && !module.contains("sm_70"));
}

/// Has each kind of capture. `runs` counts the threads that run the region. The kernel has no
/// environment, so the runtime gives its block exactly `thread_limit` threads.
const MASTER: &str = r#"
extern "C" int printf(const char *, ...);
extern "C" int current_thread();
#pragma omp declare target
extern "C" void started(int handle, int limit) { printf("init %d %d on %d\n", handle, limit, current_thread()); }
#pragma omp end declare target
template <class T> struct Counter {
  T step = 5;
  void run(int n, int threads) {
    int runs = 0, thread = -1;
    short scalar = 2;
    double grid[n][n], array[2] = {1, 2};
    grid[1][1] = 10;
#pragma omp target teams num_teams(1) thread_limit(threads) map(runs, thread)
    {
      __atomic_fetch_add(&runs, 1, __ATOMIC_RELAXED);
      thread = current_thread();
      grid[1][1] += scalar * array[1] + step++;
    }
    printf("%d on %d: %g %d\n", runs, thread, grid[1][1], step);
  }
};
int main() {
  const int blocks[] = {1, 32, 33, 64, 1024};
  for (int threads : blocks) Counter<int>().run(3, threads);
}
"#;

/// The master of each of the program's blocks.
const MASTERS: [u32; 5] = [0, 0, 32, 32, 992];

fn build_master_worker(old: &str, new: &str) -> Scratch {
    let scratch = Scratch::with(&[("x.cpp", MASTER)]);
    // No current runtime has `__kmpc_kernel_init`.
    let options = "-w --kernels master-worker -fopenmp-offload-mandatory -Dcurrent_thread=getpid";
    build(&scratch, options, |module| {
        let module = replace(
            module,
            "call void @__kmpc_kernel_init",
            "call void @started",
        );
        // The scheme is older than the rule that a whole block reaches an aligned barrier together.
        let module = module.replace(
            "call void @llvm.nvvm.barrier0()",
            "call void @llvm.nvvm.barrier.cta.sync.all(i32 0)",
        );
        let module = replace(&module, "declare i32 @getpid", "declare i32 @unused");
        replace(&module, old, new).replace("@getpid", "@llvm.nvvm.read.ptx.sreg.tid.x")
    });
    scratch
}

fn check_master_worker(old: &str, new: &str) -> Result<(), String> {
    let scratch = build_master_worker(old, new);
    let (_, output) = launches(&mut scratch.command("offgpu run -- ./program"))?;
    let expected =
        MASTERS.map(|master| format!("init 0 {master} on {master}\n1 on {master}: 19 6\n"));
    if output == expected.concat() {
        Ok(())
    } else {
        Err(output)
    }
}

#[test]
fn the_master_runs_the_region_once_and_every_worker_exits() {
    check_master_worker("", "").unwrap();
}

#[test]
fn without_the_final_store_the_workers_wait_on_garbage() {
    let scratch = build_master_worker("store i64 0, ptr addrspace(3) @__tgt_work_id", "");
    // They then wait for ever, so the report must come first.
    let mut command = scratch.command("offgpu run -- timeout 60 ./program");
    let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
    let is_reported = lines.any(|line| line.unwrap().contains("error[uninitialized]"));
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(is_reported);
}

#[test]
fn another_master_formula_fails() {
    let error = check_master_worker(" = xor i32 ", " = sub i32 0, 1 ;").unwrap_err();
    assert!(error.contains("init 0 31 on 31"), "{error}");
}

#[test]
fn the_rest_of_a_struct_is_mapped_around_part_of_a_row() {
    let source = "struct Grid { int cells[3][3]; };
int main(int one, char **argv) {
  struct Grid grid = {0};
#pragma omp target map(grid) map(grid.cells[2 * one:one][one:one])
  for (int i = 0; i < 3; i++)
    grid.cells[2][i] = 1;
  return grid.cells[2][0] + grid.cells[2][1] + grid.cells[2][2] != 3;
}
";
    let scratch = Scratch::with(&[("x.c", source)]);
    scratch.run("offgpu run -- offemit x.c --offload-arch=sm_70 -o program");
    assert_eq!(scratch.launches("offgpu run -- ./program"), 1);
}
