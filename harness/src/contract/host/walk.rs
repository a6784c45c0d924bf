//! Evaluates each function that calls the runtime, with the helpers that were outlined from it.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    call_site::{CallSite, RuntimeCall, Site},
    mapper::Mappers,
    task::{Task, Tasks},
};
use crate::{
    contract::{Numbering, Properties, reach},
    ir::{
        self, Function, Module,
        symbolic::{CallHandler, Condition, EvaluatedCall, Evaluator, Term},
    },
    model::kernel_name,
};

const RUNTIME: &str = "__tgt_target";

/// Every launch and data operation of a host module.
#[derive(Default)]
pub(crate) struct HostCalls<'a> {
    pub(crate) calls: Vec<RuntimeCall<'a>>,
    /// The functions that were evaluated.
    pub(super) visited: FxHashSet<&'a str>,
    /// Their tasks that make no such call. A dependence may order one with a target task.
    pub(super) host_tasks: Vec<(&'a str, Properties)>,
}

/// What a function last did before a call.
#[derive(Clone, Copy)]
pub(super) enum Previous<'a> {
    /// An index into [`HostCalls::calls`].
    Call(usize),
    UserCall(&'a str),
}

impl<'a> HostCalls<'a> {
    pub(crate) fn of(module: &Module<'a>) -> ir::Result<Self> {
        let [callers, entered] = callers(module);
        let mut all = Self::default();
        let mut mappers = Mappers::default();
        // The user's functions go first, so that they claim the helpers that they reach.
        let (helpers, users): (Vec<_>, Vec<_>) = module
            .functions
            .iter()
            .filter(|function| callers.contains(function.symbol.name))
            .partition(|function| reach::is_compilers(module, function.symbol.name));
        for root in users.into_iter().chain(helpers) {
            if all.visited.contains(root.symbol.name) {
                continue;
            }
            let mut evaluator = Evaluator::new(module);
            let mut walk = Walk {
                entered: &entered,
                mappers: &mut mappers,
                root: root.symbol.name,
                calls: &mut all.calls,
                host_tasks: &mut all.host_tasks,
                events: Vec::new(),
                visits: FxHashMap::default(),
                tasks: Tasks::default(),
                stack: Vec::new(),
                previous: None,
                last_user_call: None,
                regions: FxHashMap::default(),
            };
            walk.function(&mut evaluator, root, None, 0)?;
            walk.finish(&mut evaluator);
            all.visited.extend(walk.visits.into_keys());
        }
        Ok(all)
    }
}

/// The functions that launch or move data, themselves or through the compiler's helpers. The second
/// set also has those that only call a fallback.
fn callers<'a>(module: &Module<'a>) -> [FxHashSet<&'a str>; 2] {
    let mut users_of: FxHashMap<&str, Vec<&str>> = FxHashMap::default();
    let mut direct = [Vec::new(), Vec::new()];
    for function in &module.functions {
        let user = function.symbol.name;
        for name in function.references() {
            if name.starts_with(RUNTIME) {
                direct[0].push(user);
            } else if module.function(name).is_some_and(|own| own.body.is_some()) {
                users_of.entry(name).or_default().push(user);
                direct[1].extend(kernel_name::is_kernel_name(name).then_some(user));
            }
        }
    }
    let mut callers = FxHashSet::default();
    direct.map(|mut pending| {
        while let Some(name) = pending.pop() {
            if callers.insert(name) && reach::is_compilers(module, name) {
                pending.extend(users_of.remove(name).unwrap_or_default());
            }
        }
        callers.clone()
    })
}

struct Event<'a> {
    kind: EventKind<'a>,
    condition: Condition,
}

enum EventKind<'a> {
    Call {
        index: usize,
        /// Where it is in the text, and where the calls are that lead to it.
        positions: Vec<usize>,
        /// The `begin` event of an `end` that is given the same arrays.
        begin: Option<usize>,
    },
    Fallback(&'a str),
}

