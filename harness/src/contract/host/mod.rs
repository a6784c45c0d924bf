//! What the host asks of the runtime: launches, data operations and their fallbacks.

mod call_site;
mod mapper;
mod slot;
mod task;
mod walk;

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use call_site::{RuntimeCall, Site};
pub(crate) use slot::MapSlot;
pub(super) use slot::SlotText;
pub(crate) use walk::HostCalls;

use super::{Decoder, Numbering, Properties, kernel, yes_or_no};
use crate::ir::{self, Function, RowKind};
use walk::Previous;

impl<'a> Decoder<'_, 'a> {
    /// Moves the calls' properties into the contract.
    pub(super) fn launches(&mut self, host: &mut HostCalls<'a>) -> ir::Result<()> {
        let ids: FxHashMap<_, _> = self
            .records
            .iter()
            .filter_map(|record| Some((record.address?, record.name)))
            .collect();
        let name_of = |call: &RuntimeCall<'a>| match call.site {
            Site::Launch(id) => {
                let id = id.unwrap_or("unknown");
                let own = id.trim_start_matches('.').trim_end_matches(".region_id");
                ids.get(id).copied().unwrap_or(own).to_owned()
            }
            Site::Data(operation) => {
                format!("{}/{operation}/{}", ir::stem(call.function), call.number)
            }
        };
        let names: Vec<_> = host.calls.iter().map(name_of).collect();
        let mut launches: BTreeMap<&str, Vec<Properties>> = BTreeMap::new();
        for (call, name) in host.calls.iter_mut().zip(&names) {
            let mut properties = std::mem::take(&mut call.properties);
            properties.extend(call.previous.map(|previous| {
                let text = match previous {
                    Previous::Call(index) => names[index].clone(),
                    Previous::UserCall(callee) => format!("{callee}()"),
                };
                ("after".into(), text)
            }));
            match call.site {
                Site::Launch(_) => launches.entry(name).or_default().push(properties),
                Site::Data(_) => self.state("data", name, properties),
            }
        }
        self.contract.launched_regions = launches.len();
        for (name, mut sites) in launches {
            sites.sort();
            let mut numbering = Numbering::default();
            for properties in sites {
                self.state("launch", &numbering.next(name), properties);
            }
        }
        let mut numbering = Numbering::default();
        for (function, mut properties) in host.host_tasks.drain(..) {
            let function = ir::stem(function);
            let name = format!("{function}/task/{}", numbering.count(function));
            for (property, _) in properties.iter_mut().filter(|own| own.0 == "task") {
                *property = "start".into();
            }
            self.state("task", &name, properties);
        }
        self.fallbacks(&host.visited)
    }

    fn fallbacks(&mut self, launchers: &FxHashSet<&'a str>) -> ir::Result<()> {
        let module = self.module;
        let called: FxHashSet<_> = launchers
            .iter()
            .filter_map(|name| module.function(name))
            .flat_map(Function::references)
            .collect();
        let regions = self
            .rows
            .iter()
            .filter(|row| matches!(row.kind, RowKind::Region { .. }));
        let names: FxHashSet<_> = regions
            .map(ir::Row::name)
            .chain(self.records.iter().map(|record| record.name.to_owned()))
            .collect();
        for function in names.iter().filter_map(|name| module.function(name)) {
            let mut properties = vec![
                ("linkage", function.symbol.linkage().to_owned()),
                ("parameters", kernel::parameter_types(function)),
                ("called", yes_or_no(called.contains(function.symbol.name))),
            ];
            properties.extend(self.subprogram(function)?);
            self.state("fallback", function.symbol.name, properties);
            self.signature(function);
        }
        Ok(())
    }
}
