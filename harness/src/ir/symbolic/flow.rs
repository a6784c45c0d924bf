//! Takes the evaluator through a function's blocks, and finds the condition of each.

use super::{CallHandler, Condition, Evaluator, Term, Values, locals, term::Test};
use crate::ir::{
    Blocks, Function, Instruction, Result,
    blocks::Block,
    lex::{Lexer, Token},
};

struct Edge {
    from: usize,
    to: usize,
    condition: Condition,
    /// Whether it is taken by an exception.
    unwinds: bool,
}

/// The edges that have been seen so far.
struct Paths {
    edges: Vec<Edge>,
    /// The edges into each block.
    incoming: Vec<Vec<usize>>,
    /// The condition of each block that was visited, and how many edges there were before it.
    visited: Vec<Option<(Condition, usize)>>,
}

impl Paths {
    fn add(&mut self, edge: Edge) {
        let Some((entered, first)) = self.visited[edge.to] else {
            self.incoming[edge.to].push(self.edges.len());
            return self.edges.push(edge);
        };
        // A loop ends at last, so what follows it does not depend on the tests in it. If its first
        // exit cannot be taken at first, it is taken after the body.
        let mut inside = self.edges[first..].iter_mut();
        if let Some(exit) = inside.find(|own| !own.unwinds && self.visited[own.to].is_none()) {
            exit.condition = match exit.condition {
                Condition::NEVER => edge.condition,
                _ => entered,
            };
        }
    }
}

impl<'m, 'a> Evaluator<'m, 'a> {
    /// Evaluates a function under the current condition. A helper is one that the compiler made, and
    /// has `arguments`, as far as they are known.
    pub(crate) fn function(
        &mut self,
        function: &Function<'a>,
        arguments: Option<&[Term]>,
        handler: &mut impl CallHandler<'m, 'a>,
    ) -> Result<()> {
        let blocks = Blocks::of(function);
        let mut values = Values::default();
        for (index, parameter) in function.parameters.iter().enumerate() {
            let Some(name) = parameter.name else { continue };
            let value = match arguments.and_then(|known| known.get(index)) {
                Some(known) => *known,
                None if name.starts_with(|first: char| first.is_ascii_digit()) => {
                    self.terms.named(&format!("arg{}", index + 1))
                }
                None => self.terms.named(name),
            };
            values.insert(name, value);
        }
        for (name, local) in locals::of(function, &blocks, arguments.is_some()) {
            values.insert(name, self.allocate(local));
        }
        let mut paths = Paths {
            edges: Vec::new(),
            incoming: vec![Vec::new(); blocks.all.len()],
            visited: vec![None; blocks.all.len()],
        };
        let entered = self.condition;
        for index in blocks.order() {
            self.condition = if index == 0 {
                entered
            } else {
                Condition::NEVER
            };
            for edge in &paths.incoming[index] {
                let condition = paths.edges[*edge].condition;
                self.condition = self.terms.conditions.or(self.condition, condition);
            }
            paths.visited[index] = Some((self.condition, paths.edges.len()));
            let block = &blocks.all[index];
            for instruction in &block.instructions {
                let value = match instruction.opcode {
                    "alloca" | "br" | "switch" | "ret" | "unreachable" | "resume" => continue,
                    "phi" => self.phi(instruction, &values, &blocks, &paths, index),
                    _ => self.step(instruction, &values, handler)?,
                };
                values.extend(instruction.result.map(|name| (name, value)));
            }
            let mut edges = self.edges(index, block, &values);
            edges.sort_by_key(|edge| paths.visited[edge.to].is_some());
            edges.into_iter().for_each(|edge| paths.add(edge));
        }
        self.condition = entered;
        Ok(())
    }

    fn edges(&mut self, from: usize, block: &Block<'a>, values: &Values<'a>) -> Vec<Edge> {
        let opcode = block.instructions.last().map_or("", |last| last.opcode);
        let taken = match (opcode, block.successors.len()) {
            ("br" | "switch", 2..) => self.branches(block.ending, opcode, values).ok(),
            ("invoke", _) => {
                let throws = self.terms.test(Test::Throws);
                self.stops = self.terms.conditions.or(self.stops, throws);
                Some(vec![Condition::ALWAYS, throws])
            }
            ("unreachable", _) => {
                self.stops = self.terms.conditions.or(self.stops, self.condition);
                None
            }
            _ => None,
        };
        let edge = |(index, &to): (usize, &usize)| {
            let own = taken.as_ref().and_then(|taken| taken.get(index).copied());
            let own = own.unwrap_or(Condition::ALWAYS);
            Edge {
                from,
                to,
                condition: self.terms.conditions.and(self.condition, own),
                unwinds: opcode == "invoke" && index == 1,
            }
        };
        block.successors.iter().enumerate().map(edge).collect()
    }

    /// When a `br` or a `switch` goes to each of its labels.
    fn branches(
        &mut self,
        operands: &'a str,
        opcode: &str,
        values: &Values<'a>,
    ) -> Result<Vec<Condition>> {
        let mut lexer = Lexer::new(operands);
        let chooser = self.value(&lexer.typed()?.value, values);
        if opcode == "br" {
            let holds = self.terms.is_set(chooser);
            return Ok(vec![holds, self.terms.conditions.not(holds)]);
        }
        while !matches!(lexer.advance(), Token::Punctuation(b'[') | Token::End) {}
        let mut taken = vec![Condition::ALWAYS];
        while !lexer.eat(b']') {
            let case = self.value(&lexer.typed()?.value, values);
            lexer.expect(b',')?;
            lexer.typed()?;
            let matches = self.compare("eq", chooser, case);
            let conditions = &mut self.terms.conditions;
            taken[0] = conditions.choose(matches, Condition::NEVER, taken[0]);
            taken.push(matches);
        }
        Ok(taken)
    }

    fn phi(
        &mut self,
        phi: &Instruction<'a>,
        values: &Values<'a>,
        blocks: &Blocks<'a>,
        paths: &Paths,
        block: usize,
    ) -> Term {
        let mut lexer = Lexer::new(phi.operands);
        let mut sources = Vec::new();
        let _ = lexer.skip_to_type().and_then(|()| lexer.parse_type());
        while lexer.eat(b'[')
            && let Ok(value) = lexer.value()
            && let (true, Token::Local(label)) = (lexer.eat(b','), lexer.advance())
        {
            sources.push((blocks.index(label), value));
            let _ = lexer.eat(b']') && lexer.eat(b',');
        }
        sources.sort_by_key(|(from, _)| *from);
        let mut result = None;
        for edge in paths.incoming[block].iter().rev() {
            let edge = &paths.edges[*edge];
            if let Ok(found) = sources.binary_search_by_key(&edge.from, |(from, _)| *from)
                && (edge.condition != Condition::NEVER || self.condition == Condition::NEVER)
            {
                let value = self.value(&sources[found].1, values);
                result = Some(self.choice(edge.condition, value, result.unwrap_or(value)));
            }
        }
        let is_carried = sources.len() > paths.incoming[block].len();
        match result {
            Some(first) if is_carried && !self.stays_in_first_iteration => {
                self.call_term("loop", vec![first])
            }
            Some(value) => value,
            None => self.terms.unknown(),
        }
    }
}
