//! Tests of the evaluator on small functions. Each call of `@use` reports its arguments.

use proptest::{prelude::*, test_runner::RngSeed};

use super::{CallHandler, Condition, Conditions, EvaluatedCall, Evaluator, Term};
use crate::ir::{Module, Result};

struct Uses(Vec<String>);

impl<'m, 'a> CallHandler<'m, 'a> for Uses {
    fn call(
        &mut self,
        evaluator: &mut Evaluator<'m, 'a>,
        call: &EvaluatedCall<'a>,
    ) -> Result<Option<Term>> {
        let terms = &evaluator.terms;
        let arguments = Vec::from_iter(call.arguments.iter().map(|own| terms.text(*own)));
        let condition = terms.condition_text(evaluator.condition);
        let is_use = call.callee == "use";
        self.0
            .extend(is_use.then(|| format!("{} when {condition}", arguments.join(", "))));
        Ok(is_use.then_some(Term::ZERO))
    }
}

fn uses(body: &str) -> Vec<String> {
    let text = format!(
        "define void @f(ptr %x, i64 %n, i64 %m) {{\nentry:\n  %v = alloca i64\n  %t.1 = alloca i64\n{}\n}}\n",
        body.replace("; ", "\n").replace("\n%", "\n  %")
    );
    let module = Module::parse(&text).unwrap();
    let mut uses = Uses(Vec::new());
    Evaluator::new(&module)
        .function(&module.functions[0], None, &mut uses)
        .unwrap();
    uses.0
}

#[test]
fn different_instructions_for_one_value_give_one_text() {
    for body in [
        "%i = add i64 %n, 1; %p = getelementptr double, ptr %x, i64 %i",
        "%b = shl i64 %n, 3; %q = getelementptr i8, ptr %x, i64 %b; %p = getelementptr [2 x i32], ptr %q, i64 1",
        "%b = mul i64 8, %n; store i64 %b, ptr %t.1; %c = load i64, ptr %t.1; %d = ptrtoint ptr %x to i64; %e = add i64 %c, %d; %p = add i64 %e, 8",
    ] {
        assert_eq!(
            uses(&format!("{body}; call void @use(ptr %p)")),
            ["x + 8*n + 8 when always"]
        );
    }
}

#[test]
fn a_variable_is_named_and_a_temporary_is_seen_through() {
    let body = "store i64 1, ptr %v; store i64 2, ptr %t.1; %a = load i64, ptr %v; %b = load i64, ptr %t.1; call void @use(i64 %a, i64 %b, ptr %v)";
    assert_eq!(uses(body), ["v, 2, &v when always"]);
}

#[test]
fn a_variable_that_may_have_changed_is_tested_anew() {
    let body = |between| {
        format!(
            "%a = load i64, ptr %v; %c = icmp ne i64 %a, 0; br i1 %c, label %in, label %end; in:; {between}; \
             %b = load i64, ptr %v; %d = icmp eq i64 %b, 0; br i1 %d, label %deep, label %end; \
             deep:; call void @use(); br label %end; end:; ret void"
        )
    };
    assert_eq!(uses(&body("%nothing = add i64 1, 1")), [" when never"]);
    assert_eq!(
        uses(&body("call void @change()")),
        [" when v != 0 && v == 0"]
    );
}

#[test]
fn branches_give_conditions_and_join_again() {
    let body = "%c = icmp sgt i64 %n, %m; br i1 %c, label %a, label %b; \
                a:; store i64 4, ptr %t.1; call void @use(); br label %end; \
                b:; store i64 %m, ptr %t.1; call void @use(); br label %end; \
                end:; %r = load i64, ptr %t.1; call void @use(i64 %r); ret void";
    assert_eq!(
        uses(body),
        [" when m < n", " when m >= n", "m >= n ? m : 4 when always"]
    );
}

#[test]
fn what_follows_a_loop_does_not_depend_on_it_wherever_it_is_written() {
    let body = "br label %head; head:; %a = load i64, ptr %v; %c = icmp slt i64 %a, %n; br i1 %c, label %body, label %end; \
                end:; call void @use(i64 2); ret void; body:; call void @use(i64 1); br label %head";
    assert_eq!(uses(body), ["1 when n > v", "2 when always"]);
}

#[test]
fn a_long_chain_is_cut_off() {
    let squares = (0..200).map(|step| format!("%s{} = xor i64 %s{step}, %s{step}", step + 1));
    let body = format!(
        "%s0 = add i64 %n, 0; {}; call void @use(i64 %s200)",
        Vec::from_iter(squares).join("; ")
    );
    assert!(uses(&body)[0].contains("unknown") && uses(&body)[0].len() < 5000);
    let exits = (0..5000).map(|step| format!("%c{step} = icmp eq i64 %n, {step}; br i1 %c{step}, label %end, label %b{step}; b{step}:"));
    let body = format!(
        "{}; call void @use(); br label %end; end:; ret void",
        Vec::from_iter(exits).join("; ")
    );
    assert!(uses(&body)[0].starts_with(" when ... && n != 4994 && n != 4995"));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    /// Each condition is built beside its truth table over four tests.
    #[test]
    fn conditions_agree_with_their_truth_tables(steps in prop::collection::vec((0..3, 0..99_usize, 0..99_usize), 1..24)) {
        let mut conditions = Conditions::default();
        let tables = [0xaaaa_u16, 0xcccc, 0xf0f0, 0xff00];
        let mut all: Vec<(Condition, u16)> = (0..).zip(tables).map(|(test, table)| (conditions.test(test), table)).collect();
        for (operation, one, other) in steps {
            let [one, other] = [one, other].map(|index| all[index % all.len()]);
            let (condition, table) = match operation {
                0 => (conditions.and(one.0, other.0), one.1 & other.1),
                1 => (conditions.or(one.0, other.0), one.1 | other.1),
                _ => (conditions.not(one.0), !one.1),
            };
            let table_of = |conditions: &Conditions, condition| {
                let row = |(test, holds): &(u32, bool)| tables[*test as usize] ^ if *holds { 0 } else { !0 };
                let alternatives = conditions.alternatives(condition).all.into_iter();
                alternatives.fold(0, |any, needs| any | needs.iter().map(row).fold(!0, |all, own| all & own))
            };
            prop_assert_eq!(table_of(&conditions, condition), table);
            prop_assert!(all.iter().all(|own| (own.0 == condition) == (own.1 == table)));
            let simpler = conditions.given(condition, other.0);
            prop_assert_eq!(table_of(&conditions, simpler) & other.1, table & other.1);
            all.push((condition, table));
        }
    }
}
