//! All the offload directives of a preprocessed file, and the file rewritten.

use std::{
    cell::OnceCell,
    collections::{HashMap, HashSet},
    ops::Range,
    path::PathBuf,
};

use super::{
    attribute,
    construct::{Construct, Kind},
    declare::{self, DeclareTarget, Listing},
    instances::{self, Uses},
    iterator, lambda,
    lex::{Edit, LineMarker, TokenKind, Tokens},
    marker::{self, Language, Writer},
    metadirective, nest, orphan,
    place::{Place, Places},
    pragma::Pragma,
    scope::Outline,
    shape::Schedules,
    statement::MOST_NESTING,
    task::Task,
    variant,
};
use crate::{
    abi::Abi,
    entries::FileId,
    error::{Location, Result},
    target::Device,
};

type Rewrite = fn(&Tokens) -> Result<Vec<Edit>>;

/// Each turns source that the front end or the markers cannot handle into source that they can.
const REWRITES: [Rewrite; 5] = [
    |tokens| Ok(attribute::as_pragmas(tokens)),
    |tokens| Ok(lambda::in_functions(tokens)),
    iterator::as_loops,
    nest::as_rectangles,
    orphan::enclosed,
];

pub(crate) struct Program {
    tokens: Tokens,
    language: Language,
    outline: Outline,
    places: Places,
    first_declarations: OnceCell<HashMap<(String, String), usize>>,
    variants: Vec<Pragma>,
    /// The variants of the source before its metadirectives were replaced.
    replaced: Vec<Pragma>,
    declaration_edits: Vec<Edit>,
    /// The items of `declare target` lists so far.
    listed: HashSet<String>,
    /// The writable variable templates of `declare target` blocks.
    variable_templates: HashSet<String>,
    /// The tasks inside regions. Markers refer to these by index.
    tasks: Vec<Task>,
    /// Markers refer to these by index.
    pub(crate) constructs: Vec<Construct>,
    /// Markers and annotations refer to these by index.
    pub(crate) declarations: Vec<DeclareTarget>,
    pub(crate) unified_shared_memory: bool,
    /// Tells apart the units that are built from one file with different macros.
    pub(crate) build: u32,
    /// Those of all its loops, which stand for those of a function outside any region.
    pub(crate) schedules: Schedules,
}

impl Program {
    pub(crate) fn parse(preprocessed: Vec<u8>, language: Language) -> Result<Self> {
        let mut tokens = Tokens::new(preprocessed);
        for rewrite in REWRITES {
            let edits = rewrite(&tokens)?;
            if !edits.is_empty() {
                tokens = Tokens::new(tokens.edited(edits));
            }
        }
        let too_deep = || {
            tokens
                .location(0)
                .unsupported(format!("scopes nested more than {MOST_NESTING} deep"))
        };
        let outline = Outline::of(&tokens).ok_or_else(too_deep)?;
        let (places, first_declarations, variants, declaration_edits, constructs, declarations) =
            Default::default();
        let mut program = Self {
            schedules: Schedules::within(&tokens, 0..tokens.len()),
            tokens,
            language,
            outline,
            places,
            first_declarations,
            variants,
            replaced: Vec::new(),
            tasks: Vec::new(),
            declaration_edits,
            constructs,
            declarations,
            unified_shared_memory: false,
            build: 0,
            listed: HashSet::new(),
            variable_templates: HashSet::new(),
        };
        let mut open_blocks = Vec::new();
        for index in 0..program.tokens.len() {
            if let Some(pragma) = Pragma::at(&program.tokens, index) {
                program.read(pragma, &mut open_blocks)?;
            }
        }
        Ok(program)
    }

