//! Rejects the PTX that NVIDIA's `ptxas` and `nvlink` reject.
//!
//! The rules were found by asking release 12.9 of those tools, which the tests go on doing. This file
//! has those for a unit's directives and declarations.

mod body;
mod forms;
mod link;
mod operand;

use rustc_hash::FxHashMap;

pub(crate) use link::link;

use super::{
    Architecture,
    architecture::CONSTANT_BYTES,
    ptx::{Error, Function, Kind, Linkage, Result, Space, Unit, Value, Variable, Version},
};

/// The last version of PTX that has each first digit, from 1 on.
const LAST_VERSIONS: [u32; 8] = [15, 23, 32, 43, 51, 65, 78, 88];

/// What a tool checks, beyond whether offgpu can simulate the PTX.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Rules {
    #[default]
    Usual,
    /// With `-g`, `nvlink` keeps dead functions, so what they call must be defined too.
    ForDebugging,
    /// NVIDIA's own tool has given its verdict.
    None,
}

fn require(holds: bool, line: u32, message: impl FnOnce() -> String) -> Result<()> {
    match holds {
        true => Ok(()),
        false => Err(Error {
            line,
            message: message(),
        }),
    }
}

#[derive(Clone, Copy)]
enum Declared<'u, 't> {
    Variable(&'u Variable<'t>),
    Function(&'u Function<'t>),
}

/// A unit, and the names that it has declared so far.
struct Context<'u, 't> {
    unit: &'u Unit<'t>,
    target: Architecture,
    names: FxHashMap<&'t str, Declared<'u, 't>>,
    fits: FxHashMap<&'t str, std::rc::Rc<[forms::Fit]>>,
}

/// Checks a unit that is compiled for this GPU.
pub(crate) fn unit(unit: &Unit<'_>, device: Architecture) -> Result<()> {
    let mut context = Context {
        unit,
        target: header(unit, device)?,
        names: FxHashMap::default(),
        fits: FxHashMap::default(),
    };
    let mut variables = unit.variables.iter().enumerate().peekable();
    for function in &unit.functions {
        while let Some((_, variable)) =
            variables.next_if(|(index, _)| *index < function.variables_before)
        {
            context.declare_variable(variable)?;
        }
        context.declare_function(function)?;
        body::check(&mut context, function)?;
    }
    variables.try_for_each(|(_, variable)| context.declare_variable(variable))?;
    context.check_aliases()?;
    for function in &unit.functions {
        let name = function.name;
        let is_defined =
            matches!(context.names[name], Declared::Function(own) if own.body.is_some());
        let is_alias = || unit.aliases.iter().any(|(alias, _)| *alias == name);
        let is_drivers = ["malloc", "free", "vprintf", "__assertfail"].contains(&name);
        require(
            is_defined || function.linkage == Linkage::Extern || is_drivers || is_alias(),
            function.line,
            || format!("`{name}` is neither defined nor `.extern`"),
        )?;
    }
    let defined = unit
        .variables
        .iter()
        .filter(|own| own.linkage != Linkage::Extern);
    constant_memory(defined).map_err(|message| Error { line: 1, message })
}

fn header(unit: &Unit<'_>, device: Architecture) -> Result<Architecture> {
    let Version(number) = unit.version;
    let is_known = LAST_VERSIONS
        .iter()
        .any(|last| last / 10 == number / 10 && number <= *last);
    require(is_known, 1, || {
        format!("CUDA 12.9 has no PTX {}", unit.version)
    })?;
    let target = unit.target.first().copied().unwrap_or_default();
    let target: Architecture = target.parse().map_err(|error| Error {
        line: 1,
        message: format!("the target {error}"),
    })?;
    require(unit.version >= target.first_ptx(), 1, || {
        format!(
            "the target {target} needs PTX {}, and this is {}",
            target.first_ptx(),
            unit.version
        )
    })?;
    require(target.compiles_for(device), 1, || {
        format!("PTX for {target} cannot be compiled for {device}")
    })?;
    require(
        unit.has_sections || !unit.target.contains(&"debug"),
        1,
        || "the target says `debug`, and there is no debug information".into(),
    )?;
    Ok(target)
}

