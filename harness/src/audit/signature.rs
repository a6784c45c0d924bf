//! The rules `kernel-parameters` and `debug-signature`, which check a region's parameter lists.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::{Fault, Modules};
use crate::{
    contract::{self, RuntimeCall, Site},
    ir::{self, Function, Parameter, Type},
    model::{AuditRule, KernelName},
};

/// Where a release puts the pointer that the runtime adds to a kernel's arguments.
#[derive(Clone, Copy, PartialEq, Eq)]
enum DynPtr {
    Absent,
    /// In the kernel alone.
    First,
    /// In the kernel, the fallback and the launch alike.
    Last,
}

impl DynPtr {
    fn of(
        modules: &Modules<'_, '_>,
        kernel: &Function<'_>,
        launch: Option<&RuntimeCall<'_>>,
    ) -> Self {
        let environment = format!("{}_kernel_environment", kernel.symbol.name);
        match launch.and_then(|launch| launch.version) {
            Some(..=1) => Self::Absent,
            Some(3) => Self::First,
            Some(5..) => Self::Last,
            // Releases 16 and 18 share version 2, and flang leaves some kernels unlaunched.
            _ if kernel
                .parameters
                .last()
                .is_some_and(|last| last.name == Some("dyn_ptr"))
                && kernel.parameters.len() > 1 =>
            {
                Self::Last
            }
            _ if leads_with_dyn_ptr(kernel) || modules.device.global(&environment).is_some() => {
                let fallback = modules.host.function(kernel.symbol.name);
                let is_alike = |own: &Function<'_>| own.parameters.len() == kernel.parameters.len();
                match launch.is_none() && fallback.is_some_and(is_alike) {
                    true => Self::Last,
                    false => Self::First,
                }
            }
            _ => Self::Absent,
        }
    }
}

/// Without value names, `dyn_ptr` is recognized by `noalias`, which other parameters have only if
/// the source says `restrict`.
fn leads_with_dyn_ptr(kernel: &Function<'_>) -> bool {
    kernel
        .parameters
        .first()
        .is_some_and(|first| match first.name {
            Some(name) if name != "0" => name == "dyn_ptr",
            _ => first.attributes.contains("noalias"),
        })
}

pub(super) fn parameters(modules: &Modules<'_, '_>) -> Vec<Fault> {
    let mut launches: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for call in modules.calls {
        if let Site::Launch(Some(id)) = call.site {
            launches.entry(id).or_default().push(call);
        }
    }
    // Why some kernels could not be checked in full.
    let mut obstacles = BTreeSet::new();
    let mut check = |kernel: &Function<'_>, name: KernelName<'_>| {
        let launches = launches
            .get(modules.entry(kernel.symbol.name)?.address?)
            .map_or(&[][..], Vec::as_slice);
        let dyn_ptr = DynPtr::of(modules, kernel, launches.first().copied());
        if dyn_ptr == DynPtr::Last && modules.same_architecture() {
            obstacles
                .insert("from release 23 on, a CPU kernel takes one pointer to all its arguments");
            return None;
        }
        let fault = |title, evidence| {
            Fault::new(AuditRule::KernelParameters, kernel.symbol.name, title)
                .evidence(evidence)
                .effect("the kernel takes its arguments for something else: it computes with the wrong data, or crashes")
                .fix("the region must use the same variables, with the same types, in both passes: move code that depends on the device into a function, and give each directive its own line")
        };
        let Some(captures) = kernel
            .parameters
            .get(usize::from(dyn_ptr == DynPtr::First)..)
        else {
            return Some(fault(
                "a kernel lacks the runtime's parameter",
                "this release passes `dyn_ptr` first, and the kernel has no parameter".to_owned(),
            ));
        };
        let fallback = modules
            .host
            .function(kernel.symbol.name)
            .filter(|_| !modules.optimized);
        if modules.optimized {
            obstacles
                .insert("the modules are optimized, so kernels are compared with launches only");
        } else if fallback.is_none() && !name.is_initializer() {
            obstacles.insert("a kernel has no fallback, so it is compared with its launches only");
        }
        if launches.iter().any(|launch| arguments(launch).is_none()) {
            obstacles.insert("the map types of a launch are not constant");
        }
        let passes_captures = !launches.is_empty()
            && launches
                .iter()
                .all(|launch| arguments(launch) == Some(captures.len()));
        let differs = |fallback: &Function<'_>| {
            // flang hands its fallback the loop bounds and clauses that the host has evaluated, before the captures.
            let extra = fallback.parameters.len().saturating_sub(captures.len());
            let (evaluated, rest) = fallback.parameters.split_at(extra);
            let are_values = evaluated
                .iter()
                .all(|own| !matches!(own.ty, Type::Pointer(_)));
            mismatch(
                captures,
                if are_values && passes_captures {
                    rest
                } else {
                    &fallback.parameters
                },
            )
        };
        if let Some(evidence) = fallback.and_then(differs) {
            return Some(fault(
                "a kernel and its host fallback have different parameters",
                evidence,
            ));
        }
        let passed = launches
            .iter()
            .filter_map(|launch| arguments(launch))
            .find(|passed| *passed != captures.len())?;
        Some(fault(
            "a launch does not pass what its kernel takes",
            format!(
                "captured values: the launch passes {passed}, and the kernel takes {}",
                captures.len()
            ),
        ))
    };
    let mut faults: Vec<_> = modules
        .kernels()
        .filter_map(|(kernel, name)| check(kernel, name))
        .collect();
    faults.extend(obstacles.into_iter().map(|obstacle| {
        Fault::unchecked(
            AuditRule::KernelParameters,
            "",
            "unchecked: whether kernels take what the host passes",
        )
        .evidence(obstacle)
    }));
    faults
}

