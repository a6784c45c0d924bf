//! Writes table records, kernel markings and `requires` in each profile's form.

use super::{Forms, Manager, Mode};
use crate::ir::{Function, Global, Layout, Linkage, Module, text};

const RECORD: &str = "%struct.__tgt_offload_entry";
const REQUIRES_RECORD: u32 = 16;
const REQUIRES_NOTHING: u64 = 1;
const REQUIRES_UNIFIED_SHARED_MEMORY: u64 = 8;

/// Adds the record for the symbol `address` under `name`.
pub(super) fn add(
    module: &mut Module,
    forms: Forms,
    address: &str,
    name: &str,
    size: u64,
    flags: u32,
) {
    let address = module.generic_address(address);
    add_with_data(module, forms, &address, name, [size, flags.into(), 0]);
}

fn add_with_data(module: &mut Module, forms: Forms, address: &str, name: &str, numbers: [u64; 3]) {
    let [size, flags, data] = numbers;
    let mut string = Global::string(Linkage::Internal, name);
    if forms.versioned_records {
        string = string
            .with("section \".llvm.rodata.offloading\"")
            .with("align 1");
    }
    let string = module.add_global(&format!("{}entry_name", forms.symbol_prefix), string);
    let (fields, section, alignment) = if forms.versioned_records {
        module.add_named_metadata("llvm.offloading.symbols", format!("!{{ptr {string}}}"));
        module.define_type(RECORD, "{ i64, i16, i16, i32, ptr, ptr, i64, i64, ptr }");
        let fields = format!(
            "{{ i64 0, i16 1, i16 1, i32 {flags}, ptr {address}, ptr {string}, i64 {size}, i64 {data}, ptr null }}"
        );
        (fields, "llvm_offload_entries", 8)
    } else {
        let size_type = Layout::of(module).size_type();
        module.define_type(RECORD, &format!("{{ ptr, ptr, {size_type}, i32, i32 }}"));
        let fields = format!(
            "{{ ptr {address}, ptr {string}, {size_type} {size}, i32 {flags}, i32 {data} }}"
        );
        (fields, "omp_offloading_entries", 1)
    };
    let record = Global::constant(Linkage::Weak, RECORD, fields);
    let record = record
        .with(format!("section \"{section}\""))
        .with(format!("align {alignment}"));
    module.add_global(&format!("{}entry.{name}", forms.symbol_prefix), record);
}

/// Makes a function a GPU kernel.
pub(super) fn mark_kernel(module: &mut Module, forms: Forms, name: &str) {
    module.add_function_attributes(name, "\"kernel\"");
    let annotated = forms.annotates_kernels;
    if annotated {
        module.add_named_metadata(
            "nvvm.annotations",
            format!("!{{ptr {}, !\"kernel\", i32 1}}", text::global(name)),
        );
    }
    let convention = match &module.triple {
        triple if triple.starts_with("amdgcn") => "amdgpu_kernel ",
        _ if annotated => "",
        _ => "ptx_kernel ",
    };
    if let Some(kernel) = module.functions.get_mut(name) {
        kernel.result.insert_str(0, convention);
    }
}

/// Tells the runtime what the unit requires.
pub(super) fn add_requirements(manager: &Manager, module: &mut Module) {
    let config = manager.config();
    if config.mode != Mode::Host || (manager.is_empty() && !manager.offloads) {
        return;
    }
    let shared = config.unified_shared_memory;
    if let Some(name) = manager.forms.requires_record {
        if shared && !manager.is_empty() {
            let numbers = [0, REQUIRES_RECORD.into(), REQUIRES_UNIFIED_SHARED_MEMORY];
            add_with_data(module, manager.forms, "null", name, numbers);
        }
        return;
    }
    let flags = if shared {
        REQUIRES_UNIFIED_SHARED_MEMORY
    } else {
        REQUIRES_NOTHING
    };
    let register = module.declare("void", "__tgt_register_requires", "i64");
    let body = vec![
        "entry:".into(),
        format!("call void {register}(i64 {flags})"),
        "ret void".into(),
    ];
    let mut constructor = Function::procedure(Linkage::Internal, "", body);
    constructor.properties = "section \".text.startup\"".into();
    let name = ".omp_offloading.requires_reg";
    module.functions.insert(name.into(), constructor);
    let element = format!("{{ i32, ptr, ptr }} {{ i32 0, ptr @{name}, ptr null }}");
    module.extend_array("llvm.global_ctors", [element]);
}