/// How many bytes the variables take, if they are laid out in this order.
fn extent<'u, 't: 'u>(variables: impl IntoIterator<Item = &'u Variable<'t>>) -> u64 {
    let place = |end: u64, own: &Variable<'_>| end.next_multiple_of(own.align) + own.bytes;
    variables.into_iter().fold(0, place)
}

fn constant_memory<'u, 't: 'u>(
    variables: impl Iterator<Item = &'u Variable<'t>>,
) -> std::result::Result<(), String> {
    match extent(variables.filter(|own| own.space == Space::Constant)) {
        ..=CONSTANT_BYTES => Ok(()),
        bytes => Err(format!(
            "the constants take {bytes} bytes, and a GPU has {CONSTANT_BYTES} of constant memory"
        )),
    }
}

fn check_name(name: &str, line: u32) -> Result<()> {
    let is_valid = match name.as_bytes() {
        [b'_' | b'$' | b'%'] | [] | [b'0'..=b'9' | b'.', ..] => false,
        [_, rest @ ..] => rest
            .iter()
            .all(|byte| byte.is_ascii_alphanumeric() || b"_$".contains(byte)),
    };
    require(is_valid, line, || {
        format!("`{name:.80}` is not a valid name in PTX")
    })
}

/// The rules for a variable in any scope.
fn check_variable(variable: &Variable<'_>) -> Result<()> {
    let Variable {
        name,
        line,
        space,
        linkage,
        ..
    } = *variable;
    check_name(name, line)?;
    let may_be_initialized = matches!(space, Space::Global | Space::Constant)
        && linkage != Linkage::Extern
        && variable.type_name != "f16";
    for (holds, problem) in [
        (
            variable.bytes > 0 || linkage == Linkage::Extern,
            "has no size",
        ),
        (
            variable.initializer.is_empty() || may_be_initialized,
            "cannot have an initial value",
        ),
        (
            variable.element.kind != Kind::Predicate || space == Space::Register,
            "is a predicate outside a register",
        ),
        (
            !variable.is_array || space != Space::Register,
            "is an array of registers",
        ),
        (
            linkage != Linkage::Common || space == Space::Global,
            "is `.common` outside global memory",
        ),
    ] {
        require(holds, line, || format!("`{name}` {problem}"))?;
    }
    Ok(())
}

fn is_same_type(one: &Variable<'_>, other: &Variable<'_>) -> bool {
    (one.type_name, one.is_array, one.bytes) == (other.type_name, other.is_array, other.bytes)
}

