//! Follows a task from its allocation to the call that starts it, and decodes its dependences.

use crate::{
    contract::{Properties, steps},
    ir::{
        self, Function, Type,
        symbolic::{EvaluatedCall, Evaluator, Term, UNKNOWN},
    },
};

/// A larger count of dependences is taken to be garbage.
const MAX_DEPENDENCES: i64 = 1 << 16;

const KINDS: [(i64, &str); 5] = [
    (1, "in"),
    (3, "inout"),
    (4, "mutexinoutset"),
    (8, "inoutset"),
    (-128, "omp_all_memory"),
];

pub(super) struct Task<'m, 'a> {
    pub(super) address: Term,
    pub(super) entry: &'m Function<'a>,
    /// The facts that it gives to the runtime calls in it.
    pub(super) properties: Properties,
}

#[derive(Default)]
pub(super) struct Tasks<'m, 'a> {
    allocated: Vec<Task<'m, 'a>>,
    /// What the thread last waited for. An undeferred task's dependences are passed that way.
    awaited: Option<String>,
    /// The properties of the innermost task that is being evaluated.
    pub(super) current: Properties,
}

impl<'m, 'a> Tasks<'m, 'a> {
    pub(super) fn allocate(
        &mut self,
        evaluator: &mut Evaluator<'m, 'a>,
        entry: &'m Function<'a>,
    ) -> Term {
        let (address, shared) = (evaluator.temporary(), evaluator.temporary());
        evaluator.assign(address, &Type::Pointer(0), shared);
        self.awaited = None;
        self.allocated.push(Task {
            address,
            entry,
            properties: vec![("task".into(), "never queued".to_owned())],
        });
        address
    }

    pub(super) fn pending(&self) -> usize {
        self.allocated.len()
    }

    /// Takes the tasks that are left of those allocated since there were `before`.
    pub(super) fn never_queued(&mut self, before: usize) -> Vec<Task<'m, 'a>> {
        self.allocated.split_off(before.min(self.allocated.len()))
    }

    /// The task that a call into libomp starts, if any.
    pub(super) fn start(
        &mut self,
        evaluator: &mut Evaluator<'m, 'a>,
        call: &EvaluatedCall<'a>,
    ) -> ir::Result<Option<Task<'m, 'a>>> {
        let (how, depend) = match (call.callee, &call.arguments[..]) {
            ("__kmpc_omp_wait_deps" | "__kmpc_omp_taskwait_deps_51", &[_, _, count, list, ..]) => {
                self.awaited = Some(dependences(evaluator, count, list)?);
                return Ok(None);
            }
            ("__kmpc_omp_task_begin_if0", _) => ("undeferred", self.awaited.take()),
            ("__kmpc_omp_task_with_deps", &[_, _, _, count, list, ..]) => {
                ("deferred", Some(dependences(evaluator, count, list)?))
            }
            ("__kmpc_omp_task" | "__kmpc_taskloop" | "__kmpc_taskloop_5", _) => ("deferred", None),
            _ => return Ok(None),
        };
        let mut allocated = self.allocated.iter();
        let index = allocated.rposition(|task| call.arguments.get(2) == Some(&task.address));
        Ok(index.map(|index| {
            let mut properties = vec![("task".into(), how.to_owned())];
            properties.extend(depend.map(|depend| ("depend".into(), depend)));
            Task {
                properties,
                ..self.allocated.remove(index)
            }
        }))
    }
}

/// Each item is an address, a length and a byte of flags.
fn dependences(evaluator: &mut Evaluator<'_, '_>, count: Term, list: Term) -> ir::Result<String> {
    let Some(count @ 0..=MAX_DEPENDENCES) = count.number() else {
        return Ok(UNKNOWN.to_owned());
    };
    let width = evaluator.size(&Type::Pointer(0));
    let mut items = Vec::new();
    for index in 0..count {
        let [address, length, flags] =
            [0, 1, 2].map(|field| evaluator.read(list.plus((3 * index + field) * width)));
        let (address, length, flags) = (address?, length?, flags?);
        let number = flags.and_then(Term::number);
        let [address, length, flags] =
            [address, length, flags].map(|term| evaluator.terms.text_of(term));
        let kind = KINDS.iter().find(|(bits, _)| Some(*bits) == number);
        let kind = kind.map_or(&*flags, |(_, name)| name);
        items.push(format!("{kind}: {length} bytes at {address}"));
    }
    Ok(steps(items))
}
