//! Resolves the names of several PTX units, and decodes them into one program.

use anyhow::{Context, Result, anyhow, bail, ensure};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    MAX_INSTRUCTIONS, Program, Variable,
    decode::{self, Decoder},
    library,
    reach::Uses,
};
use crate::nvidia::ptx::{self, Datum, Linkage, Space, Unit, Value};

/// Chooses the addresses of a program's parts.
pub(crate) trait Placement {
    fn code(&mut self) -> u64;
    fn variable(&mut self, variable: &ptx::Variable<'_>) -> Result<u64>;
}

/// For a program that is only checked, and never runs.
impl Placement for () {
    fn code(&mut self) -> u64 {
        0
    }

    fn variable(&mut self, _: &ptx::Variable<'_>) -> Result<u64> {
        Ok(0)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Symbol<'t> {
    Variable(u32),
    Function(u32),
    Undefined(&'t str),
}

/// The names that one unit can use.
pub(super) type Symbols<'t> = FxHashMap<&'t str, Symbol<'t>>;

#[derive(Clone, Copy)]
enum Definition<'u, 't> {
    Variable(&'u ptx::Variable<'t>),
    Function(&'u ptx::Function<'t>),
}

/// The definitions that the link keeps, each with the index of its unit.
#[derive(Default)]
struct Kept<'u, 't> {
    variables: Vec<(usize, &'u ptx::Variable<'t>)>,
    functions: Vec<(usize, &'u ptx::Function<'t>)>,
    /// The library's functions follow those of the units.
    library: Vec<&'t str>,
    externals: Vec<&'t str>,
}

/// Each name of a unit, with its definition if it has one there.
fn names<'u, 't>(
    unit: &'u Unit<'t>,
) -> impl Iterator<Item = (&'t str, Linkage, Option<Definition<'u, 't>>)> {
    let variables = unit.variables.iter().map(|variable| {
        // An external array in shared memory is the launch's dynamic shared memory.
        let is_dynamic = variable.space == Space::Shared && variable.bytes == 0;
        match variable.linkage {
            Linkage::Extern if is_dynamic => (
                variable.name,
                Linkage::Internal,
                Some(Definition::Variable(variable)),
            ),
            Linkage::Extern => (variable.name, Linkage::Extern, None),
            linkage => (variable.name, linkage, Some(Definition::Variable(variable))),
        }
    });
    variables.chain(unit.functions.iter().map(|function| {
        let definition = function
            .body
            .as_ref()
            .map(|_| Definition::Function(function));
        (function.name, function.linkage, definition)
    }))
}

impl<'u, 't> Kept<'u, 't> {
    fn keep(&mut self, unit: usize, definition: Definition<'u, 't>) -> Symbol<'t> {
        match definition {
            Definition::Variable(variable) => {
                self.variables.push((unit, variable));
                Symbol::Variable(self.variables.len() as u32 - 1)
            }
            Definition::Function(function) => {
                self.functions.push((unit, function));
                Symbol::Function(self.functions.len() as u32 - 1)
            }
        }
    }

    /// Returns each unit's names.
    fn resolve(&mut self, units: &'u [Unit<'t>]) -> Result<Vec<Symbols<'t>>> {
        let (mut shared, mut own) = (Symbols::default(), vec![Symbols::default(); units.len()]);
        for wanted in [
            Linkage::Internal,
            Linkage::Visible,
            Linkage::Weak,
            Linkage::Common,
        ] {
            for (index, unit) in units.iter().enumerate() {
                for (name, linkage, definition) in names(unit) {
                    let Some(definition) = definition.filter(|_| linkage == wanted) else {
                        continue;
                    };
                    let table = if linkage == Linkage::Internal {
                        &mut own[index]
                    } else {
                        &mut shared
                    };
                    if !table.contains_key(name) {
                        table.insert(name, self.keep(index, definition));
                    } else if !matches!(linkage, Linkage::Weak | Linkage::Common) {
                        bail!("multiple definitions of `{name}`");
                    }
                }
            }
        }
        for (unit, own) in units.iter().zip(&mut own) {
            let visible: FxHashSet<_> = names(unit)
                .filter(|name| name.1 != Linkage::Internal)
                .map(|name| name.0)
                .collect();
            for &(alias, target) in &unit.aliases {
                let symbol = *own.get(target).or(shared.get(target)).with_context(|| {
                    format!("the alias `{alias}` stands for `{target}`, which is not defined")
                })?;
                let table = if visible.contains(alias) {
                    &mut shared
                } else {
                    &mut *own
                };
                table.entry(alias).or_insert(symbol);
            }
        }
        for (unit, own) in units.iter().zip(&mut own) {
            for (name, ..) in names(unit) {
                own.entry(name)
                    .or_insert_with(|| *shared.entry(name).or_insert_with(|| self.external(name)));
            }
        }
        Ok(own)
    }

