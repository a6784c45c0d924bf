//! The rules that judge a call's map slots: `map-bounds`, `member-bounds`, `attach-base` and
//! `unclosed-data`.

use rustc_hash::FxHashMap;

use super::{Fault, Modules, SourceFiles, fault::is_reference, source::words};
use crate::{
    contract::{MapSlot, RuntimeCall, Site},
    ir::{
        self, Module, Type,
        symbolic::{Place, Term},
    },
    model::{AuditRule, Language},
};

const REPORT_IT: &str =
    "if the clause is right, the compiler is at fault: `offcheck export` writes the report";

pub(super) fn all(
    modules: &Modules<'_, '_>,
    source: &SourceFiles<'_>,
    language: Language,
) -> Vec<Fault> {
    // After the optimizer, a stack slot is no longer one variable.
    if modules.optimized {
        let title = "unchecked: the addresses in map slots";
        let note =
            Fault::unchecked(AuditRule::MapBounds, "", title).evidence("the modules are optimized");
        return Vec::from_iter(modules.calls.first().map(|_| note));
    }
    let mut faults = Vec::new();
    for call in modules.calls {
        let slots = call.slots.as_deref().unwrap_or_default();
        let mut attached = FxHashMap::default();
        // The end of a region repeats the slots of its begin.
        for (index, slot) in slots
            .iter()
            .enumerate()
            .filter(|_| !call.has_partner || call.site != Site::Data("end"))
        {
            let found = stride(slot)
                .or_else(|| bounds(modules.host, slot))
                .or_else(|| member(&slots[..index], slot, language))
                .or_else(|| attachment(modules.host, slot))
                .or_else(|| second_attachment(call, slot, &mut attached));
            faults.extend(found.map(|fault| {
                let evidence = format!("{}\nslot {} is {}", fault.evidence, index + 1, slot.text);
                at(call, fault.evidence(evidence))
            }));
        }
        faults.extend(unclosed(call, source).map(|fault| at(call, fault)));
    }
    faults
}

/// Places a fault at its region, or else in the function of its data operation.
fn at(call: &RuntimeCall<'_>, fault: Fault) -> Fault {
    match call.site {
        Site::Launch(id) => {
            let id = ir::stem(id.unwrap_or_default()).trim_start_matches('.');
            fault.of(id.trim_end_matches(".region_id"))
        }
        Site::Data(operation) => Fault {
            about: format!(
                "{operation} {} in {}",
                call.number,
                ir::demangle(call.function)
            ),
            ..fault.of(call.function)
        },
    }
}

/// The base of a `link` variable's slots is its reference pointer.
fn is_linked(slot: &MapSlot<'_>) -> bool {
    slot.base_global.is_some_and(is_reference)
}

fn stride(slot: &MapSlot<'_>) -> Option<Fault> {
    let error = slot.stride_error.filter(|error| *error != 0)?;
    Some(
        Fault::new(
            AuditRule::MapBounds,
            "",
            "a strided update starts at the wrong element",
        )
        .evidence(format!(
            "its offsets times its strides lead {error} bytes past the section's first element"
        ))
        .effect("the update copies other elements than the clause names")
        .fix("start the section at index 0 of a pointer to its first element, or use release 23"),
    )
}

fn bounds(module: &Module<'_>, slot: &MapSlot<'_>) -> Option<Fault> {
    let ty = slot.ty?;
    let indirect = ty.has("ptr-and-obj") || is_linked(slot);
    if ty.has("literal") || ty.has("attach") {
        return None;
    }
    let [base, start] = &slot.places;
    let start = start.as_ref()?;
    let bytes = i64::try_from(module.size_of(&start.ty)?).ok()?;
    let end = start
        .offset
        .saturating_add(slot.size.and_then(Term::number).unwrap_or(0));
    let evidence = match base.as_ref().filter(|_| !indirect) {
        Some(base) if base.start != start.start => {
            "its start is in another variable than its base".to_owned()
        }
        _ if start.offset < 0 || end > bytes => {
            format!(
                "it maps bytes {} to {end} of a variable of {bytes} bytes",
                start.offset
            )
        }
        _ => return None,
    };
    Some(
        Fault::new(AuditRule::MapBounds, "", "a map slot reaches outside its variable")
            .evidence(evidence)
            .effect("the runtime copies memory that belongs to something else, or the kernel gets a wrong address")
            .fix("check the section's bounds; if they are right, the compiler is at fault"),
    )
}

