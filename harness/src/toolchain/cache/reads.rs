//! Finds out which files a compile read, and where it looked for them in vain.

use std::{
    collections::{BTreeSet, HashMap},
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::{Mutex, PoisonError},
    time::SystemTime,
};

use anyhow::Result;
use tempfile::TempDir;

use super::files::{Files, Inputs, Mention};
use crate::{
    model::{Device, Language},
    toolchain::{Job, Toolchain, Workbench, identity::first_command, machine},
};

/// Front-end options that name a folder of headers, joined to them or in the next word.
const SEARCH_OPTIONS: [&str; 9] = [
    "-I",
    "-c-isystem",
    "-cxx-isystem",
    "-idirafter",
    "-internal-externc-isystem",
    "-internal-isystem",
    "-iquote",
    "-isystem-after",
    "-isystem",
];

/// Whether a flag makes the result depend on something that cannot be listed.
pub(super) fn hides_inputs(flag: &str) -> bool {
    const STARTS: [&str; 15] = [
        "@",
        "--config",
        "--gcc-",
        "-F",
        "-I=",
        "-fmodule",
        "-fpass-plugin",
        "-fplugin",
        "-fprebuilt",
        "-iframework",
        "-include-pch",
        "-ivfsoverlay",
        "-iwith",
        "-load",
        "-remap-file",
    ];
    STARTS.iter().any(|start| flag.starts_with(start))
        || [
            "--offload-arch=native",
            "-save-temps",
            "__DATE__",
            "__TIME",
            "__has_include",
        ]
        .iter()
        .any(|part| flag.contains(part))
}

/// Whether a flag may bring a file of the user's into a link.
pub(super) fn adds_link_inputs(flag: &str, job: &Job) -> bool {
    const STARTS: [&str; 10] = [
        "-B",
        "-L",
        "-T",
        "-Wa,",
        "-Wl,",
        "-Xlinker",
        "-Xoffload-linker",
        "-fuse-ld",
        "--ld-path",
        "--sysroot",
    ];
    let names_library = flag.starts_with("-l") && flag != "-lm";
    names_library
        || STARTS.iter().any(|start| flag.starts_with(start))
        || job.directory.join(flag).is_file()
}

/// The record of one compile.
pub(crate) struct Reads {
    folder: TempDir,
    /// The front end's command lines; `None` for one that is not known.
    lines: Mutex<Vec<Option<Vec<String>>>>,
}

impl Reads {
    pub(super) fn new(bench: &Workbench) -> Result<Self> {
        Ok(Self {
            folder: bench.folder()?,
            lines: Mutex::default(),
        })
    }

    /// Each front end appends the headers that it enters.
    fn log(&self) -> PathBuf {
        self.folder.path().join("headers")
    }

    fn note(&self, line: Option<Vec<String>>) {
        self.lines
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .push(line);
    }

    /// Whether only drivers were followed, so that the search paths are still unknown.
    pub(super) fn lacks_front_ends(&self) -> bool {
        self.lines
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .is_empty()
    }

    /// Records a `-cc1` command whose options are `arguments`.
    pub(crate) fn follow_front_end(&self, command: &mut Command, arguments: &[String]) {
        command
            .args(["-sys-header-deps", "-header-include-file"])
            .arg(self.log());
        self.note(Some(arguments.to_vec()));
    }

    /// Records every clang that `command` starts.
    pub(crate) fn follow_drivers(&self, command: &mut Command) {
        command
            .env("CC_PRINT_HEADERS", "1")
            .env("CC_PRINT_HEADERS_FILE", self.log());
    }

