//! Reads from a test's RUN lines which prefixes it ever enables. Nothing is run.

use std::collections::BTreeSet;

/// The prefixes that a file's FileCheck commands name.
#[derive(Debug, Default)]
pub(super) struct RunPrefixes {
    pub(super) checks: BTreeSet<String>,
    pub(super) comments: BTreeSet<String>,
    /// Beginnings of prefixes that a lit substitution or a shell variable completes.
    pub(super) open_ended: BTreeSet<String>,
}

impl RunPrefixes {
    pub(super) fn read(text: &str) -> Self {
        let mut prefixes = Self::default();
        let mut command = String::new();
        for line in text.lines() {
            let Some((_, rest)) = line
                .split_once("RUN:")
                .or_else(|| line.split_once("DEFINE:"))
            else {
                continue;
            };
            let rest = rest.trim();
            command += rest.strip_suffix('\\').unwrap_or(rest);
            command.push(' ');
            if !rest.ends_with('\\') {
                prefixes.command(&command);
                command.clear();
            }
        }
        prefixes.command(&command);
        prefixes
    }

    fn command(&mut self, command: &str) {
        let command = command.replace(['"', '\''], "");
        for stage in command
            .split(['|', ';'])
            .flat_map(|stage| stage.split("&&"))
        {
            let mut words = stage
                .split([' ', '\t', '='])
                .filter(|word| !word.is_empty());
            let (mut checks_something, mut names_prefix) = (false, false);
            while let Some(word) = words.next() {
                // Suites wrap FileCheck in substitutions such as `%fcheck-generic`.
                let name = word.to_ascii_lowercase();
                checks_something |=
                    name.ends_with("filecheck") || name.starts_with('%') && name.contains("check");
                match word
                    .strip_prefix('-')
                    .map(|option| option.trim_start_matches('-'))
                {
                    Some("check-prefix" | "check-prefixes") => {
                        names_prefix = true;
                        words
                            .next()
                            .unwrap_or_default()
                            .split(',')
                            .for_each(|prefix| self.enable(prefix));
                    }
                    Some("comment-prefixes") => {
                        self.comments.extend(
                            words
                                .next()
                                .unwrap_or_default()
                                .split(',')
                                .map(str::to_owned),
                        );
                    }
                    _ => {}
                }
            }
            if checks_something && !names_prefix {
                self.enable("CHECK");
            }
        }
    }

    fn enable(&mut self, prefix: &str) {
        match prefix.split_once(['%', '$']) {
            Some((beginning, _)) => self.open_ended.insert(beginning.to_owned()),
            None => self
                .checks
                .insert(prefix.trim_end_matches([')', '}']).to_owned()),
        };
    }
}
