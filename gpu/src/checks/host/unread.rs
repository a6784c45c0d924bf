//! Warns of results that are certainly of no use to anyone.
//!
//! Most results that nobody reads are scratch data, so `stale` reports them only once the host reads the old
//! bytes in their place. This check is for the two cases that need no such proof: the last kernel's
//! results are still on the device at exit, or a region discards all that it has computed.

use std::{collections::BTreeMap, sync::Arc};

use crate::{
    checks::blame,
    model::{
        End, Event, Fault, Findings, HostEvent, Intent, Launched, Loss, Mapping, Observer, Place,
        Problem, Purpose, Scene, Side, Step, TouchedPage,
    },
};

#[derive(Default)]
pub(super) struct Unread {
    /// What the last kernel has written, by its address. It is emptied when the host gets any data.
    results: BTreeMap<u64, (Arc<Mapping>, Step)>,
}

impl Observer for Unread {
    fn observe(&mut self, event: &Event<'_>, findings: &mut Findings) {
        let Event::Host(scene, event) = *event else {
            return;
        };
        match event {
            HostEvent::Launched(launched, pages) => self.launch(scene, launched, pages),
            HostEvent::Transferred(transfer, _) if matches!(transfer.from, End::Device(_)) => {
                self.results.clear()
            }
            HostEvent::Unmap(mapping) => {
                let are_all_its_own = self
                    .results
                    .values()
                    .all(|(own, _)| own.purpose == Purpose::Region);
                if let Some(result) = self.results.remove(&mapping.address)
                    && are_all_its_own
                    && !mapping.is_instrumented
                {
                    warn(result, Loss::Discarded, findings);
                }
            }
            HostEvent::Exit => {
                let results = std::mem::take(&mut self.results).into_values();
                let mut mapped = results.filter(|(mapping, _)| mapping.purpose == Purpose::Data);
                mapped
                    .next()
                    .into_iter()
                    .for_each(|result| warn(result, Loss::LeftAtExit, findings));
            }
            _ => {}
        }
    }
}

impl Unread {
    fn launch(&mut self, scene: Scene<'_>, launched: &Launched<'_>, pages: &[TouchedPage]) {
        self.results.clear();
        for page in pages {
            // Locks and counters end with an atomic write that nobody needs to read.
            let Some(first) = (&page.touches.written - &page.touches.atomic).first() else {
                continue;
            };
            let mapping = scene.mappings.aimed_at(page.address + first as u64);
            match mapping.filter(|_| matches!(page.side, Side::Mapped(_))) {
                Some(mapping) => {
                    self.results.entry(mapping.address).or_insert_with(|| {
                        let pc = page.touches.instructions[1];
                        let write = Step::kernel_write(launched.kernel, pc, &scene.actor.stack);
                        (mapping.clone(), write)
                    });
                }
                None if page.side == Side::Host => return self.results.clear(),
                None => {}
            }
        }
    }
}

fn warn((mapping, write): (Arc<Mapping>, Step), loss: Loss, findings: &mut Findings) {
    if findings.admits(blame::key((
        "unread",
        blame::callers(&write.stack),
        &mapping.name,
    ))) {
        let fault = Fault::new(Problem::UnreadResult(loss, Intent::Unclear)).after(write);
        findings
            .pending
            .push(fault.at(Place::on_host(&mapping, mapping.host)));
    }
}
