//! Decides from the preprocessed text of the two passes whether a region may differ between them.
//!
//! In this source the first region may, because it names `lanes`. The second may not.
//!
//! ```c
//! #ifdef __NVPTX__
//! enum { lanes = 32 };
//! #else
//! enum { lanes = 1 };
//! #endif
//! #pragma omp target map(r)
//!   r *= lanes;
//! #pragma omp target map(r)
//!   r *= 2;
//! ```

mod dependence;
mod fortran;
mod fragment;
mod outline;
mod tokens;

use std::{ops::Range, path::Path};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Texts, source::words};
use crate::{
    ir,
    model::{FileId, KernelName, Language, Side},
};
use dependence::{Differing, Reason};
use outline::{EVERYTHING, Outline, UNNAMED};
use tokens::SourceTokens;

/// The preprocessed text of the host pass and of the device pass, or why one is missing.
pub(super) fn preprocess(texts: &dyn Texts) -> Result<[String; 2], String> {
    let both = [
        texts.preprocessed(Side::Host)?,
        texts.preprocessed(Side::Device)?,
    ];
    Ok(match texts.language() {
        Language::Fortran => both.map(|text| fortran::respell(&text)),
        _ => both,
    })
}

/// The id of a file, if it has one, and the tokens of a region in it.
type RegionInFile = (Option<FileId>, Range<usize>);

/// What one pass compiles.
struct PassText<'t> {
    tokens: SourceTokens<'t>,
    outline: Outline<'t>,
    /// The regions that start on each line of any file.
    lines: FxHashMap<usize, Vec<RegionInFile>>,
    /// The indices of the user's functions, by name.
    functions: FxHashMap<&'t str, Vec<usize>>,
    /// The names of everything else that is declared.
    other_names: FxHashSet<&'t str>,
}

impl<'t> PassText<'t> {
    fn read(text: &'t str, texts: &dyn Texts, own: &[FileId]) -> Result<Self, String> {
        let mut tokens = SourceTokens::read(text)?;
        let outline = match texts.language() {
            Language::Fortran => fortran::outline(&tokens),
            _ => outline::of_c(&tokens),
        };
        let ids = tokens
            .files
            .iter()
            .map(|file| texts.file_id(Path::new(file.path)));
        let ids: Vec<_> = ids.collect();
        // A header counts as the user's if `-isystem` finds it, or if it holds a region.
        for (file, id) in tokens.files.iter_mut().zip(&ids) {
            file.is_system &= id.is_none_or(|id| !own.contains(&id));
        }
        let mut lines: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for region in &outline.regions {
            let (file, line) = tokens.place(region.start);
            tokens.files[file].is_system = false;
            lines
                .entry(line)
                .or_default()
                .push((ids[file], region.clone()));
        }
        let mut pass = Self {
            tokens,
            outline,
            lines,
            functions: FxHashMap::default(),
            other_names: FxHashSet::default(),
        };
        for (index, declaration) in pass.outline.declarations.iter().enumerate() {
            if !declaration.is_function {
                pass.other_names.extend(&declaration.names);
            } else if !pass.is_system(declaration.span.start) {
                for name in &declaration.names {
                    pass.functions.entry(name).or_default().push(index);
                }
            }
        }
        Ok(pass)
    }

    fn is_system(&self, token: usize) -> bool {
        self.tokens.files[self.tokens.place(token).0].is_system
    }

    /// The regions on a kernel's line. If the modules were built from a copy of the source, no
    /// file has the kernel's id, and that line of every file is taken.
    fn regions(&self, name: &KernelName<'_>) -> Vec<Range<usize>> {
        let on_line = self.lines.get(&name.line).map_or(&[][..], Vec::as_slice);
        let has_file = on_line.iter().any(|(id, _)| *id == Some(name.file));
        let in_file = on_line
            .iter()
            .filter(|(id, _)| !has_file || *id == Some(name.file));
        in_file.map(|(_, region)| region.clone()).collect()
    }

    /// The indices of the declarations that hold these regions.
    fn enclosing(&self, regions: &[Range<usize>]) -> Vec<usize> {
        let declarations = &self.outline.declarations;
        let after = |region: &Range<usize>| {
            declarations.partition_point(|outer| outer.span.start < region.start)
        };
        let mut found: Vec<_> = regions
            .iter()
            .filter_map(|region| after(region).checked_sub(1))
            .collect();
        found.dedup();
        found
    }
}

/// The two passes of a unit, side by side.
pub(super) struct Comparison<'t> {
    passes: [PassText<'t>; 2],
    same_architecture: bool,
    globals: Differing<'t>,
    /// The local names that differ, by the functions that declare them on each side.
    locals: FxHashMap<[Vec<usize>; 2], Differing<'t>>,
}

impl<'t> Comparison<'t> {
    /// `own` holds the ids of the unit's source and of its own headers.
    pub(super) fn new(
        [host, device]: &'t [String; 2],
        texts: &dyn Texts,
        own: &[FileId],
        same_architecture: bool,
    ) -> Result<Self, String> {
        let passes = [
            PassText::read(host, texts, own)?,
            PassText::read(device, texts, own)?,
        ];
        let declarations = passes.each_ref().map(|pass| &pass.outline.declarations[..]);
        Ok(Self {
            globals: dependence::differing(
                &passes,
                declarations,
                &Differing::default(),
                same_architecture,
            ),
            passes,
            same_architecture,
            locals: FxHashMap::default(),
        })
    }

