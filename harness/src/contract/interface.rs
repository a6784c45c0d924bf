//! The runtime's entry points that a module uses, and the structures that it passes to them.

use super::{Decoder, kernel};
use crate::ir::{self, Type};

const ENTRY_POINTS: [&str; 2] = ["__tgt_", "__kmpc_"];

const STRUCTURES: [&str; 11] = [
    "struct.__tgt_kernel_arguments",
    "struct.ident_t",
    "struct.descriptor_dim",
    "struct.kmp_depend_info",
    "struct.kmp_dep_info",
    "struct.kmp_task_t",
    "struct.kmp_task_ompbuilder_t",
    "struct.KernelEnvironmentTy",
    "struct.KernelLaunchEnvironmentTy",
    "struct.ConfigurationEnvironmentTy",
    "struct.DynamicEnvironmentTy",
];

impl Decoder<'_, '_> {
    pub(super) fn interface(&mut self) {
        let module = self.module;
        for function in &module.functions {
            let name = function.symbol.name;
            if ENTRY_POINTS.iter().any(|start| name.starts_with(start)) && function.body.is_none() {
                let parameters = kernel::parameter_types(function);
                let parameters = parameters.strip_prefix("none").unwrap_or(&parameters);
                let signature = format!("{} ({parameters})", function.result);
                self.state("interface", name, [("signature", signature)]);
            }
        }
        for name in STRUCTURES {
            let named = Type::Named(name);
            let fields = module.resolve(&named);
            if *fields != named {
                self.state(
                    "interface",
                    ir::stem(name),
                    [("fields", fields.to_string())],
                );
            }
        }
    }
}
