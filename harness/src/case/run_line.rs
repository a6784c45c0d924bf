//! Reads the `%clang_cc1` commands of a RUN line. They are never given to a shell.

use std::path::Path;

use crate::{
    model::{Device, Language},
    rules::split_commands,
};

/// An option, with its values.
pub(super) type Flag = Vec<String>;

const NO_OFFLOADING: &str = "the RUN line does not offload";

/// Actions that generate code. The harness puts its own in their place.
const GENERATING: [&str; 9] = [
    "-emit-fir",
    "-emit-hlfir",
    "-emit-mlir",
    "-emit-llvm",
    "-emit-llvm-bc",
    "-emit-llvm-only",
    "-emit-codegen-only",
    "-emit-obj",
    "-S",
];
/// Prefixes of the options that check or write something besides the module.
const DROPPED: [&str; 9] = [
    "-verify",
    "-disable-llvm-",
    "-dependency-",
    "-MT",
    "-opt-record-",
    "-stats-file",
    "-serialize-diagnostic",
    "-ftime-trace",
    "-main-file-name",
];

/// A `%clang_cc1` command, taken apart.
#[derive(Debug, Default)]
pub(super) struct Pass {
    /// The flags, without the action, the input, the output and the host IR.
    pub(super) flags: Vec<Flag>,
    pub(super) output: Option<String>,
    pub(super) host_ir: Option<String>,
    /// Why the command cannot be replayed, if it cannot.
    pub(super) obstacle: Option<&'static str>,
}

/// The commands of a RUN line that call clang. One that cannot be replayed has an `obstacle`.
pub(super) fn passes(line: &str, folder: &Path) -> Vec<Pass> {
    let unusable = |obstacle| Pass {
        obstacle: Some(obstacle),
        ..Pass::default()
    };
    if line.contains("%if ") {
        return vec![unusable("the RUN line has a %if")];
    }
    let read = |command: &str| {
        let Some(words) = shlex::split(command) else {
            return unusable("a quote is not closed");
        };
        let start = words
            .iter()
            .position(|word| word == "%clang_cc1" || word == "%flang_fc1");
        match start.map(|start| words.split_at(start)) {
            None => unusable("the RUN line does not call %clang_cc1 or %flang_fc1"),
            Some((before, _)) if before.iter().any(|word| word == "not") => {
                unusable("the RUN line expects clang to fail")
            }
            Some((_, words)) => Pass::read(&words[1..], folder),
        }
    };
    let calls = split_commands(line)
        .into_iter()
        .filter(|command| command.contains("%clang") || command.contains("%flang"));
    let mut passes: Vec<_> = calls.map(read).collect();
    passes.extend(
        passes
            .is_empty()
            .then(|| unusable("the RUN line calls no compiler")),
    );
    passes
}

impl Pass {
    fn read(words: &[String], folder: &Path) -> Self {
        let mut pass = Self::default();
        let (mut reads_test, mut generates) = (false, false);
        let mut flags: Vec<Flag> = Vec::new();
        let mut words = words.iter();
        while let Some(word) = words.next() {
            let redirection = word.trim_start_matches(['1', '2', '&']);
            match word.as_str() {
                "%s" | "<%s" => reads_test = true,
                "<" | "-" => {}
                "-o" => pass.output = words.next().cloned(),
                "-fopenmp-host-ir-file-path" => pass.host_ir = words.next().cloned(),
                "-include" | "-mllvm" | "-target-feature" => {
                    flags.push([word].into_iter().chain(words.next()).cloned().collect());
                }
                _ if redirection.starts_with('>') => {
                    let target = match redirection.trim_start_matches('>') {
                        "" => words.next().map_or("", String::as_str),
                        target => target,
                    };
                    if !word.starts_with('2') {
                        pass.output = Some(target.to_owned());
                    }
                }
                action if GENERATING.contains(&action) => generates = true,
                _ => match flags.last_mut().filter(|_| !word.starts_with('-')) {
                    Some(flag) => flag.push(word.clone()),
                    None => flags.push(vec![word.clone()]),
                },
            }
        }
        flags.retain(|flag| !DROPPED.iter().any(|start| flag[0].starts_with(start)));
        let substituted = flags.iter().map(|flag| {
            let words = flag.iter().map(|word| substitute(word, folder));
            words.collect::<Option<Flag>>()
        });
        let substituted: Option<Vec<_>> = substituted.collect();
        let complete = substituted.is_some();
        pass.flags = substituted.unwrap_or(flags);
        let obstacles = [
            (
                pass.has("-fopenmp-simd") && !pass.has("-fopenmp")
                    || pass.targets().is_none() && !pass.is_for_device(),
                NO_OFFLOADING,
            ),
            (
                pass.has("-emit-pch") || pass.has("-include-pch"),
                "the RUN line uses a precompiled header",
            ),
            (!generates, "the RUN line generates no code"),
            (!reads_test, "the RUN line compiles another file"),
            (
                !complete,
                "the RUN line has an unknown substitution, or reads a temporary file",
            ),
        ];
        pass.obstacle = obstacles
            .into_iter()
            .find_map(|(holds, obstacle)| holds.then_some(obstacle));
        pass
    }

