//! The options that change what rules mean. Each is FileCheck's option of the same name.

use super::directive::is_word;

/// How a check file is read and matched. Build it with `..Options::default()`.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The prefixes that introduce rules; `CHECK` if empty.
    pub check_prefixes: Vec<String>,
    /// The prefixes that hide the rest of their line; `COM` and `RUN` if empty.
    pub comment_prefixes: Vec<String>,
    /// Patterns that must not occur between the matches of the rules.
    pub implicit_check_not: Vec<Vec<u8>>,
    /// Variables, as `NAME=text` or `#NAME=expression`.
    pub defines: Vec<Vec<u8>>,
    /// Every match but those of NOT rules must cover a whole line.
    pub match_full_lines: bool,
    /// Runs of spaces and tabs are compared exactly.
    pub strict_whitespace: bool,
    /// ASCII letters match in either case.
    pub ignore_case: bool,
    /// Each label ends the variables whose names do not start with `$`.
    pub enable_var_scope: bool,
    /// Some of the check prefixes may have no rule.
    pub allow_unused_prefixes: bool,
    /// All of the check prefixes may have no rule. FileCheck has no such option.
    pub allow_no_rules: bool,
    /// The matches of DAG rules may overlap.
    pub allow_deprecated_dag_overlap: bool,
}

impl Options {
    /// The check prefixes in force.
    pub fn checks(&self) -> Vec<&str> {
        or_default(&self.check_prefixes, &["CHECK"])
    }

    /// The comment prefixes in force.
    pub fn comments(&self) -> Vec<&str> {
        or_default(&self.comment_prefixes, &["COM", "RUN"])
    }

    pub(super) fn validate_prefixes(&self) -> Result<(), String> {
        let all = [self.checks(), self.comments()].concat();
        for (index, prefix) in all.iter().enumerate() {
            if prefix.is_empty() || !prefix.bytes().all(is_word) {
                return Err(format!(
                    "the prefix {prefix:?} must consist of letters, digits, `-` and `_`"
                ));
            }
            if all[..index].contains(prefix) {
                return Err(format!(
                    "`{prefix}` occurs twice among the check and comment prefixes"
                ));
            }
        }
        Ok(())
    }
}

fn or_default<'a>(given: &'a [String], default: &[&'a str]) -> Vec<&'a str> {
    if given.is_empty() {
        default.to_vec()
    } else {
        given.iter().map(String::as_str).collect()
    }
}
