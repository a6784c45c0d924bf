//! The rule `reduction-size`: a GPU moves all of what a reduction combines.

use super::{Fault, Modules};
use crate::{
    ir::{self, Function, Module, Operation, Value},
    model::{AuditRule, Device},
};

/// A GPU's runtime moves a fixed number of bytes between threads. So the combiner must not loop over
/// an array whose length is known only at run time.
pub(super) fn sizes(modules: &Modules<'_, '_>) -> ir::Result<Vec<Fault>> {
    let device = modules.device;
    let mut faults = Vec::new();
    for function in device
        .functions
        .iter()
        .filter(|_| Device::is_gpu_triple(device.triple))
    {
        let name = function.symbol.name;
        if name.contains("reduction_func") && has_run_time_length(device, function)? {
            let owner = name.split("_omp_outlined").next().unwrap_or(name);
            faults.push(
                Fault::new(AuditRule::ReductionSize, owner, "a GPU reduces only the first element of a section")
                    .evidence("the combiner loops over a run-time length, and the runtime is given a constant size")
                    .effect("the other elements are combined with memory that was never sent, so the result is wrong")
                    .fix("give the section a constant length"),
            );
        }
    }
    Ok(faults)
}

/// clang computes the array's end just before it tests whether the array is empty.
fn has_run_time_length<'a>(module: &Module<'a>, combiner: &Function<'a>) -> ir::Result<bool> {
    for (end, test) in combiner.instructions().zip(combiner.instructions().skip(1)) {
        if test.opcode == "icmp"
            && test.operands.starts_with("eq ptr")
            && let Operation::Compute(Value::Expression(address)) = module.operation(&end)?
            && let [_, length] = &address.operands[..]
            && matches!(length.value, Value::Local(_))
        {
            return Ok(true);
        }
    }
    Ok(false)
}
