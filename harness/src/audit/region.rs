//! The rule `kernel-body`: a kernel is the same region as the host fallback of its name.
//!
//! Two different regions can only get one name through a counter: that of the regions on a line,
//! or that of unnamed types. Such names get the strictest comparison. Where the source gives a
//! reason for a kernel to differ, the rule cannot decide, and says so in a note.

use std::cell::LazyCell;

use rustc_hash::FxHashMap;

use super::{
    Fault, Modules, SourceFiles,
    body::{Body, BodyReader},
    mark::{self, Mark},
    preprocessed::{self, Comparison},
};
use crate::{
    ir,
    model::{AuditRule, KernelName, Severity},
};

pub(super) const NAME_THE_TYPE: &str = "each pass numbers lambdas and unnamed types for itself: use a named function object, or define the lambda in an inline function or as an inline variable";

/// How many marks of a side a finding names.
const SHOWN: usize = 4;

/// How flags start that change a pass's code without changing its preprocessed text.
#[rustfmt::skip]
const CODE_FLAGS: [&str; 8] = [
    "-std", "-O", "-fopenmp-version", "-ffast-math", "-ffp-", "-funsigned-char", "-fshort-",
    "-fpack-struct",
];

/// A kernel that differs from its fallback.
struct Mismatch<'a> {
    symbol: &'a str,
    name: KernelName<'a>,
    evidence: String,
    /// Whether another region may be on its line.
    shares_line: bool,
    /// Whether it has the code of another kernel's fallback, which no source can ask for.
    is_swapped: bool,
    /// Whether it has constructs that each target lowers in its own way.
    is_lowered: bool,
}

pub(super) fn bodies<'a>(
    modules: &Modules<'_, 'a>,
    readers: &mut [BodyReader<'_, 'a>; 2],
    source: &SourceFiles<'_>,
) -> ir::Result<Vec<Fault>> {
    let has_entry = |symbol| modules.entry(symbol).is_some();
    let (pairs, lone): (Vec<_>, Vec<_>) = modules
        .kernels()
        .filter(|(kernel, _)| has_entry(kernel.symbol.name))
        .partition(|(kernel, _)| modules.fallback(kernel).is_some());
    let note = |evidence: String| {
        let title = "unchecked: whether kernels match their fallbacks";
        Fault::unchecked(AuditRule::KernelBody, "", title).evidence(evidence)
    };
    if modules.optimized {
        let note = note("the modules are optimized".to_owned())
            .fix("emit them with `-Xclang -disable-llvm-passes`, or without -O");
        return Ok(Vec::from_iter(modules.kernels().next().map(|_| note)));
    }
    // The initializer of a variable is no region, and never has a fallback.
    let lone = lone
        .iter()
        .filter(|(_, name)| !name.is_initializer())
        .count();
    let mut faults =
        Vec::from_iter((lone > 0).then(|| note(format!("kernels without a fallback: {lone}"))));
    let pairs = pairs
        .into_iter()
        .map(|(kernel, name)| (kernel.symbol.name, name));
    // From release 23 on, a CPU kernel unpacks its arguments, so its loads and stores are not the fallback's.
    let unpacks = modules.same_architecture() && modules.is_from_release_23_on();
    faults.extend(unpacks.then(|| {
        note("from release 23 on, the order of a CPU kernel's operations is not compared".into())
    }));
    let by_flow = modules.same_architecture() && !unpacks;
    let mismatches = mismatches(pairs, readers, source, by_flow)?;
    faults.extend(judge(mismatches, source, modules.same_architecture()));
    Ok(faults)
}

fn mismatches<'a>(
    kernels: impl Iterator<Item = (&'a str, KernelName<'a>)>,
    [host, device]: &mut [BodyReader<'_, 'a>; 2],
    source: &SourceFiles<'_>,
    by_flow: bool,
) -> ir::Result<Vec<Mismatch<'a>>> {
    let strictly = |host: &Body, device: &Body| compare(host, device, by_flow);
    let mut differing = Vec::new();
    let mut lines: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for (symbol, name) in kernels {
        let fallback = host.region(symbol, mark::is_numbered)?;
        let kernel = device.region(symbol, mark::is_numbered)?;
        if let Some(evidence) = strictly(&fallback, &kernel) {
            lines
                .entry((name.file, name.line))
                .or_default()
                .push(differing.len());
            differing.push((symbol, name, [fallback, kernel], evidence));
        }
    }
    let mut found = Vec::new();
    for (symbol, name, [fallback, kernel], evidence) in &differing {
        let shares_line =
            source.is_readable_for(AuditRule::KernelBody) && !source.has_own_line(name);
        let evidence = if shares_line || mark::is_numbered(name.parent) {
            Some(evidence.clone())
        } else {
            compare(
                &host.region(symbol, |_| false)?,
                &device.region(symbol, |_| false)?,
                false,
            )
        };
        let Some(evidence) = evidence else { continue };
        let is_swapped = lines[&(name.file, name.line)].iter().any(|other| {
            let (other, _, [fallback, _], _) = &differing[*other];
            other != symbol && strictly(fallback, kernel).is_none()
        });
        found.push(Mismatch {
            symbol,
            name: *name,
            evidence,
            shares_line,
            is_swapped,
            is_lowered: fallback.lowered || kernel.lowered,
        });
    }
    Ok(found)
}

