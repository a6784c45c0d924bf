//! Compares the reference's contract with the blessed one, or blesses it.

use std::{
    fs::{self, Permissions},
    io::{ErrorKind, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};
use walkdir::WalkDir;

use super::{Decoded, Sheet, Trial, diff};
use crate::{
    case::{Case, Corpora, Corpus, Setting},
    contract::{self, Facts, ParseError},
    report::{Check, Finding},
    toolchain::{Compilation, Device, Failure, Fault, Kind, Toolchain},
};

const EXTENSION: &str = ".contract";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Policy {
    Compare,
    Bless,
}

fn path(case: &Case, reference: &Toolchain, device: Device, unit: usize) -> Option<PathBuf> {
    let corpus = case.corpus.as_ref()?;
    let mut name = case.path.file_name()?.to_owned();
    if unit > 0 {
        name.push(format!(".unit{}", unit + 1));
    }
    name.push(EXTENSION);
    let release = format!("{}-{}", reference.kind.name(), reference.release);
    Some(
        corpus
            .golden
            .join(release)
            .join(device.name())
            .join(case.directory.strip_prefix(&corpus.root).ok()?)
            .join(name),
    )
}

pub(super) fn check(
    trial: &Trial<'_>,
    policy: Policy,
    device: Device,
    unit: usize,
    compilation: &Compilation,
    decoded: Option<&Decoded<'_>>,
    sheet: &mut Sheet,
) -> Result<()> {
    let Some(path) = path(trial.case, &trial.reference, device, unit) else {
        return Ok(());
    };
    let stored = match fs::read(&path) {
        Ok(bytes) => Some(String::from_utf8_lossy(&bytes).into_owned()),
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        Err(error) => return Err(error).with_context(|| format!("cannot read {}", path.display())),
    };
    let Some(decoded) = decoded else {
        // A reference that fails unforeseen has its own finding, and must not cost the golden.
        let setting = Setting::new(&trial.reference, device, unit);
        let rejected = matches!(
            compilation.result,
            Err(Failure {
                fault: Fault::Rejected,
                ..
            })
        );
        match policy {
            _ if stored.is_none() || !(rejected && trial.case.expects_error(setting)) => {}
            Policy::Compare => sheet.findings.push(orphan(&path)),
            Policy::Bless => remove(&path)?,
        }
        return Ok(());
    };
    let facts = &decoded.contract.facts;
    match (stored.as_deref().map(Facts::parse_stored), policy) {
        (Some(Err(error @ ParseError::Newer(_))), _) => {
            bail!("cannot use {}: {error}", path.display())
        }
        (Some(Ok(golden)), _) if contract::compare(&golden, facts).is_empty() => {}
        (_, Policy::Bless) => {
            write_atomically(&path, &facts.stored())
                .with_context(|| format!("cannot write {}", path.display()))?;
            sheet.done.blessed += 1;
        }
        (None, _) => sheet.findings.push(
            Finding::new(Check::Golden, "the golden is missing").detail(path.display().to_string()),
        ),
        (Some(Err(error)), _) => sheet.findings.push(
            Finding::new(Check::Golden, "the golden is damaged")
                .detail(format!("{}: {error}", path.display())),
        ),
        (Some(Ok(golden)), _) => {
            for change in contract::compare(&golden, facts) {
                let finding = diff::finding(Check::Golden, &change, &[&decoded.contract]);
                let fact = finding.fact.as_ref().map(|fact| format!("golden {fact}"));
                sheet.findings.push(Finding {
                    title: format!("the golden is stale: {}", finding.title),
                    fact,
                    ..finding
                });
            }
        }
    }
    Ok(())
}

fn write_atomically(path: &Path, text: &str) -> Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let mut file = tempfile::Builder::new()
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.persist(path)?;
    Ok(())
}

pub(crate) fn remove(path: &Path) -> Result<()> {
    fs::remove_file(path).with_context(|| format!("cannot delete {}", path.display()))
}

pub(crate) fn orphan(path: &Path) -> Finding {
    Finding::new(Check::Golden, "a golden is orphaned: no case produces it")
        .detail(path.display().to_string())
}

/// The goldens for cases under `folder` that no case produces, with any reference or device.
pub(crate) fn orphans(
    corpus: &Corpus,
    folder: &Path,
    corpora: &mut Corpora,
) -> Result<Vec<PathBuf>> {
    let mut orphans = Vec::new();
    if !corpus.golden.exists() {
        return Ok(orphans);
    }
    for entry in WalkDir::new(&corpus.golden)
        .min_depth(3)
        .sort_by_file_name()
    {
        let path = entry?.into_path();
        let relative = path.strip_prefix(&corpus.golden)?.to_string_lossy();
        let [release, device, name] = relative.splitn(3, '/').collect::<Vec<_>>()[..] else {
            continue;
        };
        let Some(name) = name.strip_suffix(EXTENSION) else {
            continue;
        };
        let numbered = name
            .rsplit_once(".unit")
            .and_then(|(name, number)| Some((name, number.parse::<usize>().ok()?.checked_sub(1)?)));
        let (name, unit) = numbered.unwrap_or((name, 0));
        let source = corpus.root.join(name);
        if !source.starts_with(folder) {
            continue;
        }
        let setting = release.rsplit_once('-').and_then(|(kind, release)| {
            let kind = Kind::ALL.into_iter().find(|known| known.name() == kind)?;
            Some(Setting {
                kind,
                release: release.parse().ok()?,
                device: Device::named(device)?,
                unit,
            })
        });
        let produced = match setting.filter(|_| source.is_file()) {
            // A case that cannot be read has its own error.
            Some(setting) => Case::load(&source, corpora).map_or(true, |case| {
                let selected =
                    case.exists_in(setting) && !case.devices(&[setting.device]).is_empty();
                selected
                    && unit < case.units.len()
                    && setting.kind.reads(case.language)
                    && !case.is_for_offemit()
            }),
            None => false,
        };
        if !produced {
            orphans.push(path.clone());
        }
    }
    Ok(orphans)
}
