//! The `offcheck` command.

use std::{env, path::Path, process::ExitCode};

// Decoding a large module makes millions of small allocations, on which glibc's allocator is slow.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let mut arguments = env::args_os();
    let program = arguments.next().unwrap_or_default();
    let linked = Path::new(&program).file_name() == Some("FileCheck".as_ref());
    if linked || arguments.next().is_some_and(|first| first == "filecheck") {
        return offcheck::command::filecheck::run(arguments.collect());
    }
    offcheck::command::run()
}