    fn read(&mut self, pragma: Pragma, open_blocks: &mut Vec<usize>) -> Result<()> {
        let scope = self.outline.pragmas.get(&pragma.index).copied();
        if let Some(kind) = Kind::of(&pragma) {
            if kind == Kind::Mapper && scope.is_none() && self.language == Language::C {
                return Err(pragma
                    .location
                    .unsupported("'declare mapper' inside a C function"));
            }
            let pragma = match kind == Kind::Region && !self.variable_templates.is_empty() {
                true => {
                    let uses = Uses::of(&self.tokens, &pragma, &self.variable_templates);
                    self.declaration_edits.extend(uses.accessed(&pragma));
                    uses.mapped(pragma)
                }
                false => pragma,
            };
            self.constructs.push(Construct::parse(
                &self.tokens,
                &self.places,
                pragma,
                kind,
                scope.is_none(),
            )?);
            return Ok(());
        }
        let is_around =
            |own: &Construct| own.kind == Kind::Region && own.body.contains(&pragma.index);
        if pragma.starts_tasks() && self.constructs.iter().rev().any(is_around) {
            self.tasks.push(Task(pragma));
            return Ok(());
        }
        let in_class = scope.is_some_and(|scope| scope.is_class);
        let mut lines = vec![declare::for_front_end(&pragma)];
        match pragma.name.as_str() {
            "allocate" if scope.is_none() => return Ok(()),
            "declare target" | "begin declare target" | "allocate" => {
                let lists = declare::lists(&pragma);
                if lists.is_empty() && pragma.name != "allocate" {
                    if scope.is_none() {
                        return Err(pragma
                            .location
                            .unsupported("a 'declare target' block inside a function"));
                    }
                    open_blocks.push(self.declarations.len());
                    lines.extend((!in_class).then(|| declare::open_block(self.declarations.len())));
                    self.declarations
                        .push(DeclareTarget::new(&pragma, Listing::To));
                }
                for (listing, items) in lists {
                    self.listed
                        .extend(items.iter().filter(|_| pragma.name != "allocate").cloned());
                    let index = self.declarations.len();
                    lines.push(if scope.is_some() {
                        declare::list_marker(index, 0, &items)
                    } else {
                        declare::list_calls(index, &items)
                    });
                    self.declarations.push(DeclareTarget::new(&pragma, listing));
                }
            }
            "end declare target" => {
                let Some(index) = open_blocks.pop() else {
                    return Ok(());
                };
                let block = self.declarations[index].token..pragma.index;
                self.variable_templates.extend(instances::templates(
                    &self.tokens,
                    &self.outline,
                    block.clone(),
                ));
                if !self.variable_templates.is_empty() {
                    let is_in_region = |at| {
                        let mut regions = self
                            .constructs
                            .iter()
                            .filter(|own| own.kind == Kind::Region);
                        regions.any(|own| own.body.contains(&at))
                    };
                    self.declaration_edits.extend(instances::accessed_in_block(
                        &self.tokens,
                        &self.outline,
                        block.clone(),
                        &self.variable_templates,
                        is_in_region,
                    ));
                }
                let insertions =
                    declare::block_insertions(&self.tokens, &self.outline, index, block, in_class);
                self.declaration_edits
                    .extend(insertions.into_iter().map(|(at, text)| (at..at, text)));
                lines.extend((!in_class).then(|| declare::CLOSE_BLOCK.into()));
            }
            "threadprivate" => {
                let items = pragma
                    .arguments
                    .iter()
                    .flat_map(|list| pragma.split_list(list.clone()));
                let listed = items
                    .map(|item| pragma.tokens.text(item))
                    .find(|item| self.listed.contains(item));
                let conflict = |item| {
                    pragma.location.invalid(format_args!(
                        "'{item}' is declare target, so it cannot be threadprivate"
                    ))
                };
                return listed.map(conflict).map_or(Ok(()), Err);
            }
            name => {
                self.unified_shared_memory |=
                    name == "requires" && pragma.clause("unified_shared_memory").is_some();
                refuse_other(&pragma)?;
                if pragma.has("variant") || pragma.has("metadirective") {
                    self.variants.push(pragma);
                }
                return Ok(());
            }
        }
        self.declaration_edits
            .push(self.replace(pragma.index, &lines));
        Ok(())
    }

