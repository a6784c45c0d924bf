//! Reads a source file, and names it and its folder.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};

use crate::model::Language;

/// The largest source file that is read.
const MAX_BYTES: u64 = 256 << 20;

/// Reads a source with its line ends turned into LF, so that line numbers match a compiler's.
pub(crate) fn read_source(path: &Path) -> Result<String> {
    let unreadable = || format!("cannot read {}", path.display());
    let metadata = fs::metadata(path).with_context(unreadable)?;
    ensure!(
        metadata.is_file(),
        "{} is not a regular file",
        path.display()
    );
    ensure!(
        metadata.len() <= MAX_BYTES,
        "{} is past the limit of {MAX_BYTES} bytes for an input",
        path.display()
    );
    let bytes = fs::read(path).with_context(unreadable)?;
    let (text, encoding, _) = encoding_rs::UTF_8.decode(&bytes);
    let language = Language::of(path);
    ensure!(
        language.is_none() || encoding == encoding_rs::UTF_8,
        "{} is in {}, which compilers do not read; save it as UTF-8",
        path.display(),
        encoding.name()
    );
    ensure!(
        language != Some(Language::Fortran) || text.contains('\n') || !text.contains('\r'),
        "{} ends its lines with CR alone, which flang does not read; save it with LF or CRLF",
        path.display()
    );
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// The canonical folder that holds a file.
pub(crate) fn folder_of(path: &Path) -> Result<PathBuf> {
    std::path::absolute(path)?
        .parent()
        .unwrap_or(Path::new("/"))
        .canonicalize()
        .with_context(|| format!("cannot read {}", path.display()))
}

pub(super) fn language_of(path: &Path) -> Result<Language> {
    Language::of(path).with_context(|| {
        format!(
            "{} is not named like a C, C++ or Fortran source",
            path.display()
        )
    })
}

/// Keeps a compiler from taking a file's name for an option or a response file.
pub(crate) fn as_argument(path: &Path) -> PathBuf {
    match path.as_os_str().as_encoded_bytes().first() {
        Some(b'-' | b'@') => Path::new(".").join(path),
        _ => path.to_owned(),
    }
}