    /// The host pass that goes with a device pass which reads no host IR.
    pub(super) fn implied_host(&self) -> Option<Self> {
        const FOR_DEVICE: [&str; 7] = [
            "-triple",
            "-aux-",
            "-target-",
            "-fopenmp-is-",
            "-fopenmp-targets",
            "-fcuda-is-device",
            "-fvisibility",
        ];
        let device = self
            .device()
            .filter(|_| self.is_for_device() && self.host_ir.is_none())?;
        let mut flags = self.flags.clone();
        flags.retain(|flag| !FOR_DEVICE.iter().any(|start| flag[0].starts_with(start)));
        flags.push(vec!["-triple".into(), device.host_triple().into()]);
        flags.push(vec![format!(
            "-fopenmp-targets={}",
            self.value("-triple").unwrap_or(device.triple())
        )]);
        Some(Self {
            flags,
            ..Self::default()
        })
    }

    fn has(&self, option: &str) -> bool {
        self.flags.iter().any(|flag| flag[0] == option)
    }

    /// The last value of an option, whether it is joined or follows.
    fn value(&self, option: &str) -> Option<&str> {
        self.flags
            .iter()
            .rev()
            .find_map(|flag| match flag[0].strip_prefix(option)? {
                "" => flag.get(1).map(String::as_str),
                joined => Some(joined.trim_start_matches('=')),
            })
    }

    fn targets(&self) -> Option<&str> {
        self.value("-fopenmp-targets")
            .or(self.value("--offload-targets"))
    }

    pub(super) fn is_for_device(&self) -> bool {
        self.has("-fopenmp-is-device") || self.has("-fopenmp-is-target-device")
    }

    /// The device that a device pass compiles for, or the first that a host pass names.
    pub(super) fn device(&self) -> Option<Device> {
        if self.is_for_device() {
            self.value("-triple")
                .map_or(Some(Device::X86_64), Device::of_triple)
        } else {
            self.targets()?.split(',').find_map(Device::of_triple)
        }
    }

    pub(super) fn language(&self) -> Option<Language> {
        self.value("-x").and_then(Language::named)
    }
}

/// Expands lit's substitutions; `None` if one is not known.
pub(super) fn substitute(word: &str, folder: &Path) -> Option<String> {
    let folder = folder.to_str()?;
    let known = [
        ("%", "%"),
        ("itanium_abi_triple", Device::X86_64.triple()),
        ("S", folder),
        ("p", folder),
    ];
    let (mut expanded, mut rest) = (String::new(), word);
    while let Some((before, after)) = rest.split_once('%') {
        let (name, value) = known.iter().find(|(name, _)| after.starts_with(name))?;
        expanded.extend([before, value]);
        rest = &after[name.len()..];
    }
    Some(expanded + rest)
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn only(line: &str) -> Pass {
        let mut passes = passes(line, Path::new("/tests"));
        assert_eq!(passes.len(), 1, "{passes:?}");
        passes.remove(0)
    }

    #[test]
    fn keeps_what_shapes_the_module() {
        let pass = only(
            "%clang_cc1 -verify=a,b -fopenmp -DOP='a|b;' -I %S/Inputs -x c++ -fopenmp-targets=nvptx64-nvidia-cuda -emit-llvm %s -o - 2>&1 > %t.ll| FileCheck %s",
        );
        assert_eq!(
            pass.flags.concat().join(" "),
            "-fopenmp -DOP=a|b; -I /tests/Inputs -x c++ -fopenmp-targets=nvptx64-nvidia-cuda"
        );
        assert_eq!(pass.output.as_deref(), Some("%t.ll"));
        assert_eq!(pass.device(), Some(Device::Nvptx64));
        assert_eq!(pass.obstacle, None);
    }

    #[test]
    fn names_obstacles() {
        let offloading = "%clang_cc1 -fopenmp -fopenmp-targets=i386-pc-linux-gnu";
        for (line, obstacle) in [
            (format!("not {offloading} -emit-llvm %s"), "to fail"),
            (format!("{offloading} -ast-print %s"), "no code"),
            (
                format!("{offloading} -emit-llvm %s -include-pch %t"),
                "precompiled",
            ),
            (format!("{offloading} -emit-llvm %s -I%t"), "temporary"),
            (
                format!("{offloading} -o - -emit-llvm %S/other.c"),
                "another file",
            ),
            (format!("{offloading} -emit-llvm %s -DX='"), "quote"),
            ("%clang_cc1 -fopenmp -emit-llvm %s".to_owned(), "offload"),
            ("%clang -fopenmp %s".to_owned(), "%clang_cc1"),
        ] {
            assert!(only(&line).obstacle.unwrap().contains(obstacle), "{line}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_quoted_macro_survives(value in r#"[a-c |;&<>"'\\$é]{0,12}"#) {
            let flag = format!("-DX={value}");
            let pass = only(&format!("true && %clang_cc1 {} %s | cat", shlex::try_quote(&flag).unwrap()));
            prop_assert_eq!(pass.flags, [[flag]]);
        }
    }
}
