//! Reads the runtime's trace, which each release words in its own way, as events.

use std::{collections::BTreeSet, fmt, path::PathBuf, sync::LazyLock};

use regex::Regex;

use super::runtime::{Library, Runtime};
use crate::model::kernel_name;

/// Before this release, the x86_64 device prints no line for a launch.
const FIRST_TO_TRACE_LAUNCHES: u32 = 16;
/// The size of the settings that the runtime writes to each image on a GPU.
const SETTINGS_BYTES: u64 = 48;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Event {
    Launch {
        /// The name without its file's ids. `None` if the runtime does not say.
        kernel: Option<String>,
        /// Such as "4 blocks and 128 threads in SPMD mode".
        geometry: Option<String>,
    },
    Copy {
        bytes: u64,
        from: String,
        to: String,
    },
}

impl Event {
    pub(crate) const UNNAMED_LAUNCH: Self = Self::Launch {
        kernel: None,
        geometry: None,
    };

    pub(crate) fn sorted(trace: &[Self]) -> Vec<&Self> {
        let mut events = Vec::from_iter(trace);
        events.sort();
        events
    }

    pub(crate) fn is_launch(&self) -> bool {
        matches!(self, Self::Launch { .. })
    }

    /// Whether both launch one generic kernel, which the optimizer has made SPMD in just one of them.
    pub(crate) fn differs_by_spmdization(&self, other: &Self) -> bool {
        let [Some((ours, our_mode)), Some((theirs, their_mode))] =
            [self, other].map(|event| match event {
                Self::Launch { kernel, geometry } => {
                    Some((kernel, geometry.as_deref()?.rsplit_once(" in ")?.1))
                }
                Self::Copy { .. } => None,
            })
        else {
            return false;
        };
        let modes = BTreeSet::from([our_mode, their_mode]);
        ours == theirs && modes == BTreeSet::from(["Generic mode", "Generic-SPMD mode"])
    }

    /// Before release 18, the runtime also launches each variable's constructor and destructor.
    pub(crate) fn is_region(&self) -> bool {
        matches!(self, Self::Launch { kernel, .. } if kernel.as_ref().is_none_or(|name| !name.ends_with("_ctor") && !name.ends_with("_dtor")))
    }
}

impl fmt::Display for Event {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Copy { bytes, from, to } => write!(out, "copy {bytes} bytes from {from} to {to}"),
            Self::Launch { kernel, geometry } => {
                write!(out, "launch {}", kernel.as_deref().unwrap_or("a kernel"))?;
                geometry
                    .iter()
                    .try_for_each(|geometry| write!(out, " with {geometry}"))
            }
        }
    }
}

/// The variable that turns the trace on. libomptarget's asks for launches, for transfers if they are
/// wanted, and in an old release for each region.
pub(super) fn switch(runtime: &Runtime, has_copies: bool) -> (&'static str, String) {
    let regions = u8::from(runtime.release < FIRST_TO_TRACE_LAUNCHES);
    let level = 16 + 32 * u8::from(has_copies) + regions;
    match runtime.library {
        Library::Libomptarget => ("LIBOMPTARGET_INFO", level.to_string()),
        Library::Libgomp(_) => ("GOMP_DEBUG", "1".to_owned()),
    }
}

/// What the tracer collected in one run.
#[derive(Default)]
pub(super) struct Trace {
    pub(super) events: Vec<Event>,
    /// The runtime's warnings and errors.
    pub(super) messages: String,
    /// The full name of each kernel that was launched, if the runtime says.
    pub(super) kernels: BTreeSet<String>,
    /// The files that registered a device image.
    pub(super) images: BTreeSet<PathBuf>,
    /// How many `target update` calls have started and not ended.
    pub(super) open_updates: usize,
}

impl Trace {
    /// Adds another process's trace.
    pub(super) fn append(&mut self, other: Self) {
        self.events.extend(other.events);
        self.messages += &other.messages;
        self.kernels.extend(other.kernels);
        self.images.extend(other.images);
        self.open_updates += other.open_updates;
    }

