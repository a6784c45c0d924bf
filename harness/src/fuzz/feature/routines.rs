//! Features that need a statement to stand in a certain kind of routine, or on a shared line.

use super::{Context, present};
use crate::fuzz::{
    tree::{Class, Condition, Construct, Guard, Home, Kind, Member, Operand, Statement},
    variable::{Declared, Form, Storage},
};

pub(super) fn of(context: Context<'_>, statement: &Statement) -> Vec<&'static str> {
    let Context { program, homes, .. } = context;
    let kind = &statement.kind;
    let on_device = context.enclosing.is_some();
    let is_region = kind.is_region();
    let is_in = |home| homes.contains(&home);
    let in_generic_lambda = is_in(Home::Lambda { generic: true });
    let in_lambda = matches!(homes.last(), Some(Home::Lambda { .. } | Home::GlobalLambda));
    let is_host_global = |id| {
        let storage = program.variable(id).storage;
        matches!(
            storage,
            Storage::Global(Form::Template, _) | Storage::Global(_, Declared::No)
        )
    };
    // A class of several units has its members defined in it.
    let has_variants = |class: Class| {
        matches!(class.member, Member::Constructor | Member::Destructor)
            && class.out_of_line
            && !class.template
            && program.units.is_empty()
    };
    let mut features = present(&[
        (
            on_device && matches!(*kind, Kind::Call(Home::Class(class), _) if has_variants(class)),
            "out-of-line constructor or destructor on the device",
        ),
        (
            is_region
                && matches!(homes.last(), Some(&Home::Class(class)) if has_variants(class) && class.virtual_base),
            "region in a constructor or destructor with a virtual base",
        ),
        (
            is_region && is_in(Home::GlobalLambda),
            "region in a namespace-scope lambda",
        ),
        (
            is_region && is_in(Home::Functor),
            "region in a template over a lambda",
        ),
        (
            in_lambda && matches!(kind, Kind::Directive(Construct::Data, _)),
            "data region in a lambda",
        ),
        (
            in_generic_lambda && matches!(kind, Kind::Directive(..)),
            "directive in a generic lambda",
        ),
        (
            in_generic_lambda && on_device && kind.variables().into_iter().any(is_host_global),
            "global in a generic lambda on the device",
        ),
    ]);
    if let Kind::Lines(_) = kind {
        features.extend(of_shared_line(context, &statement.body));
    }
    features
}

/// For each region that is written in the block itself, the statements around it and its own.
fn ways_to_regions(block: &[Statement]) -> Vec<Vec<&Kind>> {
    let mut ways = Vec::new();
    for Statement { kind, body, .. } in block {
        match kind {
            Kind::Call(home, _) if home.is_hoisted() => {}
            _ if kind.is_region() => ways.push(vec![kind]),
            _ => ways.extend(
                ways_to_regions(body)
                    .into_iter()
                    .map(|way| [vec![kind], way].concat()),
            ),
        }
    }
    ways
}

fn of_shared_line(context: Context<'_>, body: &[Statement]) -> Vec<&'static str> {
    let has_constant_argument = context
        .homes
        .first()
        .is_some_and(|home| home.has_constant_argument() || *home == Home::Functor);
    let may_be_dead = |kind: &&Kind| match kind.condition() {
        Some(Condition::Literal(value) | Condition::ConstexprCall(value)) => {
            value == matches!(kind, Kind::Guard(Guard::Else(_)))
        }
        Some(Condition::Exceeds(operand, _)) => {
            operand == Operand::Argument && has_constant_argument
        }
        None => **kind == Kind::Guard(Guard::Unreachable),
    };
    let is_lambda = |kind: &&Kind| matches!(kind, Kind::Call(..));
    let ways = ways_to_regions(body);
    let kinds = || ways.iter().flatten().filter(|_| ways.len() > 1);
    present(&[
        (kinds().any(may_be_dead), "dead region on a shared line"),
        (
            kinds().any(is_lambda),
            "region in a lambda on a shared line",
        ),
    ])
}
