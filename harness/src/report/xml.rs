//! Writes XML. Every value goes through one function, so any text gives a well-formed document.

use std::io::{self, Write};

use super::text::printable;

pub(super) struct Element {
    name: &'static str,
    attributes: Vec<(&'static str, String)>,
    text: String,
    children: Vec<Self>,
}

impl Element {
    pub(super) fn new(name: &'static str) -> Self {
        Self {
            name,
            attributes: Vec::new(),
            text: String::new(),
            children: Vec::new(),
        }
    }

    pub(super) fn attribute(mut self, name: &'static str, value: impl ToString) -> Self {
        self.attributes.push((name, value.to_string()));
        self
    }

    pub(super) fn text(self, text: String) -> Self {
        Self { text, ..self }
    }

    pub(super) fn children(mut self, children: impl IntoIterator<Item = Self>) -> Self {
        self.children.extend(children);
        self
    }

    /// How many elements of this name it holds, at any depth.
    pub(super) fn count(&self, name: &str) -> usize {
        let within = |child: &Self| usize::from(child.name == name) + child.count(name);
        self.children.iter().map(within).sum()
    }

    pub(super) fn write_document(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
        self.write(0, out)
    }

    fn write(&self, depth: usize, out: &mut dyn Write) -> io::Result<()> {
        let indent = "  ".repeat(depth);
        write!(out, "{indent}<{}", self.name)?;
        for (name, value) in &self.attributes {
            // A parser would turn these two into spaces.
            let value = escape(value).replace('\n', "&#10;").replace('\t', "&#9;");
            write!(out, r#" {name}="{value}""#)?;
        }
        if self.text.is_empty() && self.children.is_empty() {
            return writeln!(out, "/>");
        }
        write!(out, ">{}", escape(&self.text))?;
        if !self.children.is_empty() {
            writeln!(out)?;
            for child in &self.children {
                child.write(depth + 1, out)?;
            }
            write!(out, "{indent}")?;
        }
        writeln!(out, "</{}>", self.name)
    }
}

/// XML 1.0 has no way to write most control characters, U+FFFE or U+FFFF, not even as references.
/// `printable` spells those out.
fn escape(text: &str) -> String {
    printable(text)
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}
