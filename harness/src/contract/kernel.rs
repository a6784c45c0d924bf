//! Device kernels, and the device's global constructors and destructors.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Decoder, Summary,
    code::CodeReader,
    entry, list,
    reach::{self, Graph},
    yes_or_no,
};
use crate::{
    ir::{self, Call, Function, Global, Operation, RowKind, Value},
    model::{KernelName, kernel_name},
};

/// Attributes that bound a kernel's threads or teams.
const BOUNDS: [&str; 7] = [
    "omp_target_thread_limit",
    "omp_target_num_teams",
    "nvvm.maxntid",
    "nvvm.maxclusterrank",
    "nvvm.minctasm",
    "amdgpu-flat-work-group-size",
    "amdgpu-max-num-workgroups",
];

/// Each function's `!nvvm.annotations`: key and value.
type NvvmAnnotations<'a> = FxHashMap<&'a str, Vec<(&'a str, u32)>>;

pub(crate) fn parameter_types(function: &Function<'_>) -> String {
    list(function.parameters.iter().map(|parameter| &parameter.ty))
}

fn mode_name(mode: Option<i128>) -> String {
    match mode {
        Some(1) => "generic".to_owned(),
        Some(2) => "spmd".to_owned(),
        Some(3) => "generic-spmd".to_owned(),
        other => number(other),
    }
}

fn number(value: Option<i128>) -> String {
    value.map_or("unknown".to_owned(), |value| value.to_string())
}

impl<'m, 'a> Decoder<'m, 'a> {
    /// Returns the user's symbols that device code reaches.
    pub(super) fn kernels(&mut self) -> ir::Result<FxHashSet<&'a str>> {
        let module = self.module;
        let annotations = self.annotations()?;
        let regions = self
            .rows
            .iter()
            .filter(|row| matches!(row.kind, RowKind::Region { .. }));
        let mut named: FxHashSet<_> = regions.map(ir::Row::name).collect();
        named.extend(
            self.records
                .iter()
                .filter_map(|record| record.address.map(str::to_owned)),
        );
        let kept = super::kept(module);
        let mut graph = Graph::new(module);
        let mut known_reaches = FxHashMap::default();
        let mut code = CodeReader::new(module);
        let mut all_reached = FxHashSet::default();
        for function in module
            .functions
            .iter()
            .filter(|function| function.body.is_some())
        {
            let name = function.symbol.name;
            let (marking, bounds) =
                self.marking(function, annotations.get(name).map_or(&[], Vec::as_slice));
            if marking.is_empty() && !named.contains(name) {
                let body = function.body.unwrap_or_default();
                if body.contains("@__kmpc_") && reach::is_users(module, name) {
                    let properties = code.describe(name, &mut graph)?;
                    self.state("routine", name, properties);
                }
                continue;
            }
            // Kernels that name the same symbols reach the same, however much that is.
            let named = graph.named_by(name);
            let own = reach::is_users(module, name).then_some(name);
            let reaches = known_reaches
                .entry((own, named.clone()))
                .or_insert_with(|| {
                    let reached = graph.reached_from(named);
                    let others = reached.iter().filter(|other| **other != name);
                    let users = BTreeSet::from_iter(
                        others.filter_map(|other| reach::spelling(module, other)),
                    );
                    let text = self.contract.facts.shared(&list(&users), self.accidents);
                    all_reached.extend(users);
                    text
                })
                .clone();
            let parts = graph.with_helpers(name);
            let writes = parts.iter().try_fold(false, |writes, part| {
                Ok(writes || reach::writes_memory(module, part)?)
            })?;
            let mut properties = vec![
                ("linkage", function.symbol.linkage().to_owned()),
                ("visibility", function.symbol.visibility().to_owned()),
                ("marking", list(marking)),
                ("parameters", parameter_types(function)),
                ("writes-directly", yes_or_no(writes)),
            ];
            properties.extend((!bounds.is_empty()).then(|| ("bounds", list(bounds))));
            self.execution(name, &parts, &kept, &mut properties)?;
            properties.extend(self.subprogram(function)?);
            let is_initializer = KernelName::parse(name).is_some_and(|name| name.is_initializer());
            self.contract.kernels += usize::from(!is_initializer);
            self.state("kernel", name, properties);
            let subject = self.subject("kernel", name);
            self.contract
                .facts
                .insert(subject, [("reaches".into(), reaches)]);
            let calls = code.describe(name, &mut graph)?;
            self.state("kernel", name, calls);
            self.signature(function);
        }
        for (kind, list) in [
            ("constructors", "llvm.global_ctors"),
            ("destructors", "llvm.global_dtors"),
        ] {
            self.initializers(kind, list, &mut graph, &mut all_reached)?;
        }
        Ok(all_reached)
    }

    /// The functions that other units' kernels may call, whether or not one of this unit does.
    pub(super) fn exported_functions(&mut self) {
        let module = self.module;
        let defined = module
            .functions
            .iter()
            .filter(|function| function.body.is_some())
            .map(|function| &function.symbol);
        let aliases = module.globals.iter().filter(|global| {
            global.symbol.has("alias")
                && global
                    .references()
                    .any(|name| module.function(name).is_some())
        });
        for symbol in defined.chain(aliases.map(|alias| &alias.symbol)) {
            if matches!(symbol.linkage(), "external" | "weak" | "weak_odr")
                && reach::is_users(module, symbol.name)
            {
                self.state(
                    "function",
                    symbol.name,
                    vec![
                        ("linkage", symbol.linkage().to_owned()),
                        ("visibility", symbol.visibility().to_owned()),
                    ],
                );
            }
        }
    }

    pub(super) fn signature(&mut self, function: &Function<'a>) {
        let parameters = function.parameters.iter().map(|parameter| {
            format!("{} {}", parameter.ty, parameter.attributes)
                .trim_end()
                .to_owned()
        });
        self.state_spelling(function.symbol.name, || {
            let parameters = parameters.collect::<Vec<_>>().join(", ");
            vec![("signature", format!("{} ({parameters})", function.result))]
        });
    }

    fn annotations(&self) -> ir::Result<NvvmAnnotations<'a>> {
        let mut annotations = NvvmAnnotations::default();
        for node in self.module.named_nodes("nvvm.annotations")? {
            if let Some((target, pairs)) = node.operands.split_first()
                && let Some(target) = target.global()
            {
                let pairs = pairs
                    .chunks_exact(2)
                    .filter_map(|pair| Some((pair[0].string()?, pair[1].number()?)));
                annotations.entry(target).or_default().extend(pairs);
            }
        }
        Ok(annotations)
    }

    /// What marks a function as a kernel, and what bounds its threads and teams.
    fn marking(
        &self,
        function: &Function<'a>,
        annotations: &[(&str, u32)],
    ) -> (Vec<String>, BTreeSet<String>) {
        let conventions = function
            .symbol
            .keywords()
            .filter(|word| word.ends_with("_kernel") || word.ends_with("cc"));
        let mut marking: Vec<_> = conventions.map(str::to_owned).collect();
        let mut bounds = BTreeSet::new();
        for (key, value) in self.module.string_attributes(function) {
            if key == "kernel" {
                marking.push("\"kernel\" attribute".to_owned());
            } else if BOUNDS.contains(&key) {
                bounds.insert(format!("{key}={}", value.unwrap_or_default()));
            }
        }
        for &(key, value) in annotations {
            match (key, value) {
                ("kernel", 1) => marking.push("!nvvm.annotations".to_owned()),
                _ => drop(bounds.insert(format!("!{key}={value}"))),
            }
        }
        // Another calling convention is listed for a kernel, but does not make a function one.
        if marking.iter().all(|mark| mark.ends_with("cc"))
            && !function.symbol.name.starts_with(kernel_name::PREFIX)
        {
            marking.clear();
        }
        (marking, bounds)
    }

    /// The execution mode or kernel environment, and how the kernel tells the runtime of it.
    fn execution(
        &self,
        name: &str,
        parts: &[&Function<'a>],
        kept: &FxHashSet<&str>,
        properties: &mut Summary,
    ) -> ir::Result<()> {
        let storage = |global: &Global<'_>| {
            entry::storage(global)
                + if kept.contains(global.symbol.name) {
                    ", kept"
                } else {
                    ""
                }
        };
        let environment = self.module.global(&format!("{name}_kernel_environment"));
        if let Some(global) = self.module.global(&format!("{name}_exec_mode")) {
            let mode = self
                .module
                .initializer(global)?
                .and_then(|value| value.integer());
            // Before release 14, 0 means SPMD; it stays a number, since later runtimes reject it.
            properties.push((
                if environment.is_some() {
                    "exec-mode"
                } else {
                    "mode"
                },
                mode_name(mode),
            ));
            properties.push(("mode-storage", storage(global)));
        }
        if let Some(global) = environment {
            let value = self.module.initializer(global)?.unwrap_or(Value::Undefined);
            let configuration = value
                .elements()
                .first()
                .map_or(&[][..], |first| first.value.elements());
            let field = |index: usize| {
                configuration
                    .get(index)
                    .and_then(|field| field.value.integer())
            };
            properties.extend([
                ("environment-storage", storage(global)),
                ("state-machine", number(field(0))),
                ("nested-parallelism", number(field(1))),
                ("mode", mode_name(field(2))),
                (
                    "threads",
                    format!("{}..{}", number(field(3)), number(field(4))),
                ),
                (
                    "teams",
                    format!("{}..{}", number(field(5)), number(field(6))),
                ),
                (
                    "reduction",
                    list((7..configuration.len()).map(|index| number(field(index)))),
                ),
            ]);
        }
        let mut protocol = Vec::new();
        for instruction in parts.iter().flat_map(|part| part.instructions()) {
            if instruction.operands.contains("init(")
                && let Operation::Call(call) = self.module.operation(&instruction)?
                && let Some(step) = protocol_step(&call, environment)
                && !protocol.contains(&step)
            {
                if environment.is_none() && step.starts_with("__kmpc_target_init") {
                    let constants = call
                        .arguments
                        .iter()
                        .skip(1)
                        .map(|argument| number(argument.value.integer()));
                    properties.push(("init-arguments", list(constants)));
                }
                protocol.push(step);
            }
        }
        protocol.sort_by_key(|step| step.contains("deinit"));
        properties.extend((!protocol.is_empty()).then(|| ("protocol", list(protocol))));
        Ok(())
    }

    fn initializers(
        &mut self,
        kind: &'static str,
        list_name: &str,
        graph: &mut Graph<'m, 'a>,
        all_reached: &mut FxHashSet<&'a str>,
    ) -> ir::Result<()> {
        let module = self.module;
        let Some(value) = module
            .global(list_name)
            .map(|global| module.initializer(global))
            .transpose()?
            .flatten()
        else {
            return Ok(());
        };
        let mut by_priority: BTreeMap<i128, (Vec<&str>, BTreeSet<&str>)> = BTreeMap::new();
        for element in value.elements() {
            if let [priority, function, ..] = element.value.elements()
                && let (Some(priority), Some(function)) =
                    (priority.value.integer(), function.value.global())
            {
                let (order, reached) = by_priority.entry(priority).or_default();
                order.extend(reach::sequence(module, function));
                reached.extend(
                    graph
                        .reached_from(vec![function])
                        .into_iter()
                        .filter_map(|name| reach::spelling(module, name)),
                );
            }
        }
        for (priority, (order, reached)) in by_priority {
            self.state(
                kind,
                &priority.to_string(),
                vec![("order", list(order)), ("reaches", list(&reached))],
            );
            all_reached.extend(reached);
        }
        Ok(())
    }
}

fn protocol_step(call: &Call<'_>, environment: Option<&Global<'_>>) -> Option<String> {
    let callee = call.callee.global()?;
    let stages = ["__kmpc_target_", "__kmpc_kernel_", "__kmpc_spmd_kernel_"];
    stages
        .iter()
        .any(|stage| callee.starts_with(stage))
        .then(|| {
            let arguments = call.arguments.iter().map(|argument| match environment {
                Some(global) if argument.value.global() == Some(global.symbol.name) => {
                    "environment".to_owned()
                }
                _ => argument.ty.to_string(),
            });
            format!("{callee}({})", arguments.collect::<Vec<_>>().join(", "))
        })
}