/// A pass over one of the user's functions and, once each, the helpers that it reaches.
struct Walk<'w, 'm, 'a> {
    entered: &'w FxHashSet<&'a str>,
    mappers: &'w mut Mappers<'a>,
    root: &'a str,
    calls: &'w mut Vec<RuntimeCall<'a>>,
    host_tasks: &'w mut Vec<(&'a str, Properties)>,
    events: Vec<Event<'a>>,
    /// The events of each function, and the condition under which it was first entered.
    visits: FxHashMap<&'a str, (Range<usize>, Condition)>,
    tasks: Tasks<'m, 'a>,
    /// The position of each call that is being evaluated.
    stack: Vec<usize>,
    previous: Option<Previous<'a>>,
    /// Set if the user's function was called after `previous`.
    last_user_call: Option<&'a str>,
    /// The `begin` events, by the address of their array of base pointers.
    regions: FxHashMap<Term, usize>,
}

impl<'m, 'a> Walk<'_, 'm, 'a> {
    fn function(
        &mut self,
        evaluator: &mut Evaluator<'m, 'a>,
        function: &'m Function<'a>,
        arguments: Option<&[Term]>,
        position: usize,
    ) -> ir::Result<()> {
        let (name, now) = (function.symbol.name, evaluator.condition);
        if let Some((events, first)) = self.visits.get(name).cloned() {
            // As with the two ways into a `parallel if`, its calls also happen on this path.
            let conditions = &mut evaluator.terms.conditions;
            for event in &mut self.events[events] {
                let inside = conditions.given(event.condition, first);
                let again = conditions.and(now, inside);
                event.condition = conditions.or(event.condition, again);
            }
            return Ok(());
        }
        if self.stack.len() > ir::MAX_NESTING {
            return Err(evaluator
                .module
                .locate(ir::too_deep(), function.symbol.line));
        }
        let (first, outer_tasks) = (self.events.len(), self.tasks.pending());
        self.visits.insert(name, (0..0, now));
        self.stack.push(position);
        evaluator.function(function, arguments, self)?;
        for task in self.tasks.never_queued(outer_tasks) {
            self.task(evaluator, task, usize::MAX)?;
        }
        self.stack.pop();
        self.visits.insert(name, (first..self.events.len(), now));
        Ok(())
    }

    fn task(
        &mut self,
        evaluator: &mut Evaluator<'m, 'a>,
        task: Task<'m, 'a>,
        position: usize,
    ) -> ir::Result<()> {
        if !self.entered.contains(task.entry.symbol.name) {
            self.host_tasks.push((self.root, task.properties));
            return Ok(());
        }
        let outer = std::mem::replace(&mut self.tasks.current, task.properties);
        let arguments = [evaluator.terms.named("thread"), task.address];
        self.function(evaluator, task.entry, Some(&arguments), position)?;
        self.tasks.current = outer;
        Ok(())
    }

    fn runtime_call(
        &mut self,
        evaluator: &mut Evaluator<'m, 'a>,
        call: &EvaluatedCall<'a>,
    ) -> ir::Result<()> {
        let mappers = &mut *self.mappers;
        let (mut decoded, bases) = CallSite { evaluator, mappers }.decode(self.root, call)?;
        let begin = match decoded.site {
            Site::Data("begin") => self.regions.insert(bases, self.events.len()).and(None),
            Site::Data("end") => self.regions.get(&bases).copied(),
            _ => None,
        };
        // A region may launch through the user's functions, and must not end before those.
        let user_call = self.last_user_call.take().filter(|_| begin.is_some());
        decoded.has_partner = begin.is_some();
        decoded.previous = user_call.map(Previous::UserCall).or(self.previous);
        decoded
            .properties
            .extend(self.tasks.current.iter().cloned());
        let index = self.calls.len();
        self.previous = Some(Previous::Call(index));
        self.calls.push(decoded);
        let positions = [&self.stack[..], &[call.position]].concat();
        self.events.push(Event {
            kind: EventKind::Call {
                index,
                positions,
                begin,
            },
            condition: evaluator.condition,
        });
        Ok(())
    }

    /// Numbers the calls, and states their conditions, now that all the paths to them are known.
    fn finish(&mut self, evaluator: &mut Evaluator<'m, 'a>) {
        let conditions = &mut evaluator.terms.conditions;
        let (mut fallbacks, mut ends) = (FxHashMap::default(), FxHashMap::default());
        let mut calls = Vec::new();
        for (event, Event { kind, condition }) in self.events.iter().enumerate() {
            let joined = match kind {
                EventKind::Fallback(name) => {
                    Some(fallbacks.entry(*name).or_insert(Condition::NEVER))
                }
                EventKind::Call {
                    index,
                    positions,
                    begin,
                } => {
                    calls.push((positions, *index, event, *condition));
                    begin.map(|begin| ends.entry(begin).or_insert(Condition::NEVER))
                }
            };
            if let Some(joined) = joined {
                *joined = conditions.or(*joined, *condition);
            }
        }
        calls.sort_by_key(|(positions, index, ..)| (*positions, *index));
        let mut numbering = Numbering::default();
        for (_, index, event, condition) in calls {
            let (call, terms) = (&mut self.calls[index], &mut evaluator.terms);
            call.properties
                .push(("when".into(), terms.condition_text(condition)));
            match call.site {
                Site::Launch(id) => {
                    let id = id.unwrap_or_default().trim_start_matches('.');
                    let kernel = ir::stem(id).trim_end_matches(".region_id");
                    let falls_back = fallbacks.get(kernel).copied().unwrap_or(Condition::NEVER);
                    call.properties
                        .push(("fallback-when".into(), terms.condition_text(falls_back)));
                }
                Site::Data(operation) => call.number = numbering.count(operation),
            }
            if let Some(&ended) = ends.get(&event) {
                let closed = terms.conditions.or(ended, evaluator.stops);
                let open = terms.conditions.not(closed);
                // Older releases evaluate an `if` clause again at the end.
                call.left_open = Some(terms.conditions.and(condition, open))
                    .filter(|open| terms.is_plainly_possible(*open))
                    .map(|open| terms.condition_text(open));
                call.has_partner = true;
            }
        }
    }
}

