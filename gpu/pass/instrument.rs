//! Adds the calls of the hook to a module for the host.

use std::{
    ffi::{CStr, CString},
    ptr,
};

use crate::{
    accesses::{self, Operand, Probe},
    flang,
    hook::{self, Kind},
    llvm::{FUNCTION_INDEX, Handle, Llvm, list, type_kind},
};

const NOT_UNDER_OFFGPU: &str = "offgpu: error: this program was built for the simulated GPU, so start it with `offgpu run --`\n";

const INTERNAL_LINKAGE: i32 = 8;

pub(crate) fn run(llvm: &Llvm, module: Handle, machine: Handle) {
    // SAFETY: it gives a string.
    let target = unsafe { CStr::from_ptr((llvm.target)(module)) }.to_string_lossy();
    let has = |name: &CStr| (llvm.named_function)(module, name.as_ptr()) != Handle::NONE;
    if target.starts_with("nvptx64") {
        flang::rename_locks(llvm, module);
        return flang::explain_missing_math(llvm, module);
    } else if !(target.starts_with("x86_64") && target.ends_with("linux-gnu")) {
        return;
    }
    let has_debug_info = (llvm.count_metadata)(module, c"llvm.dbg.cu".as_ptr()) > 0;
    if has_debug_info && !has(c"__offgpu") {
        instrument(llvm, module, machine);
    }
    if embeds_gpu_code(llvm, module) && !has(c"__offgpu_guard") {
        let guard = include_str!("guard.ll")
            .replace("MESSAGE_BYTES", &NOT_UNDER_OFFGPU.len().to_string())
            .replace("MESSAGE", NOT_UNDER_OFFGPU);
        link(llvm, module, &guard);
    }
}

/// clang embeds a unit's device code even if that is empty, so a unit also needs an offload entry.
fn embeds_gpu_code(llvm: &Llvm, module: Handle) -> bool {
    const TRIPLE: &[u8] = b"nvptx64-nvidia-cuda";
    /// The triple is in the header of the embedded file.
    const HEADER: usize = 1024;
    let named = |prefix| {
        list((llvm.first_global)(module), llvm.next_global)
            .filter(move |variable| llvm.name(*variable).starts_with(prefix))
    };
    let is_for_gpu = |object| {
        let mut parts = llvm.contents(object).windows(TRIPLE.len()).take(HEADER);
        parts.any(|part| part == TRIPLE)
    };
    named(".offloading.entry").next().is_some() && named("llvm.embedded.object").any(is_for_gpu)
}

/// Returns whether this release understands the text.
fn link(llvm: &Llvm, module: Handle, text: &str) -> bool {
    let context = (llvm.context)(module);
    let buffer = (llvm.buffer)(text.as_ptr(), text.len(), c"offgpu".as_ptr());
    let discards_names = (llvm.discards_names)(context);
    let (mut parsed, mut error) = (Handle::NONE, ptr::null());
    (llvm.discard_names)(context, 0);
    let has_failed = (llvm.parse)(context, buffer, &mut parsed, &mut error) != 0;
    (llvm.discard_names)(context, discards_names);
    if has_failed {
        return false;
    }
    (llvm.set_target)(parsed, (llvm.target)(module));
    (llvm.set_layout)(parsed, (llvm.layout)(module));
    (llvm.link)(module, parsed) == 0
}

