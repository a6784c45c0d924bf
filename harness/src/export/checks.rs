//! Chooses CHECK lines that the faulty compiler's IR fails, and the sound one's passes.

use std::{collections::BTreeSet, sync::LazyLock};

use anyhow::{Context, Result};
use regex::{Captures, Regex};

use super::Export;
use crate::{
    ir::{self, Function, Module},
    model::{Cause, KernelName, kernel_name},
    rules::{Options, Rules},
    toolchain::Kind,
};

/// How many lines a test checks, unless it takes a function's body to show the fault.
const LINES: usize = 6;

const WHOLE_FUNCTION: &str = "It checks a function up to its first difference. Between two releases, that may be another difference than this one.";

/// Returns the lines, and a remark on them for the report.
pub(super) fn choose(
    export: &Export<'_>,
    expected: &str,
    found: &str,
) -> Result<(Vec<String>, Option<&'static str>)> {
    let tells_apart = |checks: &Vec<String>| {
        let rules = Rules::parse(
            "the test",
            checks.join("\n").as_bytes(),
            &Options::default(),
        );
        let holds = |rules: &Rules, text: &str| rules.check("the IR", text.as_bytes()).is_empty();
        rules.is_ok_and(|rules| holds(&rules, expected) && !holds(&rules, found))
    };
    let cause = &export.target.finding.cause;
    let subject = cause
        .difference()
        .map(|difference| name_of(&difference.name))
        .unwrap_or_default();
    let marks = marks(cause);
    let sound = Module::parse(expected)?;
    let faulty = Module::parse(found)?;
    let is_alike = export
        .sound
        .as_ref()
        .is_some_and(|sound| sound.kind != Kind::Offemit);
    // offemit writes only its records and its constant arrays as clang would write them.
    let [right, wrong] = [(&sound, expected), (&faulty, found)].map(|(module, text)| {
        let mut relevant = lines(module, text, &subject, marks);
        relevant.retain(|line| is_alike || line.starts_with("@.") && line.contains(" constant "));
        relevant
    });
    let only = |directive: &str, lines: &[String], other: &[String]| {
        let lines = lines
            .iter()
            .filter(|line| !other.contains(line))
            .take(LINES);
        Vec::from_iter(lines.map(|line| format!("{directive}: {line}")))
    };
    let brief = [
        only("CHECK", &right, &wrong),
        Vec::from_iter(right.iter().map(|line| format!("CHECK: {line}"))),
        only("CHECK-NOT", &wrong, &right),
    ];
    if let Some(checks) = brief.into_iter().find(tells_apart) {
        return Ok((checks, None));
    }
    // The fault may also lie in a helper whose name does not tell whose it is.
    let mut functions = Vec::from_iter(sound.functions.iter().filter(|_| is_alike));
    functions.sort_by_cached_key(|function| !concerns(function.symbol.name, &subject));
    let mut bodies = functions
        .into_iter()
        .filter_map(|function| body(function, &faulty));
    let checks = bodies.find(tells_apart).context(
        "no CHECK line shows the finding in the front end's IR; with --run, the test checks the program's result",
    )?;
    Ok((checks, Some(WHOLE_FUNCTION)))
}

/// The function or variable that a fact's subject belongs to, as the source spells it.
fn name_of(subject: &str) -> String {
    let symbol = subject.split(['#', '/']).next().unwrap_or_default();
    let place = kernel_name::without_ids(symbol);
    let parent = place.rsplit_once("_l").filter(|_| place != symbol);
    ir::demangle(parent.map_or(symbol, |(parent, _)| parent))
}

fn concerns(symbol: &str, subject: &str) -> bool {
    let symbol = symbol
        .rsplit_once("entry.")
        .map_or(symbol, |(_, rest)| rest);
    let owner = KernelName::parse(symbol).map_or(symbol, |name| name.parent);
    subject.is_empty()
        || ir::demangle(owner) == subject
        || symbol.contains(kernel_name::PREFIX) && symbol.contains(&format!("_{subject}_l"))
}

/// What the lines that bear on a fact contain. If there is nothing, they are those that declare its
/// subject.
fn marks(cause: &Cause) -> &'static [&'static str] {
    let Cause::Fact(change) = cause else {
        return &[];
    };
    match (&*change.difference.kind, &*change.property) {
        (_, "map-types") => &["@.offload_maptypes"],
        (_, "sizes") => &["@.offload_sizes"],
        (_, "calls" | "shared-memory") => {
            &["call void @__kmpc_", "call i32 @__kmpc_", "ptr @__kmpc_"]
        }
        ("launch" | "data", _) => &["call i32 @__tgt_target", "call void @__tgt_target"],
        ("row", _) => &[" = !{i32 0, i32 ", " = !{i32 1, !\""],
        _ => &[],
    }
}

