//! The file identity and line that go into a key.

use std::{cell::RefCell, collections::HashMap, fs, path::PathBuf, rc::Rc};

use super::lex::Tokens;
use crate::{
    entries::{FileId, RegionKey},
    error::Result,
    source_text,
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

/// Finds the places of tokens, and reads each source file only once.
#[derive(Default)]
pub(super) struct Places {
    files: RefCell<HashMap<PathBuf, Option<Rc<SourceFile>>>>,
    /// The physical line of each token, for each inclusion of a file that needed them.
    physical_lines: RefCell<HashMap<usize, HashMap<usize, u32>>>,
}

impl Places {
    fn file(&self, path: PathBuf) -> Option<Rc<SourceFile>> {
        let read = |path: &PathBuf| {
            let id = FileId::of(path).ok()?;
            // A `#line` may name a device or a FIFO, whose reading might never end.
            let bytes = path
                .is_file()
                .then(|| fs::read(path).ok())
                .flatten()
                .unwrap_or_default();
            let lines = String::from_utf8_lossy(&source_text::normalized(&bytes))
                .lines()
                .map(String::from)
                .collect();
            Some(Rc::new(SourceFile { id, lines }))
        };
        self.files
            .borrow_mut()
            .entry(path)
            .or_insert_with_key(read)
            .clone()
    }

    /// A token's presumed file and line or, if `#line` names a missing file, its physical ones.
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
        let mut inclusions = self.physical_lines.borrow_mut();
        let lines = inclusions
            .entry(marker.physical)
            .or_insert_with(|| file.physical_lines(tokens, marker.physical));
        let line = lines.get(&index).copied();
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

    /// The file name and line number that the file's `#line` directives give each of its lines.
    fn apparent_lines<'a>(&'a self, mut name: &'a str) -> Vec<Option<(&'a str, u32)>> {
        let mut next = 1u32;
        let lines = self.lines.iter().map(|text| {
            let directive = text.trim_start().strip_prefix('#').map(str::trim_start);
            let operands = directive.map(|rest| rest.trim_start_matches("line").trim_start());
            let Some(first) =
                operands.and_then(|rest| rest.split_whitespace().next()?.parse().ok())
            else {
                next = next.wrapping_add(1);
                return Some((name, next.wrapping_sub(1)));
            };
            next = first;
            name = text
                .find('"')
                .zip(text.rfind('"'))
                .map_or(name, |(open, close)| &text[open..=close]);
            None
        });
        lines.collect()
    }

    /// The physical line of each token of one inclusion of this file. Presumed lines can repeat, so
    /// the tokens are matched with the lines in order.
    fn physical_lines(&self, tokens: &Tokens, inclusion: usize) -> HashMap<usize, u32> {
        let apparent = self.apparent_lines(&tokens.markers[inclusion].quoted);
        let (mut line, mut previous) = (0, None);
        let own = (0..tokens.len()).filter(|&at| tokens.marker(at).physical == inclusion);
        own.map_while(|at| {
            let place = Some((tokens.marker(at).quoted.as_str(), tokens.line(at)));
            // A `#pragma` line holds nothing else.
            let is_full = previous == place && self.lines[line].trim_start().starts_with('#');
            line = (line + usize::from(is_full)..apparent.len())
                .find(|&line| apparent[line] == place)?;
            previous = place;
            Some((at, line as u32 + 1))
        })
        .collect()
    }
}
