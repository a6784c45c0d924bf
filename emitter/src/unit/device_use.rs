//! Makes a `target data` region use the device's value of its `use_device_ptr` and
//! `use_device_addr` variables. Without offload targets, the front end ignores those clauses.

use std::collections::HashSet;

use super::site::Path;
use crate::{
    directive::{Access, DeviceUse, Program, marker},
    error::Result,
    ir::{Call, Definitions, Instruction, blocks::reached_blocks, label, substitute, text},
};

/// A marker that this module adds. It gives the address that the region uses for the indexed item.
pub(super) const PRIVATE: &str = "__offemit_private";

/// Cuts the path at the variable that is replaced. Also returns whether its value is replaced,
/// rather than its address.
pub(super) fn privatized(mut path: Path, usage: DeviceUse) -> (Path, bool) {
    let subscript = path.steps.iter().position(|step| step.subscript.is_some());
    path.steps.truncate(subscript.unwrap_or(path.steps.len()));
    let by_pointer = usage == DeviceUse::Pointer || (subscript.is_some() && path.last().is_pointer);
    (path, by_pointer)
}

struct Replacement<'a> {
    construct: i64,
    /// The variable's address, as it was passed to the marker.
    operand: &'a str,
    /// How that address is computed, since a member or reference is computed anew at each use.
    computation: String,
    token: String,
    /// The line after which the token is defined.
    defined_at: usize,
    /// Whether outlined code names the variable itself, as it does a member or a global.
    uncaptured: bool,
    /// The blocks that can be reached from outside the region, such as an earlier call's cleanup.
    outside: HashSet<String>,
}

/// Fails where a host task or team inside the region would see the host's member or global.
pub(super) fn privatize(program: &Program, body: Vec<String>) -> Result<Vec<String>> {
    if program
        .constructs
        .iter()
        .all(|construct| construct.data.device_uses.is_empty())
    {
        return Ok(body);
    }
    let definitions = Definitions::of(&body);
    let mut lines: Vec<Vec<String>> = Vec::new();
    let (mut active, mut steps, mut construct) = (Vec::<Replacement>::new(), Vec::new(), 0);
    let mut block = "";
    for (at, original) in body.iter().enumerate() {
        let mut line = original.clone();
        block = label(original).unwrap_or(block);
        let is_inside = |own: &&Replacement| !own.outside.contains(&format!("%{block}"));
        for replacement in active.iter().rev().filter(is_inside) {
            replacement.apply(&mut line, &definitions, &mut lines[replacement.defined_at]);
        }
        if let Some(shared) = active.iter().find(|replacement| {
            replacement.uncaptured
                && (line.contains("@__kmpc_fork_") || line.contains("@__kmpc_omp_task_alloc"))
        }) {
            let location = program.constructs[shared.construct as usize].location();
            return Err(location.unsupported("the device address of a member or global, with 'parallel' or 'task' in the data region"));
        }
        lines.push(vec![line]);
        let Some(call) = Call::to(marker::PREFIX, original) else {
            continue;
        };
        match &*call.callee {
            marker::BEGIN => (construct, steps) = (call.integer(0).unwrap_or_default(), Vec::new()),
            marker::STEP => steps.extend(call.value(0)),
            marker::END => {
                active.retain(|replacement| Some(replacement.construct) != call.integer(0))
            }
            marker::READY => {
                let mut first = 0;
                for (index, (item, usage)) in program.constructs[construct as usize]
                    .data
                    .device_uses
                    .iter()
                    .enumerate()
                {
                    let members = item
                        .accesses
                        .iter()
                        .take_while(|access| matches!(access, Access::Member { .. }));
                    let Some(&operand) = steps.get(first + members.count()) else {
                        break;
                    };
                    first += 1 + item.accesses.len();
                    let token = format!("%device.use{at}.{index}");
                    lines[at].push(format!("{token} = call ptr @{PRIVATE}(i32 {index})"));
                    let computation = computation(operand, &definitions);
                    let uncaptured = !item.is_private_pointer(*usage)
                        && (!operand.starts_with('%') || computation.starts_with("getelementptr"));
                    active.push(Replacement {
                        uncaptured,
                        outside: reached_blocks(&body, Some(block)),
                        construct,
                        operand,
                        computation,
                        token,
                        defined_at: at,
                    });
                }
            }
            _ => {}
        }
    }
    Ok(lines.concat())
}

impl Replacement<'_> {
    fn apply(&self, line: &mut String, definitions: &Definitions, definition: &mut Vec<String>) {
        let result = Instruction::parse(line).result;
        let replaced = line.contains("%device.use");
        if let Some(result) = result
            .filter(|result| !replaced && computation(result, definitions) == self.computation)
        {
            *line = format!("{result} = getelementptr i8, ptr {}, i64 0", self.token);
        } else if self.operand.starts_with(['%', '@']) {
            substitute(line, self.operand, &self.token, &mut |instruction| {
                let name = format!("{}.{}", self.token, definition.len());
                definition.push(format!("{name} = {instruction}"));
                name
            });
        }
    }
}

/// The loads and field selections that lead to a pointer, spelt out.
fn computation(value: &str, definitions: &Definitions) -> String {
    let derived = |instruction: &Instruction| {
        instruction.opcode == "getelementptr"
            || (instruction.opcode == "load" && instruction.rest.starts_with("ptr,"))
    };
    let Some(instruction) = definitions.get(value).filter(derived) else {
        return value.into();
    };
    let mut operands = instruction.rest.to_owned();
    text::replace_names(&mut operands, b'%', |operand| {
        Some(computation(operand, definitions))
    });
    format!("{}({operands})", instruction.opcode)
}
