//! An NVIDIA GPU: its tools, its PTX, the machine that executes that, and its driver.

mod driver;
mod image;
mod lanes;
mod machine;
mod operation;
mod program;
mod ptx;
pub(crate) mod toolkit;

pub(crate) use driver::{Caller, Driver, Settings};
pub(crate) use image::{Architecture, Image, MAX_BYTES as MAX_IMAGE_BYTES, Stage};
pub(crate) use ptx::MAX_BYTES as MAX_PTX_BYTES;
