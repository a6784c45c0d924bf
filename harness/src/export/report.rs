//! The bug report, in Markdown. It is for a reader who knows LLVM, and has never heard of offcheck.

use std::{fmt::Write, sync::LazyLock};

use anyhow::Result;
use regex::Regex;

use super::{Confirmation, Export, test::Test};
use crate::{
    model::{Cause, CompileFault, Disagreement, Ending, Finding, Language, ProgramFault},
    report::text::{code, fenced, prose, shell},
    toolchain::{Execution, Kind, Toolchain},
};

/// How many lines of a program's output, or of a tool's, are quoted.
const QUOTED: usize = 40;

pub(super) fn text(export: &Export<'_>, test: &Test, lit: &Confirmation) -> Result<String> {
    let finding = &export.audit.as_ref().unwrap_or(&export.target).finding;
    let summary = prose(&summary(export, finding));
    let device = export.target.device;
    let mut out = format!(
        "# [OpenMP][Offload] {} ({device})\n\n",
        capitalized(&summary)
    );
    write!(
        out,
        "When {} {} compiles the test below with offloading to {}, {summary}.",
        export.faulty.kind.name(),
        export.faulty.release,
        code(match export.faulty.kind.is_gcc() {
            true => "nvptx-none",
            false => device.triple(),
        }),
    )?;
    if let Some(about) = &finding.about {
        write!(out, " It concerns {}.", prose(&without_folders(about)))?;
    }
    if let Some(effect) = finding.cause.effect() {
        write!(out, " The effect: {}.", prose(effect))?;
    }
    let added = added_options(export)?;
    if !added.is_empty() {
        write!(
            out,
            " This needs {}, which the faulty compiler's driver passes to the front end by itself; add it to the commands below.",
            code(&shell(&added))
        )?;
    }
    out += "\n";
    if !test.commands.is_empty() {
        out += "\n## To reproduce\n\n";
        out += &fenced("sh", &test.commands.join("\n"));
    }
    out += "\n## Expected and actual\n\n";
    results(export, test, finding, &mut out)?;
    out += "\n## Test\n\n";
    about_test(export, test, lit, &mut out)?;
    out += "\n## Versions\n\n";
    versions(export, test, &mut out)?;
    Ok(out)
}

/// What goes wrong, without the toolchain's name on this machine or its role in a comparison.
fn summary(export: &Export<'_>, finding: &Finding) -> String {
    match &finding.cause {
        Cause::Compile {
            fault, side, gist, ..
        } => match (fault, side) {
            (CompileFault::Rejected, _) if !gist.is_empty() => {
                format!("valid code is rejected with \"{}\"", without_folders(gist))
            }
            (CompileFault::Crashed(_), Some(side)) => format!("the {side} pass crashes"),
            _ => format!("the compiler {}", fault.describe(*side)),
        },
        Cause::Audit { summary, .. } => (*summary).to_owned(),
        Cause::Program {
            fault: ProgramFault::OnGpu(check),
            ..
        } => {
            // offgpu's first line says in words what the name of its check stands for.
            let headline = finding
                .detail
                .lines()
                .next()
                .and_then(|line| line.split_once("]: "));
            format!(
                "a kernel faults: {}",
                headline.map_or(&**check, |(_, words)| words)
            )
        }
        Cause::Program { fault, .. } => match fault {
            ProgramFault::Ended(Ending::TimedOut(_)) => "the program hangs".to_owned(),
            ProgramFault::Ended(Ending::Signalled(_)) => "the program crashes".to_owned(),
            ProgramFault::Ended(Ending::Exited(_)) => "the program fails".to_owned(),
            _ => format!("the program {}", fault.describe()),
        },
        Cause::Programs(Disagreement::Status) => "the program fails".to_owned(),
        Cause::Programs(_) => "the program prints a wrong result".to_owned(),
        Cause::Text(side) => format!("the {side} IR changed"),
        cause => {
            // An edit says what the candidate did to the reference's fact.
            let edits = finding.edits.iter().filter(|_| blames_candidate(export));
            let mut summaries = edits.filter_map(|edit| edit.summary.clone());
            summaries.next().unwrap_or_else(|| cause.title())
        }
    }
}

fn blames_candidate(export: &Export<'_>) -> bool {
    export.faulty.is_same_as(&export.target.trial.candidate)
}

fn results(export: &Export<'_>, test: &Test, finding: &Finding, out: &mut String) -> Result<()> {
    if let Some(difference) = finding.cause.difference() {
        let mut values = [&difference.expected, &difference.found];
        if !blames_candidate(export) {
            values.reverse();
        }
        let [expected, actual] = values.map(|value| value.as_deref().unwrap_or("(absent)"));
        let fact = finding.cause.name().unwrap_or_default();
        *out += &quoted(&format!("{fact}\nexpected: {expected}\n  actual: {actual}"));
        return Ok(());
    }
    if let Some(wrong) = &test.wrong_run {
        match &test.right_run {
            Some(right) => describe_run("Expected", right, out)?,
            None => *out += "Expected: the program, which checks its own result, exits with 0.\n\n",
        }
        describe_run("Actual", wrong, out)?;
        if export.audit.is_none() {
            out.pop();
            return Ok(());
        }
        *out += "In the IR:\n\n";
    } else if export.is_crash() || export.target.trial.runs {
        *out += "Expected: the file compiles. Actual:\n\n";
    }
    // A diff's first two lines name the toolchains.
    let diff = finding.diff.lines();
    let diff = diff.skip_while(|line| line.starts_with("--- ") || line.starts_with("+++ "));
    let said = Vec::from_iter(finding.detail.lines().chain(diff)).join("\n");
    *out += &match said.trim().is_empty() {
        true => quoted(&summary(export, finding)),
        false => quoted(&said),
    };
    Ok(())
}

