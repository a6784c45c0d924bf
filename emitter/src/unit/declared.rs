//! Reads which symbols `declare target` covers, and removes the markers and annotations that show
//! it.

use std::collections::{HashMap, HashSet};

use super::{Unit, names};
use crate::{
    directive::{Listing, Side, marker},
    entries::{RegionKey, VariableKind},
    error::{Location, Result},
    ir::{Call, Definitions, Module, Operand, text},
};

const ANNOTATIONS: &str = "llvm.global.annotations";

#[derive(Clone, Debug)]
pub(crate) struct Declared {
    pub(crate) listing: Listing,
    pub(crate) side: Side,
    pub(crate) indirect: bool,
    /// Its unmangled name and its first declaration.
    pub(crate) origin: RegionKey,
    /// The location of its directive.
    pub(crate) location: Location,
}

impl Declared {
    pub(crate) fn kind(&self) -> VariableKind {
        if self.listing == Listing::Link {
            VariableKind::Link
        } else {
            VariableKind::To
        }
    }
}

/// A symbol that a directive covers.
struct Named {
    directive: usize,
    symbol: String,
    /// The line of its definition, which is known only in a block.
    line: Option<u32>,
}

pub(super) fn read(unit: &mut Unit) -> Result<()> {
    let mut named = take_annotated(&mut unit.module);
    named.extend(take_listed(unit)?);
    // If blocks nest, the innermost applies, and it has the greatest index.
    named.sort_by_key(|named| named.directive);
    let mut namesakes = HashMap::<_, HashSet<_>>::new();
    for Named { symbol, .. } in &named {
        namesakes
            .entry(names::source_name(symbol))
            .or_default()
            .insert(symbol.clone());
    }
    for named in named {
        let overloaded = namesakes[&names::source_name(&named.symbol)].len() > 1;
        declare(unit, named, overloaded)?;
    }
    let mut next = 0;
    while let Some((symbol, declared)) = unit
        .declared
        .get_index(next)
        .filter(|_| unit.abi.implicit_variables)
    {
        next += 1;
        let template = Declared {
            indirect: false,
            ..declared.clone()
        };
        for variable in named_by_initializer(unit, symbol)
            .into_iter()
            .filter(|_| template.listing == Listing::To)
        {
            let origin = origin(unit, &variable, None)?.unwrap_or(template.origin.clone());
            unit.declared.entry(variable).or_insert(Declared {
                origin,
                ..template.clone()
            });
        }
    }
    Ok(())
}

fn origin(unit: &Unit, symbol: &str, directive: Option<usize>) -> Result<Option<RegionKey>> {
    let (scope, name) = names::source_name(symbol);
    let directive = directive.map(|index| &unit.program.declarations[index]);
    Ok(unit
        .program
        .first_declaration(&scope, &name, directive)?
        .map(|place| place.key(name)))
}

fn declare(unit: &mut Unit, named: Named, overloaded: bool) -> Result<()> {
    let Named {
        directive: index,
        symbol,
        line,
    } = named;
    let directive = &unit.program.declarations[index];
    match directive.listing {
        Listing::Allocated(space) => _ = unit.allocated.insert(symbol, space),
        _ if !is_nameable(&symbol) && unit.module.globals.contains_key(&symbol) => {}
        // A constant instance of a variable template is captured by each region that uses it.
        _ if unit
            .module
            .globals
            .get(&symbol)
            .is_some_and(|global| global.constant)
            && names::is_template_instance(&symbol) => {}
        listing => {
            let is_function = unit.module.functions.contains_key(&symbol);
            // No pointer can lead to a constructor or destructor.
            let indirect = directive.indirect && is_function && !names::is_structor(&symbol);
            let mut origin = origin(unit, &symbol, Some(index))?.unwrap_or_default();
            let operator = is_function && names::is_operator(&symbol);
            if operator {
                origin.parent.clear();
            }
            // An operator or an overloaded function cannot be found by its name alone.
            origin.line = line
                .filter(|_| is_function && (operator || overloaded))
                .unwrap_or(origin.line);
            unit.declared.insert(
                symbol,
                Declared {
                    listing,
                    side: directive.side,
                    indirect,
                    origin,
                    location: directive.location.clone(),
                },
            );
        }
    }
    Ok(())
}

