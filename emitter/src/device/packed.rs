//! Realigns the `firstprivate` variables that libomptarget may have packed at a wrong offset.
//!
//! It puts the small ones one behind another in one block, and pads wrongly after a size that is no
//! power of two. An NVIDIA GPU faults on a misaligned load.

use super::{Kernel, alignment};
use crate::{
    ir::Module,
    map_flags::MapFlags,
    unit::{Passing, Value},
};

/// A larger variable gets an allocation of its own.
const MOST_PACKED: i64 = 1024;
/// The runtime pads rightly for this alignment, which each variable-length array has.
const SAFE_ALIGNMENT: i64 = 16;

const COPY: &str = "llvm.memcpy.p0.p0.i64";

/// Makes the kernel start with an aligned copy of each such variable.
pub(super) fn realign(kernel: &Kernel, module: &mut Module) {
    // The offset of the next variable is a multiple of this.
    let mut granule = SAFE_ALIGNMENT;
    for (index, capture) in kernel.region.captures.iter().enumerate() {
        let is_private =
            capture.passing == Passing::Reference && capture.default.contains(MapFlags::PRIVATE);
        if !is_private || kernel.site.maps_capture(index) {
            continue;
        }
        let attributes = &module.functions[&kernel.name].parameters[index].attributes;
        let alignment = alignment::claimed_by(attributes).map_or(1, u64::cast_signed);
        let multiple = match capture.size {
            Value::Constant(size @ 1..=MOST_PACKED) => {
                if granule < alignment && alignment < SAFE_ALIGNMENT {
                    copy_parameter(module, &kernel.name, index, size, alignment);
                }
                1 << size.trailing_zeros()
            }
            Value::Constant(_) => continue,
            Value::Saved(_) => alignment,
        };
        granule = granule.min(multiple);
    }
}

fn copy_parameter(module: &mut Module, kernel: &str, index: usize, size: i64, alignment: i64) {
    let callee = module.declare("void", COPY, "ptr, ptr, i64, i1");
    let function = &mut module.functions[kernel];
    let parameter = &function.parameters[index].name;
    let save = format!("store ptr {parameter},");
    let body = &mut function.body;
    let Some(at) = body.iter().position(|line| line.starts_with(&save)) else {
        return;
    };
    let [copy, packed] = ["copy", "packed"].map(|own| format!("%realign.{own}{index}"));
    // The signature stays clang's, so empty assembly hides the parameter's alignment from the optimizer.
    let lines = [
        format!(r#"{packed} = call ptr asm "", "=l,0"(ptr {parameter}) nounwind memory(none)"#),
        format!("call void {callee}(ptr {copy}, ptr {packed}, i64 {size}, i1 false)"),
        body[at].replace(&save, &format!("store ptr {copy},")),
    ];
    body.splice(at..=at, lines);
    body.insert(
        1,
        format!("{copy} = alloca [{size} x i8], align {alignment}"),
    );
}
