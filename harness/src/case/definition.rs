//! A case: its units and directives, and the jobs that compile it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::{
    condition::{Condition, Setting},
    corpus::{Corpora, Corpus, CorpusFolder},
    directive::{self, Directive, Located},
    modules::ModuleGraph,
    source::{as_argument, folder_of, language_of, read_source},
    upgrade,
};
use crate::{
    model::{Device, Language, Packaging, RuleInput, Side},
    toolchain::{Job, Kind, Script},
};

#[derive(Debug)]
pub(crate) enum Origin {
    /// A source file with its directives.
    File,
    /// A variant of a lit test.
    Lit {
        line: usize,
        /// The `-cc1` lines by side, unless the passes must go through the driver.
        front_end: Option<[Vec<String>; 2]>,
    },
    /// An entry of a compilation database.
    Build {
        /// The GPU that it names for a device.
        architectures: Vec<(Device, String)>,
    },
    /// An application, or a test of offload/test that lit runs.
    Script(Script),
    /// Modules that were given as IR.
    Modules,
}

#[derive(Debug)]
pub(super) struct RuleLine {
    pub(super) line: usize,
    pub(super) input: RuleInput,
    pub(super) condition: Condition,
    /// From the prefix on.
    pub(super) text: String,
}

/// A translation unit of a case.
#[derive(Debug)]
pub(crate) struct CaseUnit {
    /// The source's path, relative to the case's directory.
    pub(crate) source: PathBuf,
    pub(super) language: Language,
    pub(super) flags: Vec<String>,
    pub(super) packaging: Packaging,
    /// The sources whose Fortran modules it needs.
    pub(super) modules: Vec<PathBuf>,
}

#[derive(Debug)]
pub(crate) struct Case {
    /// The path as the user would write it.
    pub(crate) path: PathBuf,
    /// Tells apart the cases of one file, as in "RUN line 12".
    pub(crate) variant: Option<String>,
    /// The arguments that select just this case.
    pub(crate) selector: Vec<String>,
    pub(crate) origin: Origin,
    /// The compilers' working directory, as an absolute path.
    pub(crate) directory: PathBuf,
    pub(crate) language: Language,
    pub(crate) folder_in_corpus: Option<CorpusFolder>,
    /// The case's own file comes first.
    pub(crate) units: Vec<CaseUnit>,
    /// Whether its file has RUN lines that no case stands for.
    pub(crate) has_ignored_lines: bool,
    pub(super) text: String,
    pub(super) directives: Vec<Located>,
    /// This is empty until `read_rules` is called.
    pub(super) rules: Vec<RuleLine>,
}

impl Case {
    pub(crate) fn load(path: &Path, corpora: &mut Corpora) -> Result<Self> {
        Self::parse(path, read_source(path)?, corpora)
    }

    /// Parses the case at `path`, whose contents are `text`.
    pub(crate) fn parse(path: &Path, text: String, corpora: &mut Corpora) -> Result<Self> {
        let language = language_of(path)?;
        let mut directives = directive::read(path, &text, language)?;
        let directory = folder_of(path)?;
        let folder_in_corpus =
            corpora.around(std::path::absolute(path)?.parent().unwrap_or(&directory))?;
        if let Some(folder) = &folder_in_corpus {
            upgrade::directives(folder.corpus.version, &mut directives);
        }
        let mut units = vec![CaseUnit {
            source: as_argument(Path::new(path.file_name().unwrap_or_default())),
            language,
            flags: Vec::new(),
            packaging: Packaging::Object,
            modules: Vec::new(),
        }];
        for located in &directives {
            if let Directive::Unit(source, flags, packaging) = &located.directive {
                let place = || format!("{}:{}", path.display(), located.line);
                ensure!(
                    directory.join(source).is_file(),
                    "{}: the unit {} does not exist",
                    place(),
                    source.display()
                );
                units.push(CaseUnit {
                    source: as_argument(source),
                    language: language_of(source).with_context(place)?,
                    flags: flags.clone(),
                    packaging: *packaging,
                    modules: Vec::new(),
                });
            }
        }
        Ok(Self {
            path: path.to_owned(),
            variant: None,
            selector: vec![as_argument(path).display().to_string()],
            origin: Origin::File,
            folder_in_corpus,
            directory,
            language,
            units,
            has_ignored_lines: false,
            text,
            directives,
            rules: Vec::new(),
        })
    }

