//! What the machine needs to know of a function beyond each instruction by itself.

mod flow;
mod locks;
mod operands;
mod pointers;
mod registers;
mod uses;
mod widths;

use super::{Program, library};
use crate::model::Runtime;
use flow::Graph;

impl Program {
    /// Makes a linked program ready to run.
    pub(crate) fn analyze(&mut self) {
        let runtime = self.runtime();
        if runtime == Some(Runtime::StandIn) {
            library::serve_team_locals(self);
        }
        for index in 0..self.functions.len() {
            let next = self.functions.get(index + 1);
            let end = next.map_or(self.code.len(), |next| next.entry as usize);
            let function = &mut self.functions[index];
            let code = &mut self.code[function.entry as usize..end];
            let graph = Graph::of(code, function.entry);
            graph.rank(code);
            pointers::mark_accesses(code, function, &graph);
            widths::narrow_loads(code, function);
            if runtime == Some(Runtime::Toolchain) {
                locks::mark_locks(code);
            }
            let mut held = uses::mark_needed(code, function, &graph);
            registers::renumber(code, function, &graph, &mut held);
            self.held.extend(held);
            flow::skip_jumps(code, function.entry);
        }
    }
}
