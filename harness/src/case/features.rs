//! Evaluates a lit test's `REQUIRES`, `UNSUPPORTED` and `XFAIL` lines for a device.

use anyhow::{Context, Result, ensure};

use crate::{model::Device, rules::lit_commands};

const MAX_NESTING: usize = 64;

/// The features that offload/test's configuration gives a device. It has no debug build of the
/// runtime, no libc on the GPU, and no OMPT.
pub(super) fn has(device: Device, feature: &str) -> bool {
    match feature {
        "*" | "true" | "clang" | "flang" | "linux" | "system-linux" | "unified_shared_memory" => {
            true
        }
        "gpu" => device.is_gpu(),
        "nvidiagpu" => device.is_nvidia(),
        "amdgpu" => device == Device::Amdgcn,
        // A triple with `-LTO` or `-JIT-LTO` names a variant that is not built here.
        triple => {
            !triple.ends_with("LTO")
                && triple.matches('-').count() >= 2
                && Device::of_triple(triple) == Some(device)
        }
    }
}

/// The value of each comma-separated expression on the lines with this keyword.
pub(super) fn values(text: &str, keyword: &str, device: Device) -> Result<Vec<bool>> {
    let mut values = Vec::new();
    for (line, list) in lit_commands(text, &[keyword]) {
        for expression in list
            .split(',')
            .filter(|expression| !expression.trim().is_empty())
        {
            let mut rest = expression;
            let value = any(&mut rest, device, 0)
                .ok()
                .filter(|_| rest.trim().is_empty());
            values.push(value.with_context(|| {
                format!(
                    "line {line}: `{keyword} {}` is malformed",
                    expression.trim()
                )
            })?);
        }
    }
    Ok(values)
}

fn take(rest: &mut &str, mark: &str) -> bool {
    rest.trim_start()
        .strip_prefix(mark)
        .map(|after| *rest = after)
        .is_some()
}

fn any(rest: &mut &str, device: Device, depth: usize) -> Result<bool> {
    ensure!(depth < MAX_NESTING);
    let (mut any_holds, mut all_hold) = (false, true);
    loop {
        let mut is_negated = false;
        while take(rest, "!") {
            is_negated = !is_negated;
        }
        let value = if take(rest, "(") {
            let inner = any(rest, device, depth + 1)?;
            ensure!(take(rest, ")"));
            inner
        } else {
            let start = rest.trim_start();
            let (word, after) = start.split_at(
                start
                    .find([' ', '\t', '&', '|', ')'])
                    .unwrap_or(start.len()),
            );
            ensure!(!word.is_empty());
            *rest = after;
            has(device, word)
        };
        all_hold &= value != is_negated;
        if take(rest, "||") {
            (any_holds, all_hold) = (any_holds || all_hold, true);
        } else if !take(rest, "&&") {
            return Ok(any_holds || all_hold);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::{Device, values};

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn operators_bind_as_in_c(a: bool, b: bool, c: bool, noise in "[()!&|, a]{0,12}") {
            let [x, y, z] = [a, b, c].map(|holds| if holds { "nvptx64-nvidia-cuda" } else { "amdgpu" });
            let text = format!("// XFAIL: {x} || !{y}&&{z}, !({x} || {y}) && {z}");
            prop_assert_eq!(values(&text, "XFAIL:", Device::Nvptx64).unwrap(), [a || !b && c, !(a || b) && c]);
            let _ = values(&format!("XFAIL: {noise}"), "XFAIL:", Device::Nvptx64);
        }
    }
}