/// Reports each mismatch as a fault, or as unchecked if the source may have asked for it.
fn judge(
    mismatches: Vec<Mismatch<'_>>,
    source: &SourceFiles<'_>,
    same_architecture: bool,
) -> Vec<Fault> {
    let texts = LazyCell::new(|| preprocessed::preprocess(source.texts));
    let mut comparison = None;
    let mut explain = |name: &KernelName<'_>| {
        let flags = source.texts.flags_of_one_pass();
        let changes_code = |flag: &&str| CODE_FLAGS.iter().any(|start| flag.starts_with(start));
        if let Some(flag) = flags.into_iter().find(changes_code) {
            return Some(format!("only one pass gets {flag}"));
        }
        let comparison = comparison.get_or_insert_with(|| {
            Comparison::new(
                texts.as_ref()?,
                source.texts,
                &source.ids(),
                same_architecture,
            )
        });
        let comparison = comparison.as_mut().map_err(|obstacle| obstacle.clone());
        match comparison.and_then(|comparison| comparison.reason(name)) {
            Ok(reason) => reason.map(|reason| reason.to_string()),
            Err(obstacle) => Some(format!("the source may explain that, but {obstacle}")),
        }
    };
    let report = |mismatch: Mismatch<'_>| {
        let is_readable = source.is_readable_for(AuditRule::KernelBody);
        if is_readable
            && !mismatch.is_swapped
            && let Some(explanation) = explain(&mismatch.name)
        {
            let title = "unchecked: whether a kernel that differs from its fallback is meant to";
            return Fault::unchecked(AuditRule::KernelBody, mismatch.symbol, title)
                .evidence(format!("{}; {explanation}", mismatch.evidence));
        }
        // A GPU may lower a construct in a way that this rule does not know.
        let is_doubtful = !same_architecture && (!is_readable || mismatch.is_lowered);
        fault(mismatch, is_doubtful)
    };
    mismatches.into_iter().map(report).collect()
}

fn fault(mismatch: Mismatch<'_>, is_doubtful: bool) -> Fault {
    let severity = if is_doubtful && !mismatch.is_swapped {
        Severity::Warning
    } else {
        Severity::Error
    };
    let (title, effect) = match severity {
        Severity::Error => (
            "a kernel is not the region that the host launches",
            "the launch succeeds and runs other code, so the result is wrong",
        ),
        _ => (
            "a kernel may not be the region that the host launches",
            "unless a device macro, a variant or the GPU's lowering explains the difference, the result is wrong",
        ),
    };
    let fix = match () {
        () if mark::is_numbered(mismatch.name.parent) => NAME_THE_TYPE,
        () if mismatch.shares_line => {
            "give each target directive a source line of its own, even one in dead code"
        }
        () => {
            "compile both sides from one source with the same macros, each target directive on a line of its own"
        }
    };
    Fault::new(AuditRule::KernelBody, mismatch.symbol, title)
        .evidence(mismatch.evidence)
        .severity(severity)
        .effect(effect)
        .fix(fix)
}

/// Compares as closely as the two lowerings allow, and with `by_flow` also each effect in order.
fn compare(host: &Body, device: &Body, by_flow: bool) -> Option<String> {
    let sides = ["the host's code", "the kernel"];
    let same_options = host.has_options_of(device);
    let detailed = same_options && !host.lowered && !device.lowered;
    contrast(sides, host, device, detailed).or_else(|| {
        (by_flow && same_options && host.flow != device.flow).then(|| {
            contrast(sides, host, device, true).unwrap_or_else(|| "the host's code and the kernel apply their operations to different values, or in another order".to_owned())
        })
    })
}

/// What each of two bodies has that the other lacks, if anything.
pub(super) fn contrast(
    names: [&str; 2],
    first: &Body,
    second: &Body,
    detailed: bool,
) -> Option<String> {
    let only = |own: &Body, other: &Body| -> Vec<String> {
        // An operation shows its constants, which then need no mention of their own.
        let details: Vec<_> = own
            .details
            .difference(&other.details)
            .filter(|_| detailed)
            .collect();
        let marks = own
            .marks
            .difference(&other.marks)
            .filter(|mark| details.is_empty() || !matches!(mark, Mark::Constant(_)));
        marks
            .chain(details.iter().copied())
            .map(Mark::to_string)
            .collect()
    };
    let clauses: Vec<_> = names
        .into_iter()
        .zip([only(first, second), only(second, first)])
        .filter(|(_, marks)| !marks.is_empty())
        .map(|(name, marks)| {
            let more = if marks.len() > SHOWN { ", …" } else { "" };
            format!(
                "only {name} has {}{more}",
                marks[..marks.len().min(SHOWN)].join(", ")
            )
        })
        .collect();
    (!clauses.is_empty()).then(|| clauses.join("; "))
}
