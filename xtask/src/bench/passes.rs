//! Records the compiler commands of an `offcheck diff`, so that a baseline can run exactly those.

use std::{
    collections::BTreeMap,
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};

use super::{Bench, measure::Cost};

/// The commands that give one host module and one device module, in order.
pub(super) struct Pair {
    pub(super) directory: PathBuf,
    pub(super) source: String,
    pub(super) commands: Vec<Vec<String>>,
}

/// Runs `diff` on two wrappers that log each `-cc1` line. `diff` takes the toolchains' names.
pub(super) fn record(
    bench: &Bench,
    clangs: [&str; 2],
    diff: impl Fn([&str; 2]) -> Command,
) -> Result<Vec<Pair>> {
    let (logs, outputs) = (bench.scratch.join("logs"), bench.scratch.join("outputs"));
    fs::create_dir(&logs)?;
    fs::create_dir_all(outputs.join("include"))?;
    let resources = Command::new("clang-22")
        .arg("-print-resource-dir")
        .output()?
        .stdout;
    let header = Path::new(str::from_utf8(&resources)?.trim_end()).join("include/omp.h");
    fs::copy(header, outputs.join("include/omp.h"))?;
    let wrapper = |clang: &str| -> Result<String> {
        let log = format!(r#"printf '%s\0' "$PWD" {clang} "$@" > "$(mktemp -p "$PASS_LOGS")""#);
        let path = bench.write(clang, format!("#!/bin/sh\n{log}\nexec {clang} \"$@\"\n"))?;
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755))?;
        Ok(path.display().to_string())
    };
    Cost::allowing(
        diff([&wrapper(clangs[0])?, &wrapper(clangs[1])?]).env("PASS_LOGS", &logs),
        &[0, 1],
    )?;

    // Group the commands by their output folder, which lies in offcheck's scratch folder.
    let mut pairs = BTreeMap::new();
    for log in fs::read_dir(&logs)? {
        let text = fs::read_to_string(log?.path())?;
        let words: Vec<_> = text.split_terminator('\0').collect();
        let Some(output) = value(&words, "-o")
            .filter(|_| words[2] == "-cc1")
            .map(Path::new)
        else {
            continue;
        };
        let folder = output.parent().context("an output has no folder")?;
        let scratch = folder.parent().context("there is no scratch folder")?;
        let moved =
            |word: &&str| word.replace(&*scratch.to_string_lossy(), &outputs.to_string_lossy());
        fs::create_dir_all(outputs.join(folder.strip_prefix(scratch)?))?;
        let pair = pairs.entry(folder.to_owned()).or_insert_with(|| Pair {
            directory: words[0].into(),
            source: value(&words, "-main-file-name")
                .unwrap_or_default()
                .to_owned(),
            commands: Vec::new(),
        });
        let command: Vec<_> = words[1..].iter().map(moved).collect();
        if words.contains(&"-emit-llvm-bc") {
            let print = print_bitcode(&command).context("a host pass lacks its triple")?;
            pair.commands.splice(0..0, [command, print]);
        } else {
            pair.commands.push(command);
        }
    }
    ensure!(!pairs.is_empty(), "offcheck ran no compiler pass");
    Ok(pairs.into_values().collect())
}

/// The word after `option`.
pub(super) fn value<'w>(words: &'w [impl AsRef<str>], option: &str) -> Option<&'w str> {
    words
        .iter()
        .map(AsRef::as_ref)
        .skip_while(|word| *word != option)
        .nth(1)
}

/// The command that prints the host's bitcode. offcheck runs it without the wrapper, so it is not
/// in the logs.
fn print_bitcode(host_pass: &[String]) -> Option<Vec<String>> {
    let (triple, bitcode) = (value(host_pass, "-triple")?, value(host_pass, "-o")?);
    let text = Path::new(bitcode).with_extension("ll");
    let words = [
        &host_pass[0],
        "-cc1",
        "-disable-llvm-passes",
        "-Wno-override-module",
        "-triple",
        triple,
        "-emit-llvm",
        "-o",
        text.to_str()?,
        "-x",
        "ir",
        bitcode,
    ];
    Some(words.map(String::from).to_vec())
}