fn describe_run(label: &str, run: &Execution, out: &mut String) -> Result<()> {
    let ending = prose(&run.output.ending.to_string());
    let streams = [
        ("output", &run.output.stdout),
        ("error", &run.output.stderr),
    ];
    let printed = Vec::from_iter(streams.iter().filter(|(_, text)| !text.trim().is_empty()));
    let silence = if printed.is_empty() {
        ", and printed nothing"
    } else {
        ""
    };
    writeln!(out, "{label}: the program {ending}{silence}.\n")?;
    for (name, text) in printed {
        writeln!(out, "Its standard {name}:\n\n{}", quoted(text))?;
    }
    if let Some(report) = run.first_error() {
        writeln!(
            out,
            "The GPU simulator reports:\n\n{}",
            quoted(&report.text)
        )?;
    }
    Ok(())
}

fn about_test(
    export: &Export<'_>,
    test: &Test,
    lit: &Confirmation,
    out: &mut String,
) -> Result<()> {
    write!(
        out,
        "This is {}, for {}. ",
        code(&export.name),
        code(test.home)
    )?;
    match lit {
        Confirmation::Fails { passes_with: None } => {
            *out += "Under lit, it fails with the faulty compiler. It has not been seen to pass.";
        }
        Confirmation::Fails { .. } => {
            *out += "Under lit, it fails with the faulty compiler and passes with the other.";
        }
        Confirmation::NotRun(_) => *out += "It has not been run under lit.",
    }
    for remark in &test.remarks {
        write!(out, " {remark}")?;
    }
    if let (Some(sound), Some(_)) = (&export.sound, &test.right_run) {
        let mut checks = Vec::from_iter(match sound.kind {
            Kind::Flang => Some("valgrind on the x86_64 device"),
            Kind::Gcc | Kind::Gfortran => None,
            _ => Some("AddressSanitizer and valgrind on the x86_64 device"),
        });
        checks.extend(
            export.target.device.is_gpu().then_some(
                "the GPU simulator's checks of addresses, races and uninitialized values",
            ),
        );
        write!(
            out,
            " The other compiler's program is clean under {}",
            checks.join(", and under ")
        )?;
        *out += ".";
    }
    let language = match export.job.language {
        Language::C => "c",
        Language::Cxx => "c++",
        Language::Fortran => "fortran",
    };
    write!(out, "\n\n{}", fenced(language, &export.text(test)))?;
    Ok(())
}

fn versions(export: &Export<'_>, test: &Test, out: &mut String) -> Result<()> {
    let version = |toolchain: &Toolchain| code(&without_folders(&toolchain.version));
    writeln!(out, "- Faulty compiler: {}", version(&export.faulty))?;
    if let Some(sound) = &export.sound {
        write!(out, "- Other compiler: {}", version(sound))?;
        if sound.kind == Kind::Offemit {
            write!(
                out,
                ", an independent implementation of offload code generation, with the ABI of LLVM {}",
                sound.release
            )?;
        } else if sound.version == export.faulty.version {
            *out += ", in another build or configuration";
        }
        *out += "\n";
    }
    writeln!(out, "- Host: {}", code(export.target.device.host_triple()))?;
    let mut runs = test.wrong_run.iter().chain(&test.right_run);
    if let Some(gpu) = runs.find_map(|run| run.gpu.as_ref()) {
        writeln!(
            out,
            "- Device: {gpu}. offgpu, the simulator, executes the PTX; no hardware ran this test"
        )?;
    }
    writeln!(out, "- Found with offcheck {}", env!("CARGO_PKG_VERSION"))?;
    Ok(())
}

/// What tells a wrapper from the compiler that it wraps, since their versions do not.
fn added_options(export: &Export<'_>) -> Result<Vec<String>> {
    let sound = export.sound.as_ref();
    let Some(sound) = sound.filter(|sound| sound.version == export.faulty.version) else {
        return Ok(Vec::new());
    };
    let lines_of = |toolchain: &Toolchain| {
        toolchain.front_end_lines(export.bench, &export.job, export.target.device)
    };
    let mut longest = Vec::new();
    for (mut added, usual) in lines_of(&export.faulty)?.into_iter().zip(lines_of(sound)?) {
        for word in usual {
            if let Some(place) = added.iter().position(|other| *other == word) {
                added.remove(place);
            }
        }
        added.retain(|word| !word.contains('/'));
        if added.len() > longest.len() {
            longest = added;
        }
    }
    Ok(longest)
}

fn quoted(text: &str) -> String {
    let text = without_folders(text);
    let mut lines = Vec::from_iter(text.trim_start_matches('\n').trim_end().lines());
    let more = format!("[{} more lines]", lines.len().saturating_sub(QUOTED));
    if lines.len() > QUOTED {
        lines.splice(QUOTED.., [more.as_str()]);
    }
    fenced("text", &lines.join("\n"))
}

/// Cuts each absolute path down to its last part.
fn without_folders(text: &str) -> String {
    static FOLDERS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(^|[\s(\['"`=;<])/(?:[^\s/]+/)+"#).expect("valid"));
    FOLDERS.replace_all(text, "$1").into_owned()
}

fn capitalized(text: &str) -> String {
    let mut letters = text.chars();
    let first = letters.next().into_iter().flat_map(char::to_uppercase);
    first.chain(letters).collect()
}
