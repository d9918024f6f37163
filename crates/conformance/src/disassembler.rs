//! Runs `spirv-dis`, as an independent decoder of operands.

use anyhow::Result;

use crate::program::{Program, SPIRV_TOOLS};

/// The `spirv-dis` program on `PATH`.
pub struct Disassembler(Program);

/// A word of assembly text.
#[derive(Clone, Debug, PartialEq)]
pub enum Token {
    /// An opcode, an id, a number or an enumerant.
    Bare(String),
    /// A string, without its quotes and escapes.
    Quoted(String),
}

impl Disassembler {
    /// Fails if it is not installed.
    pub fn find() -> Result<Self> {
        Program::find("spirv-dis", SPIRV_TOOLS).map(Self)
    }

    /// The tokens of each instruction. Ids are numbers, as in `%12`.
    pub fn disassemble(&self, words: &[u32]) -> Result<Vec<Vec<Token>>> {
        let flags = ["--raw-id", "--no-header", "--no-indent", "--no-color"];
        let text = self.0.convert(&flags, bytemuck::cast_slice(words))?;
        Ok(tokenize(&String::from_utf8_lossy(&text)))
    }
}

/// Splits assembly text into the tokens of each instruction. It cannot go line by line, since a string may
/// span lines.
fn tokenize(text: &str) -> Vec<Vec<Token>> {
    let (mut lines, mut line, mut letters) = (Vec::new(), Vec::new(), text.chars().peekable());
    while let Some(first) = letters.next() {
        match first {
            ' ' => {}
            '\n' => lines.push(std::mem::take(&mut line)),
            '"' => {
                let mut string = String::new();
                while let Some(letter) = letters.next().filter(|&it| it != '"') {
                    string.extend(if letter == '\\' {
                        letters.next()
                    } else {
                        Some(letter)
                    });
                }
                line.push(Token::Quoted(string));
            }
            _ => {
                let rest = std::iter::from_fn(|| letters.next_if(|it| !it.is_ascii_whitespace()));
                line.push(Token::Bare([first].into_iter().chain(rest).collect()));
            }
        }
    }
    lines
}