/// The patterns of the lines that bear on the finding, in the module's order.
fn lines(module: &Module<'_>, text: &str, subject: &str, marks: &[&str]) -> Vec<String> {
    let is_relevant = |line: &&str| {
        let declares = ["@", "%", "define ", "declare "]
            .iter()
            .any(|start| line.starts_with(start));
        if !marks.is_empty() {
            let is_use =
                line.starts_with(' ') && marks[0].starts_with('@') || line.starts_with("declare ");
            return !is_use && marks.iter().any(|mark| line.contains(mark));
        }
        let name = ir::globals_in(line)
            .next()
            .filter(|name| module.symbol(name).is_some());
        let name = line
            .strip_prefix('%')
            .and_then(|rest| rest.split(' ').next())
            .or(name);
        declares && name.is_some_and(|name| concerns(name, subject))
    };
    let patterns = text.lines().filter(is_relevant);
    patterns.map(|line| pattern(line, &mut None)).collect()
}

/// Checks a function line by line, up to the first one that differs in the other module.
fn body(function: &Function<'_>, other: &Module<'_>) -> Option<Vec<String>> {
    let patterns = |function: &Function<'_>| {
        let mut defined = Some(BTreeSet::new());
        let lines = function
            .body?
            .lines()
            .map(|line| line.split(" ; preds").next().unwrap_or(line));
        let lines = lines.filter(|line| !line.trim().is_empty());
        Some(Vec::from_iter(
            lines.map(|line| pattern(line, &mut defined)),
        ))
    };
    let right = patterns(function)?;
    let wrong = patterns(other.function(function.symbol.name)?)?;
    let first = right
        .iter()
        .zip(&wrong)
        .position(|(right, wrong)| right != wrong)?;
    let name = pattern(&format!("@{}(", function.symbol.name), &mut None);
    let mut checks = vec![format!("CHECK-LABEL: define {{{{.*}}}}{name}")];
    for line in &right[..right.len().min(first + 2)] {
        // A blank line comes before each label but the first.
        let directive = if line.ends_with(':') {
            "CHECK"
        } else {
            "CHECK-NEXT"
        };
        checks.push(format!("{directive}: {line}"));
    }
    Some(checks)
}

/// A line of IR without what differs between checkouts. With `defined`, each numbered value becomes a
/// variable; without, any value matches.
fn pattern(line: &str, defined: &mut Option<BTreeSet<String>>) -> String {
    static VARYING: LazyLock<Regex> = LazyLock::new(|| {
        let parts = [
            r"(?<ids>__omp_offloading__?)[0-9a-f]+_[0-9a-f]+",
            r#"\[\d+ x i8\] c"(?<text>[^"]*(?:__omp_offloading_|/)[^"]*)""#,
            r"(?<row>!\{i32 0, i32 )-?\d+, i32 -?\d+",
            r"(?<numbered>[#!@])\d+",
            r"(?<suffix>@\.(?:omp_)?offloading\.entry_name|@\.offload_\w+)(?:\.\d+)?\b",
            r"%(?<local>\d+)",
            r"(?<special>\[\[|\{\{)",
        ];
        Regex::new(&parts.join("|")).expect("valid")
    });
    let replace = |found: &Captures<'_>| {
        let part = |name| found.name(name).map(|part| part.as_str());
        let numbers = [
            ("ids", "[0-9a-f]+_[0-9a-f]+"),
            ("row", "[-0-9]+, i32 [-0-9]+"),
            ("numbered", "[0-9]+"),
        ];
        if let Some((start, any)) = numbers
            .into_iter()
            .find_map(|(name, any)| Some((part(name)?, any)))
        {
            return format!("{start}{{{{{any}}}}}");
        }
        match (
            part("suffix"),
            part("local"),
            part("special"),
            defined.as_mut(),
        ) {
            (Some(name), ..) => format!("{name}{{{{[.0-9]*}}}}"),
            (_, Some(number), _, Some(defined)) => match defined.insert(number.to_owned()) {
                true => format!("[[TMP{number}:%[0-9]+]]"),
                false => format!("[[TMP{number}]]"),
            },
            (_, Some(_), ..) => "%{{[0-9]+}}".to_owned(),
            (_, _, Some(special), _) => format!("{{{{\\{}}}}}{}", &special[..1], &special[1..]),
            _ => "{{.*}}".to_owned(),
        }
    };
    VARYING.replace_all(line.trim(), replace).into_owned()
}
