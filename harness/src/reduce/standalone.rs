//! Turns a case into text that compiles the same from any folder.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use anyhow::{Result, ensure};
use regex::Regex;

use crate::{
    case,
    model::{Device, Language},
    report::text,
    toolchain::Job,
};

/// How deep includes may nest, as in clang.
const MAX_DEPTH: usize = 200;
/// Options that name the user's own headers, or a folder of them.
const OWN_HEADERS: [&str; 3] = ["-include", "-iquote", "-I"];
const OTHER_PATHS: [&str; 4] = ["-isystem", "-idirafter", "-imacros", "--sysroot="];

/// How the first comment of a reduced file starts.
pub(super) const REDUCED: &str = "Reduced to keep this finding:";

/// A source, and the job whose flags it needs.
pub(crate) struct Standalone {
    pub(crate) job: Job,
    pub(crate) body: String,
}

/// Makes a copy with the user's own headers pasted in, so that they shrink too.
pub(crate) fn inlined(job: &Job) -> Result<Standalone> {
    let (header_options, flags): (Vec<_>, Vec<_>) = options(job)
        .into_iter()
        .partition(|option| OWN_HEADERS.contains(&&*option[0]));
    let named = |wanted: bool| {
        let options = header_options
            .iter()
            .filter(move |option| (option[0] == "-include") == wanted);
        options.filter_map(|option| option.get(1))
    };
    let mut inliner = Inliner {
        folders: named(false).map(PathBuf::from).collect(),
        pasted: HashSet::new(),
        body: String::new(),
    };
    for header in named(true) {
        inliner.paste(&format!("#include \"{header}\""), &job.directory, 0)?;
    }
    let source = job.directory.join(&job.source);
    inliner.paste(&case::read_source(&source)?, &case::folder_of(&source)?, 0)?;
    Ok(Standalone {
        job: Job {
            flags: flags.concat(),
            ..job.clone()
        },
        body: inliner.body,
    })
}

/// Makes a copy that includes its headers from where they are, by absolute paths.
pub(super) fn anchored(job: &Job) -> Result<Standalone> {
    let source = job.directory.join(&job.source);
    let mut flags = options(job).concat();
    let option = if job.language == Language::Fortran {
        "-I"
    } else {
        "-iquote"
    };
    flags.splice(
        ..0,
        [
            option.to_owned(),
            case::folder_of(&source)?.display().to_string(),
        ],
    );
    Ok(Standalone {
        job: Job {
            flags,
            ..job.clone()
        },
        body: plain_lines(&case::read_source(&source)?)
            .flat_map(|line| [line, "\n"])
            .collect(),
    })
}

/// The job's flags. An option for a path comes with that path, made absolute.
fn options(job: &Job) -> Vec<Vec<String>> {
    let mut options: Vec<Vec<String>> = Vec::new();
    let mut flags = job.flags.iter().map(String::as_str).peekable();
    while let Some(mut flag) = flags.next() {
        if flag == "-Xclang" && flags.next_if_eq(&"-include").is_some() {
            flags.next();
            flag = "-include";
        }
        let mut names = OWN_HEADERS.into_iter().chain(OTHER_PATHS);
        let Some((name, path)) = names.find_map(|name| Some((name, flag.strip_prefix(name)?)))
        else {
            // Only the last `-std=` or `-fopenmp-version=` takes effect.
            if let Some(name) = ["-std=", "-fopenmp-version="]
                .into_iter()
                .find(|name| flag.starts_with(name))
            {
                options.retain(|option| !option[0].starts_with(name));
            }
            options.push(vec![flag.to_owned()]);
            continue;
        };
        let path = if path.is_empty() {
            flags.next().unwrap_or_default()
        } else {
            path
        };
        let path = job
            .directory
            .join(path)
            .canonicalize()
            .map_or(path.to_owned(), |path| path.display().to_string());
        options.push(vec![name.trim_end_matches('=').to_owned(), path]);
    }
    options
}

/// The directives that name the device and the job's flags.
pub(crate) fn header(job: &Job, device: Device) -> String {
    let marker = job.language.directive_marker();
    let mut header = format!("{marker} devices: {device}\n");
    for (name, flags) in [
        ("flags", &job.flags),
        ("host-flags", &job.host_flags),
        ("device-flags", &job.device_flags),
    ] {
        if !flags.is_empty() {
            header += &format!("{marker} {name}: {}\n", text::shell(flags));
        }
    }
    header
}

/// Drops directives, rules and lit's lines, which apply only to the original file.
fn plain_lines(text: &str) -> impl Iterator<Item = &str> {
    static DESCRIBING: LazyLock<Regex> = LazyLock::new(|| {
        let keywords = "RUN|REQUIRES|UNSUPPORTED|XFAIL|CHECK|HOST|DEVICE|CONTRACT|OUTPUT";
        Regex::new(&format!(
            r"^\s*(?://|!)(?:@| {REDUCED}|\s*(?:\[[^\]]*\]\s*)?(?:{keywords})\S*:)"
        ))
        .expect("valid")
    });
    text.lines().filter(|line| !DESCRIBING.is_match(line))
}

struct Inliner {
    folders: Vec<PathBuf>,
    /// Each header is pasted once, as if it had an include guard.
    pasted: HashSet<PathBuf>,
    body: String,
}

impl Inliner {
    fn paste(&mut self, text: &str, folder: &Path, depth: usize) -> Result<()> {
        static INCLUDE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#"^\s*#\s*include\s*(["<])([^">]+)[">]"#).expect("valid"));
        ensure!(
            depth <= MAX_DEPTH,
            "includes nest past the limit of {MAX_DEPTH}"
        );
        for line in
            plain_lines(text).filter(|line| !line.split_whitespace().eq(["#pragma", "once"]))
        {
            let header = INCLUDE.captures(line).and_then(|include| {
                let beside = (&include[1] == "\"").then_some(folder);
                let folders = beside
                    .into_iter()
                    .chain(self.folders.iter().map(PathBuf::as_path));
                folders
                    .map(|folder| folder.join(&include[2]))
                    .find(|path| path.is_file())
            });
            match header {
                Some(header) if self.pasted.insert(header.canonicalize()?) => {
                    self.paste(
                        &case::read_source(&header)?,
                        &case::folder_of(&header)?,
                        depth + 1,
                    )?;
                }
                Some(_) => {}
                None => self.body.extend([line, "\n"]),
            }
        }
        Ok(())
    }
}
