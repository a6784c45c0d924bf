//! A toolchain whose compiles are already done: its modules were given as IR.

use std::{path::PathBuf, sync::Arc};

use anyhow::Result;

use super::{Compilation, Compiler, Invocation, Job, Kind, Pair, Product, Toolchain};
use crate::model::{CompileFault, Device, Side};

struct Given {
    pair: Pair,
    /// A compiler that can preprocess the modules' source, if that still exists.
    preprocessor: Option<Toolchain>,
}

impl Toolchain {
    pub(crate) fn given(
        name: &str,
        kind: Kind,
        pair: Pair,
        preprocessor: Option<Toolchain>,
    ) -> Self {
        Self {
            compiler: Some(Arc::new(Given { pair, preprocessor })),
            ..Self::new(name, PathBuf::new(), kind, 0)
        }
    }
}

impl Compiler for Given {
    fn compile(&self, _: Invocation<'_>, jobs: &[(Device, Job)]) -> Result<Vec<Compilation>> {
        let compilation = Compilation {
            result: Ok(self.pair.clone()),
            stderr: String::new(),
        };
        Ok(vec![compilation; jobs.len()])
    }

    fn preprocess(
        &self,
        invocation: Invocation<'_>,
        job: &Job,
        device: Device,
        side: Side,
    ) -> Result<Product> {
        match &self.preprocessor {
            Some(toolchain) => toolchain.compiler()?.preprocess(
                Invocation {
                    toolchain,
                    ..invocation
                },
                job,
                device,
                side,
            ),
            None => Ok(Product::new(Err(CompileFault::Rejected), String::new())),
        }
    }
}
