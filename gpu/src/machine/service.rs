//! `malloc`, `free`, `vprintf` and `__assertfail`, for one lane after another.

use super::{
    Machine,
    access::read_one,
    context,
    execute::Step,
    printf::{self, Arguments},
    warp::{Path, Warp},
};
use crate::{
    check::{self, Direction},
    lanes::{Mask, lanes},
    memory::Owner,
    program::{Access, Atomicity, RESULT, RESULT_REGISTERS, Service, Source},
    ptx::{Space, Type},
    report::Check,
};

/// The file that `REQUIRE`, in runtime/state.h, names when a program is past a limit of the stand-in.
const STAND_IN_FILE: &str = "offgpu's stand-in runtime";

/// One thread's view of memory, with every access checked.
struct Reader<'r, 'm> {
    machine: &'r mut Machine<'m>,
    warp: &'r Warp,
    path: &'r Path,
    lane: usize,
}

impl Arguments for Reader<'_, '_> {
    fn read(&mut self, at: u64, bytes: u64) -> Step<u64> {
        let Self {
            machine,
            warp,
            path,
            lane,
        } = self;
        let (element, at) = (Type::unsigned(8 * bytes as u32), machine.translate(at));
        let access = Access {
            space: None,
            base: Source::ZERO,
            offset: 0,
            element,
            align: bytes,
            atomicity: Atomicity::Plain,
            may_overhang: false,
        };
        let cx = context!(machine, warp, path);
        check::address::verify(&cx, &access, Direction::Read, *lane, at)?;
        if let Some(checks) = &mut machine.checks {
            checks
                .uninitialized
                .require_memory(&cx, *lane, at, element, &mut checks.reports);
            checks.unread.read(at);
        }
        Ok(read_one(machine.memory, &warp.stacks, *lane, at, element))
    }
}

impl Machine<'_> {
    pub(super) fn serve(
        &mut self,
        warp: &mut Warp,
        path: &Path,
        service: Service,
        mask: Mask,
    ) -> Step {
        self.require(
            warp,
            path,
            Source::Register(RESULT_REGISTERS),
            mask,
            "an argument",
        );
        for lane in lanes(mask) {
            let argument = |index| {
                warp.row(
                    self.program,
                    path,
                    Source::Register(RESULT_REGISTERS + index),
                )[lane]
            };
            let (first, fail) = (argument(0), |machine: &Self, check, headline| {
                context!(machine, warp, path).report(check, headline, "thread", lane)
            });
            let result = match service {
                Service::Malloc => {
                    let base = self
                        .memory
                        .allocate(Space::Global, first, Owner::Heap)
                        .unwrap_or(0);
                    if let (Some(checks), Some(allocation)) =
                        (&mut self.checks, self.memory.find(base))
                    {
                        checks.uninitialized.undefine(allocation);
                    }
                    base
                }
                Service::Free if first == 0 => 0,
                Service::Free => {
                    if !self.memory.free(first, |owner| *owner == Owner::Heap) {
                        let mut report = fail(
                            self,
                            Check::InvalidFree,
                            "free of a pointer that is not a live result of malloc".to_owned(),
                        );
                        report.address = Some(self.memory.describe(first));
                        return Err(report);
                    } else if let (Some(checks), Some(allocation)) =
                        (&mut self.checks, self.memory.find(first))
                    {
                        checks.freeing(allocation);
                    }
                    0
                }
                Service::Printf => {
                    let buffer = argument(1);
                    match printf::format(
                        first,
                        buffer,
                        &mut Reader {
                            machine: self,
                            warp,
                            path,
                            lane,
                        },
                    )? {
                        Ok((pieces, arguments)) => {
                            pieces.into_iter().for_each(|piece| self.host.print(piece));
                            arguments
                        }
                        Err(conversion) => {
                            return Err(fail(
                                self,
                                Check::Unsupported,
                                format!("a GPU's printf has no conversion `{conversion}`"),
                            ));
                        }
                    }
                }
                Service::AssertFail => {
                    let (file, line) = (argument(1), argument(2) as u32);
                    let mut reader = Reader {
                        machine: self,
                        warp,
                        path,
                        lane,
                    };
                    let mut text = |at| {
                        reader
                            .string(at, usize::MAX)
                            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
                    };
                    let (condition, file) = (text(first)?, text(file)?);
                    if file == STAND_IN_FILE {
                        let headline =
                            format!("offgpu's stand-in device runtime needs `{condition}`");
                        return Err(fail(self, Check::Unsupported, headline));
                    }
                    let headline = format!("the assertion `{condition}` failed at {file}:{line}");
                    return Err(fail(self, Check::Trap, headline));
                }
            };
            self.assign(warp, path, RESULT, 1 << lane, |_| result);
        }
        Ok(())
    }
}