fn member(earlier: &[MapSlot<'_>], slot: &MapSlot<'_>, language: Language) -> Option<Fault> {
    let ty = slot.ty?;
    let number = ty.parent()? + 1;
    // flang makes what lies in a pointer's target a member of the pointer's descriptor.
    // From release 23 on, the target has a slot that is no member.
    let is_attached = |other: &MapSlot<'_>| {
        other.ty.is_some_and(|own| match own.parent() {
            None => other.base == slot.base,
            parent => own.has("ptr-and-obj") && parent == ty.parent(),
        })
    };
    let maps_target = |other: &MapSlot<'_>| {
        language == Language::Fortran
            && is_attached(other)
            && other.size.is_some_and(|size| size.number().is_none())
    };
    let evidence = match earlier.get(number - 1) {
        None => format!("its parent, slot {number}, does not come before it"),
        // A closure's captures name the closure as their base.
        Some(_) if ty.has("literal") => return None,
        Some(_) if slot.is_apart_from_parent && earlier.iter().any(maps_target) => return None,
        Some(parent) => {
            // With `ptr-and-obj`, the member is the pointer, and not what that points to.
            let (own, size) = match ty.has("ptr-and-obj") {
                true => (slot.base?, 1),
                false => (slot.start?, slot.size?.number().unwrap_or(0)),
            };
            let bytes = parent.size?.number().unwrap_or(i64::MAX);
            let is_outside = |offset: i64| offset < 0 || offset.saturating_add(size) > bytes;
            if !own
                .minus(parent.start?)
                .map_or(slot.is_apart_from_parent, is_outside)
            {
                return None;
            }
            format!("its parent, slot {number}, is {}", parent.text)
        }
    };
    Some(
        Fault::new(AuditRule::MemberBounds, "", "a member's slot is outside its parent's")
            .evidence(evidence)
            .effect("the runtime takes the member to be allocated with its parent: it is not copied, or the program aborts")
            .fix("map the whole object that holds the member, or use a later release"),
    )
}

fn attachment(module: &Module<'_>, slot: &MapSlot<'_>) -> Option<Fault> {
    slot.ty
        .filter(|ty| (ty.has("attach") || ty.has("ptr-and-obj")) && !ty.has("literal"))?;
    let evidence = match &slot.places[0] {
        _ if slot.base?.number().is_some() => "its base is a constant",
        _ if slot.base == slot.start => {
            "its base is the data, and not the address of a pointer to it"
        }
        Some(place) if !may_hold_pointer(module, place) => "its base is no pointer's address",
        _ => return None,
    };
    Some(
        Fault::new(AuditRule::AttachBase, "", "a slot attaches data to something that is no pointer")
            .evidence(evidence)
            .effect("the runtime overwrites data with a device address, and the real pointer stays the host's")
            .fix(REPORT_IT),
    )
}

/// `attached` has the first slot that attaches each pointer.
fn second_attachment<'s, 'a>(
    call: &RuntimeCall<'_>,
    slot: &'s MapSlot<'a>,
    attached: &mut FxHashMap<Term, &'s MapSlot<'a>>,
) -> Option<Fault> {
    let allocates = matches!(call.site, Site::Launch(_) | Site::Data("begin")) && !is_linked(slot);
    slot.ty
        .filter(|ty| allocates && ty.has("ptr-and-obj") && !ty.has("literal"))?;
    let first = *attached.entry(slot.base?).or_insert(slot);
    let offset = slot.start?.minus(first.start?)?;
    let (size, allocated) = (slot.size?.number()?, first.size?.number()?);
    (size > 0 && allocated > 0 && (offset >= allocated || offset.saturating_add(size) <= 0)).then(|| {
        Fault::new(AuditRule::AttachBase, "", "one pointer is attached to two allocations")
            .evidence(format!("an earlier slot is {}", first.text))
            .effect("the pointer leads to only one of them, so the kernel reads and writes outside the other")
            .fix("map the whole object that the pointer leads to, or use release 22")
    })
}

fn may_hold_pointer(module: &Module<'_>, place: &Place<'_>) -> bool {
    let (mut ty, mut offset) = (&place.ty, place.offset);
    loop {
        match (ty, module.resolve(ty)) {
            // A union has the type of one member, and storage without a type is an array of bytes.
            (Type::Named(name), _) if name.starts_with("union.") => return true,
            (_, Type::Array(_, element)) if **element == Type::Integer(8) => return true,
            (_, Type::Array(_, element)) => {
                let size = module
                    .size_of(element)
                    .and_then(|size| i64::try_from(size).ok());
                (ty, offset) = (element, offset.rem_euclid(size.unwrap_or(1).max(1)));
            }
            (_, Type::Struct { fields, .. }) => {
                let fields = (0..fields.len() as i64).filter_map(|index| module.element(ty, index));
                match fields.take_while(|(start, _)| *start <= offset).last() {
                    Some((start, field)) => (ty, offset) = (field, offset - start),
                    None => return true,
                }
            }
            (_, Type::Pointer(_)) => return offset == 0,
            (_, Type::Integer(_) | Type::Float(..)) => return false,
            _ => return true,
        }
    }
}

fn unclosed(call: &RuntimeCall<'_>, source: &SourceFiles<'_>) -> Option<Fault> {
    let evidence = match &call.left_open {
        _ if call.site != Site::Data("begin") => return None,
        Some(condition) => format!("its end is not made when {condition}"),
        None if call.has_partner => return None,
        // `target enter data` is a begin too, and the IR does not tell the two apart. A compiler
        // may also turn an `iterator` into one.
        None => {
            let is_enter = |line: &String| {
                words(line).any(|word| word.eq_ignore_ascii_case("enter") || word == "iterator")
            };
            let mut types = call.slots.iter().flatten().filter_map(|slot| slot.ty);
            let is_region = types.any(|ty| ty.has("return"))
                || source.is_readable_for(AuditRule::UnclosedData)
                    && !source.lines().flatten().any(is_enter);
            is_region.then(|| "no end is given the same arrays".to_owned())?
        }
    };
    Some(
        Fault::new(
            AuditRule::UnclosedData,
            "",
            "a data region begins and does not end",
        )
        .evidence(evidence)
        .effect(
            "its results are not copied back, and later regions see the stale copy on the device",
        )
        .fix(REPORT_IT),
    )
}
