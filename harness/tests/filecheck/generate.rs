//! Seeded check files with inputs. Rules are derived from the input, so that many of them hold.

use fastrand::Rng;

pub(crate) struct Pair {
    pub(crate) checks: Vec<u8>,
    pub(crate) input: Vec<u8>,
    pub(crate) options: Vec<&'static str>,
}

/// Stands for a byte that is not UTF-8 until the text is encoded.
const STRAY: char = '~';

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

const OPTIONS: &[&str] = &[
    "--match-full-lines",
    "-strict-whitespace",
    "--ignore-case",
    "--enable-var-scope",
    "-enable-var-scope",
    "--allow-empty",
    "--allow-deprecated-dag-overlap",
    "--implicit-check-not=ff",
    "-implicit-check-not={{^}}i3{{$}}",
    "--implicit-check-not=[[A]] [[A]]",
    "-DA=add",
    "-DB=",
    "-D$G=%a",
    "-D#N=7",
    "-D#%x,H=30+1",
    "-D#$K=1",
    "--comment-prefixes=NB",
    "-v",
    "--dump-input=always",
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

const NUMBERS: &[&str] = &[
    "",
    "N:",
    "M:",
    "N",
    "M",
    "N+1",
    "N-1",
    "M:N+1",
    "N:N+1",
    "$K",
    "$K:",
    "$K+6",
    "%x,H:",
    "%X,U:",
    "%#x,",
    "%#x,H",
    "%.3u,",
    "%.3,N",
    "%d,D:",
    "%d,D",
    "%d,N-10",
    "%x,H",
    "H+N",
    "%u,H-N",
    "@LINE",
    " @LINE + 1",
    "mul(N,2)",
    "div(N,M)",
    "max(N,1)",
    "min(sub(N,M),add(1,1))",
    "==7",
    "010",
    "0x7",
    "0b10",
    "N-(M-1)",
    "0xffffffffffffffff+1",
];

const SCRAPS: &[&str] = &[
    "{{",
    "}}",
    "[[",
    "]]",
    "[[#",
    "[",
    "]",
    "{",
    "}",
    "(",
    ")",
    "|",
    "*",
    "+",
    "?",
    "^",
    "$",
    "\\",
    "-",
    ",",
    ":",
    "a",
    "b",
    "N",
    "A",
    "1",
    "2",
    "0",
    " ",
    "@LINE",
    "%",
    "x",
    "d",
    ".",
    "#",
    "==",
    "add(",
    "[:alpha:]",
    "[.",
    ".]",
    "[=",
    "=]",
    "space",
    "{1}",
    "{1,",
    "\\1",
    "~",
];

const HEADS: &[&str] = &[
    "CHECK:",
    "CHECK-NEXT:",
    "CHECK-EMPTY:",
    "CHECK_NEXT:",
    "CHECK-NOT-DAG:",
    "CHECK-SAME-NOT:",
    "CHECK-LABEL-NOT:",
    "CHECK-COUNT-0:",
    "CHECK-COUNT-2",
    "CHECK-COUNT-x:",
    "CHECK-COUNT:",
    "CHECK-COUNT-02{LITERAL}:",
    "CHECK{ LITERAL , LITERAL }:",
    "CHECK{LITERAL,}:",
    "CHECK{}:",
    "XCHECK:",
    "-CHECK:",
    "CHECK :",
    "CHECKCHECK:",
    "COM:",
    "COM-NEXT:",
    "RUN:",
    "NB:",
    "CHECK-B:",
    "CHECK-B-NOT:",
    "B:",
    "\r",
    "\u{feff}CHECK:",
];

pub(crate) fn pair(seed: u64) -> Pair {
    let mut generator = Generator {
        rng: Rng::with_seed(seed),
        checks: Vec::new(),
        input: Vec::new(),
        options: Vec::new(),
        captured: Vec::new(),
    };
    match generator.rng.u8(..10) {
        0..=4 => generator.listing(),
        5..=7 => generator.captures(),
        8 => generator.arithmetic(),
        _ => generator.scraps(),
    }
    let Generator {
        mut rng,
        checks,
        input,
        options,
        ..
    } = generator;
    Pair {
        checks: encode(&checks, &mut rng),
        input: encode(&input, &mut rng),
        options,
    }
}

fn encode(lines: &[String], rng: &mut Rng) -> Vec<u8> {
    let newline = match rng.u8(..40) {
        0..=4 => "\r\n",
        5 => "\r",
        6 => "\n\r",
        _ => "\n",
    };
    let text = lines.join(newline) + if rng.u8(..6) == 0 { "" } else { newline };
    text.bytes()
        .map(|byte| {
            if char::from(byte) == STRAY {
                0xff
            } else {
                byte
            }
        })
        .collect()
}

struct Generator {
    rng: Rng,
    checks: Vec<String>,
    input: Vec<String>,
    options: Vec<&'static str>,
    /// String variables, and the words that they were meant to take.
    captured: Vec<(&'static str, &'static str)>,
}

impl Generator {
    fn one_in(&mut self, odds: u32) -> bool {
        self.rng.u32(..odds) == 0
    }

    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.rng.usize(..choices.len())]
    }

    fn several(&mut self, most: usize, mut one: impl FnMut(&mut Self) -> String) -> Vec<String> {
        (0..self.rng.usize(1..=most)).map(|_| one(self)).collect()
    }

    fn some_options(&mut self) {
        while self.one_in(2) {
            let option = self.pick(OPTIONS);
            self.options.push(option);
        }
    }

    /// Lines like a compiler's, and rules of every kind that walk through them.
    fn listing(&mut self) {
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

    fn letters(&mut self, most: usize) -> String {
        self.several(most, |this| {
            this.pick(&["a", "a", "a", "b", "b", "b", "c", " ", "A"])
                .to_owned()
        })
        .concat()
    }

    /// Avoids two defects of FileCheck's engine, which `departures.rs` pins: anchors that meet
    /// at one position, and a leading choice whose last branch ends in a single character.
    fn regex(&mut self, depth: u32) -> String {
        let branches = if self.one_in(3) { 3 } else { 1 };
        let atom = |this: &mut Self| {
            let atom = match this.rng.u8(..24) {
                0..=4 if depth > 0 => format!("({})", this.regex(depth - 1)),
                5 => {
                    return this
                        .pick(&["^.", ".$", "[[:<:]].", "[[:>:]].", "()"])
                        .to_owned();
                }
                _ => this
                    .pick(&[
                        "a",
                        "a",
                        "b",
                        "b",
                        ".",
                        "[ab]",
                        "[^a]",
                        "[a-c]",
                        "[[:space:]]",
                        "\\a",
                        "A",
                    ])
                    .to_owned(),
            };
            atom + this.pick(&[
                "", "", "", "*", "*", "+", "?", "?", "{2}", "{0,2}", "{1,3}", "{1,}",
            ])
        };
        let mut branches = self.several(branches, |this| this.several(2, atom).concat());
        if let [_, .., last] = &mut branches[..]
            && !last.ends_with(['*', '+', '?', ')'])
        {
            *last = format!("({last})");
        }
        branches.join("|")
    }

    /// Ambiguous expressions. The last lines hold half of the short strings, so the verdict
    /// depends on how a match is divided among its variables.
    fn captures(&mut self) {
        self.options
            .extend((self.rng.u8(..8) == 0).then_some("--ignore-case"));
        self.input = self.several(3, |this| this.letters(8));
        if self.one_in(4) {
            self.input.insert(0, "-".repeat(self.rng.usize(55..75)));
        }
        let mut names = Vec::new();
        let parts = self.several(4, |this| match this.rng.u8(..10) {
            0 => this.letters(2),
            1 if !names.is_empty() => format!("[[{}]]", this.pick(&names)),
            4 if this.one_in(3) => this.pick(&["{{^}}", "{{$}}"]).to_owned(),
            2..=3 => format!("{{{{({})}}}}", this.regex(1)),
            _ => {
                names.push(["A", "B", "C", "D"][names.len()]);
                format!("[[{}:{}]]", names[names.len() - 1], this.regex(2))
            }
        });
        let lead = if self.one_in(12) {
            self.pick(&["{{(a|b)\\1}}", "{{(a*)b\\1}}", "{{([ab]+)\\1?}}"])
        } else {
            ""
        };
        self.checks.push(format!("CHECK: {lead}{}", parts.concat()));
        let mut strings = vec![String::new()];
        for index in 0..13 {
            strings.extend(['a', 'b', 'c'].map(|letter| format!("{}{letter}", strings[index])));
        }
        strings.retain(|_| self.rng.bool());
        self.input.push(format!("<{}>", strings.join("><")));
        if names.is_empty() {
            let suffix = self.pick(&["SAME", "NEXT", "NOT"]);
            let letters = self.letters(2);
            self.checks
                .push(format!("CHECK-{suffix}: {}", letters.replace(' ', "<")));
        } else {
            let (suffix, name) = (self.pick(&["", "-NOT"]), self.pick(&names));
            self.checks.push(format!("CHECK{suffix}: <[[{name}]]>"));
        }
    }

    /// Numeric blocks over rows of small numbers in every format, with labels between them.
    fn arithmetic(&mut self) {
        self.options.extend(
            [
                "-D#N=7",
                "-D#M=2",
                "-D#$K=1",
                "-D#%x,H=31",
                "--enable-var-scope",
            ]
            .into_iter()
            .filter(|_| self.rng.u8(..5) > 0),
        );
        for _ in 0..self.rng.usize(1..4) {
            if self.one_in(3) {
                self.input.push("label".to_owned());
                self.checks.push("CHECK-LABEL: label".to_owned());
            }
            let mut row = vec![
                "0", "1", "2", "3", "6", "7", "8", "14", "24", "007", "-3", "0x1f", "1f", "1F",
            ];
            self.rng.shuffle(&mut row);
            self.input.push(format!("<{}>", row[..12].join("><")));
            let (suffix, block) = (self.pick(&["", "", "", "-DAG", "-NOT"]), self.pick(NUMBERS));
            self.checks.push(format!("CHECK{suffix}: <[[#{block}]]>"));
        }
    }

    /// Mostly malformed directives, expressions and blocks.
    fn scraps(&mut self) {
        self.some_options();
        self.input = self.several(3, |this| {
            this.several(8, |this| this.pick(SCRAPS).to_owned())
                .concat()
        });
        self.checks = self.several(2, |this| {
            let head = if this.one_in(3) {
                this.several(2, |this| this.pick(HEADS).to_owned())
                    .join(" ")
            } else {
                this.pick(&["CHECK:", "CHECK-NOT:"]).to_owned()
            };
            let (open, close) = [
                ("{{", "}}"),
                ("{{[", "]}}"),
                ("[[", "]]"),
                ("[[#", "]]"),
                ("[[A:", "]]"),
                ("", ""),
            ][this.rng.usize(..6)];
            format!(
                "{head}{open}{}{close}",
                this.several(4, |this| this.pick(SCRAPS).to_owned())
                    .concat()
            )
        });
    }
}
