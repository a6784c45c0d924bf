//! `offcheck filecheck` beside FileCheck 22, on the host IR of a file with 1,000 regions.

use std::{collections::HashSet, fs, path::Path, process::Command};

use anyhow::Result;

use super::{Bench, Goal, measure::Cost, source};

const FILECHECK: &str = "/usr/lib/llvm-22/bin/FileCheck";
const REGIONS: usize = 1000;

pub(super) fn run(bench: &mut Bench) -> Result<()> {
    let large = host_ir(bench, "large", REGIONS)?;
    let small = host_ir(bench, "small", 1)?;
    let ir = fs::read_to_string(&large)?;
    println!("  the input has {:.1} MB", ir.len() as f64 / 1e6);

    compare(bench, "generated", &generated_checks(&ir), &large, 3, 5.0)?;
    let dags: Vec<_> = (0..100)
        .map(|index| index * 367 % REGIONS)
        .map(|function| {
            "CHECK-DAG: @{{.+}} = weak constant {{.+}}_fN_l{{[0-9]+}}.region_id"
                .replace("fN", &format!("f{function}"))
        })
        .collect();
    compare(bench, "DAG", &dags, &large, 3, 50.0)?;
    let short = generated_checks(&fs::read_to_string(&small)?);
    compare(bench, "short", &short[..30], &small, 101, 1.0)
}

fn host_ir(bench: &Bench, name: &str, regions: usize) -> Result<std::path::PathBuf> {
    let function = |index| {
        format!(
            "int f{index}(int x) {{\n#pragma omp target map(x)\n  x += x * {index} + x;\n  return x;\n}}\n"
        )
    };
    let file = bench.write(
        &format!("{name}.c"),
        (0..regions).map(function).collect::<String>(),
    )?;
    let output = file.with_extension("ll");
    Cost::of(source::clang_host_ir(&file, &output).arg("-fno-discard-value-names"))?;
    Ok(output)
}

/// Times both matchers. Both must pass the checks, or the benchmark fails.
fn compare(
    bench: &mut Bench,
    name: &str,
    checks: &[String],
    input: &Path,
    rounds: usize,
    goal: f64,
) -> Result<()> {
    let file = bench.write(name, checks.join("\n") + "\n")?;
    let mut ours = [Command::new(&bench.programs.offcheck)];
    let mut theirs = [Command::new(FILECHECK)];
    for command in [ours[0].arg("filecheck"), &mut theirs[0]] {
        command
            .arg(&file)
            .arg("--input-file")
            .arg(input)
            .env_remove("FILECHECK_OPTS");
    }
    let [ours, theirs] = Cost::medians(rounds, [&mut ours, &mut theirs])?;
    let what = format!("{} {name} checks", checks.len());
    ours.print(&format!("{what}, offcheck"));
    theirs.print(&format!("{what}, FileCheck"));
    bench.ratio(
        &format!("{what}: FileCheck's CPU time over ours"),
        theirs.cpu / ours.cpu,
        Goal::AtLeast(goal),
    );
    Ok(())
}

/// A check for each line of each function, as update_cc_test_checks.py writes them.
fn generated_checks(ir: &str) -> Vec<String> {
    let mut checks = Vec::new();
    let mut lines = ir.lines();
    while let Some(line) = lines.next() {
        let Some((name, parameters)) = line
            .strip_prefix("define ")
            .and_then(|rest| rest.split_once('@')?.1.split_once('('))
        else {
            continue;
        };
        let mut seen = HashSet::new();
        checks.push(format!(
            "// CHECK-LABEL: define {{{{[^@]+}}}}@{}",
            without_file_id(name)
        ));
        checks.push(format!(
            "// CHECK-SAME: ({}",
            with_variables(parameters, &mut seen)
        ));
        let mut directive = "CHECK-NEXT";
        for line in lines.by_ref() {
            if line.is_empty() {
                directive = "CHECK";
                continue;
            }
            let code = line.split(';').next().unwrap_or_default().trim_end();
            checks.push(format!(
                "// {directive}: {}",
                with_variables(&without_file_id(code), &mut seen)
            ));
            directive = "CHECK-NEXT";
            if line == "}" {
                break;
            }
        }
    }
    checks
}

fn without_file_id(line: &str) -> String {
    let Some((before, after)) = line.split_once("__omp_offloading_") else {
        return line.to_owned();
    };
    let rest = after.splitn(3, '_').nth(2).unwrap_or_default();
    format!("{before}{{{{__omp_offloading_[0-9a-z]+_[0-9a-z]+}}}}_{rest}")
}

/// Each local name becomes a definition where it is first seen, and a use after that.
fn with_variables(line: &str, seen: &mut HashSet<String>) -> String {
    let mut pieces = line.split('%');
    let mut pattern = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let end = piece
            .find(|c: char| !(c.is_ascii_alphanumeric() || c == '_' || c == '.'))
            .unwrap_or(piece.len());
        let (name, rest) = piece.split_at(end);
        let variable = format!("V_{}", name.to_uppercase().replace('.', "_"));
        let regex = if seen.insert(variable.clone()) {
            ":%.*"
        } else {
            ""
        };
        pattern += &format!("[[{variable}{regex}]]{rest}");
    }
    pattern
}
