//! Reads each construct's markers into a [`Site`], and turns them into stores to its frame.

use std::{collections::HashMap, vec};

use super::{
    captures,
    device_use::{self, PRIVATE},
    outlined::{self, REGION},
    product::{Factors, Product},
    site::{
        Address, Base, DeviceUsed, Mapped, Path, Region, Root, SITE, Site, Step, Subscript, Value,
    },
};
use crate::{
    directive::{Access, Construct, Item, Kind, Program, marker},
    entries::RegionKey,
    error::Result,
    ir::{Builder, Call, Definitions, Instruction, Layout, Module, Operand, Structures, text},
};

/// The parameter of a task's function that points to the task.
const TASK_PARAMETER: &str = "%.task_t.";

pub(super) fn lower(program: &Program, module: &mut Module) -> Result<Vec<Site>> {
    let (mut sites, mut occurrences) = (Vec::new(), vec![0; program.constructs.len()]);
    for index in 0..module.functions.len() {
        if !module.functions[index]
            .body
            .iter()
            .any(|line| line.contains(marker::BEGIN))
        {
            continue;
        }
        let body =
            device_use::privatize(program, std::mem::take(&mut module.functions[index].body))?;
        let mut reader = Reader {
            program,
            module,
            function: module
                .functions
                .get_index(index)
                .map_or("", |(name, _)| name),
            definitions: Definitions::of(&body),
            structures: Structures::new(),
            factors: Factors::of(&body),
            products: HashMap::new(),
            out: Builder::new("mark"),
            sites: &mut sites,
            slots: 0,
            marks: Vec::new(),
            ready_at: None,
            open_regions: Vec::new(),
            task_frames: Vec::new(),
        };
        for at in 0..body.len() {
            if reader.line(&body[..=at]).is_none() {
                let location = sites.last().map_or(program.location(), |site: &Site| {
                    program.constructs[site.construct].location().clone()
                });
                return Err(
                    location.unsupported("a clause whose evaluation the emitter cannot follow")
                );
            }
        }
        let Reader {
            out, task_frames, ..
        } = reader;
        module.functions[index].body = out.finish();
        for (function, frame) in task_frames {
            module.functions[&function].body.insert(1, frame);
        }
    }
    for site in &mut sites {
        site.occurrence = occurrences[site.construct];
        occurrences[site.construct] += 1;
    }
    Ok(sites)
}

/// What was read from one marker call.
enum Mark {
    Value(Value),
    Step(Box<Object>),
}

struct Object {
    /// Its address is that of the object itself, even for a reference.
    step: Step,
    symbol: Option<String>,
    /// The field that a reference was read from.
    field: Option<Address>,
    /// If the address is a field's: the IR's name for it, and the object that it is in.
    member: Option<(String, Address)>,
}

struct Reader<'a> {
    program: &'a Program,
    module: &'a Module,
    function: &'a str,
    definitions: Definitions<'a>,
    structures: Structures<'a>,
    factors: Factors<'a>,
    /// How the number in each slot of the last site's frame was computed.
    products: HashMap<usize, Product<'a>>,
    out: Builder,
    sites: &'a mut Vec<Site>,
    /// How many slots the last site's frame has.
    slots: usize,
    marks: Vec<Mark>,
    /// Where the last site's markers ended, while its outlined call is still to come.
    ready_at: Option<usize>,
    /// The sites of the data regions that have not ended.
    open_regions: Vec<usize>,
    /// The functions of tasks, each with the line that defines its frame.
    task_frames: Vec<(String, String)>,
}

impl<'a> Reader<'a> {
    /// Handles the last of these lines.
    fn line(&mut self, lines: &'a [String]) -> Option<()> {
        let line = lines.last()?;
        if let Some(call) = Call::to(marker::PREFIX, line) {
            self.out.locate_at(line);
            return self.marker(&call, Instruction::parse(line).result, lines.len());
        }
        match (self.ready_at, outlined::task_allocation(line)) {
            (Some(_), Some(allocation)) => return self.task(line, &allocation),
            (Some(start), None) if Call::to(REGION, line).is_some() => {
                let region = self.region(&lines[start..], &self.definitions)?;
                self.finish(region)?;
            }
            _ => {}
        }
        self.out.keep(line.clone());
        Some(())
    }