    /// Loads a file that offcheck wrote itself, ignoring any corpus around it.
    pub(crate) fn load_scratch(path: &Path) -> Result<Self> {
        Self::load(path, &mut Corpora::ignored())
    }

    /// Makes one program of this case and the others' sources.
    pub(super) fn link_with(&mut self, others: Vec<Self>) {
        for other in others {
            self.selector.extend(other.selector);
            self.units
                .extend(other.units.into_iter().map(|unit| CaseUnit {
                    source: other.directory.join(&unit.source),
                    ..unit
                }));
        }
        self.selector.push("--link".into());
    }

    pub(super) fn sources(&self) -> impl Iterator<Item = PathBuf> {
        self.units
            .iter()
            .map(|unit| self.directory.join(&unit.source))
    }

    pub(super) fn find_modules(&mut self, graph: &ModuleGraph) {
        for unit in self
            .units
            .iter_mut()
            .filter(|unit| unit.language == Language::Fortran)
        {
            unit.modules = graph.needed_by(&self.directory.join(&unit.source));
        }
        // A rerun must name the files that the modules come from.
        let own: Vec<_> = self
            .sources()
            .filter_map(|source| source.canonicalize().ok())
            .collect();
        let others = self
            .units
            .iter()
            .flat_map(|unit| &unit.modules)
            .filter(|file| !own.contains(file));
        self.selector
            .extend(others.map(|file| file.display().to_string()));
    }

    pub(crate) fn script(&self) -> Option<&Script> {
        match &self.origin {
            Origin::Script(script) => Some(script),
            _ => None,
        }
    }

    pub(crate) fn is_application(&self) -> bool {
        matches!(self.script(), Some(Script::Application(_)))
    }

    /// Whether a toolchain of this kind can build the case. For an application, its build decides.
    pub(crate) fn is_read_by(&self, kind: Kind) -> bool {
        self.is_application() || kind.reads(self.language)
    }

    pub(crate) fn corpus(&self) -> Option<&Corpus> {
        self.folder_in_corpus.as_ref().map(|folder| &*folder.corpus)
    }

    /// The directives whose conditions hold, each with its line.
    pub(crate) fn directives(&self, setting: Setting) -> impl Iterator<Item = (usize, &Directive)> {
        let holds = move |located: &&Located| match located.directive {
            Directive::Error(..) | Directive::Warning(_) => {
                located.condition.holds_for_one_unit(setting)
            }
            _ => located.condition.holds(setting),
        };
        self.directives
            .iter()
            .filter(holds)
            .map(|located| (located.line, &located.directive))
    }

    fn all_directives(&self) -> impl Iterator<Item = &Directive> {
        self.directives.iter().map(|located| &located.directive)
    }

    /// The devices to check, given those that the user asked for.
    pub(crate) fn devices(&self, requested: &[Device]) -> Vec<Device> {
        let own = self.all_directives().flat_map(|directive| {
            if let Directive::Devices(devices) = directive {
                &devices[..]
            } else {
                &[]
            }
        });
        let mut devices: Vec<_> = own.copied().collect();
        if matches!(self.origin, Origin::Build { .. }) && !requested.is_empty() {
            devices.clear();
        }
        match (devices.is_empty(), requested.is_empty()) {
            (true, true) => devices.extend(Device::DEFAULT),
            (true, false) => devices.extend(requested),
            (false, false) => devices.retain(|device| requested.contains(device)),
            (false, true) => {}
        }
        devices.sort_unstable();
        devices.dedup();
        devices
    }

