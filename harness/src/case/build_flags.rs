//! Reads a build's compile command, and keeps the flags that shape the module.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::{
    model::{Device, Language},
    toolchain::command_line::{OffloadOption, expand_response_files},
};

/// Options whose value is the next word, and that are kept.
const KEPT_WITH_VALUE: [&str; 24] = [
    "-D",
    "-U",
    "-I",
    "-B",
    "-F",
    "-isystem",
    "-iquote",
    "-idirafter",
    "-iprefix",
    "-iwithprefix",
    "-iwithprefixbefore",
    "-isysroot",
    "-cxx-isystem",
    "-imacros",
    "-ivfsoverlay",
    "-resource-dir",
    "-target",
    "-mllvm",
    "-mmlir",
    "-Xflang",
    "-Xpreprocessor",
    "--sysroot",
    "--param",
    "--config",
];
/// Options with these prefixes are dropped, along with their joined or separate value.
const DROPPED_WITH_VALUE: [&str; 13] = [
    "-Xcuda-ptxas",
    "-Xcuda-fatbinary",
    "-MF",
    "-MT",
    "-MQ",
    "-MJ",
    "-L",
    "-l",
    "-Xlinker",
    "-Xassembler",
    "-Xoffload-linker",
    "--serialize-diagnostics",
    "-gen-cdb-fragment-path",
];
/// Options with these prefixes are dropped.
const DROPPED: [&str; 36] = [
    // These write files.
    "-M",
    "-Wp,-M",
    "-save-stats",
    "--save-stats",
    "-ftime-",
    "-fproc-stat-report",
    "-fsave-optimization-record",
    "-foptimization-record-",
    "-fstack-usage",
    "-fmodule-output",
    "-fmodules-cache-path",
    "-fcrash-diagnostics",
    "-gsplit-dwarf",
    "--coverage",
    "-ftest-coverage",
    "-fprofile-arcs",
    // These format diagnostics, or would make a newer compiler's warning fatal.
    "-Werror",
    "-pedantic-errors",
    "-fdiagnostics-",
    "-fcolor-diagnostics",
    // These affect only the steps after IR generation.
    "-Wl,",
    "-Wa,",
    "-flto",
    "-fuse-ld",
    "-emit-llvm",
    // The harness chooses how to offload.
    "-foffload",
    "-fno-offload",
    "--offload-",
    "--no-offload-",
    "--cuda-",
    "--rocm-",
    "--libomptarget-",
    "-fopenmp-new-driver",
    "-fopenmp-target-jit",
    // These control GCC's precompiled headers.
    "-fpch-",
    "-Winvalid-pch",
];

#[derive(Debug, Default)]
pub(super) struct BuildFlags {
    pub(super) flags: Vec<String>,
    pub(super) output: Option<PathBuf>,
    /// The language that `-x` names.
    pub(super) language: Option<String>,
    pub(super) is_cxx_driver: bool,
    pub(super) openmp: bool,
    /// Whether the command names offload targets, even ones that offcheck does not know.
    pub(super) offloads: bool,
    pub(super) devices: Vec<Device>,
    /// Each GPU that it names, such as `gfx90a`.
    pub(super) architectures: Vec<(Device, String)>,
    /// Only the compiler that wrote this file can read it, so its source header is used instead.
    pub(super) precompiled_header: Option<PathBuf>,
    /// Whether the command is one that a driver ran, or makes a precompiled header.
    pub(super) is_internal: bool,
    pub(super) is_front_end: bool,
}

