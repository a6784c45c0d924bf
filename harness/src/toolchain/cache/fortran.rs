//! Finds what a compile by flang depends on. Flang lists neither its module files nor its includes.

use std::{fs, path::Path, time::SystemTime};

use super::files::{Files, Inputs};
use crate::{model::Device, toolchain::Job};

/// Options that name a folder of module files, joined to them or in the next word.
const SEARCH_OPTIONS: [&str; 4] = ["-I", "-J", "-module-dir", "-fintrinsic-modules-path"];

/// The sources, and every module file that a `use` could find. `None` where they cannot be told.
pub(super) fn inputs(
    front_end: &Path,
    jobs: &[(Device, Job)],
    files: &Files,
    start: SystemTime,
) -> Option<Inputs> {
    let mut inputs = Inputs::default();
    let intrinsic = front_end.parent()?.with_file_name("include/flang");
    intrinsic.is_dir().then_some(())?;
    inputs.module_folders.insert(intrinsic);
    for (_, job) in jobs {
        inputs.module_folders.insert(job.directory.clone());
        for source in job
            .modules
            .iter()
            .cloned()
            .chain([job.directory.join(&job.source)])
        {
            // This refuses a source that reads the clock.
            files.mentions(&source)?;
            (!may_include(&String::from_utf8_lossy(&fs::read(&source).ok()?))).then_some(())?;
            inputs.module_folders.insert(source.parent()?.to_owned());
            inputs.read.insert(source);
        }

        let mut flags = job.all_flags();
        while let Some(flag) = flags.next() {
            let searched = SEARCH_OPTIONS
                .iter()
                .find_map(|option| flag.strip_prefix(option));
            let folder = match searched {
                Some("") => flags.next()?,
                Some(folder) => folder.trim_start_matches('='),
                None if may_include(flag) || flag.starts_with("-module-suffix") => return None,
                None => {
                    // Any other option may name a file, such as a profile.
                    let named = job.directory.join(flag.rsplit('=').next()?);
                    inputs.read.extend(files.stamp(&named).map(|_| named));
                    continue;
                }
            };
            inputs.module_folders.insert(job.directory.join(folder));
        }
    }
    files.seal(inputs, start)
}

/// The word may be split by blanks or over continued lines, or be pasted together by a macro.
fn may_include(text: &str) -> bool {
    let is_comment = |line: &&str| line.trim_start().starts_with("! ");
    let lines = text.lines().filter(|line| !is_comment(line));
    let letters = lines
        .flat_map(str::chars)
        .filter(|letter| letter.is_ascii_alphabetic() || *letter == '#');
    let letters = letters.collect::<String>().to_lowercase();
    letters.contains("include") || letters.contains("##")
}

#[cfg(test)]
mod tests {
    use super::may_include;

    #[test]
    fn each_spelling_of_an_include_is_seen() {
        for text in [
            "INCLUDE 'a.h'",
            "#include <a.h>",
            "      I N C L U D E 'a.h'",
            "!$ include 'a.h'",
            "#define JOIN(a, b) a##b",
        ] {
            assert!(may_include(text), "{text}");
        }
        assert!(!may_include("! The maps include `a`.\nuse tables\n"));
    }
}
