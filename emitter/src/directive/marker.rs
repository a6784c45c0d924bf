//! The marker calls, and the C text that puts them before a construct.
//!
//! A construct's markers come in this order, which `unit::marks` reads back:
//!
//! 1. [`BEGIN`].
//! 2. A [`VALUE`] for each clause expression, and the items of `use_device_ptr` and
//!    `use_device_addr` before the first expression that the condition guards.
//! 3. The mapped items. An item is a [`STEP`] for its variable and for each access, with a
//!    [`VALUE`] for the lower bound, length and stride before the step of a subscript.
//! 4. A [`VALUE`] for each size that was asked for.
//! 5. [`READY`].

use super::{
    construct::{Construct, Kind},
    item::{Access, Item},
    lex::Tokens,
    shape::Expression,
};
use crate::abi::Abi;

/// The prefix of every marker's name.
pub(crate) const PREFIX: &str = "__offemit_";
pub(crate) const BEGIN: &str = "__offemit_begin";
/// Returns its argument.
pub(crate) const VALUE: &str = "__offemit_value";
/// Returns the saved value of the expression with this index, so that it is evaluated only once.
pub(crate) const SAVED: &str = "__offemit_saved";
/// Takes an address, a size, whether the object is a pointer and a reference, and a struct's alignment.
pub(crate) const STEP: &str = "__offemit_step";
pub(crate) const READY: &str = "__offemit_ready";
/// Ends a `target data` region.
pub(crate) const END: &str = "__offemit_end";
/// Takes the index of a `declare target` directive and the address of a listed item.
pub(crate) const DECLARE: &str = "__offemit_declare";
/// The prefix of the functions that call [`DECLARE`].
pub(crate) const LIST: &str = "__offemit_list";
/// A local pointer to each mapped item's type, for debug info to describe.
pub(crate) const TYPE: &str = "__offemit_type";
/// Comes before a task in a region, and takes its index.
pub(crate) const TASK: &str = "__offemit_task";
/// Comes before a `parallel` that is only there to enclose an orphaned construct.
pub(crate) const ORPHAN: &str = "__offemit_orphan";
const ELEMENT: &str = "(*__offemit_element)";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Language {
    C,
    Cxx,
}

impl Language {
    /// Its name after clang's `-x`.
    pub(crate) fn name(self) -> &'static str {
        if self == Self::C { "c" } else { "c++" }
    }

    /// Its name after `-x` for preprocessed source.
    pub(crate) fn preprocessed_name(self) -> &'static str {
        if self == Self::C {
            "cpp-output"
        } else {
            "c++-cpp-output"
        }
    }
}

/// Declares the markers.
pub(super) fn prelude(language: Language) -> String {
    let linkage = if language == Language::Cxx {
        "extern \"C\" "
    } else {
        ""
    };
    [
        format!("void {BEGIN}(int)"),
        format!("long long {VALUE}(long long)"),
        format!("long long {SAVED}(int)"),
        format!("void {STEP}(const volatile void *, long long, int, int, int)"),
        format!("void {READY}(void)"),
        format!("void {END}(int)"),
        format!("void {TASK}(int)"),
        format!("void {ORPHAN}(int)"),
        format!("void {DECLARE}(int, const volatile void *)"),
    ]
    .map(|marker| format!("{linkage}__attribute__((nothrow)) {marker}; "))
    .concat()
}

/// A call of a marker that makes one statement with the statement after it.
pub(super) fn before_statement(marker: &str, argument: usize) -> String {
    format!("if ({marker}({argument}), 0) {{}} else")
}

/// Writes the markers of one construct.
pub(super) struct Writer<'a> {
    pub(super) construct: &'a Construct,
    pub(super) id: usize,
    pub(super) language: Language,
    /// Whether any mapper is declared, so that the types of items matter.
    pub(super) typed: bool,
    pub(super) abi: &'a Abi,
}

