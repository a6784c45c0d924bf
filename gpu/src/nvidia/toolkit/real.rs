//! NVIDIA's own `ptxas`, `nvlink` and libdevice, which need no GPU.

use std::{
    collections::BTreeMap,
    env, fmt, fs,
    io::{self, Write},
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, bail, ensure};

use super::{CUDA_VERSION, PROGRAM_VARIABLE};

/// Names the toolkit's folder, or is `none`.
pub(super) const VARIABLE: &str = "OFFGPU_CUDA";
pub(super) const NONE: &str = "none";
const LIBDEVICE: &str = "nvvm/libdevice/libdevice.10.bc";
/// NVIDIA's own package on conda-forge. CUDA 13 has dropped sm_70.
const PACKAGE: &str = "cuda-nvcc-tools=12.9";
const INSTALLERS: [&str; 3] = ["micromamba", "mamba", "conda"];

pub(crate) struct RealToolkit {
    pub(crate) folder: PathBuf,
    /// As `CUDA_VERSION` has it.
    pub(super) version: u32,
}

/// What one of the tools made.
pub(crate) struct Assembled {
    pub(crate) machine_code: Vec<u8>,
    /// How many each thread of a kernel needs.
    pub(crate) registers: BTreeMap<String, u32>,
}

fn own_folder() -> Option<PathBuf> {
    Some(dirs::data_dir()?.join("offgpu/cuda"))
}

fn is_whole(folder: &Path) -> bool {
    ["bin/ptxas", "bin/nvlink", LIBDEVICE]
        .iter()
        .all(|file| folder.join(file).is_file())
}

impl RealToolkit {
    pub(crate) fn find() -> Result<Option<Self>> {
        let folder = match env::var_os(VARIABLE).filter(|value| !value.is_empty()) {
            Some(value) if value == NONE => None,
            Some(value) => {
                ensure!(
                    is_whole(value.as_ref()),
                    "{VARIABLE} names {}, which lacks bin/ptxas, bin/nvlink or {LIBDEVICE}",
                    value.display()
                );
                Some(std::path::absolute(value)?)
            }
            None => {
                // Under another `offgpu run`, the first `ptxas` on PATH is the stand-in.
                let ptxas = which::which("ptxas")
                    .ok()
                    .filter(|_| env::var_os(PROGRAM_VARIABLE).is_none());
                let on_path = ptxas
                    .and_then(|path| Some(path.canonicalize().ok()?.ancestors().nth(2)?.into()));
                let usual = Some("/usr/local/cuda".into());
                [own_folder(), on_path, usual]
                    .into_iter()
                    .flatten()
                    .find(|folder| is_whole(folder))
            }
        };
        folder.map(Self::at).transpose()
    }

    fn at(folder: PathBuf) -> Result<Self> {
        let ptxas = folder.join("bin/ptxas");
        let release = || {
            let output = Command::new(&ptxas).arg("--version").output().ok()?;
            let text = String::from_utf8_lossy(&output.stdout);
            let (major, minor) = text
                .split_once("release ")?
                .1
                .split(',')
                .next()?
                .split_once('.')?;
            Some(major.parse::<u32>().ok()? * 1000 + minor.parse::<u32>().ok()? * 10)
        };
        let version = release().with_context(|| {
            format!(
                "{} does not tell its release; {VARIABLE}={NONE} does without it",
                ptxas.display()
            )
        })?;
        Ok(Self { folder, version })
    }

    pub(crate) fn install() -> Result<()> {
        let folder = own_folder().context("there is no data folder; set XDG_DATA_HOME")?;
        if is_whole(&folder) {
            return Ok(());
        }
        let installer = INSTALLERS
            .into_iter()
            .find(|name| which::which(name).is_ok());
        let installer = installer
            .context("installing needs micromamba, mamba or conda, and none is on PATH")?;
        // An interrupted installation may have left files here.
        let _ = fs::remove_dir_all(&folder);
        let output = Command::new(installer)
            .args([
                "create",
                "--yes",
                "--override-channels",
                "--channel",
                "conda-forge",
                PACKAGE,
                "--prefix",
            ])
            .arg(&folder)
            .output()
            .with_context(|| format!("cannot run {installer}"))?;
        ensure!(
            output.status.success() && is_whole(&folder),
            "{installer} could not install {PACKAGE}:\n{}",
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).trim()
        );
        Ok(())
    }

    pub(super) fn libdevice(&self) -> PathBuf {
        self.folder.join(LIBDEVICE)
    }

    /// A compiler must not write newer PTX than either these tools or offgpu know.
    pub(super) fn posed_version(&self) -> u32 {
        self.version.min(CUDA_VERSION)
    }

    /// Runs `ptxas` or `nvlink` on these files' contents, and passes its warnings on. `None` if it does
    /// not know the architecture.
    pub(crate) fn run(
        &self,
        tool: &str,
        options: &[String],
        inputs: &[&[u8]],
    ) -> Result<Option<Assembled>> {
        let folder = tempfile::tempdir().context("cannot create a temporary folder")?;
        let mut command = Command::new(self.folder.join("bin").join(tool));
        command
            .current_dir(folder.path())
            .args(options)
            .args(["--verbose", "-o", "output"]);
        for (index, input) in inputs.iter().enumerate() {
            let name = format!(
                "unit{}.{}",
                index + 1,
                if tool == "ptxas" { "ptx" } else { "cubin" }
            );
            fs::write(folder.path().join(&name), input).context("cannot write a temporary file")?;
            command.arg(name);
        }
        let output = command
            .output()
            .with_context(|| format!("cannot run NVIDIA's {tool}"))?;
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        let is_complaint =
            |line: &&str| !line.starts_with(' ') && !line.starts_with(&format!("{tool} info"));
        let complaints = String::from_iter(said.split_inclusive('\n').filter(is_complaint));
        if complaints.contains("is not defined for option 'gpu-name'") {
            return Ok(None);
        } else if !output.status.success() {
            bail!(
                "NVIDIA's {tool} {self} ended with {}:\n{}",
                output.status,
                complaints.trim_end()
            );
        }
        let _ = io::stderr().write_all(complaints.as_bytes());
        Ok(Some(Assembled {
            machine_code: fs::read(folder.path().join("output"))
                .with_context(|| format!("NVIDIA's {tool} wrote nothing"))?,
            registers: registers(&said),
        }))
    }
}

impl fmt::Display for RealToolkit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}.{}", self.version / 1000, self.version % 1000 / 10)
    }
}

/// Both tools name a kernel in quotes, and say `used N registers` on a later line.
fn registers(said: &str) -> BTreeMap<String, u32> {
    let (mut kernel, mut counts) = (None, BTreeMap::new());
    for line in said.lines() {
        kernel = line.split('\'').nth(1).or(kernel);
        let count = line
            .split_once(" registers")
            .and_then(|(start, _)| start.rsplit(' ').next()?.parse().ok());
        counts.extend(kernel.map(str::to_owned).zip(count));
    }
    counts
}
