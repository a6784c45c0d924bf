//! Where a value comes from.
//!
//! A [`Tracer`] reads a function's instructions in the order of the text, and reduces each value
//! to a number or to a base plus a constant offset. After these instructions,
//!
//! ```llvm
//! %row = getelementptr [8 x i32], ptr @table, i64 %i
//! %cell = getelementptr i32, ptr %row, i64 2
//! ```
//!
//! `%cell` is a node plus 8. That node's [`ValueOrigin`] is a `getelementptr` of `@table` and `%i`, so
//! the object that `%cell` points into is `@table`. The nodes form an expression graph over
//! parameters, stack slots, globals, loads and calls. The tracer keeps every instruction as it is
//! written, for the audit to compare two bodies. [`symbolic`](super::symbolic) says what they compute.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::{
    Function, Instruction, Module, Operation, Type, Value,
    value::{Expression, fold_integers},
};

/// A value that is not a constant of the module. It is only ever equal to itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct NodeId(usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Base<'a> {
    Global(&'a str),
    Node(NodeId),
}

/// What is known about a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Traced<'a> {
    Number(i64),
    /// A base and the bytes added to it. An integer that is not constant is a base plus 0.
    Relative(Base<'a>, i64),
    /// `undef`, or a value whose definition has not been read.
    Unknown,
}

impl<'a> Traced<'a> {
    pub(crate) fn number(self) -> Option<i64> {
        match self {
            Self::Number(number) => Some(number),
            _ => None,
        }
    }

    /// The global that this points into at a constant offset.
    pub(crate) fn global(self) -> Option<&'a str> {
        match self {
            Self::Relative(Base::Global(name), _) => Some(name),
            _ => None,
        }
    }

    pub(crate) fn offset(self, by: i64) -> Self {
        match self {
            Self::Number(number) => Self::Number(number.wrapping_add(by)),
            Self::Relative(base, offset) => Self::Relative(base, offset.wrapping_add(by)),
            Self::Unknown => Self::Unknown,
        }
    }
}

