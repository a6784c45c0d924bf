//! The functions with which the device runtime moves a reduction's copies between lanes, warps and
//! teams. Each takes a list, which is an array of pointers to one thread's copies.

use super::{NO_ARGUMENTS, call_runtime, hardware_thread};
use crate::ir::{Builder, Function, Global, Linkage, Module, text};

/// The shared memory through which warps exchange values, with a word for each of them.
const MEDIUM: &str = "__openmp_nvptx_data_transfer_temporary_storage";

/// A private copy.
#[derive(Clone, Copy)]
pub(super) struct Element {
    pub(super) bytes: u64,
    pub(super) alignment: u64,
}

pub(super) struct Exchange<'e> {
    /// The function that has the reduction.
    pub(super) owner: &'e str,
    /// The argument that gives the runtime its source location.
    pub(super) location: &'e str,
    /// The function that adds its second list to its first.
    pub(super) combiner: &'e str,
    pub(super) elements: &'e [Element],
}

impl Element {
    /// Writes code for each piece of the element, the widest first. `piece` gets its type, its
    /// offset and its alignment.
    fn each_piece(
        self,
        out: &mut Builder,
        widths: &[u64],
        mut piece: impl FnMut(&mut Builder, &str, &str, u64),
    ) {
        let mut start = 0;
        for &width in widths {
            let (ty, end) = (
                format!("i{}", 8 * width),
                self.bytes - (self.bytes - start) % width,
            );
            let alignment = self.alignment.min(width);
            if end == start + width {
                piece(out, &ty, &start.to_string(), alignment);
            } else if end > start {
                let (counter, again, after) = (
                    out.alloca("offset", "i32"),
                    out.fresh("piece"),
                    out.fresh("end"),
                );
                out.store("i32", start, &counter);
                out.close_conditional(&again);
                let offset = out.load("i32", &counter);
                piece(out, &ty, &offset, alignment);
                let next = out.value(format_args!("add i32 {offset}, {width}"));
                out.store("i32", &next, &counter);
                let goes_on = out.value(format_args!("icmp ult i32 {next}, {end}"));
                out.run(format_args!(
                    "br i1 {goes_on}, label {again}, label {after}"
                ));
                out.block(&after);
            }
            start = end;
        }
    }
}

fn at(out: &mut Builder, base: &str, offset: impl std::fmt::Display) -> String {
    out.value(format_args!("getelementptr i8, ptr {base}, i32 {offset}"))
}

