//! The library decodes every instruction and enumerant as Khronos' JSON grammars describe it. This
//! shares no code with the generator of the library's tables.

use serde_json::Value;
use spirv_nest::{Module, Opcode};

/// Where `.ci/run` installs them.
const GRAMMARS: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../../target/headers/include/spirv/unified1"
);

fn grammar(name: &str) -> Value {
    let path = format!("{GRAMMARS}/{name}.grammar.json");
    let text = std::fs::read_to_string(&path).expect("`.ci/run` installs spirv-headers");
    serde_json::from_str(&text).unwrap()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn number(value: &Value) -> u32 {
    match value.as_str() {
        Some(digits) if digits.starts_with("0x") => u32::from_str_radix(&digits[2..], 16).unwrap(),
        Some(digits) => digits.parse().unwrap(),
        None => value.as_u64().unwrap() as u32,
    }
}

/// The words of some operands, and the kind and the name that each must be decoded with.
#[derive(Default)]
struct Sample {
    words: Vec<u32>,
    expected: Vec<(String, Option<String>)>,
}

impl Sample {
    /// Adds each optional operand too, and two of each list. An enumerant is the `choice`-th of its kind.
    fn add_all(&mut self, kinds: &[&Value], operands: &Value, choice: usize) {
        for operand in list(operands) {
            let count = if operand["quantifier"] == "*" { 2 } else { 1 };
            (0..count).for_each(|_| self.add(kinds, text(&operand["kind"]), choice));
        }
    }

    fn add(&mut self, kinds: &[&Value], name: &str, choice: usize) {
        let kind = kinds.iter().find(|it| it["kind"] == name).unwrap();
        let enumerants = list(&kind["enumerants"]);
        match (text(&kind["category"]), name) {
            (_, "IdResultType" | "IdResult") => self.words.push(50),
            ("Composite", _) => list(&kind["bases"])
                .iter()
                .for_each(|it| self.add(kinds, text(it), choice)),
            (_, "LiteralString") => self.push(&[0x6162_6364, 0x65], name, None),
            _ if enumerants.is_empty() => self.push(&[7], name, None),
            _ => {
                let enumerant = &enumerants[choice % enumerants.len()];
                let is_none = list(&enumerant["aliases"]).contains(&"None".into());
                let spelling = if is_none {
                    "None"
                } else {
                    text(&enumerant["enumerant"])
                };
                self.push(&[number(&enumerant["value"])], name, Some(spelling));
                self.add_all(kinds, &enumerant["parameters"], choice);
            }
        }
    }

    fn push(&mut self, words: &[u32], kind: &str, name: Option<&str>) {
        self.words.extend(words);
        self.expected
            .push((kind.to_owned(), name.map(str::to_owned)));
    }

    /// Decodes it in a module that imports `set` as %1.
    #[track_caller]
    fn assert_decodes(&self, opcode: Opcode, set: &str) {
        let encode = |opcode: Opcode, operands: &[u32]| {
            [
                &[(operands.len() as u32 + 1) << 16 | u32::from(opcode.0)],
                operands,
            ]
            .concat()
        };
        let import = [&[1], &testkit::literal(set)[..]].concat();
        let words = [
            vec![0x0723_0203, 0x1_0600, 0, 100, 0],
            encode(Opcode::ExtInstImport, &import),
            encode(opcode, &self.words),
            encode(Opcode::FunctionEnd, &[]),
        ]
        .concat();
        let module = Module::from_words(&words).unwrap();
        let instruction = module.instructions().nth(1).unwrap();
        let found: Vec<_> = module.operands(instruction).map(Result::unwrap).collect();
        assert_eq!(
            found.len(),
            self.expected.len(),
            "{opcode} {:?}",
            self.words
        );
        for (operand, (kind, name)) in found.iter().zip(&self.expected) {
            assert_eq!(
                operand.kind().name().trim_start_matches("Old"),
                kind,
                "{opcode}"
            );
            if let Some(name) = name {
                assert_eq!(&operand.to_string(), name, "{opcode}");
            }
        }
    }
}

/// How many samples it takes to cover every enumerant of the kinds of `operands`.
fn choices(kinds: &[&Value], operands: &Value) -> usize {
    let is_used = |kind: &&&Value| list(operands).iter().any(|it| it["kind"] == kind["kind"]);
    let counts = kinds
        .iter()
        .filter(is_used)
        .map(|it| list(&it["enumerants"]).len());
    counts.max().unwrap_or(0).max(1)
}

#[test]
fn every_opcode_with_every_enumerant() {
    let core = grammar("spirv.core");
    let kinds: Vec<_> = list(&core["operand_kinds"]).iter().collect();
    let known = (0..=u16::MAX).filter(|&it| Opcode(it).name().is_some());
    assert_eq!(known.count(), list(&core["instructions"]).len());

    for instruction in list(&core["instructions"]) {
        let (opcode, operands) = (
            Opcode(number(&instruction["opcode"]) as u16),
            &instruction["operands"],
        );
        assert_eq!(opcode.to_string(), text(&instruction["opname"]));
        // The operands of these opcodes depend on other instructions, so they are compared with
        // spirv-dis instead.
        let dependent = [
            Opcode::ExtInst,
            Opcode::ExtInstWithForwardRefsKHR,
            Opcode::SpecConstantOp,
            Opcode::Switch,
        ];
        for choice in (0..choices(&kinds, operands)).filter(|_| !dependent.contains(&opcode)) {
            let mut sample = Sample::default();
            sample.add_all(&kinds, operands, choice);
            sample.assert_decodes(opcode, "unused");
        }
    }
}

#[test]
fn every_extended_instruction() {
    let core = grammar("spirv.core");
    for (import, file) in [
        ("GLSL.std.450", "glsl.std.450"),
        ("OpenCL.std", "opencl.std.100"),
        ("DebugInfo", "debuginfo"),
        ("OpenCL.DebugInfo.100", "opencl.debuginfo.100"),
        (
            "NonSemantic.Shader.DebugInfo.100",
            "nonsemantic.shader.debuginfo.100",
        ),
        ("NonSemantic.DebugPrintf", "nonsemantic.debugprintf"),
        (
            "NonSemantic.ClspvReflection.6",
            "nonsemantic.clspvreflection",
        ),
        ("SPV_AMD_shader_ballot", "spv-amd-shader-ballot"),
        (
            "SPV_AMD_shader_trinary_minmax",
            "spv-amd-shader-trinary-minmax",
        ),
        ("TOSA.001000.1", "tosa.001000.1"),
    ] {
        let set = grammar(&format!("extinst.{file}"));
        let kinds: Vec<_> = list(&set["operand_kinds"])
            .iter()
            .chain(list(&core["operand_kinds"]))
            .collect();
        for instruction in list(&set["instructions"]) {
            for choice in 0..choices(&kinds, &instruction["operands"]) {
                let mut sample = Sample {
                    words: vec![50, 51],
                    ..Sample::default()
                };
                sample.push(&[1], "IdRef", None);
                let name = Some(text(&instruction["opname"]));
                sample.push(
                    &[number(&instruction["opcode"])],
                    "LiteralExtInstInteger",
                    name,
                );
                sample.add_all(&kinds, &instruction["operands"], choice);
                sample.assert_decodes(Opcode::ExtInst, import);
            }
        }
    }
}
