//! A command's messages and results for each input, and its exit status.

use std::fmt::{Display, Write as _};
use std::io::Write as _;

use anstyle::{AnsiColor, Style};
use spirv_nest::{Module, ReadWarning, Severity};

use crate::escape::Visible;
use crate::failure::{Failure, Result, Status};

const ERROR: Style = AnsiColor::Red.on_default().bold();
const WARNING: Style = AnsiColor::Yellow.on_default().bold();

/// Prints a failure that does not belong to a particular input.
pub(crate) fn print_failure(failure: Failure) -> Status {
    print_messages(&format!(
        "{ERROR}error{ERROR:#}: {}\n",
        Visible(failure.message())
    ));
    failure.status()
}

/// The messages about one input. They are held back until those of all earlier inputs are printed.
pub(crate) struct Report {
    name: String,
    /// The result, for standard output. Styles in it are dropped where they are not wanted.
    pub(crate) text: String,
    pub(crate) status: Status,
    messages: String,
}

impl Report {
    pub(crate) fn new(name: String) -> Self {
        Self {
            name,
            text: String::new(),
            status: Status::Done,
            messages: String::new(),
        }
    }

    pub(crate) fn warn(&mut self, message: impl Display) {
        self.message(WARNING, "warning", &message.to_string());
    }

    /// Warns of all that the reader found irregular.
    pub(crate) fn read_warnings(&mut self, module: &Module<'_>) {
        for warning in module.warnings() {
            self.warn(warning);
        }
    }

    /// Warns of irregularities, and refuses a module that lacks a required part, as a truncated
    /// file does.
    pub(crate) fn require_complete(&mut self, module: &Module<'_>) -> Result<()> {
        for warning in module.warnings() {
            if let ReadWarning::Incomplete { .. } = warning {
                let help = "the file is probably cut short: copy or build it again";
                return Err(Failure::refused(format!("{warning}; {help}")));
            }
            self.warn(warning);
        }
        Ok(())
    }

    /// Refuses a module that no command can rewrite: one that is incomplete, or uses an undefined id.
    pub(crate) fn require_whole(&mut self, module: &Module<'_>) -> Result<()> {
        self.require_complete(module)?;
        spirv_nest::require_defined_ids(module).map_err(Failure::refused)
    }

    /// Refuses a module that is not [whole](Self::require_whole), or in which `check` finds an error.
    pub(crate) fn require_valid(&mut self, module: &Module<'_>) -> Result<()> {
        self.require_whole(module)?;
        require_no_error(module)
    }

    pub(crate) fn fail(&mut self, failure: &Failure) {
        self.message(ERROR, "error", failure.message());
        self.status = self.status.max(failure.status());
    }

    /// Moves the result text to standard error, for when standard output carries something else.
    pub(crate) fn divert_text(&mut self) {
        self.messages += &std::mem::take(&mut self.text);
    }

    pub(crate) fn print(&self) -> Result<()> {
        print_messages(&self.messages);
        crate::output::print_styled(&self.text)
    }

    fn message(&mut self, style: Style, severity: &str, message: &str) {
        let (name, message) = (&self.name, Visible(message));
        let _ = writeln!(
            self.messages,
            "{style}{severity}{style:#}: {name}: {message}"
        );
    }
}

pub(crate) fn require_no_error(module: &Module<'_>) -> Result<()> {
    let findings = spirv_nest::check(module);
    match findings.iter().find(|it| it.severity() == Severity::Error) {
        Some(error) => Err(Failure::refused(format!(
            "at word {}: {} ({}); see `spirv-nest check`",
            error.offset(),
            error.message(),
            error.rule()
        ))),
        None => Ok(()),
    }
}

/// A count with its noun, as in `1 module` and `2 modules`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn print_messages(messages: &str) {
    // If standard error is closed, there is nowhere left to say so.
    let _ = anstream::stderr().write_all(messages.as_bytes());
}
