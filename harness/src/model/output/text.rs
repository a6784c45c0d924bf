//! Compares one stream or file with what the reference's runs wrote to it.

use std::collections::BTreeMap;

use super::{
    Leeway,
    variation::{self, Variation},
    words::{Number, words},
};

/// The lines that every run writes.
pub(super) struct ExpectedText {
    lines: Vec<Line>,
    /// Whether its lines come in another order from run to run.
    is_shuffled: bool,
}

struct Line {
    text: String,
    /// The words that vary, by their places.
    variations: BTreeMap<usize, Variation>,
}

impl ExpectedText {
    /// `None` if the runs differ in more than single words, or the order of their lines.
    pub(super) fn of(runs: &[Vec<&str>], jumped: Option<&[&str]>, leeway: &Leeway) -> Option<Self> {
        let are_equal = |runs: &[Vec<&str>]| runs.windows(2).all(|pair| pair[0] == pair[1]);
        let mut sorted = runs.to_vec();
        sorted.iter_mut().for_each(|lines| lines.sort_unstable());
        let is_shuffled = !are_equal(runs) && are_equal(&sorted);
        let runs = if is_shuffled { &sorted } else { runs };
        let first = runs.first()?;
        runs.iter()
            .all(|run| run.len() == first.len())
            .then_some(())?;
        let jumped = jumped.filter(|lines| !is_shuffled && lines.len() == first.len());
        let mut lines = Vec::new();
        let mut heading = "";
        for (index, text) in first.iter().enumerate() {
            let versions = Vec::from_iter(runs.iter().map(|run| run[index]));
            let mut line = Line::of(&versions, heading, leeway)?;
            if let Some(jumped) = jumped {
                line.add_times(jumped[index], heading, leeway);
            }
            lines.push(line);
            if text.contains(char::is_alphabetic)
                && !text.contains(|letter: char| letter.is_ascii_digit())
            {
                heading = text;
            }
        }
        Some(Self { lines, is_shuffled })
    }

    pub(super) fn lines(&self) -> Vec<&str> {
        Vec::from_iter(self.lines.iter().map(|line| &*line.text))
    }

    pub(super) fn varies(&self) -> bool {
        self.lines.iter().any(|line| !line.variations.is_empty())
    }

    /// Puts the expected line in the place of each found one that agrees with it.
    pub(super) fn reconcile<'t>(
        &'t self,
        mut found: Vec<&'t str>,
        leeway: &Leeway,
    ) -> Vec<&'t str> {
        if self.is_shuffled {
            found.sort_unstable();
        }
        // After a missing or an extra line, the rest are in step when counted from the end.
        let pairs = self.lines.iter().zip(&found);
        let in_step = pairs
            .take_while(|(line, text)| line.accepts(text, leeway))
            .count();
        let shift = self.lines.len() as isize - found.len() as isize;
        for (index, text) in found.iter_mut().enumerate() {
            let place = index.checked_add_signed(if index < in_step { 0 } else { shift });
            if let Some(line) = place.and_then(|place| self.lines.get(place))
                && (index < in_step || line.accepts(text, leeway))
            {
                *text = &line.text;
            }
        }
        found
    }

    /// Each line with words that vary, which stand between `«` and `»`.
    pub(super) fn varying_lines(&self) -> impl Iterator<Item = String> {
        let show = |Line { text, variations }: &Line| {
            let mut shown = text.trim_end().to_owned();
            let words = words(text);
            for word in variations.keys().rev().map(|place| words[*place]) {
                let varying = word.as_str().trim_start();
                shown.replace_range(
                    word.end() - varying.len()..word.end(),
                    &format!("«{varying}»"),
                );
            }
            shown
        };
        let order = self
            .is_shuffled
            .then(|| "(the order of the lines)".to_owned());
        let varying = self.lines.iter().filter(|line| !line.variations.is_empty());
        varying.map(show).chain(order)
    }
}

impl Line {
    /// `None` if the versions have different numbers of words.
    fn of(versions: &[&str], heading: &str, leeway: &Leeway) -> Option<Self> {
        let mut line = Self {
            text: versions[0].to_owned(),
            variations: BTreeMap::new(),
        };
        if versions.iter().all(|version| *version == line.text) {
            return Some(line);
        }
        let versions = Vec::from_iter(versions.iter().map(|version| words(version)));
        let first = &versions[0];
        versions
            .iter()
            .all(|words| words.len() == first.len())
            .then_some(())?;
        for place in 0..first.len() {
            let seen = Vec::from_iter(versions.iter().map(|words| words[place].as_str()));
            if seen.iter().any(|word| !leeway.are_close(seen[0], word)) {
                let label = variation::label(first, place, heading);
                line.variations.insert(place, Variation::of(&seen, &label));
            }
        }
        Some(line)
    }

    /// A number is a time if it is labelled as one and follows the clock. Either alone is too little:
    /// a simulation has a time of its own, and a result may come from a seed that the clock gave.
    fn add_times(&mut self, jumped: &str, heading: &str, leeway: &Leeway) {
        if let Some(changed) = Self::of(&[&self.text, jumped], heading, leeway) {
            let variations = changed.variations.into_iter();
            self.variations
                .extend(variations.filter(|(_, variation)| *variation == Variation::Measurement));
        }
    }

    fn accepts(&self, found: &str, leeway: &Leeway) -> bool {
        if self.text == found || self.variations.is_empty() && leeway.tolerance == 0.0 {
            return self.text == found;
        }
        let (expected, found) = (words(&self.text), words(found));
        expected.len() == found.len()
            && expected
                .iter()
                .zip(found)
                .enumerate()
                .all(|(place, (expected, found))| {
                    leeway.are_close(expected.as_str(), found.as_str())
                        || self
                            .variations
                            .get(&place)
                            .is_some_and(|variation| variation.accepts(found.as_str()))
                })
    }
}

/// Joins the lines of Fortran's list-directed output, which breaks them wherever the digits of its
/// numbers happen to reach the margin. Each of those lines starts with a blank.
pub(super) fn unwrapped(lines: &[&str]) -> Vec<String> {
    let is_number = |word: Option<&str>| {
        word.is_some_and(|word| Number::read(word.trim_matches(['(', ')', ','])).is_some())
    };
    let mut joined: Vec<String> = Vec::new();
    for line in lines {
        match joined.last_mut() {
            Some(last)
                if last.starts_with(' ')
                    && line.starts_with(' ')
                    && (is_number(last.split_whitespace().next_back())
                        || is_number(line.split_whitespace().next())) =>
            {
                last.truncate(last.trim_end().len());
                last.push_str(line);
            }
            _ => joined.push((*line).to_owned()),
        }
    }
    joined
}
