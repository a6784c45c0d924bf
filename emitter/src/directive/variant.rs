//! Makes a host front end choose the variants that a device would.
//!
//! For a GPU, `kind(nohost)` becomes `kind(host)` and the reverse: each selector property that
//! holds on the device is swapped with one that holds on the host. Swapping twice restores a
//! property, so the same swap also restores the names that clang gives to variants.

use std::ops::Range;

use super::pragma::Pragma;
use crate::target::Device;

fn traded<'a>(property: &str, device: &'a Device) -> Option<&'a str> {
    let gpu = device.gpu.iter().flat_map(|gpu| {
        [
            ("cpu", "gpu"),
            (device.host_arch, device.name),
            ("sse2", gpu.processor),
        ]
    });
    let pairs = [("host", "nohost")].into_iter().chain(gpu);
    pairs
        .flat_map(|(a, b)| [(a, b), (b, a)])
        .find(|&(from, _)| from == property)
        .map(|(_, to)| to)
}

/// The pragma with its `device` selectors swapped, if any of them changes.
pub(super) fn for_device(pragma: &Pragma, device: &Device) -> Option<String> {
    let edits = trades(pragma, device);
    (!edits.is_empty()).then(|| pragma.rewritten(edits))
}

/// The tokens to swap, and what replaces each.
pub(super) fn trades(pragma: &Pragma, device: &Device) -> Vec<(Range<usize>, String)> {
    let tokens = &pragma.tokens;
    let sets = (0..tokens.len())
        .filter(|&at| tokens.is(at, "device") && tokens.is(at + 1, "=") && tokens.is(at + 2, "{"));
    let selectors = sets
        .flat_map(|at| tokens.top_level(tokens.inside(at + 2)))
        .filter(|&at| tokens.is(at, "("));
    let properties = selectors.flat_map(|open| {
        tokens
            .inside(open)
            .map(move |at| (tokens.is(open - 1, "isa"), at))
    });
    properties
        .filter_map(|(isa, at)| {
            let word = tokens.word(at);
            // Any other `isa` may hold on the host, and must not match on a GPU.
            let foreign = (isa && device.gpu.is_some() && word != ",").then_some("sm_0");
            Some((
                at..at + 1,
                format!(
                    "\"{}\"",
                    traded(word.trim_matches('"'), device).or(foreign)?
                ),
            ))
        })
        .collect()
}

/// The name that a device compilation gives to the variant that the front end calls `symbol`.
pub(crate) fn device_name(symbol: &str, device: &Device) -> Option<String> {
    let suffix = symbol.find("$ompvariant")?;
    // In a mangled name the identifier, which ends with the selector, follows its length.
    let lengths = (0..suffix)
        .filter(|_| symbol.starts_with("_Z"))
        .filter_map(|start| {
            let rest = symbol.get(start..)?;
            let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
            let end = (start + digits).checked_add(rest[..digits].parse().ok()?)?;
            (end > symbol.rfind('$')? + 1 && end <= symbol.len())
                .then_some((start, start + digits..end))
        });
    let mangled = lengths.min_by_key(|&(start, _)| start);
    let identifier = mangled
        .clone()
        .map_or(0..symbol.len(), |(_, identifier)| identifier);
    let parts = symbol.get(identifier.clone())?.split('$').map(|part| {
        let property = part
            .strip_prefix('P')
            .and_then(|property| traded(property, device));
        property.map_or(part.into(), |property| format!("P{property}"))
    });
    let new = parts.collect::<Vec<_>>().join("$");
    Some(match mangled {
        Some((start, _)) => format!(
            "{}{}{new}{}",
            &symbol[..start],
            new.len(),
            &symbol[identifier.end..]
        ),
        None => new,
    })
}
