//! Reads the table of instructions in forms.txt, and finds the forms that an opcode has.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::nvidia::ptx::{Type, Version};

/// The oldest target and version of PTX that have something.
#[derive(Clone, Copy, Default)]
pub(super) struct Age {
    pub(super) architecture: u8,
    pub(super) version: Version,
}

impl Age {
    /// Splits `word@80/70`.
    fn split(text: &str) -> (&str, Self) {
        let (word, numbers) = text.split_once('@').unwrap_or((text, "0/0"));
        let (architecture, version) = numbers.split_once('/').expect("two numbers");
        let age = Self {
            architecture: architecture.parse().expect("a number"),
            version: Version(version.parse().expect("a number")),
        };
        (word, age)
    }

    fn and(self, other: Self) -> Self {
        Self {
            architecture: self.architecture.max(other.architecture),
            version: self.version.max(other.version),
        }
    }
}

struct Choice {
    words: Vec<(&'static str, Age)>,
    is_optional: bool,
    is_type: bool,
}

struct Form {
    age: Age,
    choices: Vec<Choice>,
    operands: &'static str,
}

/// A form, as one opcode has it.
pub(super) struct Fit {
    pub(super) age: Age,
    pub(super) types: Vec<&'static str>,
    /// In the table's notation.
    pub(super) operands: Vec<&'static str>,
}

pub(super) enum Misfit {
    /// The table lacks the name or a modifier, which may yet be valid PTX.
    Unknown,
    Combination,
}

type Lists = FxHashMap<&'static str, &'static str>;

fn expand(list: &'static str, lists: &Lists) -> Vec<(&'static str, Age)> {
    let words = |item| match lists.get(item) {
        Some(inner) => expand(inner, lists),
        None => vec![Age::split(item)],
    };
    list.split(',').flat_map(words).collect()
}

fn form(modifiers: &'static str, operands: &'static str, lists: &Lists) -> Form {
    let mut form = Form {
        age: Age::default(),
        choices: Vec::new(),
        operands,
    };
    for list in modifiers.split_whitespace() {
        match &expand(list.trim_end_matches('?'), lists)[..] {
            [("", age)] => form.age = *age,
            words => form.choices.push(Choice {
                is_optional: list.ends_with('?'),
                is_type: Type::named(words[0].0).is_some(),
                words: words.to_vec(),
            }),
        }
    }
    form
}

/// The columns of a line. A bar within a word belongs to an operand.
fn columns(line: &'static str) -> Option<[&'static str; 3]> {
    let (names, rest) = line.split_once(" |").filter(|_| !line.starts_with('#'))?;
    let (modifiers, operands) = rest.split_once(" |")?;
    Some([names, modifiers, operands])
}

const TABLE: &str = include_str!("forms.txt");

static FORMS: LazyLock<FxHashMap<&str, Vec<Form>>> = LazyLock::new(|| {
    let definitions = TABLE.lines().filter(|line| line.starts_with('$'));
    let lists = Lists::from_iter(definitions.filter_map(|line| line.split_once(" = ")));
    let mut forms = FxHashMap::<_, Vec<_>>::default();
    for [names, modifiers, operands] in TABLE.lines().filter_map(columns) {
        for name in names.split(',') {
            forms
                .entry(name)
                .or_default()
                .push(form(modifiers, operands, &lists));
        }
    }
    forms
});

impl Form {
    fn fit(&self, mut modifiers: Vec<&str>) -> Option<Fit> {
        let mut fit = Fit {
            age: self.age,
            types: Vec::new(),
            operands: self.operands.split_whitespace().collect(),
        };
        for choice in &self.choices {
            let find = |modifier: &str| choice.words.iter().find(|(word, _)| *word == modifier);
            let index = modifiers.iter().position(|modifier| match choice.is_type {
                true => Type::named(modifier).is_some(),
                false => find(modifier).is_some(),
            });
            match index.and_then(|index| find(modifiers.remove(index))) {
                Some((word, age)) => {
                    fit.age = fit.age.and(*age);
                    fit.types.extend(choice.is_type.then_some(word));
                }
                None if choice.is_optional => {}
                None => return None,
            }
        }
        modifiers.is_empty().then_some(fit)
    }
}

/// There is at least one. They differ in their operands.
pub(super) fn fits(opcode: &str) -> Result<Vec<Fit>, Misfit> {
    let mut words = opcode.split('.');
    let forms = words.next().and_then(|name| FORMS.get(name));
    let forms = forms.ok_or(Misfit::Unknown)?;
    let modifiers = Vec::from_iter(words);
    let fits = Vec::from_iter(forms.iter().filter_map(|form| form.fit(modifiers.clone())));
    let is_listed = |modifier: &&str| {
        let choices = FORMS.values().flatten().flat_map(|form| &form.choices);
        choices
            .flat_map(|choice| &choice.words)
            .any(|(word, _)| word == modifier)
    };
    match fits.is_empty() {
        false => Ok(fits),
        true if modifiers.iter().all(is_listed) => Err(Misfit::Combination),
        true => Err(Misfit::Unknown),
    }
}