    fn external(&mut self, name: &'t str) -> Symbol<'t> {
        self.externals.push(name);
        if !library::has(name) {
            return Symbol::Undefined(name);
        }
        self.library.push(name);
        Symbol::Function((self.functions.len() + self.library.len()) as u32 - 1)
    }
}

impl Program {
    /// An undefined name is no error here, since one unit alone has many. See `external_uses`.
    pub(crate) fn link(units: &[Unit<'_>], placement: &mut impl Placement) -> Result<Self> {
        let mut kept = Kept::default();
        let symbols = kept.resolve(units)?;
        let mut program = Self {
            code_address: placement.code(),
            externals: kept.externals.iter().map(|name| name.to_string()).collect(),
            ..Self::default()
        };
        for (_, variable) in &kept.variables {
            program.variables.push(Variable {
                name: variable.name.to_owned(),
                linkage: variable.linkage,
                space: variable.space,
                address: placement.variable(variable)?,
                bytes: variable.bytes,
                contents: Vec::new(),
            });
        }
        let mut uses = Uses::default();
        for (index, (unit, variable)) in kept.variables.iter().enumerate() {
            let mut used = Vec::new();
            program.variables[index].contents =
                program.contents(variable, &symbols[*unit], &mut used)?;
            uses.of_variables.push(used);
        }
        let files: Vec<_> = units.iter().map(Decoder::files).collect();
        let hides_scalars = Vec::from_iter(units.iter().map(decode::hides_scalars));
        for (index, (unit, function)) in (0..).zip(&kept.functions) {
            let locals = &units[*unit].locals;
            let decoder = Decoder::new(&mut program, &symbols[*unit], &files[*unit], locals);
            uses.of_functions.push(decoder.function(function)?);
            program.functions[index as usize].hides_scalars = hides_scalars[*unit];
        }
        kept.library
            .iter()
            .for_each(|name| library::define(name, &mut program));
        let entries = program
            .functions
            .iter()
            .map(|own| (own.entry, own.name.clone()));
        program.source.functions = entries.collect();

        ensure!(
            program.code.len() <= MAX_INSTRUCTIONS as usize,
            "the program is past the limit of {MAX_INSTRUCTIONS} instructions"
        );

        program.external_uses = uses.of_externals(&program);
        uses.describe_kernels(&mut program);
        Ok(program)
    }

    pub(super) fn address(&self, symbol: Symbol<'_>) -> u64 {
        match symbol {
            Symbol::Variable(index) => self.variables[index as usize].address,
            Symbol::Function(index) => self.address_of(index),
            Symbol::Undefined(_) => 0,
        }
    }

    fn contents<'t>(
        &self,
        variable: &ptx::Variable<'t>,
        symbols: &Symbols<'t>,
        used: &mut Vec<Symbol<'t>>,
    ) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        for &Datum { value, shift, .. } in &variable.initializer {
            let word = match value {
                Value::Name(name, offset) => symbols.get(name).map(|symbol| {
                    used.push(*symbol);
                    self.address(*symbol).wrapping_add_signed(offset)
                }),
                _ => value.literal(variable.element),
            };
            let word = word.ok_or_else(|| {
                anyhow!(
                    "line {}: the initializer of `{}` has an undeclared name",
                    variable.line,
                    variable.name
                )
            })?;
            bytes.extend(&(word >> shift).to_le_bytes()[..variable.element.bytes() as usize]);
        }
        Ok(bytes)
    }
}
