//! The names that compilers give to target regions, such as `__omp_offloading_fe01_a3_main_l5_1`.
//!
//! After the prefix come the file's device and inode numbers in hexadecimal, the enclosing
//! function, the line, and an optional suffix. A normalized name has `D_F`, or `D_F2` and so on,
//! in place of the two numbers.

use std::fmt;

/// Every kernel name starts with this. Before release 16, an initializer's name has one more
/// underscore.
pub(crate) const PREFIX: &str = "__omp_offloading_";

/// The numbers that identify a source file in kernel names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct FileId {
    pub(crate) device: u32,
    pub(crate) file: u32,
}

impl FileId {
    /// Compilers keep the low 32 bits of each number.
    pub(crate) fn new(device: u64, inode: u64) -> Self {
        Self {
            device: device as u32,
            file: inode as u32,
        }
    }

    /// Reads the ids at the start of `text`, and returns the rest from the next underscore on.
    pub(crate) fn split_off(text: &str) -> Option<(Self, &str)> {
        let (device, rest) = text.split_once('_')?;
        let (file, rest) = rest.split_at(rest.find('_')?);
        Some((Self::new(hex(device)?, hex(file)?), rest))
    }
}

impl fmt::Display for FileId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:x}_{:x}", self.device, self.file)
    }
}

/// The parts of a kernel's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct KernelName<'a> {
    pub(crate) file: FileId,
    /// The symbol of the enclosing function, or the variable that an initializer is for.
    pub(crate) parent: &'a str,
    pub(crate) line: usize,
    /// `_N` for a later region on the line, or `_ctor` or `_dtor`; then any `.N` that LLVM added
    /// because the name was taken.
    pub(crate) suffix: &'a str,
}

impl<'a> KernelName<'a> {
    /// Reads a name as a compiler writes it. A normalized name has no file id, and gives `None`.
    pub(crate) fn parse(name: &'a str) -> Option<Self> {
        let (file, rest) = FileId::split_off(after_prefix(name)?)?;
        let (parent, line, suffix) = split_place(&rest[1..])?;
        Some(Self {
            file,
            parent,
            line,
            suffix,
        })
    }

    /// Whether the kernel constructs or destroys a variable, rather than running a target region.
    pub(crate) fn is_initializer(&self) -> bool {
        self.suffix.contains("tor")
    }
}

impl fmt::Display for KernelName<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (parent, line, suffix) = (self.parent, self.line, self.suffix);
        write!(out, "{PREFIX}{}_{parent}_l{line}{suffix}", self.file)
    }
}

/// Whether `word` is a whole kernel name, real or normalized.
pub(crate) fn is_kernel_name(word: &str) -> bool {
    after_ids(word).and_then(split_place).is_some()
}

/// The part of a real or normalized name after its ids, such as `main_l5`. A name without ids is
/// returned as it is.
pub(crate) fn without_ids(name: &str) -> &str {
    after_ids(name).unwrap_or(name)
}

/// Sets the line of each kernel name in `text` to 0, also where it is part of a longer symbol.
pub(crate) fn with_line_erased(text: &str) -> String {
    let is_in_symbol = |letter: char| letter.is_alphanumeric() || "_$.".contains(letter);
    let mut erased = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(start) = rest.find(PREFIX) {
        let length = rest[start..].find(|letter| !is_in_symbol(letter));
        let end = length.map_or(rest.len(), |length| start + length);
        let place = after_ids(&rest[start..end]).unwrap_or_default();
        let line = place.rmatch_indices("_l").find_map(|(at, _)| {
            let after = place[at + 2..].trim_start_matches(|digit: char| digit.is_ascii_digit());
            let is_line = at + 2 + after.len() < place.len()
                && (after.is_empty() || after.starts_with(['_', '.', '$']));
            is_line.then_some((end - place.len() + at + 2, after))
        });
        match line {
            Some((digits, after)) => erased.extend([&rest[..digits], "0", after]),
            None => erased.push_str(&rest[..end]),
        }
        rest = &rest[end..];
    }
    erased + rest
}