    fn marker(&mut self, call: &Call<'a>, result: Option<&str>, next: usize) -> Option<()> {
        let number = call
            .integer(0)
            .and_then(|number| usize::try_from(number).ok());
        match &*call.callee {
            marker::BEGIN => {
                let mut site = Site::new(
                    self.program.constructs.get(number?)?.kind,
                    number?,
                    self.function.into(),
                );
                site.frame = format!("%offload.frame{}", self.sites.len());
                self.sites.push(site);
                self.slots = 0;
            }
            marker::VALUE => {
                let value = self.integer(call.arguments.first()?);
                self.marks.push(Mark::Value(value));
                self.out
                    .run(format_args!("{} = add i64 {}, 0", result?, call.value(0)?));
            }
            marker::STEP => {
                let object = self.object(call)?;
                self.marks.push(Mark::Step(object.into()));
            }
            marker::READY => self.ready(next)?,
            marker::SAVED => {
                let instruction = match *self.sites.last()?.values.get(number?)? {
                    Value::Constant(value) => format!("add i64 {value}, 0"),
                    Value::Saved(slot) => format!("load i64, ptr {}", self.slot_address(slot)),
                };
                self.out.run(format_args!("{} = {instruction}", result?));
            }
            PRIVATE => {
                let &DeviceUsed {
                    by_pointer, slot, ..
                } = self.sites.last()?.device_uses.get(number?)?;
                let address = self.slot_address(slot);
                match by_pointer {
                    true => self.out.run(format_args!(
                        "{} = getelementptr i8, ptr {address}, i64 0",
                        result?
                    )),
                    false => self
                        .out
                        .run(format_args!("{} = load ptr, ptr {address}", result?)),
                }
            }
            marker::END => {
                let ended = self
                    .open_regions
                    .iter()
                    .rposition(|&site| Some(self.sites[site].construct) == number)?;
                let site = self.open_regions.remove(ended);
                self.out
                    .run(format_args!("call void @{}(i32 {site})", marker::END));
            }
            _ => return None,
        }
        Some(())
    }

    fn slot_address(&mut self, slot: usize) -> String {
        let frame = self.sites.last().map_or("", |site| &site.frame);
        self.out
            .value(format_args!("getelementptr i64, ptr {frame}, i64 {slot}"))
    }

    fn save(&mut self, ty: &str, value: &str) -> usize {
        let address = self.slot_address(self.slots);
        self.out.store(ty, value, &address);
        self.slots += 1;
        self.slots - 1
    }

    fn integer(&mut self, operand: &Operand<'a>) -> Value {
        if let Some(constant) = operand.integer() {
            return Value::Constant(constant);
        }
        let product = self.factors.product(&self.definitions, operand.value);
        self.products.insert(self.slots, product);
        Value::Saved(self.save("i64", operand.value))
    }

    /// Takes the length from each section that is known to be a whole row of a variable-length array.
    fn mark_whole_rows(&self, path: &mut Path) {
        let product = |value| match value {
            Value::Constant(constant) => Product::from(constant),
            Value::Saved(slot) => self.products[&slot].clone(),
        };
        for at in 1..path.steps.len() {
            let (row, step) = (path.steps[at - 1].size, &mut path.steps[at]);
            if let (Value::Saved(_), Some(subscript)) = (row, &mut step.subscript)
                && subscript.lower == Value::Constant(0)
                && subscript.stride.is_none()
                && let Some(length) = subscript.length
                && product(length).times(product(step.size)) == product(row)
            {
                subscript.length = None;
            }
        }
    }

    fn address(&mut self, value: &str) -> Address {
        let base = if value.starts_with('%') {
            Base::Saved(self.save("ptr", value))
        } else {
            Base::Constant(value.into())
        };
        base.into()
    }

