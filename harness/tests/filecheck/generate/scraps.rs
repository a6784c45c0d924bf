//! Check files and inputs that test the rule syntax.

use super::Generator;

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

impl Generator {
    /// Mostly malformed directives, expressions and blocks.
    pub(super) fn scraps(&mut self) {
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
