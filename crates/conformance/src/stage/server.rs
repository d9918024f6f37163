//! The runners in child processes, since a wrong shader may crash the driver or never end.
//!
//! A child's standard input is a socket, which carries messages both ways. A message is the sizes in bytes of
//! its two parts as two words, then JSON, and then the memory of the scene.

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use spirv_nest::ExecutionModel;
use spirv_nest_passes::{Wgsl, WgslEntryPoint};

use super::layout::{Entry, SamplerType};
use super::wgpu_runner::Wgpu;
use super::{Scene, vulkan};
use crate::lavapipe::Lavapipe;
use crate::panics;
use crate::program::Program;

/// The subcommand of the `conformance` binary that calls [`serve`].
pub const SUBCOMMAND: &str = "serve-scenes";

/// The time limit of a request, which is far above what any terminating shader needs.
const LIMIT: Duration = Duration::from_secs(120);

/// The API with which a server runs scenes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Api {
    /// lavapipe itself.
    Vulkan,
    /// wgpu on lavapipe.
    Wgpu,
    /// Dawn, Chrome's WebGPU, on lavapipe.
    Dawn,
    /// Dawn without a GPU, which only [loads](Server::load) shaders.
    DawnWithoutGpu,
}

/// The answer to a request that has not failed.
pub enum Answer<T> {
    /// The result.
    Done(T),
    /// The device lacks this feature or limit, which the shader needs.
    Lacks(String),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Reply {
    Done,
    Lacks(String),
    Failed(String),
}

/// A child process, which is started again after it has crashed or overrun its time.
pub struct Server {
    api: Api,
    /// The `conformance` program.
    binary: PathBuf,
    connection: Option<Connection>,
}

struct Connection {
    child: Child,
    socket: UnixStream,
}

impl Drop for Connection {
    fn drop(&mut self) {
        // Killing and waiting can fail only if the process has already gone.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Server {
    /// A server that starts at its first request. `binary` is the `conformance` program.
    pub fn new(api: Api, binary: &Path) -> Self {
        Self {
            api,
            binary: binary.into(),
            connection: None,
        }
    }

    /// As [`Scene::run`].
    pub fn run(&mut self, scene: &Scene) -> Result<Answer<Vec<u32>>> {
        Ok(match self.ask(scene, &scene.memory)? {
            Answer::Done(memory) => Answer::Done(scene.outputs_in(&memory)),
            Answer::Lacks(what) => Answer::Lacks(what),
        })
    }

    /// Makes Dawn compile the stages, on a device with only the features and limits that their reports ask
    /// for. Dawn then creates the pipeline of each compute entry point and, given a vertex and a fragment
    /// stage, their render pipeline. The layouts come from the reports.
    pub fn load(&mut self, stages: &[&Wgsl]) -> Result<Answer<()>> {
        let mut entry_points = Vec::new();
        for (module, wgsl) in stages.iter().enumerate() {
            for entry_point in &wgsl.entry_points {
                entry_points.push(describe(module, wgsl, entry_point)?);
            }
        }
        let request = json!({
            "sources": Vec::from_iter(stages.iter().map(|it| &it.source)),
            "features": Vec::from_iter(stages.iter().flat_map(|it| &it.features)),
            "limits": Vec::from_iter(stages.iter().flat_map(|it| &it.limits)),
            "entry_points": entry_points,
        });
        Ok(match self.ask(&request, &[])? {
            Answer::Done(_) => Answer::Done(()),
            Answer::Lacks(what) => Answer::Lacks(what),
        })
    }

    fn ask(&mut self, request: &impl Serialize, memory: &[u32]) -> Result<Answer<Vec<u32>>> {
        let mut connection = self.connection.take().map_or_else(|| self.start(), Ok)?;
        let (reply, memory) = send(&mut connection.socket, request, memory)
            .and_then(|()| receive(&mut connection.socket))
            .with_context(|| format!("{:?} has crashed, or is still running", self.api))?;
        self.connection = Some(connection);
        match reply {
            Reply::Done => Ok(Answer::Done(memory)),
            Reply::Lacks(what) => Ok(Answer::Lacks(what)),
            Reply::Failed(error) => Err(anyhow!(error)),
        }
    }

    fn start(&self) -> Result<Connection> {
        let mut command = match self.api {
            Api::Vulkan | Api::Wgpu => {
                let mut command = Command::new(&self.binary);
                command.args([SUBCOMMAND, &format!("{:?}", self.api)]);
                command
            }
            Api::Dawn | Api::DawnWithoutGpu => {
                let mut command = Program::find("node", "Node.js")?.command();
                let backend = if self.api == Api::Dawn {
                    "vulkan"
                } else {
                    "null"
                };
                command
                    .args([
                        "--input-type=module",
                        "--eval",
                        include_str!("dawn.mjs"),
                        backend,
                    ])
                    .current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/tint"))
                    // Discard standard error, where Dawn prints its warnings. Errors arrive in the replies.
                    .stderr(Stdio::null());
                command
            }
        };
        let (socket, theirs) = UnixStream::pair()?;
        socket.set_read_timeout(Some(LIMIT))?;
        let child = (command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()))
            .spawn()
            .with_context(|| format!("cannot start {:?}: see what .ci/run installs", self.api))?;
        Ok(Connection { child, socket })
    }
}

/// What a pipeline needs to know of an entry point.
fn describe(module: usize, wgsl: &Wgsl, entry_point: &WgslEntryPoint) -> Result<Value> {
    let stage = match entry_point.model {
        ExecutionModel::Vertex => "vertex",
        ExecutionModel::Fragment => "fragment",
        _ => "compute",
    };
    let mut slots = Vec::new();
    for &(set, binding) in &entry_point.bindings {
        let reported = (wgsl.bindings.iter())
            .find(|it| (it.set, it.binding) == (set, binding))
            .with_context(|| format!("the report lacks set {set}, binding {binding}"))?;
        let entry = Entry::reported(reported, SamplerType::NonFiltering)?;
        slots.push(json!({ "set": set, "binding": binding, "stage": stage, "entry": entry }));
    }
    let locations = |varyings: &[spirv_nest_passes::Varying]| {
        Vec::from_iter(varyings.iter().map(|it| (it.location, it.scalar)))
    };
    Ok(json!({
        "module": module,
        "stage": stage,
        "name": entry_point.name,
        "slots": slots,
        "inputs": locations(&entry_point.inputs),
        "outputs": locations(&entry_point.outputs),
    }))
}

fn send(socket: &mut UnixStream, message: &impl Serialize, memory: &[u32]) -> Result<()> {
    let text = serde_json::to_vec(message)?;
    let sizes = [text.len() as u32, size_of_val(memory) as u32];
    socket.write_all(bytemuck::cast_slice(&sizes))?;
    socket.write_all(&text)?;
    Ok(socket.write_all(bytemuck::cast_slice(memory))?)
}

fn receive<T: DeserializeOwned>(socket: &mut UnixStream) -> Result<(T, Vec<u32>)> {
    let mut sizes = [0_u32; 2];
    socket.read_exact(bytemuck::cast_slice_mut(&mut sizes))?;
    let (mut text, mut memory) = (vec![0; sizes[0] as usize], vec![0; sizes[1] as usize / 4]);
    socket.read_exact(&mut text)?;
    socket.read_exact(bytemuck::cast_slice_mut(&mut memory))?;
    Ok((serde_json::from_slice(&text)?, memory))
}

/// The child's side, for the [`Api`] of this name. It answers requests until the socket closes.
pub fn serve(api: &str) -> Result<()> {
    type Runner = Box<dyn FnMut(&Scene) -> Result<Answer<Vec<u32>>>>;

    let mut run: Runner = match api {
        "Vulkan" => {
            let lavapipe = Lavapipe::open()?;
            Box::new(move |scene| vulkan::run(lavapipe.device(), scene).map(Answer::Done))
        }
        "Wgpu" => {
            let mut wgpu = Wgpu::open()?;
            Box::new(move |scene| wgpu.run(scene))
        }
        _ => bail!("no API is named {api}"),
    };
    let mut socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    while let Ok((scene, memory)) = receive::<Scene>(&mut socket) {
        let (reply, memory) = match panics::catch(|| run(&Scene { memory, ..scene })) {
            Ok(Answer::Done(memory)) => (Reply::Done, memory),
            Ok(Answer::Lacks(what)) => (Reply::Lacks(what), Vec::new()),
            Err(error) => (Reply::Failed(format!("{error:#}")), Vec::new()),
        };
        send(&mut socket, &reply, &memory)?;
    }
    Ok(())
}