    fn object(&mut self, call: &Call<'a>) -> Option<Object> {
        let [address, size, is_pointer, is_reference, alignment] = &call.arguments[..] else {
            return None;
        };
        let load = self
            .definitions
            .get(address.value)
            .and_then(|load| load.accessed());
        let field = load.filter(|_| is_reference.integer() == Some(1));
        let own = field.unwrap_or(address.value);
        let mut step = Step::object(self.address(address.value), self.integer(size));
        step.is_pointer = is_pointer.integer()? == 1;
        step.struct_alignment = alignment.integer()?;
        let layout = Layout::of(self.module);
        let selections = Vec::from_iter(std::iter::successors(
            self.definitions.element_address(own),
            |(_, base, _)| self.definitions.element_address(base),
        ));
        for (depth, (offset, padding)) in selections
            .iter()
            .map_while(|(ty, _, indexes)| layout.select(ty, indexes, &mut self.structures))
            .enumerate()
        {
            step.static_offset += offset;
            step.padding = if depth == 0 { padding } else { step.padding };
        }
        let to_virtual_base = selections.iter().find(|(_, _, indexes)| {
            matches!(&indexes[..], [index] if index.value.starts_with("%vbase.offset"))
        });
        step.vtable_pointer = to_virtual_base.map(|(_, object, _)| self.address(object));
        let owner = Some(self.definitions.base_address(own))
            .filter(|&owner| owner != own && own.starts_with('%'));
        let member = owner.map(|owner| (text::decode(own).into(), self.address(owner)));
        let symbol = address.symbol().map(String::from);
        Some(Object {
            step,
            symbol,
            field: field.map(|field| self.address(field)),
            member,
        })
    }

    /// Fills the site from its marks, which follow the order of [`marker`].
    fn ready(&mut self, next: usize) -> Option<()> {
        let index = self.sites.len().checked_sub(1)?;
        let construct: &Construct = &self.program.constructs[self.sites[index].construct];
        let mut marks = Marks(std::mem::take(&mut self.marks).into_iter());
        let mut values = marks.values(construct.shape.evaluated_first())?;
        for (item, usage) in &construct.data.device_uses {
            let (path, by_pointer) = device_use::privatized(marks.path(item)?, *usage);
            let address = self.operand(&path.last().address)?;
            let host = if by_pointer {
                self.out.load("ptr", &address)
            } else {
                address
            };
            let slot = self.save("ptr", &host);
            self.sites[index].device_uses.push(DeviceUsed {
                path,
                by_pointer,
                slot,
            });
        }
        values.extend(marks.values(construct.shape.evaluated() - values.len())?);
        for map in &construct.data.maps {
            let mut path = marks.path(&map.item)?;
            self.mark_whole_rows(&mut path);
            self.sites[index].maps.push(Mapped::new(path, map.flags));
        }
        let site = &mut self.sites[index];
        site.condition = construct
            .shape
            .condition
            .map_or(site.condition, |condition| values[condition]);
        site.values = values;
        site.sizes = marks.values(marks.0.len())?;
        self.out.at_start(format!(
            "{} = alloca [{} x i64], align 8",
            site.frame, self.slots
        ));
        self.open_regions
            .extend((construct.kind == Kind::Data).then_some(index));
        match construct.is_outlined() {
            true => self.ready_at = Some(next),
            false => self.out.run(format_args!("call void @{SITE}(i32 {index})")),
        }
        Some(())
    }

    fn operand(&mut self, address: &Address) -> Option<String> {
        match &address.base {
            Base::Constant(constant) => Some(constant.clone()),
            &Base::Saved(slot) => {
                let slot = self.slot_address(slot);
                Some(self.out.load("ptr", &slot))
            }
            Base::Argument(_) | Base::Virtual(..) => None,
        }
    }

    /// The region that the last of these lines calls.
    fn region(&self, lines: &[String], definitions: &Definitions) -> Option<Region> {
        let call = Call::to(REGION, lines.last()?)?;
        let captures = captures::read(self.module, lines, definitions, &call)?;
        Some(Region {
            function: call.callee.into(),
            key: RegionKey::default(),
            captures,
        })
    }

