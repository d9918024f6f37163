//! Finds out, before anything is written, whether one output would replace another or an input.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fmt;
use std::path::Path;

use crate::escape::Visible;
use crate::failure::{Failure, Result};
use crate::identity::{Identifier, Identity};
use crate::output::Output;

/// The files that a run will read and write.
#[derive(Default)]
pub(crate) struct Plan<'p> {
    identifier: Identifier,
    /// Every name under which each file is read.
    inputs: HashMap<Identity, Vec<&'p Path>>,
    outputs: HashMap<Identity, Writer<'p>>,
    /// The folders above each output that does not exist yet.
    folders: HashMap<Identity, Writer<'p>>,
}

/// What an output is written for.
#[derive(Clone, Copy)]
pub(crate) enum Writer<'p> {
    /// The result of this input, which it may replace.
    ResultOf(&'p Path),
    /// The text that this input is translated to, which may replace no input.
    TranslationOf(&'p Path),
    /// The value of this option, which may replace no input.
    Option(&'static str),
}

impl<'p> Plan<'p> {
    pub(crate) fn reading(inputs: impl IntoIterator<Item = &'p Path>) -> Self {
        let mut plan = Self::default();
        for input in inputs {
            if let Some(file) = plan.identifier.of_input(input) {
                plan.inputs.entry(file).or_default().push(input);
            }
        }
        plan
    }

    /// Adds an output. Fails if the run already reads or writes its file for something else.
    pub(crate) fn write(&mut self, writer: Writer<'p>, path: &Path) -> Result<()> {
        let output = Output::new(path);
        let Some(file) = self.identifier.of_output(output) else {
            return Ok(());
        };
        let taken = |by: fmt::Arguments<'_>| {
            Failure::trouble(format!(
                "{writer} needs a file of its own, but {output} is {by}; nothing was written"
            ))
        };
        let is_own = |input| matches!(writer, Writer::ResultOf(own) if own == input);
        let mut readers = self.inputs.get(&file).into_iter().flatten();
        if let Some(input) = readers.find(|&&input| !is_own(input)) {
            return Err(taken(format_args!("the input {}", Visible::path(input))));
        }
        if let Some(other) = self.folders.get(&file) {
            return Err(taken(format_args!("the folder for {other}")));
        }
        for folder in file.folders_above() {
            if let Some(other) = self.outputs.get(&folder) {
                return Err(taken(format_args!("below the file for {other}")));
            }
            match self.folders.entry(folder) {
                Entry::Occupied(_) => break,
                Entry::Vacant(entry) => entry.insert(writer),
            };
        }
        match self.outputs.insert(file, writer) {
            Some(other) => Err(taken(format_args!("taken by {other}"))),
            None => Ok(()),
        }
    }
}

impl fmt::Display for Writer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ResultOf(input) => write!(f, "the result of {}", Visible::path(input)),
            Self::TranslationOf(input) => write!(f, "the translation of {}", Visible::path(input)),
            Self::Option(option) => f.write_str(option),
        }
    }
}
