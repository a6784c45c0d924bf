//! What to do about each fault.

use super::frames::Location;
use crate::model::{BadBarrier, Culprit, Fault, Flaw, Loss, Owner, Place, Problem, Race, Role};

/// What advice can point to.
pub(super) struct Particulars<'p> {
    pub(super) variable: Option<&'p str>,
    /// The user's line for each step that has one.
    pub(super) lines: Vec<(Role, &'p Location)>,
}

impl Particulars<'_> {
    fn line(&self, is_wanted: impl Fn(Role) -> bool) -> Option<&Location> {
        self.lines
            .iter()
            .find(|(role, _)| is_wanted(*role))
            .map(|(_, line)| *line)
    }

    fn directive(&self, start: &str, end: &str) -> String {
        let is_fortran = self
            .lines
            .first()
            .is_some_and(|(_, line)| line.is_fortran());
        let sentinel = if is_fortran { "!$omp" } else { "#pragma omp" };
        format!(
            "`{sentinel} target {start}{}{end}`",
            self.variable.unwrap_or("...")
        )
    }

    fn between(
        &self,
        after: impl Fn(Role) -> bool,
        before: impl Fn(Role) -> bool,
        [first, second]: [&str; 2],
    ) -> String {
        let name = |line: Option<&Location>, what: &str| {
            line.map_or(what.into(), |line| format!("{what} at {}", line.short()))
        };
        format!(
            "after {} and before {}",
            name(self.line(after), first),
            name(self.line(before), second)
        )
    }
}

pub(super) fn advice(fault: &Fault, particulars: &Particulars<'_>) -> Option<String> {
    let is_host = |role| matches!(role, Role::Host(_));
    let is_device = |role| matches!(role, Role::Kernel(_) | Role::Transfer(_));
    let variable = particulars
        .variable
        .map_or("the variable".into(), |name| format!("`{name}`"));
    Some(match fault.problem {
        _ if let Some(size) = fault.exhausted_heap => format!(
            "`malloc` has given null, since the device's heap of {size} bytes was full; locals that threads share come from it too; raise LIBOMPTARGET_HEAP_SIZE"
        ),
        Problem::StaleDeviceCopy => format!(
            "add {}, for the part that the host changes, {}; a `map` copies nothing that is mapped already",
            particulars.directive("update to(", ")"),
            particulars.between(
                is_host,
                |role| role == Role::Launch,
                ["the host's write", "the launch"]
            ),
        ),
        Problem::StaleHostCopy => format!(
            "add {}, for the part that the host reads, {}",
            particulars.directive("update from(", ")"),
            particulars.between(
                is_device,
                is_host,
                ["the device's write", "the host's read"]
            ),
        ),
        Problem::LentStaleCopy => format!(
            "if the old values are read, add {} {}",
            particulars.directive("update from(", ")"),
            particulars.between(
                is_device,
                |role| role == Role::Call,
                ["the device's write", "the call"]
            ),
        ),
        Problem::UnwrittenCopy => format!(
            "`from` copies all of {variable} back; map it with `tofrom`, or map only the part that the kernel writes"
        ),
        Problem::UnreadResult(Loss::LeftAtExit, _) => {
            format!(
                "if the host needs them, add {}",
                particulars.directive("exit data map(from: ", ")")
            )
        }
        Problem::UnreadResult(Loss::UnmappedScalar, _) => format!(
            "a scalar that no clause of the region names is passed by value, even if it is mapped elsewhere; add `map(tofrom: {0})`, or `firstprivate({0})` if that is meant",
            particulars.variable.unwrap_or("...")
        ),
        Problem::UnreadResult(..) => {
            format!("if they are needed, map all of {variable} with `from` or `tofrom`")
        }
        Problem::FreedWhileMapped => format!(
            "add {} before it is freed, or the next block at its address will count as mapped",
            particulars.directive("exit data map(delete: ", ")")
        ),
        Problem::MissingKernel(_) => {
            let file = particulars
                .lines
                .first()
                .map_or("FILE", |(_, line)| &line.file);
            format!(
                "the compiler's two passes disagree about its name; `offcheck audit {file}`, with the file's flags, says why"
            )
        }
        _ => general(fault)?.into(),
    })
}