    fn finish(&mut self, region: Region) -> Option<()> {
        self.ready_at = None;
        self.sites.last_mut()?.region = Some(region);
        Some(())
    }

    /// Adds a copy of the frame to the task, since the task may outlive this function.
    fn task(&mut self, line: &str, allocation: &Call) -> Option<()> {
        let function = outlined::task_body(self.module, allocation)?;
        let body = &self.module.functions.get(&function)?.body;
        let call = body
            .iter()
            .position(|line| Call::to(REGION, line).is_some())?;
        self.finish(self.region(&body[..=call], &Definitions::of(body))?)?;

        let size = allocation.value(3)?;
        let offset = size.parse::<usize>().ok()?.next_multiple_of(8);
        let at = size.as_ptr().addr() - line.as_ptr().addr();
        self.out.locate_at(line);
        self.out.keep(format!(
            "{}{}{}",
            &line[..at],
            offset + 8 * self.slots,
            &line[at + size.len()..]
        ));
        let frame = self.sites.last()?.frame.clone();
        let copy = self.out.value(format_args!(
            "getelementptr i8, ptr {}, i64 {offset}",
            Instruction::parse(line).result?
        ));
        let ty = format!("[{} x i64]", self.slots);
        let saved = self.out.load(&ty, &frame);
        self.out.store(&ty, saved, &copy);
        self.task_frames.push((
            function,
            format!("{frame} = getelementptr i8, ptr {TASK_PARAMETER}, i64 {offset}"),
        ));
        Some(())
    }
}

struct Marks(vec::IntoIter<Mark>);

impl Marks {
    fn value(&mut self) -> Option<Value> {
        match self.0.next()? {
            Mark::Value(value) => Some(value),
            Mark::Step(_) => None,
        }
    }

    fn values(&mut self, count: usize) -> Option<Vec<Value>> {
        (0..count).map(|_| self.value()).collect()
    }

    fn object(&mut self) -> Option<Object> {
        match self.0.next()? {
            Mark::Step(object) => Some(*object),
            Mark::Value(_) => None,
        }
    }

    fn path(&mut self, item: &Item) -> Option<Path> {
        let first = self.object()?;
        // The front end names a field's address after the field, with digits if that is taken.
        let names_field = |name: &str| {
            name.strip_prefix(&item.name)
                .is_some_and(|rest| rest.bytes().all(|byte| byte.is_ascii_digit()))
        };
        let mut path = match first.member.clone().filter(|(name, _)| names_field(name)) {
            _ if item.name == "this" => Path {
                root: Root::This,
                steps: vec![first.step],
            },
            Some((_, this)) => {
                let access = Access::Member {
                    name: item.name.clone(),
                    arrow: false,
                };
                Path {
                    root: Root::This,
                    steps: vec![
                        Step::object(this, Value::Constant(0)),
                        first.accessed(&access, None),
                    ],
                }
            }
            None => Path {
                root: Root::Variable {
                    name: item.name.clone(),
                    symbol: first.symbol,
                },
                steps: vec![first.step],
            },
        };
        for access in &item.accesses {
            let subscript = match access {
                Access::Member { .. } => None,
                Access::Element(_) => Some(Subscript {
                    lower: self.value()?,
                    length: Some(Value::Constant(1)),
                    stride: None,
                }),
                Access::Section { length, stride, .. } => {
                    let lower = self.value()?;
                    let [length, stride] =
                        [length, stride].map(|part| part.as_ref().and_then(|_| self.value()));
                    Some(Subscript {
                        lower,
                        length,
                        stride,
                    })
                }
            };
            path.steps.push(self.object()?.accessed(access, subscript));
        }
        Some(path)
    }
}

impl Object {
    fn accessed(self, access: &Access, subscript: Option<Subscript>) -> Step {
        let field = self.field.filter(|_| subscript.is_none());
        let (is_reference, address) = (field.is_some(), field.unwrap_or(self.step.address));
        Step {
            access: Some(access.clone()),
            subscript,
            address,
            is_reference,
            ..self.step
        }
    }
}
