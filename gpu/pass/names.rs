//! Finds the names of the variables that a Fortran region maps implicitly, which flang calls `unknown`.

use crate::llvm::{Handle, Llvm, list, opcode};

const DECLARATION: i32 = 1;
/// Where a `DILocalVariable` has its name.
const NAME_OPERAND: u32 = 1;

/// Each pointer that the function's debug information declares as a variable, with its name.
fn declared(llvm: &Llvm, function: Handle) -> impl Iterator<Item = (Handle, &str)> {
    let records = llvm
        .instructions(function)
        .flat_map(|own| list((llvm.first_record)(own), llvm.next_record));
    records
        .filter(|record| (llvm.record_kind)(*record) == DECLARATION)
        .filter_map(|record| {
            let pointer = (llvm.record_value)(record, 0).if_any()?;
            let variable = (llvm.metadata_as_value)(
                (llvm.type_context)((llvm.type_of)(pointer)),
                (llvm.record_variable)(record),
            );
            Some((
                pointer,
                llvm.string((llvm.operand)(variable, NAME_OPERAND).if_any()?),
            ))
        })
}

/// Those that exist from the function's start, and that it may pass to a construct.
pub(crate) fn of_function(llvm: &Llvm, function: Handle) -> Vec<(Handle, &str)> {
    let mut names = Vec::from_iter(declared(llvm, function));
    // The host's copy of a region also names the copies of descriptors that it gets.
    for call in llvm.instructions(function) {
        let region = llvm
            .called(call)
            .filter(|callee| llvm.is_part_of_region(*callee));
        for (parameter, name) in region.into_iter().flat_map(|region| declared(llvm, region)) {
            let mut numbers = 0..(llvm.count_arguments)(call);
            let number = numbers.find(|number| {
                region.map(|region| (llvm.parameter)(region, *number)) == Some(parameter)
            });
            names.extend(number.map(|number| ((llvm.operand)(call, number), name)));
        }
    }
    let first = list(
        (llvm.first_instruction)((llvm.first_block)(function)),
        llvm.next_instruction,
    );
    let allocations = Vec::from_iter(first.take_while(|own| (llvm.opcode)(*own) == opcode::ALLOCA));
    names.retain(|(pointer, _)| {
        (llvm.as_parameter)(*pointer) != Handle::NONE || allocations.contains(pointer)
    });
    names.sort_by_key(|(_, name)| *name);
    names.dedup();
    names
}