    pub(crate) fn exists_in(&self, setting: Setting) -> bool {
        self.all_directives().all(|directive| !matches!(directive, Directive::Only(condition) if !condition.holds(setting)))
    }

    pub(crate) fn has_tag(&self, tag: &str) -> bool {
        self.all_directives().any(|directive| matches!(directive, Directive::Tags(tags) if tags.iter().any(|own| own == tag)))
    }

    /// Whether the case asks offemit for something that no clang emits.
    pub(crate) fn is_for_offemit(&self) -> bool {
        self.all_directives()
            .any(|directive| matches!(directive, Directive::OffemitFlags(_)))
    }

    /// The lines of its `args`, `ignore-output` and `tolerance` directives.
    pub(crate) fn run_directives(&self) -> String {
        let is_wanted = |located: &&Located| located.directive.is_about_runs();
        let lines = self
            .directives
            .iter()
            .filter(is_wanted)
            .filter_map(|located| self.text.lines().nth(located.line - 1));
        lines.flat_map(|line| [line, "\n"]).collect()
    }

    /// Whether the case asks for its program to be run.
    pub(crate) fn runs(&self) -> bool {
        self.all_directives()
            .any(|directive| matches!(directive, Directive::Run(_)))
    }

    /// Whether a `run` line could apply on the device, with some toolchain.
    pub(crate) fn may_run_on(&self, device: Device) -> bool {
        Setting::all(vec![device], 1).any(|setting| {
            self.directives(setting)
                .any(|(_, directive)| matches!(directive, Directive::Run(_)))
        })
    }

    pub(crate) fn expects_error(&self, setting: Setting) -> bool {
        self.directives(setting)
            .any(|(_, directive)| matches!(directive, Directive::Error(..)))
    }

    /// How to compile the setting's unit. `extra` holds the command line's flags.
    pub(crate) fn job(&self, setting: Setting, extra: &[String]) -> Job {
        let unit = &self.units[setting.unit];
        let mut job = Job::new(self.directory.clone(), unit.source.clone(), unit.language);
        job.modules.clone_from(&unit.modules);
        job.packaging = unit.packaging;
        if let Origin::Build { architectures } = &self.origin {
            job.architecture = architectures
                .iter()
                .find(|own| own.0 == setting.device)
                .map(|own| own.1.clone());
            job.has_gpu_headers = true;
        }
        if let Origin::Lit {
            front_end: Some(lines),
            ..
        } = &self.origin
            && setting.kind == Kind::Clang
        {
            [job.host_flags, job.device_flags] = lines.clone();
            job.flags.extend_from_slice(extra);
            return job;
        }
        job.flags.extend(
            self.corpus()
                .into_iter()
                .flat_map(|corpus| corpus.flags(unit.language))
                .cloned(),
        );
        for (_, directive) in self.directives(setting) {
            match directive {
                Directive::Flags(None, flags) => job.flags.extend_from_slice(flags),
                Directive::Flags(Some(Side::Host), flags) => {
                    job.host_flags.extend_from_slice(flags)
                }
                Directive::Flags(Some(Side::Device), flags) => {
                    job.device_flags.extend_from_slice(flags)
                }
                Directive::OffemitFlags(flags) => job.offemit_flags.extend_from_slice(flags),
                _ => {}
            }
            job.passes_apart |= matches!(
                directive,
                Directive::Flags(Some(_), _) | Directive::Error(..)
            );
        }
        job.flags.extend(unit.flags.iter().chain(extra).cloned());
        if job.front_end_flags(Side::Host).is_some() {
            // The corpus's flags are for the driver, so a `-cc1` command omits them.
            job.flags = extra.to_vec();
        } else {
            let pinned = unit.language.pinned_flags().iter();
            job.flags.splice(..0, pinned.map(|flag| (*flag).to_owned()));
        }
        job
    }
}
