//! The steps of `cargo xtask npm` that need large libraries. They are a separate program, so that the other
//! tasks do not have to build those libraries.

mod arrange;

use std::fs;

use anyhow::{Result, bail};
use wasm_bindgen_cli_support::Bindgen;

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    match &arguments[..] {
        // Writes `bindings.js` and `bindings_bg.wasm`. The `wasm-bindgen` program would do the same, but it must
        // have the exact version of the library in `Cargo.lock`, and takes minutes to install.
        [step, wasm, folder] if step == "bind" => Bindgen::new()
            .input_path(wasm)
            .out_name("bindings")
            .web(true)?
            .omit_default_module_path(true)
            .reset_state_function(true)
            .generate(folder),
        [step, wasm, output] if step == "arrange" => {
            Ok(fs::write(output, arrange::for_gzip(&fs::read(wasm)?)?)?)
        }
        _ => bail!("usage: bindgen-js bind WASM FOLDER, or bindgen-js arrange WASM OUTPUT"),
    }
}
