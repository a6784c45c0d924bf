//! The rule `kernel-body`: a kernel is the same region as the host fallback of its name.
//!
//! Two different regions can only get one name through a counter: that of the regions on a line,
//! or that of unnamed types. Such names get the strictest comparison. A difference is no fault
//! where the source asks for one.

use rustc_hash::FxHashMap;

use super::{
    Fault, Modules, Source,
    body::{Body, Reader},
    mark::{self, Mark},
};
use crate::{
    ir,
    model::{AuditRule, KernelName, Severity},
};

pub(super) const NAME_THE_TYPE: &str = "each pass numbers lambdas and unnamed types for itself: use a named function object, or define the lambda in an inline function or as an inline variable";

/// How many marks of a side a finding names.
const SHOWN: usize = 4;

pub(super) fn bodies<'a>(
    modules: &Modules<'_, 'a>,
    [host, device]: &mut [Reader<'_, 'a>; 2],
    source: &Source,
) -> ir::Result<Vec<Fault>> {
    let pairs = modules.kernels().filter(|(kernel, _)| {
        modules.entry(kernel.symbol.name).is_some() && modules.fallback(kernel).is_some()
    });
    if modules.optimized {
        let note = Fault::new(
            AuditRule::KernelBody,
            "",
            "unchecked: whether kernels match their fallbacks",
        )
        .evidence("the modules are optimized")
        .fix("emit them with `-Xclang -disable-llvm-passes`, or without -O");
        return Ok(modules
            .kernels()
            .next()
            .map(|_| note.severity(Severity::Note))
            .into_iter()
            .collect());
    }
    let alike = modules.lowered_alike();
    let mut differing = Vec::new();
    let mut lines: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for (kernel, name) in pairs {
        let symbol = kernel.symbol.name;
        let bodies = [
            host.region(symbol, mark::is_numbered)?,
            device.region(symbol, mark::is_numbered)?,
        ];
        if difference(&bodies, alike, true).is_some() {
            lines
                .entry((name.file, name.line))
                .or_default()
                .push(differing.len());
            differing.push((symbol, name, bodies));
        }
    }
    let mut faults = Vec::new();
    for (symbol, name, bodies) in &differing {
        let numbered = mark::is_numbered(name.parent);
        let shared = !source.has_own_line(name);
        let evidence = if numbered || shared && source.is_readable() {
            difference(bodies, alike, true)
        } else {
            difference(
                &[
                    host.region(symbol, |_| false)?,
                    device.region(symbol, |_| false)?,
                ],
                alike,
                false,
            )
        };
        let Some(evidence) = evidence else { continue };
        let traded = lines[&(name.file, name.line)].iter().any(|other| {
            let (other, _, [fallback, _]) = &differing[*other];
            other != symbol && compare(fallback, &bodies[1], alike, true).is_none()
        });
        // A GPU may lower a construct in a way that this rule does not know.
        let doubtful = !alike && (!source.is_readable() || bodies.iter().any(|body| body.lowered));
        let is_honest = || {
            if shared && !numbered {
                source.region_is_sided(name)
            } else {
                source.is_sided()
            }
        };
        let severity = match () {
            () if traded => Severity::Error,
            () if is_honest() => continue,
            () if doubtful => Severity::Warning,
            () => Severity::Error,
        };
        faults
            .push(fault(symbol, name, shared && source.is_readable(), severity).evidence(evidence));
    }
    Ok(faults)
}

fn fault(symbol: &str, name: &KernelName<'_>, shared: bool, severity: Severity) -> Fault {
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
        () if mark::is_numbered(name.parent) => NAME_THE_TYPE,
        () if shared => {
            "give each target directive a source line of its own, even one in dead code"
        }
        () => {
            "compile both sides from one source with the same macros, each target directive on a line of its own"
        }
    };
    Fault::new(AuditRule::KernelBody, symbol, title)
        .severity(severity)
        .effect(effect)
        .fix(fix)
}

fn difference([host, device]: &[Body; 2], alike: bool, strict: bool) -> Option<String> {
    compare(host, device, alike, strict)
}

/// Compares as closely as the two lowerings allow.
fn compare(host: &Body, device: &Body, alike: bool, strict: bool) -> Option<String> {
    let sides = ["the host's code", "the kernel"];
    let same_options = host.unwinds == device.unwinds && host.fuses == device.fuses;
    let detailed = same_options && !host.lowered && !device.lowered;
    contrast(sides, host, device, detailed).or_else(|| {
        (strict && alike && same_options && host.flow != device.flow).then(|| {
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
