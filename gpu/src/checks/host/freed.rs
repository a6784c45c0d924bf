//! Warns when the host frees memory that is still mapped. The next block at that address would count
//! as mapped already, and get the old one's data on the device.

use crate::{
    checks::blame,
    model::{Event, Fault, Findings, HostEvent, Observer, Place, Problem, Role, Step},
};

pub(super) struct FreedWhileMapped;

impl Observer for FreedWhileMapped {
    fn observe(&mut self, event: &Event<'_>, findings: &mut Findings) {
        let Event::Host(scene, HostEvent::FreeOnHost(bytes)) = event else {
            return;
        };
        // One construct that lacks its `exit data` is one mistake, however much it maps.
        if let Some(mapping) = scene.mappings.on_host(bytes.clone()).last()
            && findings.admits(blame::key(("freed", blame::callers(&mapping.origin))))
        {
            let fault = Fault::new(Problem::FreedWhileMapped)
                .after(Step::new(Role::Free, &scene.actor.stack));
            findings
                .pending
                .push(fault.at(Place::on_host(mapping, mapping.host)));
        }
    }
}
