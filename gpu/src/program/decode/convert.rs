//! Conversions and comparisons, whose result has another type than their operands.

use std::cmp::Ordering;

use super::{
    Decoded, Decoder, Opcode, Refusal,
    integer::with_integer,
    invalid,
    operand::{PREDICATE, elements},
};
use crate::{
    lanes::{Lanewise, lanewise},
    program::{
        Flow,
        ieee::{self, Format, NEAREST},
    },
    ptx::{Kind, Operand, Type},
};

fn is_pair(of: Type) -> bool {
    matches!(of.kind, Kind::FloatPair | Kind::BrainPair)
}

fn float_conversion(code: &mut Opcode<'_>, to: Type, from: Type) -> Decoded<Lanewise> {
    let (result, source) = (Format::of(to), Format::of(from));
    let round = code.take_with(ieee::rounding).unwrap_or(NEAREST);
    let integral = code.take_with(|name| ieee::rounding(name.strip_suffix('i')?));
    let (flushes, saturates) = (code.take("ftz"), code.take("sat"));
    let flush = move |format: Format, bits| {
        if flushes && format == Format::Single {
            format.flush(bits)
        } else {
            bits
        }
    };
    let finish = move |bits| {
        if saturates {
            result.saturate(bits)
        } else {
            flush(result, bits)
        }
    };
    let convert = move |bits| {
        let value = source.widen(flush(source, bits));
        finish(result.narrow(
            integral.map_or(value, |round| ieee::to_integral(value, round)),
            round,
        ))
    };
    Ok(match integral {
        _ if is_pair(from) => return Err(Refusal::Unsupported),
        Some(round) if to.is_integer() => {
            lanewise(move |a, _, _| ieee::to_integer(source, flush(source, a), to, round))
        }
        None if to.is_integer() => return invalid("it needs a rounding to an integer"),
        _ if from.is_integer() => {
            lanewise(move |a, _, _| finish(result.round_integer(from.widen(a), round)))
        }
        _ if is_pair(to) => lanewise(move |a, b, _| convert(a) << 16 | convert(b)),
        _ => lanewise(move |a, _, _| convert(a)),
    })
}

fn integer_comparison(relation: &str, of: Type) -> Decoded<(Flow, Lanewise)> {
    let (order, mask) = (Flow::Order(of), of.mask());
    Ok(match relation {
        "eq" => (
            Flow::Equality(of),
            lanewise(move |a, b, _| ((a ^ b) & mask == 0).into()),
        ),
        "ne" => (
            Flow::Equality(of),
            lanewise(move |a, b, _| ((a ^ b) & mask != 0).into()),
        ),
        "lt" | "lo" => (
            order,
            with_integer!(of, T => lanewise(|a, b, _| ((a as T) < b as T).into())),
        ),
        "le" | "ls" => (
            order,
            with_integer!(of, T => lanewise(|a, b, _| (a as T <= b as T).into())),
        ),
        "gt" | "hi" => (
            order,
            with_integer!(of, T => lanewise(|a, b, _| (a as T > b as T).into())),
        ),
        "ge" | "hs" => (
            order,
            with_integer!(of, T => lanewise(|a, b, _| (a as T >= b as T).into())),
        ),
        _ => return Err(Refusal::Unsupported),
    })
}

/// Compares the floats that start at bit `shift`.
fn float_comparison(
    relation: &str,
    format: Format,
    flushes: bool,
    shift: u32,
) -> Decoded<Lanewise> {
    let if_unordered = relation == "nan" || relation.len() == 3 && relation.ends_with('u');
    let holds: fn(Ordering) -> bool = match relation.strip_suffix('u').unwrap_or(relation) {
        "eq" => Ordering::is_eq,
        "ne" => Ordering::is_ne,
        "lt" => Ordering::is_lt,
        "le" => Ordering::is_le,
        "gt" => Ordering::is_gt,
        "ge" => Ordering::is_ge,
        "num" => |_| true,
        "nan" => |_| false,
        _ => return Err(Refusal::Unsupported),
    };
    let truth = [Ordering::Less, Ordering::Equal, Ordering::Greater].map(holds);
    let read = move |bits: u64| {
        format.widen(if flushes {
            format.flush(bits >> shift)
        } else {
            bits >> shift
        })
    };
    Ok(lanewise(move |a, b, _| {
        let ordering = read(a).partial_cmp(&read(b));
        ordering
            .map_or(if_unordered, |ordering| {
                truth[(ordering as isize + 1) as usize]
            })
            .into()
    }))
}

