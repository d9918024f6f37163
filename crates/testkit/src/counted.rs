//! Loops that count from a constant to a constant, many of them close to where integers wrap around.

use fastrand::Rng;
use fxhash::FxHashMap;
use spirv::Op;

use crate::assemble::example;
use crate::generate::Dice;
use crate::raw::{Inst, Module};

const COMPARISONS: [&str; 10] = [
    "ULessThan",
    "ULessThanEqual",
    "UGreaterThan",
    "UGreaterThanEqual",
    "SLessThan",
    "SLessThanEqual",
    "SGreaterThan",
    "SGreaterThanEqual",
    "INotEqual",
    "IEqual",
];

#[derive(Clone, Copy, Debug)]
pub struct Loop {
    start: u32,
    step: u32,
    limit: u32,
    comparison: &'static str,
    is_mirrored: bool,
    leaves_on_true: bool,
    subtracts: bool,
    is_in_variable: bool,
    tests_last: bool,
}

impl Loop {
    /// `for (uint i = 0; i < limit; i++)`
    pub fn up_to(limit: u32) -> Self {
        Self {
            start: 0,
            step: 1,
            limit,
            comparison: COMPARISONS[0],
            is_mirrored: false,
            leaves_on_true: false,
            subtracts: false,
            is_in_variable: true,
            tests_last: false,
        }
    }

    pub fn random(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let base: u32 = rng.pick(&[0, 0, 1 << 31]);
        let near = |rng: &mut Rng| base.wrapping_add_signed(rng.i32(-12..12));
        Self {
            start: near(&mut rng),
            limit: near(&mut rng),
            step: rng.pick(&[
                0,
                1,
                1,
                1,
                2,
                3,
                5,
                u32::MAX,
                u32::MAX - 2,
                1 << 30,
                (1 << 31) + 1,
            ]),
            comparison: rng.pick(&COMPARISONS),
            is_mirrored: rng.bool(),
            leaves_on_true: rng.bool(),
            subtracts: rng.bool(),
            is_in_variable: rng.bool(),
            tests_last: rng.bool(),
        }
    }

    /// Assembles a shader with this loop. Its third block is the loop's body.
    pub fn assemble(self) -> Vec<u32> {
        let Self {
            start,
            step,
            limit,
            comparison,
            ..
        } = self;
        let test = |value: &str, onward: &str| {
            let (operands, targets) = (format!("{value} %limit"), format!("{onward} %end"));
            let operands = if self.is_mirrored {
                format!("%limit {value}")
            } else {
                operands
            };
            let targets = if self.leaves_on_true {
                format!("%end {onward}")
            } else {
                targets
            };
            (
                format!("%test = Op{comparison} %bool {operands}"),
                format!("OpBranchConditional %test {targets}"),
            )
        };
        let jump = |target: &str| (String::new(), format!("OpBranch {target}"));
        let (first, last) = match self.tests_last {
            true => (jump("%body"), test("%next", "%head")),
            false => (test("%i", "%body"), jump("%head")),
        };
        let [set_up, read, write] = match self.is_in_variable {
            true => [
                "%v = OpVariable %pointer Function\nOpStore %v %start",
                "OpLoad %uint %v",
                "OpStore %v %next",
            ],
            false => ["", "OpPhi %uint %start %entry %next %latch", ""],
        };
        let advance = if self.subtracts { "OpISub" } else { "OpIAdd" };
        example(&format!(
            "%pointer = OpTypePointer Function %uint\n%start = OpConstant %uint {start}
             %step = OpConstant %uint {step}\n%limit = OpConstant %uint {limit}
             %entry = OpLabel\n{set_up}\nOpBranch %head
             %head = OpLabel\n%i = {read}\n{}\nOpLoopMerge %end %latch None\n{}
             %body = OpLabel\nOpBranch %latch
             %latch = OpLabel\n%next = {advance} %uint %i %step\n{write}\n{}\n{}
             %end = OpLabel\nOpReturn",
            first.0, first.1, last.0, last.1
        ))
    }
}

