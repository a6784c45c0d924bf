//! A debugger sees a region as a function with its own variables.

use crate::support::Scratch;

const SOURCE: &str = "\
int main(int n, char **arguments) {
  int captured = 41, result = 0;
  double lengths[n + 1];
  lengths[1] = 2.5;
#pragma omp target map(from : result)
  {
    int scratch[n + 2];
    scratch[0] = scratch[1] = scratch[2] = captured;
    result = scratch[2] + (lengths[1] > 0);
  }
  return result != 42;
}
";

#[test]
fn gdb_stops_in_a_kernel_and_prints_its_variables() {
    let commands = "set breakpoint pending on\nbreak x.c:9\nrun\nprint captured\nprint scratch\ninfo args\nbacktrace 2\n";
    let scratch = Scratch::with(&[("x.c", SOURCE), ("commands", commands)]);
    scratch.run("offemit -g x.c -o x");
    let session = scratch.run("gdb -nx -batch -x commands ./x");
    // Only the device's copy of the region has `dyn_ptr`.
    for expected in [
        "_main_l5 (dyn_ptr=",
        "x.c:9",
        "$1 = 41",
        "$2 = {41, 41, 41}",
    ] {
        assert!(session.contains(expected), "no `{expected}` in:\n{session}");
    }
}
