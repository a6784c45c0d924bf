//! The functions that NVIDIA's driver and libdevice would supply.

use super::{Access, Compute, Function, Op, Program, RESULT_REGISTERS, Service, Source, Target};
use crate::nvidia::{operation::math, ptx::Linkage};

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
    let values = Vec::from_iter((FIRST..FIRST + function.values).map(Source::Register));
    let compute = |operation| Op::Compute(Compute::new(operation, &values, RESULT));
    let mut count = function.values;
    let mut code = Vec::new();
    for (element, operation) in function.outputs {
        let access = Access::plain(Source::Register(FIRST + count), 0, element);
        code.extend([compute(operation), Op::Store(access, RESULT.into())]);
        count += 1;
    }
    code.push(compute(function.result));
    Some((count, code))
}

/// The stand-in runtime takes the locals that a team shares from the heap. In the block's own memory
/// they are checked just as well, and do not keep blocks from running at the same time.
pub(super) fn serve_team_locals(program: &mut Program) {
    let functions = program.functions.iter();
    for function in functions.filter(|own| own.name.starts_with("__kmpc_alloc_shared")) {
        let body = [Op::Service(Service::MallocForTeam), Op::Return];
        // Each function ends with a return, so a body with a call has room.
        if function.passed == FIRST + 1 && function.extent > function.registers {
            for (instruction, op) in program.code[function.entry as usize..].iter_mut().zip(body) {
                instruction.op = op;
                instruction.guard = None;
            }
        }
    }
}

pub(super) fn has(name: &str) -> bool {
    body(name).is_some()
}

pub(super) fn define(name: &str, program: &mut Program) {
    let (count, code) = body(name).unwrap_or_default();
    let registers = FIRST + count;
    program.functions.push(Function {
        name: name.into(),
        linkage: Linkage::Extern,
        is_kernel: false,
        hides_scalars: false,
        entry: program.code.len() as u32,
        parameters: Vec::new(),
        passed: registers,
        registers,
        extent: registers,
        stack_align: 8,
        max_threads: None,
    });
    code.into_iter()
        .chain([Op::Return])
        .for_each(|op| program.push(None, op, None));
}
