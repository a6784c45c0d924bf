//! What the machine needs to know of a function beyond each instruction by itself.

mod flow;
mod operands;
mod pointers;
mod uses;
mod widths;

use super::{Program, library};
use flow::Graph;

impl Program {
    /// Makes a linked program ready to run.
    pub(crate) fn analyze(&mut self) {
        if self.has_stand_in() {
            library::serve_team_locals(self);
        }
        for (index, function) in self.functions.iter().enumerate() {
            let next = self.functions.get(index + 1);
            let end = next.map_or(self.code.len(), |next| next.entry as usize);
            let code = &mut self.code[function.entry as usize..end];
            let graph = Graph::of(code, function.entry);
            graph.rank(code);
            pointers::mark_accesses(code, function, &graph);
            widths::narrow_loads(code, function);
            self.held.extend(uses::mark_needed(code, function, &graph));
            flow::skip_jumps(code, function.entry);
        }
    }
}
