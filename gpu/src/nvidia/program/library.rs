//! The functions that NVIDIA's driver and libdevice would supply.

use super::{Access, Compute, Function, Op, Program, RESULT_REGISTERS, Service, Source, Target};
use crate::nvidia::{
    operation::{self, Float, Operation, ieee::Format, math},
    ptx::{F32, F64, Linkage, S32},
};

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
        _ if let Some(norm) = norm(name) => return Some(norm),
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

/// The length of a vector or its reciprocal, for those that have more elements than an operation has
/// operands. A branch counts from the function's start.
fn norm(name: &str) -> Option<(u32, Vec<Op>)> {
    let name = name.strip_prefix("__nv_")?;
    let (stem, suffix, element) = match name.strip_suffix('f') {
        Some(stem) => (stem, "f", F32),
        None => (name, "", F64),
    };
    let operation = |name: &str| Some(math::function(&format!("{name}{suffix}"))?.result);
    let register = |index| Target {
        register: FIRST + index,
        bits: 64,
    };
    let compute = |operation, sources: &[Source], target| {
        Op::Compute(Compute::new(operation, sources, target))
    };
    let hypot = operation("hypot")?;
    let (count, mut code) = match stem.trim_start_matches('r') {
        "norm4d" => {
            let add = |index| compute(hypot, &[RESULT.into(), register(index).into()], RESULT);
            let start = compute(Operation::Copy, &[Source::ZERO], RESULT);
            (4, [start].into_iter().chain((0..4).map(add)).collect())
        }
        "norm" => {
            let [left, pointer] = [0, 1].map(register);
            let value = Target {
                register: 1,
                bits: 64,
            };
            let step = |target: Target, by| {
                compute(
                    Operation::Add,
                    &[target.into(), Source::Constant(by)],
                    target,
                )
            };
            let code = vec![
                compute(Operation::Copy, &[Source::ZERO], RESULT),
                compute(Operation::Less(S32), &[Source::ZERO, left.into()], value),
                Op::Switch(value.into(), [8, 3].into()),
                Op::Load(Access::plain(pointer.into(), 0, element), value),
                compute(hypot, &[RESULT.into(), value.into()], RESULT),
                step(pointer, element.bytes()),
                step(left, u64::MAX),
                Op::Switch(Source::ZERO, [1].into()),
            ];
            (2, code)
        }
        _ => return None,
    };
    let reciprocal = Operation::Float(Float::plain(
        operation::Function::Reciprocal,
        Format::of(element),
    ));
    code.extend(
        stem.starts_with('r')
            .then(|| compute(reciprocal, &[RESULT.into()], RESULT)),
    );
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
    let (count, mut code) = body(name).unwrap_or_default();
    for op in &mut code {
        if let Op::Switch(_, targets) = op {
            targets
                .iter_mut()
                .for_each(|target| *target += program.code.len() as u32);
        }
    }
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
        required_threads: None,
        shared_bytes: 0,
        has_soft_stack: false,
    });
    code.into_iter()
        .chain([Op::Return])
        .for_each(|op| program.push(None, op, None));
}
