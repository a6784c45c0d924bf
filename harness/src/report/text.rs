//! Wording and quoting that the reporters share.

pub(crate) fn abridge<T: AsRef<str>>(items: impl IntoIterator<Item = T>, limit: usize) -> String {
    let mut items = items.into_iter();
    let shown: Vec<_> = items
        .by_ref()
        .take(limit)
        .map(|item| item.as_ref().to_owned())
        .collect();
    match items.count() {
        0 => shown.join(", "),
        hidden => format!("{} and {hidden} more", shown.join(", ")),
    }
}

pub(crate) fn shell(words: &[String]) -> String {
    let plain = |word: &str| {
        !word.is_empty()
            && word
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b"-_=+/.,:@%".contains(&byte))
    };
    let quote = |word: &String| {
        if plain(word) {
            word.clone()
        } else {
            shlex::try_quote(word).map_or_else(|_| word.clone(), Into::into)
        }
    };
    words.iter().map(quote).collect::<Vec<_>>().join(" ")
}

/// Escapes control characters, so that file names and compiler output cannot control the terminal,
/// and the two other characters that XML cannot hold.
pub(crate) fn printable(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for letter in text.chars() {
        let is_control = letter.is_control() && !matches!(letter, '\n' | '\t');
        if is_control || matches!(letter, '\u{fffe}' | '\u{ffff}') {
            escaped.extend(letter.escape_default());
        } else {
            escaped.push(letter);
        }
    }
    escaped
}

/// A number with its noun, such as "1 entry" or "7 entries".
pub(crate) fn count(number: usize, noun: &str) -> String {
    match (number, noun.strip_suffix('y')) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) => format!("{number} {stem}ies"),
        _ if noun.ends_with("ch") => format!("{number} {noun}es"),
        _ => format!("{number} {noun}s"),
    }
}

/// One more backtick than the text has in a row, so that it cannot close them.
fn backticks(text: &str, least: usize) -> String {
    let longest = text.split(|letter| letter != '`').map(str::len).max();
    "`".repeat(least.max(longest.unwrap_or(0) + 1))
}

/// A Markdown code span.
pub(crate) fn code(text: &str) -> String {
    let (text, ticks) = (printable(text).replace('\n', " "), backticks(text, 1));
    let space = if text.contains('`') { " " } else { "" };
    format!("{ticks}{space}{text}{space}{ticks}")
}

/// A Markdown code block.
pub(crate) fn fenced(language: &str, text: &str) -> String {
    let ticks = backticks(text, 3);
    format!(
        "{ticks}{language}\n{}\n{ticks}\n",
        printable(text.trim_end())
    )
}

/// A line of Markdown that reads as `text`. Only its pairs of backticks keep their meaning.
pub(crate) fn prose(text: &str) -> String {
    let text = printable(text).replace('\n', " ");
    let parts = Vec::from_iter(text.split('`'));
    let mut out = String::new();
    for (index, part) in parts.iter().enumerate() {
        if index % 2 == 1 && index + 1 < parts.len() && !part.is_empty() {
            out += &code(part);
            continue;
        }
        for letter in part.chars() {
            out.extend("\\*_[]<>&~|$@#".contains(letter).then_some('\\'));
            out.push(letter);
        }
    }
    out
}
