//! Loads an image onto the device, and finds its kernels and variables by name.

use anyhow::Context;
use rustc_hash::FxHashMap;

use super::{Answer, Driver, Status, fail};
use crate::{
    address,
    image::{self, Image, Stage},
    memory::{Memory, Owner},
    program::{Function, Placement, Program},
    ptx::{self, Linkage, Space},
    report::{Check, Runtime},
};

pub(super) struct Module {
    pub(super) program: Program,
    pub(super) runtime: Option<Runtime>,
    /// The addresses of the arrays in dynamic shared memory.
    pub(super) dynamic_shared: Vec<u64>,
    kernels: FxHashMap<String, usize>,
    variables: FxHashMap<String, (u64, u64)>,
}

struct OnDevice<'m> {
    memory: &'m mut Memory,
    module: usize,
}

impl Placement for OnDevice<'_> {
    fn code(&mut self) -> u64 {
        address::of_code(self.module)
    }

    fn variable(&mut self, variable: &ptx::Variable<'_>) -> anyhow::Result<u64> {
        let address = self.memory.allocate(
            variable.space,
            variable.bytes,
            Owner::Variable(variable.name.to_owned()),
        );
        address.with_context(|| format!("the device has no room for `{}`", variable.name))
    }
}

impl Module {
    pub(super) fn has_kernel(&self, name: &str) -> bool {
        self.kernels.contains_key(name)
    }

    pub(super) fn reduces_across_teams(&self, kernel: &Function, memory: &Memory) -> bool {
        /// Where a kernel's environment has the size of its reduction's variables.
        const REDUCTION_SIZE: std::ops::Range<usize> = 20..24;
        let environment = self
            .variables
            .get(&format!("{}_kernel_environment", kernel.name));
        environment
            .and_then(|(address, _)| memory.bytes(*address).get(REDUCTION_SIZE))
            .is_some_and(|size| size != [0; 4])
    }

    fn new(program: Program) -> Self {
        let has = |prefix| {
            program
                .variables
                .iter()
                .any(|variable| variable.name.starts_with(prefix))
        };
        let is_own = has("__omp_rtl_device_environment") || has("omptarget_device_environment");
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
            runtime: if program.has_stand_in() {
                Some(Runtime::StandIn)
            } else {
                is_own.then_some(Runtime::Toolchain)
            },
            dynamic_shared: program
                .variables
                .iter()
                .filter(|own| own.space == Space::Shared && own.bytes == 0)
                .map(|own| own.address)
                .collect(),
            kernels: kernels
                .map(|(index, kernel)| (kernel.name.clone(), index))
                .collect(),
            variables: variables
                .iter()
                .map(|own| (own.name.clone(), (own.address, own.bytes)))
                .collect(),
            program,
        }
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

impl Driver {
    /// Like NVIDIA's driver, this takes PTX text as well as an ELF image.
    fn read_program(&mut self, at: u64) -> Answer<anyhow::Result<Program>> {
        let connection = &mut self.client.connection;
        let mut placement = OnDevice {
            memory: &mut self.device.memory,
            module: self.modules.len(),
        };
        if connection.read(at, 1)? != b"\x7f" {
            let text = connection.string(at)?;
            return Ok(Image {
                architecture: self.architecture,
                units: vec![&text],
            }
            .link(Stage::Linked, &mut placement));
        }
        let mut header = [0; image::HEADER_BYTES];
        connection.read_into(at, &mut header)?;
        Ok(match image::size(&header) {
            Ok(size) => Image::read(&connection.read(at, size)?)
                .and_then(|image| image.link(Stage::Linked, &mut placement)),
            Err(error) => Err(error),
        })
    }

    pub(super) fn load(&mut self, result: u64, image: u64) -> Answer {
        let program = match self.read_program(image)? {
            Ok(program) => program,
            Err(error) => {
                return fail(
                    Status::InvalidImage,
                    Check::Unsupported,
                    format!("cannot load a device image: {error:#}"),
                );
            }
        };
        for variable in &program.variables {
            if variable.space == Space::Shared {
                self.device.undefine(variable.address);
            } else {
                let (contents, rest) = self
                    .device
                    .memory
                    .bytes_mut(variable.address)
                    .split_at_mut(variable.contents.len());
                contents.copy_from_slice(&variable.contents);
                rest.fill(0);
            }
        }
        self.modules.push(Some(Module::new(program)));
        self.client.give_word(result, self.modules.len() as u64)
    }

    pub(super) fn unload(&mut self, handle: u64) -> Answer {
        for variable in &module_of(&self.modules, handle)?.program.variables {
            self.device.free(variable.address, |_| true);
        }
        self.modules[handle as usize - 1] = None;
        Ok(())
    }

    pub(super) fn function(&mut self, result: u64, module: u64, name: u64) -> Answer {
        let name = self.client.connection.string(name)?;
        let index = *module_of(&self.modules, module)?
            .kernels
            .get(&name)
            .ok_or(Status::NotFound)?;
        self.client.give_word(result, module << 32 | index as u64)
    }

    pub(super) fn global(
        &mut self,
        address_result: u64,
        size_result: u64,
        module: u64,
        name: u64,
    ) -> Answer {
        let name = self.client.connection.string(name)?;
        let (address, size) = *module_of(&self.modules, module)?
            .variables
            .get(&name)
            .ok_or(Status::NotFound)?;
        self.client.give_word(address_result, address)?;
        self.client.give_word(size_result, size)
    }
}
