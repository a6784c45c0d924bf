//! Reads a module as LLVM prints it: one entity or instruction to a line.

use std::str::FromStr;

use super::{Alias, Function, Global, Linkage, MetadataId, Module, Operand, Visibility, text};

/// A line that is not LLVM IR.
#[derive(Debug, thiserror::Error)]
#[error("line {line} is not LLVM IR as LLVM prints it")]
pub struct ParseError {
    /// The line's number, from 1.
    pub line: usize,
}

impl FromStr for Module {
    type Err = ParseError;

    fn from_str(source: &str) -> Result<Self, ParseError> {
        let mut module = Module::default();
        let mut lines = source.trim_start_matches('\u{feff}').lines().zip(1..);
        while let Some((line, number)) = lines.next() {
            let body = || body(lines.by_ref().map(|(line, _)| line));
            entity(&mut module, line, body).ok_or(ParseError { line: number })?;
        }
        Ok(module)
    }
}

fn entity(
    module: &mut Module,
    line: &str,
    body: impl FnOnce() -> Option<Vec<String>>,
) -> Option<()> {
    let quoted = |rest: &str| rest.trim_matches('"').to_owned();
    let (first, rest) = text::split_word(line);
    let assigned = rest.strip_prefix("= ");
    match (first, first.bytes().next()) {
        (_, None | Some(b';')) => {}
        ("source_filename", _) => module.source_filename = quoted(assigned?),
        ("target", _) => match rest.split_once(" = ")? {
            ("datalayout", value) => module.data_layout = quoted(value),
            (_, value) => module.triple = quoted(value),
        },
        ("module", _) => module.assembly.push(line.into()),
        ("attributes", _) => {
            let (number, group) = rest.strip_prefix('#')?.split_once(" = ")?;
            let (attributes, _) = text::split_bracket(group)?;
            module
                .attributes
                .insert(number.parse().ok()?, attributes.trim().into());
        }
        ("declare", _) => function(module, rest, Vec::new())?,
        ("define", _) => function(module, rest.strip_suffix('{')?, body()?)?,
        (_, Some(b'%')) => {
            module
                .types
                .insert(first.into(), assigned?.strip_prefix("type ")?.into());
        }
        (_, Some(b'$')) => _ = module.comdats.insert(first.into(), assigned?.into()),
        (_, Some(b'@')) => global(module, text::decode(first).into(), assigned?)?,
        (_, Some(b'!')) => match MetadataId::parse(first) {
            Some(id) => _ = module.metadata.insert(id, assigned?.into()),
            None => {
                let (nodes, _) = text::split_bracket(assigned?.strip_prefix('!')?)?;
                let nodes = text::list(nodes).into_iter().map(MetadataId::parse);
                module
                    .named_metadata
                    .insert(first[1..].into(), nodes.collect::<Option<_>>()?);
            }
        },
        _ => return None,
    }
    Some(())
}

fn body<'a>(lines: impl Iterator<Item = &'a str>) -> Option<Vec<String>> {
    let mut body: Vec<String> = Vec::new();
    for line in lines {
        let trimmed = line.trim_start();
        let indent = line.len() - trimmed.len();
        if line == "}" {
            return Some(body);
        } else if trimmed.is_empty() || trimmed.starts_with(';') {
            continue;
        } else if indent == 0 {
            body.push(text::split_word(line).0.into());
        } else if (indent > 2 && !trimmed.starts_with('#')) || trimmed.starts_with(']') {
            // `invoke`, `landingpad` and `switch` go on over several lines.
            body.last_mut()?.extend(["\n", line]);
        } else {
            body.push(trimmed.into());
        }
    }
    None
}