impl<'m, 'a> CallHandler<'m, 'a> for Walk<'_, 'm, 'a> {
    fn call(
        &mut self,
        evaluator: &mut Evaluator<'m, 'a>,
        call: &EvaluatedCall<'a>,
    ) -> ir::Result<Option<Term>> {
        let (module, callee) = (evaluator.module, call.callee);
        if callee.starts_with(RUNTIME) {
            self.runtime_call(evaluator, call)?;
            return Ok(Some(evaluator.terms.fresh_name("launch")));
        }
        let helper = |name: &str| {
            let function = module.function(name).filter(|own| own.body.is_some());
            function.filter(|_| reach::is_compilers(module, name))
        };
        if kernel_name::is_kernel_name(callee) {
            self.events.push(Event {
                kind: EventKind::Fallback(ir::stem(callee)),
                condition: evaluator.condition,
            });
        }
        if let Some(helper) = helper(callee) {
            // Inside a task, a helper that launches nothing may still unpack its arguments.
            let may_unpack = self.stack.len() > 1 && !callee.starts_with(kernel_name::PREFIX);
            if self.entered.contains(callee) || may_unpack {
                self.function(evaluator, helper, Some(&call.arguments), call.position)?;
            }
            return Ok(Some(evaluator.terms.unknown()));
        }
        if !callee.starts_with("__kmpc_") {
            if !callee.is_empty() && reach::is_users(module, callee) && !evaluator.is_unwinding() {
                self.last_user_call = Some(callee);
            }
            return Ok(None);
        }
        for (index, argument) in call.arguments.iter().enumerate() {
            let name = evaluator.terms.global(*argument);
            let Some(outlined) = name.and_then(helper) else {
                continue;
            };
            if callee.ends_with("task_alloc") {
                return Ok(Some(self.tasks.allocate(evaluator, outlined)));
            }
            if !self.entered.contains(outlined.symbol.name) {
                continue;
            }
            // A fork passes on what follows the function, after two thread ids.
            let mut arguments = vec![evaluator.terms.named("thread"); 2];
            let skipped = usize::from(callee.ends_with("_if"));
            arguments.extend(call.arguments.iter().skip(index + 1 + skipped));
            self.function(evaluator, outlined, Some(&arguments), call.position)?;
        }
        if let Some(task) = self.tasks.start(evaluator, call)? {
            self.task(evaluator, task, call.position)?;
        }
        Ok(Some(evaluator.result_of(callee)))
    }
}