impl Writer<'_> {
    /// The lines that replace the pragma. The last one takes the place of the pragma itself.
    pub(super) fn lines(&self, in_block: bool) -> Vec<String> {
        let (construct, id, markers) = (self.construct, self.id, self.markers());
        let original = construct.pragma.rewritten(Vec::new());
        match construct.kind {
            Kind::Region => vec![
                format!("if (({{ {markers} 0; }})) {{}} else"),
                self.region_pragma(),
            ],
            Kind::Data => {
                // Without offload targets the front end can crash on this directive's body. So the
                // directive goes in a dead branch, where clang still checks it.
                let once = format!("{PREFIX}once");
                let start = format!("for (int {once} = ({{");
                let rest = format!(
                    "{markers} 1; }}); {once}; {once} = 0, {END}({id})) {}",
                    self.private_pointers(&once)
                );
                // Clang emits a dead loop all the same, with the entries of mapped vtables.
                let dead =
                    match self.language == Language::Cxx && construct.data.device_uses.is_empty() {
                        true => "while",
                        false => "if",
                    };
                vec![
                    format!("{start} {dead} (0) {{"),
                    original,
                    format!("; }} {rest}"),
                ]
            }
            Kind::Mapper => {
                let parameters = format!(
                    "{} *{PREFIX}element, void *{PREFIX}handle, long long {PREFIX}flags",
                    construct.mapper.ty
                );
                let function = format!(
                    "__attribute__((used)) static void {PREFIX}mapper{id}({parameters}) {{ {markers} }}"
                );
                vec![
                    if in_block {
                        format!("struct {PREFIX}scope{id} {{ {function} }};")
                    } else {
                        function
                    },
                    original,
                ]
            }
            // The pragma stays in a dead branch, so that clang checks it.
            Kind::EnterData | Kind::ExitData | Kind::Update => {
                let mut lines = vec![format!("{{ {markers}")];
                if construct.is_outlined() {
                    lines.extend([self.task_pragma(), ";".into()]);
                }
                lines.extend(["if (0) {".into(), original, "} }".into()]);
                lines
            }
        }
    }

    /// Declares a local copy of each `use_device_ptr` variable, so that an inner region captures
    /// that, even where the variable is a member or a global.
    fn private_pointers(&self, once: &str) -> String {
        let pointers = self
            .construct
            .data
            .device_uses
            .iter()
            .filter(|(item, usage)| item.is_private_pointer(*usage));
        pointers.map(|(Item { name, .. }, _)| format!("for (__typeof__({name}) {PREFIX}copy = {name}, {name} = {PREFIX}copy; {once}; {once} = 0) ")).collect()
    }

    /// An empty region with the same task clauses, so that the front end makes the task.
    fn task_pragma(&self) -> String {
        let pragma = &self.construct.pragma;
        let clauses = pragma
            .clauses
            .iter()
            .filter(|clause| matches!(clause.name.as_str(), "nowait" | "depend"));
        clauses.fold("#pragma omp target".into(), |line, clause| {
            format!("{line} {}", pragma.tokens.text(clause.whole.clone()))
        })
    }

    /// The region's pragma, reading the values that the markers have computed. A constant stays
    /// as it is, since clang would otherwise capture it.
    fn region_pragma(&self) -> String {
        let expressions = self.construct.shape.expressions.iter().enumerate();
        let edits = expressions.filter_map(|(index, expression)| {
            let (text, ty) = match (expression.boolean, self.language) {
                (true, Language::Cxx) => (format!("(bool)({})", expression.text), "bool".into()),
                _ => (format!("({})", expression.text), format!("__typeof_unqual__(((void)0, ({})))", expression.text)),
            };
            let saved = format!("__builtin_choose_expr(__builtin_constant_p({text}), {text}, ({ty}){SAVED}({index}))");
            Some((expression.repeated_at.clone()?, saved))
        });
        self.construct.pragma.rewritten(edits.collect())
    }

    fn markers(&self) -> String {
        let Construct {
            data,
            shape,
            kind,
            sized_captures,
            ..
        } = self.construct;
        let mut text = format!("{BEGIN}({}); ", self.id);
        text.extend(
            self.construct
                .mentioned
                .iter()
                .map(|name| format!("(void)&{name}; ")),
        );
        let (guarded, unguarded): (Vec<_>, Vec<_>) = shape
            .expressions
            .iter()
            .partition(|expression| expression.guarded);
        let evaluate = |expression| {
            evaluate(
                expression,
                *kind != Kind::Data || self.abi.folds_data_conditions,
            )
        };
        let mut unguarded = unguarded.into_iter().map(evaluate);
        let condition = shape.condition.and_then(|_| unguarded.next());
        text.extend(
            condition
                .iter()
                .map(|condition| format!("long long {PREFIX}holds = {condition}")),
        );
        text.extend(unguarded);
        text.extend(
            data.device_uses
                .iter()
                .map(|(item, _)| self.item(item, false)),
        );
        text.extend(condition.map(|_| format!("if ({PREFIX}holds) ")));
        text.push_str("{ ");
        text.extend(guarded.into_iter().map(evaluate));
        text.extend(data.maps.iter().map(|map| self.item(&map.item, true)));
        let sized = sized_captures
            .iter()
            .map(String::as_str)
            .chain((*kind == Kind::Mapper).then_some(ELEMENT));
        text.extend(sized.map(|name| format!("{VALUE}(sizeof({name})); ")));
        format!("{text}}} {READY}();")
    }

    /// Rewrites an expression of a mapper's clause to use the element that the mapper is given.
    fn in_scope(&self, expression: &str) -> String {
        if self.construct.kind != Kind::Mapper {
            return expression.into();
        }
        let tokens = Tokens::new(expression.into());
        let (mut text, mut copied) = (String::new(), 0);
        for at in (0..tokens.len()).filter(|&at| tokens.is(at, &self.construct.mapper.variable)) {
            if at == 0 || !matches!(tokens.get(at - 1), b"." | b"->" | b"::") {
                text.extend([&expression[copied..tokens.bytes(at).start], ELEMENT]);
                copied = tokens.bytes(at).end;
            }
        }
        text + &expression[copied..]
    }

    fn item(&self, item: &Item, mapped: bool) -> String {
        let mut object = self.in_scope(&item.root);
        let mut text = format!("{{ {}", self.step(&object, item, 0, mapped));
        for (access, number) in item.accesses.iter().zip(1..) {
            let mut subscript = |lower: &str, rest: &[&Option<String>]| {
                let value = |expression: &str| format!("{VALUE}({}); ", self.in_scope(expression));
                text.push_str(&format!(
                    "long long {PREFIX}index{number} = {}",
                    value(lower)
                ));
                text.extend(
                    rest.iter()
                        .copied()
                        .flatten()
                        .map(|expression| value(expression)),
                );
                format!("[{PREFIX}index{number}]")
            };
            object += &match access {
                Access::Member { name, arrow } => {
                    format!("{}{name}", if *arrow { "->" } else { "." })
                }
                Access::Element(index) => subscript(index, &[]),
                Access::Section {
                    lower,
                    length,
                    stride,
                } => subscript(lower, &[length, stride]),
            };
            text += &self.step(&object, item, number, mapped);
        }
        if self.typed && mapped {
            text += &format!("__typeof__({object}) *{TYPE}; ");
        }
        text + "} "
    }

    /// Describes the object that the first `number` accesses of the item lead to.
    fn step(&self, object: &str, item: &Item, number: usize, mapped: bool) -> String {
        // An array that is subscripted may have an incomplete type, so take `sizeof` only if
        // needed.
        let last_access = number.checked_sub(1).map(|last| &item.accesses[last]);
        let sized = matches!(
            last_access,
            Some(Access::Element(_) | Access::Section { .. })
        ) || matches!(
            item.accesses.get(number),
            None | Some(Access::Section { length: None, .. })
        );
        let size = if sized && mapped {
            format!("sizeof({object})")
        } else {
            "0".into()
        };
        let alignment = match item.accesses.get(number) {
            Some(Access::Member { arrow, .. }) => {
                format!(
                    "__alignof__(__typeof__({}{object}))",
                    if *arrow { "*" } else { "" }
                )
            }
            _ => "0".into(),
        };
        let (pointer, reference) = match self.language {
            Language::Cxx => (
                format!("__is_pointer(__typeof__({object}))"),
                format!("__is_reference(__decltype({object}))"),
            ),
            // The comma makes an array decay, and leaves a pointer as it is.
            Language::C => {
                let same = format!(
                    "__builtin_types_compatible_p(__typeof__({object}), __typeof__(((void)0, {object})))"
                );
                (
                    format!("__builtin_classify_type({object}) == 5 && {same}"),
                    "0".into(),
                )
            }
        };
        format!(
            "{STEP}((const volatile void *)__builtin_addressof({object}), {size}, {pointer}, {reference}, {alignment}); "
        )
    }
}

fn evaluate(expression: &Expression, folded: bool) -> String {
    let text = &expression.text;
    if !expression.boolean {
        return format!("{VALUE}({text}); ");
    }
    if !folded {
        return format!("{VALUE}(!!({text})); ");
    }
    let truth = format!("(({text}) ? 1 : 0)");
    // Clang's constant evaluator decides, since a constexpr call is still a call in the IR.
    let constant = format!("__builtin_constant_p({truth})");
    // A region that captures the condition gets an integer as it is. A lambda cannot be in `sizeof`.
    let mut value = truth.clone();
    if !text.contains('{') {
        let integer = format!(
            "__builtin_choose_expr(__builtin_classify_type({text}) == 1, ({text}), {truth})"
        );
        value = format!("__builtin_choose_expr(sizeof(+{integer}) <= 8, {integer}, {truth})");
    }
    format!(
        "{VALUE}(__builtin_choose_expr({constant} ? !{truth} : 0, 0, __builtin_choose_expr({constant}, 1, {value}))); "
    )
}
