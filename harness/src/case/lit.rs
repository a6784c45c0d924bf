//! Makes a case of each host/device pair of a lit test's RUN lines.

use std::{
    collections::{HashMap, HashSet},
    path::Path,
};

use anyhow::{Result, bail};

use super::{
    definition::{Case, Origin},
    import::Import,
    inputs::Purpose,
    run_line::{self, Flag, Pass},
    source::{as_argument, folder_of, language_of},
};
use crate::{
    model::{Language, Run, Unusable},
    rules::lit_commands,
    toolchain::Job,
};

/// Options with these prefixes are dropped, since the driver derives them from the device.
const DERIVED: [&str; 8] = [
    "-triple",
    "-aux-",
    "-target-",
    "-x",
    "-fopenmp-targets",
    "--offload-targets",
    "-fopenmp-is-",
    "-fvisibility",
];
/// Options with these prefixes are spelled the same for the driver and the front end.
const SHARED: [&str; 10] = [
    "-D",
    "-U",
    "-I",
    "-O",
    "-W",
    "-std=",
    "-include",
    "-isystem",
    "-fopenmp-version=",
    "-fopenmp-offload-mandatory",
];

struct Variant<'p> {
    /// The RUN line of the device pass, or of the host pass if there is no device pass.
    line: usize,
    host: &'p Pass,
    device: Option<&'p Pass>,
}

/// Makes a case of each variant. If `lines` is not empty, only those RUN lines are used.
pub(super) fn load(
    path: &Path,
    text: &str,
    lines: &[usize],
    purpose: Purpose,
    run: &mut Run,
) -> Result<Vec<Case>> {
    let language = language_of(path)?;
    let directory = folder_of(path)?;
    let passes: Vec<_> = lit_commands(text, &["RUN:"])
        .into_iter()
        .flat_map(|(line, command)| {
            let passes = run_line::passes(&command, &directory);
            passes.into_iter().map(move |pass| (line, pass))
        })
        .collect();
    let hosts: Vec<_> = passes.iter().map(|(_, pass)| pass.implied_host()).collect();
    let (variants, mut unused) = pair(&passes, &hosts, purpose);
    if let Some(line) = lines
        .iter()
        .find(|line| passes.iter().all(|(own, _)| own != *line))
    {
        bail!("{}:{line}: no RUN line starts here", path.display());
    }
    let is_selected = |line| lines.is_empty() || lines.contains(&line);
    let mut cases = Vec::new();
    let mut on_line = HashMap::new();
    for variant in variants.iter().filter(|variant| is_selected(variant.line)) {
        let Some(device) = variant.device.unwrap_or(variant.host).device() else {
            unused.push((variant.line, "the RUN line is for an unknown device"));
            continue;
        };
        let position = on_line.entry(variant.line).and_modify(|count| *count += 1);
        let name = match *position.or_insert(1) {
            1 => format!("RUN line {}", variant.line),
            position => format!("RUN line {}, command {position}", variant.line),
        };
        let (flags, pass_flags) = variant.driver_flags(language);
        let import = Import {
            path: path.to_owned(),
            variant: Some(name),
            selector: vec![format!("{}:{}", as_argument(path).display(), variant.line)],
            origin: Origin::Lit {
                line: variant.line,
                front_end: Some(variant.front_end_lines()),
            },
            directory: directory.clone(),
            source: path.file_name().unwrap_or_default().into(),
            language: variant.host.language().unwrap_or(language),
            devices: vec![device],
            flags,
            pass_flags,
        };
        cases.push(import.into());
    }
    unused.retain(|(line, _)| is_selected(*line));
    unused.sort_unstable();
    let unusable = |line, reason: &str| Unusable {
        path: path.to_owned(),
        line,
        reason: reason.to_owned(),
    };
    run.unusable.extend(
        unused
            .into_iter()
            .map(|(line, reason)| unusable(Some(line), reason)),
    );
    Ok(cases)
}

/// Pairs host and device passes into variants. Also returns each unused line with its reason.
/// `implied` has a host pass for each device pass that reads no host IR.
fn pair<'p>(
    passes: &'p [(usize, Pass)],
    implied: &'p [Option<Pass>],
    purpose: Purpose,
) -> (Vec<Variant<'p>>, Vec<(usize, &'static str)>) {
    let (mut variants, mut unused) = (Vec::new(), Vec::new());
    let mut written = HashMap::new();
    let mut hosts = Vec::new();
    for ((line, pass), implied) in passes.iter().zip(implied) {
        let line = *line;
        let host: Option<&Pass> = pass
            .host_ir
            .as_ref()
            .and_then(|file| written.get(file).copied())
            .or(implied.as_ref());
        match (pass.obstacle, pass.is_for_device(), host) {
            (Some(obstacle), ..) => unused.push((line, obstacle)),
            (None, false, _) => hosts.push((line, pass)),
            (None, true, Some(host)) if host.obstacle.is_none() && !host.is_for_device() => {
                variants.push(Variant {
                    line,
                    host,
                    device: Some(pass),
                });
            }
            (None, true, _) => unused.push((line, "the device line has no usable host line")),
        }
        if let Some(output) = &pass.output {
            written.insert(output, pass);
        }
    }
    let paired: HashSet<_> = variants.iter().map(|variant| &variant.host.flags).collect();
    for (line, host) in hosts {
        if paired.contains(&host.flags) {
            continue;
        }
        if purpose != Purpose::Audit {
            variants.push(Variant {
                line,
                host,
                device: None,
            });
        } else {
            unused.push((line, "the host line has no device line"));
        }
    }
    variants.sort_by_key(|variant| variant.line);
    let mut seen = HashSet::new();
    variants.retain(|variant| {
        let is_new = seen.insert(variant.front_end_lines());
        if !is_new {
            unused.push((variant.line, "the RUN line compiles like an earlier one"));
        }
        is_new
    });
    (variants, unused)
}

impl Variant<'_> {
    fn front_end_lines(&self) -> [Vec<String>; 2] {
        let line = |pass: &Pass| [vec![Job::FRONT_END.to_owned()], pass.flags.concat()].concat();
        [line(self.host), self.device.map(line).unwrap_or_default()]
    }

    /// Returns the driver flags that both passes share, and the flags of each pass alone.
    fn driver_flags(&self, language: Language) -> (Vec<String>, [Vec<String>; 2]) {
        let (host, device) = (self.host, self.device.unwrap_or(self.host));
        let select = |pass: &Pass, other: &Pass, shared: bool| -> Vec<String> {
            let others: HashSet<_> = other.flags.iter().collect();
            let flags = pass.flags.iter();
            flags
                .filter(|flag| others.contains(flag) == shared)
                .flat_map(|flag| for_driver(flag, language))
                .collect()
        };
        (
            select(host, device, true),
            [select(host, device, false), select(device, host, false)],
        )
    }
}

fn for_driver(flag: &Flag, language: Language) -> Vec<String> {
    let is_among = |starts: &[&str]| starts.iter().any(|start| flag[0].starts_with(start));
    if is_among(&DERIVED) || flag[0] == "-fopenmp" {
        Vec::new()
    } else if is_among(&SHARED) {
        flag.clone()
    } else if is_among(&["-debug-info-kind="]) {
        vec!["-g".to_owned()]
    } else {
        let escape = if language == Language::Fortran {
            "-Xflang"
        } else {
            "-Xclang"
        };
        let words = flag.iter().flat_map(|word| [escape, word]);
        words.map(str::to_owned).collect()
    }
}
