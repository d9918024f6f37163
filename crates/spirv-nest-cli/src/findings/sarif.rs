//! SARIF 2.1.0, the OASIS format for the results of static analysis.

use std::collections::BTreeMap;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde_json::{Value, json};
use spirv_nest::analysis::Cause;
use spirv_nest::{Finding, SourceLine};

use super::groups::group;
use super::{File, Run};

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

/// The characters that cannot stand in the path of a URI.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_')
    .remove(b'~');

/// Has a result for each source line with a finding, or for each instruction where the lines are not known.
/// Accepted findings are left out, since not every site hides a suppressed result.
pub(super) fn log(run: &Run) -> Value {
    let (mut rules, mut results) = (BTreeMap::new(), Vec::new());
    for group in group(run.files.iter().map(|it| &it.items[..])) {
        for finding in group.items.iter().map(|it| &it.finding) {
            let id = finding.rule().name();
            rules
                .entry(id)
                .or_insert_with(|| json!({ "id": id, "help": message(finding.help()) }));
            results.push(result(finding, &run.files[group.module]));
        }
    }
    let notifications: Vec<_> = run.files.iter().flat_map(notifications).collect();
    json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": "spirv-nest",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": Vec::from_iter(rules.into_values()),
            }},
            "invocations": [{
                "executionSuccessful": run.files.iter().all(|it| it.error.is_none()),
                "toolExecutionNotifications": notifications,
            }],
            "results": results,
        }],
    })
}

fn notifications(file: &File) -> impl Iterator<Item = Value> {
    let errors = file.error.iter().map(|it| ("error", it));
    (errors.chain(file.unsearched.iter().map(|it| ("warning", it)))).map(|(level, text)| {
        json!({
            "level": level,
            "message": message(text),
            "locations": [{ "physicalLocation": { "artifactLocation": module(file) } }],
        })
    })
}

fn result(finding: &Finding, file: &File) -> Value {
    let place = location(file, finding.offset(), finding.source_line());
    let mut result = json!({
        "ruleId": finding.rule().name(),
        "level": finding.severity().to_string(),
        "message": message(finding.message()),
        "analysisTarget": module(file),
        "locations": [{ "physicalLocation": place }],
    });
    if let Some(fingerprint) = finding.fingerprint() {
        result["partialFingerprints"] = json!({ "spirvNest/v1": fingerprint.to_string() });
    }
    if !finding.causes().is_empty() {
        let step = |place, text| json!({ "location": { "physicalLocation": place, "message": message(text) } });
        let cause = |it: &'_ Cause| {
            step(
                location(file, it.offset(), it.source_line()),
                it.message().to_owned(),
            )
        };
        // A SARIF code flow is in the order of execution, but the causes lead backwards from the finding.
        let causes = finding.causes().iter().rev();
        let mut steps: Vec<_> = causes
            .clone()
            .filter(|it| !it.is_effect())
            .map(cause)
            .collect();
        steps.push(step(place, finding.message().to_owned()));
        steps.extend(causes.filter(|it| it.is_effect()).map(cause));
        result["codeFlows"] = json!([{ "threadFlows": [{ "locations": steps }] }]);
    }
    result
}

/// The source line, or else the bytes of the instruction's first word.
fn location(file: &File, offset: usize, line: Option<SourceLine<'_>>) -> Value {
    match line.filter(|it| !it.file().is_empty() && it.line() > 0) {
        Some(line) => json!({
            "artifactLocation": { "uri": uri(line.file().as_bytes()) },
            "region": { "startLine": line.line() },
        }),
        None => json!({
            "artifactLocation": module(file),
            "region": { "byteOffset": 4 * offset, "byteLength": 4 },
        }),
    }
}

fn module(file: &File) -> Value {
    json!({ "uri": uri(file.input.path.as_os_str().as_encoded_bytes()) })
}

/// A path as a URI reference. Windows paths are handled on every system, since the module may have been built
/// there.
fn uri(path: &[u8]) -> String {
    let path: Vec<u8> = path
        .iter()
        .map(|&it| if it == b'\\' { b'/' } else { it })
        .collect();
    let encode = |path| percent_encode(path, RESERVED);
    match &path[..] {
        [drive, b':', rest @ ..] if drive.is_ascii_alphabetic() && rest.starts_with(b"/") => {
            format!("file:///{}:{}", char::from(*drive), encode(rest))
        }
        [b'/', b'/', ..] => format!("file:{}", encode(&path)),
        [b'/', ..] => format!("file://{}", encode(&path)),
        [b'.', b'/', relative @ ..] | relative => encode(relative).to_string(),
    }
}

/// A SARIF message. In SARIF, braces mark placeholders and `[text](target)` is a link, so this escapes the
/// braces and breaks up links. Names from a module then stay plain text.
fn message(text: impl AsRef<str>) -> Value {
    let text = text.as_ref().replace('{', "{{").replace('}', "}}");
    json!({ "text": text.replace("](", "] (") })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_path_becomes_a_uri() {
        for (path, expected) in [
            ("./my shaders/é#1.frag", "my%20shaders/%C3%A9%231.frag"),
            ("a:b.frag", "a%3Ab.frag"),
            ("/src/a.frag", "file:///src/a.frag"),
            (r"C:\src\a.hlsl", "file:///C:/src/a.hlsl"),
            (r"\\server\share\a.hlsl", "file://server/share/a.hlsl"),
        ] {
            assert_eq!(uri(path.as_bytes()), expected);
        }
    }

    #[test]
    fn a_name_is_no_link_and_no_placeholder() {
        assert_eq!(message("[a](b) {0}")["text"], "[a] (b) {{0}}");
    }
}
