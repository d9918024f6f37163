//! The shaders of `fixtures/wgsl`, each of which a translator to WGSL is likely to get wrong.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use conformance::naga;
use conformance::routes::{Outcome, Route, Runners, Translation};
use conformance::stage::{self, Answer, Api, Inputs, Scene, Server};
use spirv::{Decoration, Op};
use spirv_nest::Module;
use spirv_nest_passes::{Resource, WgslOptions, link_to_wgsl};
use testkit::{fixture_path, fixture_words, raw, spv_files};

const BINARY: &str = env!("CARGO_BIN_EXE_conformance");

fn module(name: &str) -> Module<'static> {
    let words = fixture_words(&format!("wgsl/{name}.spv"));
    Module::from_words(&words).unwrap().into_owned()
}

/// The words of the buffer before and after a run, if the source states them.
fn promise(path: &Path) -> Option<[Vec<u32>; 2]> {
    let mut sources = ["comp", "spvasm"].into_iter();
    let text = sources.find_map(|it| fs::read_to_string(path.with_extension(it)).ok())?;
    let (_, line) = text.lines().find_map(|it| it.split_once(" Buffer: "))?;
    let (before, after) = line.split_once(" becomes ")?;
    Some([before, after].map(|list| list.split(' ').map(|it| it.parse().unwrap()).collect()))
}

/// Runs a translation, and compares it with the promise of its source, or else with the original.
fn check_run(
    runners: &mut Runners,
    path: &Path,
    route: Route,
    translation: &Translation,
) -> Result<()> {
    let module = module(&path.file_stem().unwrap().to_string_lossy());
    let promise = promise(path);
    for entry_point in 0..module.entry_points().count() {
        let mut inputs = Inputs {
            entry_point,
            ..Inputs::default()
        };
        if let Some([before, _]) = &promise {
            let mut words = before.clone();
            words.resize(words.len().next_multiple_of(4), 0);
            inputs.buffers.insert((0, 0), words);
        }
        let scene = Scene::new(&module, &inputs, &runners.compilers)?;
        let Outcome::Ran(found) = runners.run(route, translation, &scene, &inputs)? else {
            bail!("the device lacks a feature");
        };
        match &promise {
            Some([_, after]) => ensure!(found.starts_with(after), "{found:?} is not {after:?}"),
            None => stage::compare(&runners.run_original(&scene)?, &found)?,
        }
    }
    Ok(())
}

/// Checks properties of the translation that a run on lavapipe cannot show. For `legalize`, it checks naga's
/// translation of the result.
fn check_meaning(name: &str, route: Route, translation: &Translation) -> Result<()> {
    let (text, bindings) = match translation {
        Translation::Wgsl(it) => (it.source.clone(), &it.bindings),
        Translation::Legalized(it) => (naga::to_wgsl(&it.module.to_words())?, &it.bindings),
        Translation::Refused(_) => return Ok(()),
    };
    let has = |part: &str| text.contains(part);
    let is_right = match name {
        "centroid" => has("centroid)"),
        "sample" | "unused-sample-input" => has("sample)"),
        "unused-sample-id" => has("sample_index"),
        "fetch-level-1d" => !has("texture_1d"),
        "large-private" => route != Route::Dawn,
        "cas" => has(".exchanged"),
        "coherent-member" => has("atomicLoad") || has("@coherent") && has("@volatile"),
        "early-tests" => route != Route::Dawn && has("@early_depth_test(force)"),
        "atomic-release" | "coherent-flag" | "ms-store" | "precise-kahan" => false,
        "subgroup-barrier" => {
            text.matches("workgroupBarrier").count() == 1 && has("subgroupBarrier")
        }
        "barrier-subgroup-memory" | "exec-barrier" => {
            has("workgroupBarrier") || has("storageBarrier")
        }
        "memory-barrier-loop" => text.matches("workgroupBarrier").count() == 1,
        "stripped-ubo" => has("var<uniform>"),
        "same-spec-id" => {
            !has("override") || !has("@workgroup_size(4") && !has("@workgroup_size(1")
        }
        "in-bounds-chain" => {
            let comparing = Resource::Sampler {
                is_comparison: true,
            };
            bindings.iter().any(|it| it.resource == comparing)
        }
        _ => true,
    };
    ensure!(is_right, "it has lost its meaning:\n{text}");
    match translation {
        Translation::Wgsl(it) if route == Route::Wgpu => naga::write_natively(&text, &it.features),
        _ => Ok(()),
    }
}

