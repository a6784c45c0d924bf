//! offgpu beside Oclgrind and the x86_64 device, on a triad of doubles.

use std::{
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};

use super::{
    Bench, Goal,
    measure::{Cost, Share, median},
};

const SOURCE: &str = include_str!("triad.c");
const ELEMENTS: usize = 1 << 20;
const ROUNDS: usize = 3;
const RUNTIME: &str = "-Wl,-rpath,/usr/lib/llvm-22/lib";

pub(super) fn run(bench: &mut Bench) -> Result<()> {
    let offgpu = bench
        .programs
        .offgpu
        .to_str()
        .context("a path is not UTF-8")?
        .to_owned();
    let (simulated, checked) = (
        [&offgpu, "run", "--quiet"],
        [&offgpu, "run", "--quiet", "--check", "all"],
    );
    let oclgrind = ["oclgrind", "--num-threads", "1"];
    let thorough = [&oclgrind[..], &["--data-races", "--uninitialized"]].concat();

    let for_gpu = build(
        bench,
        &simulated,
        "gpu",
        &["-fopenmp", "--offload-arch=sm_70", RUNTIME],
    )?;
    let for_cpu = build(
        bench,
        &["env"],
        "cpu",
        &["-fopenmp", "-fopenmp-targets=x86_64-pc-linux-gnu", RUNTIME],
    )?;
    let for_opencl = build(bench, &["env"], "opencl", &["-lOpenCL"])?;
    let rivals = [
        (
            "x86_64 device",
            &["env", "OMP_THREAD_LIMIT=1", "OMP_TARGET_OFFLOAD=mandatory"][..],
            &for_cpu,
            ELEMENTS,
        ),
        ("offgpu", &simulated, &for_gpu, ELEMENTS),
        ("offgpu, all checks", &checked, &for_gpu, ELEMENTS),
        (
            "offgpu, ten times the data",
            &simulated,
            &for_gpu,
            10 * ELEMENTS,
        ),
        ("Oclgrind", &oclgrind, &for_opencl, ELEMENTS),
        (
            "Oclgrind, races and uninitialized",
            &thorough,
            &for_opencl,
            ELEMENTS,
        ),
    ];
    let mut samples = rivals.map(|_| Vec::new());
    for _ in 0..ROUNDS {
        for ((_, runner, program, elements), own) in rivals.iter().zip(&mut samples) {
            own.push(time(&mut launch(runner, program, *elements))?);
        }
    }
    let medians = samples.map(|own| [0, 1].map(|kind| median(own.iter().map(|times| times[kind]))));
    for ((name, .., elements), [kernel, whole]) in rivals.iter().zip(medians) {
        println!(
            "  {name:<36}{:>9.1} ns an element in the kernel{whole:>8.3} s in all",
            kernel * 1e9 / *elements as f64
        );
    }
    let [cpu, ours, ours_checked, large, theirs, theirs_checked] = medians;
    bench.ratio(
        "Oclgrind's kernel time over ours",
        theirs[0] / ours[0],
        Goal::AtLeast(50.0),
    );
    bench.ratio(
        "the same with all checks",
        theirs_checked[0] / ours_checked[0],
        Goal::AtLeast(50.0),
    );
    bench.ratio(
        "ten times the data, in kernel time",
        large[0] / ours[0],
        Goal::AtMost(12.0),
    );
    bench.ratio(
        "ten times the data, in all",
        large[1] / ours[1],
        Goal::AtMost(12.0),
    );
    let peak = Share::of(&mut launch(&simulated, &for_gpu, ELEMENTS), 0)?
        .own
        .peak;
    bench.ratio(
        "offgpu's peak memory over the device's data",
        peak * 1e6 / (3 * 8 * ELEMENTS) as f64,
        Goal::AtMost(2.0),
    );
    println!(
        "  our kernel takes {:.0} times as long as the x86_64 device's",
        ours[0] / cpu[0]
    );
    println!(
        "  with start-up and copies, Oclgrind takes {:.0} times as long, and {:.0} with all checks",
        theirs[1] / ours[1],
        theirs_checked[1] / ours_checked[1]
    );
    Ok(())
}

fn build(bench: &Bench, runner: &[&str], name: &str, flags: &[&str]) -> Result<PathBuf> {
    let (source, program) = (bench.write("triad.c", SOURCE)?, bench.scratch.join(name));
    let mut command = Command::new(runner[0]);
    command
        .args(&runner[1..])
        .args(["clang-22", "-O2"])
        .arg(source)
        .args(flags);
    Cost::of(command.arg("-o").arg(&program))?;
    Ok(program)
}

/// On one core.
fn launch(runner: &[&str], program: &Path, elements: usize) -> Command {
    let mut command = Command::new("taskset");
    command
        .args(["--cpu-list", "0"])
        .args(runner)
        .arg(program)
        .arg(elements.to_string());
    command
}

/// The seconds that the kernel took, as the program prints them, and those of the whole run.
fn time(command: &mut Command) -> Result<[f64; 2]> {
    let start = std::time::Instant::now();
    let output = command.stderr(Stdio::inherit()).output()?;
    let whole = start.elapsed().as_secs_f64();
    ensure!(output.status.success(), "{command:?}: {}", output.status);
    Ok([
        String::from_utf8_lossy(&output.stdout).trim().parse()?,
        whole,
    ])
}
