//! The programs themselves: valid, free of undefined behaviour, and right about their answer.

use std::process::Command;

use rayon::prelude::*;

use crate::project::Project;

/// For a longer run by hand.
const COUNT: &str = "OFFCHECK_GENERATOR_COUNT";

#[test]
fn without_offloading_a_program_passes_exactly_when_the_model_says_so() {
    let count: u32 = std::env::var(COUNT).map_or(24, |count| count.parse().unwrap());
    let project = Project::with(&[]);
    project
        .run(&format!("fuzz --generate-only --count {count} --out ."))
        .exits(0);
    let check = |seed| {
        let name = format!("seed_{seed}.cpp");
        let (source, program) = (project.read(&name), project.path(&format!("program{seed}")));
        let built = Command::new("clang-22")
            .args([
                "--driver-mode=g++",
                "-fopenmp",
                "-fno-crash-diagnostics",
                "-w",
            ])
            .args(["-fsanitize=undefined", "-fsanitize-trap=undefined", "-o"])
            .args([&program, &project.path(&name)])
            .output()
            .unwrap();
        if !built.status.success() {
            let said = String::from_utf8_lossy(&built.stderr);
            // Faults of clang itself: it crashes on some regions in lambdas, and takes a
            // variable template that a generic lambda names for a local.
            let is_known = said.contains("PLEASE submit")
                || said.contains("<0>' declared in enclosing context");
            assert!(is_known, "seed {seed}: {said}");
            return None;
        }
        let passes = source.contains("It also passes");
        let status = Command::new(program).output().unwrap().status;
        assert_eq!(
            status.code(),
            Some(i32::from(!passes)),
            "seed {seed}: {status}"
        );
        Some(passes)
    };
    let verdicts: Vec<_> = (1..=count).into_par_iter().filter_map(check).collect();
    let passing = verdicts.iter().filter(|passes| **passes).count();
    println!("{} built, of which {passing} pass", verdicts.len());
    assert!(verdicts.len() * 10 >= count as usize * 8 && (1..verdicts.len()).contains(&passing));
}
