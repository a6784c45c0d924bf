//! Check files and inputs that look like real tests.

use super::{Generator, NUMBERS};

const WORDS: &[&str] = &[
    "add",
    "Add",
    "i32",
    "i3",
    "i",
    "%a",
    "%b",
    "%a.1",
    "@f",
    "@f(",
    "=",
    ",",
    "0",
    "1",
    "2",
    "7",
    "8",
    "10",
    "007",
    "-3",
    "0x1f",
    "1F",
    "ff",
    "a",
    "ab",
    "*",
    "[4",
    "x]",
    "{",
    "}",
    "\\",
    "é",
    "~",
    "$",
    "a|b",
    "\0",
    "18446744073709551616",
];

const WILDCARDS: &[&str] = &[
    ".*",
    ".+",
    "[^ ]+",
    "[^,]*",
    "[%@a-z0-9.]+",
    "i|i3|i32|[^ ]*",
    "(.|..|...)+",
    "[[:graph:]]+",
    "[[:alnum:][:punct:]]{1,4}",
    ".?.?.*",
    "([^ ])*",
    "([^ ])\\1*[^ ]*",
    ".*[[:space:]]*",
];

impl Generator {
    /// Lines like a compiler's, and rules of every kind that walk through them.
    pub(super) fn listing(&mut self) {
        if self.rng.bool() {
            self.some_options();
        }
        let prefixes: &[_] = if self.one_in(5) {
            &["CHECK", "CHECK-B"]
        } else {
            &["CHECK"]
        };
        if prefixes.len() > 1 {
            self.options.push("--check-prefixes=CHECK,CHECK-B");
            self.options
                .extend(self.rng.bool().then_some("--allow-unused-prefixes"));
        }
        let vocabulary: Vec<_> = (0..self.rng.usize(3..12))
            .map(|_| self.pick(WORDS))
            .collect();
        let mut previous_has_rule = false;
        let mut dags = 0;
        for _ in 0..self.rng.usize(1..9) {
            let words: Vec<_> = (0..self.rng.usize(..6))
                .map(|_| self.pick(&vocabulary))
                .collect();
            if self.one_in(8) {
                self.input
                    .push("padding that lies beyond a nearby search; ".repeat(3));
            }
            let (indent, gap) = (
                self.pick(&["", "", "  ", "\t"]),
                self.pick(&[" ", " ", " ", " ", "  ", " \t"]),
            );
            self.input.push(format!("{indent}{}", words.join(gap)));
            let prefix = self.pick(prefixes);
            let suffix = match self.pick(&[
                "", "", "-NEXT", "-NEXT", "-DAG", "-DAG", "-LABEL", "-COUNT-2", "skip",
            ]) {
                _ if words.is_empty() && previous_has_rule => "-EMPTY",
                _ if words.is_empty() => "skip",
                "-NEXT" if !previous_has_rule && !self.one_in(20) => "",
                _ if dags > 0 && self.rng.bool() => "-DAG",
                suffix => suffix,
            };
            previous_has_rule = !matches!(suffix, "skip" | "-DAG");
            if suffix == "skip" {
                continue;
            }
            if suffix == "-COUNT-2" && !self.one_in(5) {
                self.input.push(words.join(" "));
            }
            if self.one_in(6) {
                let word = [self.pick(WORDS)];
                self.rule(prefix, "-NOT", &word);
            }
            let cut = if words.len() > 1 && self.one_in(4) {
                self.rng.usize(1..words.len())
            } else {
                words.len()
            };
            self.rule(prefix, suffix, &words[..cut]);
            dags = if suffix == "-DAG" { dags + 1 } else { 0 };
            if dags > 1 {
                let last = self.checks.len() - 1;
                self.checks.swap(last, last - self.rng.usize(..2));
            }
            if cut < words.len() && previous_has_rule {
                self.rule(prefix, "-SAME", &words[cut..]);
            }
        }
        if self.checks.is_empty() || self.one_in(8) {
            let word = [self.pick(WORDS)];
            self.rule("CHECK", "-NOT", &word);
        }
    }

    fn rule(&mut self, prefix: &str, suffix: &str, words: &[&'static str]) {
        let modifier = if self.one_in(20) { "{LITERAL}" } else { "" };
        let plain = (suffix == "-LABEL" || !modifier.is_empty()) && !self.one_in(15);
        let pieces: Vec<_> = words
            .iter()
            .map(|&word| {
                if plain {
                    word.to_owned()
                } else {
                    self.piece(word)
                }
            })
            .collect();
        let (leader, space) = (
            self.pick(&["// ", "; ", ""]),
            self.pick(&[" ", " ", "", "  "]),
        );
        let (start, end) = match self.rng.u8(..20) {
            0 if !words.is_empty() => ("{{^ *}}", ""),
            1 if !words.is_empty() => ("", "{{$}}"),
            2 => ("", " "),
            _ => ("", ""),
        };
        self.checks.push(format!(
            "{leader}{prefix}{suffix}{modifier}:{space}{start}{}{end}",
            pieces.join(" ")
        ));
    }

    /// A pattern that probably matches `word`.
    fn piece(&mut self, word: &'static str) -> String {
        let earlier = self
            .captured
            .iter()
            .find(|(_, value)| *value == word)
            .map(|(name, _)| *name);
        match (self.rng.u8(..40), earlier) {
            (0..=19, Some(name)) => format!("[[{name}]]"),
            (0..=4, _) => format!("{{{{{}}}}}", self.pick(WILDCARDS)),
            (5..=11, _) => {
                let name = self.pick(&["A", "B", "$G"]);
                self.captured.retain(|(other, _)| *other != name);
                self.captured.push((name, word));
                format!("[[{name}:{}]]", self.pick(WILDCARDS))
            }
            (12..=19, _) if word.parse::<u128>().is_ok() => {
                format!("[[#{}]]", self.pick(&NUMBERS[..12]))
            }
            (20, _) if self.one_in(3) => self
                .pick(&["[[A]]", "[[B]]", "[[@LINE]]", "[[@LINE-1]]", "ADD", "zz"])
                .to_owned(),
            _ => word.to_owned(),
        }
    }
}
