//! Keeps NVPTX's atomic instructions away from the stack, which they cannot reach.
//!
//! No other thread can reach it either, so a plain load and store will do there. Both ways are
//! taken, and the one that does not apply works on a decoy. That needs no new blocks.

use crate::ir::{Builder, Function, Global, Instruction, Linkage, Module, Operand, text};

const DECOY: &str = "_omp_atomic_decoy";
const DECOY_TYPE: &str = "[2 x i64]";

pub(super) fn guard(module: &mut Module) {
    let is_atomic = |line: &String| line.contains("= atomicrmw ") || line.contains("= cmpxchg ");
    let has_atomics = |function: &Function| function.body.iter().any(is_atomic);
    let functions = module.functions.iter().filter(|(_, own)| has_atomics(own));
    for name in Vec::from_iter(functions.map(|(name, _)| name.clone())) {
        let mut function = std::mem::take(&mut module.functions[&name]);
        Builder::rewrite(&mut function, "atomic", |out, line| {
            if !is_atomic(&line) || write_both_ways(module, out, &line).is_none() {
                out.keep(line);
            }
        });
        module.functions[&name] = function;
    }
}

/// Returns `None` if the instruction must stay as it is.
fn write_both_ways(module: &mut Module, out: &mut Builder, line: &str) -> Option<()> {
    // As in `%old = atomicrmw add ptr %x, i32 %y monotonic, align 4`.
    let atomic = Instruction::parse(line);
    let (result, parts, exchanges) = (atomic.result?, atomic.parts(), atomic.opcode == "cmpxchg");
    let (operation, name) = parts[0].split_once("ptr %")?;
    let mut words = text::words(parts[1 + usize::from(exchanges)]);
    let (address, ty, new) = (format!("%{name}"), words.next()?, words.next()?);

    out.locate_at(line);
    let decoy = Global::variable(Linkage::Internal, DECOY_TYPE, "zeroinitializer").with("align 16");
    module.globals.entry(DECOY.into()).or_insert(decoy);
    let test = module.declare("i1", "llvm.nvvm.isspacep.local", "ptr");
    let is_local = out.value(format_args!("call i1 {test}(ptr {address})"));
    let choose = |ty: &str, local: &str, shared: &str| {
        format!("select i1 {is_local}, {ty} {local}, {ty} {shared}")
    };
    let own_decoy = out.alloca("decoy", DECOY_TYPE);
    let local = out.value(choose("ptr", &address, &own_decoy));
    let shared = out.value(choose("ptr", &text::global(DECOY), &address));
    // Otherwise the optimizer may load from both addresses, which would look like a race.
    let seen = out.value(format_args!("load volatile {ty}, ptr {local}"));
    let (stored, answer, answer_type) = if exchanges {
        let is_equal = out.value(format_args!(
            "icmp eq {ty} {seen}, {}",
            Operand::parse(parts[1]).value
        ));
        let pair = format!("{{ {ty}, i1 }}");
        let half = out.value(format_args!("insertvalue {pair} poison, {ty} {seen}, 0"));
        let answer = out.value(format_args!("insertvalue {pair} {half}, i1 {is_equal}, 1"));
        (
            out.value(format_args!(
                "select i1 {is_equal}, {ty} {new}, {ty} {seen}"
            )),
            answer,
            pair,
        )
    } else {
        (update(out, operation, ty, &seen, new)?, seen, ty.to_owned())
    };
    out.store(ty, stored, &local);
    let original = out.fresh("shared");
    let rest = atomic
        .rest
        .replacen(&format!("ptr {address}"), &format!("ptr {shared}"), 1);
    out.keep(format!("{original} = {} {rest}", atomic.opcode));
    out.run(format_args!(
        "{result} = {}",
        choose(&answer_type, &answer, &original)
    ));
    Some(())
}

/// What an `atomicrmw` with this operation stores, if it finds `seen`.
fn update(out: &mut Builder, operation: &str, ty: &str, seen: &str, new: &str) -> Option<String> {
    let test = match operation.trim_start_matches("volatile ").trim() {
        "xchg" => return Some(new.to_owned()),
        own @ ("add" | "sub" | "and" | "or" | "xor" | "fadd" | "fsub") => {
            return Some(out.value(format_args!("{own} {ty} {seen}, {new}")));
        }
        "max" => "icmp sgt",
        "min" => "icmp slt",
        "umax" => "icmp ugt",
        "umin" => "icmp ult",
        "fmax" => "fcmp ogt",
        "fmin" => "fcmp olt",
        _ => return None,
    };
    let stays = out.value(format_args!("{test} {ty} {seen}, {new}"));
    Some(out.value(format_args!("select i1 {stays}, {ty} {seen}, {ty} {new}")))
}
