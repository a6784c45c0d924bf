//! Summarizes a region's code in terms that do not depend on how a target lowers it.

use std::{cell::RefCell, collections::BTreeSet, rc::Rc};

use rustc_hash::FxHashMap;

use super::{
    bookkeeping::Bookkeeping,
    flow::{Flow, hash},
    mark::{self, Mark, is_gpu_helper, number},
};
use crate::{
    contract::reach,
    ir::{self, Function, Instruction, Module, Operation, Token, Tracer, Value},
    model::Language,
};

#[derive(Debug, Default)]
pub(super) struct Body {
    /// Callees, variables, strings, and constants other than 0 and ±1. No lowering changes these.
    pub(super) marks: BTreeSet<Mark>,
    /// Operations and small constants, which the lowering of OpenMP constructs also adds.
    pub(super) details: BTreeSet<Mark>,
    /// A hash of each effect in turn, with all that flows into it. It depends on the architecture.
    pub(super) flow: u64,
    /// Whether it has constructs that each target lowers in its own way.
    pub(super) lowered: bool,
    /// Whether it has exception handlers, which a device may leave out.
    pub(super) unwinds: bool,
    /// Whether it has multiplications that were fused with additions.
    pub(super) fuses: bool,
}

impl Body {
    /// Whether the two were built with the same treatment of exceptions and of contraction.
    pub(super) fn has_options_of(&self, other: &Self) -> bool {
        self.unwinds == other.unwinds && self.fuses == other.fuses
    }

    fn add_operation(&mut self, instruction: &Instruction<'_>, constants: &[f64]) {
        self.marks
            .extend(constants.iter().copied().filter_map(Mark::of_number));
        let opcode = instruction.opcode;
        let predicate = instruction.operands.split_whitespace().next();
        let words: Vec<_> = [if opcode == "invoke" { "call" } else { opcode }]
            .into_iter()
            .chain(predicate.filter(|_| opcode == "icmp"))
            .map(str::to_owned)
            .chain(constants.iter().map(f64::to_string))
            .collect();
        self.details.insert(Mark::Operation(words.join(" ")));
    }
}

/// Reads the bodies of one module, each function once.
pub(super) struct BodyReader<'m, 'a> {
    module: &'m Module<'a>,
    pub(super) graph: reach::Graph<'m, 'a>,
    read: FxHashMap<&'a str, Rc<Body>>,
    names: GlobalCache<'a>,
    is_fortran: bool,
}

impl<'m, 'a> BodyReader<'m, 'a> {
    pub(super) fn new(module: &'m Module<'a>, language: Language) -> Self {
        Self {
            module,
            is_fortran: language == Language::Fortran,
            graph: reach::Graph::new(module),
            read: FxHashMap::default(),
            names: GlobalCache::default(),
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
                && !is_gpu_helper(name)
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
        if whole.lowered {
            // Each target has its own place for private arrays, and for variables with an allocator.
            let is_heap = |mark: &Mark| ["malloc", "free"].contains(&&*mark.to_string());
            whole.marks.retain(|mark| !is_heap(mark));
        }
        if whole.lowered && self.is_fortran {
            // flang evaluates a loop's bounds outside the fallback.
            whole
                .marks
                .retain(|mark| !matches!(mark, Mark::Constant(_)));
            whole.flow = 0;
        }
        Ok(whole)
    }
}

/// What follows from a global's name.
struct GlobalInfo {
    marks: Vec<Mark>,
    is_library: bool,
    /// A hash that is the same on both sides.
    identity: u64,
}

impl GlobalInfo {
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

/// Demangling is slow, so each name is examined once.
#[derive(Default)]
struct GlobalCache<'a>(RefCell<FxHashMap<&'a str, Rc<GlobalInfo>>>);

impl<'a> GlobalCache<'a> {
    fn get(&self, module: &Module<'a>, name: &'a str) -> Rc<GlobalInfo> {
        let judge = || Rc::new(GlobalInfo::new(module, name));
        self.0
            .borrow_mut()
            .entry(name)
            .or_insert_with(judge)
            .clone()
    }
}

/// One pass over a function.
struct Scan<'m, 'a> {
    module: &'m Module<'a>,
    names: &'m GlobalCache<'a>,
    body: Body,
    /// The instructions that may leave marks, with their constants, unless they are bookkeeping.
    candidates: Vec<(Instruction<'a>, Vec<f64>)>,
}

impl<'m, 'a> Scan<'m, 'a> {
    fn function(
        module: &'m Module<'a>,
        names: &'m GlobalCache<'a>,
        function: &Function<'a>,
    ) -> ir::Result<Body> {
        let mut scan = Self {
            module,
            names,
            body: Body::default(),
            candidates: Vec::new(),
        };
        let mut tracer = Tracer::within(module, function);
        let mut bookkeeping = Bookkeeping::default();
        let mut flow = Flow::new(module, function, |name| names.get(module, name).identity);
        for instruction in function.instructions() {
            let operation = module.operation(&instruction)?;
            let result = tracer.step(&instruction, &operation);
            scan.mark(&instruction, &operation);
            bookkeeping.follow(&mut tracer, &instruction, &operation, result);
            flow.follow(&mut tracer, &instruction, &operation, result)?;
        }
        let is_bookkeeping = bookkeeping.finish(&tracer);
        for (instruction, constants) in scan.candidates {
            if !is_bookkeeping(&instruction) {
                scan.body.add_operation(&instruction, &constants);
            }
        }
        scan.body.flow = flow.finish();
        Ok(scan.body)
    }

    fn mark(&mut self, instruction: &Instruction<'a>, operation: &Operation<'a>) {
        let callee = operation.callee();
        let is_library = callee.is_some_and(|name| self.names.get(self.module, name).is_library);
        let opcode = instruction.opcode;
        self.body.unwinds |= opcode == "landingpad";
        self.body.fuses |= callee.is_some_and(|name| name.starts_with("llvm.fmuladd"));
        self.body.lowered |= matches!(opcode, "atomicrmw" | "cmpxchg" | "va_arg")
            || callee.is_some_and(|name| name == "malloc" || is_library && !is_transparent(name));
        if !callee.is_some_and(|name| name.starts_with("__assert")) {
            let marks: Vec<_> = ir::globals_in(instruction.operands)
                .flat_map(|name| self.names.get(self.module, name).marks.clone())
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
                    || !is_library && name != "malloc" && !reach::is_compilers(self.module, name)
            });
        if has_operands {
            let constants = constants(instruction, operation);
            if is_arithmetic || !constants.is_empty() {
                self.candidates.push((*instruction, constants));
            }
        }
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
