//! Proves that the kernels which an application ran were built by the toolchain under test.
//!
//! The proof has two halves. Each file that the toolchain links gets a mark, which a file must have
//! if it holds a launched kernel. And before each link, the kernels of every input that the toolchain
//! did not compile are listed as foreign.

use std::{
    collections::BTreeSet,
    env, fs,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use anyhow::{Context, Result, bail};
use memchr::memmem;
use object::read::archive::ArchiveFile;
use regex::bytes::Regex;
use serde::{Deserialize, Serialize};

use super::{tree::is_compiled, workbench::children};
use crate::model::kernel_name::{self, PREFIX};

const SYSTEM_LIBRARIES: [&str; 3] = ["/usr/local/lib", "/usr/lib/x86_64-linux-gnu", "/usr/lib"];
const ADVICE: &str = "the build must compile and link everything with $CC, $CXX or $FC";

/// A kernel's name by LLVM or GCC, or a symbol that is made from it.
static KERNEL: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = format!(r"(?-u){PREFIX}[\w$.\x80-\xff]+|[\w$]+[$.]_omp_fn[$.]\d+");
    Regex::new(&pattern).expect("valid")
});

/// What one build did with the toolchain. It is a folder, since each compile is a process of its own.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Ledger(PathBuf);

impl Ledger {
    pub(super) fn create(folder: PathBuf) -> Result<Self> {
        fs::create_dir_all(folder.join("objects"))?;
        fs::create_dir_all(folder.join("foreign"))?;
        Ok(Self(folder))
    }

    pub(super) fn note_call(&self) -> Result<()> {
        Ok(fs::write(self.0.join("called"), "")?)
    }

    pub(super) fn was_called(&self) -> bool {
        self.0.join("called").exists()
    }

    /// The folder's name is random, so no other build has the same mark.
    fn mark(&self) -> blake3::Hash {
        blake3::hash(self.0.as_os_str().as_encoded_bytes())
    }

    /// A build id survives `strip` and `cmake --install`.
    pub(super) fn mark_flag(&self) -> String {
        format!("-Wl,--build-id=0x{}", self.mark())
    }

    fn entry(&self, kind: &str, object: &[u8]) -> PathBuf {
        self.0.join(kind).join(blake3::hash(object).to_string())
    }

    pub(super) fn note_object(&self, path: &Path) -> Result<()> {
        if is_compiled(path) {
            fs::write(self.entry("objects", &fs::read(path)?), "")?;
        }
        Ok(())
    }

    /// Lists the foreign kernels among the inputs of a link with these arguments.
    pub(super) fn note_link(&self, arguments: &[String]) -> Result<()> {
        for path in link_inputs(arguments) {
            let bytes =
                fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
            let name = path.display().to_string();
            let Ok(archive) = ArchiveFile::parse(&*bytes) else {
                self.note_input(&name, &bytes)?;
                continue;
            };
            for member in archive.members() {
                let member = member.with_context(|| format!("{name} is damaged"))?;
                let file = String::from_utf8_lossy(member.name());
                let object = match member.is_thin() {
                    true => fs::read(path.with_file_name(&*file))?,
                    false => member.data(&*bytes)?.to_vec(),
                };
                self.note_input(&format!("{name}({file})"), &object)?;
            }
        }
        Ok(())
    }

    fn note_input(&self, name: &str, object: &[u8]) -> Result<()> {
        // A shared library is not copied into the output, and is checked when it is loaded.
        let is_linked = object.starts_with(b"\x7fELF") && object.get(16) != Some(&1);
        if is_linked || !KERNEL.is_match(object) || self.entry("objects", object).exists() {
            return Ok(());
        }
        let kernels = KERNEL
            .find_iter(object)
            .map(|kernel| String::from_utf8_lossy(kernel.as_bytes()));
        // GCC's objects have only the host's spelling of a kernel.
        let kernels = kernels.map(|kernel| kernel.replace("._omp_fn.", "$_omp_fn$"));
        let lines = Vec::from_iter([name.to_owned()].into_iter().chain(kernels));
        Ok(fs::write(self.entry("foreign", object), lines.join("\n"))?)
    }

