//! The rule `entry-row`: entries, the rows of `!omp_offload.info`, and file ids agree.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Fault, Modules};
use crate::{
    ir::{Row, RowKind},
    model::{AuditRule, KernelName},
};

const REBUILD: &str = "build the device module from this very host module; if it was, report it to the compiler's authors";
/// The bits of a variable's flags that tell `link` from `to`.
const LINK: i128 = 1;

/// If a kernel's name differs from an entry's only in the ids, it came from a copy of the file.
pub(super) fn file_ids(modules: &Modules<'_, '_>) -> Vec<Fault> {
    let orphans: FxHashMap<_, _> = modules
        .kernels()
        .filter(|(kernel, _)| modules.entry(kernel.symbol.name).is_none())
        .map(|(_, name)| ((name.parent, name.line, name.suffix), name.file))
        .collect();
    let unmatched = modules
        .entries
        .iter()
        .filter(|entry| modules.device.symbol(entry.name).is_none());
    unmatched
        .filter_map(|entry| {
            let name = KernelName::parse(entry.name)?;
            let other = orphans.get(&(name.parent, name.line, name.suffix)).filter(|other| **other != name.file)?;
            let evidence = format!("the host has the ids {}, and the device {other}", name.file);
            Some(
                Fault::new(AuditRule::EntryRow, entry.name, "the host and the device name different files")
                    .evidence(evidence)
                    .effect("the runtime cannot find the kernel, so the device image fails to load")
                    .fix("give both passes the same file, not copies of it: kernel names hold its device and inode numbers"),
            )
        })
        .collect()
}

/// Each entry has a row of its name, and each region's row an entry.
pub(super) fn names(modules: &Modules<'_, '_>) -> Vec<Fault> {
    let rows: FxHashMap<_, _> = modules.rows.iter().map(|row| (row.name(), row)).collect();
    let fault = |name: &str, title, evidence: String| {
        Fault::new(AuditRule::EntryRow, name, title)
            .evidence(evidence)
            .effect("the device pass works from the rows, so it emits something other than what the host registers")
            .fix("give each target directive a line of its own; if it has one, report it to the compiler's authors")
    };
    let mut faults = Vec::new();
    for entry in &modules.entries {
        match rows.get(entry.name).map(|row| &row.kind) {
            None => faults.push(fault(
                entry.name,
                "an entry has no row",
                format!("no row of !omp_offload.info describes {}", entry.name),
            )),
            Some(RowKind::Variable { flags, .. })
                if entry
                    .flags()
                    .is_some_and(|own| (own ^ i128::from(*flags)) & LINK != 0) =>
            {
                faults.push(fault(
                    entry.name,
                    "an entry and its row have different flags",
                    format!(
                        "the row has {flags}, and the entry {}",
                        entry.flags().unwrap_or_default()
                    ),
                ));
            }
            Some(_) => {}
        }
    }
    // A variable's row may have no entry: it may be declared only, or internal.
    for row in modules
        .rows
        .iter()
        .filter(|row| matches!(row.kind, RowKind::Region { .. }))
    {
        let name = row.name();
        if modules.entry(&name).is_none() {
            faults.push(fault(
                &name,
                "a region's row has no entry",
                format!("the host does not register {name}"),
            ));
        }
    }
    faults
}

/// Order numbers count from 0 without holes, and the device repeats the host's rows.
pub(super) fn orders(modules: &Modules<'_, '_>) -> Vec<Fault> {
    let mut faults = Vec::new();
    for (side, rows) in [("host", &modules.rows), ("device", &modules.device_rows)] {
        let orders: FxHashSet<_> = rows.iter().map(|row| row.order as usize).collect();
        if let Some(hole) = (0..rows.len()).find(|order| !orders.contains(order)) {
            faults.push(
                Fault::new(AuditRule::EntryRow, "", "the order numbers of the rows have a hole")
                    .evidence(format!("none of the {side}'s {} rows has the order {hole}", rows.len()))
                    .effect("an entry is lost, or the host's and the device's tables pair the wrong entries")
                    .fix(REBUILD),
            );
            return faults;
        }
    }
    let unknown = modules
        .rows
        .iter()
        .filter(|row| matches!(row.kind, RowKind::Unknown(_)))
        .count();
    faults.extend((unknown > 0).then(|| {
        Fault::unchecked(
            AuditRule::EntryRow,
            "",
            "unchecked: rows of an unknown form",
        )
        .evidence(format!("{unknown} of the host's rows cannot be decoded"))
    }));
    // An optimized device module may have dropped its rows, which is harmless.
    if modules.device_rows.is_empty() {
        faults.extend((!modules.rows.is_empty()).then(|| {
            Fault::unchecked(
                AuditRule::EntryRow,
                "",
                "unchecked: whether the device repeats the host's rows",
            )
            .evidence("the device module has no !omp_offload.info")
        }));
        return faults;
    }
    let key = |row: &Row<'_>| {
        let flags = if let RowKind::Variable { flags, .. } = row.kind {
            flags
        } else {
            0
        };
        (row.name(), flags, row.order)
    };
    let sides = [
        ("host", &modules.rows, &modules.device_rows),
        ("device", &modules.device_rows, &modules.rows),
    ];
    let unshared = sides.into_iter().find_map(|(side, own, other)| {
        let other: FxHashSet<_> = other.iter().map(key).collect();
        own.iter()
            .map(key)
            .find(|row| !other.contains(row))
            .map(|row| (side, row))
    });
    faults.extend(unshared.map(|(side, (name, flags, order))| {
        Fault::new(
            AuditRule::EntryRow,
            &name,
            "the host and the device have different rows",
        )
        .evidence(format!(
            "only the {side} has a row for {name} with the flags {flags} and the order {order}"
        ))
        .effect("the host's and the device's tables may pair the wrong entries")
        .fix(REBUILD)
    }));
    faults
}
