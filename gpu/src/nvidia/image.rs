//! A device image: an ELF file that looks like a cubin, and holds PTX in place of machine code.
//!
//! The linker wrapper resolves names by its symbols, and libomptarget reads a kernel's environment
//! from its data. offgpu itself reads only the section with the PTX.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, bail, ensure};
use object::{
    BinaryFormat, Endianness, Object as _, ObjectSection, SectionKind, SymbolFlags, SymbolKind,
    SymbolScope,
    read::elf::ElfFile64,
    write::{Object, StandardSection, Symbol, SymbolSection},
};

use serde::{Deserialize, Serialize};

use super::{
    Architecture,
    program::{Placement, Program},
    ptx::{self, Linkage, Space},
    verify::{self, Rules},
};

pub(crate) const MAX_BYTES: usize = 1 << 30;
pub(crate) const HEADER_BYTES: usize = 64;

const SECTION: &str = ".offgpu.ptx";
/// The section starts with this, the format's version, the architecture and a checksum, on one line.
/// Each unit follows, ended by a zero byte.
const MARKER: &str = "\0offgpu image ";
const VERSION: &str = "1";
/// These two are there if NVIDIA's tools had a part in the image. The first is JSON.
const ORIGIN_SECTION: &str = ".offgpu.origin";
const CODE_SECTION: &str = ".offgpu.cubin";
/// The flag `EF_CUDA_64BIT_ADDRESS`, without which libomptarget ignores the image.
const WIDE_ADDRESSES: u16 = 0x400;
/// A larger variable without an initializer takes no room in the file.
const MAX_STORED_ZEROS: u64 = 4096;

