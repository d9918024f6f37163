//! The ways through naga, wgpu's shader translator, from SPIR-V back to SPIR-V.

use anyhow::{Context, Result};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use naga::{Module, ResourceBinding, ShaderStage, back, front};

use crate::panics;
use crate::program::Program;

/// Which of naga's back ends a module passes through.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// Straight to SPIR-V, as wgpu does on Vulkan.
    Spirv,
    /// To WGSL, which naga reads again and writes as SPIR-V.
    Wgsl,
    /// To GLSL, which glslang compiles. This takes the compute shader `main`, with its buffer at
    /// set 0, binding 0.
    Glsl,
}

impl Route {
    /// Every route.
    pub const ALL: [Self; 3] = [Self::Spirv, Self::Wgsl, Self::Glsl];
}

/// naga, and the glslang that finishes its GLSL route.
pub struct Naga {
    glslang: Program,
}

impl Naga {
    /// Finds glslang on `PATH`.
    pub fn find() -> Result<Self> {
        let glslang = Program::find("glslang", "conda-forge's glslang")?;
        Ok(Self { glslang })
    }

    /// What the route makes of the module. A panic in naga counts as a refusal.
    pub fn translate(&self, words: &[u32], route: Route) -> Result<Vec<u32>> {
        panics::catch(|| {
            let shader = Shader::from_spirv(words)?;
            match route {
                Route::Spirv => shader.to_spirv(),
                Route::Wgsl => Shader::from_wgsl(&shader.to_wgsl()?)
                    .context("naga refuses its own WGSL")?
                    .to_spirv(),
                Route::Glsl => self.compile(&shader.to_glsl()?),
            }
        })
    }

    fn compile(&self, glsl: &str) -> Result<Vec<u32>> {
        let arguments = ["--quiet", "--target-env", "vulkan1.1", "-S", "comp"];
        let bytes = self.glslang.convert(&arguments, glsl.as_bytes())?;
        Ok(bytemuck::pod_collect_to_vec(&bytes))
    }
}

/// The WGSL that wgpu hands to a browser.
pub fn to_wgsl(words: &[u32]) -> Result<String> {
    panics::catch(|| Shader::from_spirv(words)?.to_wgsl())
}

/// The SPIR-V that wgpu hands to a Vulkan driver, with each override at its default.
pub fn for_vulkan(words: &[u32]) -> Result<Vec<u32>> {
    panics::catch(|| {
        let Shader { module, info } = Shader::from_spirv(words)?;
        let (module, info) =
            back::pipeline_constants::process_overrides(&module, &info, None, &Default::default())?;
        Shader {
            module: module.into_owned(),
            info: info.into_owned(),
        }
        .to_spirv()
    })
}

/// A module that naga has validated.
struct Shader {
    module: Module,
    info: ModuleInfo,
}

impl Shader {
    fn new(module: Module) -> Result<Self> {
        let info = Validator::new(ValidationFlags::all(), Capabilities::all())
            .validate(&module)
            .context("naga's validator")?;
        Ok(Self { module, info })
    }

    fn from_spirv(words: &[u32]) -> Result<Self> {
        let options = front::spv::Options {
            adjust_coordinate_space: false,
            strict_capabilities: true,
            ..Default::default()
        };
        let reader = front::spv::Frontend::new(words.iter().copied(), &options);
        Self::new(reader.parse().context("naga's SPIR-V reader")?)
    }

    fn from_wgsl(text: &str) -> Result<Self> {
        Self::new(front::wgsl::parse_str(text)?)
    }

    fn to_spirv(&self) -> Result<Vec<u32>> {
        let options = back::spv::Options {
            // The first version with subgroup operations.
            lang_version: (1, 3),
            flags: back::spv::WriterFlags::empty(),
            ..Default::default()
        };
        back::spv::write_vec(&self.module, &self.info, &options, None)
            .context("naga's SPIR-V writer")
    }

    fn to_wgsl(&self) -> Result<String> {
        back::wgsl::write_string(&self.module, &self.info, back::wgsl::WriterFlags::empty())
            .context("naga's WGSL writer")
    }

    fn to_glsl(&self) -> Result<String> {
        let buffer = |binding: u8| {
            (
                ResourceBinding {
                    group: 0,
                    binding: binding.into(),
                },
                binding,
            )
        };
        let options = back::glsl::Options {
            version: back::glsl::Version::Desktop(450),
            binding_map: [0, 1].map(buffer).into(),
            ..Default::default()
        };
        let pipeline = back::glsl::PipelineOptions {
            shader_stage: ShaderStage::Compute,
            entry_point: "main".into(),
            multiview: None,
        };
        let Self { module, info } = self;
        let mut text = String::new();
        back::glsl::Writer::new(
            &mut text,
            module,
            info,
            &options,
            &pipeline,
            Default::default(),
        )
        .and_then(|mut writer| writer.write())
        .context("naga's GLSL writer")?;
        Ok(text)
    }
}
