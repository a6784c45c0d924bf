//! The emitter's cost for host and device IR, beside that of clang's two passes.

use std::{path::Path, process::Command};

use anyhow::Result;

use super::{Bench, Goal, measure::Cost, source};

const WITH_HEADERS: &str = "\
#include <iostream>
#include <map>
#include <vector>

int main() {
  std::vector<double> values(1000, 1.5);
  std::map<int, double> sums;
  double *data = values.data(), sum = 0;
#pragma omp target map(to : data[0:1000]) map(tofrom : sum)
  for (int i = 0; i < 1000; i++)
    sum += data[i];
  sums[0] = sum;
  std::cout << sums[0] << '\\n';
}
";

/// A small program whose cost lies in three standard headers.
pub(super) fn headers(bench: &mut Bench) -> Result<()> {
    let file = bench.write("headers.cpp", WITH_HEADERS)?;
    let [ours, clang] = compare(bench, &file, 7, "")?;
    let goal = Goal::AtMost(0.7);
    bench.ratio("CPU time, offemit / clang", ours.cpu / clang.cpu, goal);
    bench.ratio("wall time, offemit / clang", ours.wall / clang.wall, goal);
    Ok(())
}

/// Files with 1,000 and 10,000 regions.
pub(super) fn scale(bench: &mut Bench) -> Result<()> {
    let mut ours_by_size = [Cost::default(); 2];
    for (count, slot) in [1_000, 10_000].into_iter().zip(&mut ours_by_size) {
        let file = bench.write("regions.cpp", source::regions(count))?;
        let [ours, clang] = compare(bench, &file, 3, &format!(", {count} regions"))?;
        let goal = Goal::AtMost(2.0);
        bench.ratio("CPU time, offemit / clang", ours.cpu / clang.cpu, goal);
        bench.ratio("memory, offemit / clang", ours.peak / clang.peak, goal);
        *slot = ours;
    }
    let [small, large] = ours_by_size;
    let goal = Goal::AtMost(12.0);
    bench.ratio(
        "offemit's CPU time, 10000 / 1000",
        large.cpu / small.cpu,
        goal,
    );
    bench.ratio(
        "offemit's memory, 10000 / 1000",
        large.peak / small.peak,
        goal,
    );
    Ok(())
}

/// Measures and prints what offemit and clang take for the IR of both sides of `file`.
fn compare(bench: &Bench, file: &Path, rounds: usize, label: &str) -> Result<[Cost; 2]> {
    let mut offemit = Command::new(&bench.programs.offemit);
    offemit
        .arg(file)
        .args(["--emit", "pair", "--device", "x86_64", "-o"]);
    offemit.arg(&bench.scratch);
    // With only the device's output asked for, the driver runs exactly two passes: the host's
    // to bitcode, then the device's.
    let mut clang = source::clang_offload(file);
    clang
        .args(["--offload-device-only", "-o"])
        .arg(bench.scratch.join("clang.ll"));
    let costs = Cost::medians(rounds, [&mut [offemit], &mut [clang]])?;
    costs[0].print(&format!("offemit{label}"));
    costs[1].print(&format!("clang-22{label}"));
    Ok(costs)
}
