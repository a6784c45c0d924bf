//! The stand-ins for `ptxas` and `nvlink`. They check the PTX, and keep it as text in an ELF image.

use std::{
    ffi::OsString,
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};

use crate::nvidia::{Architecture, Image, MAX_IMAGE_BYTES, MAX_PTX_BYTES, Stage};

/// Options that take a value which changes nothing here.
const TUNING: [&str; 8] = [
    "-L",
    "-l",
    "--opt-level",
    "--machine",
    "-maxrregcount",
    "--maxrregcount",
    "-cpu-arch",
    "--cpu-arch",
];

struct Job {
    architecture: Architecture,
    output: PathBuf,
    inputs: Vec<PathBuf>,
    stage: Stage,
}

impl Job {
    /// Every option that is not named here tunes the machine code, of which there is none.
    fn parse(words: Vec<OsString>) -> Result<Self> {
        let (mut architecture, mut output, mut inputs, mut stage) =
            (None, None, Vec::new(), Stage::Linked);
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            let text = word.to_string_lossy();
            let (option, attached) = text
                .split_once('=')
                .map_or((&*text, None), |(option, value)| {
                    (option, Some(value.into()))
                });
            let value = || {
                attached
                    .or_else(|| words.next())
                    .with_context(|| format!("`{option}` needs a value"))
            };
            match option {
                "-arch" | "--arch" | "--gpu-name" => {
                    architecture = Some(value()?.to_string_lossy().parse()?)
                }
                "-o" | "--output-file" => output = Some(value()?.into()),
                "-c" | "--compile-only" | "-r" | "--relocatable-link" => stage = Stage::Relocatable,
                _ if TUNING.contains(&option) => drop(value()?),
                _ if option.starts_with('-') => {}
                _ => inputs.push(PathBuf::from(&word)),
            }
        }
        Ok(Self {
            architecture: architecture.context("no architecture is given")?,
            output: output.context("no output file is given")?,
            inputs,
            stage,
        })
    }

    fn finish(&self, units: Vec<&str>) -> Result<()> {
        let bytes = Image {
            architecture: self.architecture,
            units,
        }
        .write(self.stage)?;
        fs::write(&self.output, bytes)
            .with_context(|| format!("cannot write {}", self.output.display()))
    }
}

fn read(path: &Path, limit: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limit as u64 + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(
        bytes.len() <= limit,
        "{} is past the limit of {limit} bytes",
        path.display()
    );
    Ok(bytes)
}

pub(super) fn ptxas(words: Vec<OsString>) -> Result<()> {
    let job = Job::parse(words)?;
    let [input] = &job.inputs[..] else {
        bail!("expected one PTX file, found {}", job.inputs.len());
    };
    let bytes = read(input, MAX_PTX_BYTES)?;
    job.finish(vec![&String::from_utf8_lossy(&bytes)])
        .with_context(|| input.display().to_string())
}

pub(super) fn nvlink(words: Vec<OsString>) -> Result<()> {
    let job = Job::parse(words)?;
    let files: Vec<_> = job
        .inputs
        .iter()
        .map(|path| read(path, MAX_IMAGE_BYTES))
        .collect::<Result<_>>()?;
    let mut units = Vec::new();
    for (path, bytes) in job.inputs.iter().zip(&files) {
        let Image {
            architecture,
            units: own,
        } = Image::read(bytes).with_context(|| path.display().to_string())?;
        ensure!(
            architecture.runs_on(job.architecture),
            "{} is for {architecture}, not {}",
            path.display(),
            job.architecture
        );
        units.extend(own);
    }
    job.finish(units)
}
