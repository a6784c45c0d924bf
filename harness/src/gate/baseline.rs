//! A baseline: the edits that someone has reviewed. It accepts those, and no others.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{self, Path},
};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::{
    case::{Corpora, upgrade},
    model::{Cause, Device, Excuse, ExcuseScope, ExcuseSource, Form, Glob, Matcher, Outcome},
    report::console,
    toolchain::files,
};

const VERSION: i64 = 2;
const HEADER: &str = "\
# The edits that `offcheck --baseline` accepts. Delete an edit, or one of its forms, to refuse it.
# In a form, `*` and capital letters stand for a case's own names and numbers.
";

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored {
    version: i64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    edit: Vec<StoredEdit>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct StoredEdit {
    summary: String,
    case: Option<String>,
    variant: Option<String>,
    device: Option<String>,
    forms: BTreeSet<String>,
}

/// The case, variant and device that an edit is accepted for. A changed fact has none of them.
type Place = [Option<String>; 3];

#[derive(Default)]
pub(crate) struct Baseline(BTreeMap<Place, BTreeSet<Form>>);

impl Baseline {
    pub(crate) fn load(path: &Path) -> Result<Self> {
        let read = || -> Result<Self> {
            let mut table: toml::Table =
                files::parse_versioned_toml(&files::read_text(path)?, VERSION)?;
            if upgrade::baseline(&mut table) {
                console::say(&format!(
                    "offcheck: warning: {} is from an earlier release, and accepts more than it saw; save it again",
                    path.display()
                ));
            }
            let mut baseline = Self::default();
            for edit in table.try_into::<Stored>()?.edit {
                let forms = edit.forms.into_iter().map(|text| Form {
                    summary: edit.summary.clone(),
                    text,
                });
                let place = [edit.case, edit.variant, edit.device];
                baseline.0.entry(place).or_default().extend(forms);
            }
            baseline.excuses()?;
            Ok(baseline)
        };
        read().with_context(|| format!("cannot use the baseline {}", path.display()))
    }

    /// The edits of every finding that fails these outcomes.
    pub(crate) fn of(outcomes: &[Outcome]) -> Self {
        let mut baseline = Self::default();
        for outcome in outcomes
            .iter()
            .filter(|outcome| !outcome.findings.is_empty())
        {
            let device = outcome.device.map(|device| device.to_string());
            let here = [Some(lasting_name(outcome)), outcome.variant.clone(), device];
            for finding in &outcome.findings {
                let place = match finding.cause {
                    Cause::Fact(_) => Place::default(),
                    _ => here.clone(),
                };
                baseline
                    .0
                    .entry(place)
                    .or_default()
                    .extend(Form::all_of(finding));
            }
        }
        baseline
    }

    pub(crate) fn edits(&self) -> usize {
        BTreeSet::from_iter(self.0.values().flatten().map(|form| &form.summary)).len()
    }

    pub(crate) fn text(&self) -> String {
        let mut edits = BTreeMap::new();
        for (place, forms) in &self.0 {
            for Form { summary, text } in forms {
                let [case, variant, device] = place.clone();
                let edit = edits
                    .entry((case.is_some(), summary, place))
                    .or_insert(StoredEdit {
                        summary: summary.clone(),
                        case,
                        variant,
                        device,
                        forms: BTreeSet::new(),
                    });
                edit.forms.insert(text.clone());
            }
        }
        let stored = Stored {
            version: VERSION,
            edit: edits.into_values().collect(),
        };
        HEADER.to_owned() + &toml::to_string_pretty(&stored).expect("it holds only strings")
    }

    pub(crate) fn accept(&self, outcomes: &mut [Outcome]) -> Result<()> {
        Excuse::apply_in_scope(&self.excuses()?, outcomes, lasting_name);
        Ok(())
    }

    fn excuses(&self) -> Result<Vec<Excuse>> {
        let excuse = |([case, variant, device], forms): (&Place, &BTreeSet<Form>)| {
            let named =
                |name| Device::named(name).with_context(|| format!("there is no device `{name}`"));
            Ok(Excuse {
                source: ExcuseSource::Baseline,
                matcher: Matcher::Forms(forms.clone()),
                scope: ExcuseScope {
                    case: case.as_deref().map(Glob::new).transpose()?,
                    variant: variant.clone(),
                    reference: None,
                    device: device.as_deref().map(named).transpose()?,
                },
                reason: "the baseline accepts it".to_owned(),
            })
        };
        self.0.iter().map(excuse).collect()
    }
}

/// The case's path within its repository or else its corpus, or in full. That is
/// the same from any working directory and in any checkout, and tells two files of one name apart.
fn lasting_name(outcome: &Outcome) -> String {
    let path = outcome
        .case
        .canonicalize()
        .or_else(|_| path::absolute(&outcome.case));
    let path = path.unwrap_or_else(|_| outcome.case.clone());
    let corpus = path
        .parent()
        .and_then(|folder| Corpora::default().around(folder).ok()?);
    let repository = path
        .ancestors()
        .skip(1)
        .find(|folder| folder.join(".git").exists());
    let root = repository.or(corpus.as_ref().map(|folder| &*folder.corpus.root));
    let inside = root.and_then(|root| path.strip_prefix(root).ok());
    inside.unwrap_or(&path).display().to_string()
}