    /// `copies_settings` says whether the runtime traces the copies that set up each image.
    pub(super) fn read(lines: impl Iterator<Item = String>, copies_settings: bool) -> Self {
        static EVENT: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"Launching kernel (\S*)(?: with (.*))?|Copying data from (\w+) to (\w+), .*?Size=(\d+)|Entering OpenMP kernel").expect("valid")
        });
        static ONE_DIMENSION: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\[(\d+),1,1\]").expect("valid"));
        let mut trace = Self::default();
        let mut regions = Vec::new();
        // The images that the runtime has yet to set up, and where their copies will start.
        let mut unset_images = 0;
        let mut setup_start = 0;
        for line in lines {
            let found = EVENT.captures(&line);
            // One thread's note may follow the first half of another's line.
            let note = line
                .rsplit_once("offcheck: ")
                .and_then(|(_, note)| note.split_once(' '));
            match (note, found) {
                (Some(("image", file)), _) => {
                    trace.images.insert(file.into());
                    unset_images += usize::from(copies_settings);
                    setup_start = trace.events.len();
                }
                (Some(("update", "starts")), _) => trace.open_updates += 1,
                (Some(("update", _)), _) => {
                    trace.open_updates = trace.open_updates.saturating_sub(1)
                }
                (_, Some(found)) if found.get(1).is_some() => {
                    unset_images = 0;
                    trace.kernels.insert(found[1].to_owned());
                    trace.events.push(Event::Launch {
                        kernel: Some(kernel_name::without_ids(&found[1]).to_owned()),
                        geometry: found.get(2).map(|text| {
                            ONE_DIMENSION.replace_all(text.as_str(), "$1").into_owned()
                        }),
                    });
                }
                (_, Some(found)) => {
                    match found.get(5).and_then(|size| size.as_str().parse().ok()) {
                        // The settings end an image's set-up, which starts with its indirect functions.
                        Some(SETTINGS_BYTES) if unset_images > 0 && &found[3] == "host" => {
                            unset_images -= 1;
                            trace.events.truncate(setup_start);
                        }
                        Some(bytes) => trace.events.push(Event::Copy {
                            bytes,
                            from: found[3].to_owned(),
                            to: found[4].to_owned(),
                        }),
                        None => regions.push(trace.events.len()),
                    }
                }
                _ if line.contains(" info: ") => {}
                _ => trace.messages.extend([&line, "\n"]),
            }
        }
        if !trace.events.iter().any(Event::is_launch) {
            trace.events = with_unnamed_launches(trace.events, &regions);
        }
        trace
    }

    /// libgomp's kernels have names of their own, which cannot be compared with another compiler's.
    pub(super) fn read_libgomps(lines: impl Iterator<Item = String>) -> Self {
        static LAUNCH: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"^  \w+: kernel (\S+): launch ").expect("valid"));
        let mut trace = Self::default();
        for line in lines {
            if let Some(file) = line.strip_prefix("offcheck: image ") {
                trace.images.insert(file.into());
            } else if let Some(found) = LAUNCH.captures(&line) {
                trace.kernels.insert(found[1].to_owned());
                trace.events.push(Event::UNNAMED_LAUNCH);
            } else if line.starts_with("libgomp: ") {
                trace.messages.extend([&line, "\n"]);
            }
        }
        trace
    }
}

/// `regions` has the number of copies before each region was entered.
fn with_unnamed_launches(copies: Vec<Event>, regions: &[usize]) -> Vec<Event> {
    let launches = regions.iter().map(|place| (*place, Event::UNNAMED_LAUNCH));
    let mut placed: Vec<_> = launches.chain(copies.into_iter().enumerate()).collect();
    placed.sort_by_key(|(place, _)| *place);
    placed.into_iter().map(|(_, event)| event).collect()
}

#[cfg(test)]
mod tests {
    use super::Trace;

    fn events(lines: &[&str]) -> Vec<String> {
        let trace = Trace::read(lines.iter().map(|line| (*line).to_owned()), true);
        trace.events.iter().map(ToString::to_string).collect()
    }

    #[test]
    fn each_release_gives_the_same_launch() {
        for line in [
            "CUDA device 0 info: Launching kernel __omp_offloading_1_2_f_l5 with 4 blocks and 32 threads in SPMD mode",
            "\"PluginInterface\" device 0 info: Launching kernel __omp_offloading_3_4_f_l5 with [4,1,1] blocks and [32,1,1] threads in SPMD mode",
        ] {
            assert_eq!(
                events(&[line]),
                ["launch f_l5 with 4 blocks and 32 threads in SPMD mode"]
            );
        }
    }

    #[test]
    fn only_a_generic_kernel_that_became_spmd_differs_by_spmdization() {
        let launch = |kernel: &str, mode: &str| super::Event::Launch {
            kernel: Some(kernel.into()),
            geometry: Some(format!("4 blocks and 32 threads in {mode} mode")),
        };
        let generic = launch("f", "Generic");
        assert!(generic.differs_by_spmdization(&launch("f", "Generic-SPMD")));
        assert!(!generic.differs_by_spmdization(&launch("g", "Generic-SPMD")));
        assert!(!generic.differs_by_spmdization(&launch("f", "SPMD")));
        assert!(!generic.differs_by_spmdization(&generic));
    }

    #[test]
    fn a_copy_with_the_size_of_the_settings_is_the_programs_once_each_image_is_set_up() {
        let image = "offcheck: image /x";
        let table = "omptarget device 0 info: Copying data from host to device, HstPtr=0x1, Size=16, Name=unknown";
        let settings = &table.replace("16", "48");
        assert_eq!(
            events(&[image, image, settings, table, settings, settings]),
            ["copy 48 bytes from host to device"]
        );
    }
}
