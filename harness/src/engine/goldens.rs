//! Where goldens are stored, and which of them no case produces.

use std::{
    collections::BTreeSet,
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use walkdir::WalkDir;

use crate::{
    case::{Case, Corpora, Corpus, Setting},
    model::{Cause, Device, Finding, GoldenFault},
    toolchain::{Kind, Toolchain},
};

const EXTENSION: &str = "contract";

/// The path of the case's golden, or `None` for a case outside any corpus.
pub(super) fn path(
    case: &Case,
    reference: &Toolchain,
    device: Device,
    unit: usize,
) -> Option<PathBuf> {
    let folder = case.folder_in_corpus.as_ref()?;
    let mut name = case.path.file_name()?.to_owned();
    if unit > 0 {
        name.push(format!(".unit{}", unit + 1));
    }
    name.push(format!(".{EXTENSION}"));
    Some(
        folder
            .corpus
            .golden
            .join(release_folder(reference))
            .join(device.name())
            .join(&folder.path)
            .join(name),
    )
}

fn release_folder(reference: &Toolchain) -> String {
    format!("{}-{}", reference.kind.name(), reference.release)
}

/// Whether the case's corpus keeps goldens for this toolchain's release.
pub(super) fn exist_for(case: &Case, toolchain: &Toolchain) -> bool {
    case.corpus()
        .is_some_and(|corpus| corpus.golden.join(release_folder(toolchain)).is_dir())
}

/// The inverse of `path`: the case's path within the corpus, and the setting if it can be read.
fn origin(relative: &Path) -> Option<(PathBuf, Option<Setting>)> {
    let mut parts = relative.iter();
    let (release, device) = (
        parts.next()?.to_string_lossy(),
        parts.next()?.to_string_lossy(),
    );
    let name = Some(parts.as_path())
        .filter(|name| name.extension() == Some(OsStr::new(EXTENSION)))?
        .with_extension("");
    let number = name
        .extension()
        .and_then(|end| end.to_str()?.strip_prefix("unit")?.parse::<usize>().ok());
    let (name, unit) = match number.and_then(|number| number.checked_sub(1)) {
        Some(unit) => (name.with_extension(""), unit),
        None => (name, 0),
    };
    let setting = release.rsplit_once('-').and_then(|(kind, release)| {
        Some(Setting {
            kind: Kind::ALL.into_iter().find(|known| known.name() == kind)?,
            release: release.parse().ok()?,
            device: Device::named(&device)?,
            unit,
        })
    });
    Some((name, setting))
}

pub(super) fn remove(path: &Path) -> Result<()> {
    fs::remove_file(path).with_context(|| format!("cannot delete {}", path.display()))
}

pub(super) fn orphan(path: &Path) -> Finding {
    Finding::new(Cause::Golden(GoldenFault::Orphaned)).detail(path.display().to_string())
}

/// The goldens for cases under `folder` that no case produces, with any reference or device.
pub(super) fn orphans(folder: &Path, corpora: &mut Corpora) -> Result<BTreeSet<PathBuf>> {
    let mut orphans = BTreeSet::new();
    let Some(folder) = corpora
        .around(folder)?
        .filter(|folder| folder.corpus.golden.exists())
    else {
        return Ok(orphans);
    };
    let corpus = &folder.corpus;
    for entry in WalkDir::new(&corpus.golden).min_depth(3) {
        let path = entry?.into_path();
        if let Some((name, setting)) = origin(path.strip_prefix(&corpus.golden)?)
            && name.starts_with(&folder.path)
            && !setting.is_some_and(|setting| may_produce(corpus, &name, setting, corpora))
        {
            orphans.insert(path);
        }
    }
    Ok(orphans)
}

/// A case that cannot be read keeps its goldens, and so does one behind a broken link.
fn may_produce(corpus: &Corpus, name: &Path, setting: Setting, corpora: &mut Corpora) -> bool {
    let source = corpus.root.join(name);
    if !source.is_file() {
        return source
            .ancestors()
            .any(|path| path.is_symlink() && !path.exists());
    }
    Case::load(&source, corpora).map_or(true, |case| {
        case.exists_in(setting)
            && !case.devices(&[setting.device]).is_empty()
            && setting.unit < case.units.len()
            && setting.kind.reads(case.language)
            && !case.is_for_offemit()
    })
}
