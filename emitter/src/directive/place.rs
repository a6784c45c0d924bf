//! The file identity and line that go into a key.

use std::{cell::RefCell, collections::HashMap, fs, path::PathBuf, rc::Rc};

use super::lex::Tokens;
use crate::{
    entries::{FileId, RegionKey},
    error::Result,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Place {
    pub(crate) file: FileId,
    pub(crate) line: u32,
}

impl Place {
    pub(crate) fn key(self, parent: impl Into<String>) -> RegionKey {
        RegionKey::new(parent, self.file, self.line)
    }
}

struct SourceFile {
    id: FileId,
    lines: Vec<String>,
}

/// The files that places have been asked about, each read once.
#[derive(Default)]
pub(super) struct Places(RefCell<HashMap<PathBuf, Option<Rc<SourceFile>>>>);

impl Places {
    fn file(&self, path: PathBuf) -> Option<Rc<SourceFile>> {
        let read = |path: &PathBuf| {
            let id = FileId::of(path).ok()?;
            // A `#line` may name anything, and only a regular file is sure to end.
            let bytes = path
                .is_file()
                .then(|| fs::read(path).ok())
                .flatten()
                .unwrap_or_default();
            let lines = String::from_utf8_lossy(&bytes)
                .lines()
                .map(String::from)
                .collect();
            Some(Rc::new(SourceFile { id, lines }))
        };
        self.0
            .borrow_mut()
            .entry(path)
            .or_insert_with_key(read)
            .clone()
    }

    /// Where a token appears to be or, if no such file exists, where it physically is.
    pub(super) fn of(&self, tokens: &Tokens, index: usize) -> Result<Place> {
        let (marker, line) = (tokens.marker(index), tokens.line(index));
        if let Some(file) = self.file(marker.path()) {
            return Ok(Place {
                file: file.id,
                line: file.start_of_pragma(line),
            });
        }
        let physical = tokens.markers[marker.physical].path();
        let location = tokens.location(index);
        let Some(file) = self.file(physical.clone()) else {
            return Err(location.invalid(format_args!("cannot open file '{}'", physical.display())));
        };
        let line = file.physical_line(&marker.quoted, line);
        let line =
            line.ok_or_else(|| location.unsupported("a computed #line that names a missing file"))?;
        Ok(Place {
            file: file.id,
            line: file.start_of_pragma(line),
        })
    }
}

impl SourceFile {
    /// The preprocessor reports a continued pragma on the line of the word after `omp`.
    fn start_of_pragma(&self, line: u32) -> u32 {
        let before = self
            .lines
            .get(..(line as usize).saturating_sub(1))
            .unwrap_or_default();
        let continued = before
            .iter()
            .rev()
            .take_while(|text| text.trim_end().ends_with('\\'))
            .count();
        match before.get(before.len() - continued) {
            Some(first) if first.trim_start().starts_with('#') => line - continued as u32,
            _ => line,
        }
    }

    /// The physical line that the file's `#line` directives make line `apparent` of `quoted`.
    fn physical_line(&self, quoted: &str, apparent: u32) -> Option<u32> {
        let (mut name, mut number) = ("", 0u32);
        let mut matches = Vec::new();
        for (text, physical) in self.lines.iter().zip(1..) {
            if (name, number) == (quoted, apparent) {
                matches.push((physical, text));
            }
            number = number.wrapping_add(1);
            let directive = text.trim_start().strip_prefix('#').map(str::trim_start);
            let operands = directive.map(|rest| rest.trim_start_matches("line").trim_start());
            let first = operands.and_then(|rest| rest.split_whitespace().next()?.parse().ok());
            if let Some(first) = first {
                number = first;
                name = text
                    .find('"')
                    .zip(text.rfind('"'))
                    .map_or(name, |(open, close)| &text[open..=close]);
            }
        }
        let pragma = matches.iter().find(|(_, text)| text.contains("omp"));
        pragma.or(matches.first()).map(|&(physical, _)| physical)
    }
}
