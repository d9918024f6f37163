//! Tint, Chrome's WGSL compiler, run through the npm package `webgpu`.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStderr, Stdio};

use anyhow::{Context, Result};

use crate::program::Program;

/// Tint's verdict on a shader.
#[derive(Debug)]
pub enum Verdict {
    /// The shader compiles.
    Accepted,
    /// The shader fails the uniformity analysis, which is Tint's last check.
    NotUniform(String),
    /// The shader has an error of another kind.
    Refused(String),
}

/// A Node.js process that holds a device without a GPU.
pub struct Tint {
    node: Child,
    answers: BufReader<ChildStderr>,
}

impl Tint {
    /// Finds Node.js on `PATH`, and the package where `.ci/run` puts it.
    pub fn start() -> Result<Self> {
        let mut node = Program::find("node", "Node.js")?
            .command()
            .args(["--input-type=module", "--eval", include_str!("tint.mjs")])
            .current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/tint"))
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .context("install npm's webgpu 0.6.2 into target/tint")?;
        let answers = BufReader::new(node.stderr.take().expect("it is piped"));
        Ok(Self { node, answers })
    }

    /// Compiles one shader.
    pub fn judge(&mut self, wgsl: &str) -> Result<Verdict> {
        let requests = self.node.stdin.as_mut().expect("it is piped");
        writeln!(requests, "{}", serde_json::to_string(wgsl)?)?;
        let mut answer = String::new();
        self.answers.read_line(&mut answer)?;
        let errors: Vec<String> =
            serde_json::from_str(&answer).with_context(|| format!("Node.js: {answer}"))?;
        Ok(match errors.into_iter().next() {
            None => Verdict::Accepted,
            Some(error)
                if error.contains("uniform control flow") || error.contains("to be uniform") =>
            {
                Verdict::NotUniform(error)
            }
            Some(error) => Verdict::Refused(error),
        })
    }
}

impl Drop for Tint {
    /// Waiting closes the child's standard input, which makes it exit.
    fn drop(&mut self) {
        let _ = self.node.wait();
    }
}
