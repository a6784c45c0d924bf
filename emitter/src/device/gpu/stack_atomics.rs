//! Keeps NVPTX's atomic instructions away from the stack, which they cannot reach.
//!
//! No other thread can reach it either, so a plain load and store will do there.

use crate::ir::{Builder, Function, Instruction, Linkage, Module, Operand, text};

/// Replaces each atomic update whose address may be on the stack by a call that tests the address.
pub(super) fn guard(module: &mut Module) {
    let has_atomics = |function: &Function| {
        function
            .body
            .iter()
            .any(|line| line.contains("= atomicrmw ") || line.contains("= cmpxchg "))
    };
    let functions = module.functions.iter().filter(|(_, own)| has_atomics(own));
    for name in Vec::from_iter(functions.map(|(name, _)| name.clone())) {
        let mut function = std::mem::take(&mut module.functions[&name]);
        for line in &mut function.body {
            if let Some(call) = guarded(module, &Instruction::parse(line)) {
                *line = call;
            }
        }
        module.functions[&name] = function;
    }
}

fn guarded(module: &mut Module, atomic: &Instruction) -> Option<String> {
    let count = match atomic.opcode {
        "atomicrmw" => 1,
        "cmpxchg" => 2,
        _ => return None,
    };
    // As in `add ptr %x, i32 %y monotonic, align 4`.
    let parts = atomic.parts();
    let (operation, address) = parts[0].split_once("ptr %")?;
    let mut words = text::words(parts[count]);
    let (ty, last) = (words.next()?, words.next()?);
    let alignment = parts.get(count + 1)?;
    let ending = format!("{}, {alignment}", Vec::from_iter(words).join(" "));
    let mut values = Vec::from_iter(
        parts[1..count]
            .iter()
            .map(|part| Operand::parse(part).value),
    );
    values.push(last);
    let names = &[format!("{ty} %old"), format!("{ty} %new")][2 - count..];
    let instruction = |address| {
        format!(
            "{} {operation}{address}, {} {ending}",
            atomic.opcode,
            names.join(", ")
        )
    };
    let result = if count == 1 {
        ty.to_owned()
    } else {
        format!("{{ {ty}, i1 }}")
    };

    let mut out = Builder::new("atomic");
    out.block("%entry");
    let test = module.declare("i1", "llvm.nvvm.isspacep.local", "ptr");
    let is_local = out.value(format_args!("call i1 {test}(ptr %address)"));
    out.run(format_args!(
        "br i1 {is_local}, label %stack, label %shared"
    ));
    out.block("%shared");
    let answer = out.value(instruction("ptr %address".to_owned()));
    out.run(format_args!("ret {result} {answer}"));
    out.block("%stack");
    let seen = out.load(ty, "%address");
    let answer = if count == 1 {
        let updated = update(&mut out, operation, ty, &seen)?;
        out.store(ty, updated, "%address");
        seen
    } else {
        let is_equal = out.value(format_args!("icmp eq {ty} {seen}, %old"));
        let stored = out.value(format_args!("select i1 {is_equal}, {ty} %new, {ty} {seen}"));
        out.store(ty, stored, "%address");
        let half = out.value(format_args!("insertvalue {result} poison, {ty} {seen}, 0"));
        out.value(format_args!(
            "insertvalue {result} {half}, i1 {is_equal}, 1"
        ))
    };
    out.run(format_args!("ret {result} {answer}"));
    let parameters = format!("ptr %address, {}", names.join(", "));
    let helper = Function {
        result: result.clone(),
        ..Function::procedure(Linkage::Internal, &parameters, out.finish())
    };
    let name = module.fresh_name("_omp_atomic");
    module.functions.insert(name.clone(), helper);
    let values: String = values
        .iter()
        .map(|value| format!(", {ty} {value}"))
        .collect();
    Some(format!(
        "{} = call {result} {}(ptr %{address}{values}){}",
        atomic.result?,
        text::global(&name),
        atomic.location()
    ))
}

/// What an `atomicrmw` with this operation stores, if it finds `seen`.
fn update(out: &mut Builder, operation: &str, ty: &str, seen: &str) -> Option<String> {
    let test = match operation.trim_start_matches("volatile ").trim() {
        "xchg" => return Some("%new".to_owned()),
        own @ ("add" | "sub" | "and" | "or" | "xor" | "fadd" | "fsub") => {
            return Some(out.value(format_args!("{own} {ty} {seen}, %new")));
        }
        "max" => "icmp sgt",
        "min" => "icmp slt",
        "umax" => "icmp ugt",
        "umin" => "icmp ult",
        "fmax" => "fcmp ogt",
        "fmin" => "fcmp olt",
        _ => return None,
    };
    let stays = out.value(format_args!("{test} {ty} {seen}, %new"));
    Some(out.value(format_args!("select i1 {stays}, {ty} {seen}, {ty} %new")))
}
