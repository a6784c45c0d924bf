//! Loads an image onto the device, and finds its kernels and variables by name.

use std::{convert::Infallible, sync::Arc};

use anyhow::Context;
use rustc_hash::FxHashMap;

use super::{Answer, Driver, Status, fail};
use crate::{
    model::{
        self, Coverage, Fault, Lack, Levels, Memory, Mode, Operation, Owner, Problem, Process,
        Runtime, SourceMap, address,
    },
    nvidia::{
        image::{self, Image, Origin, Stage},
        machine::Plan,
        program::{Function, Instruction, Op, Placement, Program, Variable},
        ptx::{self, Linkage, Space},
        verify::Rules,
    },
};

/// The variable in which each device runtime has a thread's level of parallel regions, the level's
/// offset in it, and its stride.
const LEVELS: [(&str, u64, u64); 3] = [
    ("__offgpu_threads", 0, 8),
    ("_ZN4ompx5state9TeamStateE", 4, 0),
    ("_ZN4_OMP5state9TeamStateE", 4, 0),
];

/// The counters of release 16's team reduction, in an anonymous namespace. The linker adds a number to
/// one whose name the program has taken.
const REDUCTION_COUNTERS: [&str; 2] = ["_ZN12_GLOBAL__N_13CntE", "_ZN12_GLOBAL__N_17IterCntE"];

pub(super) struct Module {
    pub(super) program: Program,
    pub(super) plan: Plan,
    pub(super) origin: Origin,
    pub(super) source: Arc<SourceMap>,
    pub(super) runtime: Option<Runtime>,
    /// Nothing pairs such a variable with the host's.
    pub(super) has_static_variable: bool,
    pub(super) levels: Option<Levels>,
    kernels: FxHashMap<String, usize>,
    variables: FxHashMap<String, (u64, u64)>,
}

struct OnDevice<'m> {
    memory: &'m mut Memory,
    module: usize,
    shared_variables: usize,
}

impl Placement for OnDevice<'_> {
    fn code(&mut self) -> u64 {
        address::of_code(self.module)
    }

    fn variable(&mut self, variable: &ptx::Variable<'_>) -> anyhow::Result<u64> {
        let space = variable.space.in_memory().unwrap_or(model::Space::Global);
        // Each block has its own shared memory. All the dynamic arrays there are one, the first.
        if space == model::Space::Shared {
            self.shared_variables += usize::from(variable.bytes > 0);
            let slot = if variable.bytes > 0 {
                self.shared_variables
            } else {
                0
            };
            return Ok(address::of_allocation(space, slot));
        }
        let owner = Owner::Variable(variable.name.into());
        let address = self.memory.allocate(space, variable.bytes, owner);
        address.with_context(|| format!("the device has no room for `{}`", variable.name))
    }
}

impl Module {
    pub(super) fn reduces_across_teams(&self, kernel: &Function, memory: &Memory) -> bool {
        /// Where a kernel's environment has the size of its reduction's variables.
        const REDUCTION_SIZE: usize = 20;
        let environment = self
            .variables
            .get(&format!("{}_kernel_environment", kernel.name));
        environment
            .and_then(|(address, _)| memory.find(*address))
            .is_some_and(|own| {
                !own.is_freed && own.size > REDUCTION_SIZE && own.value(REDUCTION_SIZE, 4) != 0
            })
    }

    /// The release that moved it also dropped a field from the kernel's environment.
    pub(super) fn has_environment_last(&self, kernel: &Function) -> bool {
        let environment = self
            .variables
            .get(&format!("{}_kernel_environment", kernel.name));
        environment.is_some_and(|(_, size)| *size < 48)
    }

    /// Releases before 18 have a variable for it, and later ones a byte of the kernel's environment.
    pub(super) fn mode(&self, kernel: &Function, memory: &Memory) -> Option<Mode> {
        let byte = [("kernel_environment", 2), ("exec_mode", 0)]
            .into_iter()
            .find_map(|(suffix, offset)| {
                let (address, _) = self.variables.get(&format!("{}_{suffix}", kernel.name))?;
                Some(
                    memory
                        .find(*address)
                        .filter(|own| own.size > offset)?
                        .value(offset, 1),
                )
            });
        match byte? {
            1 => Some(Mode::Generic),
            3 => Some(Mode::GenericSpmd),
            _ => Some(Mode::Spmd),
        }
    }

    fn new(mut program: Program, origin: Origin, is_profiled: bool) -> Self {
        program.analyze();
        let source = Arc::new(std::mem::take(&mut program.source));
        let levels = program.variables.iter().find_map(|variable| {
            let (_, offset, stride) = LEVELS.iter().find(|(name, ..)| *name == variable.name)?;
            Some(Levels {
                address: variable.address + offset,
                stride: *stride,
            })
        });
        let kernels = program
            .functions
            .iter()
            .enumerate()
            .filter(|(_, function)| function.is_kernel);
        let mut variables: Vec<_> = program
            .variables
            .iter()
            .filter(|variable| variable.space != Space::Shared)
            .collect();
        // A visible variable hides another unit's internal one.
        variables.sort_by_key(|variable| variable.linkage != Linkage::Internal);
        Self {
            runtime: program.runtime(),
            has_static_variable: static_variables(&program).count() > 0,
            plan: Plan::of(
                &program,
                is_profiled.then(|| coverage(&program, &source).into()),
            ),
            origin,
            source,
            levels,
            kernels: kernels
                .map(|(index, kernel)| (kernel.name.to_string(), index))
                .collect(),
            variables: variables
                .iter()
                .map(|own| (own.name.clone(), (own.address, own.bytes)))
                .collect(),
            program,
        }
    }
}

