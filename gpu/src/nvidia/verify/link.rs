//! The rules for units that are linked together.

use anyhow::{Result, anyhow, ensure};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Declared, Rules, constant_memory, have_same_prototype};
use crate::{
    model::{Runtime, demangle},
    nvidia::{
        architecture::DEFAULT_SHARED_BYTES,
        program::Program,
        ptx::{self, Linkage, Operand, Space, Unit, Variable},
        toolkit::LIBDEVICE_MARK,
    },
};

pub(crate) fn link(units: &[Unit<'_>], program: &Program, rules: Rules) -> Result<()> {
    compare_declarations(units)?;
    find_undefined(units, program, rules)?;
    let mut seen = FxHashSet::default();
    let variables = units.iter().flat_map(|unit| &unit.variables);
    let kept = variables.filter(|own| match own.linkage {
        Linkage::Extern => false,
        Linkage::Internal => true,
        _ => seen.insert(own.name),
    });
    constant_memory(kept).map_err(|message| anyhow!(message))?;
    for kernel in program.functions.iter().filter(|own| own.is_kernel) {
        ensure!(
            kernel.shared_bytes <= DEFAULT_SHARED_BYTES,
            "the shared variables of the kernel `{}` take {} bytes, and a block has {DEFAULT_SHARED_BYTES} for them",
            demangle(&kernel.name),
            kernel.shared_bytes
        );
    }
    Ok(())
}

/// The names that a unit's instructions and initializers have.
fn mentioned<'t>(unit: &Unit<'t>) -> FxHashSet<&'t str> {
    let bodies = unit.functions.iter().flat_map(|function| &function.body);
    let operands = bodies
        .flat_map(|body| ptx::instructions(body))
        .flat_map(|own| &own.operands);
    let in_code = operands.filter_map(|operand| match operand {
        Operand::Value(value) => Some(*value),
        _ => None,
    });
    let data = unit.variables.iter().flat_map(|own| &own.initializer);
    in_code
        .chain(data.map(|datum| datum.value))
        .filter_map(|value| value.name())
        .collect()
}

/// The linker tells integers from floats and from arrays, but not by their signs.
fn is_passed_alike(one: &Variable<'_>, other: &Variable<'_>) -> bool {
    let shape = |own: &Variable<'_>| (own.bytes, own.is_array, own.element.is_float());
    shape(one) == shape(other)
}

fn compare_declarations(units: &[Unit<'_>]) -> Result<()> {
    let mut known = FxHashMap::<&str, Declared<'_, '_>>::default();
    for unit in units.iter().filter(|_| units.len() > 1) {
        let used = mentioned(unit);
        let variables = unit
            .variables
            .iter()
            .map(|own| (own.name, own.linkage, Declared::Variable(own)));
        let functions = unit
            .functions
            .iter()
            .filter(|own| own.body.is_some() || used.contains(own.name));
        let functions = functions.map(|own| (own.name, own.linkage, Declared::Function(own)));
        for (name, _, declared) in variables
            .chain(functions)
            .filter(|own| own.1 != Linkage::Internal)
        {
            let difference = match (known.insert(name, declared), declared) {
                (None, _) => continue,
                (Some(Declared::Function(earlier)), Declared::Function(later)) => {
                    (!have_same_prototype([earlier, later], is_passed_alike))
                        .then_some("prototypes")
                }
                (Some(Declared::Variable(earlier)), Declared::Variable(later))
                    if earlier.space == later.space =>
                {
                    let is_open =
                        |own: &Variable<'_>| own.bytes == 0 || own.linkage == Linkage::Common;
                    (earlier.bytes != later.bytes && !is_open(earlier) && !is_open(later))
                        .then_some("sizes")
                }
                _ => Some("state spaces"),
            };
            if let Some(what) = difference {
                return Err(anyhow!(
                    "two units have different {what} for `{}`",
                    demangle(name)
                ));
            }
        }
    }
    Ok(())
}

fn find_undefined(units: &[Unit<'_>], program: &Program, rules: Rules) -> Result<()> {
    // The simulator has libdevice's functions, but a real link has only those that the compiler added.
    let has_libdevice = program
        .variables
        .iter()
        .any(|own| own.name.starts_with(LIBDEVICE_MARK));
    let missing = program.external_uses.iter().filter(|own| {
        let is_supplied = own.is_simulated && (has_libdevice || !own.name.starts_with("__nv_"));
        !is_supplied && (own.is_reached || rules == Rules::ForDebugging)
    });
    let mut lines = Vec::from_iter(missing.map(|own| {
        let (name, user) = (demangle(&own.name), demangle(&own.user));
        let is_runtimes = ["__kmpc_", "omp", "_Fortran"]
            .iter()
            .any(|start| name.starts_with(start));
        if name.starts_with("__nv_") && has_libdevice {
            format!("offgpu does not simulate libdevice's `{name}`, which `{user}` calls")
        } else if is_runtimes && program.runtime() == Some(Runtime::StandIn) {
            format!(
                "undefined reference to `{name}` in `{user}`; {} lacks it",
                Runtime::StandIn
            )
        } else if own.is_reached {
            format!("undefined reference to `{name}` in `{user}`")
        } else {
            format!("undefined reference to `{name}` in `{user}`, which a link with -g keeps")
        }
    }));
    // The declaration of a variable counts even if nothing uses it.
    let externals = FxHashSet::from_iter(program.externals.iter().map(String::as_str));
    let declared = units.iter().flat_map(|unit| &unit.variables);
    for variable in
        declared.filter(|own| own.space != Space::Shared && externals.contains(own.name))
    {
        let start = format!("undefined reference to `{}`", demangle(variable.name));
        if !lines.iter().any(|line| line.starts_with(&start)) {
            lines.push(start);
        }
    }
    if lines.iter().any(|line| line.contains("`omp_lib")) {
        lines.retain(|line| !line.contains("`omp_lib"));
        lines.push("undefined reference to the constants of `omp_lib`, which flang 22 declares at -O0; write `use omp_lib, only: …`, or use -O1 or flang 23".into());
    }
    ensure!(lines.is_empty(), "{}", lines.join("\n"));
    Ok(())
}
