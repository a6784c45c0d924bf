//! Floating-point instructions.

use super::{
    Decoded, Decoder, Opcode, Refusal,
    operand::{exactly, scalar},
};
use crate::nvidia::{
    operation::{
        Class, Conversion, Float, Function, Operation,
        ieee::{self, Format, NEAREST},
    },
    program::{Compute, Op, Source, Target},
    ptx::{Operand, Type},
};

/// The number of sources, and the function.
fn meaning(code: &mut Opcode<'_>, format: Format) -> Decoded<(usize, Function)> {
    let is_approximate = code.take_any(&["approx", "full"]) == Some("approx");
    let name = code.name;
    Ok(match name {
        "add" => (2, Function::Add),
        "sub" => (2, Function::Subtract),
        "mul" => (2, Function::Multiply),
        "div" if is_approximate && format == Format::Single => (2, Function::DivideApproximately),
        "div" => (2, Function::Divide),
        "fma" | "mad" => (3, Function::FusedMultiplyAdd),
        "rcp" => (1, Function::Reciprocal),
        "sqrt" => (1, Function::SquareRoot),
        "abs" => (1, Function::Absolute),
        "neg" => (1, Function::Negate),
        "copysign" => (2, Function::CopySign),
        "min" if code.take("NaN") => (2, Function::MinimumOrNan),
        "max" if code.take("NaN") => (2, Function::MaximumOrNan),
        "min" => (2, Function::Minimum),
        "max" => (2, Function::Maximum),
        "rsqrt" => (1, Function::ReciprocalRoot),
        "sin" => (1, Function::Sine),
        "cos" => (1, Function::Cosine),
        "tanh" => (1, Function::HyperbolicTangent),
        "ex2" => (1, Function::PowerOfTwo),
        "lg2" => (1, Function::BinaryLogarithm),
        _ => return Err(Refusal::Unsupported),
    })
}

impl<'t> Decoder<'_, 't> {
    pub(super) fn float(&mut self, code: &mut Opcode<'t>, operands: &[Operand<'t>]) -> Decoded {
        // With two types, all sources but the last have the second.
        let (whole, narrow) = match code.types[..] {
            [whole] => (whole, None),
            [whole, narrow] => (whole, Some(narrow)),
            _ => return Err(Refusal::Unsupported),
        };
        let of = whole.half().unwrap_or(whole);
        if code.name == "testp" {
            return self.classify(code, operands, of);
        }
        let format = Format::of(of);
        let (count, function) = meaning(code, format)?;
        let float = Float {
            function,
            format,
            round: code.take_with(ieee::rounding).unwrap_or(NEAREST),
            is_pair: of.is_pair(),
            flushes: code.take("ftz"),
            saturates: code.take("sat"),
        };
        let has_three = matches!(code.name, "min" | "max") && operands.len() == 4;
        let (target, mut sources) = self.operands(operands, count + usize::from(has_three), of)?;
        let operation = Operation::Float(float);
        if has_three {
            sources = vec![self.derive(operation, &sources[..2]), sources[2]];
        } else if let Some(narrow) = narrow {
            let widen = Operation::Convert(Conversion::plain(narrow, of, NEAREST));
            for source in &mut sources[..count - 1] {
                *source = self.derive(widen, &[*source]);
            }
        }
        let clamps = code.take("relu").then_some(of);
        self.compute_by_halves(whole, &sources, target, |decoder, sources, target| {
            decoder.compute_float(operation, sources, target, clamps)
        });
        Ok(())
    }

    /// `clamps` is the result's type, if `.relu` makes it at least zero.
    pub(super) fn compute_float(
        &mut self,
        operation: Operation,
        sources: &[Source],
        target: Target,
        clamps: Option<Type>,
    ) {
        let Some(of) = clamps else {
            return self.compute(operation, sources, target);
        };
        let clamp = Float {
            is_pair: of.is_pair(),
            ..Float::plain(Function::MaximumOrNan, Format::of(of))
        };
        let unclamped = self.derive(operation, sources);
        self.compute(Operation::Float(clamp), &[unclamped], target);
    }

    fn classify(&mut self, code: &mut Opcode<'t>, operands: &[Operand<'t>], of: Type) -> Decoded {
        let class = match code.take_next()? {
            "finite" => Class::Finite,
            "infinite" => Class::Infinite,
            "number" => Class::Number,
            "notanumber" => Class::NotANumber,
            "normal" => Class::Normal,
            "subnormal" => Class::Subnormal,
            _ => return Err(Refusal::Unsupported),
        };
        let [result, source] = exactly(operands)?;
        let operation = Operation::Float(Float::plain(Function::Classify(class), Format::of(of)));
        let source = self.source(source, of)?;
        let target = self.predicate_target(scalar(result)?)?;
        self.emit(Op::Test(Compute::new(operation, &[source], target), true));
        Ok(())
    }
}
