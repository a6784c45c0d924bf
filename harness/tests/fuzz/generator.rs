//! The programs themselves: valid, free of undefined behaviour, and right about their answer.

use std::{fs, process::Command};

use rayon::prelude::*;
use regex::Regex;

use crate::project::Project;

/// For a longer run by hand.
const COUNT: &str = "OFFCHECK_GENERATOR_COUNT";

const CLANG: &str = "clang-22 --driver-mode=g++ -fopenmp -fno-crash-diagnostics -w -fsanitize=undefined -fsanitize-trap=undefined";
const GCC: &str =
    "g++ -std=gnu++17 -fopenmp -w -fsanitize=undefined -fsanitize-undefined-trap-on-error";
const GFORTRAN: &str = "gfortran -fopenmp -w -ffree-line-length-none -fcheck=bounds";

/// Builds each program of a profile without offloading, after `edit`. Gives the source and the exit
/// status, or what the compiler said.
fn run(
    profile: &str,
    count: u32,
    compiler: &str,
    edit: fn(&str) -> String,
) -> Vec<Result<(String, Option<i32>), String>> {
    let count = std::env::var(COUNT).map_or(count, |count| count.parse().unwrap());
    let project = Project::with(&[]);
    project
        .run(&format!(
            "fuzz --profile {profile} --generate-only --count {count} --out ."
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
        let mut program = Command::new(folder.join("a.out"));
        let output = program
            .env("OMP_NUM_THREADS", "3")
            .env("OMP_WAIT_POLICY", "passive")
            .output()
            .unwrap();
        Ok((source, output.status.code()))
    };
    (1..=count).into_par_iter().map(run).collect()
}

#[test]
fn without_offloading_a_program_passes_exactly_when_the_model_says_so() {
    let results = run("entries", 24, CLANG, str::to_owned);
    let mut verdicts = Vec::new();
    for result in &results {
        match result {
            // Faults of clang itself: it crashes on some regions in lambdas, and takes a variable
            // template that a generic lambda names for a local.
            Err(said) => assert!(
                said.contains("PLEASE submit")
                    || said.contains("<0>' declared in enclosing context"),
                "{said}"
            ),
            Ok((source, status)) => {
                let passes = source.contains("It also passes");
                assert_eq!(*status, Some(i32::from(!passes)), "{source}");
                verdicts.push(passes);
            }
        }
    }
    let passing = verdicts.iter().filter(|passes| **passes).count();
    println!("{} built, of which {passing} pass", verdicts.len());
    assert!(verdicts.len() * 10 >= results.len() * 8 && (1..verdicts.len()).contains(&passing));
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

/// GCC 12 lacks mappers, `present`, strides and many forms of list item. Without a device, a map
/// only keeps a scalar from being private, so all else goes.
fn for_gcc(source: &str) -> String {
    let edits = [
        // GCC 12 miscompiles the reduction of a section across lanes. The whole array gives the same.
        (r"(reduction\(\S+ : v\d+)[\[(]\d+:\d+[\])]", "$1"),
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
    let edit = |text: String, (old, new)| {
        Regex::new(old)
            .unwrap()
            .replace_all(&text, new)
            .into_owned()
    };
    let text = edits.into_iter().fold(for_the_host(source), edit);
    let records = Regex::new(r"type\(T\d+\).* :: (v\d+)").unwrap();
    records.captures_iter(source).fold(text, |text, record| {
        text.replace(&format!(" map({})", &record[1]), "")
    })
}

fn all_pass(profile: &str, compiler: &str, edit: fn(&str) -> String) {
    let mut passed = 0;
    for result in run(profile, 2, compiler, edit) {
        match result {
            Ok((source, status)) => {
                assert_eq!(status, Some(0), "{}", source.lines().next().unwrap());
                passed += 1;
            }
            // GCC 12 keeps to OpenMP 4.5 here.
            Err(said) => assert!(
                said.contains("static data member inside of declare target"),
                "{said}"
            ),
        }
    }
    assert!(passed > 0, "no program of {profile} was built");
}

#[test]
fn clang_without_offloading_sees_what_the_model_says() {
    for profile in ["maps", "units"] {
        all_pass(profile, CLANG, for_the_host);
    }
    // clang's own copy of a reduced section lacks the alignment that it claims.
    all_pass(
        "parallel",
        &format!("{CLANG} -fno-sanitize=alignment"),
        for_the_host,
    );
}

#[test]
fn gcc_sees_what_the_model_says() {
    for profile in ["maps", "parallel", "units"] {
        all_pass(profile, GCC, for_gcc);
    }
    all_pass("fortran", GFORTRAN, for_gcc);
}

#[test]
fn a_witness_fails_with_the_values_of_the_device() {
    let results = run("maps", 1, CLANG, str::to_owned);
    assert!(
        results
            .iter()
            .any(|result| matches!(result, Ok((_, Some(1)))))
    );
}