fn instrument(llvm: &Llvm, module: Handle, machine: Handle) {
    let exemptions =
        ["naked", "disable_sanitizer_instrumentation"].map(|name| llvm.named_attribute(name));
    let functions = list((llvm.first_function)(module), llvm.next_function).filter(|function| {
        let has = |kind: &u32| (llvm.attribute)(*function, FUNCTION_INDEX, *kind) != Handle::NONE;
        (llvm.is_declaration)(*function) == 0 && !exemptions.iter().any(has)
    });
    let functions = Vec::from_iter(functions);
    let prelude = include_str!("prelude.ll")
        .replace("FILTER_BYTES", &(hook::FILTER_PAGES + 2).to_string())
        .replace("LAST_PAGE", &(hook::FILTER_PAGES - 1).to_string())
        .replace("VERSION", &hook::VERSION.to_string());
    if functions.is_empty() || !link(llvm, module, &prelude) {
        return;
    }

    let context = (llvm.context)(module);
    let named = |name: &CStr| (llvm.named_function)(module, name.as_ptr());
    let writer = Writer {
        llvm,
        builder: (llvm.builder)(context),
        word: (llvm.word_type)(context),
        tell: named(c"__offgpu_tell"),
        sift: named(c"__offgpu_sift"),
    };
    let prefix = (llvm.constant_string)(context, hook::PREFIX.as_ptr(), hook::PREFIX.len(), 1);
    for function in functions {
        for probe in accesses::of_function(llvm, module, function) {
            writer.add(&probe);
        }
        if (llvm.has_prefix)(function) == 0 {
            (llvm.set_prefix)(function, prefix);
            // It is the prefix that gets aligned. This keeps it in the page of the function's start.
            let alignment = (llvm.alignment)(function).max(2 * hook::PREFIX.len() as u32);
            (llvm.set_alignment)(function, alignment);
        }
    }
    (llvm.dispose_builder)(writer.builder);
    (llvm.run_passes)(
        module,
        c"always-inline".as_ptr(),
        machine,
        (llvm.pass_options)(),
    );
    match llvm.users(writer.sift).next() {
        None => (llvm.delete_function)(writer.sift),
        Some(_) => (llvm.set_linkage)(writer.sift, INTERNAL_LINKAGE),
    }
}

struct Writer<'l> {
    llvm: &'l Llvm,
    builder: Handle,
    word: Handle,
    tell: Handle,
    sift: Handle,
}

impl Writer<'_> {
    fn word(&self, operand: &Operand) -> Handle {
        let Self {
            llvm,
            builder,
            word,
            ..
        } = *self;
        let unnamed = c"".as_ptr();
        match operand {
            Operand::Number(number) => (llvm.constant)(word, *number, 0),
            Operand::Value(value) if llvm.kind_of(*value) == type_kind::POINTER => {
                (llvm.build_address)(builder, *value, word, unnamed)
            }
            Operand::Value(value) => (llvm.build_resize)(builder, *value, word, 0, unnamed),
            Operand::Text(text) => {
                let text = CString::new(&**text).unwrap_or_default();
                self.word(&Operand::Value((llvm.build_string)(
                    builder,
                    text.as_ptr(),
                    unnamed,
                )))
            }
            Operand::Sum(both) => {
                (llvm.build_add)(builder, self.word(&both[0]), self.word(&both[1]), unnamed)
            }
            Operand::Product(both) => {
                (llvm.build_multiply)(builder, self.word(&both[0]), self.word(&both[1]), unnamed)
            }
        }
    }

    fn add(&self, probe: &Probe) {
        let llvm = self.llvm;
        (llvm.put_before)(self.builder, probe.before);
        (llvm.set_location)(self.builder, (llvm.location)(probe.instruction));
        let size = self.word(&probe.size);
        let is_short = llvm
            .integer(size)
            .is_some_and(|size| size <= hook::WIDEST_FILTERED);
        let mask = match probe.kind {
            Kind::Read | Kind::AtomicRead if is_short => Some(hook::FILTER_PAGES),
            Kind::Write | Kind::AtomicWrite | Kind::Renew | Kind::Lend | Kind::LendToUnknown
                if is_short =>
            {
                Some(hook::FILTER_PAGES + 1)
            }
            _ => None,
        };
        let kind = self.word(&Operand::Number(probe.kind as u64));
        let mut arguments = vec![
            kind,
            self.word(&probe.address),
            size,
            self.word(&probe.word),
        ];
        arguments.extend(mask.map(|offset| self.word(&Operand::Number(offset as u64))));
        let callee = if mask.is_some() { self.sift } else { self.tell };
        let (signature, count) = ((llvm.value_type)(callee), arguments.len() as u32);
        (llvm.build_call)(
            self.builder,
            signature,
            callee,
            arguments.as_ptr(),
            count,
            c"".as_ptr(),
        );
    }
}
