//! Writes and loads `!omp_offload.info`, which has one metadata node, or row, for each entry.

use super::{Config, FileId, Manager, Order, RegionKey, VariableKind};
use crate::ir::{Module, Visibility, text};

const INFO: &str = "omp_offload.info";

/// The host module's rows cannot be used.
#[derive(Debug, thiserror::Error, PartialEq, Eq)]
pub enum InfoError {
    /// A row of an unknown kind or shape.
    #[error("this row of !omp_offload.info is neither a region nor a variable: {0}")]
    Row(String),
    /// The orders are not exactly 0 to one less than the number of rows.
    #[error("no row of !omp_offload.info has the order {0}")]
    Hole(u32),
}

pub(super) fn write(manager: &Manager, module: &mut Module) {
    // Rows are `i32`, which LLVM prints as signed.
    let number = |value: u32| format!("i32 {}", value as i32);
    let string = |value: &str| format!("!\"{}\"", text::escape(value));
    let counted = manager.forms.counts_regions;
    let regions = manager.regions().map(|(key, region)| {
        let mut row = vec![number(0), number(key.file.device), number(key.file.inode)];
        row.extend([string(&key.parent), number(key.line)]);
        row.extend(counted.then(|| number(key.count)));
        (row, region.order)
    });
    let variables = manager.variables().map(|(name, variable)| {
        (
            vec![number(1), string(name), number(variable.kind as u32)],
            variable.order,
        )
    });
    for (row, Order(order)) in regions.chain(variables) {
        module.add_named_metadata(INFO, format!("!{{{}, {}}}", row.join(", "), number(order)));
    }
}

impl Manager {
    /// The manager of a device pass, which expects what the host module lists.
    pub fn load(config: Config, host: &Module) -> Result<Self, InfoError> {
        let mut manager = Self::new(config);
        for &id in host.named_metadata.get(INFO).into_iter().flatten() {
            let row = host
                .node(id)
                .ok_or_else(|| InfoError::Row(id.to_string()))?;
            manager
                .load_row(&row.operands())
                .ok_or_else(|| InfoError::Row(row.text.into()))?;
        }
        if config.profile.forms().pairs_by_position {
            let hidden = host
                .globals
                .iter()
                .filter(|(_, global)| global.visibility == Visibility::Hidden);
            manager.hidden_on_host = hidden.map(|(name, _)| name.clone()).collect();
        }
        let regions = manager.regions().map(|(_, region)| region.order.0);
        let mut orders: Vec<_> = regions
            .chain(manager.variables().map(|(_, v)| v.order.0))
            .collect();
        orders.sort_unstable();
        match (0..manager.size()).find(|&order| orders.get(order as usize) != Some(&order)) {
            Some(missing) => Err(InfoError::Hole(missing)),
            None => Ok(manager),
        }
    }

    fn load_row(&mut self, row: &[&str]) -> Option<()> {
        let number =
            |index: usize| Some(row.get(index)?.strip_prefix("i32 ")?.parse::<i64>().ok()? as u32);
        let string = |index: usize| {
            Some(text::decode(
                row.get(index).filter(|s| s.starts_with("!\""))?,
            ))
        };
        let order = Order(number(row.len().checked_sub(1)?)?);
        match (number(0)?, row.len()) {
            (0, 6 | 7) => {
                let file = FileId {
                    device: number(1)?,
                    inode: number(2)?,
                };
                let count = if row.len() == 7 { number(5)? } else { 0 };
                let key = RegionKey {
                    count,
                    ..RegionKey::new(string(3)?, file, number(4)?)
                };
                self.initialize_region(key, order);
            }
            (1, 4) => {
                let flags = number(2)?;
                let kinds = [
                    VariableKind::To,
                    VariableKind::Link,
                    VariableKind::Indirect,
                    VariableKind::Vtable,
                ];
                let kind = kinds.into_iter().find(|&kind| kind as u32 == flags)?;
                self.initialize_variable(&string(1)?, kind, order);
            }
            _ => return None,
        }
        Some(())
    }
}