impl Exchange<'_> {
    fn list_type(&self) -> String {
        format!("[{} x ptr]", self.elements.len())
    }

    /// Adds a function whose body `write` gives, and returns it as an argument. `write` also gets the
    /// addresses in `%list`.
    fn define(
        &self,
        module: &mut Module,
        job: &str,
        parameters: &str,
        write: impl FnOnce(&mut Module, &mut Builder, &[String]),
    ) -> String {
        let mut out = Builder::new("exchange");
        out.block("%entry");
        let address = |index| {
            let slot = out.element(self.list_type(), "%list", index);
            out.load("ptr", &slot)
        };
        let copies = Vec::from_iter((0..self.elements.len()).map(address));
        write(module, &mut out, &copies);
        out.run("ret void");
        let name = module.fresh_name(&format!("{}.omp_{job}", self.owner));
        let function = Function::procedure(Linkage::Internal, parameters, out.finish());
        module.functions.insert(name.clone(), function);
        format!("ptr {}", text::global(&name))
    }

    fn combine(&self, out: &mut Builder, into: &str, from: &str) {
        out.run(format_args!(
            "call void {}(ptr {into}, ptr {from})",
            self.combiner
        ));
    }

    fn list_of(&self, out: &mut Builder, copies: &[String]) -> String {
        let list = out.alloca("list", self.list_type());
        for (index, copy) in copies.iter().enumerate() {
            let slot = out.element(self.list_type(), &list, index);
            out.store("ptr", copy, &slot);
        }
        list
    }

    fn copy(&self, module: &mut Module, out: &mut Builder, into: &[String], from: &[String]) {
        let copy = module.declare("void", "llvm.memcpy.p0.p0.i64", "ptr, ptr, i64, i1");
        for ((into, from), Element { bytes, alignment }) in into.iter().zip(from).zip(self.elements)
        {
            out.run(format_args!(
                "call void {copy}(ptr align {alignment} {into}, ptr align {alignment} {from}, i64 {bytes}, i1 false)"
            ));
        }
    }

    /// Fetches the list of the lane `%distance` above. With method 0 every lane combines it with its
    /// own. With 1 the lanes below `%distance` do, and the others take it. With 2 the even lanes do.
    pub(super) fn shuffle(&self, module: &mut Module) -> String {
        let parameters = "ptr %list, i16 signext %lane, i16 signext %distance, i16 signext %method";
        self.define(module, "shuffle", parameters, |module, out, copies| {
            let lanes = call_runtime(module, out, "i32", "__kmpc_get_warp_size", NO_ARGUMENTS);
            let lanes = format!(
                "i16 {}",
                out.value(format_args!("trunc i32 {lanes} to i16"))
            );
            let mut others = Vec::new();
            for (own, element) in copies.iter().zip(self.elements) {
                let Element { bytes, alignment } = element;
                let other = out.early_value(
                    "other",
                    format_args!("alloca [{bytes} x i8], align {alignment}"),
                );
                element.each_piece(out, &[8, 4, 2, 1], |out, ty, offset, alignment| {
                    let [from, into] = [own, &other].map(|base| at(out, base, offset));
                    let mut value =
                        out.value(format_args!("load {ty}, ptr {from}, align {alignment}"));
                    let (word, is_narrow) = if ty == "i64" {
                        (ty, false)
                    } else {
                        ("i32", ty != "i32")
                    };
                    if is_narrow {
                        value = out.value(format_args!("zext {ty} {value} to i32"));
                    }
                    let callee = format!("__kmpc_shuffle_int{}", &word[1..]);
                    value = call_runtime(
                        module,
                        out,
                        word,
                        &callee,
                        &[&format!("{word} {value}"), "i16 %distance", &lanes],
                    );
                    if is_narrow {
                        value = out.value(format_args!("trunc i32 {value} to {ty}"));
                    }
                    out.run(format_args!(
                        "store {ty} {value}, ptr {into}, align {alignment}"
                    ));
                });
                others.push(other);
            }
            let [all, lower, even] =
                [0, 1, 2].map(|method| out.value(format_args!("icmp eq i16 %method, {method}")));
            let is_below = out.value("icmp ult i16 %lane, %distance");
            let parity = out.value("and i16 %lane, 1");
            let is_even = out.value(format_args!("icmp eq i16 {parity}, 0"));
            let has_other = out.value("icmp sgt i16 %distance, 0");
            let mut logic = |operation: &str, one: &str, other: &str| {
                out.value(format_args!("{operation} i1 {one}, {other}"))
            };
            let (as_lower, is_paired) = (
                logic("and", &lower, &is_below),
                logic("and", &is_even, &has_other),
            );
            let (as_even, as_either) = (
                logic("and", &even, &is_paired),
                logic("or", &all, &as_lower),
            );
            let (combines, takes) = (
                logic("or", &as_either, &as_even),
                logic("xor", &lower, &as_lower),
            );
            let after = out.open_conditional(&combines);
            let other = self.list_of(out, &others);
            self.combine(out, "%list", &other);
            out.close_conditional(&after);
            let after = out.open_conditional(&takes);
            self.copy(module, out, copies, &others);
            out.close_conditional(&after);
        })
    }

    /// Moves the list of each warp's first lane to the first `%warps` threads, a word at a time.
    pub(super) fn gather(&self, module: &mut Module) -> String {
        let medium = Global {
            address_space: 3,
            ..Global::variable(Linkage::Weak, "[32 x i32]", "undef").with("align 4")
        };
        module.globals.entry(MEDIUM.into()).or_insert(medium);
        self.define(
            module,
            "gather",
            "ptr %list, i32 %warps",
            |module, out, copies| {
                let thread = hardware_thread(module, out);
                let lanes = call_runtime(module, out, "i32", "__kmpc_get_warp_size", NO_ARGUMENTS);
                let [warp, lane] = ["udiv", "urem"]
                    .map(|operation| out.value(format_args!("{operation} i32 {thread}, {lanes}")));
                let sends = out.value(format_args!("icmp eq i32 {lane}, 0"));
                let receives = out.value(format_args!("icmp ult i32 {thread}, %warps"));
                let number = call_runtime(
                    module,
                    out,
                    "i32",
                    "__kmpc_global_thread_num",
                    &[self.location],
                );
                for (own, element) in copies.iter().zip(self.elements) {
                    element.each_piece(out, &[4, 2, 1], |out, ty, offset, alignment| {
                        let piece = format!("ptr {}, align {alignment}", at(out, own, offset));
                        for (takes_part, index, is_sent) in
                            [(&sends, &warp, true), (&receives, &thread, false)]
                        {
                            call_runtime(
                                module,
                                out,
                                "void",
                                "__kmpc_barrier",
                                &[self.location, &format!("i32 {number}")],
                            );
                            let after = out.open_conditional(takes_part);
                            let word = out.value(format_args!(
                                "getelementptr i32, ptr addrspace(3) @{MEDIUM}, i32 {index}"
                            ));
                            let word = format!("ptr addrspace(3) {word}");
                            let [from, into] = if is_sent {
                                [&piece, &word]
                            } else {
                                [&word, &piece]
                            };
                            let value = out.value(format_args!("load {ty}, {from}"));
                            out.run(format_args!("store {ty} {value}, {into}"));
                            out.close_conditional(&after);
                        }
                    });
                }
            },
        )
    }

    /// The offset of each copy in a team's record of the runtime's buffer, and the record's size.
    pub(super) fn record(&self) -> (Vec<u64>, u64) {
        let (mut offsets, mut end, mut alignment) = (Vec::new(), 0u64, 1);
        for element in self.elements {
            offsets.push(end.next_multiple_of(element.alignment));
            end = end.next_multiple_of(element.alignment) + element.bytes;
            alignment = alignment.max(element.alignment);
        }
        (offsets, end.next_multiple_of(alignment))
    }

    pub(super) fn transfer(&self, module: &mut Module, transfer: Transfer) -> String {
        let (offsets, bytes) = self.record();
        self.define(
            module,
            "transfer",
            "ptr %buffer, i32 %index, ptr %list",
            |module, out, copies| {
                let record = out.value(format_args!(
                    "getelementptr [{bytes} x i8], ptr %buffer, i32 %index"
                ));
                let fields = Vec::from_iter(offsets.iter().map(|offset| at(out, &record, offset)));
                let record = self.list_of(out, &fields);
                match transfer {
                    Transfer::CopyToRecord => self.copy(module, out, &fields, copies),
                    Transfer::AddToRecord => self.combine(out, &record, "%list"),
                    Transfer::CopyToList => self.copy(module, out, copies, &fields),
                    Transfer::AddToList => self.combine(out, "%list", &record),
                }
            },
        )
    }
}

/// What a function does with a list and with a team's record in the runtime's buffer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Transfer {
    CopyToRecord,
    AddToRecord,
    CopyToList,
    AddToList,
}

impl Transfer {
    /// In the order of the runtime's parameters.
    pub(super) const ALL: [Self; 4] = [
        Self::CopyToRecord,
        Self::AddToRecord,
        Self::CopyToList,
        Self::AddToList,
    ];
}
