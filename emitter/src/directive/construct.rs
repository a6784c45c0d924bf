//! A directive that maps data: a region, a data operation or a mapper.

use std::ops::Range;

use super::{
    clause::DataClauses,
    lex::Tokens,
    place::{Place, Places},
    pragma::Pragma,
    shape::{Schedules, Shape},
    statement::{self, MOST_NESTING},
};
use crate::error::{Location, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Region,
    Data,
    EnterData,
    ExitData,
    Update,
    Mapper,
}

impl Kind {
    pub(super) fn of(pragma: &Pragma) -> Option<Self> {
        Some(match pragma.name.as_str() {
            "target data" => Self::Data,
            "target enter data" => Self::EnterData,
            "target exit data" => Self::ExitData,
            "target update" => Self::Update,
            "declare mapper" => Self::Mapper,
            name if name.split(' ').next() == Some("target") => Self::Region,
            _ => return None,
        })
    }
}

/// What `declare mapper(name: ty variable)` declares.
#[derive(Clone, Debug, Default)]
pub(crate) struct MapperHead {
    pub(crate) name: String,
    pub(super) ty: String,
    pub(super) variable: String,
}

#[derive(Clone, Debug)]
pub(crate) struct Construct {
    pub(super) pragma: Pragma,
    pub(crate) kind: Kind,
    pub(crate) data: DataClauses,
    pub(crate) shape: Shape,
    pub(crate) schedules: Schedules,
    pub(crate) mapper: MapperHead,
    /// For a region: the file and line in its key.
    pub(crate) place: Place,
    /// For a region or data region, the tokens of its statement; for a mapper, those that can see it.
    pub(super) body: Range<usize>,
    /// For a region: captured variables whose size is known only at run time.
    pub(crate) sized_captures: Vec<String>,
    /// For a region: variables that the generic lambda around it must be made to capture.
    pub(super) mentioned: Vec<String>,
}

impl Construct {
    pub(super) fn parse(
        source: &Tokens,
        places: &Places,
        pragma: Pragma,
        kind: Kind,
        in_block: bool,
    ) -> Result<Self> {
        let start = pragma.index + 1;
        let (mut place, mut body) = (Place::default(), start..start);
        if matches!(kind, Kind::Region | Kind::Data) {
            let too_deep = || {
                pragma
                    .location
                    .unsupported(format!("statements nested more than {MOST_NESTING} deep"))
            };
            body.end = statement::end(source, start).ok_or_else(too_deep)?;
        }
        if kind == Kind::Region {
            place = places.of(source, pragma.index)?;
        }
        let mut mapper = MapperHead::default();
        if let Some(head) = pragma
            .arguments
            .clone()
            .filter(|head| kind == Kind::Mapper && !head.is_empty())
        {
            let closing = source
                .top_level(start..source.len())
                .find(|&at| in_block && source.is(at, "}"));
            body.end = closing.unwrap_or(source.len());
            let (name, declaration) = pragma.split_modifiers(head.clone());
            mapper.name = if name.is_empty() {
                "default".into()
            } else {
                pragma.tokens.text(name)
            };
            mapper.ty = pragma.tokens.text(declaration.start..head.end - 1);
            mapper.variable = pragma.tokens.word(head.end - 1).into();
        }
        let data = DataClauses::parse(&pragma)?;
        let shape = Shape::parse(source, &pragma, kind == Kind::Region)?;
        let loops = pragma.index..if kind == Kind::Region {
            body.end
        } else {
            start
        };
        Ok(Self {
            schedules: Schedules::within(source, loops),
            pragma,
            kind,
            data,
            shape,
            mapper,
            place,
            body,
            sized_captures: Vec::new(),
            mentioned: Vec::new(),
        })
    }

    /// Maps a variable of its `lastprivate` or `linear` clause, unless a clause does. Returns whether
    /// that is new.
    pub(crate) fn map_back(&mut self, name: &str) -> Result<bool> {
        let Pragma {
            tokens, clauses, ..
        } = &self.pragma;
        let returning = clauses
            .iter()
            .filter(|own| matches!(own.name.as_str(), "lastprivate" | "linear"));
        let mut listed = returning.flat_map(|own| match own.name.as_str() {
            "linear" => self.pragma.split_colons(own.arguments.clone()).remove(0),
            _ => own.arguments.clone(),
        });
        let item = listed.find(|&at| tokens.is(at, name));
        let Some(item) = item.filter(|_| !self.pragma.lists("map", name)) else {
            return Ok(false);
        };
        let clause = format!("map(tofrom : {})", tokens.text(tokens.qualified(item)));
        self.pragma = self.pragma.clone().with_clause(&clause);
        self.data = DataClauses::parse(&self.pragma)?;
        Ok(true)
    }

    pub(crate) fn location(&self) -> &Location {
        &self.pragma.location
    }

    pub(crate) fn sees(&self, mapper: &Self) -> bool {
        mapper.body.contains(&self.pragma.index)
    }

    /// Whether the directive itself is a `simd` loop without `parallel`.
    pub(crate) fn is_simd_only(&self) -> bool {
        self.pragma.has("simd") && !self.pragma.has("parallel")
    }

    pub(crate) fn is_nowait(&self) -> bool {
        self.pragma.clause("nowait").is_some()
    }

    /// Whether its code replaces a call to an outlined function, which may be inside a task.
    pub(crate) fn is_outlined(&self) -> bool {
        self.kind == Kind::Region || self.is_nowait() || self.pragma.clause("depend").is_some()
    }
}
