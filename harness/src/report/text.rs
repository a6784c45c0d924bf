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

/// Escapes control characters, so that file names and compiler output cannot control the terminal.
pub(crate) fn printable(text: &str) -> String {
    let escape = |letter: char| {
        if letter.is_control() && !matches!(letter, '\n' | '\t') {
            letter.escape_default().to_string()
        } else {
            letter.to_string()
        }
    };
    text.chars().map(escape).collect()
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
