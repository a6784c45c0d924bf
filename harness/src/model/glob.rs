//! The patterns of `known` lines, gate exceptions and `--allow`.

use regex::Regex;

/// A name in which `*` stands for any text.
#[derive(Clone, Debug)]
pub(crate) struct Glob {
    pub(crate) text: String,
    regex: Regex,
}

impl Glob {
    pub(crate) fn new(text: &str) -> Result<Self, regex::Error> {
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        let pieces: Vec<_> = text.split('*').map(regex::escape).collect();
        Ok(Self {
            regex: Regex::new(&format!("^{}$", pieces.join(".*").replace(' ', r"\s+")))?,
            text,
        })
    }

    pub(crate) fn matches(&self, name: &str) -> bool {
        self.regex.is_match(name)
    }
}
