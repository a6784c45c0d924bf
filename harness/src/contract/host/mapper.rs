//! What a user-defined mapper pushes, found by evaluating it for its first element.

use rustc_hash::FxHashMap;

use super::SlotText;
use crate::{
    contract::{list, map_type::MapType, reach},
    ir::{
        self, Function, Module,
        symbolic::{CallHandler, Condition, EvaluatedCall, Evaluator, Term, UNKNOWN},
    },
};

/// A mapper is decoded for a `tofrom` slot. For the others, only its map types are stated.
const TOFROM: i64 = 0x3;
const OTHER_TYPES: [(&str, i64); 3] = [("to", 0x1), ("from", 0x2), ("delete", 0x8)];
/// How many calls a mapper and those nested in it may make.
const MAX_CALLS: usize = 1 << 12;

/// The properties of each mapper that was decoded, without their common prefix.
#[derive(Default)]
pub(super) struct Mappers<'a>(FxHashMap<&'a str, Vec<(String, String)>>);

impl<'a> Mappers<'a> {
    pub(super) fn describe(
        &mut self,
        module: &Module<'a>,
        name: &'a str,
    ) -> ir::Result<&[(String, String)]> {
        if !self.0.contains_key(name) {
            self.0.insert(name, describe(module, name)?);
        }
        Ok(&self.0[name])
    }
}

fn describe<'a>(module: &Module<'a>, name: &str) -> ir::Result<Vec<(String, String)>> {
    let Some(function) = module.function(name).filter(|own| own.body.is_some()) else {
        return Ok(vec![("pushes".to_owned(), UNKNOWN.to_owned())]);
    };
    let Probe {
        pushes: pushed,
        is_counted,
        ..
    } = probe(module, function, TOFROM)?;
    let mut properties = vec![("pushes".to_owned(), pushed.len().to_string())];
    properties.extend(is_counted.then(|| ("counted".to_owned(), "yes".to_owned())));
    let numbered = (1..).zip(&pushed);
    properties.extend(numbered.map(|(number, own)| (format!("push-{number}"), own.to_string())));
    for (name, bits) in OTHER_TYPES {
        let types = probe(module, function, bits)?
            .pushes
            .into_iter()
            .map(|own| own.ty);
        properties.push((format!("under-{name}"), list(types)));
    }
    Ok(properties)
}

fn probe<'a>(module: &Module<'a>, mapper: &Function<'a>, bits: i64) -> ir::Result<Probe<'a>> {
    let mut evaluator = Evaluator::new(module);
    evaluator.stays_in_first_iteration = true;
    let names = ["handle", "base", "start", "size", "type", "name"];
    let mut arguments = names.map(|name| evaluator.terms.named(name));
    arguments[4] = Term::constant(bits);
    let mut probe = Probe {
        pushes: Vec::new(),
        open: vec![mapper.symbol.name],
        calls: 0,
        is_counted: false,
    };
    evaluator.function(mapper, Some(&arguments), &mut probe)?;
    Ok(probe)
}

struct Probe<'a> {
    pushes: Vec<SlotText>,
    /// The runtime counts no references for the first component. This says that the first is a
    /// `literal`, which it ignores and which is not listed.
    is_counted: bool,
    /// The functions that are being evaluated.
    open: Vec<&'a str>,
    calls: usize,
}

impl<'m, 'a> CallHandler<'m, 'a> for Probe<'a> {
    fn call(
        &mut self,
        evaluator: &mut Evaluator<'m, 'a>,
        call: &EvaluatedCall<'a>,
    ) -> ir::Result<Option<Term>> {
        let (module, terms) = (evaluator.module, &evaluator.terms);
        let helper = module.function(call.callee);
        let pushes = |own: &Function<'_>| own.references().any(|name| name.starts_with("__tgt_"));
        let helper = helper.filter(|own| reach::is_compilers(module, call.callee) || pushes(own));
        self.calls += 1;
        match (call.callee, &call.arguments[..], helper) {
            ("__tgt_mapper_num_components", ..) => {
                return Ok(Some(Term::constant(self.pushes.len() as i64)));
            }
            _ if evaluator.condition == Condition::NEVER => {}
            ("__tgt_push_mapper_component", &[_, base, start, size, ty, ..], _) => {
                let bits = ty.number().map(|bits| MapType(bits as u64));
                if self.pushes.is_empty() && bits.is_some_and(|bits| bits.has("literal")) {
                    self.is_counted = true;
                    return Ok(Some(Term::ZERO));
                }
                let ty = bits.map_or_else(|| terms.text(ty), |bits| bits.to_string());
                let values = [base, start, size].map(|term| terms.text(term));
                self.pushes.push(SlotText { ty, values });
            }
            (name, &[_, base, start, size, ..], Some(_)) if self.open.contains(&name) => {
                let values = [base, start, size].map(|term| terms.text(term));
                let ty = "recursion".to_owned();
                self.pushes.push(SlotText { ty, values });
            }
            (.., Some(_)) if self.calls > MAX_CALLS || self.open.len() > ir::MAX_NESTING => {
                let [ty, values @ ..] = [UNKNOWN; 4].map(str::to_owned);
                self.pushes.push(SlotText { ty, values });
            }
            (name, arguments, Some(helper)) => {
                self.open.push(name);
                evaluator.function(helper, Some(arguments), self)?;
                self.open.pop();
            }
            _ => return Ok(None),
        }
        Ok(Some(Term::ZERO))
    }
}