    /// Replaces a pragma with lines that all have its line number.
    fn replace(&self, pragma: usize, lines: &[String]) -> Edit {
        let tokens = &self.tokens;
        let resume = tokens.line_marker(pragma, tokens.marker(pragma).system);
        (
            tokens.bytes(pragma),
            tokens.lines_at(pragma, lines.iter().cloned()) + &resume,
        )
    }

    /// The program with each metadirective replaced by its choice on the host or on this device.
    /// `diagnose` gives clang's errors for a source.
    pub(crate) fn with_choices(
        self,
        device: Option<&Device>,
        diagnose: impl FnOnce(&[u8]) -> Result<String>,
    ) -> Result<Self> {
        let pragmas = Vec::from_iter(
            self.variants
                .iter()
                .filter(|own| own.name == "metadirective"),
        );
        if pragmas.is_empty() {
            return Ok(self);
        }
        let tokens = &self.tokens;
        let probes = pragmas
            .iter()
            .map(|own| metadirective::probe(tokens, own, device));
        let diagnostics = diagnose(&tokens.edited(probes.collect()))?;
        let chosen = tokens.edited(metadirective::chosen(tokens, &pragmas, &diagnostics));
        let mut program = Self::parse(chosen, self.language)?;
        program.unified_shared_memory |= self.unified_shared_memory;
        (program.build, program.replaced) = (self.build, self.variants);
        Ok(program)
    }

    /// Whether `declare variant` or `metadirective` may choose differently on the device.
    pub(crate) fn has_variants_for(&self, device: &Device) -> bool {
        // The variant in omp.h is the same for every device, and is corrected in the IR instead.
        let mut own = self
            .variants
            .iter()
            .chain(&self.replaced)
            .filter(|pragma| !pragma.location.file.ends_with("omp.h"));
        own.any(|pragma| variant::for_device(pragma, device).is_some())
    }

    /// The source for the front end, as the host or this device sees it.
    pub(crate) fn rewritten(&self, abi: &Abi, device: Option<&Device>) -> Vec<u8> {
        let mut edits = self.declaration_edits.clone();
        if self.tokens.len() > 0 {
            // Insert after the first line marker, which gives the module its name.
            let at = memchr::memchr(b'\n', &self.tokens.source).map_or(0, |end| end + 1);
            let prelude = format!(
                "# 1 \"<offemit>\" 3\n{}\n# 1 {}\n",
                marker::prelude(self.language),
                self.main_marker().quoted
            );
            edits.push((at..at, prelude));
        }
        let typed = self.has_mappers();
        edits.extend(self.constructs.iter().enumerate().map(|(id, construct)| {
            let index = construct.pragma.index;
            let writer = Writer {
                construct,
                id,
                language: self.language,
                typed,
                abi,
            };
            self.replace(
                index,
                &writer.lines(!self.outline.pragmas.contains_key(&index)),
            )
        }));
        let traded = self.variants.iter().filter_map(|pragma| {
            Some((
                self.tokens.bytes(pragma.index),
                variant::for_device(pragma, device?)?,
            ))
        });
        edits.extend(traded);
        let tasks = self.tasks.iter().enumerate();
        edits.extend(tasks.flat_map(|(number, task)| task.edits(&self.tokens, number)));
        self.tokens.edited(edits)
    }

    fn main_marker(&self) -> &LineMarker {
        self.tokens
            .markers
            .get(1)
            .unwrap_or(&self.tokens.markers[0])
    }

    /// The start of the main file, for errors that have no line of their own.
    pub(crate) fn location(&self) -> Location {
        Location {
            file: self.main_marker().path(),
            line: 1,
        }
    }

    /// Whether a data region holds a jump. Clang can tell whether the jump leaves the region only
    /// from the original source.
    pub(crate) fn jumps_in_data_region(&self) -> bool {
        let regions = self
            .constructs
            .iter()
            .filter(|construct| construct.kind == Kind::Data);
        regions.flat_map(|region| region.body.clone()).any(|at| {
            matches!(
                self.tokens.get(at),
                b"return" | b"break" | b"continue" | b"goto"
            )
        })
    }