    /// Why the kernel may differ from its fallback, or `None` if the source gives no reason.
    /// It fails if the text shows neither the region nor its function.
    pub(super) fn reason(&mut self, name: &KernelName<'_>) -> Result<Option<Reason<'t>>, String> {
        let regions = self.passes.each_ref().map(|pass| pass.regions(name));
        let spelt = ir::demangle(name.parent);
        let is_mangled = spelt.starts_with("_Z");
        let spelt = without_parameters(&spelt);
        let parent: Vec<_> = words(spelt)
            .chain(source_names(spelt).filter(|_| is_mangled))
            .collect();
        let reason = if regions.iter().all(Vec::is_empty) {
            // A `#line` directive can hide a region's line. Its whole function then stands for it.
            let [host, _] = &self.passes;
            let is_declared =
                |word: &&str| host.functions.contains_key(word) || host.other_names.contains(word);
            if !parent.iter().any(is_declared) {
                return Err(format!("line {} holds no target directive", name.line));
            }
            parent
                .iter()
                .find_map(|word| self.globals.get(word).copied())
        } else {
            // A name that cannot be demangled may be a template's too.
            let is_instance = spelt.contains('<') || is_mangled;
            self.in_regions(&regions)
                .or_else(|| self.in_parent(&parent, is_instance))
        };
        Ok(reason.or(self.globals.get(EVERYTHING).copied()))
    }

    /// Looks at the text of the regions on a line, and at the names in it.
    fn in_regions(&mut self, regions: &[Vec<Range<usize>>; 2]) -> Option<Reason<'t>> {
        let [host, device] = [0, 1].map(|side| {
            let spans = regions[side].iter().cloned();
            Vec::from_iter(spans.flat_map(|span| self.passes[side].tokens.texts(span)))
        });
        let construct = dependence::construct(host.iter().copied(), self.same_architecture);
        if construct.is_some() || host != device {
            return Some(Reason {
                name: None,
                construct,
            });
        }
        let functions = [0, 1].map(|side| self.passes[side].enclosing(&regions[side]));
        let tokens = &self.passes[0].tokens;
        let used: Vec<_> = regions[0]
            .iter()
            .flat_map(|span| tokens.operands(span.clone()))
            .collect();
        let names = || used.iter().copied().chain([EVERYTHING]);
        self.among_locals(functions, names())
            .or_else(|| names().find_map(|name| self.globals.get(name).copied()))
    }

    /// Looks at the names in the enclosing function's symbol: its class, and for an instance of a
    /// template its arguments. A function is named there only as the home of a lambda or a local
    /// class, so the rest of its text does not count.
    fn in_parent(&mut self, parent: &[&str], is_instance: bool) -> Option<Reason<'t>> {
        let names = || parent.iter().copied().chain(is_instance.then_some(UNNAMED));
        let mut types = names().filter(|name| {
            self.passes
                .iter()
                .any(|pass| pass.other_names.contains(name))
        });
        let global = types.find_map(|name| self.globals.get(name).copied());
        global.or_else(|| {
            parent.iter().filter(|_| is_instance).find_map(|word| {
                let functions = self
                    .passes
                    .each_ref()
                    .map(|pass| pass.functions.get(word).cloned().unwrap_or_default());
                self.among_locals(functions, names())
            })
        })
    }

    /// The reason for the first of `names` that is a local of these functions and differs.
    fn among_locals<'n>(
        &mut self,
        functions: [Vec<usize>; 2],
        mut names: impl Iterator<Item = &'n str>,
    ) -> Option<Reason<'t>> {
        let differing = self
            .locals
            .entry(functions)
            .or_insert_with_key(|functions| {
                let [host, device] = [0, 1].map(|side| {
                    let pass = &self.passes[side];
                    let spans = functions[side]
                        .iter()
                        .map(|index| pass.outline.declarations[*index].span.clone());
                    Vec::from_iter(spans.flat_map(|span| outline::locals(&pass.tokens, span)))
                });
                dependence::differing(
                    &self.passes,
                    [&host, &device],
                    &self.globals,
                    self.same_architecture,
                )
            });
        names.find_map(|name| differing.get(name).copied())
    }
}

/// A demangled function's name without its parameters, which count only if a region names them.
fn without_parameters(function: &str) -> &str {
    let mut depth = 0;
    let start = function.rfind(|letter| {
        depth += i64::from(letter == ')') - i64::from(letter == '(');
        letter == '(' && depth == 0
    });
    &function[..start.unwrap_or(function.len())]
}

/// Whatever may be a length followed by a name in a mangled symbol that no demangler could read.
fn source_names(symbol: &str) -> impl Iterator<Item = &str> {
    let is_digit = |letter: char| letter.is_ascii_digit();
    symbol
        .match_indices(is_digit)
        .filter_map(move |(start, _)| {
            let name = symbol[start..].trim_start_matches(is_digit);
            name.get(..symbol[start..symbol.len() - name.len()].parse().ok()?)
        })
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_text_is_read_without_a_panic(
            text in r#"(\n#pragma omp (target|declare reduction)|\n!\$omp target|\n# 3 "a" 3|(struct|enum|namespace|operator|using|int|if|else|do|type|end|function) |R"|[\]\[(){}<>"'\\#;:,=*&.\n a1é]){0,40}"#
        ) {
            for text in [fortran::respell(&text), text] {
                let tokens = SourceTokens::read(&text).unwrap();
                for outline in [outline::of_c(&tokens), fortran::outline(&tokens)] {
                    for declaration in &outline.declarations {
                        prop_assert!(declaration.texts(&tokens).count() <= tokens.len());
                        outline::locals(&tokens, declaration.span.clone());
                    }
                }
            }
        }
    }
}
