//! One side's runs of the front end on one source.

use std::{
    ffi::OsString,
    fs,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    path::PathBuf,
    process::Command,
};

use super::{
    clang,
    options::{Action, Options, Source},
    process,
};
use crate::{
    directive::Program,
    error::{Error, Result},
    ir::Module,
    target::Device,
    unit::{self, Unit},
};

const CRASH: &str = "a source on which clang's front end crashes";

pub(super) const EMIT_IR: [&str; 7] = [
    "-S",
    "-emit-llvm",
    "-fno-discard-value-names",
    "-Xclang",
    "-disable-llvm-passes",
    "-o",
    "-",
];

/// Runs the front end on the source with the flags of one side, the host or a device.
pub(super) struct Pass<'a> {
    pub(super) options: &'a Options,
    pub(super) source: &'a Source,
    pub(super) side_flags: Vec<OsString>,
    /// Whether a constructor or destructor may be an alias of another.
    pub(super) has_aliases: bool,
}

impl Pass<'_> {
    fn command(&self) -> Command {
        let (options, mut command) = (self.options, clang::command());
        command
            .arg(format!("--target={}", options.devices[0].host_triple))
            .args(options.openmp.then_some("-fopenmp"));
        // These would change what the preprocessor prints, or look like a diagnostic.
        let flags = options
            .flags()
            .filter(|&flag| !["-v", "-P", "-C", "-CC"].iter().any(|noise| flag == noise));
        command
            .args(options.abi.front_end_flags)
            .args(flags)
            .args(&self.side_flags);
        if !self.has_aliases {
            command.args(["-Xclang", "-mno-constructor-aliases"]);
        }
        command
    }

    pub(super) fn on_source(&self) -> Command {
        let mut command = self.command();
        command
            .args(["-x", self.source.language.name()])
            .arg(&self.source.path);
        command
    }

    /// Clang names the dependency file and its target after the object, which a run with `-E` does
    /// not know. These flags give it the names.
    pub(super) fn dependency_flags(&self) -> Vec<OsString> {
        let mut flags = self.options.dependency_flags.clone();
        let has = |names: &[&str]| {
            self.options
                .dependency_flags
                .iter()
                .any(|flag| names.iter().any(|name| flag == name))
        };
        let own =
            || PathBuf::from(self.source.path.file_name().unwrap_or_default()).with_extension("o");
        let object = self
            .options
            .output
            .clone()
            .filter(|_| self.options.action != Action::Pair)
            .unwrap_or_else(own);
        if has(&["-MD", "-MMD"]) {
            flags.extend(
                (!has(&["-MF"]))
                    .then(|| ["-MF".into(), object.with_extension("d").into()])
                    .into_iter()
                    .flatten(),
            );
            flags.extend(
                (!has(&["-MT", "-MQ"]))
                    .then(|| ["-MQ".into(), object.into()])
                    .into_iter()
                    .flatten(),
            );
        }
        flags
    }

    /// Clang names the files of `--coverage` after the object, and the front end writes none.
    fn coverage_flags(&self) -> Vec<OsString> {
        let options = self.options;
        let own = PathBuf::from(self.source.path.file_name().unwrap_or_default());
        let object = match (&options.output, options.action) {
            (Some(output), Action::Objects) => output.clone(),
            (Some(output), Action::Program) => {
                let mut name = output.clone().into_os_string();
                name.extend(["-".as_ref(), own.as_os_str()]);
                name.into()
            }
            _ => own,
        };
        let object = std::path::absolute(&object).unwrap_or(object);
        let files = [
            ("notes", "gcno", "-ftest-coverage"),
            ("data", "gcda", "-fprofile-arcs"),
        ];
        let wanted = files.into_iter().filter(|own| {
            options
                .flags()
                .any(|flag| flag == "--coverage" || flag == own.2)
        });
        let flags = wanted.flat_map(|(kind, extension, _)| {
            let mut flag = OsString::from(format!("-coverage-{kind}-file="));
            flag.push(object.with_extension(extension));
            ["-Xclang".into(), flag]
        });
        flags.collect()
    }

    /// Calls `work`. If that fails or clang prints anything, the original source is compiled too,
    /// so that the user reads diagnostics about their own text and never about markers.
    pub(super) fn checked<T>(&self, work: impl FnOnce(&mut bool) -> Result<T>) -> Result<T> {
        let mut noisy = false;
        let result = work(&mut noisy);
        match result {
            Ok(_) if noisy => {}
            Err(Error::Source(_) | Error::Unsupported { .. } | Error::Rewriting { .. }) => {}
            _ => return result,
        }
        let diagnose = |mode: &[&str]| clang::succeed(self.on_source().args(mode), b"");
        // Code generation can crash on the original source even if it did not on the rewritten one.
        let original = if result.is_ok() {
            diagnose(&["-fsyntax-only"])
        } else {
            diagnose(&EMIT_IR)
        };
        let is_own_verdict = matches!(result, Ok(_) | Err(Error::Unsupported { .. }));
        match original {
            Err(Error::Source(text)) if text.contains("Stack dump:") => match result {
                // The rewriting that avoids the crash needs a later standard, for example.
                Err(Error::Rewriting { place, .. }) => Err(Error::Unsupported {
                    place,
                    what: CRASH.into(),
                }),
                result => result,
            },
            Err(Error::Source(text)) if is_own_verdict && clang::are_false_errors(&text) => result,
            original => original.and(result),
        }
    }

    fn refusal(&self, what: String) -> Error {
        Error::Unsupported {
            place: format!("{}:1", self.source.path.display()),
            what,
        }
    }

    /// Runs the front end. If it fails, [`Self::checked`] finds out whether the source is to blame.
    fn run(&self, command: &mut Command, input: &[u8], noisy: &mut bool) -> Result<Vec<u8>> {
        let output = process::capture(
            command.args(["-Wno-error", "-fno-color-diagnostics"]),
            input,
        )?;
        *noisy |= !output.stderr.is_empty();
        if output.status.success() {
            return Ok(output.stdout);
        }
        let diagnostics = String::from_utf8_lossy(&output.stderr);
        Err(
            match diagnostics.lines().find_map(|line| {
                line.split_once(": error: ")
                    .filter(|_| !diagnostics.contains("Stack dump:"))
            }) {
                Some((place, message)) => {
                    let place = place
                        .rsplit_once(':')
                        .map_or(place, |(line, _column)| line)
                        .into();
                    Error::Rewriting {
                        place,
                        message: message.into(),
                    }
                }
                None => {
                    // The end of clang's stack dump names the declaration that it was compiling.
                    let at = diagnostics
                        .lines()
                        .filter_map(|line| {
                            line.split_once(".\t")?.1.split_once(": Generating code")
                        })
                        .next_back();
                    let place = at
                        .and_then(|(place, _)| place.rsplit_once(':'))
                        .map_or(format!("{}:1", self.source.path.display()), |(line, _)| {
                            line.into()
                        });
                    Error::Unsupported {
                        place,
                        what: CRASH.into(),
                    }
                }
            },
        )
    }

    /// A hash of the `-D` flags whose macros the source file names, or 0 if there is none.
    fn build(&self) -> u32 {
        let flags = Vec::from_iter(self.options.flags().map(|flag| flag.as_encoded_bytes()));
        let definitions =
            flags
                .iter()
                .enumerate()
                .filter_map(|(at, flag)| match flag.strip_prefix(b"-D")? {
                    [] => flags.get(at + 1).copied(),
                    own => Some(own),
                });
        let source = self
            .source
            .path
            .is_file()
            .then(|| fs::read(&self.source.path).ok());
        let source = source.flatten().unwrap_or_default();
        let is_named = |own: &&[u8]| {
            let name = own.split(|byte| *byte == b'=').next().unwrap_or_default();
            memchr::memmem::find(&source, name).is_some()
        };
        let named = Vec::from_iter(definitions.filter(is_named));
        match named.is_empty() {
            true => 0,
            false => BuildHasherDefault::<DefaultHasher>::default().hash_one(named) as u32,
        }
    }

    pub(super) fn program(&self, first: bool, noisy: &mut bool) -> Result<Program> {
        let mut command = self.on_source();
        command
            .args(["-E", "-Wno-builtin-macro-redefined"])
            .args(if first {
                self.dependency_flags()
            } else {
                Vec::new()
            });
        let mut program =
            Program::parse(self.run(&mut command, b"", noisy)?, self.source.language)?;
        *noisy |= program.jumps_in_data_region();
        program.build = self.build();
        program.unified_shared_memory |= self.options.force_shared_memory;
        Ok(program)
    }

    fn front_end(
        &self,
        program: &Program,
        device: Option<&Device>,
        more: &[&str],
        noisy: &mut bool,
    ) -> Result<Module> {
        let mut command = self.command();
        // Without `-undef`, a name such as `linux` would be expanded a second time.
        command
            .args(EMIT_IR)
            .args(self.coverage_flags())
            .args(more)
            .args([
                "-Xclang",
                "-undef",
                "-x",
                self.source.language.preprocessed_name(),
                "-",
            ]);
        self.parse(&self.run(
            &mut command,
            &program.rewritten(self.options.abi, device),
            noisy,
        )?)
    }

    /// Compiles C of offemit's own, with the host's calling convention and none of the user's flags.
    pub(super) fn library(&self, source: &str) -> Result<Module> {
        let mut command = clang::command();
        command
            .arg(format!("--target={}", self.options.devices[0].host_triple))
            .args(EMIT_IR)
            .args(["-x", "c", "-"]);
        self.parse(&clang::succeed(&mut command, source.as_bytes())?)
    }

    pub(super) fn parse(&self, ir: &[u8]) -> Result<Module> {
        String::from_utf8_lossy(ir)
            .parse()
            .map_err(|error| self.refusal(format!("the front end's output, where {error}")))
    }

    pub(super) fn unit(
        &self,
        program: Program,
        device: Option<&Device>,
        noisy: &mut bool,
    ) -> Result<Unit> {
        let mut program = program.with_choices(device, |probe| {
            // A choice that clang rejects must be reported, though the front end no longer sees it.
            *noisy = true;
            let mut command = self.command();
            command.args([
                "-fsyntax-only",
                "-ferror-limit=0",
                "-Wno-fatal-errors",
                "-fno-color-diagnostics",
                "-fno-spell-checking",
            ]);
            command.args([
                "-Xclang",
                "-undef",
                "-x",
                self.source.language.preprocessed_name(),
                "-",
            ]);
            Ok(String::from_utf8_lossy(&process::capture(&mut command, probe)?.stderr).into())
        })?;
        let mut module = loop {
            match self.front_end(&program, device, &[], noisy) {
                // A generic lambda misses a variable that only a lambda inside its region uses.
                Err(Error::Rewriting { place, message })
                    if let Some(name) = clang::missed_capture(&message)
                        && let Some(Ok(line)) = place.rsplit(':').next().map(str::parse)
                        && program.mention(line, name) => {}
                module => break module?,
            }
        };
        let mut has_changed = program.share_in_tasks(&unit::uncaptured_globals(&module));
        for (construct, name) in unit::unsized_captures(&program, &module) {
            program.constructs[construct].sized_captures.push(name);
            has_changed = true;
        }
        for (construct, name) in unit::unreturned_captures(&program, &module) {
            has_changed |= program.constructs[construct].map_back(&name)?;
        }
        if has_changed {
            module = self.front_end(&program, device, &[], noisy)?;
        }
        module.remove_calls(self.options.abi.later_calls);
        let describe = |program: &Program| {
            self.front_end(program, device, &["-g", "-fstandalone-debug"], &mut false)
        };
        Unit::read(program, self.options.abi, module, &describe)
    }
}