/// Whether a global is a variable at namespace or class scope, and not a local static, guard,
/// vtable, temporary or literal.
pub(super) fn is_nameable(symbol: &str) -> bool {
    !symbol.contains('.')
        && !["_ZZ", "_ZG", "_ZT", "__dso_handle"]
            .iter()
            .any(|prefix| symbol.starts_with(prefix))
}

/// The variables that a variable's constant or dynamic initializer names.
fn named_by_initializer(unit: &Unit, symbol: &str) -> Vec<String> {
    let constant = unit
        .module
        .globals
        .get(symbol)
        .and_then(|global| global.initializer.as_ref());
    let dynamic = unit
        .initializers
        .iter()
        .filter(|initializer| initializer.variable == symbol);
    let lines = dynamic.flat_map(|initializer| &unit.module.functions[&initializer.function].body);
    let named = constant
        .into_iter()
        .chain(lines)
        .flat_map(|line| text::symbols(line));
    named
        .filter(|name| is_nameable(name) && unit.module.globals.contains_key(&**name))
        .map(String::from)
        .collect()
}

/// The symbols that blocks annotated.
fn take_annotated(module: &mut Module) -> Vec<Named> {
    let (mut ours, mut others, mut strings) = (Vec::new(), Vec::new(), HashSet::new());
    for annotation in module.array(ANNOTATIONS) {
        let symbols: Vec<_> = text::symbols(annotation).collect();
        let directive = symbols.get(1).and_then(|string| {
            let text = module.globals.get(&**string)?.initializer.as_ref()?;
            text.strip_prefix("c\"")?
                .strip_prefix(marker::PREFIX)?
                .strip_suffix("\\00\"")?
                .parse()
                .ok()
        });
        match directive {
            Some(directive) => {
                let fields = text::split_bracket(text::split_type(annotation).1)
                    .map(|(fields, _)| text::list(fields));
                let line =
                    fields.and_then(|fields| Operand::parse(fields.get(3)?).value.parse().ok());
                let symbol = symbols[0].to_string();
                ours.extend((!symbol.contains(marker::PREFIX)).then_some(Named {
                    directive,
                    symbol,
                    line,
                }));
                strings.extend(symbols[1..].iter().map(ToString::to_string));
            }
            None => others.push(annotation.to_owned()),
        }
    }
    module.set_array(ANNOTATIONS, &others);
    if !strings.is_empty() {
        module
            .used_symbols()
            .for_each(|used| _ = strings.remove(&*used));
        module.globals.retain(|name, _| !strings.contains(name));
    }
    ours
}

/// The symbols that lists named.
fn take_listed(unit: &mut Unit) -> Result<Vec<Named>> {
    let mut listed = Vec::new();
    let is_list = |name: &str| name.contains(marker::LIST);
    let is_marker = |line: &String| Call::to(marker::DECLARE, line).is_some();
    for function in unit
        .module
        .functions
        .values_mut()
        .filter(|function| function.body.iter().any(is_marker))
    {
        let definitions = Definitions::of(&function.body);
        for call in function
            .body
            .iter()
            .filter_map(|line| Call::to(marker::DECLARE, line))
        {
            let (index, item) = (
                call.integer(0).unwrap_or_default() as usize,
                call.arguments[1],
            );
            // The address of a reference is read from the variable.
            let value = definitions
                .get(item.value)
                .and_then(|load| load.accessed())
                .unwrap_or(item.value);
            let refusal = || {
                unit.program.declarations[index]
                    .location
                    .unsupported("a thread-local or virtual item in 'declare target'")
            };
            let symbol = Operand { value, ..item }
                .symbol()
                .ok_or_else(refusal)?
                .into();
            listed.push(Named {
                directive: index,
                symbol,
                line: None,
            });
        }
        function.body.retain(|line| !is_marker(line));
    }
    unit.module.functions.retain(|name, _| !is_list(name));
    unit.module.aliases.retain(|name, _| !is_list(name));
    unit.module.comdats.retain(|name, _| !is_list(name));
    for used in ["llvm.used", "llvm.compiler.used"] {
        let kept = unit
            .module
            .array(used)
            .into_iter()
            .filter(|element| !element.contains(marker::PREFIX));
        unit.module
            .set_array(used, &kept.map(String::from).collect::<Vec<_>>());
    }
    Ok(listed)
}