    /// Fails unless the toolchain built each of the launched `kernels`. `images` are the files that
    /// registered device code. If the runtime names no kernels, every kernel in them counts.
    pub(super) fn check(
        &self,
        kernels: &BTreeSet<String>,
        images: &BTreeSet<PathBuf>,
        root: &Path,
    ) -> Result<()> {
        let mut unproven = BTreeSet::from_iter(kernels.iter().map(String::as_bytes));
        for image in images {
            let name = image.strip_prefix(root).unwrap_or(image).display();
            let bytes = fs::read(image)
                .with_context(|| format!("cannot tell who built {name}, which the run loaded"))?;
            let held =
                BTreeSet::from_iter(KERNEL.find_iter(&bytes).map(|kernel| kernel.as_bytes()));
            if !held.is_empty()
                && memmem::find(&bytes, self.mark().as_bytes()).is_none()
                && let Some(kernel) = launched(kernels, |kernel| held.contains(kernel))
            {
                bail!("{kernel} ran from {name}, which the toolchain did not link; {ADVICE}");
            }
            unproven.retain(|kernel| !held.contains(kernel));
        }
        if let Some(kernel) =
            launched(kernels, |kernel| unproven.contains(kernel)).filter(|_| !unproven.is_empty())
        {
            bail!("cannot tell which file {kernel} ran from");
        }
        for entry in children(&self.0.join("foreign")) {
            let listed = fs::read(entry)?;
            // In bitcode, nothing marks where one name ends and the next starts.
            if let Some(kernel) =
                launched(kernels, |kernel| memmem::find(&listed, kernel).is_some())
            {
                let listed = String::from_utf8_lossy(&listed);
                let name = listed.lines().next().unwrap_or_default();
                bail!("{kernel} ran from {name}, which the toolchain did not compile; {ADVICE}");
            }
        }
        Ok(())
    }
}

/// Names a launched kernel that `is_there` accepts. Without names, any kernel may have been launched.
fn launched(kernels: &BTreeSet<String>, is_there: impl Fn(&[u8]) -> bool) -> Option<String> {
    if kernels.is_empty() {
        return Some("a kernel".to_owned());
    }
    let kernel = kernels.iter().find(|kernel| is_there(kernel.as_bytes()))?;
    Some(format!("the kernel {}", kernel_name::without_ids(kernel)))
}

/// The objects and archives that a link reads, whether they are named or searched for.
fn link_inputs(arguments: &[String]) -> BTreeSet<PathBuf> {
    let split = arguments
        .iter()
        .flat_map(|word| match word.strip_prefix("-Wl,") {
            Some(list) => Vec::from_iter(list.split(',')),
            None => vec![word.as_str()],
        });
    let words = Vec::from_iter(split.filter(|word| *word != "-Xlinker"));
    let values = |option: &'static str| {
        words
            .iter()
            .enumerate()
            .filter_map(|(index, word)| match word.strip_prefix(option)? {
                "" => words.get(index + 1).copied(),
                joined => Some(joined),
            })
            .collect::<Vec<_>>()
    };
    let from_environment = env::var_os("LIBRARY_PATH").unwrap_or_default();
    let mut folders = Vec::from_iter(values("-L").into_iter().map(PathBuf::from));
    folders.extend(env::split_paths(&from_environment).chain(SYSTEM_LIBRARIES.map(PathBuf::from)));
    let searched = values("-l").into_iter().filter_map(|name| {
        let file = name
            .strip_prefix(':')
            .map_or(format!("lib{name}.a"), str::to_owned);
        folders
            .iter()
            .map(|folder| folder.join(&file))
            .find(|path| path.is_file())
    });
    let output = values("-o");
    let named = words
        .iter()
        .filter(|word| !output.contains(word))
        .map(PathBuf::from);
    named
        .chain(searched)
        .filter(|path| is_compiled(path))
        .collect()
}
