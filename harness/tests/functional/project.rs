//! A scratch folder to run offcheck in.

use std::{fs, os::unix::fs::PermissionsExt, path::PathBuf, process::Command};

use tempfile::TempDir;

pub(crate) const SIMPLE: &str = "\
#pragma omp declare target
int counter = 3;
#pragma omp end declare target
int main(void) {
  int seen = 0;
#pragma omp target map(from : seen)
  seen = counter;
  return seen != 3;
}
";

/// Its own folder, that of its cache, and that of the toolchains which offcheck installs.
pub(crate) struct Project(TempDir, TempDir, PathBuf);

pub(crate) struct Ran {
    status: Option<i32>,
    /// Standard output, then standard error.
    pub(crate) text: String,
}

impl Project {
    pub(crate) fn with(files: &[(&str, &str)]) -> Self {
        let cache = TempDir::new().unwrap();
        let nothing_installed = cache.path().join("data");
        let project = Self(TempDir::new().unwrap(), cache, nothing_installed);
        for (name, text) in files {
            project.write(name, text);
        }
        project
    }

    /// Runs `toolchains install` in a folder that the tests share, and uses that from then on.
    #[allow(dead_code, reason = "only the tests of other releases need it")]
    pub(crate) fn with_installed(mut self, arguments: &str) -> Self {
        self.2 = PathBuf::from(env!("CARGO_TARGET_TMPDIR"));
        self.run(&format!("toolchains install {arguments}"))
            .exits(0);
        self
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    #[allow(dead_code, reason = "only the cache's tests look inside")]
    pub(crate) fn cache(&self) -> &std::path::Path {
        self.1.path()
    }

    pub(crate) fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// `./patched`: clang 22, after a line of shell.
    pub(crate) fn patch_clang(&self, prelude: &str) {
        self.write(
            "patched.sh",
            &format!("#!/bin/sh\n{prelude}\nexec clang-22 \"$@\"\n"),
        );
        // A file that this process had open for writing may be busy when another thread forks.
        assert!(
            Command::new("cp")
                .args([self.path("patched.sh"), self.path("patched")])
                .status()
                .unwrap()
                .success()
        );
        fs::set_permissions(self.path("patched"), fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub(crate) fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_offcheck"));
        command
            .current_dir(self.0.path())
            .env("OFFCHECK_CACHE_DIR", self.1.path())
            .env("XDG_DATA_HOME", &self.2)
            .env("OFFGPU_CUDA", "none")
            .env_remove("GITHUB_ACTIONS")
            .args(shlex::split(arguments).unwrap());
        command
    }

    pub(crate) fn run(&self, arguments: &str) -> Ran {
        self.run_with(&[], arguments)
    }

    pub(crate) fn run_with(&self, variables: &[(&str, &str)], arguments: &str) -> Ran {
        let output = self
            .command(arguments)
            .envs(variables.iter().copied())
            .output()
            .unwrap();
        Ran {
            status: output.status.code(),
            text: String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
        }
    }
}

impl Ran {
    #[track_caller]
    pub(crate) fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{}", self.text);
        self
    }

    #[track_caller]
    pub(crate) fn says(self, text: &str) -> Self {
        assert!(
            self.text.contains(text),
            "`{text}` is not in:\n{}",
            self.text
        );
        self
    }

    #[track_caller]
    #[allow(
        dead_code,
        reason = "not every test program that shares this file needs it"
    )]
    pub(crate) fn never_says(self, text: &str) -> Self {
        assert!(!self.text.contains(text), "`{text}` is in:\n{}", self.text);
        self
    }

    #[track_caller]
    pub(crate) fn says_once(self, text: &str) -> Self {
        assert_eq!(
            self.text.matches(text).count(),
            1,
            "`{text}` in:\n{}",
            self.text
        );
        self
    }
}
