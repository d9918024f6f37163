//! The JSON view.

use serde_json::{Value, json};

use crate::support::{case, pipe};

fn module(name: &str) -> Value {
    pipe("show - --format json", &case(name)).exits(0).json()
}

fn name<'j>(module: &'j Value, id: &Value) -> &'j str {
    module["names"][id.to_string()].as_str().unwrap()
}

fn column(array: &Value, key: &str) -> Value {
    array
        .as_array()
        .unwrap()
        .iter()
        .map(|item| item[key].clone())
        .collect()
}

#[test]
fn a_loop_has_its_regions_and_the_values_that_cross_them() {
    let module = module("body-value-in-continue");
    assert_eq!(module["format"], 1);
    let body = &module["functions"][0]["body"];
    assert_eq!(column(body, "kind"), json!(["block", "loop", "block"]));
    let (entry, the_loop, done) = (&body[0], &body[1], &body[2]);
    let (header, latch) = (&the_loop["body"][0], &the_loop["continuing"][0]);
    assert_eq!(the_loop["merge"], done["label"]);
    assert_eq!(the_loop["continue"], latch["label"]);
    assert_eq!(latch["edges"][0]["kind"], "repeat");
    assert_eq!(latch["edges"][0]["construct"], header["label"]);
    assert_eq!(entry["edges"][0]["to"], header["label"]);
    let count = |array: &Value| array.as_array().unwrap().len();
    assert_eq!(count(&entry["edges"][0]["args"]), count(&header["params"]));
    assert_eq!(the_loop["crossing"], json!([20]));
    assert_eq!(the_loop["escapes"], json!([22]));
}

#[test]
fn wide_literals_are_strings_and_the_default_comes_first() {
    let module = module("wide-selector");
    let switch = &module["functions"][0]["body"][0];
    assert_eq!(
        column(&switch["header"]["edges"], "case"),
        json!([null, "1", "4294967297", "8589934592", "12884901889"])
    );
    assert_eq!(switch["guards"][0]["default"], true);
    assert_eq!(
        switch["guards"][2]["cases"],
        json!(["4294967297", "8589934592"])
    );
    assert_eq!(name(&module, &switch["arms"][2][0]["label"]), "high");
}

#[test]
fn an_argument_can_be_looked_up_among_the_globals() {
    let module = module("wide-selector");
    let argument = &module["functions"][0]["body"][0]["arms"][0][0]["edges"][0]["args"][0];
    let mut globals = module["globals"].as_array().unwrap().iter();
    let constant = globals
        .find(|global| global["result"] == *argument)
        .unwrap();
    assert_eq!(
        [&constant["op"], &constant["operands"]],
        [&json!("Constant"), &json!([9])]
    );
}

#[test]
fn a_function_without_a_tree_has_an_error_and_only_detached_blocks() {
    let function = &module("irreducible-two-entries")["functions"][0];
    assert!(function["body"].is_null());
    assert!(function["error"].as_str().unwrap().contains("the edge"));
    assert_eq!(
        column(&function["detached"][0]["edges"], "kind"),
        json!([null, null])
    );
}

#[test]
fn every_fixture_gives_each_of_its_blocks_once() {
    for path in testkit::spv_files(testkit::fixture_path("")) {
        let bytes = std::fs::read(&path).unwrap();
        let run = pipe("show - --format json", &bytes).exits(0);
        assert_eq!(run.json()["format"], 1);
        let module = testkit::raw::Module::parse(&testkit::to_words(&bytes)).unwrap();
        for block in module
            .functions
            .iter()
            .flat_map(|function| &function.blocks)
        {
            let key = format!("\"label\":{},", block.label);
            assert_eq!(run.text().matches(&key).count(), 1, "{}", path.display());
        }
    }
}

#[test]
fn the_interface_of_a_module_is_listed() {
    let bytes = testkit::fixture("shaders/reduce.spv");
    let module = pipe("show - --format json", &bytes).exits(0).json();
    assert_eq!(module["capabilities"][0], "Shader");
    assert_eq!(module["extensions"], json!(["SPV_KHR_non_semantic_info"]));
    let entry = &module["entry_points"][0];
    assert_eq!([&entry["model"], &entry["name"]], ["GLCompute", "main"]);
    assert_eq!(entry["function"], module["functions"][0]["id"]);
    assert_eq!(
        name(&module, &entry["interface"][0]),
        "gl_LocalInvocationIndex"
    );
    let mode = json!({"name": "LocalSize", "operands": [64, 1, 1], "text": "LocalSize 64 1 1"});
    assert_eq!(entry["modes"], json!([mode]));

    let decorations = module["decorations"].as_array().unwrap();
    let first = |name: &str| decorations.iter().find(|it| it["name"] == name).unwrap();
    assert_eq!(name(&module, &first("Binding")["target"]), "data");
    assert_eq!(
        [&first("Binding")["member"], &first("Binding")["operands"]],
        [&json!(null), &json!([0])]
    );
    assert_eq!(first("Offset")["member"], 0);
    assert_eq!(first("BuiltIn")["text"], "BuiltIn LocalInvocationIndex");
}

#[test]
fn the_ids_of_an_instruction_are_null_if_it_is_unknown() {
    let text = |name| pipe("show - --format json", &case(name)).text().to_owned();
    assert_eq!(text("unknown-opcode").matches("\"ids\":null").count(), 1);

    let header = &module("wide-selector")["functions"][0]["body"][0]["header"];
    let mut expected = vec![header["condition"].clone()];
    expected.extend(column(&header["edges"], "to").as_array().unwrap().clone());
    assert_eq!(header["terminator"]["ids"], json!(expected));
}
