//! The programs themselves: valid, free of undefined behaviour, and right about their answer.

use std::{
    collections::BTreeSet,
    fs,
    os::unix::process::ExitStatusExt,
    process::{Command, Output},
};

use rayon::prelude::*;
use regex::Regex;
use rustix::process::Signal;

use crate::project::Project;

/// For a longer run by hand.
const COUNT: &str = "OFFCHECK_GENERATOR_COUNT";

const CLANG: &str = "clang-22 --driver-mode=g++ -fopenmp -fno-crash-diagnostics -w -fsanitize=undefined -fsanitize-trap=undefined";
const GCC: &str = "g++ -std=gnu++17 -fopenmp -foffload=disable -w -fsanitize=undefined -fsanitize-undefined-trap-on-error";
const GFORTRAN: &str =
    "gfortran -fopenmp -foffload=disable -w -ffree-line-length-none -fcheck=bounds";

struct Sample {
    profile: &'static str,
    programs: u32,
    tests: u32,
}

impl Sample {
    fn of(profile: &'static str, programs: u32, tests: u32) -> Self {
        Self {
            profile,
            programs,
            tests,
        }
    }
}

/// Builds each program of a sample without offloading, after `edit`. Gives the source and the
/// program's output, or what the compiler said.
fn run(
    &Sample {
        profile,
        programs,
        tests,
    }: &Sample,
    compiler: &str,
    edit: fn(&str) -> String,
) -> Vec<Result<(String, Output), String>> {
    let count = std::env::var(COUNT).map_or(programs, |count| count.parse().unwrap());
    let project = Project::with(&[]);
    project
        .run(&format!(
            "fuzz --profile {profile} --generate-only --count {count} --tests {tests} --out ."
        ))
        .exits(0);
    let run = |seed| {
        let name = format!(
            "seed_{seed}.{}",
            if profile == "fortran" { "f90" } else { "cpp" }
        );
        let (source, folder) = (project.read(&name), project.path(&format!("build{seed}")));
        fs::create_dir(&folder).unwrap();
        fs::write(folder.join(&name), edit(&source)).unwrap();
        let compile = |arguments: &[String]| {
            let mut words = compiler.split(' ');
            let mut command = Command::new(words.next().unwrap());
            let output = command
                .args(words)
                .args(arguments)
                .current_dir(&folder)
                .output()
                .unwrap();
            let said = String::from_utf8_lossy(&output.stderr);
            output
                .status
                .success()
                .then_some(())
                .ok_or(format!("{profile} seed {seed}: {said}"))
        };
        let mut objects = Vec::new();
        for unit in 0..=source.matches("unit: ").count() {
            objects.push(format!("{unit}.o"));
            compile(&[
                "-c".into(),
                name.clone(),
                format!("-DUNIT={unit}"),
                format!("-o{unit}.o"),
            ])?;
        }
        compile(&objects)?;
        let mut program = Command::new("timeout");
        let output = program
            .arg("60")
            .arg(folder.join("a.out"))
            .env("OMP_NUM_THREADS", "3")
            .env("OMP_WAIT_POLICY", "passive")
            .output()
            .unwrap();
        Ok((source, output))
    };
    (1..=count).into_par_iter().map(run).collect()
}

/// Makes a program expect what its heading says that its checks see without offloading.
fn for_the_host(source: &str) -> String {
    let Some(values) = Regex::new("then see (.*)and no more")
        .unwrap()
        .captures(source)
    else {
        return source.to_owned();
    };
    let table = Regex::new(r"(expected.* = [\[{])(\d+, )*-1").unwrap();
    let source = table.replace(source, format!("${{1}}{}-1", &values[1]));
    // A branch may go the other way, and change the number of checks.
    let count = Regex::new(r"(checks (<|!=) |checks\+\+ : )\d+").unwrap();
    count
        .replace_all(&source, format!("${{1}}{}", values[1].matches(',').count()))
        .into_owned()
}

fn edited(source: &str, edits: &[(&str, &str)]) -> String {
    let edit = |text: String, (old, new): &(&str, &str)| {
        Regex::new(old)
            .unwrap()
            .replace_all(&text, *new)
            .into_owned()
    };
    edits.iter().fold(for_the_host(source), edit)
}

/// Avoids what clang gets wrong even without offloading. No edit changes a value on the host.
fn around_clang_faults(source: &str) -> String {
    let edits = [
        // A region in a generic lambda, and `target data` in any lambda, lose their captures.
        (r"\(auto n", "(int n"),
        (
            r#"#pragma omp target data .*|_Pragma\("omp target data [^"]*"\)"#,
            "",
        ),
        // `declare target` on a variable template is ignored.
        (r"template <int> |(v\d+)<0>", "$1"),
    ];
    edited(source, &edits)
}

