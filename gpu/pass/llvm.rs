//! The part of LLVM's C API that the pass uses. Nothing links LLVM: it is looked up in the compiler.
//!
//! The functions are declared safe, though each needs handles of the right class. That keeps the
//! rest of the pass readable, and a mistake there crashes the compiler either way.

use std::{
    ffi::{c_char, c_int, c_uint, c_void},
    iter, mem, ptr, slice,
};

/// A value, a type, a module or any other object. 0 is none.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub(crate) struct Handle(usize);

impl Handle {
    pub(crate) const NONE: Self = Self(0);

    pub(crate) fn if_any(self) -> Option<Self> {
        (self != Self::NONE).then_some(self)
    }
}

type Text = *const c_char;

unsafe extern "C" {
    fn dlsym(library: *const c_void, name: *const u8) -> *const c_void;
}

/// # Safety
///
/// `F` must be the type of a pointer to the function, and its name must end with a zero.
unsafe fn function<F>(name: &str) -> Option<F> {
    let address = unsafe { dlsym(ptr::null(), name.as_ptr()) };
    (!address.is_null()).then(|| unsafe { mem::transmute_copy(&address) })
}

/// 0 before release 16.
pub(crate) fn release() -> c_uint {
    let mut major = 0;
    // SAFETY: that is its signature, and it skips a null pointer.
    if let Some(get) =
        unsafe { function::<extern "C" fn(&mut c_uint, usize, usize)>("LLVMGetVersion\0") }
    {
        get(&mut major, 0, 0);
    }
    major
}

macro_rules! api {
    ($($name:ident = $symbol:ident($($type:ty),*) $(-> $result:ty)?;)*) => {
        pub(crate) struct Llvm {
            $(pub(crate) $name: extern "C" fn($($type),*) $(-> $result)?,)*
        }

        impl Llvm {
            pub(crate) fn find() -> Option<Self> {
                // SAFETY: these are the signatures in llvm-c.
                Some(Self { $($name: unsafe { function(concat!(stringify!($symbol), "\0")) }?,)* })
            }
        }
    };
}

