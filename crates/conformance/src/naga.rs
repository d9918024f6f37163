//! The routes by which naga, wgpu's shader translator, can take SPIR-V back to SPIR-V.

use anyhow::{Context, Result, anyhow};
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

    /// Translates the module by `route`, and returns the resulting SPIR-V. A panic in naga counts as a
    /// refusal.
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
    with_overrides(words, false, &[])
}

/// As [`for_vulkan`], with a value for the overrides of some ids. With `is_by_wgsl`, the module first becomes
/// WGSL, as it does on the web.
pub fn with_overrides(words: &[u32], is_by_wgsl: bool, values: &[(u32, f64)]) -> Result<Vec<u32>> {
    panics::catch(|| {
        let mut shader = Shader::from_spirv(words)?;
        if is_by_wgsl {
            shader = Shader::from_wgsl(&shader.to_wgsl()?).context("naga refuses its own WGSL")?;
        }
        shader.specialized(values)?.to_spirv()
    })
}

/// Parses and validates WGSL as wgpu does on a device with these features.
pub fn validate_wgsl(text: &str, features: &[&str]) -> Result<()> {
    panics::catch(|| Shader::on_device(text, features).map(drop))
}

/// As [`validate_wgsl`], and then writes SPIR-V, HLSL and MSL, with each override at its default. Metal has
/// no 64-bit floats, so a shader that needs those is not written as MSL.
pub fn write_natively(text: &str, features: &[&str]) -> Result<()> {
    panics::catch(|| {
        let shader = Shader::on_device(text, features)?.specialized(&[])?;
        shader.to_spirv()?;
        shader.to_hlsl().context("naga's HLSL writer")?;
        if features.contains(&"shader-f64") {
            return Ok(());
        }
        shader.to_msl().context("naga's MSL writer")
    })
}

/// wgpu's features for the names in a report.
pub(crate) fn wgpu_features(names: &[impl AsRef<str>]) -> Result<wgpu::Features> {
    let feature = |name: &str| match name {
        "texture-formats-tier1" | "texture-formats-tier2" => {
            Ok(wgpu::Features::TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES
                | wgpu::Features::TEXTURE_FORMAT_16BIT_NORM)
        }
        _ => (name.parse().ok())
            .or_else(|| format!("wgpu-{name}").parse().ok())
            .with_context(|| format!("wgpu has no feature {name}")),
    };
    (names.iter()).try_fold(wgpu::Features::empty(), |all, it| {
        Ok(all | feature(it.as_ref())?)
    })
}

fn parse_wgsl(text: &str) -> Result<Module> {
    front::wgsl::parse_str(text).map_err(|error| anyhow!("{}", error.emit_to_string(text)))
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
        Self::new(parse_wgsl(text)?)
    }

    fn on_device(text: &str, features: &[&str]) -> Result<Self> {
        let (module, features) = (parse_wgsl(text)?, wgpu_features(features)?);
        let downlevel = wgpu::DownlevelFlags::all();
        let info = wgpu_naga_bridge::create_validator(features, downlevel, ValidationFlags::all())
            .validate(&module)
            .map_err(|error| anyhow!("naga's validator: {}", error.emit_to_string(text)))?;
        Ok(Self { module, info })
    }

    fn specialized(&self, values: &[(u32, f64)]) -> Result<Self> {
        let is_declared = |id| (self.module.overrides.iter()).any(|it| it.1.id == Some(id as u16));
        let values = values.iter().filter(|it| is_declared(it.0));
        let values = values.map(|(id, value)| (id.to_string(), *value)).collect();
        let (module, info) =
            back::pipeline_constants::process_overrides(&self.module, &self.info, None, &values)?;
        Ok(Self {
            module: module.into_owned(),
            info: info.into_owned(),
        })
    }

    fn to_hlsl(&self) -> Result<()> {
        let options = back::hlsl::Options {
            shader_model: back::hlsl::ShaderModel::V6_6,
            immediates_target: Some(Default::default()),
            ..Default::default()
        };
        let (mut text, pipeline) = (String::new(), Default::default());
        let mut writer = back::hlsl::Writer::new(&mut text, &options, &pipeline);
        let written = writer.write(&self.module, &self.info, None)?;
        for name in written.entry_point_names {
            name?;
        }
        Ok(())
    }

    fn to_msl(&self) -> Result<()> {
        let options = back::msl::Options {
            lang_version: (3, 2),
            ..Default::default()
        };
        let (_, written) =
            back::msl::write_string(&self.module, &self.info, &options, &Default::default())?;
        for name in written.entry_point_names {
            name?;
        }
        Ok(())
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
