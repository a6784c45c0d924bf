//! An NVIDIA GPU: its tools, its PTX, the machine that executes that, and its driver.

mod architecture;
mod driver;
mod image;
mod lanes;
mod machine;
mod operation;
mod program;
mod ptx;
pub(crate) mod toolkit;
mod verify;

pub(crate) use architecture::Architecture;
pub(crate) use driver::{Caller, Driver, Settings};
pub(crate) use image::{Image, MAX_BYTES as MAX_IMAGE_BYTES, Origin, Stage, embedded_architecture};
pub(crate) use program::STAND_IN_PREFIX;
pub(crate) use ptx::MAX_BYTES as MAX_PTX_BYTES;
pub(crate) use verify::Rules;
