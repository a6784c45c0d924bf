//! What offcheck adds to the compilers' own cost, and what its cache saves.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::Mutex,
    thread,
    time::Instant,
};

use anyhow::{Context, Result};

use super::{
    Bench, Goal,
    measure::{Cost, Share},
    passes::{self, Pair},
    source,
};

/// The candidate and the reference. They differ in every case, which is the most work to report.
const CLANGS: [&str; 2] = ["clang-22", "clang-19"];
const LLVM_TOOLS: &str = "/usr/lib/llvm-22/bin";
const ROUNDS: usize = 3;

fn diff(bench: &Bench, path: &Path, [candidate, reference]: [&str; 2]) -> Command {
    let mut command = Command::new(&bench.programs.offcheck);
    command
        .arg("diff")
        .arg(path)
        .args(["--candidate", candidate, "--reference", reference]);
    command.env("OFFCHECK_CACHE_DIR", bench.scratch.join("cache"));
    command
}

/// Times the corpus with a cold and a warm cache, against the bare compiler commands and lit. All
/// of them use every core.
pub(super) fn corpus(bench: &mut Bench) -> Result<()> {
    let corpus = crate::workspace()?.join("corpus");
    let jobs = thread::available_parallelism()?.get();
    let pairs = passes::record(bench, CLANGS, |wrappers| diff(bench, &corpus, wrappers))?;
    let mut lit = Command::new(Path::new(LLVM_TOOLS).join("lit"));
    lit.arg(format!("-j{jobs}")).arg(lit_suite(bench, &pairs)?);

    let mut samples = [const { Vec::new() }; 4];
    for _ in 0..ROUNDS {
        let [bare_costs, lit_costs, cold_costs, warm_costs] = &mut samples;
        bare_costs.push(bare(&pairs, jobs)?);
        // Some cases must not compile, so failures are expected here.
        lit_costs.push(Cost::allowing(lit.stderr(Stdio::null()), &[0, 1])?);
        cold_costs.push(Cost::allowing(&mut diff(bench, &corpus, CLANGS), &[1])?);
        warm_costs.push(Cost::allowing(&mut diff(bench, &corpus, CLANGS), &[1])?);
        fs::remove_dir_all(bench.scratch.join("cache"))?;
    }
    let [bare, lit, cold, warm] = samples.map(|costs| Cost::median(&costs));
    bare.print(&format!("bare commands, {} pairs, -j{jobs}", pairs.len()));
    lit.print("lit with FileCheck");
    cold.print("offcheck diff, cold");
    warm.print("offcheck diff, unchanged");
    bench.ratio(
        "wall time, cold / bare commands",
        cold.wall / bare.wall,
        Goal::AtMost(1.15),
    );
    bench.ratio(
        "CPU time, cold / bare commands",
        cold.cpu / bare.cpu,
        Goal::AtMost(1.15),
    );
    bench.ratio(
        "wall time, cold / lit",
        cold.wall / lit.wall,
        Goal::AtMost(1.0),
    );
    bench.ratio(
        "wall time, cold / unchanged",
        cold.wall / warm.wall,
        Goal::AtLeast(20.0),
    );
    Ok(())
}

/// Times `offcheck test` on the corpus with an empty cache, and again with nothing changed.
pub(super) fn rerun(bench: &mut Bench) -> Result<()> {
    let mut test = Command::new(&bench.programs.offcheck);
    test.arg("test")
        .current_dir(crate::workspace()?)
        .env("OFFCHECK_CACHE_DIR", bench.scratch.join("cache"));
    let (cold, warm) = (Cost::of(&mut test)?, Cost::of(&mut test)?);
    cold.print("offcheck test, cold");
    warm.print("offcheck test, unchanged");
    bench.ratio(
        "wall time, cold / unchanged",
        cold.wall / warm.wall,
        Goal::AtLeast(10.0),
    );
    Ok(())
}

fn bare(pairs: &[Pair], jobs: usize) -> Result<Cost> {
    let (start, queue) = (Instant::now(), Mutex::new(pairs.iter()));
    let work = || {
        let mut costs = Vec::new();
        while let Some(pair) = queue.lock().ok().and_then(|mut queue| queue.next()) {
            for words in &pair.commands {
                let mut command = Command::new(&words[0]);
                command
                    .args(&words[1..])
                    .current_dir(&pair.directory)
                    .stderr(Stdio::null());
                let (cost, status) = Cost::with_status(&mut command, Stdio::null())?;
                costs.push(cost);
                if !status.success() {
                    break;
                }
            }
        }
        anyhow::Ok(costs)
    };
    let costs = thread::scope(|scope| {
        let workers: Vec<_> = (0..jobs).map(|_| scope.spawn(work)).collect();
        let costs = workers
            .into_iter()
            .map(|worker| worker.join().ok().context("a worker panicked")?);
        costs.collect::<Result<Vec<_>>>()
    })?;
    Ok(Cost {
        wall: start.elapsed().as_secs_f64(),
        ..Cost::sum(&costs.concat())
    })
}

