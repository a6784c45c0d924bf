//! What a region's code does, in terms that survive each target's lowering.

use std::{
    cell::RefCell,
    collections::BTreeSet,
    hash::{Hash, Hasher},
    rc::Rc,
};

use rustc_hash::{FxHashMap, FxHashSet, FxHasher};

use super::{
    fault,
    machinery::{locals, machinery},
    mark::{self, Mark, is_scaffolding, number},
};
use crate::{
    contract::reach,
    ir::{self, Function, Instruction, Module, Operation, Token, Value},
};

#[derive(Debug, Default)]
pub(super) struct Body {
    /// Callees, variables, strings, and constants other than 0 and ±1. No lowering changes these.
    pub(super) marks: BTreeSet<Mark>,
    /// Operations and small constants, which the lowering of OpenMP constructs also adds.
    pub(super) details: BTreeSet<Mark>,
    /// A hash of each effect in turn, with all that flows into it. Only one back end repeats it.
    pub(super) flow: u64,
    /// Whether it has constructs that each target lowers in its own way.
    pub(super) lowered: bool,
    /// Whether it has exception handlers, which a device may leave out.
    pub(super) unwinds: bool,
    /// Whether it has multiplications that were fused with additions.
    pub(super) fuses: bool,
}

pub(super) fn hash(value: impl Hash) -> u64 {
    let mut hasher = FxHasher::default();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Reads the bodies of one module, each function once.
pub(super) struct Reader<'m, 'a> {
    module: &'m Module<'a>,
    pub(super) graph: reach::Graph<'m, 'a>,
    read: FxHashMap<&'a str, Rc<Body>>,
    names: Names<'a>,
}

impl<'m, 'a> Reader<'m, 'a> {
    pub(super) fn new(module: &'m Module<'a>) -> Self {
        Self {
            module,
            graph: reach::Graph::new(module),
            read: FxHashMap::default(),
            names: Names::default(),
        }
    }

    /// `root` with the functions that were outlined from it, and the callees that `include` accepts.
    pub(super) fn region(
        &mut self,
        root: &'a str,
        include: impl Fn(&str) -> bool,
    ) -> ir::Result<Body> {
        let module = self.module;
        let is_part = |name: &str| {
            !reach::is_runtime(module, name)
                && !is_scaffolding(name)
                && (reach::is_compilers(module, name) || include(name))
        };
        let mut whole = Body::default();
        for name in self.graph.walk(root, is_part) {
            let Some(function) = module
                .function(name)
                .filter(|function| function.body.is_some() && (name == root || is_part(name)))
            else {
                continue;
            };
            let part = match self.read.get(name) {
                Some(part) => part.clone(),
                None => Rc::new(Scan::function(module, &self.names, function)?),
            };
            whole.marks.extend(part.marks.iter().cloned());
            whole.details.extend(part.details.iter().cloned());
            // A function that only forwards its arguments has no effect of its own.
            if part.flow != 0 {
                whole.flow = hash((whole.flow, part.flow));
            }
            whole.lowered |= part.lowered;
            whole.unwinds |= part.unwinds;
            whole.fuses |= part.fuses;
            self.read.insert(name, part);
        }
        Ok(whole)
    }
}

/// What a global's name tells.
struct Name {
    marks: Vec<Mark>,
    is_library: bool,
    /// A hash that both sides give it.
    identity: u64,
}

impl Name {
    fn new(module: &Module<'_>, name: &str) -> Self {
        let is_library = mark::is_library(module, name);
        let mark = Mark::of_global(module, name);
        Self {
            identity: if is_library {
                hash(mark::identifier(name))
            } else {
                hash(&mark)
            },
            marks: mark.map(Mark::elements).unwrap_or_default(),
            is_library,
        }
    }
}

/// Demangling is dear, so each name is judged once.
type Names<'a> = RefCell<FxHashMap<&'a str, Rc<Name>>>;

/// One pass over a function.
struct Scan<'m, 'a> {
    module: &'m Module<'a>,
    names: &'m Names<'a>,
    body: Body,
    /// Values and stack slots that belong to the compiler: loop bounds, thread ids and the like.
    machinery: FxHashSet<&'a str>,
    /// The hash of what each value is computed from.
    values: FxHashMap<&'a str, u64>,
    /// Stack slots that nothing was stored in yet. A slot is known by its first content.
    fresh: FxHashSet<&'a str>,
}

impl<'m, 'a> Scan<'m, 'a> {
    fn function(
        module: &'m Module<'a>,
        names: &'m Names<'a>,
        function: &Function<'a>,
    ) -> ir::Result<Body> {
        let mut scan = Self {
            module,
            names,
            body: Body::default(),
            machinery: machinery(module, function)?,
            values: FxHashMap::default(),
            fresh: FxHashSet::default(),
        };
        // Counted from the end, since only a kernel has `dyn_ptr` in front.
        for (index, parameter) in function.parameters.iter().rev().enumerate() {
            scan.values.extend(
                parameter
                    .name
                    .map(|name| (name, hash(("parameter", index)))),
            );
        }
        let parameters: FxHashSet<_> = scan.values.keys().copied().collect();
        for instruction in function.instructions() {
            let operation = module.operation(&instruction)?;
            scan.mark(&instruction, &operation);
            scan.follow(&instruction, &operation, &parameters);
        }
        for case in function.switch_cases() {
            scan.body.flow = hash((scan.body.flow, case));
        }
        Ok(scan.body)
    }

    fn name(&self, name: &'a str) -> Rc<Name> {
        let judge = || Rc::new(Name::new(self.module, name));
        self.names
            .borrow_mut()
            .entry(name)
            .or_insert_with(judge)
            .clone()
    }

    fn mark(&mut self, instruction: &Instruction<'a>, operation: &Operation<'a>) {
        let callee = callee(operation);
        let is_library = callee.is_some_and(|name| self.name(name).is_library);
        let opcode = instruction.opcode;
        self.body.unwinds |= opcode == "landingpad";
        self.body.fuses |= callee.is_some_and(|name| name.starts_with("llvm.fmuladd"));
        self.body.lowered |= matches!(opcode, "atomicrmw" | "cmpxchg" | "va_arg")
            || callee.is_some_and(|name| is_library && !is_transparent(name));
        if !callee.is_some_and(|name| name.starts_with("__assert")) {
            let marks: Vec<_> = ir::globals_in(instruction.operands)
                .flat_map(|name| self.name(name).marks.clone())
                .collect();
            self.body.marks.extend(marks);
        }
        let is_arithmetic = matches!(
            opcode,
            "add"
                | "sub"
                | "mul"
                | "sdiv"
                | "udiv"
                | "srem"
                | "urem"
                | "shl"
                | "lshr"
                | "ashr"
                | "and"
                | "or"
                | "xor"
                | "fadd"
                | "fsub"
                | "fmul"
                | "fdiv"
                | "icmp"
                | "fcmp"
        );
        let has_operands = is_arithmetic
            || matches!(opcode, "store" | "ret" | "select" | "phi" | "atomicrmw")
            || callee.is_some_and(|name| {
                name.starts_with("llvm.fmuladd")
                    || !is_library && !reach::is_compilers(self.module, name)
            });
        if !has_operands || locals(instruction).any(|name| self.machinery.contains(name)) {
            return;
        }
        let constants = constants(instruction, operation);
        self.body
            .marks
            .extend(constants.iter().copied().filter_map(Mark::of_number));
        if is_arithmetic || !constants.is_empty() {
            let predicate = instruction
                .operands
                .split_whitespace()
                .next()
                .filter(|_| opcode == "icmp");
            let opcode = if opcode == "invoke" { "call" } else { opcode };
            let words: Vec<_> = [opcode]
                .into_iter()
                .chain(predicate)
                .map(str::to_owned)
                .chain(constants.iter().map(f64::to_string))
                .collect();
            self.body.details.insert(Mark::Operation(words.join(" ")));
        }
    }

    /// Hashes the instruction's value, and adds it to the flow if it has an effect.
    fn follow(
        &mut self,
        instruction: &Instruction<'a>,
        operation: &Operation<'a>,
        parameters: &FxHashSet<&str>,
    ) {
        let (value, has_effect) = match operation {
            Operation::Alloca => {
                self.fresh.extend(instruction.result);
                (self.operands(instruction), false)
            }
            Operation::Store {
                stored,
                address: Value::Local(slot),
            } if self.fresh.remove(slot) => {
                let content = self.operands(instruction);
                self.values.insert(slot, content);
                (
                    content,
                    !matches!(stored.value, Value::Local(name) if parameters.contains(name)),
                )
            }
            // The device reaches a `link` variable through a pointer.
            Operation::Load {
                address: Value::Global(name),
                ..
            } if fault::is_reference(name) => (self.name(name).identity, false),
            Operation::Call(_) => {
                let is_own = callee(operation).is_none_or(|name| {
                    !reach::is_runtime(self.module, name) && !reach::is_compilers(self.module, name)
                        || name.starts_with("llvm.mem")
                });
                (self.operands(instruction), is_own)
            }
            _ => {
                let has_effect =
                    matches!(instruction.opcode, "store" | "atomicrmw" | "br" | "switch")
                        || instruction.opcode == "ret" && !instruction.operands.contains("void");
                (self.operands(instruction), has_effect)
            }
        };
        self.values
            .extend(instruction.result.map(|name| (name, value)));
        if has_effect {
            self.body.flow = hash((self.body.flow, value));
        }
    }

    /// Leaves out attributes, alignments and names, which depend on flags.
    fn operands(&self, instruction: &Instruction<'a>) -> u64 {
        let opcode = if instruction.opcode == "invoke" {
            "call"
        } else {
            instruction.opcode
        };
        let mut total = hash(opcode);
        let mut previous = [Token::End; 2];
        for token in ir::tokens(instruction.operands)
            .take_while(|token| !matches!(token, Token::Metadata(_)))
        {
            let is_attribute = previous[1] == Token::Word("align")
                || matches!(previous[0], Token::Word(word) if word.starts_with("dereferenceable"));
            let part = match token {
                Token::Local(name) => self.values.get(name).copied(),

                Token::Global(name) => Some(self.name(name).identity),
                Token::Word(word)
                    if !is_attribute && (opcode != "call" || number(word).is_some()) =>
                {
                    Some(hash(word))
                }
                _ => None,
            };
            total = part.map_or(total, |part| hash((total, part)));
            previous = [previous[1], token];
        }
        total
    }
}

fn callee<'a>(operation: &Operation<'a>) -> Option<&'a str> {
    match operation {
        Operation::Call(call) => call.callee.global(),
        _ => None,
    }
}

