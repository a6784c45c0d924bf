//! Reads from a test's RUN lines which prefixes it ever enables. Nothing is run.

use std::collections::BTreeSet;

/// What follows each of lit's `keywords`, with continued lines joined, and the line it starts on.
pub fn lit_commands(text: &str, keywords: &[&str]) -> Vec<(usize, String)> {
    let mut commands: Vec<(usize, String)> = Vec::new();
    let mut continued = false;
    for (number, line) in (1..).zip(text.lines()) {
        let Some((_, rest)) = keywords.iter().find_map(|keyword| line.split_once(keyword)) else {
            continue;
        };
        let rest = rest.trim();
        let piece = rest.strip_suffix('\\').unwrap_or(rest);
        match commands.last_mut().filter(|_| continued) {
            Some((_, command)) => command.extend([" ", piece]),
            None => commands.push((number, piece.to_owned())),
        }
        continued = rest.ends_with('\\');
    }
    commands
}

/// Splits a RUN line into its commands, at each `|`, `;` and `&` that is outside quotes.
pub fn split_commands(line: &str) -> Vec<&str> {
    let mut commands = Vec::new();
    let (mut start, mut quote, mut escaped) = (0, None, false);
    for (index, character) in line.char_indices() {
        match (character, quote) {
            _ if escaped => escaped = false,
            ('\\', None | Some('"')) => escaped = true,
            ('"' | '\'', None) => quote = Some(character),
            (_, Some(open)) if character == open => quote = None,
            ('&', None) if line[..index].ends_with('>') => {}
            ('|' | ';' | '&', None) => {
                commands.push(&line[start..index]);
                start = index + 1;
            }
            _ => {}
        }
    }
    commands.push(&line[start..]);
    commands
}

/// The prefixes that a file's FileCheck commands name.
#[derive(Debug, Default)]
pub(super) struct RunPrefixes {
    pub(super) checks: BTreeSet<String>,
    pub(super) comments: BTreeSet<String>,
    /// The `CHECK-` of `CHECK-%os`: a start that a lit substitution or a shell variable completes.
    pub(super) open_ended: BTreeSet<String>,
}

impl RunPrefixes {
    pub(super) fn read(text: &str) -> Self {
        let mut prefixes = Self::default();
        for (_, command) in lit_commands(text, &["RUN:", "DEFINE:"]) {
            prefixes.command(&command);
        }
        prefixes
    }

    fn command(&mut self, line: &str) {
        for command in split_commands(line) {
            // An unclosed quote must not make the lint report every rule.
            let arguments = shlex::split(command)
                .unwrap_or_else(|| command.split_whitespace().map(str::to_owned).collect());
            if let [.., shell, option, script] = &arguments[..]
                && shell.ends_with("sh")
                && option == "-c"
            {
                self.command(script);
                continue;
            }
            let mut words = arguments
                .iter()
                .flat_map(|argument| argument.split([' ', '\t', '=']))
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