impl BuildFlags {
    pub(super) fn read(words: Vec<String>, directory: &Path) -> Result<Self> {
        let words = expand_response_files(words, directory)?;
        let mut build = Self::default();
        let mut words = words.iter().map(String::as_str).peekable();
        // Skip the compiler's name, and any launcher such as ccache before it.
        while let Some(word) = words.next_if(|word| !word.starts_with('-')) {
            let name = word.rsplit('/').next().unwrap_or(word);
            build.is_cxx_driver |= name.contains("++") && Language::of(Path::new(name)).is_none();
        }
        while let Some(word) = words.next() {
            let mut value = || {
                words
                    .next()
                    .with_context(|| format!("`{word}` has no value"))
            };
            let mut value_of = |option: &str| match &word[option.len()..] {
                "" => value(),
                joined => Ok(joined),
            };
            let starts = |option: &str| word.starts_with(option);
            let offload_option = OffloadOption::named(word);
            match word {
                "-c" | "-S" | "-v" | "--" => {}
                "-cc1" | "-fc1" | "-cc1as" => {
                    (build.is_internal, build.is_front_end) = (true, true)
                }
                "-fno-openmp" => build.openmp = false,
                "-include-pch" => build.precompiled_header = Some(value()?.into()),
                // Bypass the driver, which would substitute the build's precompiled header.
                "-include" => build.keep(&["-Xclang", word, "-Xclang", value()?]),
                "-Xclang" => match value()? {
                    "-emit-pch" => build.is_internal = true,
                    "-include-pch" => build.precompiled_header = words.nth(1).map(Into::into),
                    flag => build.keep(&[word, flag]),
                },
                "--offload-arch" => build.architectures(value()?),
                _ if KEPT_WITH_VALUE.contains(&word) || starts("-Xarch_") => {
                    build.keep(&[word, value()?]);
                }
                _ if starts("-Xopenmp-target") => {
                    if let Some(name) = value()?.strip_prefix("-march=") {
                        build.architectures(name);
                    }
                }
                // Intel's `-xHost` and `-xCORE-AVX2` name processors, not languages.
                _ if word
                    .strip_prefix("-x")
                    .is_some_and(|name| name.starts_with(char::is_uppercase)) => {}
                _ if starts("--offload-arch=") => build.architectures(value_of("--offload-arch=")?),
                _ if starts("-fopenmp-targets=")
                    || starts("--offload-targets=")
                    || starts("-foffload=") =>
                {
                    build.targets(word);
                }
                _ if starts("-mp=") => {
                    (build.openmp, build.offloads) = (true, word.contains("gpu"))
                }
                "-target=gpu" | "-qoffload" => build.offloads = true,
                _ if offload_option.is_some() => {
                    build.openmp |= offload_option.is_some_and(|option| option.enables_openmp);
                    if offload_option.is_some_and(|option| option.takes_value) {
                        value()?;
                    }
                }
                _ if starts("-o") => build.output = Some(value_of("-o")?.into()),
                _ if starts("-x") => build.language = Some(value_of("-x")?.to_owned()),
                // Fortran modules are still read from that folder, but must be written elsewhere.
                _ if starts("-J") => build.keep(&["-I", value_of("-J")?]),
                _ if starts("-module-dir") => build.keep(&["-I", value_of("-module-dir")?]),
                _ if DROPPED_WITH_VALUE.contains(&word) => drop(value()?),
                _ if DROPPED_WITH_VALUE.into_iter().chain(DROPPED).any(starts) => {}
                _ if starts("-") => build.keep(&[word]),
                // This word is the source, or another input.
                _ => {}
            }
        }
        Ok(build)
    }

    fn keep(&mut self, words: &[&str]) {
        self.flags
            .extend(words.iter().map(|word| (*word).to_owned()));
    }

    fn targets(&mut self, option: &str) {
        let triples = option.split('=').nth(1).unwrap_or_default();
        self.offloads = !["", "disable"].contains(&triples);
        // GCC's nvptx-none is the 64-bit target.
        let triples = triples.replace("nvptx-none", "nvptx64");
        self.devices
            .extend(triples.split(',').filter_map(Device::of_triple));
    }

    fn architectures(&mut self, names: &str) {
        self.offloads = true;
        for (start, device) in [("sm_", Device::Nvptx64), ("gfx", Device::Amdgcn)] {
            for name in names.split(',').filter(|name| name.starts_with(start)) {
                if !self.devices.contains(&device) {
                    self.devices.push(device);
                }
                self.architectures.push((device, name.to_owned()));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::toolchain::command_line::split;

    fn read(command: &str) -> BuildFlags {
        BuildFlags::read(shlex::split(command).unwrap(), Path::new("/")).unwrap()
    }

    #[test]
    fn drops_what_writes_files_or_chooses_devices() {
        let build = read(
            "ccache /usr/bin/g++ -D X=1 -Iinc -MD -MF a.d -MTa.o -Wp,-MMD,b.d -ftime-trace -Werror=all -O2 -fopenmp=libomp \
             -Xopenmp-target=nvptx64 -march=sm_80 --offload-arch=gfx90a,sm_80 -march=native -fopenmp-version=52 -oa.o -c a.c",
        );
        assert_eq!(
            build.flags.join(" "),
            "-D X=1 -Iinc -O2 -march=native -fopenmp-version=52"
        );
        assert_eq!(build.devices, [Device::Nvptx64, Device::Amdgcn]);
        assert_eq!(build.output, Some("a.o".into()));
        assert!(build.openmp && build.offloads && build.is_cxx_driver);
    }

    #[test]
    fn other_compilers_flags_take_nothing_with_them() {
        let words = split(
            "icx -Xcuda-ptxas -v -DA=1 -xHost -gpu=cc80 -Xs '-device pvc' -cuda -homp #b.c -DB=#",
        )
        .unwrap();
        let build = BuildFlags::read(words, Path::new("/")).unwrap();
        assert_eq!(build.flags, ["-DA=1", "-DB=#"]);
        assert_eq!(build.language, None);
    }

    #[test]
    fn reads_the_targets_of_gcc() {
        assert_eq!(
            read("gcc -foffload=nvptx-none=-lm").devices,
            [Device::Nvptx64]
        );
        assert!(!read("gcc -fopenmp -foffload=disable").offloads);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn no_output_survives(words in prop::collection::vec("-o|-MF|-c|-x|-MD|-J|-fopenmp|--offload-arch=|é|a\\.c", 0..8)) {
            if let Ok(build) = BuildFlags::read(words, Path::new("/")) {
                prop_assert!(build.flags.chunks(2).all(|pair| pair[0] == "-I"), "{:?}", build.flags);
            }
        }
    }
}