    /// Names a variable before each region that uses it on this line. Returns whether that is new.
    pub(crate) fn mention(&mut self, line: u32, name: &str) -> bool {
        let tokens = &self.tokens;
        let uses = |own: &&mut Construct| {
            own.kind == Kind::Region
                && !own.mentioned.iter().any(|known| known == name)
                && own
                    .body
                    .clone()
                    .any(|at| tokens.is(at, name) && tokens.line(at) == line)
        };
        let regions = self.constructs.iter_mut().filter(uses);
        regions.map(|own| own.mentioned.push(name.into())).count() > 0
    }

    /// Makes each task with one of these indexes share that variable. Returns whether any is new.
    pub(crate) fn share_in_tasks(&mut self, variables: &[(usize, String)]) -> bool {
        let is_new = |(task, name): &&(usize, String)| self.tasks[*task].share(&self.tokens, name);
        variables.iter().filter(is_new).count() > 0
    }

    pub(crate) fn has_mappers(&self) -> bool {
        self.constructs
            .iter()
            .any(|construct| construct.kind == Kind::Mapper)
    }

    /// Whether both have the same tokens on the same lines.
    pub(crate) fn reads_as(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.tokens, &other.tokens);
        ours.len() == theirs.len()
            && (0..ours.len())
                .all(|at| (ours.get(at), ours.line(at)) == (theirs.get(at), theirs.line(at)))
    }

    /// The files that the preprocessor read or `#line` named.
    pub(crate) fn files(&self) -> Vec<PathBuf> {
        let mut files: Vec<_> = self.tokens.markers.iter().map(LineMarker::path).collect();
        files.sort();
        files.dedup();
        files
    }

    /// The file with this identity.
    pub(crate) fn file(&self, id: FileId) -> Option<PathBuf> {
        self.files()
            .into_iter()
            .find(|path| FileId::of(path).is_ok_and(|own| own == id))
    }

    /// The unqualified names in a region, in order, and whether `this->` precedes each.
    pub(crate) fn names_in(&self, construct: &Construct) -> Vec<(String, bool)> {
        let mut names = unqualified_names(&self.tokens, construct.body.clone());
        // The clauses of inner directives are part of the region too.
        let pragmas = construct
            .body
            .clone()
            .filter_map(|at| Pragma::at(&self.tokens, at));
        for pragma in pragmas {
            names.extend(
                pragma
                    .clauses
                    .iter()
                    .flat_map(|clause| unqualified_names(&pragma.tokens, clause.arguments.clone())),
            );
        }
        names
    }

    /// Where `name` is first declared in the namespace or class called `scope`, else where the
    /// directive that declares it for the device is.
    pub(crate) fn first_declaration(
        &self,
        scope: &str,
        name: &str,
        directive: Option<&DeclareTarget>,
    ) -> Result<Option<Place>> {
        let first = self
            .first_declarations
            .get_or_init(|| self.outline.first_declarations(&self.tokens));
        let token = first
            .get(&(scope.into(), name.into()))
            .or(directive.map(|directive| &directive.token));
        token
            .map(|&token| self.places.of(&self.tokens, token))
            .transpose()
    }
}

fn unqualified_names(tokens: &Tokens, range: Range<usize>) -> Vec<(String, bool)> {
    let names = range
        .filter(|&at| tokens.kind(at) == Some(TokenKind::Identifier))
        .filter_map(|at| {
            let through_this = at > 1 && tokens.is(at - 1, "->") && tokens.is(at - 2, "this");
            let bare = at == 0 || !matches!(tokens.get(at - 1), b"." | b"->");
            (bare || through_this).then(|| (tokens.word(at).into(), through_this))
        });
    names.collect()
}

/// Refuses the other directives that need offload support, which clang would compile without it.
fn refuse_other(pragma: &Pragma) -> Result<()> {
    match pragma.name.as_str() {
        name @ ("interop" | "groupprivate") => Err(pragma
            .location
            .unsupported(format!("the '{name}' directive"))),
        _ => Ok(()),
    }
}