/// GCC 12 lacks mappers, `present`, strides and many forms of list item. Without a device, a map
/// only keeps a scalar from being private, so all else goes.
fn for_gcc(source: &str) -> String {
    let edits = [
        // GCC 12 miscompiles the reduction of a section across lanes. The whole array gives the same.
        (r"(reduction\(\S+ : v\d+)[\[(]\d+:\d+[\])]", "$1"),
        // GCC 12 takes a static member in a `declare target` list, but no definition of one in a block.
        (
            r"(#if UNIT == \d\n.* (H\d+::v\d+).*\n#endif\n)(#pragma omp end declare target\n)",
            "$3#pragma omp declare target to($2)\n$1",
        ),
        // gfortran 12 collapses only rectangular nests.
        (r"(!\$omp .*) collapse\(\d\)", "$1"),
        // GCC 12 loses what a deferred region writes to a scalar, if it runs on the host.
        (r" nowait depend\(inout : zero\)", ""),
        (
            r"(?m)^.*omp (declare mapper|(end )?target (data|update|enter|exit)).*$",
            "",
        ),
        (
            r"(?:map\((?:[\w(), ]+ : )|has_device_addr\()(v\d+)\)",
            "map($1)",
        ),
        (
            r" (map\([^v]|has_device_addr\(|is_device_ptr\()([^()]|\(([^()]|\(([^()]|\([^()]*\))*\))*\))*\)",
            "",
        ),
    ];
    let text = edited(source, &edits);
    let records = Regex::new(r"type\(T\d+\).* :: (v\d+)").unwrap();
    records.captures_iter(source).fold(text, |text, record| {
        text.replace(&format!(" map({})", &record[1]), "")
    })
}

/// The checks that a program missed, or `None` if it was not built or did not come to its end.
fn missed_checks(result: Result<(String, Output), String>) -> Option<BTreeSet<String>> {
    let (source, output) = result.inspect_err(|said| println!("{said}")).ok()?;
    let heading = source.lines().next().unwrap();
    assert_ne!(
        output.status.signal(),
        Some(Signal::ILL.as_raw()),
        "UBSan trapped: {heading}"
    );
    let said = String::from_utf8_lossy(&output.stdout);
    let check = Regex::new(r"check +(\d+)").unwrap();
    let missed = BTreeSet::from_iter(check.captures_iter(&said).map(|own| own[1].to_owned()));
    (output.status.code() == Some(i32::from(!missed.is_empty()))).then_some(missed)
}

type Witness<'w> = (&'w str, fn(&str) -> String);

/// Each witness has faults of its own, but a fault of the model makes all of them miss one check.
/// Gives the seeds for which they do.
fn disputed_seeds(sample: &Sample, witnesses: &[Witness<'_>]) -> Vec<usize> {
    let profile = sample.profile;
    let testimonies = Vec::from_iter(witnesses.iter().map(|(compiler, edit)| {
        let own = Vec::from_iter(run(sample, compiler, *edit).into_iter().map(missed_checks));
        let finished = own.iter().flatten().count();
        let passed = own
            .iter()
            .flatten()
            .filter(|missed| missed.is_empty())
            .count();
        println!("{profile}: {passed} of {} pass with {compiler}", own.len());
        assert!(
            2 * finished >= own.len(),
            "too few programs of {profile} run with {compiler}"
        );
        own
    }));
    let is_disputed = |seed: &usize| {
        let missed = testimonies.iter().filter_map(|own| own[seed - 1].clone());
        missed
            .reduce(|all, own| &all & &own)
            .is_some_and(|all| !all.is_empty())
    };
    (1..=testimonies[0].len()).filter(is_disputed).collect()
}

#[test]
fn clang_or_gcc_sees_each_value_that_the_model_predicts() {
    // clang's own copy of a reduced section lacks the alignment that it claims.
    let lenient = format!("{CLANG} -fno-sanitize=alignment");
    let both: &[Witness<'_>] = &[(CLANG, for_the_host), (GCC, for_gcc)];
    for (sample, witnesses) in [
        // GCC's edits cannot take apart directives that share a line.
        (
            Sample::of("entries", 6, 4),
            &[
                (CLANG, for_the_host as fn(&str) -> String),
                (CLANG, around_clang_faults),
            ][..],
        ),
        (Sample::of("maps", 2, 8), both),
        (
            Sample::of("parallel", 2, 24),
            &[(&lenient, for_the_host), (GCC, for_gcc)],
        ),
        (Sample::of("units", 2, 8), both),
        (Sample::of("fortran", 2, 16), &[(GFORTRAN, for_gcc)]),
    ] {
        let disputed = disputed_seeds(&sample, witnesses);
        assert_eq!(disputed, [0; 0], "{}", sample.profile);
    }
}

#[test]
fn a_witness_disputes_the_values_of_the_device() {
    let sample = Sample::of("maps", 1, 8);
    assert_ne!(disputed_seeds(&sample, &[(CLANG, str::to_owned)]), [0; 0]);
}
