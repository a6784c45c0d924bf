//! offgpu beside native code, ThreadSanitizer and Oclgrind, on the kernels in `kernels/`.

use std::{
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::Instant,
};

use anyhow::{Context, Result, ensure};

use super::{
    Bench, Goal,
    measure::{Cost, Share},
};

const C: (&str, &str) = ("kernels.c", include_str!("kernels/kernels.c"));
const FORTRAN: (&str, &str) = ("kernels.f90", include_str!("kernels/kernels.f90"));
const COSTS: (&str, &str) = ("costs.c", include_str!("kernels/costs.c"));
const C_KERNELS: [&str; 12] = [
    "triad",
    "stencil",
    "matrix",
    "transpose",
    "gather",
    "sparse",
    "math",
    "particles",
    "atomics",
    "divergence",
    "reduction",
    "serial",
];
/// Written after the others had been used for tuning. Do not tune against these.
const FRESH_KERNELS: [&str; 8] = [
    "blur",
    "product",
    "search",
    "options",
    "fractal",
    "histogram",
    "distance",
    "chase",
];
const FORTRAN_KERNELS: [&str; 3] = ["stencil", "matrix", "reduction"];
/// Those with atomics, or with one thread.
const SEQUENTIAL: [&str; 6] = [
    "atomics",
    "reduction",
    "serial",
    "histogram",
    "distance",
    "chase",
];
const OFFLOAD: [&str; 2] = ["-fopenmp", "--offload-arch=sm_70"];

/// The elements, and how often the kernel runs.
type Size = [usize; 2];
const LARGE: Size = [1 << 20, 5];
/// Oclgrind would take an hour for the large size.
const SMALL: Size = [1 << 15, 1];

const ON_ONE_CORE: [&str; 3] = ["taskset", "--cpu-list", "0"];
const OCLGRIND: [&str; 3] = ["oclgrind", "--num-threads", "1"];
/// Its `--uninitialized` stops at LLVM's `freeze`, which several of the kernels have.
const OCLGRIND_CHECKS: [&str; 1] = ["--data-races"];
const ADDRESSES: [&str; 2] = ["--check", "addresses"];

pub(super) fn run(bench: &mut Bench) -> Result<()> {
    let offgpu = bench.programs.offgpu.clone();
    let offgpu = [
        offgpu.to_str().context("a path is not UTF-8")?,
        "run",
        "--quiet",
    ];
    let for_gpu = build(bench, &offgpu, C, "gpu", &OFFLOAD)?;
    beside_native_code(bench, &offgpu, &for_gpu)?;
    beside_oclgrind(bench, &offgpu, &for_gpu)?;
    fixed_costs(bench, &offgpu)
}

fn beside_native_code(bench: &mut Bench, offgpu: &[&str], c_for_gpu: &Path) -> Result<()> {
    let c_native = build(bench, &["env"], C, "native", &[])?;
    let sanitized = build(bench, &["env"], C, "sanitized", &["-fsanitize=thread"])?;
    let fortran_native = build(bench, &["env"], FORTRAN, "fortran-native", &[])?;
    let fortran_for_gpu = build(bench, offgpu, FORTRAN, "fortran-gpu", &OFFLOAD)?;
    let in_c = |name| ("C", name, &*c_native, c_for_gpu);
    let fortran =
        FORTRAN_KERNELS.map(|name| ("Fortran", name, &*fortran_native, &*fortran_for_gpu));
    println!("  the kernels that offgpu was tuned on");
    compare(
        bench,
        offgpu,
        &sanitized,
        &[&C_KERNELS.map(in_c)[..], &fortran].concat(),
    )?;
    println!("  the fresh kernels");
    compare(bench, offgpu, &sanitized, &FRESH_KERNELS.map(in_c))
}

/// Its language and its name, and its programs for the CPU and for the GPU.
type Kernel<'k> = (&'k str, &'k str, &'k Path, &'k Path);

