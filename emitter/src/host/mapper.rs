//! User-defined mappers.
//!
//! The runtime calls a mapper on an array. The mapper pushes a slot that allocates the array. For
//! each element it then calls the function that holds the directive's markers, which pushes the
//! element's slots.
//!
//! The runtime does not count references for the first slot that it is pushed, nor for members. So a
//! slot that it ignores comes first. Without that, as with clang, the struct is never unmapped.

use super::writer::Writer;
use crate::{
    directive::Kind,
    ir::{Builder, Function, Linkage, Module, text},
    map_flags::MapFlags,
    unit::{Unit, Value},
};

const PARAMETERS: &str = "ptr %handle, ptr %base, ptr %begin, i64 %size, i64 %flags, ptr %name";

fn name(site: usize) -> String {
    format!(".omp_mapper.{site}")
}

/// The token of the mapper function for this `declare mapper` site.
pub(super) fn token(site: usize) -> String {
    text::global(&name(site))
}

fn push_function(module: &mut Module) -> String {
    module.declare(
        "void",
        "__tgt_push_mapper_component",
        "ptr, ptr, ptr, i64, i64, ptr",
    )
}

fn count_function(module: &mut Module) -> String {
    module.declare("i64", "__tgt_mapper_num_components", "ptr")
}

impl Writer<'_> {
    /// Pushes one element's slots. Each keeps `to` or `from` only if the outer clause has it too.
    pub(super) fn push_components(&mut self) {
        let slots = self.standalone_slots();
        let (handle, outer) = (
            self.arguments[1].name.clone(),
            self.arguments[2].name.clone(),
        );
        let count = count_function(self.module);
        let earlier = self
            .out
            .value(format_args!("call i64 {count}(ptr {handle})"));
        let shift = self.out.value(format_args!(
            "shl i64 {earlier}, {}",
            MapFlags::MEMBER_SHIFT
        ));
        let allowed = self.out.value(format_args!(
            "or i64 {outer}, {}",
            !MapFlags::TO_FROM.bits() as i64
        ));
        let passed_on = MapFlags::ALWAYS | MapFlags::CLOSE | MapFlags::DELETE;
        let modifiers = self
            .out
            .value(format_args!("and i64 {outer}, {}", passed_on.bits()));
        for slot in slots {
            let shifted = self
                .out
                .value(format_args!("add i64 {}, {shift}", slot.map_type() as i64));
            let decayed = self.out.value(format_args!("and i64 {shifted}, {allowed}"));
            let flags = self
                .out
                .value(format_args!("or i64 {decayed}, {modifiers}"));
            let push = slot
                .mapper
                .map_or_else(|| push_function(self.module), token);
            let (base, begin, size) = (slot.base, slot.begin, slot.size);
            self.out.run(format_args!("call void {push}(ptr {handle}, ptr {base}, ptr {begin}, i64 {size}, i64 {flags}, ptr null)"));
        }
    }
}

pub(super) fn define_all(unit: &Unit, module: &mut Module) {
    for (index, site) in unit
        .sites
        .iter()
        .enumerate()
        .filter(|(_, site)| site.kind == Kind::Mapper)
    {
        let Some(&Value::Constant(element)) = site.sizes.last() else {
            continue;
        };
        let body = over_array(
            &push_function(module),
            &count_function(module),
            &text::global(&site.function),
            element,
        );
        module.functions.insert(
            name(index),
            Function::procedure(Linkage::Internal, PARAMETERS, body),
        );
    }
}

fn over_array(push: &str, count: &str, per_element: &str, element: i64) -> Vec<String> {
    let mut out = Builder::new("mapper");
    out.block("%entry");
    let cursor = out.alloca("cursor", "ptr");
    out.store("ptr", "%begin", &cursor);
    let end = out.value("getelementptr i8, ptr %begin, i64 %size");
    let earlier = out.value(format_args!("call i64 {count}(ptr %handle)"));
    let is_outermost = out.value(format_args!("icmp eq i64 {earlier}, 0"));
    let after = out.open_conditional(&is_outermost);
    out.run(format_args!(
        "call void {push}(ptr %handle, ptr null, ptr null, i64 0, i64 {}, ptr null)",
        MapFlags::LITERAL.bits()
    ));
    out.close_conditional(&after);
    let several = out.value(format_args!("icmp sgt i64 %size, {element}"));
    let apart = out.value("icmp ne ptr %base, %begin");
    let masked = out.value(format_args!(
        "and i64 %flags, {}",
        MapFlags::POINTER_AND_OBJECT.bits()
    ));
    let attached = out.value(format_args!("icmp ne i64 {masked}, 0"));
    let pointed_to = out.value(format_args!("and i1 {apart}, {attached}"));
    let is_counted = out.value(format_args!("or i1 {several}, {is_outermost}"));
    let allocates = out.value(format_args!("or i1 {is_counted}, {pointed_to}"));
    // One slot for the whole array keeps its elements together on the device. The runtime ends the
    // slots in reverse, and can free the array only if this is the last.
    let after = out.open_conditional(&allocates);
    let still = out.value(format_args!(
        "and i64 %flags, {}",
        !MapFlags::TO_FROM.bits() as i64
    ));
    let flags = out.value(format_args!(
        "or i64 {still}, {}",
        MapFlags::IMPLICIT.bits()
    ));
    out.run(format_args!(
        "call void {push}(ptr %handle, ptr %base, ptr %begin, i64 %size, i64 {flags}, ptr %name)"
    ));
    out.close_conditional(&after);
    out.run("br label %next");
    out.block("%next");
    let current = out.load("ptr", &cursor);
    let more = out.value(format_args!("icmp ult ptr {current}, {end}"));
    out.run(format_args!("br i1 {more}, label %element, label %done"));
    out.block("%element");
    out.run(format_args!(
        "call void {per_element}(ptr {current}, ptr %handle, i64 %flags)"
    ));
    let following = out.value(format_args!(
        "getelementptr i8, ptr {current}, i64 {}",
        element.max(1)
    ));
    out.store("ptr", following, &cursor);
    out.run("br label %next");
    out.block("%done");
    out.run("ret void");
    out.finish()
}
