//! The start and end of a GPU kernel, and the symbols that tell the runtime how to launch it.

use std::collections::HashSet;

use super::{
    master_worker,
    parallel::{self, Execution},
};
use crate::{
    abi::{Abi, DynPtr, TeamReductions},
    device::Kernel,
    directive::{Shape, Teams},
    ir::{Builder, Function, Global, Instruction, Linkage, Module, Visibility, label, text},
    target::Gpu,
    unit::Unit,
};

const EXEC_MODE: &str = "exec_mode";
const GENERIC_MODE: u8 = 1;
const SPMD_MODE: u8 = 2;
const CONFIGURATION: &str = "%struct.ConfigurationEnvironmentTy";
const ENVIRONMENT: &str = "%struct.KernelEnvironmentTy";
const DYNAMIC_ENVIRONMENT: &str = "%struct.DynamicEnvironmentTy";

/// A kernel's own code, taken apart so that a scheme can put its code around it.
pub(super) struct Parts {
    /// The entry block so far: stack slots, and the spills of the parameters.
    pub(super) out: Builder,
    body: Vec<String>,
    /// The intrinsic that gives the thread block's number, if the launch may have several blocks.
    block_number: Option<String>,
}

impl Parts {
    fn of(kernel: &mut Function, block_number: Option<String>) -> Self {
        let mut out = Builder::new("kernel");
        let mut body = std::mem::take(&mut kernel.body);
        let entry_end = body
            .iter()
            .skip(1)
            .position(|line| label(line).is_some())
            .map_or(body.len(), |length| length + 1);
        let mut slots = HashSet::new();
        let is_setup = |line: &mut String| {
            let instruction = Instruction::parse(line);
            let is_parameter = |value| kernel.parameters.iter().any(|own| own.name == value);
            let store = instruction.stored().zip(instruction.accessed());
            let spills = store
                .is_some_and(|(stored, slot)| is_parameter(stored.value) && slots.contains(slot));
            let fixed = instruction.fixed_allocation().is_some();
            slots.extend(instruction.result.filter(|_| fixed).map(String::from));
            label(line).is_some() || spills || fixed
        };
        body.extract_if(..entry_end, is_setup)
            .for_each(|line| out.keep(line));
        if let Some(located) = body.iter().find(|line| line.contains(", !dbg ")) {
            out.locate_at(located);
        }
        Self {
            out,
            body,
            block_number,
        }
    }

    /// Appends the region's code to the basic block `current`. Its returns become branches to
    /// `after`.
    pub(super) fn run_region(&mut self, current: &str, after: &str) {
        let mut start = current.to_owned();
        if let Some(intrinsic) = &self.block_number {
            let block = self.out.value(format_args!("call i32 {intrinsic}()"));
            let first = self.out.value(format_args!("icmp eq i32 {block}, 0"));
            start = self.out.fresh("first_block");
            self.out
                .run(format_args!("br i1 {first}, label {start}, label {after}"));
            self.out.block(&start);
        }
        for mut line in self.body.drain(..) {
            match Instruction::parse(&line).opcode {
                "ret" => line = line.replacen("ret void", &format!("br label {after}"), 1),
                "phi" => text::replace_names(&mut line, b'%', |block| {
                    (block == "%entry").then(|| start.clone())
                }),
                _ => {}
            }
            self.out.keep(line);
        }
        self.out.block(after);
    }
}

