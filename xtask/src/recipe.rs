//! Builds a fixture's modules from its source. Comments in the source control the build; `fixtures/README.md`
//! lists them.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use xshell::{Cmd, Shell, TempDir, cmd};

/// The programs that build the fixtures. Each has the text that its `--version` must contain, since other
/// versions produce other bytes, and the package to install.
const PROGRAMS: [(&str, &str, &str); 3] = [
    ("spirv-as", "2026.4", "conda-forge's spirv-tools 2026.4"),
    ("glslang", "16.6.0", "conda-forge's glslang 16.6.0"),
    ("clang-22", "version 22.", "Debian's clang-22"),
];

pub(crate) fn require_programs(sh: &Shell) -> Result<()> {
    for (program, version, package) in PROGRAMS {
        let found = cmd!(sh, "{program} --version")
            .read()
            .with_context(|| format!("install {package}"))?;
        ensure!(
            found.contains(version),
            "{program} is another version: install {package}"
        );
    }
    Ok(())
}

/// A module, and the name of its file.
pub(crate) struct Module {
    pub(crate) name: String,
    pub(crate) bytes: Vec<u8>,
}

/// A fixture's source, copied with its includes to a temporary folder, where it is compiled. Debug
/// information records the compiler's command line, so that must not contain a path which differs between
/// runs or machines.
pub(crate) struct Source {
    sh: Shell,
    name: String,
    text: String,
    _folder: TempDir,
}

impl Source {
    pub(crate) fn read(sh: &Shell, path: &Path) -> Result<Self> {
        let name = path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        let text = sh.read_file(path)?;
        let sh = sh.clone();
        let folder = sh.create_temp_dir()?;
        for line in text.lines() {
            if let Some(include) = line.strip_prefix("#include ") {
                sh.copy_file(
                    path.with_file_name(include.trim_matches('"')),
                    folder.path(),
                )?;
            }
        }
        sh.change_dir(folder.path());
        sh.write_file(&name, &text)?;
        Ok(Self {
            sh,
            name,
            text,
            _folder: folder,
        })
    }

    /// Builds and validates the source's modules. There is also an optimized one if `optimize` is set, or if
    /// the source has an `Optimized:` comment.
    pub(crate) fn build(&self, optimize: bool) -> Result<Vec<Module>> {
        let (stem, kind) = self
            .name
            .split_once('.')
            .context("the name has no extension")?;
        let mut variants = match kind {
            "spvasm" => vec![("spv", self.assemble()?)],
            "comp" | "frag" | "vert" | "rgen" | "rahit" => vec![("spv", self.compile_shader(&[])?)],
            "comp.hlsl" | "frag.hlsl" => vec![("spv", self.compile_shader(&["-D", "-e", "main"])?)],
            "cl" => vec![
                ("O0.spv", self.compile_kernel("-O0")?),
                ("O2.spv", self.compile_kernel("-O2")?),
            ],
            _ => bail!("nothing builds a .{kind} file"),
        };
        if optimize || self.comment("Optimized").is_some() {
            let optimizer = cmd!(self.sh, "spirv-opt -O -").stdin(&variants[0].1);
            variants.push(("opt.spv", self.output_of(optimizer)?));
        }
        variants
            .into_iter()
            .map(|(extension, mut bytes)| {
                self.validate(&bytes)?;
                // Swap the bytes only after validation, since `spirv-val` misreads the strings of a
                // big-endian module.
                if self.comment("Bytes").is_some() {
                    bytes.chunks_mut(4).for_each(<[u8]>::reverse);
                }
                Ok(Module {
                    name: format!("{stem}.{extension}"),
                    bytes,
                })
            })
            .collect()
    }

    /// The text after `KEY:` in the first comment line that starts with it.
    fn comment(&self, key: &str) -> Option<&str> {
        self.text.lines().find_map(|line| {
            let comment = line.strip_prefix("; ").or(line.strip_prefix("// "))?;
            Some(comment.strip_prefix(key)?.strip_prefix(':')?.trim())
        })
    }

    fn assemble(&self) -> Result<Vec<u8>> {
        let Self { sh, name, .. } = self;
        let version = self.comment("Version").unwrap_or("1.3");
        let flags = self.comment("Flags").unwrap_or_default().split_whitespace();
        self.output_of(cmd!(
            sh,
            "spirv-as --target-env spv{version} {flags...} {name}"
        ))
    }

    fn compile_shader(&self, language: &[&str]) -> Result<Vec<u8>> {
        let Self { sh, name, .. } = self;
        let flags = self.comment("Flags").unwrap_or_default().split_whitespace();
        let bytes = self.output_of(cmd!(
            sh,
            "glslang --quiet --target-env vulkan1.1 {language...} {flags...} {name}"
        ))?;
        Ok(without_folder(bytes, &sh.current_dir().canonicalize()?))
    }

    fn compile_kernel(&self, level: &str) -> Result<Vec<u8>> {
        let Self { sh, name, .. } = self;
        self.output_of(cmd!(
            sh,
            "clang-22 --target=spirv64 -cl-std=CL2.0 {level} -c {name}"
        ))
    }

    fn output_of(&self, command: Cmd) -> Result<Vec<u8>> {
        command.args(["-o", "out.spv"]).quiet().run()?;
        Ok(self.sh.read_binary_file("out.spv")?)
    }

    fn validate(&self, bytes: &[u8]) -> Result<()> {
        let verdict = cmd!(self.sh, "spirv-val -")
            .stdin(bytes)
            .ignore_status()
            .output()?;
        match (verdict.status.success(), self.comment("Validity")) {
            (true, Some(claim)) => bail!("spirv-val accepts it, against its comment: {claim}"),
            (false, None) => bail!("spirv-val: {}", String::from_utf8_lossy(&verdict.stderr)),
            _ => Ok(()),
        }
    }
}

/// Replaces the `OpString` in which debug information records the compiler's working folder with ".", so that
/// the bytes are the same on every run.
fn without_folder(mut bytes: Vec<u8>, folder: &Path) -> Vec<u8> {
    let text = [folder.as_os_str().as_encoded_bytes(), b"\0"].concat();
    if let Some(start) = bytes.windows(text.len()).position(|it| it == text) {
        bytes.splice(start..start + text.len().next_multiple_of(4), *b".\0\0\0");
        // Update the instruction's word count, which is the high half of the word before the result id.
        bytes[start - 6..start - 4].copy_from_slice(&3_u16.to_le_bytes());
    }
    bytes
}