fn have_same_prototype(
    functions: [&Function<'_>; 2],
    agree: impl Fn(&Variable<'_>, &Variable<'_>) -> bool,
) -> bool {
    let [one, other] = functions;
    let lists = [
        (&one.results, &other.results),
        (&one.parameters, &other.parameters),
    ];
    one.is_kernel == other.is_kernel
        && lists.into_iter().all(|(one, other)| {
            one.len() == other.len() && one.iter().zip(other).all(|(one, other)| agree(one, other))
        })
}

impl<'u, 't> Context<'u, 't> {
    fn declare_variable(&mut self, variable: &'u Variable<'t>) -> Result<()> {
        let Variable { name, line, .. } = *variable;
        check_variable(variable)?;
        for datum in &variable.initializer {
            self.check_datum(variable, datum.value, datum.is_masked)?;
        }
        let is_consistent = match self.names.insert(name, Declared::Variable(variable)) {
            None => true,
            Some(Declared::Variable(earlier)) => {
                let linkages = [earlier.linkage, variable.linkage];
                let is_open = earlier.bytes == 0 || variable.bytes == 0;
                linkages.contains(&Linkage::Extern)
                    && !linkages.contains(&Linkage::Internal)
                    && earlier.space == variable.space
                    && (is_open || is_same_type(earlier, variable))
            }
            Some(Declared::Function(_)) => false,
        };
        require(is_consistent, line, || {
            format!("`{name}` conflicts with its earlier declaration")
        })
    }

    fn check_datum(
        &self,
        variable: &Variable<'t>,
        value: Value<'t>,
        is_masked: bool,
    ) -> Result<()> {
        let Variable {
            name,
            line,
            element,
            ..
        } = *variable;
        let is_typed = match value {
            Value::Name(used, _) => {
                let is_addressable = match self.names.get(used) {
                    Some(Declared::Variable(own)) => own.space != Space::Shared,
                    Some(Declared::Function(_)) => true,
                    None => {
                        return require(false, line, || {
                            format!(
                                "the initializer of `{name}` names `{used}` before it is declared"
                            )
                        });
                    }
                };
                require(is_addressable, line, || {
                    format!(
                        "the initializer of `{name}` has the address of the shared variable `{used}`"
                    )
                })?;
                element.is_integer() && (element.bits >= 32 || is_masked)
            }
            _ => operand::takes_literal(variable.type_name, value),
        };
        require(is_typed, line, || {
            format!("the initializer of `{name}` has the wrong type")
        })
    }

    fn declare_function(&mut self, function: &'u Function<'t>) -> Result<()> {
        let Function {
            name,
            line,
            linkage,
            ..
        } = *function;
        check_name(name, line)?;
        let is_consistent = match self.names.insert(name, Declared::Function(function)) {
            None => true,
            Some(Declared::Function(earlier)) => {
                let agree = |one: &Variable<'_>, other: &Variable<'_>| {
                    is_same_type(one, other) && one.align == other.align
                };
                earlier.body.is_none()
                    && (earlier.linkage == linkage
                        || linkage == Linkage::Internal && earlier.linkage != Linkage::Extern)
                    && have_same_prototype([earlier, function], agree)
            }
            Some(Declared::Variable(_)) => false,
        };
        let mut passed = function.results.iter().chain(&function.parameters);
        let is_narrow = |own: &Variable<'_>| {
            !own.is_array && own.element.bits < 32 && own.type_name.starts_with(['u', 's', 'p'])
        };
        let bounds = [function.max_threads, function.required_threads];
        for (holds, problem) in [
            (is_consistent, "conflicts with its earlier declaration"),
            (
                function.body.is_none() || linkage != Linkage::Extern,
                "is `.extern` and has a body",
            ),
            (
                function.results.is_empty() || !function.never_returns && !function.is_kernel,
                "cannot have a result",
            ),
            (
                function.is_kernel || function.body.is_none() || !passed.any(is_narrow),
                "has an integer parameter of less than 32 bits",
            ),
            (
                function.is_kernel || bounds == [None; 2],
                "is no kernel, and has a number of threads",
            ),
            (bounds.contains(&None), "has both `.maxntid` and `.reqntid`"),
            (
                bounds.iter().flatten().all(|sizes| !sizes.contains(&0)),
                "allows no threads",
            ),
        ] {
            require(holds, line, || format!("`{name}` {problem}"))?;
        }
        let (bytes, most) = (
            extent(&function.parameters),
            self.target.parameter_bytes(self.unit.version),
        );
        require(!function.is_kernel || bytes <= most, line, || {
            format!(
                "the parameters of `{name}` take {bytes} bytes, and a kernel for {} in PTX {} may have {most}",
                self.target, self.unit.version
            )
        })
    }

    fn check_aliases(&self) -> Result<()> {
        for (alias, target) in &self.unit.aliases {
            let is_valid = match [alias, target].map(|name| self.names.get(name)) {
                [
                    Some(Declared::Function(alias)),
                    Some(Declared::Function(target)),
                ] => {
                    alias.body.is_none()
                        && target.body.is_some()
                        && target.linkage != Linkage::Weak
                        && !target.is_kernel
                        && have_same_prototype([alias, target], is_same_type)
                }
                _ => false,
            };
            require(is_valid && self.unit.version >= Version(63), 1, || {
                format!(
                    "`{alias}` cannot be an alias of `{target}`: that needs PTX 6.3, the same prototype, and a definition that is neither weak nor a kernel"
                )
            })?;
        }
        Ok(())
    }
}