/// The names of the `declare target` variables that are internal. clang refers to each, to keep it.
fn static_variables(program: &Program) -> impl Iterator<Item = &str> {
    program
        .variables
        .iter()
        .filter_map(|variable| variable.name.strip_prefix('_')?.strip_suffix("$ref"))
}

fn is_reduction_counter(program: &Program, variable: &Variable) -> bool {
    let name = variable
        .name
        .trim_end_matches(|letter: char| letter.is_ascii_digit());
    REDUCTION_COUNTERS.contains(&name)
        && program.runtime() == Some(Runtime::Toolchain)
        && static_variables(program).all(|own| own != variable.name)
}

fn coverage(program: &Program, source: &Arc<SourceMap>) -> Coverage {
    let kernels = program
        .functions
        .iter()
        .filter(|function| function.is_kernel);
    // The decoder adds returns, and lets a branch pass over a jump.
    let does_work = |instruction: &Instruction| {
        instruction.guard.is_some() || !matches!(instruction.op, Op::Branch(_) | Op::Return)
    };
    Coverage::new(
        source.clone(),
        kernels
            .map(|kernel| (kernel.name.clone(), kernel.entry))
            .collect(),
        program.code.iter().map(does_work).collect(),
    )
}

/// Whether an image is invalid, or beyond offgpu.
pub(super) fn unloadable(error: &anyhow::Error) -> Problem {
    let why = format!("{error:#}");
    match ["offgpu", "past the limit"]
        .iter()
        .any(|words| why.contains(words))
    {
        true => Problem::Unsupported(Lack::Image(why)),
        false => Problem::InvalidImage(why),
    }
}

/// A module's handle is its index plus one. A kernel's has that in the upper half, above its index.
pub(super) fn kernel_of(modules: &[Option<Module>], handle: u64) -> Answer<(&Module, &Function)> {
    let module = module_of(modules, handle >> 32)?;
    let kernel = module
        .program
        .functions
        .get(handle as u32 as usize)
        .filter(|function| function.is_kernel);
    Ok((module, kernel.ok_or(Status::InvalidHandle)?))
}

fn module_of(modules: &[Option<Module>], handle: u64) -> Answer<&Module> {
    Ok(modules
        .get((handle as usize).wrapping_sub(1))
        .and_then(Option::as_ref)
        .ok_or(Status::InvalidHandle)?)
}

impl<P: Process> Driver<P> {
    /// Like NVIDIA's driver, this takes PTX text as well as an ELF image.
    fn read_program(&mut self, at: u64) -> Answer<anyhow::Result<(Program, Origin)>> {
        let architecture = *self.architecture;
        if self.read(at, 1)? != b"\x7f" {
            let text = self.process.string(at)?;
            return Ok(self.link(Image::new(architecture, vec![&text]), Rules::Usual));
        }
        let mut header = [0; image::HEADER_BYTES];
        self.process.read(at, &mut header)?;
        Ok(match image::size(&header) {
            Ok(size) => Image::read(&self.read(at, size as u64)?)
                .and_then(|image| self.link(image, Rules::None)),
            Err(error) => Err(error),
        })
    }

    fn link(&mut self, image: Image<'_>, rules: Rules) -> anyhow::Result<(Program, Origin)> {
        let mut placement = OnDevice {
            memory: &mut self.device.memory,
            module: self.modules.len(),
            shared_variables: 0,
        };
        Ok((
            image.link(Stage::Linked, rules, &mut placement)?,
            image.origin,
        ))
    }

    pub(super) fn load(&mut self, result: u64, image: u64) -> Answer {
        let (program, origin) = self
            .read_program(image)?
            .or_else(|error| fail(Status::InvalidImage, Fault::new(unloadable(&error))))?;
        for variable in &program.variables {
            if let Some((allocation, range)) =
                self.device.memory.span(variable.address, variable.bytes)
            {
                let Ok(()) = allocation.fill(range, |bytes| {
                    let (contents, rest) = bytes.split_at_mut(variable.contents.len());
                    contents.copy_from_slice(&variable.contents);
                    rest.fill(0);
                    Ok::<_, Infallible>(())
                });
                if is_reduction_counter(&program, variable) {
                    allocation.owner = Owner::Runtime;
                }
            }
        }
        let module = Module::new(program, origin, self.settings.is_profiled);
        if let Some(coverage) = module.plan.coverage() {
            self.tell(Operation::Load(coverage));
        }
        self.modules.push(Some(module));
        self.give_word(result, self.modules.len() as u64)
    }

    pub(super) fn unload(&mut self, handle: u64) -> Answer {
        for variable in &module_of(&self.modules, handle)?.program.variables {
            if variable.space != Space::Shared {
                self.process
                    .witness(&self.device.memory, Operation::Free(variable.address));
                self.device.memory.free(variable.address, |_| true);
            }
        }
        self.modules[handle as usize - 1] = None;
        Ok(())
    }

    pub(super) fn function(&mut self, result: u64, module: u64, name: u64) -> Answer {
        let name = self.process.string(name)?;
        let Some(&index) = module_of(&self.modules, module)?.kernels.get(&name) else {
            return match name.starts_with("__omp_offloading_") {
                true => fail(Status::NotFound, Fault::new(Problem::MissingKernel(name))),
                false => Err(Status::NotFound.into()),
            };
        };
        self.give_word(result, module << 32 | index as u64)
    }

    pub(super) fn global(
        &mut self,
        address_result: u64,
        size_result: u64,
        module: u64,
        name: u64,
    ) -> Answer {
        let name = self.process.string(name)?;
        let (address, size) = *module_of(&self.modules, module)?
            .variables
            .get(&name)
            .ok_or(Status::NotFound)?;
        self.tell(Operation::Variable(&name, address));
        self.give_word(address_result, address)?;
        self.give_word(size_result, size)
    }
}
