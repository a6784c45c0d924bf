//! Downloads packages from any of Debian's suites, with a state of its own, so that apt needs no root
//! and the system's packages are not touched.

use std::{
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::succeed;
use crate::toolchain::{process, workbench::children};

/// The oldest comes first, since its programs ask the least of the system.
const SUITES: [&str; 5] = ["oldstable", "stable", "testing", "unstable", SNAPSHOTS];
/// It has LLVM's main branch, and only adds to `unstable`.
const SNAPSHOTS: &str = "experimental";
const KEYRING: &str = "/usr/share/keyrings/debian-archive-keyring.gpg";

/// This is read after the system's settings. Their proxies stay, and their hooks and leniency go.
const SETTINGS: &str = r#"
#clear APT::Update;
#clear APT::Architectures;
#clear APT::Default-Release;
#clear Acquire::IndexTargets::deb::DEP-11;
APT::Update::Error-Mode "any";
APT::Install-Recommends "false";
APT::Get::AllowUnauthenticated "false";
Acquire::AllowInsecureRepositories "false";
Acquire::Languages "none";
Acquire::Retries "3";
"#;

/// The address of Debian's archive in the system's own sources, once `apt-get update` has run.
pub(super) fn mirror() -> Option<String> {
    let listed = succeed(Command::new("apt-get").args([
        "indextargets",
        "--format",
        "$(REPO_URI)",
        "Origin: Debian",
        "Label: Debian",
    ]));
    listed.ok()?.lines().next().map(str::to_owned)
}

pub(super) struct Suite {
    pub(super) name: &'static str,
    state: TempDir,
}

impl Suite {
    /// The first suite that has this package, and the names of all that it has.
    pub(super) fn with(package: &str, mirror: &str) -> Result<Option<(Self, Vec<String>)>> {
        for name in SUITES {
            let suite = Self::open(name, mirror)
                .with_context(|| format!("cannot read Debian's suite {name} at {mirror}"))?;
            let listed = succeed(suite.command("apt-cache").arg("pkgnames"))?;
            let names = Vec::from_iter(listed.lines().map(str::to_owned));
            if names.iter().any(|name| name == package) {
                return Ok(Some((suite, names)));
            }
        }
        Ok(None)
    }

    fn open(name: &'static str, mirror: &str) -> Result<Self> {
        let state = process::scratch_folder()?;
        let names = [name]
            .into_iter()
            .chain((name == SNAPSHOTS).then_some("unstable"));
        let line = |name| format!("deb [signed-by={KEYRING}] {mirror} {name} main\n");
        let source = String::from_iter(names.map(line));
        for folder in ["lists/partial", "empty"] {
            fs::create_dir_all(state.path().join(folder))?;
        }
        for (file, text) in [
            ("sources.list", &*source),
            ("status", ""),
            ("apt.conf", SETTINGS),
        ] {
            fs::write(state.path().join(file), text)?;
        }
        let suite = Self { name, state };
        succeed(suite.command("apt-get").arg("update"))?;
        Ok(suite)
    }

    fn command(&self, program: &str) -> Command {
        let state = self.state.path();
        let mut command = Command::new(program);
        command.env("LC_ALL", "C");
        command.arg("--config-file").arg(state.join("apt.conf"));
        for (setting, path) in [
            ("Dir::Etc::SourceList=", "sources.list"),
            ("Dir::Etc::SourceParts=", "empty"),
            ("Dir::Etc::Preferences=", "status"),
            ("Dir::Etc::PreferencesParts=", "empty"),
            ("Dir::State=", ""),
            ("Dir::State::status=", "status"),
            ("Dir::Cache=", ""),
        ] {
            let path = state.join(path);
            command
                .arg("--option")
                .arg(OsString::from_iter([setting.as_ref(), path.as_os_str()]));
        }
        command
    }

    /// These packages and all that they depend on.
    pub(super) fn closure(&self, packages: &[String]) -> Result<Vec<String>> {
        let mut command = self.command("apt-get");
        command.args(["--simulate", "--target-release", self.name, "install"]);
        let plan = succeed(command.args(packages))?;
        let name = |line: &str| Some(line.strip_prefix("Inst ")?.split(' ').next()?.to_owned());
        Ok(plan.lines().filter_map(name).collect())
    }

    pub(super) fn unpack(&self, packages: &[String], root: &Path) -> Result<()> {
        unpack(self.command("apt-get"), packages, root)
    }
}

/// Downloads the packages with this `apt-get`, which checks them against its signed lists.
pub(super) fn unpack(mut apt_get: Command, packages: &[String], root: &Path) -> Result<()> {
    let downloads = process::scratch_folder()?;
    succeed(
        apt_get
            .args(["-qq", "download"])
            .args(packages)
            .current_dir(downloads.path()),
    )?;
    fs::create_dir_all(root)?;
    let extract = |package: PathBuf| {
        succeed(Command::new("dpkg").arg("--extract").args([&package, root])).map(drop)
    };
    children(downloads.path()).into_iter().try_for_each(extract)
}
