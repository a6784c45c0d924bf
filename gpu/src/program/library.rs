//! The functions that NVIDIA's driver and libdevice would supply.

use super::{
    Access, Atomicity, Flow, Function, Op, Program, RESULT_REGISTERS, Service, Source, Target, math,
};
use crate::ptx::Linkage;

/// The registers of the result and of the first parameter.
pub(crate) const RESULT: Target = Target {
    register: 0,
    bits: 64,
};
const FIRST: u32 = RESULT_REGISTERS;

/// The number of parameters, and the code.
fn body(name: &str) -> Option<(u32, Vec<Op>)> {
    let service = |count, service| Some((count, vec![Op::Service(service)]));
    let function = match name {
        "malloc" => return service(1, Service::Malloc),
        "free" => return service(1, Service::Free),
        "vprintf" => return service(2, Service::Printf),
        "__assertfail" => return service(5, Service::AssertFail),
        _ => math::function(name.strip_prefix("__nv_")?)?,
    };
    let values: Vec<_> = (FIRST..FIRST + function.values)
        .map(Source::Register)
        .collect();
    let (mut count, mut code) = (function.values, Vec::new());
    for (element, operation) in function.outputs {
        let base = Source::Register(FIRST + count);
        let access = Access {
            space: None,
            base,
            offset: 0,
            element,
            align: element.bytes(),
            atomicity: Atomicity::Plain,
            may_overhang: false,
        };
        code.extend([
            Op::compute(RESULT, &values, Flow::Everything, operation),
            Op::Store(access, RESULT.into()),
        ]);
        count += 1;
    }
    code.push(Op::compute(
        RESULT,
        &values,
        Flow::Everything,
        function.result,
    ));
    Some((count, code))
}

pub(super) fn has(name: &str) -> bool {
    body(name).is_some()
}

pub(super) fn define(name: &str, program: &mut Program) {
    let (count, code) = body(name).unwrap_or_default();
    let registers = FIRST + count;
    program.functions.push(Function {
        name: name.to_owned(),
        linkage: Linkage::Extern,
        is_kernel: false,
        entry: program.code.len() as u32,
        parameters: Vec::new(),
        passed: registers,
        registers,
        extent: registers,
        max_threads: None,
    });
    code.into_iter()
        .chain([Op::Return])
        .for_each(|op| program.push(None, op, None));
}
