//! Check files and inputs that test how a match is divided among a pattern's variables.

use super::Generator;

impl Generator {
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
    pub(super) fn captures(&mut self) {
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
}
