//! The device and inode numbers in offload names, and the stable tokens that replace them.

use std::{borrow::Cow, sync::LazyLock};

use memchr::memmem::Finder;

use super::{Module, Result, RowKind};
use crate::model::{
    FileId,
    kernel_name::{self, PREFIX},
};

/// The files of one host/device pair. The first is `F`, the others `F2`, `F3` and so on, so a
/// side that names another file than it should still shows.
#[derive(Debug, Default)]
pub(crate) struct FileIds(Vec<FileId>);

/// How the name of a `link` variable's reference pointer ends.
pub(crate) const REFERENCE_SUFFIX: &str = "_decl_tgt_ref_ptr";

impl FileIds {
    /// `source` is the compiled file, where it is known.
    pub(crate) fn collect(source: Option<FileId>, modules: &[&Module<'_>]) -> Result<Self> {
        let mut ids = Self(source.into_iter().collect());
        for module in modules {
            let mut rows = module.rows()?;
            rows.sort_by_key(|row| match row.kind {
                RowKind::Region { parent, line, .. } => {
                    (line, parent.rsplit('_').next(), row.order)
                }
                _ => (u32::MAX, None, 0),
            });
            for row in &rows {
                if let RowKind::Region { file, .. } = row.kind {
                    ids.add(file);
                }
            }
            // `if(0)` regions and `indirect` functions have such names, but no region row.
            let functions = module.functions.iter().map(|function| function.symbol.name);
            for name in functions.chain(module.globals.iter().map(|global| global.symbol.name)) {
                let after = name
                    .find(PREFIX)
                    .and_then(|at| kernel_name::after_prefix(&name[at..]));
                if let Some((id, _)) = after.and_then(FileId::split_off) {
                    ids.add(id);
                }
            }
            // Only the reference pointer of a variable with internal linkage holds a file id.
            let pointers = module.globals.iter().filter_map(|global| {
                global
                    .symbol
                    .name
                    .strip_suffix(REFERENCE_SUFFIX)?
                    .rsplit_once('_')
            });
            let mut pointers: Vec<_> = pointers.collect();
            pointers.sort_unstable();
            for (variable, file) in pointers {
                let internal = module
                    .global(variable)
                    .is_some_and(|global| global.symbol.is_local());
                if let Some(file) = u64::from_str_radix(file, 16)
                    .ok()
                    .map(|inode| FileId::new(0, inode).file)
                    .filter(|file| internal && ids.0.iter().all(|id| id.file != *file))
                {
                    ids.add(FileId {
                        device: ids.0.first().map_or(0, |id| id.device),
                        file,
                    });
                }
            }
        }
        Ok(ids)
    }

    fn add(&mut self, id: FileId) {
        if !self.0.contains(&id) {
            self.0.push(id);
        }
    }

    pub(crate) fn is_first(&self, id: FileId) -> bool {
        self.0.first() == Some(&id)
    }

    fn token(&self, matches: impl Fn(&FileId) -> bool) -> Option<String> {
        self.0.iter().position(matches).map(|index| {
            if index == 0 {
                "F".to_owned()
            } else {
                format!("F{}", index + 1)
            }
        })
    }

    pub(crate) fn file_token(&self, id: FileId) -> String {
        self.token(|known| *known == id)
            .unwrap_or_else(|| id.file.to_string())
    }

    /// Replaces the ids in every offload name within `text`.
    pub(crate) fn scrub<'t>(&self, text: &'t str) -> Cow<'t, str> {
        static FINDERS: LazyLock<[Finder<'static>; 2]> =
            LazyLock::new(|| [PREFIX, REFERENCE_SUFFIX].map(Finder::new));
        let [kernel, reference] = &*FINDERS;
        let has_reference = reference.find(text.as_bytes()).is_some();
        if !has_reference && kernel.find(text.as_bytes()).is_none() {
            return Cow::Borrowed(text);
        }
        let mut out = String::with_capacity(text.len());
        let mut rest = text;
        while let Some(at) = kernel.find(rest.as_bytes()) {
            let after = kernel_name::after_prefix(&rest[at..]).unwrap_or_default();
            out.push_str(&rest[..rest.len() - after.len()]);
            rest = after;
            if let Some((id, after)) = FileId::split_off(rest)
                && let Some(token) = self.token(|known| *known == id)
            {
                out.push_str("D_");
                out.push_str(&token);
                rest = after;
            }
        }
        out.push_str(rest);
        if has_reference {
            for id in &self.0 {
                let token = self
                    .token(|known| known.file == id.file)
                    .unwrap_or_default();
                out = out.replace(
                    &format!("_{:x}{REFERENCE_SUFFIX}", id.file),
                    &format!("_{token}{REFERENCE_SUFFIX}"),
                );
            }
        }
        Cow::Owned(out)
    }
}