fn general(fault: &Fault) -> Option<&'static str> {
    let owner = fault.place.as_ref().and_then(Place::owner);
    Some(match (&fault.problem, fault.culprit) {
        (_, Culprit::Runtime) => return None,
        (_, Culprit::Compiler) => {
            "the compiler is the likely cause: it lets every thread of the team run code that lies outside any parallel region; try -mllvm -openmp-opt-disable-spmdization"
        }
        (Problem::Access(.., Flaw::Host), _) => {
            "map what the pointer points to; mapping a struct does not map what its members point to"
        }
        (Problem::Access(.., Flaw::OtherThread), _) => {
            "a GPU thread can reach only its own stack, so the compiler must move a shared local out of it; -fopenmp-cuda-mode turns that off"
        }
        (Problem::Access(.., Flaw::OtherSpace { .. }), _) => {
            "OpenMP source cannot cause this, since the compiler chooses each instruction's state space; try -O0 or -mllvm -openmp-opt-disable, and report it to the compiler's makers"
        }
        (Problem::Barrier(BadBarrier::Stuck(_) | BadBarrier::Diverged(_)), _) => {
            "every thread of a team must reach the same barriers, in the same order"
        }
        (
            Problem::Race(Race {
                has_narrow_scope: true,
                ..
            }),
            _,
        ) => {
            "`critical`, a lock or a block's fence orders only the threads of one team; between teams, use a reduction or an atomic"
        }
        (Problem::Race(_), _) => {
            "make the variable private, or use a reduction, an atomic or a barrier"
        }
        (Problem::Uninitialized(_), _) if owner == Some(&Owner::Host) => {
            "`from` and `alloc` copy nothing to the device; map the variable with `to` or `tofrom`"
        }
        (Problem::Uninitialized(_), _) if owner.is_some_and(Owner::is_for_reductions) => {
            "a value that the reduction combines is uninitialized; see that its inputs are mapped with `to` or `tofrom`"
        }
        (
            Problem::HostRace(
                [
                    Role::Kernel(_) | Role::Transfer(_),
                    Role::Kernel(_) | Role::Transfer(_),
                ],
            ),
            _,
        ) => {
            "give both constructs a `depend` clause on the variable, or wait for the first with `taskwait`; between streams, use an event"
        }
        (Problem::HostRace(_), _) => {
            "wait for the device's work first, with `taskwait` or by synchronizing its stream"
        }
        (Problem::Access(.., Flaw::OtherDevice) | Problem::Copy(.., Flaw::OtherDevice), _) => {
            "a device address is valid only on the device that allocated it; name that device, or copy the data with `omp_target_memcpy`"
        }
        (Problem::Copy(.., Flaw::Host), _) => {
            "for the host's memory, pass `omp_get_initial_device()` as the device"
        }
        (Problem::DeviceAddressOnHost, _) => {
            "only kernels and `omp_target_memcpy` can use a pointer from `use_device_ptr` or `omp_target_alloc`; a library such as MPI needs the host's copy here"
        }
        (Problem::DeviceAddressInCopy(..), _) => {
            "pass a device address to a region with `is_device_ptr` and not with `map`, and to `omp_target_memcpy` with its device's number"
        }
        (Problem::LongSection(..), _) => {
            "a section is `[first:length]` in C, and its length counts elements, not bytes"
        }
        (Problem::StackPastSetting(..), _) => {
            "raise LIBOMPTARGET_STACK_SIZE, which is in bytes; hardware also keeps registers on the stack, so leave room"
        }
        (Problem::FallBack, _) => {
            "look at OMP_TARGET_OFFLOAD, CUDA_VISIBLE_DEVICES and the compiler's `--offload-arch`; if this is meant, pass --allow-no-launch"
        }
        (Problem::NoLaunch, _) => {
            "build under `offgpu run` with `-fopenmp --offload-arch=sm_70`; if the program is not meant to offload, pass --allow-no-launch"
        }
        (Problem::OutOfMemory(_), _) => {
            "use a smaller input, or `--check addresses -j1`, which needs little more than the program's own data"
        }
        _ => return None,
    })
}
