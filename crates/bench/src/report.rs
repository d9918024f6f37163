//! Markdown tables, and the tally of targets.

use std::process::ExitCode;

/// Prints the title and the head of a table.
pub(crate) fn table(title: &str, columns: &[&str]) {
    println!("\n### {title}\n");
    row(columns);
    println!("{}|", "|---".repeat(columns.len()));
}

pub(crate) fn row(cells: &[&str]) {
    println!("| {} |", cells.join(" | "));
}

pub(crate) fn milliseconds(seconds: f64) -> String {
    format!("{:.2} ms", seconds * 1e3)
}

/// Compares ratios with their targets. Each verdict is the text of a table cell.
#[derive(Default)]
pub(crate) struct Report {
    met: usize,
    missed: usize,
}

impl Report {
    pub(crate) fn at_least(&mut self, ratio: f64, target: f64) -> String {
        self.judge(ratio >= target, format!("{ratio:.2}× (≥ {target}"))
    }

    pub(crate) fn at_most(&mut self, ratio: f64, target: f64) -> String {
        self.judge(ratio <= target, format!("{ratio:.1}× (≤ {target}"))
    }

    fn judge(&mut self, is_met: bool, claim: String) -> String {
        self.met += usize::from(is_met);
        self.missed += usize::from(!is_met);
        format!("{claim}: {})", if is_met { "met" } else { "**missed**" })
    }

    pub(crate) fn finish(self) -> ExitCode {
        println!("\n{} targets met, {} missed.", self.met, self.missed);
        ExitCode::from(u8::from(self.missed > 0))
    }
}