/// That of the first image in a program's file. GCC's programs have bare PTX, which also runs on any
/// later GPU.
pub(crate) fn embedded_architecture(program: &[u8]) -> Option<Architecture> {
    let after = |marker: &'static str, skipped| {
        memchr::memmem::find_iter(program, marker).filter_map(move |start| {
            let mut words = program[start + marker.len()..].split(u8::is_ascii_whitespace);
            str::from_utf8(words.nth(skipped)?)
                .ok()?
                .parse::<Architecture>()
                .ok()
        })
    };
    let of_gcc = || {
        after("\t.target\t", 0)
            .chain([Architecture::default()])
            .max_by_key(|own| own.number())
    };
    after(MARKER, 1).next().or_else(of_gcc)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stage {
    Relocatable,
    Linked,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Image<'t> {
    pub(crate) architecture: Architecture,
    /// The text of each PTX file.
    pub(crate) units: Vec<&'t str>,
    pub(crate) origin: Origin,
    /// What NVIDIA's `ptxas` made of it, for NVIDIA's `nvlink`. It never runs.
    pub(crate) machine_code: &'t [u8],
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Origin {
    /// Those of NVIDIA's that were used, such as `ptxas, nvlink and libdevice 12.9`.
    pub(crate) tools: Option<String>,
    /// How many each thread of a kernel needs.
    pub(crate) registers: BTreeMap<String, u32>,
}

/// The size of an ELF file that ends with its section headers, as those written here do.
pub(crate) fn size(header: &[u8; HEADER_BYTES]) -> Result<usize> {
    let field = |at: usize, bytes: usize| {
        header[at..at + bytes]
            .iter()
            .rev()
            .fold(0, |sum, byte| sum << 8 | usize::from(*byte))
    };
    let size = field(0x28, 8).saturating_add(field(0x3a, 2) * field(0x3c, 2));
    ensure!(
        size <= MAX_BYTES,
        "the image is damaged, or past the limit of {MAX_BYTES} bytes"
    );
    Ok(size)
}

impl<'t> Image<'t> {
    pub(crate) fn new(architecture: Architecture, units: Vec<&'t str>) -> Self {
        Self {
            architecture,
            units,
            origin: Origin::default(),
            machine_code: &[],
        }
    }

    pub(crate) fn read(bytes: &'t [u8]) -> Result<Self> {
        let damaged = |error| anyhow!("the image is damaged: {error}");
        let file = ElfFile64::<Endianness>::parse(bytes).map_err(damaged)?;
        let Some(section) = file.section_by_name(SECTION) else {
            bail!(
                "the image holds no PTX, and offgpu cannot run machine code; build it under `offgpu run`"
            );
        };
        let text = str::from_utf8(section.data().map_err(damaged)?).ok();
        let parts = text.and_then(|text| text.strip_prefix(MARKER)?.split_once('\n'));
        let (header, body) = parts.context("the image is damaged: its PTX is not text")?;
        let contents = |name| {
            file.section_by_name(name)
                .map(|own| own.data())
                .transpose()
                .map_err(damaged)
        };
        let origin = contents(ORIGIN_SECTION)?
            .map(serde_json::from_slice)
            .transpose();
        match header.split(' ').collect::<Vec<_>>()[..] {
            [VERSION, architecture, checksum]
                if checksum == blake3::hash(body.as_bytes()).to_hex().as_str() =>
            {
                Ok(Self {
                    architecture: architecture.parse()?,
                    units: body.split_terminator('\0').collect(),
                    origin: origin.context("the image is damaged")?.unwrap_or_default(),
                    machine_code: contents(CODE_SECTION)?.unwrap_or_default(),
                })
            }
            [version, ..] if version != VERSION => {
                bail!("the image has format version {version:.8}, and this offgpu reads {VERSION}")
            }
            _ => bail!("the image is damaged: its PTX does not match its checksum"),
        }
    }

    pub(crate) fn link(
        &self,
        stage: Stage,
        rules: Rules,
        placement: &mut impl Placement,
    ) -> Result<Program> {
        let mut units = Vec::new();
        for text in &self.units {
            let unit = ptx::parse(text)?;
            if rules != Rules::None {
                verify::unit(&unit, self.architecture)?;
            }
            units.push(unit);
        }
        let program = Program::link(&units, placement)?;
        if stage == Stage::Linked && rules != Rules::None {
            verify::link(&units, &program, rules)?;
        }
        Ok(program)
    }

    /// Fails unless the PTX is valid, and offgpu simulates all of it.
    pub(crate) fn write(&self, stage: Stage, rules: Rules) -> Result<Vec<u8>> {
        ensure!(
            self.units.iter().all(|text| !text.contains('\0')),
            "the PTX has a zero byte"
        );
        let mut file = Object::new(
            BinaryFormat::Elf,
            object::Architecture::X86_64,
            Endianness::Little,
        );
        add_symbols(&mut file, &self.link(stage, rules, &mut ())?, stage);
        let body: String = self.units.iter().flat_map(|text| [text, "\0"]).collect();
        let text = format!(
            "{MARKER}{VERSION} {} {}\n{body}",
            self.architecture,
            blake3::hash(body.as_bytes())
        );
        let origin = self
            .origin
            .tools
            .as_ref()
            .map(|_| serde_json::to_vec(&self.origin))
            .transpose()?;
        for (name, contents) in [
            (SECTION, text.into_bytes()),
            (ORIGIN_SECTION, origin.unwrap_or_default()),
            (CODE_SECTION, self.machine_code.to_vec()),
        ] {
            if !contents.is_empty() {
                let section = file.add_section(Vec::new(), name.into(), SectionKind::Other);
                file.set_section_data(section, contents, 1);
            }
        }

        // The `object` crate writes no CUDA files, so the header is put right afterwards: the OS
        // ABI and its version, the file's type, the machine, and the architecture in the flags.
        let mut bytes = file.write()?;
        ensure!(
            bytes.len() <= MAX_BYTES,
            "the image is past the limit of {MAX_BYTES} bytes"
        );
        bytes[7..9].copy_from_slice(&[0x33, 7]);
        bytes[0x10..0x14].copy_from_slice(&[if stage == Stage::Linked { 2 } else { 1 }, 0, 190, 0]);
        bytes[0x30..0x32].copy_from_slice(
            &(u16::from(self.architecture.number()) | WIDE_ADDRESSES).to_le_bytes(),
        );
        Ok(bytes)
    }
}

fn add_symbols(file: &mut Object<'_>, program: &Program, stage: Stage) {
    let symbol = |name: &str, kind, linkage| Symbol {
        name: name.into(),
        value: 0,
        size: 0,
        kind,
        scope: if linkage == Linkage::Internal {
            SymbolScope::Compilation
        } else {
            SymbolScope::Dynamic
        },
        weak: matches!(linkage, Linkage::Weak | Linkage::Common),
        section: SymbolSection::Undefined,
        flags: SymbolFlags::None,
    };
    let [text, data, zeros] = [
        StandardSection::Text,
        StandardSection::Data,
        StandardSection::UninitializedData,
    ]
    .map(|kind| file.section_id(kind));
    // The linker wrapper would take an object's internal name for the definition that another needs.
    let is_listed = |linkage| {
        linkage != Linkage::Extern && (linkage != Linkage::Internal || stage == Stage::Linked)
    };
    for function in program
        .functions
        .iter()
        .filter(|own| is_listed(own.linkage))
    {
        let id = file.add_symbol(symbol(&function.name, SymbolKind::Text, function.linkage));
        file.add_symbol_data(id, text, &[0], 1);
    }
    for variable in program
        .variables
        .iter()
        .filter(|own| is_listed(own.linkage))
    {
        let id = file.add_symbol(symbol(&variable.name, SymbolKind::Data, variable.linkage));
        if variable.space == Space::Shared
            || variable.bytes - variable.contents.len() as u64 > MAX_STORED_ZEROS
        {
            file.add_symbol_bss(id, zeros, variable.bytes, 8);
        } else {
            let mut contents = variable.contents.clone();
            contents.resize(variable.bytes as usize, 0);
            file.add_symbol_data(id, data, &contents, 8);
        }
    }
    for name in program
        .externals
        .iter()
        .filter(|_| stage == Stage::Relocatable)
    {
        file.add_symbol(symbol(name, SymbolKind::Unknown, Linkage::Extern));
    }
}
