//! Runs an ABI 16 device module, which the installed runtime cannot.

use crate::support::Scratch;

const SOURCE: &str = "\
int seed() { return 20; }
#pragma omp declare target
struct Box { int v; Box() : v(seed() + 1) {} ~Box() { v = -1; } };
Box box;
#pragma omp end declare target
void work() {
#pragma omp target
  box.v *= 2;
}
";

/// Exports the ends of the table, which the linker defines only on request.
const BOUNDS: &str = "\
extern char __start_omp_offloading_entries[], __stop_omp_offloading_entries[];
const char *table[] = {__start_omp_offloading_entries, __stop_omp_offloading_entries};
";

#[test]
fn the_table_constructs_runs_and_destroys() {
    let scratch = Scratch::with(&[
        ("x.cpp", SOURCE),
        ("bounds.c", BOUNDS),
        ("table.c", include_str!("runtime/table.c")),
    ]);
    scratch.run("offemit x.cpp --emit device-ir --abi 16 -o device.ll");
    scratch.run("clang-22 -shared -fPIC device.ll bounds.c -o device.so");
    scratch.run("clang-22 -Wall -Wextra -Werror table.c -o table");
    assert_eq!(
        scratch.run("./table"),
        "loaded 0\nctor 21\nl7 42\ndtor -1\n"
    );
}
