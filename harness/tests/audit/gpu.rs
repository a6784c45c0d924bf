//! The rules on what only a GPU gets wrong, each beside the sound programs that resemble it.

use crate::project::{Project, Ran};

fn audit(name: &str, source: &str, flags: &str) -> Ran {
    Project::with(&[(name, source)]).run(&format!("audit {name} --device nvptx64 -- {flags}"))
}

#[test]
fn a_bound_above_a_block_is_an_error_only_with_the_optimizer() {
    let source = "void f(int *p) {
#pragma omp target teams distribute parallel for thread_limit(LIMIT) map(p[0:9])
  for (int i = 0; i < 9; i++)
    p[i] = i;
}
";
    audit("x.c", source, "-O2 -DLIMIT=1025")
        .exits(1)
        .says("error[launch-bound]");
    audit("x.c", source, "-DLIMIT=1025")
        .exits(0)
        .says("warning[launch-bound]");
    let sound = audit("x.c", source, "-O2 -DLIMIT=1024").exits(0);
    assert!(!sound.text.contains("launch-bound"), "{}", sound.text);
}

#[test]
fn a_local_may_stay_on_the_stack_if_no_other_thread_runs() {
    let source = "void f(int *p) {
#pragma omp target map(p[0:1])
  {
    int local = 1;
#pragma omp parallel CLAUSE
    p[0] = local;
  }
}
";
    audit("x.c", source, "-DCLAUSE=").exits(0);
    audit("x.c", source, "-DCLAUSE= -Xarch_device -fopenmp-cuda-mode")
        .exits(1)
        .says("error[shared-stack]")
        .says("%local");
    for clause in ["if(0)", "num_threads(1)"] {
        let flags = format!("-DCLAUSE={clause} -Xarch_device -fopenmp-cuda-mode");
        audit("x.c", source, &flags).exits(0);
    }
}

#[test]
fn constant_memory_may_be_read() {
    let source = "int width = 3;
#pragma omp allocate(width) allocator(omp_const_mem_alloc)
#pragma omp declare target(width)
void f(int n) {
#pragma omp target map(n)
  STATEMENT;
}
";
    let source = format!("#include <omp.h>\n{source}");
    audit("x.c", &source, "-DSTATEMENT=n=width").exits(0);
    audit("x.c", &source, "-DSTATEMENT=width=n")
        .exits(1)
        .says("error[constant-store]");
}

#[test]
fn a_barrier_is_missed_only_where_another_construct_follows() {
    let program = |between: &str| {
        format!(
            "subroutine f(a)
  integer :: a(8), k
  !$omp target parallel map(a)
  !$omp do
  do k = 1, 8
    a(k) = k
  end do
  {between}
  !$omp do
  do k = 1, 4
    a(k) = a(9 - k)
  end do
  !$omp end target parallel
end subroutine
"
        )
    };
    audit("x.f90", &program(""), "")
        .exits(1)
        .says("error[lost-barrier]");
    for between in ["!$omp barrier", "!$omp end do nowait"] {
        audit("x.f90", &program(between), "").exits(0);
    }
}
