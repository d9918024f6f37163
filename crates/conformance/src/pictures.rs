//! The pictures of `spirv-nest show`, and Graphviz.

use anyhow::Result;

use crate::program::Program;

/// `spirv-nest show`, as this workspace builds it.
pub struct Show(pub(crate) Program);

impl Show {
    /// Builds the program, unless the environment variable `SPIRV_NEST_PROGRAM` names one that is built already.
    pub fn build() -> Result<Self> {
        match std::env::var_os("SPIRV_NEST_PROGRAM") {
            Some(path) => Ok(Self(Program::at("spirv-nest", path.into()))),
            None => Program::build("spirv-nest-cli").map(Self),
        }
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
