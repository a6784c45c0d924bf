//! The bug report, in Markdown.

use std::fmt::Write;

use anyhow::Result;

use super::{Export, Test};
use crate::{
    model::{Language, Role},
    report::text::{code, fenced, prose, shell},
};

pub(super) fn text(export: &Export<'_>, test: &Test) -> Result<String> {
    let Export {
        target,
        faulty,
        sound,
        ..
    } = export;
    let finding = &target.finding;
    let summary = finding.edits.iter().find_map(|edit| edit.summary.clone());
    let title = summary.unwrap_or_else(|| finding.cause.title());
    let mut out = format!("# \\[OpenMP\\]\\[offload\\] {}\n\n", prose(&title));
    let about = finding
        .about
        .as_ref()
        .map(|about| format!(" It concerns {}.", prose(about)));
    writeln!(
        out,
        "The device is {}.{}",
        code(target.device.triple()),
        about.unwrap_or_default()
    )?;
    if let Some(effect) = finding.cause.effect() {
        writeln!(out, "The effect: {}.", prose(effect))?;
    }
    writeln!(
        out,
        "\n## Versions\n\n- Found with {}",
        prose(&faulty.version)
    )?;
    if let Some(sound) = sound {
        writeln!(out, "- Expected result from {}", prose(&sound.version))?;
    }
    writeln!(out, "\n## Expected and found\n")?;
    if let Some(difference) = finding.cause.difference() {
        let mut values = [&difference.expected, &difference.found];
        let blamed = if faulty.is_same_as(&target.candidate) {
            Role::Candidate
        } else {
            Role::Reference
        };
        values.swap(0, usize::from(blamed == Role::Reference));
        let [expected, found] = values.map(|value| value.as_deref().unwrap_or("(absent)"));
        let fact = finding.cause.name().unwrap_or_default();
        out += &fenced(
            "text",
            &format!("    fact: {fact}\nexpected: {expected}\n   found: {found}"),
        );
    } else {
        let expected = match export.is_crash() {
            true => "the file compiles",
            false => "the test below passes",
        };
        writeln!(
            out,
            "Expected: {expected}. Found: {}.\n",
            prose(&finding.cause.title())
        )?;
        let said = [&*finding.detail, &finding.diff].join("\n");
        if !said.trim().is_empty() {
            out += &fenced("text", said.trim());
        }
    }
    let name = export
        .test
        .file_name()
        .unwrap_or_default()
        .display()
        .to_string();
    writeln!(
        out,
        "\n## Test\n\nThis is {}. It fails under lit. {}\n",
        code(&name),
        test.remark
    )?;
    let language = match export.job.language {
        Language::C => "c",
        Language::Cxx => "c++",
        Language::Fortran => "fortran",
    };
    out += &fenced(language, &export.text(test));
    writeln!(
        out,
        "\n## Front-end commands\n\nThe driver plans these for the host and for the device.\n"
    )?;
    let lines = faulty.front_end_lines(export.bench, &export.job, target.device)?;
    let endings = [
        "-emit-llvm-bc -o host.bc",
        "-fopenmp-host-ir-file-path host.bc -emit-llvm -o device.ll",
    ];
    for (line, ending) in lines.iter().zip(endings) {
        out += &fenced(
            "sh",
            &format!(
                "{} {ending} {}",
                shell(line),
                shell(std::slice::from_ref(&name))
            ),
        );
    }
    Ok(out)
}
