//! The stand-ins for `ptxas` and `nvlink`. They check the PTX, or let NVIDIA's tools do that, and keep
//! it as text in an ELF image.

use std::{
    ffi::OsString,
    fs::{self, File},
    io::{self, Read, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};

use crate::nvidia::{
    Architecture, Image, MAX_IMAGE_BYTES, MAX_PTX_BYTES, Origin, Rules, STAND_IN_PREFIX, Stage,
    toolkit::{LIBDEVICE_MARK, RealToolkit},
};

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
    rules: Rules,
    /// All but the names of files.
    options: Vec<String>,
}

impl Job {
    /// Every option that is not named here tunes the machine code, of which there is none.
    fn parse(words: Vec<OsString>) -> Result<Self> {
        let (mut architecture, mut output, mut inputs, mut stage) =
            (None, None, Vec::new(), Stage::Linked);
        let (mut rules, mut options) = (Rules::Usual, Vec::new());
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
                "-g" | "--debug" | "--device-debug" => {
                    rules = Rules::ForDebugging;
                    options.push(option.into());
                }
                // Release 19 hands on what offgpu adds for the host's linker, and drops the path.
                "--disable-new-dtags" | "-rpath" => {}
                _ if TUNING.contains(&option) => {
                    options.push(format!("{option}={}", value()?.display()))
                }
                _ if option.starts_with('-') => options.push(text.clone().into()),
                _ => inputs.push(PathBuf::from(&word)),
            }
        }
        Ok(Self {
            architecture: architecture.context("no architecture is given")?,
            output: output.context("no output file is given")?,
            inputs,
            stage,
            rules,
            options,
        })
    }

    /// `inputs` are those for NVIDIA's tool of this name, if it can run.
    fn finish(&self, tool: &str, units: Vec<&str>, inputs: Option<Vec<&[u8]>>) -> Result<()> {
        let toolkit = RealToolkit::find()?;
        let mut options = self.options.clone();
        options.push(format!("-arch={}", self.architecture));
        options.extend(
            (self.stage == Stage::Relocatable)
                .then(|| if tool == "ptxas" { "-c" } else { "-r" }.into()),
        );
        let assembled = match toolkit.as_ref().zip(inputs) {
            Some((toolkit, inputs)) => toolkit.run(tool, &options, &inputs)?,
            None => None,
        };
        let has_libdevice = !units.iter().any(|text| text.contains(LIBDEVICE_MARK));
        let used = match (assembled.is_some(), has_libdevice) {
            (true, true) => Some("ptxas, nvlink and libdevice"),
            (true, false) => Some("ptxas and nvlink"),
            (false, true) => Some("libdevice"),
            (false, false) => None,
        };
        let mut image = Image::new(self.architecture, units);
        image.origin = Origin {
            tools: used
                .zip(toolkit)
                .map(|(used, toolkit)| format!("{used} {toolkit}")),
            registers: assembled
                .as_ref()
                .map(|own| own.registers.clone())
                .unwrap_or_default(),
        };
        if let Some(assembled) = assembled
            .as_ref()
            .filter(|_| self.stage == Stage::Relocatable)
        {
            image.machine_code = &assembled.machine_code;
        }
        let rules = assembled.as_ref().map_or(self.rules, |_| Rules::None);
        let bytes = image.write(self.stage, rules)?;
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

/// The stand-in runtime takes most of a block's shared memory, and LLVM's own very little. That must not
/// count against the program.
fn without_stand_in_state(text: &str) -> String {
    let shrink = |line: &str| {
        let (start, _) = line
            .split_once('[')
            .filter(|_| line.contains(".shared .align") && !line.contains(".extern"))?;
        start
            .contains(STAND_IN_PREFIX)
            .then(|| format!("{start}[8];\n"))
    };
    text.split_inclusive('\n')
        .map(|line| shrink(line).unwrap_or_else(|| line.into()))
        .collect()
}

/// `offgpu tools`.
#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Get them from NVIDIA's package on conda-forge, under NVIDIA's licence
    Install,
}

pub(super) fn show(arguments: &Arguments) -> Result<()> {
    if let Some(Action::Install) = arguments.action {
        RealToolkit::install()?;
    }
    let text = match RealToolkit::find()? {
        Some(toolkit) => format!("NVIDIA's ptxas, nvlink and libdevice {toolkit}, in {}", toolkit.folder.display()),
        None => "offgpu's stand-ins for ptxas, nvlink and libdevice; `offgpu tools install` gets NVIDIA's".into(),
    };
    Ok(writeln!(io::stdout(), "{text}")?)
}

pub(super) fn ptxas(words: Vec<OsString>) -> Result<()> {
    let job = Job::parse(words)?;
    let [input] = &job.inputs[..] else {
        bail!("expected one PTX file, found {}", job.inputs.len());
    };
    let bytes = read(input, MAX_PTX_BYTES)?;
    let text = String::from_utf8_lossy(&bytes);
    job.finish(
        "ptxas",
        vec![&text],
        Some(vec![without_stand_in_state(&text).as_bytes()]),
    )
    .with_context(|| input.display().to_string())
}

pub(super) fn nvlink(words: Vec<OsString>) -> Result<()> {
    let job = Job::parse(words)?;
    let files: Vec<_> = job
        .inputs
        .iter()
        .map(|path| read(path, MAX_IMAGE_BYTES))
        .collect::<Result<_>>()?;
    let (mut units, mut objects) = (Vec::new(), Vec::new());
    for (path, bytes) in job.inputs.iter().zip(&files) {
        let Image {
            architecture,
            units: own,
            machine_code,
            ..
        } = Image::read(bytes).with_context(|| path.display().to_string())?;
        ensure!(
            architecture.runs_on(job.architecture),
            "{} is for {architecture}, not {}",
            path.display(),
            job.architecture
        );
        units.extend(own);
        objects.push(Some(machine_code).filter(|code| !code.is_empty()));
    }
    job.finish("nvlink", units, objects.into_iter().collect())
}
