//! lavapipe in a child process, for shaders that may never end or may crash the driver.
//!
//! A miscompiled loop can be endless, and only the end of its process stops the driver. Requests
//! and replies are lines of JSON.

use std::io::{self, BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};

use crate::lavapipe::Lavapipe;

/// The subcommand of the `conformance` binary that calls [`serve`].
pub const SUBCOMMAND: &str = "serve-lavapipe";

type Buffers = Vec<Vec<u32>>;

/// Runs shaders as [`Lavapipe`] does, but survives one that hangs or crashes the driver.
pub struct Guarded {
    binary: PathBuf,
    limit: Duration,
    /// The child process. It is dropped after an error, which may have left it hung or dead.
    server: Option<Server>,
}

impl Guarded {
    /// Creates a runner whose child process is `binary`, the `conformance` program. Each run may take at most
    /// `limit`.
    pub fn new(binary: PathBuf, limit: Duration) -> Result<Self> {
        // Fail here if the driver is missing. Later, that would look as if it had refused every shader.
        Lavapipe::open()?;
        Ok(Self {
            binary,
            limit,
            server: None,
        })
    }

    /// As [`Lavapipe::run`]. A crash of the driver and a run past the limit are errors.
    pub fn run(&mut self, words: &[u32], buffers: &[Vec<u32>]) -> Result<Buffers> {
        let mut server = self.server.take().map_or_else(|| self.start(), Ok)?;
        let reply = server.ask(serde_json::to_string(&(words, buffers, self.limit))?)?;
        let buffers =
            serde_json::from_str::<Result<_, String>>(&reply)?.map_err(|it| anyhow!(it))?;
        self.server = Some(server);
        Ok(buffers)
    }

    fn start(&self) -> Result<Server> {
        let mut command = Command::new(&self.binary);
        command
            .arg(SUBCOMMAND)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        Ok(Server(command.spawn()?))
    }
}

struct Server(Child);

impl Server {
    fn ask(&mut self, request: String) -> Result<String> {
        writeln!(self.0.stdin.as_mut().expect("piped"), "{request}")?;
        let mut replies = BufReader::new(self.0.stdout.as_mut().expect("piped")).lines();
        Ok(replies.next().context("lavapipe crashed")??)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Killing and waiting can fail only if the process has already gone.
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// The child's side: answers each line of standard input on standard output.
pub fn serve() -> Result<()> {
    let mut lavapipe = Lavapipe::open()?;
    for request in io::stdin().lines() {
        let (words, buffers, limit): (Vec<u32>, Buffers, Duration) =
            serde_json::from_str(&request?)?;
        let (sender, receiver) = mpsc::channel();
        // If a run never ends, this scope waits for it forever. The parent is told of the timeout, and kills
        // this process.
        thread::scope(|scope| {
            scope.spawn(|| sender.send(lavapipe.run(&words, &buffers)));
            let reply = receiver
                .recv_timeout(limit)
                .unwrap_or_else(|_| Err(anyhow!("the shader is still running after {limit:?}")))
                .map_err(|error| format!("{error:#}"));
            serde_json::to_string(&reply).map(|line| println!("{line}"))
        })?;
    }
    Ok(())
}
