//! The iterations of a distributed loop, from which the runtime chooses the number of teams.
//!
//! The outlined code already computes the loop's last iteration. The instructions that lead to it
//! are copied to the launch. Where they cannot be, the count is 0, which means unknown.

use std::collections::HashMap;

use super::writer::Writer;
use crate::{
    ir::{Builder, Call, Definitions, Function, Instruction, Int, Module, Operand, text},
    unit::Region,
};

/// The longest chain of instructions that is copied.
const MOST_DEPTH: usize = 200;

/// One function on the way from the region to the loop.
struct Level<'a> {
    function: &'a Function,
    definitions: Definitions<'a>,
    /// What its caller passes, by parameter.
    arguments: HashMap<&'a str, &'a str>,
    /// The line of the call to the next level, or of the store of the last iteration.
    end: usize,
}

impl Writer<'_> {
    pub(super) fn trip_count(&mut self, region: &Region) -> Int {
        let arguments = self
            .arguments
            .iter()
            .map(|argument| argument.name.as_str())
            .collect();
        let found = self
            .construct()
            .shape
            .distributed
            .then(|| levels(&self.unit.module, &region.function, arguments));
        let count = found.flatten().and_then(|(levels, last)| {
            if let Some(last) = last.integer() {
                return Some(Int::Constant(last.wrapping_add(1)));
            }
            let mut slice = Slice {
                levels: &levels,
                out: self.out,
                lines: Vec::new(),
                copies: HashMap::new(),
            };
            let copy = slice.copy(levels.len() - 1, last.value, MOST_DEPTH)?;
            slice.lines.into_iter().for_each(|line| self.out.run(line));
            let count = self.out.value(format_args!("add {} {copy}, 1", last.ty));
            Some(Int::Dynamic(if last.ty == "i64" {
                count
            } else {
                self.out
                    .value(format_args!("zext {} {count} to i64", last.ty))
            }))
        });
        count.unwrap_or(Int::Constant(0))
    }
}

/// The functions from the region down to the loop, and the loop's last iteration.
fn levels<'a>(
    module: &'a Module,
    region: &str,
    mut arguments: Vec<&'a str>,
) -> Option<(Vec<Level<'a>>, Operand<'a>)> {
    let (mut levels, mut function) = (Vec::new(), module.functions.get(region)?);
    loop {
        let last_iteration = |line: &'a str| {
            let store = Instruction::parse(line);
            store
                .stored()
                .filter(|_| matches!(store.accessed(), Some("%.omp.ub" | "%.omp.comb.ub")))
        };
        let goes_on = |line: &'a str| Call::to("__kmpc_fork_teams", line);
        let end = function
            .body
            .iter()
            .position(|line| last_iteration(line).is_some() || goes_on(line).is_some())?;
        // The last parameters take the arguments: a fork supplies the thread numbers itself.
        let parameters = function
            .parameters
            .iter()
            .rev()
            .map(|parameter| parameter.name.as_str());
        let bound = parameters.zip(arguments.into_iter().rev()).collect();
        levels.push(Level {
            function,
            definitions: Definitions::of(&function.body),
            arguments: bound,
            end,
        });
        let Some(call) = goes_on(&function.body[end]) else {
            // A loop in the region's own function has no teams above it.
            return (levels.len() > 1).then_some((levels, last_iteration(&function.body[end])?));
        };
        function = module.functions.get(&*call.arguments.get(2)?.symbol()?)?;
        arguments = call.arguments[3..]
            .iter()
            .map(|argument| argument.value)
            .collect();
    }
}

fn last_store<'a>(lines: &'a [String], address: &str) -> Option<Operand<'a>> {
    let mut stores = lines.iter().map(|line| Instruction::parse(line));
    stores
        .rfind(|store| store.opcode == "store" && store.accessed() == Some(address))?
        .stored()
}

