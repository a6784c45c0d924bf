//! A GPU's `printf` takes its arguments in one buffer.

use crate::{
    abi::Abi,
    ir::{Builder, Call, Function, Instruction, Layout, Module},
    target::Gpu,
};

pub(super) fn lower(abi: &Abi, gpu: &Gpu, module: &mut Module, function: &mut Function) {
    // In this case the back end and the device library handle the call as it is.
    if gpu.has_printf && !abi.runtime_printf {
        return;
    }
    Builder::rewrite(function, "printf", |out, line| {
        let call = Call::to("printf", &line).filter(|call| call.callee == "printf");
        let Some((format, values)) = call.as_ref().and_then(|call| call.arguments.split_first())
        else {
            return out.keep(line);
        };
        out.locate_at(&line);
        let ty = format!(
            "{{ {} }}",
            values
                .iter()
                .map(|value| value.ty)
                .collect::<Vec<_>>()
                .join(", ")
        );
        let buffer = if values.is_empty() {
            "null".into()
        } else {
            out.alloca("arguments", &ty)
        };
        for (index, value) in values.iter().enumerate() {
            let field = out.element(&ty, &buffer, index);
            out.store(value.ty, value.value, &field);
        }
        let (callee, size) = match abi.runtime_printf {
            true => {
                let size = Layout::of(module).under(gpu.data_layout).size(&ty);
                (
                    module.declare("i32", "__llvm_omp_vprintf", "ptr, ptr, i32"),
                    format!(", i32 {size}"),
                )
            }
            false => (module.declare("i32", "vprintf", "ptr, ptr"), String::new()),
        };
        let result = Instruction::parse(&line)
            .result
            .map_or_else(|| out.fresh(""), String::from);
        out.run(format_args!(
            "{result} = call i32 {callee}(ptr {}, ptr {buffer}{size})",
            format.value
        ));
    });
}
