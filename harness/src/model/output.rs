//! Compares what two programs print, apart from what changes between runs of one of them.

use std::{collections::BTreeSet, sync::LazyLock};

use regex::Regex;

/// What the user says need not be equal.
#[derive(Clone, Debug, Default)]
pub(crate) struct Leeway {
    /// A line that matches is left out.
    pub(crate) ignored: Vec<Regex>,
    /// The relative difference up to which two numbers with a fraction or an exponent are equal.
    pub(crate) tolerance: f64,
}

/// What a program prints in every run.
pub(crate) struct Baseline<'b> {
    leeway: &'b Leeway,
    lines: Vec<Line<'b>>,
    /// Whether its lines come in another order from run to run.
    is_shuffled: bool,
}

struct Line<'l> {
    text: &'l str,
    /// The places of the words that vary.
    masked: BTreeSet<usize>,
}

/// A number with its sign and exponent, a name, or one other character. So `t=0.5,sum=7` has seven.
fn words(line: &str) -> Vec<regex::Match<'_>> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"0[xX][[:xdigit:]]+|[-+]?(?:\d+\.?\d*|\.\d+)(?:[eEdD][-+]?\d+)?|\w+|\S")
            .expect("valid")
    });
    WORD.find_iter(line).collect()
}

fn number(word: &str) -> Option<f64> {
    let value = match word.get(..2) {
        Some("0x" | "0X") => u64::from_str_radix(&word[2..], 16).ok()? as f64,
        _ => word.replace(['d', 'D'], "e").parse().ok()?,
    };
    value.is_finite().then_some(value)
}

impl Leeway {
    pub(crate) fn tolerance(text: &str) -> Result<f64, &'static str> {
        text.parse()
            .ok()
            .filter(|value| (0.0..1.0).contains(value))
            .ok_or("a tolerance is a relative difference from 0 to below 1, such as 1e-9")
    }
    fn lines<'t>(&self, output: &'t str) -> Vec<&'t str> {
        let is_kept = |line: &&str| {
            !self
                .ignored
                .iter()
                .any(|pattern| pattern.is_match(line.trim_end_matches(['\r', '\n'])))
        };
        output.split_inclusive('\n').filter(is_kept).collect()
    }

    /// Two integers are counts, and are never close.
    fn are_close(&self, one: &str, other: &str) -> bool {
        let is_real =
            |word: &str| word.contains(['.', 'e', 'E', 'd', 'D']) && !word.contains(['x', 'X']);
        one == other
            || self.tolerance > 0.0
                && (is_real(one) || is_real(other))
                && number(one).zip(number(other)).is_some_and(|(one, other)| {
                    (one - other).abs() <= self.tolerance * one.abs().max(other.abs())
                })
    }
}

impl<'b> Baseline<'b> {
    /// `None` if the runs differ in more than single words, or the order of their lines.
    pub(crate) fn of(runs: &'b [String], leeway: &'b Leeway) -> Option<Self> {
        let mut runs: Vec<_> = runs.iter().map(|run| leeway.lines(run)).collect();
        let mut sorted = runs.clone();
        sorted.iter_mut().for_each(|lines| lines.sort_unstable());
        let are_equal = |runs: &[Vec<&str>]| runs.windows(2).all(|pair| pair[0] == pair[1]);
        let is_shuffled = !are_equal(&runs) && are_equal(&sorted);
        if is_shuffled {
            runs = sorted;
        }
        let (first, others) = runs.split_first()?;
        others
            .iter()
            .all(|other| other.len() == first.len())
            .then_some(())?;
        let line = |(index, &text): (usize, &&'b str)| {
            let mut masked = BTreeSet::new();
            for other in others
                .iter()
                .map(|run| run[index])
                .filter(|other| *other != text)
            {
                let (own, other) = (words(text), words(other));
                (own.len() == other.len()).then_some(())?;
                masked.extend((0..own.len()).filter(|place| {
                    !leeway.are_close(own[*place].as_str(), other[*place].as_str())
                }));
            }
            Some(Line { text, masked })
        };
        let lines = first.iter().enumerate().map(line).collect::<Option<_>>()?;
        Some(Self {
            leeway,
            lines,
            is_shuffled,
        })
    }

