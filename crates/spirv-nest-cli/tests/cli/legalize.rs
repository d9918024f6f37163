//! `legalize`. The crate `conformance` has a shader for each fix.

use serde_json::{Value, json};
use testkit::fixture;

use crate::support::Folder;

#[test]
fn the_report_has_every_binding_and_change() {
    let folder = Folder::new();
    folder.write("in.spv", &fixture("wgpu/textured.spv"));
    folder
        .run("legalize in.spv --for wgpu -o out.spv --report r.json")
        .exits(0)
        .prints("its sampler is at binding 500");
    let report: Value = serde_json::from_slice(&folder.read("r.json")).unwrap();
    let file = &report["files"][0];
    assert_eq!(file["bindings"][0]["dimension"], "2d");
    let sampler = json!({
        "set": 0, "binding": 500, "original_binding": 0, "name": "albedo_sampler", "kind": "sampler",
        "comparison": false, "count": null, "descriptor_type": "sampler", "used": true,
    });
    for (key, value) in sampler.as_object().unwrap() {
        assert_eq!(file["bindings"][2].get(key), Some(value), "{key}");
    }
    assert_eq!(file["bindings"][1]["size"], 16);
    assert_eq!(
        file["entry_points"][0]["samplings"][0]["sampler"]["binding"],
        500
    );
    assert_eq!(file["changes"][0]["kind"], "split-sampler");
    folder
        .run("legalize out.spv --for wgpu -o again.spv")
        .succeeds_quietly();
    assert!(folder.read("out.spv") == folder.read("again.spv"));
}

#[test]
fn an_obstacle_leaves_nothing_written() {
    let folder = Folder::new();
    folder.write("in.spv", &fixture("wgpu/textured.spv"));
    (folder.run("legalize in.spv --for wgpu -o out.spv --report r.json --sampler-offset 1").exits(1))
        .says("textured.frag:11: the sampler `albedo_sampler` from binding 0 and the buffer `Material` collide");
    assert!(!folder.path("out.spv").exists());
    let report: Value = serde_json::from_slice(&folder.read("r.json")).unwrap();
    assert_eq!(report, json!({"format": 1, "files": []}));
    folder
        .run("legalize in.spv --for wgpu -o out.spv --report ./in.spv")
        .exits(2)
        .says("a file of its own");
    folder
        .run("legalize in.spv --for wgpu -o out.spv --assume luck")
        .exits(2)
        .says("no-points");
}