fn compare(
    bench: &mut Bench,
    offgpu: &[&str],
    sanitized: &Path,
    kernels: &[Kernel<'_>],
) -> Result<()> {
    println!("  kernel time over native   addresses  all checks     TSan  speed-up with -j 2");
    let [mut addresses, mut all, mut sanitizer, mut speedups] = [const { Vec::new() }; 4];
    for &(language, name, native, for_gpu) in kernels {
        let native = Run::of(&ON_ONE_CORE, native, name, LARGE)?;
        let ratio = |runner: &[&[&str]], program: &Path| -> Result<f64> {
            let run = Run::of(&runner.concat(), program, name, LARGE)?;
            run.check_against(&native, name)?;
            Ok(run.kernel / native.kernel)
        };
        let quick = ratio(&[offgpu, &["-j", "1"], &ADDRESSES], for_gpu)?;
        let checked = ratio(&[offgpu, &["-j", "1"]], for_gpu)?;
        let speedup = checked / ratio(&[offgpu, &["-j", "2"]], for_gpu)?;
        let mut third = String::new();
        // flang has no ThreadSanitizer.
        if language == "C" {
            let ratio = ratio(&[&ON_ONE_CORE], sanitized)?;
            third = format!("{ratio:.1}");
            sanitizer.push(ratio);
        }
        println!("  {language:<8}{name:<16}{quick:>11.1}{checked:>12.1}{third:>9}{speedup:>9.2}");
        addresses.push(quick);
        all.push(checked);

        speedups.extend((!SEQUENTIAL.contains(&name)).then_some(speedup));
    }
    println!("  ThreadSanitizer's mean is {:.1}", mean(&sanitizer));
    for (checks, ratios, most) in [
        ("address checks", addresses, 10.0),
        ("all checks", all, 25.0),
    ] {
        let worst = ratios.iter().copied().fold(0.0, f64::max);
        bench.ratio(
            &format!("the mean with {checks}"),
            mean(&ratios),
            Goal::AtMost(most),
        );
        bench.ratio(
            "the worst kernel over that",
            worst / mean(&ratios),
            Goal::AtMost(4.0),
        );
    }
    bench.ratio(
        "the mean speed-up, without atomics",
        mean(&speedups),
        Goal::AtLeast(1.7),
    );
    Ok(())
}

fn beside_oclgrind(bench: &mut Bench, offgpu: &[&str], for_gpu: &Path) -> Result<()> {
    let for_opencl = build(bench, &["env"], C, "opencl", &["-DOPENCL", "-lOpenCL"])?;
    for (checks, ours, theirs) in [
        ("address checks", &ADDRESSES[..], &[][..]),
        ("all checks", &[], &OCLGRIND_CHECKS),
    ] {
        let [mut kernels, mut wholes] = [const { Vec::new() }; 2];
        for name in C_KERNELS.into_iter().chain(FRESH_KERNELS) {
            let ours = Run::of(&[&ON_ONE_CORE, offgpu, ours].concat(), for_gpu, name, SMALL)?;
            let oclgrind = [&ON_ONE_CORE, &OCLGRIND, theirs].concat();
            let theirs = Run::of(&oclgrind, &for_opencl, name, SMALL)?;
            ours.check_against(&theirs, name)?;
            kernels.push(theirs.kernel / ours.kernel);
            wholes.push(theirs.whole / ours.whole);
        }
        let what = format!("Oclgrind's kernel time over ours, {checks}");
        bench.ratio(&what, mean(&kernels), Goal::AtLeast(50.0));
        bench.ratio("the same for whole runs", mean(&wholes), Goal::AtLeast(1.0));
    }
    Ok(())
}

fn fixed_costs(bench: &mut Bench, offgpu: &[&str]) -> Result<()> {
    const MEGABYTES: usize = 256;
    const LAUNCHES: usize = 5000;
    let program = build(bench, offgpu, COSTS, "costs", &OFFLOAD)?;
    for element in ["double", "char"] {
        let mut command = launch(offgpu, &program, element, [MEGABYTES, 1]);
        let peak = Share::of(&mut command, 0)?.own.peak;
        let what = format!("peak memory over the data, for {element}");
        bench.ratio(&what, peak / MEGABYTES as f64, Goal::AtMost(3.0));
    }
    let [bare, pinned] =
        [0, MEGABYTES].map(|size| Run::of(offgpu, &program, "launch", [size, LAUNCHES]));
    let (bare, pinned) = (bare?.kernel, pinned?.kernel);
    bench.ratio("a launch, in microseconds", bare * 1e6, Goal::AtMost(50.0));
    bench.ratio(
        "a launch beside pinned memory over that",
        pinned / bare,
        Goal::AtMost(1.5),
    );
    Ok(())
}

fn mean(ratios: &[f64]) -> f64 {
    (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp()
}

fn build(
    bench: &Bench,
    runner: &[&str],
    (file, source): (&str, &str),
    name: &str,
    flags: &[&str],
) -> Result<PathBuf> {
    let (source, program) = (bench.write(file, source)?, bench.scratch.join(name));
    let compiler = if file == FORTRAN.0 {
        "flang-22"
    } else {
        "clang-22"
    };
    let mut command = Command::new(runner[0]);
    command
        .args(&runner[1..])
        .args([compiler, "-O2"])
        .arg(source)
        .args(flags);
    Cost::of(command.args(["-lm", "-o"]).arg(&program))?;
    Ok(program)
}

fn launch(runner: &[&str], program: &Path, kernel: &str, size: Size) -> Command {
    let mut command = Command::new(runner[0]);
    command.args(&runner[1..]).arg(program).arg(kernel);
    command.args(size.map(|number| number.to_string()));
    command
}

struct Run {
    /// The seconds that the kernel took, as the program prints them.
    kernel: f64,
    whole: f64,
    checksum: f64,
}

impl Run {
    fn of(runner: &[&str], program: &Path, kernel: &str, size: Size) -> Result<Self> {
        let mut command = launch(runner, program, kernel, size);
        let start = Instant::now();
        let output = command.stderr(Stdio::inherit()).output()?;
        let whole = start.elapsed().as_secs_f64();
        ensure!(output.status.success(), "{command:?}: {}", output.status);
        let printed = String::from_utf8_lossy(&output.stdout);
        let (kernel, checksum) = printed.trim().split_once(' ').context("no checksum")?;
        Ok(Self {
            kernel: kernel.parse()?,
            whole,
            checksum: checksum.trim().parse()?,
        })
    }

    /// A wrong result has no speed. Sums in another order differ a little.
    fn check_against(&self, other: &Self, name: &str) -> Result<()> {
        let (own, other) = (self.checksum, other.checksum);
        ensure!(
            (own - other).abs() <= 1e-3 * other.abs(),
            "{name} gives {own} and {other}"
        );
        Ok(())
    }
}
