//! Debug records, such as `#dbg_declare`, while they are out of their functions.

use std::collections::{HashMap, HashSet};

use crate::ir::{Function, Instruction, MetadataId, Module, label, text};

/// The records of each `DISubprogram`, by the value or block that was last defined before them.
#[derive(Default)]
pub(crate) struct Records(HashMap<MetadataId, HashMap<String, Vec<String>>>);

/// The token of the value or block that a line defines.
fn defined(line: &str) -> Option<String> {
    match label(line) {
        Some(block) => Some(format!("%{block}")),
        None => Instruction::parse(line).result.map(String::from),
    }
}

impl Records {
    pub(super) fn take(module: &mut Module) -> Self {
        let mut all = Self::default();
        for function in module.functions.values_mut() {
            let Some(subprogram) = function.subprogram() else {
                continue;
            };
            let records = all.0.entry(subprogram).or_default();
            let mut anchor = String::new();
            function.body.retain(|line| {
                let is_record = line.starts_with('#');
                if is_record {
                    records
                        .entry(anchor.clone())
                        .or_default()
                        .push(line.clone());
                } else if let Some(token) = defined(line) {
                    anchor = token;
                }
                !is_record
            });
        }
        all
    }

    pub(crate) fn of(&self, subprogram: MetadataId) -> impl Iterator<Item = &String> {
        let records = self.0.get(&subprogram).into_iter();
        records.flat_map(HashMap::values).flatten()
    }

    /// Puts each record back, unless the code that it describes is gone.
    pub(crate) fn restore(&self, module: &mut Module) {
        for function in module.functions.values_mut() {
            let records = function.subprogram().and_then(|id| self.0.get(&id));
            if let Some(records) = records.filter(|records| !records.is_empty()) {
                restore_in(function, records);
            }
        }
    }
}

fn restore_in(function: &mut Function, records: &HashMap<String, Vec<String>>) {
    let parameters = function.parameters.iter().map(|own| own.name.clone());
    let values = function.body.iter().filter_map(|line| defined(line));
    let values: HashSet<_> = values.chain(parameters).collect();
    let is_intact =
        |record: &&String| text::names(record, b'%').all(|name| values.contains(&record[name]));
    let mut due = Vec::new();
    for line in std::mem::take(&mut function.body) {
        // These must open their block.
        if label(&line).is_none()
            && !matches!(Instruction::parse(&line).opcode, "phi" | "landingpad")
        {
            function.body.append(&mut due);
        }
        let own = defined(&line).and_then(|token| records.get(&token));
        due.extend(own.into_iter().flatten().filter(is_intact).cloned());
        function.body.push(line);
    }
}
