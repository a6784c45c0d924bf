//! The constructs in device code that start threads and share out work, and their loops.

use std::ops::Range;

use super::variable::{Element, VariableId};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Work {
    /// One of [`DIRECTIVES`]. With none, it is a plain loop nest.
    pub(super) leaves: &'static [Leaf],
    /// Whether it is written as one directive with the `target` around it, if nothing is between.
    pub(super) is_combined: bool,
    pub(super) nest: Option<Nest>,
    pub(super) clauses: Vec<Clause>,
}

/// A construct that is not made of others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Leaf {
    Teams,
    Distribute,
    Parallel,
    For,
    Simd,
    Loop,
    /// Each statement of the body is a section.
    Sections,
    Single,
    Masked,
    Critical,
    Barrier,
}

pub(super) const DIRECTIVES: [&[Leaf]; 24] = {
    use Leaf::{
        Barrier, Critical, Distribute, For, Loop, Masked, Parallel, Sections, Simd, Single, Teams,
    };
    [
        &[],
        &[Teams],
        &[Teams, Distribute],
        &[Teams, Distribute, Simd],
        &[Teams, Distribute, Parallel, For],
        &[Teams, Distribute, Parallel, For, Simd],
        &[Teams, Loop],
        &[Distribute],
        &[Distribute, Simd],
        &[Distribute, Parallel, For],
        &[Distribute, Parallel, For, Simd],
        &[Parallel],
        &[Parallel, For],
        &[Parallel, For, Simd],
        &[Parallel, Loop],
        &[Parallel, Sections],
        &[For],
        &[For, Simd],
        &[Simd],
        &[Sections],
        &[Single],
        &[Masked],
        &[Critical],
        &[Barrier],
    ]
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Clause {
    Teams(u32),
    ThreadLimit(u32),
    Threads(u32),
    /// `if(parallel : …)`, with a value that is known only at run time.
    If(bool),
    Schedule(Schedule, Option<u32>),
    DistSchedule(Option<u32>),
    Nowait,
    Private(Privacy, VariableId),
    Reduction(Operator, VariableId, Option<Range<usize>>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Schedule {
    Static,
    Dynamic,
    Guided,
    Auto,
    Runtime,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Privacy {
    Plain,
    First,
    Last,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operator {
    Add,
    Multiply,
    Min,
    Max,
    BitAnd,
    BitOr,
    BitXor,
    And,
    Or,
}

/// Perfectly nested loops, which are collapsed if the construct shares them out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Nest {
    pub(super) loops: Vec<Loop>,
    /// The type of the loops' own variables.
    pub(super) element: Element,
    /// This variable has another number in each iteration. Its digits are `base` and the loops'
    /// variables.
    pub(super) counter: VariableId,
    /// The counter of the nest around this one.
    pub(super) base: Option<VariableId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Loop {
    pub(super) low: u32,
    pub(super) high: u32,
    pub(super) step: u32,
    /// The loop starts at `high`.
    pub(super) descends: bool,
    /// Whether the test admits the far bound, as with `<=`.
    pub(super) is_inclusive: bool,
    /// Whether the bounds are known only at run time.
    pub(super) is_dynamic: bool,
    /// The bound to which the variable of the loop around it is added.
    pub(super) slope: Option<Bound>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Bound {
    Low,
    High,
}

impl Leaf {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Teams => "teams",
            Self::Distribute => "distribute",
            Self::Parallel => "parallel",
            Self::For => "for",
            Self::Simd => "simd",
            Self::Loop => "loop",
            Self::Sections => "sections",
            Self::Single => "single",
            Self::Masked => "masked",
            Self::Critical => "critical",
            Self::Barrier => "barrier",
        }
    }

    /// Whether it starts teams, threads or lanes.
    pub(super) fn forks(self) -> bool {
        matches!(self, Self::Teams | Self::Parallel | Self::Simd)
    }

    /// Whether each part of its work is done once, and not by every team or thread.
    pub(super) fn divides(self) -> bool {
        self.has_loops() || matches!(self, Self::Sections | Self::Single | Self::Masked)
    }

    pub(super) fn has_loops(self) -> bool {
        matches!(self, Self::Distribute | Self::For | Self::Simd | Self::Loop)
    }

    /// Whether a directive that starts with this may be closely nested in the last of `enclosing`.
    pub(super) fn may_be_in(self, enclosing: &[Self]) -> bool {
        let closest = enclosing.last().copied();
        match self {
            Self::Teams => closest.is_none(),
            Self::Distribute => closest == Some(Self::Teams),
            Self::Parallel => !matches!(closest, Some(Self::Simd | Self::Critical)),
            Self::Simd => !matches!(closest, Some(Self::Teams | Self::Critical)),
            _ if enclosing.contains(&Self::Loop) => false,
            Self::Critical => !matches!(closest, Some(Self::Teams | Self::Simd | Self::Critical)),
            _ => closest == Some(Self::Parallel),
        }
    }
}

impl Work {
    pub(super) fn has(&self, leaf: Leaf) -> bool {
        self.leaves.contains(&leaf)
    }

    /// Whether variables may be declared at the start of its body.
    pub(super) fn has_scope(&self) -> bool {
        !self.has(Leaf::Sections)
    }

    pub(super) fn may_be_combined(&self) -> bool {
        self.leaves.first().is_some_and(|leaf| leaf.forks()) && !self.has(Leaf::Sections)
    }

    /// The variables that it names from outside.
    pub(super) fn variables(&self) -> Vec<VariableId> {
        let base = self.nest.as_ref().and_then(|nest| nest.base);
        self.clauses
            .iter()
            .filter_map(Clause::variable)
            .chain(base)
            .collect()
    }

    pub(super) fn admits(&self, clause: &Clause) -> bool {
        use Leaf::{Distribute, For, Loop, Parallel, Sections, Simd, Single, Teams};
        let has_any = |leaves: &[Leaf]| leaves.iter().any(|leaf| self.has(*leaf));
        let is_rectangular = self.nest.as_ref().is_none_or(Nest::is_rectangular);
        match clause {
            Clause::Teams(_) | Clause::ThreadLimit(_) => self.has(Teams),
            Clause::Threads(_) | Clause::If(_) => self.has(Parallel),
            Clause::Schedule(..) => self.has(For) && is_rectangular,
            Clause::DistSchedule(_) => self.has(Distribute) && is_rectangular,
            Clause::Nowait => matches!(self.leaves.first(), Some(For | Sections | Single)),
            Clause::Private(Privacy::Plain, _) => {
                has_any(&[Teams, Distribute, Parallel, For, Simd, Sections, Single])
            }
            Clause::Private(Privacy::First, _) => {
                has_any(&[Teams, Distribute, Parallel, For, Sections, Single])
            }
            Clause::Private(Privacy::Last, _) => has_any(&[Distribute, For, Simd, Sections]),
            Clause::Reduction(..) => has_any(&[Teams, Parallel, For, Simd, Loop, Sections]),
        }
    }

    pub(super) fn is_well_formed(&self) -> bool {
        let has_loops = self.leaves.is_empty() || self.leaves.iter().any(|leaf| leaf.has_loops());
        let mut named = self.variables();
        named.sort_unstable();
        self.clauses.iter().all(|clause| self.admits(clause))
            && named.windows(2).all(|pair| pair[0] != pair[1])
            && has_loops == self.nest.is_some()
            && self.nest.as_ref().is_none_or(Nest::is_well_formed)
            && (!self.is_combined || self.may_be_combined())
    }
}

impl Clause {
    pub(super) fn variable(&self) -> Option<VariableId> {
        match self {
            Self::Private(_, variable) | Self::Reduction(_, variable, _) => Some(*variable),
            _ => None,
        }
    }
}

impl Operator {
    pub(super) fn fits(self, element: Element) -> bool {
        match self {
            Self::And | Self::Or => true,
            _ if element == Element::Bool => false,
            Self::BitAnd | Self::BitOr | Self::BitXor => !element.is_real(),
            _ => true,
        }
    }

    pub(super) fn is_logical(self) -> bool {
        matches!(self, Self::And | Self::Or)
    }

    /// Whether it does not matter how many threads apply the same term.
    pub(super) fn is_idempotent(self) -> bool {
        !matches!(self, Self::Add | Self::Multiply | Self::BitXor)
    }

    pub(super) fn identity(self) -> u32 {
        match self {
            Self::Add | Self::Max | Self::BitOr | Self::BitXor | Self::Or => 0,
            Self::Multiply | Self::And => 1,
            Self::Min | Self::BitAnd => u32::MAX,
        }
    }

    /// The term for a remainder. Each is chosen so that the result stays small, and changes if an
    /// iteration is lost.
    pub(super) fn term(self, remainder: u32) -> u32 {
        match self {
            Self::Add | Self::Max | Self::BitOr | Self::BitXor => remainder + 1,
            Self::Min | Self::BitAnd => 127 - remainder,
            Self::Multiply => 1 + u32::from(remainder == 0),
            Self::And => (remainder != 0).into(),
            Self::Or => (remainder == 0).into(),
        }
    }

    pub(super) fn apply(self, left: u32, right: u32) -> u32 {
        match self {
            Self::Add => left + right,
            Self::Multiply => left * right,
            Self::Min => left.min(right),
            Self::Max => left.max(right),
            Self::BitAnd => left & right,
            Self::BitOr => left | right,
            Self::BitXor => left ^ right,
            Self::And => (left != 0 && right != 0).into(),
            Self::Or => (left != 0 || right != 0).into(),
        }
    }
}

impl Nest {
    pub(super) fn is_rectangular(&self) -> bool {
        self.loops.iter().all(|own| own.slope.is_none())
    }

    /// For each loop, a number above all the values of its variable.
    pub(super) fn widths(&self) -> Vec<u32> {
        let mut widths: Vec<u32> = Vec::new();
        for own in &self.loops {
            let outer = widths.last().filter(|_| own.slope == Some(Bound::High));
            widths.push(own.high + outer.unwrap_or(&1));
        }
        widths
    }

    /// The counter's value in each iteration, in order.
    pub(super) fn counts(&self, base: u32) -> Vec<u32> {
        // Each holds the counter so far, and the innermost variable so far.
        let mut counts = vec![(base, 0)];
        for (own, width) in self.loops.iter().zip(self.widths()) {
            let extend = |(count, outer)| {
                own.values(outer)
                    .map(move |value| (count * width + value, value))
            };
            counts = counts.into_iter().flat_map(extend).collect();
        }
        counts.into_iter().map(|(count, _)| count).collect()
    }

    fn is_well_formed(&self) -> bool {
        let mut outer: Option<&Loop> = None;
        let fits = self
            .widths()
            .iter()
            .all(|width| width + 8 < self.element.limit());
        fits && self.loops.iter().all(|own| {
            // OpenMP requires this of the steps in a non-rectangular nest.
            let is_aligned =
                own.slope.is_none() || outer.is_some_and(|outer| outer.step % own.step == 0);
            outer = Some(own);
            // An unsigned variable must not pass below 0.
            is_aligned && (!own.descends || own.low >= own.step)
        })
    }
}

impl Loop {
    fn values(self, outer: u32) -> impl Iterator<Item = u32> {
        let shift = |bound| if self.slope == Some(bound) { outer } else { 0 };
        let (low, high) = (self.low + shift(Bound::Low), self.high + shift(Bound::High));
        let offsets = 0..(high + u32::from(self.is_inclusive)).saturating_sub(low);
        offsets.step_by(self.step as usize).map(move |offset| {
            if self.descends {
                high - offset
            } else {
                low + offset
            }
        })
    }
}
