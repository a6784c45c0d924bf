//! Reading users' text files, and writing results.

use std::{
    fs::{self, Permissions},
    io::{self, BufWriter, Write},
    os::unix::fs::PermissionsExt,
    path::Path,
};

use anyhow::{Context, Result, bail};
use serde::de::DeserializeOwned;

/// The text of a file in UTF-8 or, after a byte order mark, in UTF-16.
pub(crate) fn read_text(path: &Path) -> io::Result<String> {
    Ok(encoding_rs::UTF_8.decode(&fs::read(path)?).0.into_owned())
}

/// Parses a TOML file whose `version` is at most `newest`. That is checked first, since a newer file
/// may have keys that `T` lacks.
pub(crate) fn parse_versioned_toml<T: DeserializeOwned>(text: &str, newest: i64) -> Result<T> {
    let table: toml::Table = toml::from_str(text)?;
    match table.get("version").and_then(toml::Value::as_integer) {
        Some(version) if (1..=newest).contains(&version) => Ok(toml::from_str(text)?),
        Some(version) => {
            bail!("it has version {version}, and this offcheck reads up to version {newest}")
        }
        None => bail!("it needs a line `version = {newest}`"),
    }
}

/// Writes a file so that it is never seen half written, even after Ctrl-C. Missing folders are
/// created.
pub(crate) fn write_atomically(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let attempt = || -> io::Result<()> {
        let path = std::path::absolute(path)?;
        let folder = path.parent().unwrap_or(&path);
        fs::create_dir_all(folder)?;
        let file = tempfile::Builder::new()
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(folder)?;
        let mut out = BufWriter::new(file);
        write(&mut out)?;
        out.into_inner()?.persist(&path)?;
        Ok(())
    };
    attempt().with_context(|| format!("cannot write {}", path.display()))
}

pub(crate) fn write_text(path: &Path, text: &str) -> Result<()> {
    write_atomically(path, |out| out.write_all(text.as_bytes()))
}