/// What the load that defines `value` reads, if a value of its type was stored there before it.
fn stored_before<'a>(function: &'a Function, value: &str, load: Instruction) -> Option<&'a str> {
    let at = function
        .body
        .iter()
        .position(|line| Instruction::parse(line).result == Some(value))?;
    let stored = last_store(&function.body[..at], load.accessed()?)?;
    (load.parts().first() == Some(&stored.ty)).then_some(stored.value)
}

/// The type, the two values and the condition of the phi that ends a conditional expression.
fn choice<'a>(
    function: &'a Function,
    phi: Instruction<'a>,
) -> Option<(&'a str, [&'a str; 2], &'a str)> {
    let (ty, edges) = text::split_type(phi.rest);
    let edge = |text| Some(text::list(text::split_bracket(text)?.0));
    let [then, otherwise] = <[_; 2]>::try_from(text::list(edges)).ok()?.map(edge);
    let (then, otherwise) = (then?, otherwise?);
    let blocks = [*then.get(1)?, *otherwise.get(1)?];
    let mut lines = function.body.iter().map(|line| Instruction::parse(line));
    let branch = lines.find(|own| own.opcode == "br" && own.successors().eq(blocks))?;
    Some((
        ty,
        [then[0], otherwise[0]],
        Operand::parse(branch.parts()[0]).value,
    ))
}

struct Slice<'a, 'b> {
    levels: &'b [Level<'a>],
    out: &'b mut Builder,
    /// The copied instructions, which are written only if all of them could be copied.
    lines: Vec<String>,
    copies: HashMap<(usize, String), String>,
}

impl Slice<'_, '_> {
    /// Recomputes, at the launch, a value of the function at `level`.
    fn copy(&mut self, level: usize, value: &str, depth: usize) -> Option<String> {
        let Level {
            function,
            definitions,
            arguments,
            end,
        } = &self.levels[level];
        let depth = depth.checked_sub(1)?;
        if let Some(&argument) = arguments.get(value) {
            return if level == 0 {
                Some(argument.into())
            } else {
                self.copy(level - 1, argument, depth)
            };
        }
        // Constants and the names of types stay as they are.
        let Some(instruction) = definitions.get(value) else {
            return Some(value.into());
        };
        if let Some(copy) = self.copies.get(&(level, value.into())) {
            return Some(copy.clone());
        }
        let copy = match instruction.opcode {
            "landingpad" => return None,
            // A bound may be a conditional expression.
            "phi" => {
                let (ty, [then, otherwise], condition) = choice(function, instruction)?;
                let [condition, then, otherwise] =
                    [condition, then, otherwise].map(|own| self.copy(level, own, depth));
                let copy = self.out.fresh("bound");
                self.lines.push(format!(
                    "{copy} = select i1 {}, {ty} {}, {ty} {}",
                    condition?, then?, otherwise?
                ));
                copy
            }
            // A variable may be stored more than once.
            "load" if let Some(stored) = stored_before(function, value, instruction) => {
                self.copy(level, stored, depth)?
            }
            "alloca" => {
                let stored = last_store(&function.body[..*end], value)?;
                let (content, copy) = (
                    self.copy(level, stored.value, depth)?,
                    self.out.alloca("bound", instruction.parts().first()?),
                );
                self.lines
                    .push(format!("store {} {content}, ptr {copy}", stored.ty));
                copy
            }
            opcode => {
                let (mut operands, mut complete) =
                    (instruction.rest.lines().next()?.to_owned(), true);
                text::replace_names(&mut operands, b'%', |operand| {
                    let copy = self.copy(level, operand, depth);
                    complete &= copy.is_some();
                    copy
                });
                let copy = complete.then(|| self.out.fresh("bound"))?;
                self.lines.push(format!(
                    "{copy} = {} {operands}",
                    if opcode == "invoke" { "call" } else { opcode }
                ));
                copy
            }
        };
        self.copies.insert((level, value.into()), copy.clone());
        Some(copy)
    }
}
