//! Replaces the call of an outlined region with a kernel launch, and keeps the call as the
//! fallback.

use super::writer::Writer;
use crate::{
    abi::DynPtr,
    directive::Teams,
    ir::{Int, text},
    unit::Region,
};

const ARGUMENTS: &str = "%struct.__tgt_kernel_arguments";

/// Passes null for the fallback's `dyn_ptr`.
fn with_null_argument(call: &str) -> String {
    let open = text::names(call, b'@')
        .next()
        .map_or(0, |callee| callee.end);
    let (arguments, rest) = text::split_bracket(&call[open..]).unwrap_or_default();
    let separator = if arguments.is_empty() { "" } else { ", " };
    format!("{}({arguments}{separator}ptr null){rest}", &call[..open])
}

impl Writer<'_> {
    pub(super) fn launch(&mut self, call: String, mandatory: bool) {
        let region = self
            .site
            .region
            .as_ref()
            .and_then(|region| Some((region, self.symbols.region_ids.get(&region.function)?)));
        let Some((region, id)) = region else {
            return self.out.keep(call);
        };
        let [start, fallback, done] =
            ["launch", "fallback", "done"].map(|name| self.out.fresh(name));
        if let Some(condition) = self.condition() {
            self.out.run(format_args!(
                "br i1 {condition}, label {start}, label {fallback}"
            ));
            self.out.block(&start);
        }
        let status = self.call_runtime(region, id);
        let failed = self.out.value(format_args!("icmp ne i32 {status}, 0"));
        self.out.run(format_args!(
            "br i1 {failed}, label {fallback}, label {done}"
        ));
        self.out.block(&fallback);
        if mandatory {
            self.out.run("unreachable");
        } else {
            self.out.keep(match self.unit.abi.dyn_ptr {
                DynPtr::Last => with_null_argument(&call),
                _ => call,
            });
            self.out.run(format_args!("br label {done}"));
        }
        self.out.block(&done);
    }

    fn call_runtime(&mut self, region: &Region, id: &str) -> String {
        let slots = self.launch_slots(region);
        let arrays = self.arrays(&slots);
        let [teams, threads] = [self.teams(), self.threads()].map(|count| self.out.narrow(&count));
        let mut fields = vec![
            ("i32", self.unit.abi.launch_version.to_string()),
            ("i32", arrays.count.to_string()),
        ];
        fields.extend(arrays.pointers().map(|pointer| ("ptr", pointer.to_owned())));
        fields.push(("i64", self.trip_count(region).to_string()));
        fields.push(("i64", u8::from(self.construct().is_nowait()).to_string()));
        fields.extend([&teams, &threads].map(|count| ("[3 x i32]", self.first_dimension(count))));
        fields.push(("i32", "0".into()));

        let types: Vec<_> = fields.iter().map(|&(ty, _)| ty).collect();
        self.module
            .define_type(ARGUMENTS, &format!("{{ {} }}", types.join(", ")));
        let arguments = self.out.alloca("kernel_args", ARGUMENTS);
        for (index, (ty, value)) in fields.iter().enumerate() {
            let field = self.out.element(ARGUMENTS, &arguments, index);
            self.out.store(ty, value, &field);
        }
        let (location, device) = (self.location(), self.device());
        let launch =
            self.module
                .declare("i32", "__tgt_target_kernel", "ptr, i64, i32, i32, ptr, ptr");
        self.out.value(format_args!("call i32 {launch}(ptr {location}, i64 {device}, i32 {teams}, i32 {threads}, ptr {id}, ptr {arguments})"))
    }

    fn first_dimension(&mut self, count: &str) -> String {
        match count.starts_with('%') {
            true => self.out.value(format_args!(
                "insertvalue [3 x i32] zeroinitializer, i32 {count}, 0"
            )),
            false => format!("[i32 {count}, i32 0, i32 0]"),
        }
    }

    /// The number of teams to launch: -1 if there are no teams, and 0 to let the runtime choose.
    fn teams(&mut self) -> Int {
        match self.construct().shape.teams {
            Teams::Absent => Int::Constant(-1),
            Teams::One => Int::Constant(1),
            Teams::League(count) => {
                count.map_or(Int::Constant(0), |count| self.clause_value(count))
            }
        }
    }

    /// The number of threads to launch, or 0 to let the runtime choose.
    fn threads(&mut self) -> Int {
        let shape = &self.construct().shape;
        if shape.sequential {
            return Int::Constant(1);
        }
        let bounds: Vec<_> = shape
            .thread_bounds
            .iter()
            .map(|&bound| self.clause_value(bound))
            .collect();
        let least = bounds.into_iter().reduce(|a, b| match (a, b) {
            (Int::Constant(a), Int::Constant(b)) => Int::Constant(a.min(b)),
            (a, b) => Int::Dynamic(self.out.pick("ult", "i64", a, b)),
        });
        let threads = least.unwrap_or(Int::Constant(0));
        match shape
            .parallel_condition
            .map(|condition| self.clause_value(condition))
        {
            Some(Int::Constant(0)) => Int::Constant(1),
            Some(Int::Dynamic(condition)) if !shape.is_condition_nested => {
                let parallel = self.out.value(format_args!("icmp ne i64 {condition}, 0"));
                Int::Dynamic(
                    self.out
                        .value(format_args!("select i1 {parallel}, i64 {threads}, i64 1")),
                )
            }
            _ => threads,
        }
    }
}