api! {
    target = LLVMGetTarget(Handle) -> Text;
    set_target = LLVMSetTarget(Handle, Text);
    source_name = LLVMGetSourceFileName(Handle, *mut usize) -> *const u8;
    layout = LLVMGetModuleDataLayout(Handle) -> Handle;
    set_layout = LLVMSetModuleDataLayout(Handle, Handle);
    context = LLVMGetModuleContext(Handle) -> Handle;
    count_metadata = LLVMGetNamedMetadataNumOperands(Handle, Text) -> c_uint;
    discards_names = LLVMContextShouldDiscardValueNames(Handle) -> c_int;
    discard_names = LLVMContextSetDiscardValueNames(Handle, c_int);
    buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy(*const u8, usize, Text) -> Handle;
    parse = LLVMParseIRInContext(Handle, Handle, *mut Handle, *mut Text) -> c_int;
    link = LLVMLinkModules2(Handle, Handle) -> c_int;
    pass_options = LLVMCreatePassBuilderOptions() -> Handle;
    run_passes = LLVMRunPasses(Handle, Text, Handle, Handle) -> Handle;

    first_global = LLVMGetFirstGlobal(Handle) -> Handle;
    next_global = LLVMGetNextGlobal(Handle) -> Handle;
    initializer = LLVMGetInitializer(Handle) -> Handle;
    as_bytes = LLVMIsAConstantDataArray(Handle) -> Handle;
    bytes = LLVMGetAsString(Handle, *mut usize) -> *const u8;
    named_function = LLVMGetNamedFunction(Handle, Text) -> Handle;
    first_function = LLVMGetFirstFunction(Handle) -> Handle;
    next_function = LLVMGetNextFunction(Handle) -> Handle;
    delete_function = LLVMDeleteFunction(Handle);
    as_expression = LLVMIsAConstantExpr(Handle) -> Handle;
    expression_opcode = LLVMGetConstOpcode(Handle) -> c_int;
    is_declaration = LLVMIsDeclaration(Handle) -> c_int;
    set_linkage = LLVMSetLinkage(Handle, c_int);
    subprogram = LLVMGetSubprogram(Handle) -> Handle;
    alignment = LLVMGetAlignment(Handle) -> c_uint;
    set_alignment = LLVMSetAlignment(Handle, c_uint);
    has_prefix = LLVMHasPrefixData(Handle) -> c_int;
    set_prefix = LLVMSetPrefixData(Handle, Handle);
    attribute_kind = LLVMGetEnumAttributeKindForName(*const u8, usize) -> c_uint;
    attribute = LLVMGetEnumAttributeAtIndex(Handle, c_uint, c_uint) -> Handle;
    call_attribute = LLVMGetCallSiteEnumAttribute(Handle, c_uint, c_uint) -> Handle;
    attribute_type = LLVMGetTypeAttributeValue(Handle) -> Handle;
    first_block = LLVMGetFirstBasicBlock(Handle) -> Handle;
    next_block = LLVMGetNextBasicBlock(Handle) -> Handle;
    first_instruction = LLVMGetFirstInstruction(Handle) -> Handle;
    next_instruction = LLVMGetNextInstruction(Handle) -> Handle;

    first_record = LLVMGetFirstDbgRecord(Handle) -> Handle;
    next_record = LLVMGetNextDbgRecord(Handle) -> Handle;
    record_kind = LLVMDbgRecordGetKind(Handle) -> c_int;
    record_value = LLVMDbgVariableRecordGetValue(Handle, c_uint) -> Handle;
    record_variable = LLVMDbgVariableRecordGetVariable(Handle) -> Handle;
    metadata_as_value = LLVMMetadataAsValue(Handle, Handle) -> Handle;
    metadata_string = LLVMGetMDString(Handle, *mut usize) -> *const u8;

    value_name = LLVMGetValueName2(Handle, *mut usize) -> *const u8;
    set_name = LLVMSetValueName2(Handle, *const u8, usize);
    first_use = LLVMGetFirstUse(Handle) -> Handle;
    next_use = LLVMGetNextUse(Handle) -> Handle;
    user = LLVMGetUser(Handle) -> Handle;
    opcode = LLVMGetInstructionOpcode(Handle) -> c_int;
    operand = LLVMGetOperand(Handle, c_uint) -> Handle;
    count_operands = LLVMGetNumOperands(Handle) -> c_int;
    count_parameters = LLVMCountParams(Handle) -> c_uint;
    parameter = LLVMGetParam(Handle, c_uint) -> Handle;
    as_parameter = LLVMIsAArgument(Handle) -> Handle;
    ordering = LLVMGetOrdering(Handle) -> c_int;
    line = LLVMGetDebugLocLine(Handle) -> c_uint;
    callee = LLVMGetCalledValue(Handle) -> Handle;
    count_arguments = LLVMGetNumArgOperands(Handle) -> c_uint;
    allocated_type = LLVMGetAllocatedType(Handle) -> Handle;
    count_mask = LLVMGetNumMaskElements(Handle) -> c_uint;
    mask_value = LLVMGetMaskValue(Handle, c_uint) -> c_int;
    as_assembly = LLVMIsAInlineAsm(Handle) -> Handle;
    as_function = LLVMIsAFunction(Handle) -> Handle;
    as_variable = LLVMIsAGlobalVariable(Handle) -> Handle;
    as_integer = LLVMIsAConstantInt(Handle) -> Handle;
    integer_value = LLVMConstIntGetZExtValue(Handle) -> u64;
    is_constant_variable = LLVMIsGlobalConstant(Handle) -> c_int;
    is_null = LLVMIsNull(Handle) -> c_int;

    type_of = LLVMTypeOf(Handle) -> Handle;
    type_context = LLVMGetTypeContext(Handle) -> Handle;
    value_type = LLVMGlobalGetValueType(Handle) -> Handle;
    type_kind = LLVMGetTypeKind(Handle) -> c_int;
    element_type = LLVMGetElementType(Handle) -> Handle;
    address_space = LLVMGetPointerAddressSpace(Handle) -> c_uint;
    store_size = LLVMStoreSizeOfType(Handle, Handle) -> u64;
    allocation_size = LLVMABISizeOfType(Handle, Handle) -> u64;
    word_type = LLVMInt64TypeInContext(Handle) -> Handle;
    constant = LLVMConstInt(Handle, u64, c_int) -> Handle;
    constant_string = LLVMConstStringInContext2(Handle, *const u8, usize, c_int) -> Handle;

    builder = LLVMCreateBuilderInContext(Handle) -> Handle;
    dispose_builder = LLVMDisposeBuilder(Handle);
    put_before = LLVMPositionBuilderBefore(Handle, Handle);
    location = LLVMInstructionGetDebugLoc(Handle) -> Handle;
    set_location = LLVMSetCurrentDebugLocation2(Handle, Handle);
    build_call = LLVMBuildCall2(Handle, Handle, Handle, *const Handle, c_uint, Text) -> Handle;
    build_string = LLVMBuildGlobalString(Handle, Text, Text) -> Handle;
    build_add = LLVMBuildAdd(Handle, Handle, Handle, Text) -> Handle;
    build_multiply = LLVMBuildMul(Handle, Handle, Handle, Text) -> Handle;
    build_address = LLVMBuildPtrToInt(Handle, Handle, Handle, Text) -> Handle;
    build_resize = LLVMBuildIntCast2(Handle, Handle, Handle, c_int, Text) -> Handle;
}

