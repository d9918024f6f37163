//! The routes by which a SPIR-V shader can get to a WebGPU device. The result of each is compared with the
//! original's.

use std::fmt;
use std::path::Path;

use anyhow::{Result, bail};
use spirv_nest::Module;
use spirv_nest_passes::{
    Assumption, HostChange, LegalizeOptions, Legalized, PassError, Setting, Wgsl, WgslOptions,
    WgslTarget, legalize, specialize, to_wgsl,
};

use crate::compilers::Compilers;
use crate::naga;
use crate::stage::{Answer, Api, Inputs, Scene, Server, chosen_format};

/// A translator, together with the runtime that runs its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Route {
    /// `to_wgsl` for WebGPU, in Dawn.
    Dawn,
    /// `to_wgsl` for wgpu, in wgpu.
    Wgpu,
    /// `legalize`, and naga from SPIR-V to SPIR-V.
    Legalize,
    /// `legalize`, and naga from SPIR-V to WGSL and then to SPIR-V.
    LegalizeByWgsl,
}

impl Route {
    /// Every route.
    pub const ALL: [Self; 4] = [Self::Dawn, Self::Wgpu, Self::Legalize, Self::LegalizeByWgsl];

    /// Translates a shader for a host that wants the values of `inputs.constants`. If the first translation
    /// has fixed some constants at their defaults, it translates again with the wanted values for those.
    pub fn translate(
        self,
        module: &Module<'_>,
        inputs: &Inputs,
        assumptions: &[Assumption],
    ) -> Result<Translation> {
        let first = self.translate_with(module, Vec::new(), assumptions)?;
        let changes = match &first {
            Translation::Wgsl(it) => &it.changes,
            Translation::Legalized(it) => &it.changes,
            Translation::Refused(_) => return Ok(first),
        };
        let is_fixed = |id: u32| {
            (changes.iter())
                .any(|it| matches!(*it, HostChange::FixedConstant { spec_id, .. } if spec_id == id))
        };
        let fixed = inputs.constants.iter().filter(|it| is_fixed(it.0));
        let settings = Vec::from_iter(fixed.map(|&(id, bits)| (id, Setting::Bits(bits.into()))));
        match settings.is_empty() {
            true => Ok(first),
            false => self.translate_with(module, settings, assumptions),
        }
    }

    fn translate_with(
        self,
        module: &Module<'_>,
        constants: Vec<(u32, Setting)>,
        assumptions: &[Assumption],
    ) -> Result<Translation> {
        let result = if let Self::Dawn | Self::Wgpu = self {
            let mut options = WgslOptions::default();
            options.target = match self {
                Self::Dawn => WgslTarget::WebGpu,
                _ => WgslTarget::Wgpu,
            };
            options.assumptions = assumptions.to_vec();
            options.constants = constants;
            for binding in spirv_nest::reflect(module)
                .iter()
                .flat_map(|it| &it.bindings)
            {
                let format = chosen_format(binding).map(String::from);
                (options.image_formats)
                    .extend(format.map(|it| ((binding.set, binding.binding), it)));
            }
            to_wgsl(module, &options).map(|it| Translation::Wgsl(it.into()))
        } else {
            let mut options = LegalizeOptions::default();
            options.assumptions = assumptions.to_vec();
            let result = if constants.is_empty() {
                legalize(module, &options)
            } else {
                legalize(&specialize(module, &constants)?.module, &options)
            };
            result.map(|it| Translation::Legalized(it.into()))
        };
        match result {
            Err(PassError::Obstacles(obstacles)) => match obstacles.into_iter().next() {
                Some(first) if !first.cause.is_empty() => Ok(Translation::Refused(first.cause)),
                _ => bail!("the refusal names no cause"),
            },
            other => Ok(other?),
        }
    }
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Dawn => "in Dawn",
            Self::Wgpu => "in wgpu",
            Self::Legalize => "through legalize",
            Self::LegalizeByWgsl => "through legalize and naga's WGSL",
        })
    }
}

/// The result of a route's translator.
pub enum Translation {
    /// The result of `to_wgsl`.
    Wgsl(Box<Wgsl>),
    /// The result of `legalize`.
    Legalized(Box<Legalized>),
    /// The cause of the first obstacle.
    Refused(String),
}

/// The result of a route that has not failed with an error.
pub enum Outcome {
    /// What the shader has written, as [`Scene::run`] returns it.
    Ran(Vec<u32>),
    /// The translator has refused the shader for this cause.
    Refused(String),
    /// The device lacks this feature or limit.
    Lacks(String),
}

/// A server for each API.
pub struct Runners {
    /// The compilers that build the partner shaders of a scene.
    pub compilers: Compilers,
    vulkan: Server,
    wgpu: Server,
    dawn: Server,
}

impl Runners {
    /// `binary` is the `conformance` program.
    pub fn new(binary: &Path) -> Result<Self> {
        Ok(Self {
            compilers: Compilers::find()?,
            vulkan: Server::new(Api::Vulkan, binary),
            wgpu: Server::new(Api::Wgpu, binary),
            dawn: Server::new(Api::Dawn, binary),
        })
    }

    /// Runs the scene of an original on lavapipe.
    pub fn run_original(&mut self, scene: &Scene) -> Result<Vec<u32>> {
        match self.vulkan.run(scene)? {
            Answer::Done(outputs) => Ok(outputs),
            Answer::Lacks(what) => bail!("lavapipe lacks {what}"),
        }
    }

    /// Runs a shader's translation by `route`, with the resources of the original's scene.
    pub fn run(
        &mut self,
        route: Route,
        translation: &Translation,
        original: &Scene,
        inputs: &Inputs,
    ) -> Result<Outcome> {
        let answer = match translation {
            Translation::Refused(cause) => return Ok(Outcome::Refused(cause.clone())),
            Translation::Wgsl(wgsl) => {
                let scene = original.in_wgsl(wgsl, inputs.entry_point)?;
                match route {
                    Route::Dawn => self.dawn.run(&scene)?,
                    _ => self.wgpu.run(&scene)?,
                }
            }
            Translation::Legalized(result) => {
                let words = naga::with_overrides(
                    &result.module.to_words(),
                    route == Route::LegalizeByWgsl,
                    &Vec::from_iter(original.overrides()),
                )?;
                self.vulkan.run(&original.legalized(result, words)?)?
            }
        };
        Ok(match answer {
            Answer::Done(outputs) => Outcome::Ran(outputs),
            Answer::Lacks(what) => Outcome::Lacks(what),
        })
    }
}