/// Splits off linkage, `dso_local` and visibility.
fn binding(mut rest: &str) -> (Linkage, bool, Visibility, &str) {
    let (mut linkage, mut dso_local, mut visibility) = Default::default();
    loop {
        let (word, after) = text::split_word(rest);
        match (
            word,
            Linkage::KEYWORDS
                .iter()
                .find(|(_, keyword)| *keyword == word),
        ) {
            (_, Some(&(found, _))) => linkage = found,
            ("dso_local", _) => dso_local = true,
            ("hidden", _) => visibility = Visibility::Hidden,
            ("protected", _) => visibility = Visibility::Protected,
            _ => return (linkage, dso_local, visibility, rest),
        }
        rest = after;
    }
}

fn global(module: &mut Module, name: String, definition: &str) -> Option<()> {
    let (linkage, dso_local, visibility, definition) = binding(definition);
    let mut global = Global {
        linkage,
        dso_local,
        visibility,
        ..Global::default()
    };
    let mut rest = definition;
    loop {
        let word;
        (word, rest) = text::split_word(rest);
        match (word, text::number_in(word, "addrspace")) {
            ("", _) => return None,
            ("alias" | "ifunc", _) => {
                let definition = definition.into();
                module.aliases.insert(
                    name,
                    Alias {
                        linkage,
                        dso_local,
                        visibility,
                        definition,
                    },
                );
                return Some(());
            }
            ("global" | "constant", _) => {
                global.constant = word == "constant";
                break;
            }
            (_, Some(space)) => global.address_space = space,
            _ => global.qualifiers.push(word.into()),
        }
    }
    let mut parts = text::list(rest).into_iter();
    let (ty, value) = text::split_type(parts.next()?);
    global.ty = ty.into();
    global.initializer = (!value.is_empty()).then(|| value.into());
    global.properties = parts.map(String::from).collect();
    module.globals.insert(name, global);
    Some(())
}

fn function(module: &mut Module, header: &str, body: Vec<String>) -> Option<()> {
    // A declaration's debug node comes first. It only describes call sites, so it can go.
    let mut header = header;
    while header.starts_with('!') {
        header = text::split_word(text::split_word(header).1).1;
    }
    let (linkage, dso_local, visibility, rest) = binding(header);
    let name = text::names(rest, b'@').next()?;
    let (parameters, properties) = text::split_bracket(&rest[name.end..])?;
    let parameters = text::list(parameters).into_iter();
    let function = Function {
        linkage,
        dso_local,
        visibility,
        result: rest[..name.start].trim().into(),
        parameters: parameters.map(|text| Operand::parse(text).into()).collect(),
        properties: properties.trim().into(),
        body,
    };
    module
        .functions
        .insert(text::decode(&rest[name]).into(), function);
    Some(())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const SAMPLE: &str = r#"source_filename = "a.c"
target datalayout = "e"
target triple = "x86_64-pc-linux-gnu"

%s = type { i32, ptr addrspace(3) }

$"a b" = comdat any

@"a b" = linkonce_odr dso_local thread_local addrspace(3) global %s zeroinitializer, comdat, align 4
@e = external hidden constant [2 x i8]
@g = unnamed_addr alias void (i32), ptr @f

define internal void @f(i32 noundef %x) #0 personality ptr @p {
entry:
  switch i32 %x, label %done [
    i32 0, label %done
  ]

done:
  ret void
}

declare i32 @p(...)

attributes #0 = { nounwind "a"="}" }

!named = !{!0}

!0 = !{i32 1}
"#;

    #[test]
    fn printing_undoes_parsing() {
        assert_eq!(SAMPLE.parse::<Module>().unwrap().to_string(), SAMPLE);
    }

    #[test]
    fn an_unfinished_function_names_its_line() {
        let error = "\ndefine void @f() {\n  ret void"
            .parse::<Module>()
            .unwrap_err();
        assert_eq!(error.line, 2);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn damaged_text_is_read_or_refused(at in 0..SAMPLE.len(), cut in 0..9usize, junk in ".{0,3}") {
            let damaged = [&SAMPLE[..at], &junk, SAMPLE.get(at + cut..).unwrap_or("")].concat();
            if let Err(error) = damaged.parse::<Module>() {
                prop_assert!(error.line <= damaged.lines().count());
            }
        }
    }
}
