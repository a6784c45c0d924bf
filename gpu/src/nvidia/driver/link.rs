//! The driver's own linker, to which GCC's runtime gives its PTX.

use super::{Answer, Driver, Status, fail, module::unloadable, refuse};
use crate::{
    model::{Fault, Lack, Process},
    nvidia::{Image, Stage},
};

/// Values of `CUjitInputType` and `CUjit_option`.
const PTX: u32 = 1;
const LOG_BUFFERS: [u32; 2] = [3, 5];
const REVERSE_OFFLOAD_TABLE: &str = "$offload_func_table";

/// One that is under way, with the host's address of its image once it is complete.
#[derive(Default)]
pub(super) struct Link {
    units: Vec<String>,
    image: u64,
}

impl<P: Process> Driver<P> {
    fn link_of(&mut self, handle: u64) -> Answer<&mut Link> {
        let link = self.links.get_mut((handle as usize).wrapping_sub(1));
        Ok(link.ok_or(Status::InvalidHandle)?)
    }

    pub(super) fn create_link(
        &mut self,
        count: u32,
        options: u64,
        values: u64,
        result: u64,
    ) -> Answer {
        for index in 0..u64::from(count) {
            // The caller prints its logs, to which nothing is written.
            if LOG_BUFFERS.contains(&self.int(options + 4 * index)?) {
                let buffer = self.word(values + 8 * index)?;
                self.give(buffer, &[0])?;
            }
        }
        self.links.push(Link::default());
        self.give_word(result, self.links.len() as u64)
    }

    pub(super) fn add_to_link(&mut self, handle: u64, kind: u32, text: u64) -> Answer {
        if kind != PTX {
            return refuse(Lack::Image("offgpu cannot link machine code".into()));
        }
        let text = self.process.string(text)?;
        // Its kernels wait for the host, which offgpu does not run during a launch.
        if text.contains(REVERSE_OFFLOAD_TABLE) {
            return refuse(Lack::Image(
                "offgpu does not simulate reverse offloading".into(),
            ));
        }
        self.link_of(handle)?.units.push(text);
        Ok(())
    }

    pub(super) fn complete_link(&mut self, handle: u64, result: u64, size_result: u64) -> Answer {
        let units = std::mem::take(&mut self.link_of(handle)?.units);
        let image = Image::new(
            *self.architecture,
            units.iter().map(String::as_str).collect(),
        );
        let bytes = image
            .write(Stage::Linked, Default::default())
            .or_else(|error| fail(Status::InvalidImage, Fault::new(unloadable(&error))))?;
        let address = self.process.allocate(bytes.len() as u64)?;
        self.link_of(handle)?.image = address;
        self.give(address, &bytes)?;
        self.give_word(result, address)?;
        self.give_word(size_result, bytes.len() as u64)
    }

    pub(super) fn destroy_link(&mut self, handle: u64) -> Answer {
        let link = std::mem::take(self.link_of(handle)?);
        Ok(self.process.free(link.image)?)
    }
}
