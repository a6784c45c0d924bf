//! Reads libomptarget's trace, which each release words in its own way, as events.

use std::{fmt, sync::LazyLock};

use regex::Regex;

use crate::model::kernel_name;

/// Before this release, the x86_64 device prints no line for a launch.
const FIRST_TO_TRACE_LAUNCHES: u32 = 16;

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
    pub(crate) fn is_launch(&self) -> bool {
        matches!(self, Self::Launch { .. })
    }

    /// Before release 18, the runtime also launches each variable's constructor and destructor.
    pub(crate) fn is_region(&self) -> bool {
        matches!(self, Self::Launch { kernel, .. } if kernel.as_ref().is_none_or(|name| !name.ends_with("_ctor") && !name.ends_with("_dtor")))
    }

    pub(crate) fn is_copy_to_device(&self, size: u64) -> bool {
        matches!(self, Self::Copy { bytes, from, .. } if *bytes == size && from == "host")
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

/// The value of `LIBOMPTARGET_INFO`: launches, transfers if they are wanted, and for an old release
/// each region.
pub(super) fn level(release: u32, has_copies: bool) -> String {
    let regions = u8::from(release < FIRST_TO_TRACE_LAUNCHES);
    (16 + 32 * u8::from(has_copies) + regions).to_string()
}

/// Returns the events, and the rest of what the program printed.
pub(super) fn separate(stderr: &str) -> (Vec<Event>, String) {
    static EVENT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"Launching kernel (\S*)(?: with (.*))?|Copying data from (\w+) to (\w+), .*?Size=(\d+)|Entering OpenMP kernel").expect("valid")
    });
    static ONE_DIMENSION: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\[(\d+),1,1\]").expect("valid"));
    let (mut events, mut regions) = (Vec::new(), Vec::new());
    for found in EVENT.captures_iter(stderr) {
        if let Some(kernel) = found.get(1) {
            events.push(Event::Launch {
                kernel: Some(kernel_name::without_ids(kernel.as_str()).to_owned()),
                geometry: found
                    .get(2)
                    .map(|text| ONE_DIMENSION.replace_all(text.as_str(), "$1").into_owned()),
            });
        } else if let Some(bytes) = found.get(5).and_then(|size| size.as_str().parse().ok()) {
            events.push(Event::Copy {
                bytes,
                from: found[3].to_owned(),
                to: found[4].to_owned(),
            });
        } else {
            regions.push(events.len());
        }
    }
    if !events.iter().any(Event::is_launch) {
        events = with_unnamed_launches(events, &regions);
    }
    let rest = stderr
        .lines()
        .filter(|line| !line.contains(" info: ") && !EVENT.is_match(line));
    (events, rest.flat_map(|line| [line, "\n"]).collect())
}

/// `regions` has the number of copies before each region was entered.
fn with_unnamed_launches(copies: Vec<Event>, regions: &[usize]) -> Vec<Event> {
    let launch = Event::Launch {
        kernel: None,
        geometry: None,
    };
    let launches = regions.iter().map(|place| (*place, launch.clone()));
    let mut placed: Vec<_> = launches.chain(copies.into_iter().enumerate()).collect();
    placed.sort_by_key(|(place, _)| *place);
    placed.into_iter().map(|(_, event)| event).collect()
}

#[cfg(test)]
mod tests {
    use super::separate;

    #[test]
    fn each_release_gives_the_same_launch() {
        let [old, new] = [
            "CUDA device 0 info: Launching kernel __omp_offloading_1_2_f_l5 with 4 blocks and 32 threads in SPMD mode",
            "own\n\"PluginInterface\" device 0 info: Launching kernel __omp_offloading_3_4_f_l5 with [4,1,1] blocks and [32,1,1] threads in SPMD mode",
        ]
        .map(separate);
        assert_eq!((old.0, "own\n".to_owned()), new);
        assert_eq!(
            new.0[0].to_string(),
            "launch f_l5 with 4 blocks and 32 threads in SPMD mode"
        );
    }
}
