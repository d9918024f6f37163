use serde_json::json;
use testkit::fixture;

use crate::support::{Folder, pipe};

#[test]
fn specialize_takes_values_by_their_type() {
    let module = fixture("cases/constant-through-variables.spv");
    (pipe("specialize - --constant 7=0 8=true -o -", &module).exits(0))
        .says("fixed 1 constant, and folded 2 conditions")
        .says("no specialization constant 8");
    pipe("specialize - --constant 7=1.5 -o -", &module)
        .exits(1)
        .says("it is an integer from 0");
    pipe("specialize - --constant 7 -o -", &module)
        .exits(2)
        .says("SPEC_ID=VALUE");
}

#[test]
fn a_constant_can_be_given_by_name() {
    let folder = Folder::new();
    folder.write("in/a.spv", &fixture("values/freeze-some.spv"));
    folder.write("in/b.spv", &fixture("values/half.spv"));
    let run = |arguments: &str| folder.run(&format!("specialize {arguments}"));
    (run("in/a.spv --constant BIASED=FALSE SCALE=4u -o o").exits(0)).prints("fixed 2 constants");
    (run("in/a.spv --constant SCAL=4 -o o").exits(1))
        .says(r#"named "SCAL"; it has ["BIASED", "SCALE"]"#);
    (run("in/a.spv --constant SCALE=4 1=5 -o o").exits(1)).says("set twice");
    (run("in --constant SCALE=4 -o out").exits(0)).says(r#"named "SCALE""#);
    (run("in --constant SCAL=4 -o out").exits(1)).says("none of the modules has");
    (run("in/b.spv --constant H=70000 -o o").exits(1)).says("does not fit");
}

#[test]
fn show_gives_the_workgroup_size_that_applies() {
    // The size is a `WorkgroupSize` constant in the first, and a `LocalSizeId` mode in the second.
    for (name, spec_id) in [("workgroup-size", 0), ("zero-size-id", 1)] {
        let folder = Folder::new();
        folder.write("open", &fixture(&format!("values/{name}.spv")));
        folder
            .run(&format!("specialize open --constant {spec_id}=64 -o fixed"))
            .exits(0);
        let show = |arguments: &str| folder.run(&format!("show {arguments}")).exits(0);
        show("open").prints(&format!("[LocalSize %spec{spec_id}"));
        show("fixed").prints("[LocalSize 64 1 1]");
        show("fixed --format html").prints(">64<");
        let [open, fixed] = ["open", "fixed"]
            .map(|it| show(&format!("{it} --format json")).json()["entry_points"][0].clone());
        assert_eq!(open["workgroup_size"], json!([1, 1, 1]));
        assert!(open["workgroup_size_constants"][0].is_u64());
        assert_eq!(fixed["workgroup_size"], json!([64, 1, 1]));
        assert_eq!(fixed["workgroup_size_constants"], json!([null, null, null]));
    }
}