impl<'t> Decoder<'_, 't> {
    pub(super) fn convert(&mut self, code: &mut Opcode<'t>, operands: &[Operand<'t>]) -> Decoded {
        let [to, from] = code.types()?;
        let (target, sources) = self.operands(operands, if is_pair(to) { 2 } else { 1 }, from)?;
        if to.kind == Kind::Predicate || from.kind == Kind::Predicate {
            return Err(Refusal::Unsupported);
        } else if to.is_float() || from.is_float() {
            self.compute(
                target,
                &sources,
                Flow::Everything,
                float_conversion(code, to, from)?,
            );
        } else if code.take("sat") {
            let most = to.mask() >> u32::from(to.is_signed());
            let (least, most) = (to.widen(!most), to.widen(most));
            self.compute(
                target,
                &sources,
                Flow::Everything,
                lanewise(move |a, _, _| from.widen(a).clamp(least, most) as u64),
            );
        } else if to.bits <= from.bits {
            // A register that is wider than the result gets it extended.
            self.extract(target, sources[0], to, 0);
        } else if target.bits <= to.bits {
            self.extract(target, sources[0], from, 0);
        } else {
            self.compute(
                target,
                &sources,
                Flow::Moves(1),
                lanewise(move |a, _, _| to.extend(from.extend(a))),
            );
        }
        Ok(())
    }

    /// `setp`, which gives one or two predicates, and `set`, which gives a number.
    pub(super) fn compare(&mut self, code: &mut Opcode<'t>, operands: &[Operand<'t>]) -> Decoded {
        let (number, of) = match (code.name, &code.types[..]) {
            ("setp", &[of]) => (None, of),
            ("set", &[to, of]) if !is_pair(of) => (Some(to), of),
            _ => return Err(Refusal::Unsupported),
        };
        let (relation, flushes) = (code.take_next()?, code.take("ftz"));
        let combiner = code.take_any(&["and", "or", "xor"]);
        let (results, a, b, other) = match (operands, combiner) {
            ([results, a, b], None) => (elements(results)?, a, b, None),
            ([results, a, b, c], Some(_)) => {
                (elements(results)?, a, b, Some(self.source(c, PREDICATE)?))
            }
            _ => return invalid("it has the wrong number of operands"),
        };
        if !(1..=2).contains(&results.len()) {
            return invalid("it has one or two results");
        }
        let sources = [self.source(a, of)?, self.source(b, of)?];
        let mut finished = Vec::new();
        for (index, result) in (0..).zip(results) {
            let (flow, operation) = match of.is_float() {
                true => (
                    Flow::Everything,
                    float_comparison(
                        relation,
                        Format::of(of),
                        flushes,
                        16 * index * u32::from(is_pair(of)),
                    )?,
                ),
                false => integer_comparison(relation, of)?,
            };
            let target = self.register(*result)?;
            if (results.len(), combiner, number) == (1, None, None) {
                self.compute(target, &sources, flow, operation);
                return Ok(());
            }
            // The second predicate is the complement of the first, except for a pair of floats.
            let flip = u64::from(index == 1 && !is_pair(of));
            let truth = number
                .filter(|to| to.is_float())
                .map_or(u64::MAX, |to| Format::of(to).narrow(1.0, NEAREST));
            let holds = self.derive(1, &sources, flow, operation);
            let sources: Vec<_> = [holds].into_iter().chain(other).collect();
            let combine: fn(u64, u64) -> u64 = match combiner {
                Some("and") => |a, b| a & b,
                Some("or") => |a, b| a | b,
                _ => |a, b| a ^ b,
            };
            let operation = lanewise(move |a, b, _| (combine(a ^ flip, b) & 1) * truth);
            finished.push((
                target,
                self.derive(target.bits, &sources, Flow::Everything, operation),
            ));
        }
        finished
            .into_iter()
            .for_each(|(target, source)| self.assign(target, source));
        Ok(())
    }
}
