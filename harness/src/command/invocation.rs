//! The command line, without the options that change nothing in what is found.

use std::{
    env,
    path::{Path, PathBuf},
};

use clap::{CommandFactory, parser::ValueSource};

const INCIDENTAL: [&str; 6] = [
    "bisect_run",
    "jobs",
    "no_cache",
    "reports",
    "shard",
    "verbose",
];

/// The subcommand and its arguments, in a fixed order: the same in every shard of a run.
pub(super) fn words() -> Vec<String> {
    let mut definition = super::Arguments::command();
    let matches = definition.get_matches_mut();
    let Some((name, given)) = matches.subcommand() else {
        return Vec::new();
    };
    let (mut words, mut trailing) = (vec![name.to_owned()], Vec::new());
    for argument in definition
        .find_subcommand(name)
        .into_iter()
        .flat_map(clap::Command::get_arguments)
    {
        let id = argument.get_id().as_str();
        if INCIDENTAL.contains(&id)
            || !given.ids().any(|other| other == id)
            || given.value_source(id) != Some(ValueSource::CommandLine)
        {
            continue;
        }
        let values = given
            .get_raw(id)
            .into_iter()
            .flatten()
            .map(|value| value.display().to_string());
        let long = argument.get_long().map(|long| format!("--{long}"));
        match long.or(argument.get_short().map(|short| format!("-{short}"))) {
            Some(option) if argument.get_action().takes_values() => {
                words.extend(values.map(|value| format!("{option}={value}")))
            }
            Some(option) => words.push(option),
            None if argument.is_last_set() => {
                trailing.extend(["--".to_owned()].into_iter().chain(values))
            }
            None => words.extend(values),
        }
    }
    [words, trailing].concat()
}

/// The path by which offcheck was called, for the commands that reports print.
pub(super) fn program() -> String {
    let program = PathBuf::from(env::args_os().next().unwrap_or("offcheck".into()));
    let nearby = env::current_dir()
        .ok()
        .and_then(|here| Some(Path::new(".").join(program.strip_prefix(here).ok()?)));
    nearby.unwrap_or(program).display().to_string()
}