    /// The baseline's text and the other output. They are equal if the two agree, and otherwise
    /// differ in just the lines that count.
    pub(crate) fn beside(&self, output: &str) -> [String; 2] {
        let mut lines = self.leeway.lines(output);
        if self.is_shuffled {
            lines.sort_unstable();
        }
        // After a missing or an extra line, the rest are in step when counted from the end.
        let pairs = self.lines.iter().zip(&lines);
        let start = pairs
            .take_while(|(own, other)| self.accepts(own, other))
            .count();
        let shift = self.lines.len() as isize - lines.len() as isize;
        let found = lines.iter().enumerate().map(|(index, line)| {
            let place = if index < start {
                Some(index)
            } else {
                index.checked_add_signed(shift)
            };
            let own = place.and_then(|place| self.lines.get(place));
            own.filter(|own| self.accepts(own, line))
                .map_or(*line, |own| own.text)
        });
        [
            self.lines.iter().map(|line| line.text).collect(),
            found.collect(),
        ]
    }

    pub(crate) fn matches(&self, output: &str) -> bool {
        let [expected, found] = self.beside(output);
        expected == found
    }

    /// A number that varies must still be a number, so that `nan` does not pass for a time.
    fn accepts(&self, line: &Line<'_>, other: &str) -> bool {
        if line.text == other || line.masked.is_empty() && self.leeway.tolerance == 0.0 {
            return line.text == other;
        }
        let (own, other) = (words(line.text), words(other));
        own.len() == other.len()
            && own
                .iter()
                .zip(other)
                .enumerate()
                .all(|(place, (own, other))| {
                    let (own, other) = (own.as_str(), other.as_str());
                    self.leeway.are_close(own, other)
                        || line.masked.contains(&place)
                            && number(own).is_some() == number(other).is_some()
                })
    }

    /// Each line with words that vary, which stand between `«` and `»`.
    pub(crate) fn masked_lines(&self) -> Vec<String> {
        let show = |Line { text, masked }: &Line<'_>| {
            let (mut shown, words) = (text.trim_end().to_owned(), words(text));
            for word in masked.iter().rev().map(|place| words[*place]) {
                shown.replace_range(word.range(), &format!("«{}»", word.as_str()));
            }
            shown
        };
        let order = self
            .is_shuffled
            .then(|| "(the order of the lines)".to_owned());
        self.lines
            .iter()
            .filter(|line| !line.masked.is_empty())
            .map(show)
            .chain(order)
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::{Baseline, Leeway, Regex};

    fn matches(runs: [&str; 2], leeway: &Leeway, output: &str) -> Option<bool> {
        Some(Baseline::of(&runs.map(String::from), leeway)?.matches(output))
    }

    #[test]
    fn only_the_words_that_vary_are_masked() {
        let (runs, exact) = (
            ["sum=42,t=0.5 at 0x1f\n", "sum=42,t=12.25 at 0x2e\n"],
            Leeway::default(),
        );
        for (output, is_equal) in [
            ("sum=42,t=1e-3  at 0xa0\n", true),
            ("sum=43,t=0.5 at 0x1f\n", false),
            ("sum=42,t=nan at 0x1f\n", false),
            ("sum=42,t=0.5 at 0x1f\nextra\n", false),
            ("", false),
        ] {
            assert_eq!(matches(runs, &exact, output), Some(is_equal), "{output}");
        }
        let runs = runs.map(String::from);
        assert_eq!(
            Baseline::of(&runs, &exact).unwrap().masked_lines(),
            ["sum=42,t=«0.5» at «0x1f»"]
        );
    }

    #[test]
    fn lines_may_change_places_only_if_the_references_do() {
        let exact = Leeway::default();
        assert_eq!(
            matches(["a 1\nb 2\n", "b 2\na 1\n"], &exact, "b 2\na 1\n"),
            Some(true)
        );
        assert_eq!(
            matches(["a 1\nb 2\n", "b 2\na 1\n"], &exact, "b 1\na 2\n"),
            Some(false)
        );
        assert_eq!(matches(["a\nb\n", "a\nb\n"], &exact, "b\na\n"), Some(false));
        assert_eq!(matches(["a\n", "a\nb\n"], &exact, "a\n"), None);
    }

    #[test]
    fn a_tolerance_covers_fractions_but_no_counts() {
        let leeway = Leeway {
            ignored: vec![Regex::new("^host.*$").unwrap()],
            tolerance: 1e-3,
        };
        let runs = ["host a\n100000 1.0D0\n"; 2];
        assert_eq!(
            matches(runs, &leeway, "100000 1.0009\nhost b c\n"),
            Some(true)
        );
        assert_eq!(matches(runs, &leeway, "100000 1.002\n"), Some(false));
        assert_eq!(matches(runs, &leeway, "100001 1.0\n"), Some(false));
    }
}
