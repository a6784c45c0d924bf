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

// `T` and `S` are more often a temperature and an entropy.
static MEASURE: LazyLock<Regex> = LazyLock::new(|| {
    let names = ".*time|tim(?:er|es|ing)s?|elapsed|took|duration|wall|cpu|real|user|sys|clock|date|latency|speedup|throughput|bandwidth|bw|perf|performance|fom|rss";
    Regex::new(&format!("^(?:t|(?i){names})$")).expect("valid")
});
static UNIT: LazyLock<Regex> = LazyLock::new(|| {
    let units =
        "[mnuµ]s|(?:m|u|n|milli|micro|nano)?sec(?:ond)?s?|minutes?|cycles|ticks|[kmgtp]?flops?";
    Regex::new(&format!("^(?:s|(?i){units})$")).expect("valid")
});

#[derive(Debug, PartialEq)]
pub(super) enum Variation {
    /// A name or a hash.
    AnyWord,
    /// A time or a rate.
    Measurement,
    /// An address or the like, which the machine decides and not the compiler.
    Identifier,
    /// A result with noise in it.
    Between(f64, f64),
}

impl Variation {
    /// `seen` is the word in each run, and `label` the text that says what it is.
    pub(super) fn of(seen: &[&str], label: &str) -> Self {
        const IDENTIFIERS: [&str; 4] = ["pid", "tid", "process", "seed"];
        let numbers: Option<Vec<_>> = seen.iter().map(|word| Number::read(word)).collect();
        let Some(numbers) = numbers else {
            return Self::AnyWord;
        };
        let values = numbers.iter().map(|number| number.value);
        let least = values.clone().fold(f64::INFINITY, f64::min);
        let most = values.fold(f64::NEG_INFINITY, f64::max);
        let spread = most - least;

        let names = || label.split(|letter: char| !letter.is_alphabetic());
        let may_be_clock = least >= 0.0 && spread >= LEAST_DELAY.min(LEAST_JITTER * most);
        if may_be_clock && names().any(|name| MEASURE.is_match(name) || UNIT.is_match(name)) {
            Self::Measurement
        } else if numbers[0].spelling == Spelling::Address
            || names().any(|name| IDENTIFIERS.contains(&&*name.to_lowercase()))
        {
            Self::Identifier
        } else {
            Self::Between(least - WIDENING * spread, most + WIDENING * spread)
        }
    }

    pub(super) fn accepts(&self, word: &str) -> bool {
        match (self, Number::read(word)) {
            (Self::AnyWord, _) | (Self::Measurement | Self::Identifier, Some(_)) => true,
            (Self::Between(least, most), Some(number)) => (*least..=*most).contains(&number.value),
            (_, None) => false,
        }
    }
}

fn is_number(word: &str) -> bool {
    Number::read(word).is_some()
}

fn is_name(word: &str) -> bool {
    word.contains(char::is_alphabetic) && !is_number(word)
}

/// The names before the word at `place`, and its unit. In a row of a table, which has no such names
/// of its own, `heading` takes their place.
pub(super) fn label(words: &[Match<'_>], place: usize, heading: &str) -> String {
    let start = place.saturating_sub(LABEL_REACH);
    let texts = Vec::from_iter(
        words[start..]
            .iter()
            .take(2 * LABEL_REACH)
            .map(Match::as_str),
    );
    let place = place - start;
    let (before, after) = (&texts[..place], &texts[place + 1..]);
    let previous = before.iter().rposition(|word| is_number(word));
    let since_previous = previous.map_or(0, |previous| previous + 1);
    let previous_suffix = previous.map_or(0, |_| suffix(&texts[since_previous..]).len());
    let mut names = match &before[place.min(since_previous + previous_suffix)..] {
        // In `0.3 s (45 %)`, the second number says the first in another way.
        ["("] => before[since_previous..].to_vec(),
        own => own.to_vec(),
    };
    // Of the sentence that follows, only the first word and a rate's divisor can be the unit.
    let unit = suffix(after);
    let divisors = unit.windows(2).filter_map(|pair| match pair {
        ["/" | "per", divisor] if UNIT.is_match(divisor) => Some(divisor),
        _ => None,
    });
    names.extend(unit.first().into_iter().chain(divisors));
    let cells = Vec::from_iter(texts.iter().copied().skip_while(|word| !is_number(word)));
    let is_row = cells.iter().filter(|word| is_number(word)).count() > 1
        && !cells.iter().any(|word| is_name(word));
    if is_row || !texts.iter().any(|word| is_name(word)) {
        names.push(heading);
    }
    names.join(" ")
}

/// Of the words after a number, those that belong to it and not to the next number.
fn suffix<'w>(after: &'w [&'w str]) -> &'w [&'w str] {
    let names = after
        .iter()
        .take_while(|word| is_name(word) || **word == "/");
    let names = &after[..names.count()];
    let rest = &after[names.len()..];
    let is_followed = rest.iter().any(|word| is_number(word));
    if !is_followed || [",", ";"].contains(&rest[0]) {
        return names;
    }
    let unit = match names {
        [_, "/", per, ..] if UNIT.is_match(per) => &names[..3],
        [first, ..] if UNIT.is_match(first) => &names[..1],
        _ => &[],
    };
    // `sum=1.5 s=0.2` and `step 3 cells/s 800` have no unit after their first numbers.
    let may_be_name = matches!(unit, ["s"] | [_, "/", _]);
    let labels_next = ["=", ":"].contains(&rest[0]) || may_be_name && is_number(rest[0]);
    if unit == names && labels_next {
        &[]
    } else {
        unit
    }
}
