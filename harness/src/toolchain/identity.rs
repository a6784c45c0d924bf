//! The files that make up a toolchain: a rebuild may change only one shared library.

use std::{
    env,
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
    process::Command,
    sync::OnceLock,
};

use anyhow::{Context, Result};

use super::{Kind, Toolchain, Workbench, probe, workbench::children};

#[derive(Debug, Default)]
pub(super) struct Identity {
    /// Programs, their shared libraries and the driver's configuration files.
    pub(super) files: Vec<PathBuf>,
    /// The compiler driver: the toolchain itself, or the clang that offemit runs.
    pub(super) driver: PathBuf,
    /// The program that the driver runs to compile, if it told.
    pub(super) front_end: Option<PathBuf>,
    /// The driver's `-###` output for an empty file, which names the GCC headers that it found.
    pub(super) defaults: String,
    /// This is false if `files` may be incomplete, as for a script, which could run anything.
    pub(super) is_complete: bool,
    linking: OnceLock<Option<Vec<PathBuf>>>,
    native_processor: OnceLock<Option<String>>,
}

impl Toolchain {
    pub(super) fn identity(&self, bench: &Workbench) -> &Identity {
        self.identity.get_or_init(|| {
            let mut identity = Identity {
                is_complete: true,
                ..Identity::default()
            };
            identity.is_complete &= identity.collect(self, bench).is_ok();
            identity
        })
    }

    /// A hash of the contents of its files, which is the same wherever they are installed.
    pub(crate) fn hash(&self, bench: &Workbench) -> Result<String> {
        let mut hasher = blake3::Hasher::new();
        for path in &self.identity(bench).files {
            File::open(path)
                .and_then(|file| hasher.update_reader(file).map(drop))
                .with_context(|| format!("cannot read {}", path.display()))?;
        }
        Ok(hasher.finalize().to_string())
    }
}

impl Identity {
    /// What a linked program depends on besides `files`: the tools beside the driver, the linker,
    /// and each library folder, whose modification time changes when a library is installed or
    /// rebuilt.
    pub(super) fn linking(&self, bench: &Workbench) -> Option<&[PathBuf]> {
        let find = || {
            let mut question = Command::new(&self.driver);
            // The driver takes a file of no known type for an object, and plans only the link.
            question.args(["-###", "/dev/null"]).current_dir("/");
            let link = first_command(&bench.ask(&mut question).ok()?.stderr)?;
            let tools = self.driver.canonicalize().ok()?.parent()?.to_owned();
            let mut paths = children(&tools);
            paths.push(tools.with_file_name("lib"));
            paths.push(which::which(&link[0]).ok()?);
            let libraries = link.iter().filter_map(|word| word.strip_prefix("-L"));
            paths.extend(libraries.map(PathBuf::from));
            // The compiler's own runtimes are named by their paths.
            let mut words = first_command(&self.defaults)?.into_iter();
            words.find(|word| word == "-resource-dir")?;
            let resources = PathBuf::from(words.next()?);
            paths.extend(children(&resources.join("lib")));
            paths.push(resources);
            for folder in env::var_os("LIBRARY_PATH")
                .iter()
                .flat_map(env::split_paths)
            {
                paths.extend(children(&folder));
                paths.push(folder);
            }
            Some(paths)
        };
        self.linking.get_or_init(find).as_deref()
    }

    /// The front-end command for `-march=native`, which names this machine's processor and features.
    pub(super) fn native_processor(&self, bench: &Workbench) -> Option<&str> {
        let ask = || {
            let mut question = Command::new(&self.driver);
            question
                .args([
                    "-###",
                    "-fsyntax-only",
                    "-march=native",
                    "-x",
                    "c",
                    "/dev/null",
                ])
                .current_dir("/");
            Some(first_command(&bench.ask(&mut question).ok()?.stderr)?.join(" "))
        };
        self.native_processor.get_or_init(ask).as_deref()
    }

    fn collect(&mut self, toolchain: &Toolchain, bench: &Workbench) -> Result<()> {
        self.add_program(&toolchain.path, bench)?;
        self.driver = match toolchain.kind {
            Kind::Offemit => probe::offemit_front_end()?,
            _ => toolchain.path.clone(),
        };
        self.add_program(&self.driver.clone(), bench)?;
        let language = match toolchain.kind {
            Kind::Flang => "f95",
            _ => "c++",
        };
        let mut question = Command::new(&self.driver);
        question.args(["-###", "-fsyntax-only", "-x", language, "/dev/null"]);
        self.defaults = bench.ask(question.current_dir("/"))?.stderr;
        // Behind a wrapper such as ccache, the front end is another program.
        let words = first_command(&self.defaults).context("the driver plans nothing")?;
        let front_end = Path::new(&words[0]).canonicalize()?;
        self.add_program(&front_end, bench)?;
        self.front_end = Some(front_end.clone());
        let mut configurations = Vec::new();
        for entry in fs::read_dir(front_end.parent().unwrap_or(&front_end))? {
            let path = entry?.path();
            if path.extension().is_some_and(|end| end == "cfg") && path.is_file() {
                configurations.push(path);
            }
        }
        configurations.sort();
        self.files.extend(configurations);
        Ok(())
    }

    fn add_program(&mut self, path: &Path, bench: &Workbench) -> Result<()> {
        let path = path.canonicalize()?;
        if self.files.contains(&path) {
            return Ok(());
        }
        self.files.push(path.clone());
        let mut magic = [0; 4];
        File::open(&path)?.read_exact(&mut magic)?;
        if magic != *b"\x7fELF" {
            self.is_complete = false;
            return Ok(());
        }
        // A line is `NAME => PATH (ADDRESS)`, or `PATH (ADDRESS)` for one that is named in full.
        for line in bench.ask(Command::new("ldd").arg(&path))?.stdout.lines() {
            let located = line.split_once(" => ").map_or(line, |(_, rest)| rest);
            if let Some((library, _)) = located.trim_start().rsplit_once(" (0x")
                && library.contains('/')
            {
                let library = Path::new(library).canonicalize()?;
                if !self.files.contains(&library) {
                    self.files.push(library);
                }
            }
        }
        Ok(())
    }
}

/// The first command in a driver's answer to `-###`; never empty.
pub(super) fn first_command(answer: &str) -> Option<Vec<String>> {
    shlex::split(answer.lines().find(|line| line.starts_with(" \""))?)
}
