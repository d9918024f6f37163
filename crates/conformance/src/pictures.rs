//! The pictures of `spirv-nest show`, and the programs that people look at them with.

use std::fs;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::program::Program;

/// `spirv-nest show`, as this workspace builds it.
pub struct Show(Program);

impl Show {
    pub fn build() -> Result<Self> {
        Program::build("spirv-nest-cli").map(Self)
    }

    pub fn picture(&self, format: &str, module: &[u8]) -> Result<String> {
        Ok(String::from_utf8(
            self.0.convert(&["show", "--format", format], module)?,
        )?)
    }
}

pub struct Graphviz(Program);

impl Graphviz {
    pub fn find() -> Result<Self> {
        Program::find("dot", "Debian's graphviz").map(Self)
    }

    /// Lays a graph out, and draws it as SVG.
    pub fn draw(&self, graph: &str) -> Result<String> {
        Ok(String::from_utf8(
            self.0.convert(&["-Tsvg"], graph.as_bytes())?,
        )?)
    }
}

pub struct Chromium(Program);

impl Chromium {
    const ARGUMENTS: [&str; 9] = [
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--user-data-dir=profile",
        "--dump-dom",
    ];

    pub fn find() -> Result<Self> {
        Program::find("chromium", "Debian's chromium").map(Self)
    }

    /// Opens `page`, runs `script` as the body of a function after the page's own scripts, and
    /// gives what it returns. What it throws is given as a string.
    pub fn evaluate(&self, page: &str, script: &str) -> Result<Value> {
        let probe = format!(
            "<script type=module>
            let result;
            try {{ result = (() => {{ {script} }})(); }} catch (error) {{ result = error.stack; }}
            document.documentElement.textContent = `@${{new TextEncoder().encode(JSON.stringify(result))}}@`;
            </script>"
        );
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("page.html");
        fs::write(&path, [page, &probe].concat())?;

        let url = format!("file://{}", path.display());
        let sandbox = is_root(&path)?.then_some("--no-sandbox");
        let arguments = Self::ARGUMENTS
            .into_iter()
            .chain(sandbox)
            .chain([url.as_str()]);
        let dump = String::from_utf8(self.0.run(folder.path(), arguments)?)?;
        let bytes = dump.split('@').nth(1).context("the script did not run")?;
        let bytes: Vec<u8> = bytes.split(',').map(str::parse).collect::<Result<_, _>>()?;
        Ok(serde_json::from_slice(&bytes)?)
    }
}

/// Whether root made this file. Chromium has no sandbox for root.
#[cfg(unix)]
fn is_root(own_file: &std::path::Path) -> Result<bool> {
    Ok(std::os::unix::fs::MetadataExt::uid(&own_file.metadata()?) == 0)
}

#[cfg(not(unix))]
fn is_root(_: &std::path::Path) -> Result<bool> {
    Ok(false)
}