/// Without an `execution` it is a master/worker kernel, whose first block runs the region on one thread.
pub(in crate::device) fn add_protocol(
    unit: &Unit,
    gpu: &Gpu,
    kernel: &Kernel,
    execution: Option<Execution>,
    module: &mut Module,
) {
    let shape = &unit.program.constructs[kernel.site.construct].shape;
    let has_blocks = matches!(shape.teams, Teams::League(_)) && execution.is_none();
    let block_number =
        has_blocks.then(|| module.declare("i32", "llvm.nvvm.read.ptx.sreg.ctaid.x", ""));
    let mut parts = Parts::of(&mut module.functions[&kernel.name], block_number);
    let Some(execution) = execution else {
        return master_worker::wrap(unit.abi, module, &kernel.name, parts);
    };
    let [address_space, ..] = gpu.spaces;
    let location = module.unknown_location(address_space);
    let export = |module: &mut Module, suffix: &str, global: Global| {
        let name = format!("{}_{suffix}", kernel.name);
        module.globals.insert(
            name.clone(),
            Global {
                visibility: Visibility::Protected,
                address_space,
                ..global
            },
        );
        module.generic_address(&name)
    };
    let (start, end) = if unit.abi.dyn_ptr != DynPtr::Absent {
        let configuration = configure(unit.abi, gpu, shape, kernel, execution, module);
        let types = Vec::from_iter(configuration.iter().map(|field| text::split_type(field).0));
        let parameters = &module.functions[&kernel.name].parameters;
        let dyn_ptr = parameters[if unit.abi.dyn_ptr == DynPtr::Last {
            parameters.len() - 1
        } else {
            0
        }]
        .name
        .clone();
        module.define_type(DYNAMIC_ENVIRONMENT, "{ i16 }");
        module.define_type(CONFIGURATION, &format!("{{ {} }}", types.join(", ")));
        module.define_type(ENVIRONMENT, &format!("{{ {CONFIGURATION}, ptr, ptr }}"));
        let dynamic = export(
            module,
            "dynamic_environment",
            Global::variable(Linkage::WeakOdr, DYNAMIC_ENVIRONMENT, "zeroinitializer"),
        );
        let fields = format!(
            "{{ {CONFIGURATION} {{ {} }}, ptr {location}, ptr {dynamic} }}",
            configuration.join(", ")
        );
        let environment = export(
            module,
            "kernel_environment",
            Global::constant(Linkage::WeakOdr, ENVIRONMENT, fields),
        );
        (
            vec![format!("ptr {environment}"), format!("ptr {dyn_ptr}")],
            Vec::new(),
        )
    } else {
        export(
            module,
            EXEC_MODE,
            Global::constant(Linkage::Weak, "i8", execution.mode().to_string()),
        );
        let end = vec![
            format!("ptr {location}"),
            format!("i8 {}", execution.mode()),
        ];
        (
            [end.clone(), vec![format!("i1 {}", !execution.is_spmd)]].concat(),
            end,
        )
    };
    let mut call = |result: &str, name: &str, arguments: &[String]| {
        let types: Vec<_> = arguments
            .iter()
            .map(|argument| text::split_type(argument).0)
            .collect();
        format!(
            "call {result} {}({})",
            module.declare(result, name, &types.join(", ")),
            arguments.join(", ")
        )
    };
    let role = parts.out.value(call("i32", "__kmpc_target_init", &start));
    let runs_region = parts.out.value(format_args!("icmp eq i32 {role}, -1"));
    parts.out.run(format_args!(
        "br i1 {runs_region}, label %user_code.entry, label %worker.exit"
    ));
    parts.out.block("%user_code.entry");
    parts.run_region("%user_code.entry", "%user_code.exit");
    parts.out.run(call("void", "__kmpc_target_deinit", &end));
    parts.out.run("ret void");
    parts.out.block("%worker.exit");
    parts.out.run("ret void");
    module.functions[&kernel.name].body = parts.out.finish();
}

/// Gives the kernel its launch bounds, and returns the fields of its configuration.
fn configure(
    abi: &Abi,
    gpu: &Gpu,
    shape: &Shape,
    kernel: &Kernel,
    execution: Execution,
    module: &mut Module,
) -> Vec<String> {
    let (least_teams, teams) = match shape.teams {
        Teams::Absent => (-1, -1),
        Teams::One => (1, 1),
        Teams::League(None) => (0, 0),
        Teams::League(Some(count)) => kernel
            .site
            .least_constant(&[count])
            .map_or((1, -1), |own| (own, own)),
    };
    let threads = match kernel.site.least_constant(&shape.thread_bounds) {
        _ if shape.sequential => 1,
        None if shape.thread_bounds.is_empty() => gpu.default_threads,
        // The optimizer takes a kernel with a larger bound for one that is never launched.
        limit => limit.unwrap_or(0).min(gpu.most_threads),
    };
    let limits = [
        ("omp_target_thread_limit", threads),
        ("omp_target_num_teams", teams),
    ];
    for ((name, limit), bound) in limits.into_iter().zip(gpu.bounds).filter(|own| own.0.1 > 0) {
        let mut attributes = format!("\"{name}\"=\"{limit}\"");
        match bound.annotation.filter(|_| abi.annotates_bounds) {
            Some(key) => {
                let node = format!(
                    "!{{ptr {}, !\"{key}\", i32 {limit}}}",
                    text::global(&kernel.name)
                );
                module.add_named_metadata("nvvm.annotations", node);
            }
            None => {
                attributes += &format!(
                    " \"{}\"=\"{}\"",
                    bound.name,
                    bound.value.replace('N', &limit.to_string())
                )
            }
        }
        module.add_function_attributes(&kernel.name, &attributes);
    }
    // The first flag asks for the runtime's own workers, and the second allows nested parallelism.
    let flags = [u8::from(!execution.is_spmd), 1, execution.mode()].map(|own| format!("i8 {own}"));
    let bytes = execution.reduction_bytes as i64;
    let records = (abi.team_reductions == TeamReductions::RuntimeBuffer).then_some(if bytes > 0 {
        parallel::RECORDS.into()
    } else {
        0
    });
    let numbers = [1, threads, least_teams, teams, bytes]
        .into_iter()
        .chain(records);
    Vec::from_iter(
        flags
            .into_iter()
            .chain(numbers.map(|own| format!("i32 {own}"))),
    )
}

impl Execution {
    fn mode(self) -> u8 {
        if self.is_spmd {
            SPMD_MODE
        } else {
            GENERIC_MODE
        }
    }
}

/// Only the runtime reads the execution modes, so the optimizer must be told to keep them.
pub(super) fn keep_modes(module: &mut Module) {
    let modes = module
        .globals
        .keys()
        .filter(|name| name.starts_with("__omp_offloading_") && name.ends_with(EXEC_MODE));
    let modes: Vec<_> = modes
        .map(|name| format!("ptr {}", module.generic_address(name)))
        .collect();
    module.extend_array("llvm.compiler.used", modes);
}
