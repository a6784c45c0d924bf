//! The canary: proof that the sanitizer reruns catch a use after free in the emitter.

use std::{path::Path, process::Output};

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::builds::{self, Sanitizer};

/// Whether offemit's planted use after free is set off.
#[derive(Clone, Copy, PartialEq)]
enum Fault {
    Absent,
    Planted,
}

/// The two cases with a region that the host lists and the device never registers. Only for such a
/// region does the emitter read the parent name that the canary leaves dangling.
const TRIGGERS: [&str; 2] = [
    "corpus/errors/region_missing_on_device.c",
    "corpus/errors/region_missing_without_parent.c",
];

pub(crate) fn run(shell: &Shell) -> Result<()> {
    let offcheck = builds::debug(shell)?.offcheck;
    let mut wrong = 0;
    for sanitizer in [Sanitizer::Valgrind, Sanitizer::Asan] {
        let offemit = builds::offemit(shell, sanitizer)?;
        for fault in [Fault::Absent, Fault::Planted] {
            let _armed = (fault == Fault::Planted).then(|| shell.push_env("OFFEMIT_CANARY", "1"));
            for case in TRIGGERS {
                let output = rerun(shell, &offcheck, &offemit, sanitizer, case)?;
                let report = String::from_utf8_lossy(&output.stdout);
                let code = output.status.code();
                let (as_expected, outcome) = match fault {
                    Fault::Absent if code == Some(0) => (true, "normal run is clean"),
                    Fault::Absent => (false, "normal run FAILED"),
                    Fault::Planted if is_caught(sanitizer, code, &report) => {
                        (true, "planted fault is caught")
                    }
                    Fault::Planted => (false, "planted fault was MISSED"),
                };
                println!("{:<9}{outcome:<25}{case}", sanitizer.name());
                if !as_expected {
                    wrong += 1;
                    eprint!("{report}{}", String::from_utf8_lossy(&output.stderr));
                }
            }
        }
    }
    ensure!(wrong == 0, "{wrong} canary runs did not end as they must");
    Ok(())
}

fn rerun(
    shell: &Shell,
    offcheck: &Path,
    offemit: &Path,
    sanitizer: Sanitizer,
    case: &str,
) -> Result<Output> {
    let name = sanitizer.name();
    let scope = ["--reference", "clang-22", "--device", "x86_64"];
    let command = cmd!(
        shell,
        "{offcheck} test {case} --sanitize {name} --candidate {offemit}"
    );
    Ok(command.args(scope).ignore_status().output()?)
}

/// A failing status is not enough: a dangling name can also change the diagnostics, and then the
/// case fails with no help from the sanitizer.
fn is_caught(sanitizer: Sanitizer, code: Option<i32>, report: &str) -> bool {
    let (access, release) = match sanitizer {
        Sanitizer::Valgrind => ("Invalid read", "free'd"),
        Sanitizer::Asan => ("heap-use-after-free", "freed by"),
    };
    code == Some(1) && report.contains(access) && report.contains(release)
}

#[cfg(test)]
mod tests {
    use super::{Sanitizer, is_caught};

    #[test]
    fn only_a_finding_that_shows_the_access_and_the_release_counts() {
        let report = "Invalid read of size 1\nAddress is 0 bytes inside a block of size 6 free'd";
        assert!(is_caught(Sanitizer::Valgrind, Some(1), report));
        assert!(!is_caught(Sanitizer::Valgrind, Some(0), report));
        assert!(!is_caught(Sanitizer::Valgrind, Some(1), "Invalid read"));
        assert!(!is_caught(
            Sanitizer::Asan,
            Some(1),
            "a diagnostic is missing"
        ));
    }
}