/// Runtime calls that leave the code around them as it is on the host.
fn is_transparent(callee: &str) -> bool {
    [
        "llvm.lifetime",
        "llvm.dbg",
        "llvm.mem",
        "llvm.fmuladd",
        "llvm.stack",
        "omp_",
        "__kmpc_target_",
        "__kmpc_alloc_shared",
        "__kmpc_free_shared",
        "__kmpc_global_thread_num",
        "__clang_call_terminate",
    ]
    .iter()
    .any(|prefix| callee.starts_with(prefix))
        || callee.contains("omp_is_initial_device")
}

fn constants(instruction: &Instruction<'_>, operation: &Operation<'_>) -> Vec<f64> {
    let of = |value: &Value<'_>| match value {
        Value::Integer(integer) => Some(*integer as f64),
        Value::Other(word) => number(word),
        _ => None,
    };
    match operation {
        Operation::Store { stored, .. } => of(&stored.value).into_iter().collect(),
        Operation::Call(call) => call
            .arguments
            .iter()
            .filter_map(|argument| of(&argument.value))
            .collect(),
        _ => {
            // What follows a parenthesis is an address space or a constant address.
            let tokens = ir::tokens(instruction.operands).take_while(|token| {
                !matches!(
                    token,
                    Token::Word("align" | "x")
                        | Token::Metadata(_)
                        | Token::Punctuation(b'(' | b'<')
                )
            });
            tokens
                .filter_map(|token| {
                    if let Token::Word(word) = token {
                        number(word)
                    } else {
                        None
                    }
                })
                .collect()
        }
    }
}
