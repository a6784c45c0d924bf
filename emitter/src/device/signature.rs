//! Gives a kernel the parameters that the host's launch passes, where the two sides see different
//! source and so may capture different variables.

use super::Kernel;
use crate::{
    directive::Teams,
    error::Result,
    ir::{Module, Parameter},
    unit::Unit,
};

pub(super) fn follow_host(
    unit: &Unit,
    host: &Unit,
    kernel: &Kernel,
    module: &mut Module,
) -> Result<()> {
    let Some((site, region)) = host.entries().find(|(_, own)| own.key == kernel.key) else {
        return Ok(());
    };
    let construct = &unit.program.constructs[kernel.site.construct];
    let refusal = |what: String| construct.location().unsupported(what);
    let is_league = |teams| matches!(teams, Teams::League(_));
    if is_league(host.program.constructs[site.construct].shape.teams)
        && !is_league(construct.shape.teams)
    {
        return Err(refusal("a region that has 'teams' only on the host".into()));
    }
    let parameters = &mut module.functions[&kernel.name].parameters;
    let mut own = Vec::from_iter(kernel.region.captures.iter().zip(parameters.drain(..)));
    let passed = &host.module.functions[&region.function].parameters;
    for (index, (capture, parameter)) in region.captures.iter().zip(passed).enumerate() {
        let same = own
            .iter()
            .position(|(own, _)| (&own.name, own.passing) == (&capture.name, capture.passing));
        parameters.push(match same {
            Some(at) => own.remove(at).1,
            None => Parameter {
                name: format!("%unused.{index}"),
                ..parameter.clone()
            },
        });
    }
    match own.first() {
        Some((capture, _)) => Err(refusal(format!(
            "a region that captures '{}' only on the device",
            capture.name
        ))),
        None => Ok(()),
    }
}
