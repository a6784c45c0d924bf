//! The rules for a function's scopes, instructions and calls.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::{
    Context, Declared, check_name, check_variable,
    forms::{self, Fit, Misfit},
    is_same_type, operand, require,
};
use crate::nvidia::{
    lanes::WARP,
    ptx::{
        self, Error, Function, Instruction, Operand, Result, Space, Statement, Value, Variable,
        Version,
    },
};

/// What is wrong with an instruction.
pub(super) type Verdict<T = ()> = std::result::Result<T, String>;

#[derive(Clone, Copy)]
pub(super) enum Named<'u, 't> {
    Variable(&'u Variable<'t>, Role),
    Function(&'u Function<'t>),
    /// A label before an instruction, or before a list of targets.
    Label,
    Prototype(&'u Function<'t>),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Input,
    Output,
    Other,
}

pub(super) struct Body<'c, 'u, 't> {
    context: &'c mut Context<'u, 't>,
    /// The innermost last. `%r<5>` is there as `%r`, with the flag set.
    scopes: Vec<FxHashMap<(&'t str, bool), Named<'u, 't>>>,
}

/// The labels of each scope, in the order in which the scopes open. A branch may come before its label.
fn labels<'t>(statements: &[Statement<'t>]) -> Vec<Vec<&'t str>> {
    let (mut labels, mut open) = (vec![Vec::new()], vec![0]);
    for statement in statements {
        match statement {
            Statement::Open => {
                open.push(labels.len());
                labels.push(Vec::new());
            }
            Statement::Close => drop(open.pop()),
            Statement::Label(name) | Statement::Targets(name, _) => {
                labels[open[open.len() - 1]].push(*name)
            }
            _ => {}
        }
    }
    labels
}

pub(super) fn check<'u, 't>(
    context: &mut Context<'u, 't>,
    function: &'u Function<'t>,
) -> Result<()> {
    let Some(statements) = &function.body else {
        return Ok(());
    };
    let mut body = Body {
        context,
        scopes: Vec::new(),
    };
    let mut labels = labels(statements).into_iter();
    let mut line = function.line;
    body.open(labels.next(), line)?;
    for (variables, role) in [
        (&function.results, Role::Output),
        (&function.parameters, Role::Input),
    ] {
        variables
            .iter()
            .try_for_each(|variable| body.declare(variable, role))?;
    }
    for statement in statements {
        match statement {
            Statement::Open => body.open(labels.next(), line)?,
            Statement::Close => drop(body.scopes.pop()),
            Statement::Declaration(variable) => body.declare(variable, Role::Other)?,
            Statement::Prototype(own) => {
                body.bind((own.name, false), Named::Prototype(own), own.line)?
            }
            Statement::Instruction(instruction) => {
                line = instruction.line;
                body.instruction(instruction)?;
            }
            _ => {}
        }
    }
    Ok(())
}

