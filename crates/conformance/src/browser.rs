//! Chromium and Firefox without a window. A page answers by way of the browser's console.

use std::fs;
use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::process::Command;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::program::Program;

/// Far more than any page needs, also on a busy machine.
const PATIENCE: Duration = Duration::from_secs(180);

const CHROMIUM_ARGUMENTS: [&str; 8] = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--enable-logging=stderr",
];

const FIREFOX_PREFERENCES: &str = r#"
user_pref("devtools.console.stdout.content", true);
user_pref("network.dns.disabled", true);
user_pref("network.captive-portal-service.enabled", false);
user_pref("network.connectivity-service.enabled", false);
user_pref("datareporting.policy.dataSubmissionEnabled", false);
user_pref("browser.preonboarding.enabled", false);
user_pref("browser.aboutwelcome.enabled", false);
"#;

/// A browser in which the page is tested.
#[derive(Clone, Copy, Debug)]
pub enum Browser {
    /// Debian's `chromium`.
    Chromium,
    /// Debian's `firefox-esr`.
    Firefox,
}

impl Browser {
    /// Both.
    pub const ALL: [Self; 2] = [Self::Chromium, Self::Firefox];

    /// Opens `page` in a window of this width, runs `script` as the body of an async function after the
    /// page's own scripts, and gives what it returns. What it throws is given as a string.
    pub fn evaluate(self, page: &str, width: u32, script: &str) -> Result<Value> {
        let probe = format!(
            "<script type=module>
            const result = await (async () => {{ {script} }})().catch((error) => `${{error}} ${{error.stack}}`);
            console.log(`@answer@${{new TextEncoder().encode(JSON.stringify(result))}}@`);
            </script>"
        );
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("page.html");
        fs::write(&path, [page, &probe].concat())?;

        let (reader, writer) = io::pipe()?;
        let mut command = self.command(folder.path(), width)?;
        let mut browser = command
            .arg(format!("file://{}", path.display()))
            .stdout(writer.try_clone()?)
            .stderr(writer)
            .spawn()?;
        drop(command);
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || {
            let mut lines = BufReader::new(reader).lines().map_while(Result::ok);
            sender.send(lines.find_map(|line| {
                Some(line.split_once("@answer@")?.1.split('@').next()?.to_owned())
            }))
        });
        let answer = receiver.recv_timeout(PATIENCE);
        browser.kill()?;
        browser.wait()?;
        let bytes = answer
            .ok()
            .flatten()
            .with_context(|| format!("{self:?} gives no answer"))?;
        let bytes: Vec<u8> = bytes.split(',').map(str::parse).collect::<Result<_, _>>()?;
        Ok(serde_json::from_slice(&bytes)?)
    }

    fn command(self, profile: &Path, width: u32) -> Result<Command> {
        let mut command;
        match self {
            Self::Chromium => {
                command = Program::find("chromium", "Debian's chromium")?.command();
                command
                    .args(CHROMIUM_ARGUMENTS)
                    .arg(format!("--user-data-dir={}", profile.display()));
                command
                    .arg(format!("--window-size={width},700"))
                    .args(is_root(profile)?.then_some("--no-sandbox"));
            }
            Self::Firefox => {
                fs::write(profile.join("user.js"), FIREFOX_PREFERENCES)?;
                command = Program::find("firefox-esr", "Debian's firefox-esr")?.command();
                command
                    .args(["--headless", "--no-remote", "--profile"])
                    .arg(profile)
                    .env("HOME", profile);
                command.args(["--width", &width.to_string(), "--height", "700"]);
            }
        }
        Ok(command)
    }
}

/// Whether root made this file. Chromium has no sandbox for root.
#[cfg(unix)]
fn is_root(own_file: &Path) -> Result<bool> {
    Ok(std::os::unix::fs::MetadataExt::uid(&own_file.metadata()?) == 0)
}

#[cfg(not(unix))]
fn is_root(_: &Path) -> Result<bool> {
    Ok(false)
}