/// The headers of the loops that look as if they count from a constant to a constant, by their text alone:
/// a branch to the merge block compares a constant with a value that was set to one before the loop, and
/// to which a constant is added inside.
pub fn headers(module: &Module) -> Vec<u32> {
    let definitions: FxHashMap<u32, &Inst> = module.insts().map(|it| (it.id, it)).collect();
    let is = |id: u32, ops: &[Op]| {
        definitions
            .get(&id)
            .is_some_and(|it| ops.contains(&it.op()))
    };
    let is_constant = |id: u32| is(id, &[Op::Constant]);
    let is_step = |id: u32| {
        is(id, &[Op::IAdd, Op::ISub, Op::FAdd, Op::FSub]) && is_constant(definitions[&id].args[1])
    };
    let mut found = Vec::new();
    for function in &module.functions {
        for (index, header) in function.blocks.iter().enumerate() {
            let Some(merge) = header.merge().filter(|it| it.continue_target.is_some()) else {
                continue;
            };
            let inside = || {
                function.blocks[index..]
                    .iter()
                    .take_while(|it| it.label != merge.block)
            };
            let counts = |id: u32| {
                let value = definitions[&if is_step(id) {
                    definitions[&id].args[0]
                } else {
                    id
                }];
                let stored = |it: &Inst| {
                    (it.op() == Op::Store && it.args[0] == value.args[0]).then(|| it.args[1])
                };
                match value.op() {
                    Op::Phi => {
                        value.pairs().iter().any(|it| is_constant(it[0]))
                            && value.pairs().iter().any(|it| is_step(it[0]))
                    }
                    Op::Load => {
                        let before = function.blocks[..index]
                            .iter()
                            .flat_map(|it| &it.insts)
                            .filter_map(stored)
                            .next_back();
                        before.is_some_and(is_constant)
                            && inside()
                                .flat_map(|it| &it.insts)
                                .filter_map(stored)
                                .any(is_step)
                    }
                    _ => false,
                }
            };
            let exits = inside().filter(|it| {
                it.terminator().op() == Op::BranchConditional
                    && it.targets().any(|it| it == merge.block)
            });
            let mut tests = exits.map(|it| &definitions[&it.terminator().args[0]].args[..]);
            found.extend(
                tests
                    .any(|it| matches!(*it, [value, limit] if is_constant(limit) && counts(value)))
                    .then_some(header.label),
            );
        }
    }
    found
}

/// A compute shader in GLSL with counted loops, some of which tamper with their counters or exit
/// early. Every loop ends, since each pass through a body uses up fuel.
pub fn glsl(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let body = glsl_loop(&mut rng, 0) + &glsl_loop(&mut rng, 0);
    format!(
        "#version 450\nlayout(binding = 0) buffer Data {{ uint words[]; }};
         void bump(inout uint value) {{ value += words[0] & 1u; }}\nvoid main() {{ uint fuel = 0u;\n{body}}}"
    )
}

fn glsl_loop(rng: &mut Rng, depth: u32) -> String {
    let (i, start, limit) = (format!("i{depth}"), rng.u32(..9), rng.u32(..12));
    let statements = [
        "words[1]++;",
        "if (words[0] == I) break;",
        "if (words[0] > I) continue;",
        "if (words[0] > 3u) I++; else I += 1u;",
        "I += 2u;",
        "if (words[0] == 2u) I--;",
        "bump(I);",
        "if (I > 6u) break;",
    ];
    let mut body = String::from("if (fuel++ > 300u) return; ");
    for _ in 0..rng.below(3) {
        body += &if depth < 2 && rng.percent(25) {
            glsl_loop(rng, depth + 1)
        } else {
            rng.pick(&statements).replace('I', &i)
        };
    }
    let comparison = format!(
        "{i} {} {limit}u",
        rng.pick(&["<", "<", "<=", ">", ">=", "!="])
    );
    let test = rng
        .pick(&[
            "C",
            "C",
            "C && words[1] < 99u",
            "words[1] < 99u && C",
            "C || words[0] == 1u",
            "!(C)",
        ])
        .replace('C', &comparison);
    let step = rng.pick(&["I++", "I++", "I--", "I += 3u"]).replace('I', &i);
    match rng.below(3) {
        0 => format!("for (uint {i} = {start}u; {test}; {step}) {{ {body} }}\n"),
        1 => format!("{{ uint {i} = {start}u; do {{ {body} {step}; }} while ({test}); }}\n"),
        _ => format!(
            "{{ uint {i} = {start}u; while (true) {{ if (!({test})) break; {body} {step}; }} }}\n"
        ),
    }
}