impl<'u, 't> Body<'_, 'u, 't> {
    fn open(&mut self, labels: Option<Vec<&'t str>>, line: u32) -> Result<()> {
        require(self.scopes.len() <= ptx::MAX_NESTING, line, || {
            format!(
                "the function is past the limit of {} nested blocks",
                ptx::MAX_NESTING
            )
        })?;
        self.scopes.push(FxHashMap::default());
        labels.into_iter().flatten().try_for_each(|label| {
            check_name(label, line)?;
            self.bind((label, false), Named::Label, line)
        })
    }

    fn bind(&mut self, key: (&'t str, bool), named: Named<'u, 't>, line: u32) -> Result<()> {
        let innermost = self.scopes.len() - 1;
        let is_new = (key.1 || self.find_in(innermost, key.0).is_none())
            && self.scopes[innermost].insert(key, named).is_none();
        require(is_new, line, || format!("`{:.80}` is defined twice", key.0))
    }

    fn declare(&mut self, variable: &'u Variable<'t>, role: Role) -> Result<()> {
        // The last parameter may be an array of any size, which holds variable arguments.
        if role != Role::Input || variable.bytes > 0 {
            check_variable(variable)?;
        }
        let key = (variable.name, variable.numbered.is_some());
        self.bind(key, Named::Variable(variable, role), variable.line)
    }

    fn find_in(&self, scope: usize, name: &'t str) -> Option<Named<'u, 't>> {
        let numbered = || {
            let (prefix, number) = ptx::split_number(name)?;
            let family = self.scopes[scope].get(&(prefix, true))?;
            matches!(family, Named::Variable(own, _) if own.numbered > Some(number.into()))
                .then_some(family)
        };
        numbered()
            .or_else(|| self.scopes[scope].get(&(name, false)))
            .copied()
    }

    pub(super) fn find(&self, name: &'t str) -> Option<Named<'u, 't>> {
        let mut scopes = (0..self.scopes.len()).rev();
        scopes
            .find_map(|scope| self.find_in(scope, name))
            .or_else(|| {
                Some(match *self.context.names.get(name)? {
                    Declared::Variable(variable) => Named::Variable(variable, Role::Other),
                    Declared::Function(function) => Named::Function(function),
                })
            })
    }

    fn instruction(&mut self, instruction: &Instruction<'t>) -> Result<()> {
        let Instruction { line, opcode, .. } = *instruction;
        let verdict = match opcode {
            "call" | "call.uni" => self.call(&instruction.operands),
            _ => match self.fits(opcode) {
                Ok(fits) => self.any_form(instruction, &fits),
                Err(Misfit::Combination) => {
                    Err("PTX has no such combination of modifiers and types".into())
                }
                Err(Misfit::Unknown) => return Err(Error::unsimulated(line, opcode)),
            },
        };
        let guard = |guard| match guard {
            Value::Bits(_) => Err("its guard is no predicate".into()),
            _ => self.value(guard, "pred", "", instruction),
        };
        verdict
            .and_then(|()| instruction.guard.map_or(Ok(()), guard))
            .map_err(|why| Error::invalid(line, opcode, &why))
    }

    fn fits(&mut self, opcode: &'t str) -> std::result::Result<Rc<[Fit]>, Misfit> {
        if let Some(known) = self.context.fits.get(opcode) {
            return Ok(known.clone());
        }
        let fits: Rc<[Fit]> = forms::fits(opcode)?.into();
        self.context.fits.insert(opcode, fits.clone());
        Ok(fits)
    }

    /// Fails with what is wrong for the first form that has as many operands.
    fn any_form(&self, instruction: &Instruction<'t>, fits: &[Fit]) -> Verdict {
        let mut complaint = None;
        for fit in fits
            .iter()
            .filter(|fit| fit.operands.len() == instruction.operands.len())
        {
            match self.form(instruction, fit) {
                Ok(()) => return Ok(()),
                Err(why) => complaint = complaint.or(Some(why)),
            }
        }
        Err(complaint.unwrap_or_else(|| "it has the wrong number of operands".into()))
    }

    fn form(&self, instruction: &Instruction<'t>, fit: &Fit) -> Verdict {
        let (target, version) = (self.context.target, self.context.unit.version);
        if target.number() < fit.age.architecture {
            return Err(format!(
                "it needs sm_{}, and the target is {target}",
                fit.age.architecture
            ));
        } else if version < fit.age.version {
            return Err(format!(
                "it needs PTX {}, and this is {version}",
                fit.age.version
            ));
        }
        for (operand, pattern) in instruction.operands.iter().zip(&fit.operands) {
            self.operand(operand, pattern, fit, instruction)?;
        }
        match instruction.name() {
            "shfl" | "vote"
                if !instruction.has("sync") && target.number() >= 70 && version >= Version(64) =>
            {
                Err("from sm_70 on, it needs `.sync`".into())
            }
            "bar" | "barrier" if !instruction.has("warp") => barrier(instruction),
            _ => Ok(()),
        }
    }

    fn call(&self, operands: &[Operand<'t>]) -> Verdict {
        let (results, rest) = match operands {
            [Operand::List(results), rest @ ..] => (&results[..], rest),
            _ => (&[][..], operands),
        };
        let (callee, arguments, prototype) = match rest {
            [callee, Operand::List(arguments), prototype @ ..] => {
                (callee, &arguments[..], prototype)
            }
            [callee, prototype @ ..] => (callee, &[][..], prototype),
            [] => return Err("it names no function".into()),
        };
        let find = |operand: &Operand<'t>| match operand {
            Operand::Value(Value::Name(name, 0)) => self
                .find(name)
                .ok_or_else(|| format!("`{name:.80}` is not declared before it")),
            _ => Err("it names no function".into()),
        };
        let function = match (
            find(callee)?,
            prototype
                .iter()
                .map(find)
                .collect::<Verdict<Vec<_>>>()?
                .as_slice(),
        ) {
            (Named::Function(function), []) if !function.is_kernel => function,
            (Named::Variable(pointer, _), [Named::Prototype(prototype)])
                if pointer.space == Space::Register =>
            {
                *prototype
            }
            _ => {
                return Err(
                    "it needs a function that is no kernel, or a register and a prototype".into(),
                );
            }
        };
        for (given, wanted) in [
            (results, &function.results),
            (arguments, &function.parameters),
        ] {
            let is_open = wanted.last().is_some_and(|last| last.bytes == 0);
            if given.len() != wanted.len() && !(is_open && given.len() + 1 == wanted.len()) {
                return Err(format!(
                    "it does not have the number of arguments and results that `{}` has",
                    function.name
                ));
            }
            if let Some(index) = given
                .iter()
                .zip(wanted)
                .position(|(value, formal)| !self.passes(*value, formal))
            {
                return Err(format!(
                    "what it has for `{}` of `{}` differs in type, size or alignment",
                    wanted[index].name, function.name
                ));
            }
        }
        Ok(())
    }

    fn passes(&self, value: Value<'t>, formal: &Variable<'t>) -> bool {
        let Value::Name(name, _) = value else {
            return !formal.is_array && operand::takes_literal(formal.type_name, value);
        };
        match self.find(name) {
            Some(Named::Variable(given, Role::Other))
                if matches!(given.space, Space::Register | Space::Parameter) =>
            {
                match (given.is_array, formal.is_array) {
                    (false, false) => operand::agree(formal.type_name, given.type_name, false),
                    (true, true) => {
                        formal.bytes == 0
                            || is_same_type(given, formal) && given.align == formal.align
                    }
                    _ => false,
                }
            }
            _ => false,
        }
    }
}

fn barrier(instruction: &Instruction<'_>) -> Verdict {
    let operands = match &instruction.operands[..] {
        [_, inner @ .., _] if instruction.has("red") => inner,
        all => all,
    };
    match operands {
        [Operand::Value(Value::Bits(16..)), ..] => Err("a block has only 16 barriers".into()),
        [_, Operand::Value(Value::Bits(threads))] if threads % WARP as u64 != 0 => {
            Err("its threads are not whole warps".into())
        }
        _ => Ok(()),
    }
}
