//! `malloc`, `free`, `vprintf` and `__assertfail`, for one lane after another.

use super::{
    Step,
    execute::Runner,
    printf::{self, Arguments},
};
use crate::{
    model::{Lack, Owner, Problem, Space, Use},
    nvidia::{
        lanes::{Linear, Mask, lanes},
        program::{Access, RESULT, RESULT_REGISTERS, Service, Source},
        ptx::Type,
    },
};

/// The file that `REQUIRE`, in runtime/state.h, names when a program is past a limit of the stand-in.
const STAND_IN_FILE: &str = "offgpu's stand-in runtime";

/// The file that `stop` names there.
const STOP_FILE: &str = "stop";

/// One thread's view of memory, with every access checked.
struct Reader<'a, 'r, 'w, 'e>(&'a mut Runner<'r, 'w, 'e>, usize);

impl Arguments for Reader<'_, '_, '_, '_> {
    fn read(&mut self, at: u64, bytes: u64) -> Step<u64> {
        let Self(runner, lane) = self;
        let access = Access::plain(Source::Constant(at), 0, Type::unsigned(8 * bytes as u32));
        runner.load(&access, RESULT, true, 1 << *lane)?;
        runner.decide(RESULT.into(), 1 << *lane, Use::Output)?;
        Ok(runner.lane(RESULT.into(), *lane))
    }
}

impl Runner<'_, '_, '_> {
    pub(super) fn serve(&mut self, service: Service, mask: Mask) -> Step {
        self.decide(Source::Register(RESULT_REGISTERS), mask, Use::Argument)?;
        for lane in lanes(mask) {
            let argument = self.argument(0, lane);
            let result = match service {
                Service::Malloc => self.allocate_from_heap(argument, Space::Global, Owner::Heap)?,
                Service::MallocForTeam => {
                    self.allocate_from_heap(argument, Space::Shared, Owner::Team)?
                }
                Service::Free => self.free(argument, lane).map(|()| 0)?,
                Service::Printf => self.print(lane)?,
                Service::AssertFail => {
                    let problem = self.failed_assertion(lane)?;
                    return Err(self.fault_of(lane, problem).into());
                }
            };
            self.set_line(RESULT, 1 << lane, Linear::uniform(result));
        }
        Ok(())
    }

    /// Gives null if the heap is full. Hardware runs many blocks at a time, so its heap may fill sooner.
    fn allocate_from_heap(&mut self, size: u64, space: Space, owner: Owner) -> Step<u64> {
        let view = self.world.view();
        let used = view.global.heap_bytes() + view.block.shared.heap_bytes();
        if size > self.world.launch.budget.heap.saturating_sub(used) {
            self.world.exclusive()?;
            self.world.has_exhausted_heap = true;
            return Ok(0);
        }
        let memory = match space {
            Space::Shared => &mut *self.world.block.shared,
            _ => self.world.exclusive()?.memory,
        };
        Ok(memory.allocate(space, size, owner).unwrap_or(0))
    }

    fn argument(&self, index: u32, lane: usize) -> u64 {
        self.lane(Source::Register(RESULT_REGISTERS + index), lane)
    }

    fn free(&mut self, pointer: u64, lane: usize) -> Step {
        let is_freed = if pointer == 0 {
            true
        } else if Space::Shared.holds(pointer) {
            let memory = &mut self.world.block.shared;
            memory
                .free(pointer, |owner| *owner == Owner::Team)
                .is_some()
        } else {
            let memory = &mut self.world.exclusive()?.memory;
            let freed = memory.free(pointer, |owner| *owner == Owner::Heap);
            freed.is_some()
        };
        if is_freed {
            return Ok(());
        }
        let fault = self.fault_of(lane, Problem::FreeByKernel);
        Err(fault.at(self.describe(pointer, lane)).into())
    }

    fn print(&mut self, lane: usize) -> Step<u64> {
        self.world.exclusive()?;
        let [format, buffer] = [0, 1].map(|index| self.argument(index, lane));
        match printf::format(format, buffer, &mut Reader(self, lane))? {
            Ok((pieces, arguments)) => {
                let process = &mut self.world.exclusive()?.process;
                pieces.iter().for_each(|piece| process.print(piece));
                Ok(arguments)
            }
            Err(conversion) => {
                let problem = Problem::Unsupported(Lack::Conversion(conversion));
                Err(self.fault_of(lane, problem).into())
            }
        }
    }

    fn failed_assertion(&mut self, lane: usize) -> Step<Problem> {
        let [condition, file, line] = [0, 1, 2].map(|index| self.argument(index, lane));
        let mut text = |at| {
            let bytes = Reader(self, lane).string(at, usize::MAX)?;
            Step::Ok(String::from_utf8_lossy(&bytes).into_owned())
        };
        let condition = text(condition)?;
        let file = text(file)?;
        Ok(match &*file {
            STAND_IN_FILE => Problem::Unsupported(Lack::StandIn(condition)),
            STOP_FILE => Problem::Stopped(condition),
            _ => Problem::Assertion {
                condition,
                file,
                line: line as u32,
            },
        })
    }
}