/// A test for each source: the same commands, and one check of each module.
fn lit_suite(bench: &Bench, pairs: &[Pair]) -> Result<PathBuf> {
    let quote = |word: &str| format!("'{}'", word.replace('\'', r"'\''").replace('%', "%%"));
    let mut tests: BTreeMap<_, String> = BTreeMap::new();
    for pair in pairs {
        let test = tests
            .entry((&pair.directory, &pair.source))
            .or_insert_with(|| {
                format!(
                    "CHECK: target triple\nRUN: cd {}\n",
                    quote(&pair.directory.to_string_lossy())
                )
            });
        for words in &pair.commands {
            let line: Vec<_> = words.iter().map(|word| quote(word)).collect();
            *test += &format!("RUN: {}\n", line.join(" "));
            if let Some(text) = passes::value(words, "-o").filter(|output| output.ends_with(".ll"))
            {
                *test += &format!(
                    "RUN: {LLVM_TOOLS}/FileCheck %s --input-file {}\n",
                    quote(text)
                );
            }
        }
    }
    fs::create_dir(bench.scratch.join("lit"))?;
    let configuration = "import lit.formats\nconfig.name = 'corpus'\nconfig.suffixes = ['.test']\nconfig.test_format = lit.formats.ShTest()\n";
    bench.write("lit/lit.cfg", configuration)?;
    for (index, test) in tests.values().enumerate() {
        bench.write(&format!("lit/{index}.test"), test)?;
    }
    Ok(bench.scratch.join("lit"))
}

/// Measures offcheck's own cost on 10,000 regions, when none of them differs and when all do.
pub(super) fn scale(bench: &mut Bench) -> Result<()> {
    let file = bench.write("regions.cpp", source::small_regions(10_000))?;
    let mut megabytes = 0.0;
    for side in ["--offload-host-only", "--offload-device-only"] {
        let module = bench.scratch.join("module.ll");
        Cost::of(
            source::clang_offload(&file)
                .args([side, "-fno-discard-value-names", "-o"])
                .arg(&module),
        )?;
        megabytes += fs::metadata(module)?.len() as f64 / 1e6;
    }
    println!("  one host module and one device module: {megabytes:.0} MB");
    for (reference, status) in [(CLANGS[0], 0), (CLANGS[1], 1)] {
        let share = own_share(bench, &file, reference, status)?;
        share
            .own
            .print(&format!("offcheck itself, against {reference}"));
        bench.ratio(
            "CPU time, offcheck / its compilers",
            share.ratio(),
            Goal::AtMost(0.25),
        );
        bench.ratio(
            "memory, offcheck / one pair's IR",
            share.own.peak / megabytes,
            Goal::AtMost(6.0),
        );
    }
    Ok(())
}

/// Measures how offcheck's own cost grows when every kernel reaches every function.
pub(super) fn chain(bench: &mut Bench) -> Result<()> {
    let mut seconds = Vec::new();
    for count in [500, 2000] {
        let file = bench.write("chain.cpp", source::call_chain(count))?;
        let own = own_share(bench, &file, CLANGS[1], 1)?.own;
        own.print(&format!("offcheck itself, {count} kernels and functions"));
        seconds.push(own.cpu);
    }
    let growth = seconds[1] / seconds[0];
    bench.ratio("CPU time, 2,000 / 500", growth, Goal::AtMost(5.0));
    Ok(())
}

/// The median of several uncached diffs of `file` against `reference`.
fn own_share(bench: &Bench, file: &Path, reference: &str, status: i32) -> Result<Share> {
    let mut command = diff(bench, file, [CLANGS[0], reference]);
    command.args(["--device", "x86_64", "--no-cache"]);
    let shares = (0..ROUNDS).map(|_| Share::of(&mut command, status));
    let mut shares = shares.collect::<Result<Vec<_>>>()?;
    shares.sort_by(|left, right| left.ratio().total_cmp(&right.ratio()));
    Ok(shares.swap_remove(ROUNDS / 2))
}
