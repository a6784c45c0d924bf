//! The command line, and the tools that it runs.

mod clang;
mod compile;
mod image;
mod options;
mod package;
mod pass;
mod process;
mod signals;

use std::{
    ffi::OsString,
    fs,
    io::{self, Write},
    path::Path,
    process::ExitCode,
};

use self::{
    compile::Compilation,
    options::{Action, Options},
};
use crate::{
    error::{Error, Result},
    ir::Module,
    source_text,
};

/// Runs `offemit` on the arguments that follow its name.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> ExitCode {
    match Options::parse(arguments).and_then(|options| act(&options)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let message = error.to_string();
            if !message.is_empty() {
                report(format!("{}\n", message.trim_end()).as_bytes());
            }
            ExitCode::from(error.exit_status())
        }
    }
}

/// Writes to standard error. A failure to do so has nowhere to be reported, and stops nothing.
fn report(diagnostics: &[u8]) {
    let _ = io::stderr().write_all(diagnostics);
}

fn act(options: &Options) -> Result<()> {
    let output = options.output.as_deref();
    match options.action {
        Action::Help => write(None, include_str!("help.txt")),
        Action::Version => write(
            None,
            format_args!("offemit {}\n", env!("CARGO_PKG_VERSION")),
        ),
        Action::Delegate => clang::delegate(options),
        Action::Objects => package::objects(options),
        Action::Program => package::program(options),
        Action::HostIr => write(
            output,
            Compilation::of(options, options.only_source()?)?.host()?,
        ),
        Action::DeviceIr => {
            let compilation = Compilation::of(options, options.only_source()?)?;
            let host = options
                .host_ir
                .as_deref()
                .map_or_else(|| compilation.host(), read_module)?;
            write(output, compilation.device(options.devices[0], &host)?)
        }
        Action::Pair => {
            let folder = output.ok_or_else(|| Error::Usage("--emit pair needs -o DIR".into()))?;
            let compilation = Compilation::of(options, options.only_source()?)?;
            let host = compilation.host()?;
            let devices = options
                .devices
                .iter()
                .map(|device| Ok((device.name, compilation.device(device, &host)?)));
            let devices = devices.collect::<Result<Vec<_>>>()?;
            fs::create_dir_all(folder)
                .map_err(Error::io(format!("create {}", folder.display())))?;
            let mut modules = [("host", host)].into_iter().chain(devices);
            modules.try_for_each(|(name, module)| {
                write(Some(&folder.join(format!("{name}.ll"))), module)
            })
        }
    }
}

/// Reads a file that the command line names for offemit itself.
fn read(path: &Path) -> Result<Vec<u8>> {
    let bytes = fs::read(path).map_err(Error::io(format!("read {}", path.display())))?;
    source_text::wide_encoding(path, &bytes).map_or(Ok(bytes), |why| Err(Error::Usage(why)))
}

fn read_module(path: &Path) -> Result<Module> {
    let bytes = read(path)?;
    let text = if bytes.starts_with(b"BC\xC0\xDE") {
        clang::disassemble(path)?
    } else {
        source_text::normalized(&bytes)
    };
    String::from_utf8_lossy(&text)
        .parse()
        .map_err(|error| Error::Usage(format!("{}: {error}", path.display())))
}

/// Writes to the file, or to standard output if there is none or it is `-`.
fn write(path: Option<&Path>, content: impl std::fmt::Display) -> Result<()> {
    write_with(path, |out| write!(out, "{content}"))
}

/// Like [`write()`]. A reader that has closed its pipe wants no more, which is not an error.
fn write_with(
    path: Option<&Path>,
    print: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let path = path.filter(|&path| path != "-");
    let written = (|| {
        let sink: Box<dyn Write> = match path {
            Some(path) => Box::new(fs::File::create(path)?),
            None => Box::new(io::stdout().lock()),
        };
        let mut out = io::BufWriter::new(sink);
        print(&mut out).and_then(|()| out.flush())
    })();
    match written {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.map_err(Error::io(format!(
            "write {}",
            path.unwrap_or("standard output".as_ref()).display()
        ))),
    }
}
