//! Drops the alignment that an access has only from its place in a variable.
//!
//! The host aligns large arrays to 16 bytes, and its loads, stores and copies say so. If only a part
//! of the variable is mapped, the device keeps no more than that part's own alignment, and the back
//! end would choose vector instructions that fault.

use crate::ir::{Call, Definitions, Instruction, Layout, Module, text};

const NUMBERS: [&str; 7] = ["i8", "i16", "i32", "i64", "float", "double", "ptr"];

pub(super) fn relax(module: &mut Module) {
    let layout = Layout::of(module);
    let mut edits = Vec::new();
    for (index, function) in module.functions.values().enumerate() {
        let definitions = std::cell::LazyCell::new(|| Definitions::of(&function.body));
        for (at, line) in function.body.iter().enumerate() {
            let relaxed = match Call::to("llvm.mem", line) {
                Some(call) => Some(relaxed_copy(layout, &definitions, &call, line)),
                None => relaxed_access(layout, line),
            };
            edits.extend(relaxed.map(|line| (index, at, line)));
        }
    }
    for (index, at, line) in edits {
        module.functions[index].body[at] = line;
    }
}

/// The alignment among a pointer's attributes.
pub(super) fn claimed_by(attributes: &str) -> Option<u64> {
    let mut words = text::words(attributes).skip_while(|&word| word != "align");
    words.nth(1)?.parse().ok()
}

/// A load or a store of a number, with that number's alignment if it claimed more.
fn relaxed_access(layout: Layout, line: &str) -> Option<String> {
    let (access, after) = line.rsplit_once(", align ")?;
    let instruction = Instruction::parse(access);
    let ty = instruction.rest.split([' ', ',']).next()?;
    if !matches!(instruction.opcode, "load" | "store") || !NUMBERS.contains(&ty) {
        return None;
    }
    let (claimed, metadata) = after.split_at(after.find(',').unwrap_or(after.len()));
    let natural = layout.size(ty);
    (claimed.parse::<u64>().ok()? > natural).then(|| format!("{access}, align {natural}{metadata}"))
}

/// A `memcpy` or its like, in which no element or member is more aligned than the type that holds it.
fn relaxed_copy<'a>(
    layout: Layout<'a>,
    definitions: &Definitions<'a>,
    call: &Call<'a>,
    line: &str,
) -> String {
    call.arguments
        .iter()
        .fold(line.to_owned(), |line, address| {
            let claimed = claimed_by(address.attributes);
            match (claimed, definitions.element_address(address.value)) {
                (Some(claimed), Some((holder, ..))) if holder != "i8" => {
                    let operand = |alignment| format!("align {alignment} {},", address.value);
                    line.replace(
                        &operand(claimed),
                        &operand(claimed.min(layout.alignment(holder))),
                    )
                }
                _ => line,
            }
        })
}