/// The text after the prefix, where the ids should be.
pub(crate) fn after_prefix(name: &str) -> Option<&str> {
    let rest = name.strip_prefix(PREFIX)?;
    Some(rest.strip_prefix('_').unwrap_or(rest))
}

fn after_ids(name: &str) -> Option<&str> {
    let ids = after_prefix(name)?;
    let rest = match ids.strip_prefix("D_F") {
        Some(rest) => rest.trim_start_matches(|digit: char| digit.is_ascii_digit()),
        None => FileId::split_off(ids)?.1,
    };
    rest.strip_prefix('_')
}

/// Splits `main_l5_1` into the parent, the line and the suffix.
fn split_place(place: &str) -> Option<(&str, usize, &str)> {
    let (parent, rest) = place.rsplit_once("_l")?;
    let (line, suffix) = rest.split_at(rest.find(['_', '.']).unwrap_or(rest.len()));
    let mut parts = suffix.split('.');
    let is_suffix = parts
        .next()?
        .strip_prefix('_')
        .is_none_or(|count| matches!(count, "ctor" | "dtor") || is_decimal(count))
        && parts.all(is_decimal);
    let line = line.parse().ok().filter(|_| is_decimal(line))?;
    (is_suffix && !parent.is_empty()).then_some((parent, line, suffix))
}

fn is_decimal(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Only lower-case digits count, because the normalized ids `D` and `F` would pass for numbers.
fn hex(text: &str) -> Option<u64> {
    let is_digit = |byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
    let number = u64::from_str_radix(text, 16).ok();
    number.filter(|_| text.bytes().all(is_digit))
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn a_symbol_derived_from_a_kernel_s_name_is_no_kernel_but_loses_its_line() {
        for tail in [".region_id", "_omp_outlined", "_debug__", "_1_exec_mode"] {
            let name = format!("__omp_offloading_D_F_f_l2_l15{tail}");
            assert!(!is_kernel_name(&name), "{name}");
            assert_eq!(with_line_erased(&name), name.replace("l15", "l0"));
        }
        for other in ["f_l3", "__omp_offloading_f_l3", "__omp_offloading_"] {
            assert!(!is_kernel_name(other), "{other}");
            assert_eq!(without_ids(other), other);
            assert_eq!(with_line_erased(other), other);
        }
        let old = KernelName::parse("__omp_offloading__fe_1000000a1_v_l3_ctor").unwrap();
        assert!(old.is_initializer() && old.file == FileId::new(0xfe, 0xa1));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_name_gives_back_its_parts(
            device: u32,
            file: u32,
            parent in "([a-fZ_$.0-9é]|_l[0-9]){1,8}",
            line in 0..100_000_usize,
            suffix in r"(_[0-9]{1,2}|_[cd]tor)?(\.[0-9]){0,2}",
            token in "D_F[2-9]?",
        ) {
            let file = FileId { device, file };
            let name = KernelName { file, parent: &parent, line, suffix: &suffix };
            let real = name.to_string();
            prop_assert_eq!(KernelName::parse(&real), Some(name));
            let place = format!("{parent}_l{line}{suffix}");
            prop_assert!(KernelName::parse(&[PREFIX, &token, "_", &place].concat()).is_none());
            for ids in [file.to_string(), token] {
                let whole = format!("{PREFIX}{ids}_{place}");
                prop_assert!(is_kernel_name(&whole));
                prop_assert_eq!(without_ids(&whole), &place);
                let erased = format!("{PREFIX}{ids}_{parent}_l0{suffix}");
                prop_assert_eq!(
                    with_line_erased(&format!("x_l7 @{whole}, {whole}")),
                    format!("x_l7 @{erased}, {erased}")
                );
            }
        }

        #[test]
        fn any_text_is_read_without_a_panic(text in "(__omp_offloading_|D_F|_l|[_.a1é +]){0,12}") {
            prop_assert!(KernelName::parse(&text).is_none() || is_kernel_name(&text));
            prop_assert!(text.ends_with(without_ids(&text)));
            let erased = with_line_erased(&text);
            prop_assert_eq!(with_line_erased(&erased), erased);
        }
    }
}