/// Values of `LLVMOpcode`. A value that is no instruction has 0.
pub(crate) mod opcode {
    use std::ffi::c_int;

    pub(crate) const INVOKE: c_int = 5;
    pub(crate) const ALLOCA: c_int = 26;
    pub(crate) const LOAD: c_int = 27;
    pub(crate) const STORE: c_int = 28;
    pub(crate) const ELEMENT_POINTER: c_int = 29;
    pub(crate) const INTEGER_TO_POINTER: c_int = 40;
    pub(crate) const CALL: c_int = 45;
    pub(crate) const SELECT: c_int = 46;
    pub(crate) const EXTRACT_ELEMENT: c_int = 50;
    pub(crate) const SHUFFLE: c_int = 52;
    pub(crate) const FENCE: c_int = 55;
    pub(crate) const COMPARE_EXCHANGE: c_int = 56;
    pub(crate) const ATOMIC_UPDATE: c_int = 57;

    /// Those between integers of different widths.
    pub(crate) fn is_cast(code: c_int) -> bool {
        matches!(code, 30..=32)
    }

    /// The binary operations, the casts and comparisons, `select`, and `fneg`.
    pub(crate) fn is_arithmetic(code: c_int) -> bool {
        matches!(code, 8..=25 | 30..=43 | SELECT | 66)
    }
}

/// Values of `LLVMTypeKind`.
pub(crate) mod type_kind {
    use std::ffi::c_int;

    pub(crate) const INTEGER: c_int = 8;
    pub(crate) const STRUCT: c_int = 10;
    pub(crate) const ARRAY: c_int = 11;
    pub(crate) const POINTER: c_int = 12;
    pub(crate) const VECTOR: c_int = 13;
}

/// The index of a function's own attributes. An argument's is its number plus 1.
pub(crate) const FUNCTION_INDEX: c_uint = c_uint::MAX;

pub(crate) fn list(
    first: Handle,
    next: extern "C" fn(Handle) -> Handle,
) -> impl Iterator<Item = Handle> {
    iter::successors(first.if_any(), move |item| next(*item).if_any())
}

impl Llvm {
    fn text(get: extern "C" fn(Handle, *mut usize) -> *const u8, value: Handle) -> &'static [u8] {
        let mut length = 0;
        match get(value, &mut length) {
            _ if length == 0 => &[],
            // SAFETY: the module keeps the bytes for as long as the pass looks at the value.
            start => unsafe { slice::from_raw_parts(start, length) },
        }
    }

    pub(crate) fn name(&self, value: Handle) -> &'static str {
        str::from_utf8(Self::text(self.value_name, value)).unwrap_or_default()
    }

    /// LLVM sets only the lower half of the length here, which `text` has cleared.
    pub(crate) fn string(&self, metadata: Handle) -> &'static str {
        str::from_utf8(Self::text(self.metadata_string, metadata)).unwrap_or_default()
    }

    pub(crate) fn is_from_flang(&self, module: Handle) -> bool {
        Self::text(self.source_name, module) == b"FIRModule"
    }

    pub(crate) fn is_part_of_region(&self, function: Handle) -> bool {
        self.name(function).starts_with("__omp_offloading_")
    }

    pub(crate) fn instructions(&self, function: Handle) -> impl Iterator<Item = Handle> {
        let blocks = list((self.first_block)(function), self.next_block);
        blocks.flat_map(|block| list((self.first_instruction)(block), self.next_instruction))
    }

    /// Those of a global variable that is a string.
    pub(crate) fn contents(&self, variable: Handle) -> &'static [u8] {
        let bytes = (self.initializer)(variable)
            .if_any()
            .and_then(|value| (self.as_bytes)(value).if_any());
        bytes.map_or(&[], |bytes| Self::text(self.bytes, bytes))
    }

    pub(crate) fn users(&self, value: Handle) -> impl Iterator<Item = Handle> {
        list((self.first_use)(value), self.next_use).map(|usage| (self.user)(usage))
    }

    pub(crate) fn kind_of(&self, value: Handle) -> c_int {
        (self.type_kind)((self.type_of)(value))
    }

    pub(crate) fn integer(&self, value: Handle) -> Option<u64> {
        (self.as_integer)(value)
            .if_any()
            .map(|integer| (self.integer_value)(integer))
    }

    pub(crate) fn named_attribute(&self, name: &str) -> c_uint {
        (self.attribute_kind)(name.as_ptr(), name.len())
    }

    /// The function that an instruction calls directly.
    pub(crate) fn called(&self, instruction: Handle) -> Option<Handle> {
        matches!((self.opcode)(instruction), opcode::CALL | opcode::INVOKE)
            .then(|| (self.as_function)((self.callee)(instruction)).if_any())?
    }
}
