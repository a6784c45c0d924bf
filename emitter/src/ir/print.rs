//! Prints a module in LLVM 22's syntax.

use std::fmt::{self, Display, Formatter};

use super::{Function, Global, Linkage, Module, Parameter, Visibility, label, text};

fn binding(
    out: &mut Formatter,
    linkage: Linkage,
    dso_local: bool,
    seen: Visibility,
) -> fmt::Result {
    let keyword = Linkage::KEYWORDS
        .iter()
        .find(|&&(known, _)| known == linkage);
    if let Some((_, keyword)) = keyword.filter(|_| linkage != Linkage::External) {
        write!(out, "{keyword} ")?;
    }
    out.write_str(match seen {
        _ if linkage.is_local() => "",
        Visibility::Default if dso_local => "dso_local ",
        Visibility::Default => "",
        Visibility::Hidden => "hidden ",
        Visibility::Protected => "protected ",
    })
}

impl Display for Global {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        if self.initializer.is_none() && self.linkage == Linkage::External {
            out.write_str("external ")?;
        }
        binding(out, self.linkage, self.dso_local, self.visibility)?;
        self.qualifiers
            .iter()
            .try_for_each(|word| write!(out, "{word} "))?;
        if self.address_space != 0 {
            write!(out, "addrspace({}) ", self.address_space)?;
        }
        write!(
            out,
            "{} {}",
            if self.constant { "constant" } else { "global" },
            self.ty
        )?;
        self.initializer
            .iter()
            .try_for_each(|value| write!(out, " {value}"))?;
        self.properties
            .iter()
            .try_for_each(|property| write!(out, ", {property}"))
    }
}

impl Display for Parameter {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        out.write_str(&self.ty)?;
        let mut rest = [&self.attributes, &self.name]
            .into_iter()
            .filter(|part| !part.is_empty());
        rest.try_for_each(|part| write!(out, " {part}"))
    }
}

fn function(out: &mut Formatter, name: &str, function: &Function) -> fmt::Result {
    out.write_str(if function.body.is_empty() {
        "\ndeclare "
    } else {
        "\ndefine "
    })?;
    binding(
        out,
        function.linkage,
        function.dso_local,
        function.visibility,
    )?;
    let parameters: Vec<_> = function
        .parameters
        .iter()
        .map(Parameter::to_string)
        .collect();
    write!(
        out,
        "{} {}({})",
        function.result,
        text::global(name),
        parameters.join(", ")
    )?;
    if !function.properties.is_empty() {
        write!(out, " {}", function.properties)?;
    }
    if function.body.is_empty() {
        return writeln!(out);
    }
    writeln!(out, " {{")?;
    for (index, line) in function.body.iter().enumerate() {
        let before = match label(line) {
            Some(_) if index == 0 => "",
            Some(_) => "\n",
            None if line.starts_with('#') => "    ",
            None => "  ",
        };
        [before, line, "\n"]
            .into_iter()
            .try_for_each(|piece| out.write_str(piece))?;
    }
    writeln!(out, "}}")
}

/// Prints the lines after a blank one, if there are any.
fn paragraph(out: &mut Formatter, lines: impl Iterator<Item = impl Display>) -> fmt::Result {
    let mut separator = "\n";
    lines
        .into_iter()
        .try_for_each(|line| writeln!(out, "{}{line}", std::mem::take(&mut separator)))
}

impl Display for Module {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        writeln!(out, "source_filename = \"{}\"", self.source_filename)?;
        writeln!(out, "target datalayout = \"{}\"", self.data_layout)?;
        writeln!(out, "target triple = \"{}\"", self.triple)?;
        paragraph(out, self.assembly.iter())?;
        paragraph(
            out,
            self.types
                .iter()
                .map(|(name, body)| format!("{name} = type {body}")),
        )?;
        paragraph(
            out,
            self.comdats
                .iter()
                .map(|(name, kind)| format!("{name} = {kind}")),
        )?;
        let globals = self.globals.iter();
        paragraph(
            out,
            globals.map(|(name, global)| format!("{} = {global}", text::global(name))),
        )?;
        for (name, alias) in &self.aliases {
            write!(out, "{} = ", text::global(name))?;
            binding(out, alias.linkage, alias.dso_local, alias.visibility)?;
            writeln!(out, "{}", alias.definition)?;
        }
        self.functions
            .iter()
            .try_for_each(|(name, defined)| function(out, name, defined))?;
        let groups = self.attributes.iter();
        paragraph(
            out,
            groups.map(|(number, all)| format!("attributes #{number} = {{ {all} }}")),
        )?;
        let named = self.named_metadata.iter().map(|(name, nodes)| {
            let nodes: Vec<_> = nodes.iter().map(ToString::to_string).collect();
            format!("!{name} = !{{{}}}", nodes.join(", "))
        });
        paragraph(out, named)?;
        paragraph(
            out,
            self.metadata
                .iter()
                .map(|(id, node)| format!("{id} = {node}")),
        )
    }
}
