//! Runs tests of the HTML page in Chromium or Firefox, by way of Node.js and Puppeteer.

use std::path::Path;

use anyhow::{Result, ensure};

use crate::pictures::Show;
use crate::program::Program;

/// A browser in which the page is tested.
#[derive(Clone, Copy, Debug)]
pub enum Browser {
    /// Debian's `chromium`.
    Chromium,
    /// Debian's `firefox-esr`.
    Firefox,
}

impl Browser {
    /// Runs a file of `node:test` tests in `folder`. If one fails, the error holds their report.
    pub fn run_tests(self, tests: &str, show: &Show, folder: &Path) -> Result<()> {
        let (name, browser) = match self {
            Self::Chromium => ("chromium", Program::find("chromium", "Debian's chromium")?),
            Self::Firefox => (
                "firefox",
                Program::find("firefox-esr", "Debian's firefox-esr")?,
            ),
        };
        let packages = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/browser");
        ensure!(
            packages.join("node_modules/puppeteer-core").exists(),
            "install npm's puppeteer-core and pngjs into target/browser, as .ci/run does"
        );
        let run = Program::find("node", "Node.js")?
            .command()
            .args(["--test-reporter=spec", tests])
            .current_dir(folder)
            .env("BROWSER_NAME", name)
            .env("BROWSER_PATH", browser.command().get_program())
            .env("SPIRV_NEST", show.0.command().get_program())
            .output()?;
        let report = String::from_utf8_lossy(&[run.stdout, run.stderr].concat()).into_owned();
        ensure!(run.status.success(), "in {name}:\n{report}");
        println!("{report}");
        Ok(())
    }
}
