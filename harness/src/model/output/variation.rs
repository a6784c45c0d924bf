//! What may stand in the place of a word that varies between the reference's own runs.

use std::sync::LazyLock;

use regex::{Match, Regex};

use super::words::{Number, Spelling};

/// A few runs show only a part of a number's range, so it is widened this many times on each side.
const WIDENING: f64 = 10.0;
/// A clock never repeats itself this closely. A number that does is a result, whatever its label.
const LEAST_JITTER: f64 = 1e-5;
/// A clock's own reading is large, and yet differs by this many seconds from one run to the next.
const LEAST_DELAY: f64 = 1e-3;

/// How many words away a number's label may be.
const LABEL_REACH: usize = 16;

#[derive(Debug, PartialEq)]
pub(super) enum Variation {
    /// A name or a hash.
    AnyWord,
    /// A time, a rate, an address or the like, which the machine decides and not the compiler.
    AnyNumber,
    /// A result with noise in it.
    Between(f64, f64),
}

impl Variation {
    /// `seen` is the word in each run, and `label` the text that says what it is.
    pub(super) fn of(seen: &[&str], label: &str) -> Self {
        static MEASURE: LazyLock<Regex> = LazyLock::new(|| {
            let names = ".*time|tim(?:er|es|ing)s?|elapsed|took|duration|wall|cpu|real|user|sys|clock|cycles|ticks|date|latency|speedup|throughput|bandwidth|bw|perf|performance|fom|rss|[kmgtp]?flops?";
            let units = "[mnuµ]s|(?:m|u|n|milli|micro|nano)?sec(?:ond)?s?|minutes?";
            // `T` and `S` are more often a temperature and an entropy.
            Regex::new(&format!("^(?:t|s|(?i){names}|{units})$")).expect("valid")
        });
        const IDENTIFIERS: [&str; 4] = ["pid", "tid", "process", "seed"];
        let numbers: Option<Vec<_>> = seen.iter().map(|word| Number::read(word)).collect();
        let Some(numbers) = numbers else {
            return Self::AnyWord;
        };
        let values = numbers.iter().map(|number| number.value);
        let least = values.clone().fold(f64::INFINITY, f64::min);
        let most = values.fold(f64::NEG_INFINITY, f64::max);
        let spread = most - least;

        let mut names = label.split(|letter: char| !letter.is_alphabetic());
        let may_be_clock = least >= 0.0 && spread >= LEAST_DELAY.min(LEAST_JITTER * most);
        let is_machines = numbers[0].spelling == Spelling::Address
            || names.any(|name| {
                IDENTIFIERS.contains(&&*name.to_lowercase())
                    || may_be_clock && MEASURE.is_match(name)
            });
        if is_machines {
            Self::AnyNumber
        } else {
            Self::Between(least - WIDENING * spread, most + WIDENING * spread)
        }
    }

    pub(super) fn accepts(&self, word: &str) -> bool {
        match (self, Number::read(word)) {
            (Self::AnyWord, _) | (Self::AnyNumber, Some(_)) => true,
            (Self::Between(least, most), Some(number)) => (*least..=*most).contains(&number.value),
            (_, None) => false,
        }
    }
}

/// The names between the word at `place` and the number before it, and the unit after it. In a row of
/// a table, which has no such names of its own, `heading` takes their place.
pub(super) fn label(words: &[Match<'_>], place: usize, heading: &str) -> String {
    let is_number = |word: &&str| Number::read(word).is_some();
    let is_name = |word: &str| word.contains(char::is_alphabetic) && !is_number(&word);
    let start = place.saturating_sub(LABEL_REACH);
    let texts = Vec::from_iter(
        words[start..]
            .iter()
            .take(2 * LABEL_REACH)
            .map(Match::as_str),
    );
    let place = place - start;
    let (before, after) = (&texts[..place], &texts[place + 1..]);
    let mut names = Vec::from_iter(
        before
            .iter()
            .copied()
            .rev()
            .take_while(|word| !is_number(word)),
    );
    // A unit is one word, or several that are joined by `/`.
    let unit = after
        .iter()
        .enumerate()
        .take_while(|(index, word)| match index % 2 {
            0 => is_name(word),
            _ => **word == "/",
        });
    let unit = Vec::from_iter(unit.map(|(_, word)| *word));
    // In `sum=1.5 t=0.2`, the `t` is the next number's label.
    if !after
        .get(unit.len())
        .is_some_and(|next| ["=", ":"].contains(next) || is_number(next))
    {
        names.extend(unit);
    }
    let cells = Vec::from_iter(texts.iter().copied().skip_while(|word| !is_number(word)));
    let is_row = cells.iter().filter(|word| is_number(word)).count() > 1
        && !cells.iter().any(|word| is_name(word));
    if is_row || !texts.iter().any(|word| is_name(word)) {
        names.push(heading);
    }
    names.join(" ")
}