/// How many of a launch's slots become the kernel's arguments.
fn arguments(launch: &RuntimeCall<'_>) -> Option<usize> {
    launch
        .slots
        .as_ref()?
        .iter()
        .map(|slot| Some(usize::from(slot.ty?.has("param"))))
        .sum()
}

fn mismatch(kernel: &[Parameter<'_>], fallback: &[Parameter<'_>]) -> Option<String> {
    if kernel.len() != fallback.len() {
        return Some(format!(
            "the kernel captures ({}), and the fallback ({})",
            list(kernel),
            list(fallback)
        ));
    }
    kernel.iter().zip(fallback).find_map(|(device, host)| {
        let name = host.name.unwrap_or_default();
        match (
            &device.ty,
            &host.ty,
            referenced_bytes(device).zip(referenced_bytes(host)),
        ) {
            (Type::Pointer(_), Type::Pointer(_), Some((there, here))) if there != here => Some(
                format!("`{name}` has {here} bytes on the host, and {there} on the device"),
            ),
            (Type::Pointer(_), Type::Pointer(_), _) => None,
            (there, here, _) => (there != here)
                .then(|| format!("`{name}` is {here} on the host, and {there} on the device")),
        }
    })
}

fn referenced_bytes<'a>(parameter: &Parameter<'a>) -> Option<&'a str> {
    Some(
        parameter
            .attributes
            .split_once("dereferenceable(")?
            .1
            .split_once(')')?
            .0,
    )
}

fn list(parameters: &[Parameter<'_>]) -> String {
    let spelt: Vec<_> = parameters
        .iter()
        .map(|parameter| format!("{} %{}", parameter.ty, parameter.name.unwrap_or_default()))
        .collect();
    spelt.join(", ")
}

/// A subprogram lists the result's type, then one type for each parameter.
pub(super) fn subprograms(modules: &Modules<'_, '_>) -> ir::Result<Vec<Fault>> {
    let mut faults = Vec::new();
    let mut skips_fallback = false;
    for (kernel, _) in modules.kernels() {
        let fallback = modules.fallback(kernel);
        skips_fallback |= modules.optimized
            && fallback.is_some_and(|fallback| fallback.symbol.debug_node().is_some());
        let sides = [
            ("kernel", modules.device, Some(kernel)),
            (
                "fallback",
                modules.host,
                fallback.filter(|_| !modules.optimized),
            ),
        ];
        let mut evidence = Vec::new();
        for (role, module, function) in sides {
            let Some(function) = function else { continue };
            let listed = contract::subprogram_types(module, function)?
                .len()
                .checked_sub(1);
            if let Some(listed) = listed.filter(|listed| *listed != function.parameters.len()) {
                evidence.push(format!(
                    "the {role} takes {}, and its subprogram lists {listed}",
                    function.parameters.len()
                ));
            }
        }
        faults.extend((!evidence.is_empty()).then(|| {
            Fault::new(
                AuditRule::DebugSignature,
                kernel.symbol.name,
                "a region's debug subprogram does not list its parameters",
            )
            .evidence(evidence.join("; "))
            .effect(
                "the program is unaffected, but a debugger may show the region's arguments wrongly",
            )
            .fix("nothing in the source causes it; in a debugger, print the variables by name")
        }));
    }
    faults.extend(skips_fallback.then(|| {
        Fault::unchecked(
            AuditRule::DebugSignature,
            "",
            "unchecked: the debug subprograms of fallbacks",
        )
        .evidence("the modules are optimized")
    }));
    Ok(faults)
}