#[test]
fn each_is_right_or_refused_by_name() {
    let mut runners = Runners::new(BINARY.as_ref()).unwrap();
    let paths = spv_files(fixture_path("wgsl"));
    let (mut translated, mut faults) = (0, Vec::new());
    for path in &paths {
        let name = path.file_stem().unwrap().to_string_lossy();
        let mut is_translated = false;
        for route in Route::ALL {
            let outcome =
                (route.translate(&module(&name), &Inputs::default(), &[])).and_then(|it| {
                    if let Translation::Refused(cause) = &it {
                        println!("{name} {route}: refused: {cause}");
                        return Ok(());
                    }
                    is_translated |= route <= Route::Wgpu;
                    check_meaning(&name, route, &it)?;
                    // lavapipe takes minutes to compile an array that large.
                    if name == "large-private" {
                        return Ok(());
                    }
                    check_run(&mut runners, path, route, &it)
                });
            faults.extend(
                outcome
                    .err()
                    .map(|error| format!("{name} {route}: {error:#}")),
            );
        }
        translated += usize::from(is_translated);
    }
    println!("to_wgsl translates {translated} of {}", paths.len());
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(paths.len() >= 72 && 6 * translated >= 5 * paths.len());
}

#[test]
fn linked_stages_make_a_pipeline() -> Result<()> {
    let mut dawn = Server::new(Api::DawnWithoutGpu, BINARY.as_ref());
    for names in [
        ["stages-v", "stages-f"],
        ["link", "link-unread"],
        ["link", "link-flat"],
        ["link", "link-narrow"],
    ] {
        let stages = link_to_wgsl(&names.map(module).each_ref(), &WgslOptions::default())?;
        let answer = dawn.load(&[&stages[0], &stages[1]]).context(names[1])?;
        ensure!(matches!(answer, Answer::Done(())));
    }
    Ok(())
}

#[test]
fn stages_that_disagree_make_no_pipeline() -> Result<()> {
    let [vertex, fragment] = ["link", "link-flat"]
        .map(|it| spirv_nest_passes::to_wgsl(&module(it), &WgslOptions::default()));
    let mut dawn = Server::new(Api::DawnWithoutGpu, BINARY.as_ref());
    let error = dawn
        .load(&[&vertex?, &fragment?])
        .err()
        .context("Dawn takes them")?;
    ensure!(error.to_string().contains("interpolation"), error);
    Ok(())
}

/// For each stage, moves a member by 16 bytes in the module that is translated, but not in the original. The
/// comparison must notice.
#[test]
fn a_planted_wrong_offset_is_caught() -> Result<()> {
    let mut runners = Runners::new(BINARY.as_ref())?;
    for (stage, code) in [
        (
            "comp",
            "layout(binding = 1) buffer Out { vec4 o; }; void main() { o = a + b; }",
        ),
        (
            "frag",
            "layout(location = 0) out vec4 o; void main() { o = a + b; }",
        ),
        (
            "vert",
            "layout(location = 0) out vec4 o; void main() { o = b; gl_Position = vec4(a.xyz, 1); }",
        ),
        ("vert", "void main() { gl_Position = vec4(b.xy, a.z, 1); }"),
    ] {
        let block =
            "layout(binding = 0) uniform In { vec4 a; vec4 b; layout(offset = 48) vec4 c; };";
        let bytes =
            (runners.compilers).glslang(&format!("#version 450\n{block}{code}"), &["-S", stage])?;
        let words = testkit::to_words(&bytes);
        let planted = testkit::damage::edit(&words, |module| {
            let offset = [1, Decoration::Offset as u32, 16];
            let is_b =
                |it: &&mut raw::Inst| it.op() == Op::MemberDecorate && it.args[1..] == offset;
            module.globals.iter_mut().find(is_b).unwrap().args[3] = 32;
        });
        let inputs = Inputs::default();
        let scene = Scene::new(&Module::from_words(&words)?, &inputs, &runners.compilers)?;
        let expected = runners.run_original(&scene)?;
        for route in Route::ALL {
            for (words, is_right) in [(&words, true), (&planted, false)] {
                let translation = route.translate(&Module::from_words(words)?, &inputs, &[])?;
                let Outcome::Ran(found) = runners.run(route, &translation, &scene, &inputs)? else {
                    bail!("{stage} {route}: it has not run");
                };
                assert_eq!(
                    stage::compare(&expected, &found).is_ok(),
                    is_right,
                    "{stage} {route}"
                );
            }
        }
    }
    Ok(())
}
