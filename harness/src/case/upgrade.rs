//! Upgrades the cases, corpora and goldens of earlier releases, as they are read. No other code
//! knows their formats.

use std::collections::{BTreeMap, BTreeSet};

use toml::{Table, Value};

use super::directive::{Directive, Located};
use crate::{
    contract::{Facts, is_detail},
    model::{Cause, Device, Excuse, ExcuseSource, Finding, Form, Matcher},
};

/// In a corpus of version 1, programs ran only on x86_64. Its `known` lines could not name the
/// contract's details, so each covers those too.
pub(super) fn directives(version: i64, directives: &mut Vec<Located>) {
    if version > 1 {
        return;
    }
    let is_about_detail = |finding: &Finding| matches!(&finding.cause, Cause::Fact(change) if is_detail(&change.difference.kind, &change.property));
    let mut added = Vec::new();
    for located in directives.iter_mut() {
        match &located.directive {
            Directive::Run(_) => located.condition.restrict_to(Device::X86_64),
            Directive::Known(known) => added.push(Located {
                line: located.line,
                condition: located.condition.clone(),
                directive: Directive::Excuse(Box::new(Excuse::new(
                    ExcuseSource::BuiltIn,
                    Matcher::Test(is_about_detail),
                    &known.reason,
                ))),
            }),
            _ => {}
        }
    }
    directives.extend(added);
}

/// A golden of version 1 has no details, and calls some constants `dynamic`, such as one that a
/// compiler keeps in a temporary. It says nothing about either, so both come from the `present` facts.
pub(crate) fn golden(text: String, present: &Facts) -> String {
    let mut lines = text.lines().map(str::trim_end);
    if lines.next() != Some("offcheck contract 1") {
        return text;
    }
    let present = present.stored();
    let (header, present) = present.split_once('\n').unwrap_or_default();
    let values = BTreeMap::from_iter(present.lines().filter_map(|line| line.split_once(" = ")));
    let mut upgraded = vec![header.to_owned()];
    let mut subjects = BTreeSet::new();
    for line in lines {
        let (name, old) = line.split_once(" = ").unwrap_or((line, ""));
        subjects.extend(name.rsplit_once(' ').map(|(subject, _)| subject));
        upgraded.push(match values.get(name) {
            Some(new) if is_made_constant(old, new) => format!("{name} = {new}"),
            _ => line.to_owned(),
        });
    }
    for (name, value) in values {
        let (subject, property) = name.rsplit_once(' ').unwrap_or_default();
        let kind = subject.split(' ').nth(1).unwrap_or_default();
        // A subject that the golden should have had stays missing.
        if is_detail(kind, property) && (subjects.contains(subject) || is_detail(kind, "")) {
            upgraded.push(format!("{name} = {value}"));
        }
    }
    upgraded.join("\n")
}

fn is_made_constant(old: &str, new: &str) -> bool {
    let [old, new] = [old, new].map(|value| Vec::from_iter(value.split([',', ' '])));
    let agree =
        |(old, new): (&&str, &&str)| old == new || *old == "dynamic" && new.parse::<i64>().is_ok();
    old.len() == new.len() && old.iter().zip(&new).all(agree)
}

/// A baseline of version 1 accepted any difference in the IR's text once it had seen one, and knew a
/// case by its file's name, which began the form. Returns whether it has such an edit.
pub(crate) fn baseline(table: &mut Table) -> bool {
    /// How the summary of a failure starts, if that is no changed fact.
    const FAILURES: [&str; 8] = [
        "candidate",
        "reference",
        "toolchain",
        "run",
        "audit",
        "rules",
        "sanitize",
        "known",
    ];
    let is_version_1 = table.get("version").and_then(Value::as_integer) == Some(1);
    let Some(edits) = table
        .get_mut("edit")
        .and_then(Value::as_array_mut)
        .filter(|_| is_version_1)
    else {
        return false;
    };
    let mut is_wide = false;
    let mut in_cases = Vec::new();
    for edit in edits.iter_mut().filter_map(Value::as_table_mut) {
        let summary = edit
            .get("summary")
            .and_then(Value::as_str)
            .unwrap_or_default()
            .to_owned();
        let is_failure = FAILURES.contains(&summary.split(' ').next().unwrap_or_default());
        let Some(forms) = edit.get_mut("forms").and_then(Value::as_array_mut) else {
            continue;
        };
        forms.retain_mut(|form| {
            if form.as_str() == Some("in any way that no fact shows") {
                *form = Form::ANY.into();
                is_wide = true;
            }
            let in_case = form
                .as_str()
                .and_then(|form| form.split_once(": "))
                .filter(|_| is_failure);
            for (file, form) in in_case.iter() {
                in_cases.extend([(*file).to_owned(), format!("*/{file}")].map(|case| {
                    let fields = [
                        ("summary", Value::from(&*summary)),
                        ("case", case.into()),
                        ("forms", vec![*form].into()),
                    ];
                    Value::Table(
                        fields
                            .into_iter()
                            .map(|(key, value)| (key.to_owned(), value))
                            .collect(),
                    )
                }));
            }
            in_case.is_none()
        });
    }
    is_wide |= !in_cases.is_empty();
    edits.extend(in_cases);
    is_wide
}