/// What produced a node.
#[derive(Clone, Debug)]
pub(crate) enum ValueOrigin<'a> {
    /// The parameter at this position.
    Parameter(usize),
    /// The `alloca` of this name.
    Stack(&'a str),
    /// `size` bytes, read from `address`.
    Load {
        address: Traced<'a>,
        size: Option<u64>,
    },
    /// The result of a call, with the callee's name if the call is direct.
    Call(Option<&'a str>),
    /// An address with a variable index, a change of width, arithmetic, or a constant aggregate.
    Computed {
        opcode: &'a str,
        /// The size of the type that is indexed or converted to.
        size: Option<u64>,
        /// For [`Tracer::operands`].
        operands: Range<usize>,
    },
    /// A constant that is neither an integer nor an address, as it is written.
    Literal(&'a str),
    /// Any other instruction, such as `icmp` or `phi`. It is left for the reader to decode.
    Other(Instruction<'a>),
}

struct TraceNode<'a> {
    origin: ValueOrigin<'a>,
    /// The answers of [`Tracer::object`] and [`Tracer::root`], stored so that long chains of
    /// instructions cost nothing more.
    object: Base<'a>,
    root: Base<'a>,
}

pub(crate) struct Tracer<'m, 'a> {
    module: &'m Module<'a>,
    nodes: Vec<TraceNode<'a>>,
    operands: Vec<Traced<'a>>,
    values: FxHashMap<&'a str, Traced<'a>>,
}

impl<'m, 'a> Tracer<'m, 'a> {
    /// A tracer outside any function, which can evaluate constants.
    pub(crate) fn new(module: &'m Module<'a>) -> Self {
        Self {
            module,
            nodes: Vec::new(),
            operands: Vec::new(),
            values: FxHashMap::default(),
        }
    }

    /// A tracer at the start of a function whose arguments are not known.
    pub(crate) fn within(module: &'m Module<'a>, function: &Function<'a>) -> Self {
        let mut tracer = Self::new(module);
        for (position, parameter) in function.parameters.iter().enumerate() {
            let value = tracer.add(ValueOrigin::Parameter(position));
            tracer.bind(parameter.name, value);
        }
        tracer
    }

    /// Reads the next instruction, and returns its result. A call has one even if it is unnamed.
    pub(crate) fn step(
        &mut self,
        instruction: &Instruction<'a>,
        operation: &Operation<'a>,
    ) -> Traced<'a> {
        let result = match (operation, instruction.result) {
            (Operation::Call(call), _) => {
                let callee = self.value(&call.callee).global();
                self.add(ValueOrigin::Call(callee))
            }
            (_, None) => return Traced::Unknown,
            (Operation::Alloca, Some(name)) => self.add(ValueOrigin::Stack(name)),
            (Operation::Load { ty, address }, _) => {
                let (address, size) = (self.value(address), self.module.size_of(ty));
                self.add(ValueOrigin::Load { address, size })
            }
            (Operation::Compute(value), _) => self.value(value),
            _ => self.add(ValueOrigin::Other(*instruction)),
        };
        self.bind(instruction.result, result);
        result
    }

    fn bind(&mut self, name: Option<&'a str>, value: Traced<'a>) {
        self.values.extend(name.map(|name| (name, value)));
    }

    /// The value of `%name` in the current function.
    pub(crate) fn local(&self, name: &str) -> Traced<'a> {
        self.values.get(name).copied().unwrap_or(Traced::Unknown)
    }

    /// The value of an operand in the current function.
    pub(crate) fn value(&mut self, value: &Value<'a>) -> Traced<'a> {
        match value {
            Value::Integer(number) => {
                i64::try_from(*number).map_or(Traced::Unknown, Traced::Number)
            }
            Value::Zero => Traced::Number(0),
            Value::Undefined => Traced::Unknown,
            Value::Global(name) => Traced::Relative(Base::Global(name), 0),
            Value::Local(name) => self.local(name),
            Value::Bytes(text) | Value::Other(text) => self.add(ValueOrigin::Literal(text)),
            Value::Aggregate(elements) => {
                let elements = elements.iter().map(|element| self.value(&element.value));
                let elements = elements.collect();
                self.computed("aggregate", None, elements)
            }
            Value::Expression(expression) => {
                let operands = expression.operands.iter();
                let operands: Vec<_> = operands.map(|operand| self.value(&operand.value)).collect();
                fold(self.module, expression, &operands).unwrap_or_else(|| {
                    let size = expression
                        .ty
                        .as_ref()
                        .and_then(|ty| self.module.size_of(ty));
                    self.computed(expression.opcode, size, operands)
                })
            }
        }
    }

    pub(crate) fn origin(&self, NodeId(index): NodeId) -> &ValueOrigin<'a> {
        &self.nodes[index].origin
    }

    pub(crate) fn operands(&self, operands: &Range<usize>) -> &[Traced<'a>] {
        &self.operands[operands.clone()]
    }

    /// What a value points into, through casts and through variable indices.
    pub(crate) fn object(&self, value: Traced<'a>) -> Option<Base<'a>> {
        self.ancestor(value, |node| node.object)
    }

    /// Like [`Self::object`], but also through loads: for `p->next->count` it is the slot of `p`.
    pub(crate) fn root(&self, value: Traced<'a>) -> Option<Base<'a>> {
        self.ancestor(value, |node| node.root)
    }

    fn ancestor(&self, value: Traced<'a>, of: fn(&TraceNode<'a>) -> Base<'a>) -> Option<Base<'a>> {
        match value {
            Traced::Relative(Base::Node(NodeId(index)), _) => Some(of(&self.nodes[index])),
            Traced::Relative(global, _) => Some(global),
            _ => None,
        }
    }

    fn computed(
        &mut self,
        opcode: &'a str,
        size: Option<u64>,
        operands: Vec<Traced<'a>>,
    ) -> Traced<'a> {
        let start = self.operands.len();
        self.operands.extend(operands);
        self.add(ValueOrigin::Computed {
            opcode,
            size,
            operands: start..self.operands.len(),
        })
    }

    fn add(&mut self, origin: ValueOrigin<'a>) -> Traced<'a> {
        let own = Base::Node(NodeId(self.nodes.len()));
        let (object, root) = match &origin {
            ValueOrigin::Load { address, .. } => (None, self.root(*address)),
            ValueOrigin::Computed {
                opcode, operands, ..
            } if *opcode == "getelementptr" || super::value::is_cast(opcode) => {
                let first = self.operands(operands).first();
                let first = first.copied().unwrap_or(Traced::Unknown);
                (self.object(first), self.root(first))
            }
            _ => (None, None),
        };
        self.nodes.push(TraceNode {
            origin,
            object: object.unwrap_or(own),
            root: root.unwrap_or(own),
        });
        Traced::Relative(own, 0)
    }
}

/// The value of an expression, if it needs no node of its own.
fn fold<'a>(
    module: &Module<'a>,
    expression: &Expression<'a>,
    operands: &[Traced<'a>],
) -> Option<Traced<'a>> {
    let (&first, rest) = operands.split_first()?;
    let numbers: Option<Vec<_>> = operands.iter().map(|operand| operand.number()).collect();
    if let Some(number) = numbers.and_then(|numbers| fold_integers(expression, &numbers)) {
        return Some(Traced::Number(number));
    }
    match (expression.opcode, &expression.ty, first) {
        (_, _, Traced::Unknown) => None,
        ("getelementptr", Some(ty), _) => Some(first.offset(element_offset(module, ty, rest)?)),
        ("sext" | "zext" | "trunc", _, Traced::Relative(Base::Node(_), _)) => None,
        (_, Some(_), _) => Some(first),
        ("sub", None, Traced::Relative(base, left)) => match rest {
            [Traced::Relative(other, right)] if base == *other => {
                left.checked_sub(*right).map(Traced::Number)
            }
            _ => None,
        },
        _ => None,
    }
}

/// The bytes that a `getelementptr` adds, if all its indices are constants.
fn element_offset<'t, 'a>(
    module: &'t Module<'a>,
    ty: &'t Type<'a>,
    indices: &[Traced<'a>],
) -> Option<i64> {
    let Some((first, inner)) = indices.split_first() else {
        return Some(0);
    };
    let size = i64::try_from(module.size_of(ty)?).ok()?;
    let start = (size.checked_mul(first.number()?)?, ty);
    let (total, _) = inner.iter().try_fold(start, |(total, ty), index| {
        let (offset, element) = module.element(ty, index.number()?)?;
        Some((total.checked_add(offset)?, element))
    })?;
    Some(total)
}