    /// `None` where they cannot be told. The jobs share a directory.
    pub(super) fn inputs(
        &self,
        jobs: &[(Device, Job)],
        bench: &Workbench,
        files: &Files,
        start: SystemTime,
    ) -> Option<Inputs> {
        let directory = &jobs.first()?.1.directory;
        let mut inputs = Inputs::default();
        // On a full disk, the log may lack headers.
        machine::check_space(self.folder.path()).ok()?;
        let log = fs::read_to_string(self.log()).ok()?;
        let headers: BTreeSet<_> = log.lines().filter(|name| !name.starts_with('<')).collect();
        let sources = jobs.iter().map(|(_, job)| job.source.as_path());
        inputs.read.extend(
            headers
                .into_iter()
                .map(Path::new)
                .chain(sources)
                .map(|path| directory.join(path)),
        );

        let mut named_by_options = BTreeSet::new();
        for line in self
            .lines
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .iter()
        {
            let mut words = line.as_ref()?.iter();
            while let Some(word) = words.next() {
                let searched = SEARCH_OPTIONS
                    .iter()
                    .find_map(|option| word.strip_prefix(option));
                match (word.as_str(), searched) {
                    _ if hides_inputs(word) => return None,
                    (_, Some("")) => drop(inputs.folders.insert(directory.join(words.next()?))),
                    (_, Some(folder)) => drop(inputs.folders.insert(directory.join(folder))),
                    ("-include" | "-imacros", _) => {
                        let name = words.next()?;
                        inputs.names.insert(name.into());
                        // The driver prefers a precompiled header.
                        inputs.tried.extend(
                            ["", ".pch", ".gch"].map(|end| directory.join(format!("{name}{end}"))),
                        );
                    }
                    // Any other option may name a file, such as a profile or an ignore list.
                    _ => named_by_options.extend(
                        word.rsplit('=')
                            .next()
                            .filter(|value| !value.starts_with('-'))
                            .map(str::to_owned),
                    ),
                }
            }
        }

        for path in &inputs.read {
            let beside = path.parent()?;
            for mention in &*files.mentions(path)? {
                match mention {
                    Mention::Angled(name) => drop(inputs.names.insert(name.clone())),
                    Mention::Quoted(name) => {
                        inputs.names.insert(name.clone());
                        // The name in a `#line` is taken from the working directory.
                        inputs
                            .tried
                            .extend([beside, directory].map(|folder| folder.join(name)));
                    }
                    Mention::Computed => drop(inputs.folders.insert(beside.to_owned())),
                }
            }
        }
        // A computed name is known only from where its header was found.
        for path in &inputs.read {
            let names = inputs
                .folders
                .iter()
                .filter_map(|folder| path.strip_prefix(folder).ok());
            inputs.names.extend(names.map(Path::to_owned));
        }
        let values = named_by_options.iter().map(|value| directory.join(value));
        inputs
            .read
            .extend(values.filter(|path| files.stamp(path).is_some()));

        // The shared omp.h lies elsewhere in each run, and is part of the key instead.
        let scratch = bench.headers();
        for paths in [&mut inputs.read, &mut inputs.folders, &mut inputs.tried] {
            paths.retain(|path| !path.starts_with(&scratch));
        }
        files.seal(inputs, start)
    }
}

/// The front end's command lines, by the driver and its arguments.
#[derive(Default)]
pub(super) struct FrontEnds(Mutex<HashMap<Vec<String>, Option<Vec<String>>>>);

impl FrontEnds {
    /// Adds those of `jobs` to `reads`, for the sake of their search paths.
    pub(super) fn note(
        &self,
        toolchain: &Toolchain,
        bench: &Workbench,
        jobs: &[(Device, Job)],
        reads: &Reads,
    ) -> Result<()> {
        let driver = &toolchain.identity(bench).driver;
        for (device, job) in jobs {
            let language = if job.language == Language::C {
                "-xc"
            } else {
                "-xc++"
            };
            let target = format!("--target={}", device.host_triple());
            let mut arguments = [
                &driver.to_string_lossy(),
                "-###",
                "-fopenmp",
                "-fsyntax-only",
                language,
                &target,
            ]
            .map(String::from)
            .to_vec();
            arguments.extend([&job.flags[..], &job.host_flags, &job.device_flags].concat());
            let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            if !known.contains_key(&arguments) {
                let mut question = Command::new(driver);
                question
                    .current_dir(&job.directory)
                    .args(&arguments[1..])
                    .arg("/dev/null");
                let words = first_command(&bench.ask(&mut question)?.stderr);
                known.insert(arguments.clone(), words.map(|words| words[1..].to_vec()));
            }
            reads.note(known[&arguments].clone());
        }
        Ok(())
    }
}
