//! Compares what two programs produce, apart from what changes between runs of one of them.

#[cfg(test)]
mod tests;
mod text;
mod variation;
mod words;

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use regex::Regex;

use text::ExpectedText;
use words::{Number, Spelling};

/// Where a program wrote some text.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Sink {
    Stdout,
    Stderr,
    /// The path is relative to the program's working directory.
    File(String),
}

impl Sink {
    /// What stands before its lines in a report.
    fn label(&self) -> String {
        match self {
            Self::Stdout => String::new(),
            Self::Stderr => "stderr: ".to_owned(),
            Self::File(path) => format!("{path}: "),
        }
    }

    fn labelled(&self, lines: &[&str]) -> String {
        let label = self.label();
        let mut text: String = lines.iter().flat_map(|line| [&label, *line]).collect();
        if !text.is_empty() && !text.ends_with('\n') {
            text += " (no end of line)\n";
        }
        text
    }
}

impl fmt::Display for Sink {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Stdout => "the standard output",
            Self::Stderr => "the standard error",
            Self::File(path) => path,
        })
    }
}

/// All that one run produced.
pub(crate) type Produced = BTreeMap<Sink, String>;

/// What the user says need not be equal.
#[derive(Clone, Debug, Default)]
pub(crate) struct Leeway {
    /// A line that matches, by itself or after its sink's label, is left out.
    pub(crate) ignored: Vec<Regex>,
    /// The relative difference up to which two numbers with a fraction or an exponent are equal.
    pub(crate) tolerance: f64,
}

impl Leeway {
    pub(crate) fn tolerance(text: &str) -> Result<f64, &'static str> {
        text.parse()
            .ok()
            .filter(|value| (0.0..1.0).contains(value))
            .ok_or("a tolerance is a relative difference from 0 to below 1, such as 1e-9")
    }

    fn lines<'p>(&self, produced: &'p Produced, sink: &Sink) -> Vec<&'p str> {
        let label = sink.label();
        let is_kept = |line: &&str| {
            let line = line.trim_end_matches(['\r', '\n']);
            let matches = |pattern: &Regex| {
                pattern.is_match(line) || pattern.is_match(&format!("{label}{line}"))
            };
            !self.ignored.iter().any(matches)
        };
        let text = produced.get(sink).map_or("", String::as_str);
        text.split_inclusive('\n').filter(is_kept).collect()
    }

    /// Two integers are counts, and are never close.
    fn are_close(&self, one: &str, other: &str) -> bool {
        let are_near = |(one, other): (Number, Number)| {
            [one.spelling, other.spelling].contains(&Spelling::Real)
                && (one.value - other.value).abs()
                    <= self.tolerance * one.value.abs().max(other.value.abs())
        };
        one == other
            || self.tolerance > 0.0
                && Number::read(one)
                    .zip(Number::read(other))
                    .is_some_and(are_near)
    }
}

/// What a program produces in every run.
pub(crate) struct ExpectedOutput<'e> {
    leeway: &'e Leeway,
    runs: &'e [Produced],
    jumped: Option<&'e Produced>,
    /// A sink has no text if the runs differ in more than single words, or the order of their lines.
    texts: BTreeMap<&'e Sink, Option<ExpectedText>>,
}

impl<'e> ExpectedOutput<'e> {
    pub(crate) fn of(runs: &'e [Produced], leeway: &'e Leeway) -> Self {
        Self::with_times(runs, None, leeway)
    }

    /// `jumped` is from a run whose clocks jumped ahead. It shows the times that have too few digits
    /// to vary between the other runs.
    pub(crate) fn with_times(
        runs: &'e [Produced],
        jumped: Option<&'e Produced>,
        leeway: &'e Leeway,
    ) -> Self {
        let sinks = BTreeSet::from_iter(runs.iter().flat_map(Produced::keys));
        let text = |sink| {
            let lines = Vec::from_iter(runs.iter().map(|run| leeway.lines(run, sink)));
            let jumped = jumped.map(|run| leeway.lines(run, sink));
            (sink, ExpectedText::of(&lines, jumped.as_deref(), leeway))
        };
        Self {
            leeway,
            runs,
            jumped,
            texts: sinks.into_iter().map(text).collect(),
        }
    }

    /// Whether no line is left to compare.
    pub(crate) fn is_empty(&self) -> bool {
        self.texts
            .values()
            .all(|text| text.as_ref().is_some_and(|text| text.lines().is_empty()))
    }

    /// The sinks whose lines come and go, so that they cannot be compared.
    pub(crate) fn unstable(&self) -> Vec<&Sink> {
        let sinks = self
            .texts
            .iter()
            .filter(|(sink, text)| text.is_none() && self.unwrapped(sink).is_none());
        sinks.map(|(sink, _)| *sink).collect()
    }

    /// The expected and the found output. They are equal if the two agree, and otherwise differ in
    /// just the lines that count.
    pub(crate) fn beside(&self, produced: &Produced) -> [String; 2] {
        let mut texts = [String::new(), String::new()];
        for sink in BTreeSet::from_iter(self.texts.keys().copied().chain(produced.keys())) {
            for (text, part) in texts.iter_mut().zip(self.compare(sink, produced)) {
                *text += &part;
            }
        }
        texts
    }

    pub(crate) fn matches(&self, produced: &Produced) -> bool {
        let [expected, found] = self.beside(produced);
        expected == found && self.unstable().is_empty()
    }

    /// Each line with words that vary, which stand between `«` and `»`.
    pub(crate) fn varying_lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for (sink, text) in &self.texts {
            let unwrapped = text.is_none().then(|| self.unwrapped(sink)).flatten();
            let varying = text
                .iter()
                .chain(&unwrapped)
                .flat_map(ExpectedText::varying_lines);
            lines.extend(varying.map(|line| sink.label() + &line));
        }
        lines
    }

    fn compare(&self, sink: &Sink, produced: &Produced) -> [String; 2] {
        let found = self.leeway.lines(produced, sink);
        let side_by_side = |text: &ExpectedText, found: Vec<&str>| {
            [text.lines(), text.reconcile(found, self.leeway)].map(|lines| sink.labelled(&lines))
        };
        let by_lines = match self.texts.get(sink) {
            None => return [String::new(), sink.labelled(&found)],
            Some(text) => text.as_ref().map(|text| side_by_side(text, found.clone())),
        };
        if let Some([expected, found]) = &by_lines
            && expected == found
        {
            return by_lines.unwrap_or_default();
        }
        // Where numbers may differ, so may the places at which a list of them is broken into lines.
        let unwrapped = self.unwrapped(sink);
        let joined = text::unwrapped(&found);
        let as_lists =
            unwrapped.map(|text| side_by_side(&text, joined.iter().map(String::as_str).collect()));
        match as_lists {
            Some([expected, found]) if expected == found || by_lines.is_none() => [expected, found],
            _ => by_lines.unwrap_or_default(),
        }
    }

    fn unwrapped(&self, sink: &Sink) -> Option<ExpectedText> {
        fn borrowed(lines: &[String]) -> Vec<&str> {
            lines.iter().map(String::as_str).collect()
        }
        let join = |run| text::unwrapped(&self.leeway.lines(run, sink));
        let joined = Vec::from_iter(self.runs.iter().map(join));
        let runs = Vec::from_iter(joined.iter().map(|lines| borrowed(lines)));
        let jumped = self.jumped.map(join);
        ExpectedText::of(
            &runs,
            jumped.as_deref().map(borrowed).as_deref(),
            self.leeway,
        )
        .filter(|text| text.varies() || self.leeway.tolerance > 0.0)
    }
}
