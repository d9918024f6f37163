//! Draws the text of a program, in the syntax that GLSL and HLSL have in common.

use super::{INPUT_BOUND, INPUTS};
use crate::generate::Dice;
use crate::programs::Language;

const GLSL: &str = "#version 450
#define uint3 uvec3
#define uint2 uvec2
#define GLOBAL
#define ENTRY
layout(local_size_x = 1) in;
layout(binding = 0) buffer Data { uint w[]; };
";

const HLSL: &str = "#define GLOBAL static
#define ENTRY [numthreads(1, 1, 1)]
[[vk::binding(0)]] RWStructuredBuffer<uint> w;
";

/// The variables of each function, each with a statement that sets all of it.
const LOCALS: [(&str, &str); 6] = [
    ("uint a, b", "a = w[0]; b = 1u;"),
    ("uint c", "c = w[1];"),
    ("uint3 v, u", "v = uint3(w[2], 1u, 2u); u = v;"),
    ("Pair p, q", "p.one = 2u; p.two = uint2(w[0], 3u); q = p;"),
    ("uint t[3]", "t[0] = 1u; t[1] = w[1]; t[2] = 0u;"),
    ("bool flag", "flag = false;"),
];

const SCALARS: [&str; 18] = [
    "a", "a", "b", "c", "c", "c", "g", "h", "v.x", "v.y", "v.z", "u.x", "u.z", "p.one", "p.two.y",
    "q.one", "t[0]", "t[2]",
];

const COPIES: [&str; 9] = [
    "u = v;",
    "v = u * 2u;",
    "v.xz = u.yx;",
    "v.yx = p.two;",
    "p.two = v.xy + u.zx;",
    "q = p;",
    "p = q;",
    "u = uint3(a, v.zy);",
    "v.xy = uint2(w[0], w[1]);",
];

/// The program of a seed.
pub fn source(seed: u64, language: Language) -> String {
    let mut drawer = Drawer {
        dice: fastrand::Rng::with_seed(seed),
        callees: 0,
        is_main: false,
        loops: 0,
        conditions: Vec::new(),
    };
    let mut text = String::from(if language == Language::Glsl {
        GLSL
    } else {
        HLSL
    });
    text += "struct Pair { uint one; uint2 two; };\nGLOBAL uint g;\nGLOBAL uint h = 1u;\n";
    for index in 0..drawer.dice.below(3) {
        let start = if drawer.dice.percent(70) {
            "made = given;"
        } else {
            ""
        };
        let (body, result) = (drawer.body(), drawer.value(1));
        text += &format!(
            "uint f{index}(uint given, out uint made, inout uint lent) {{\n{start}\n{body}return {result};\n}}\n"
        );
        drawer.callees += 1;
    }
    drawer.is_main = true;
    let start = if drawer.dice.percent(70) {
        "g = w[2];"
    } else {
        ""
    };
    let (body, result) = (drawer.body(), drawer.value(1));
    text + &format!("ENTRY void main() {{\n{start}\n{body}w[{INPUTS}] = {result};\n}}\n")
}

struct Drawer {
    dice: fastrand::Rng,
    /// How many functions there are to call.
    callees: usize,
    is_main: bool,
    /// How many loops are open. Each has a counter `i0`, `i1`, and so on.
    loops: usize,
    /// The conditions of this function so far, which later branches may test again.
    conditions: Vec<String>,
}

impl Drawer {
    fn body(&mut self) -> String {
        self.conditions.clear();
        let mut text: String = LOCALS.iter().map(|it| format!("{};\n", it.0)).collect();
        for (_, start) in LOCALS {
            if self.dice.percent(72) {
                text += &format!("{start}\n");
            }
        }
        let count = 3 + self.dice.below(4);
        text + &self.statements(count, 3)
    }

    fn statements(&mut self, count: usize, depth: usize) -> String {
        (0..count).map(|_| self.statement(depth) + "\n").collect()
    }

    fn block(&mut self, depth: usize) -> String {
        let count = 1 + self.dice.below(3);
        self.statements(count, depth - 1)
    }

    fn statement(&mut self, depth: usize) -> String {
        match self.dice.below(if depth == 0 { 12 } else { 22 }) {
            0 => format!("w[{}] = {};", INPUTS + self.dice.below(2), self.value(1)),
            1 | 2 => self.dice.pick(&COPIES).into(),
            3 => format!("{} += {};", self.place(), self.value(0)),
            4 => format!("flag = {};", self.condition()),
            5 | 6 if self.callees > 0 => {
                let (callee, given) = (self.dice.below(self.callees), self.value(0));
                let (made, lent) = (
                    self.dice.pick(&["a", "c", "v.y", "p.one"]),
                    self.dice.pick(&["b", "u.x", "t[0]"]),
                );
                format!("{} = f{callee}({given}, {made}, {lent});", self.place())
            }
            7 if self.loops > 0 => format!(
                "if ({}) {};",
                self.condition(),
                self.dice.pick(&["break", "continue"])
            ),
            8 if depth < 3 => {
                let result = if self.is_main {
                    String::new()
                } else {
                    self.value(0)
                };
                format!("if ({}) return {result};", self.condition())
            }
            12..=14 => format!("if ({}) {{\n{}}}", self.condition(), self.block(depth)),
            15 | 16 => format!(
                "if ({}) {{\n{}}} else {{\n{}}}",
                self.condition(),
                self.block(depth),
                self.block(depth)
            ),
            17 => format!(
                "if ({}) {{\n{} = {};\nflag = true;\n}}",
                self.condition(),
                self.place(),
                self.value(0)
            ),
            18 => self.switch(depth),
            19..=21 => self.repetition(depth),
            _ => format!("{} = {};", self.place(), self.value(1)),
        }
    }

    fn switch(&mut self, depth: usize) -> String {
        let mut text = format!("switch ({} & 3u) {{\n", self.value(0));
        for label in ["case 0u", "case 1u", "case 3u", "default"] {
            if label == "case 0u" || self.dice.percent(60) {
                text += &format!("{label}: {{\n{}break;\n}}\n", self.block(depth));
            }
        }
        text + "}"
    }

    fn repetition(&mut self, depth: usize) -> String {
        let counter = format!("i{}", self.loops);
        let bound = match self.dice.percent(50) {
            true => self.input(),
            false => format!("{}u", 1 + self.dice.below(4)),
        };
        self.loops += 1;
        let body = self.block(depth);
        self.loops -= 1;
        match self.dice.below(4) {
            0 => {
                format!("{{ uint {counter} = 0u; do {{\n{body}}} while (++{counter} < {bound}); }}")
            }
            1 => format!(
                "{{ uint {counter} = 0u; while (true) {{\nif ({counter}++ >= {bound}) break;\n{body}}} }}"
            ),
            _ => {
                format!("for (uint {counter} = 0u; {counter} < {bound}; {counter}++) {{\n{body}}}")
            }
        }
    }

    fn condition(&mut self) -> String {
        if !self.conditions.is_empty() && self.dice.percent(30) {
            let index = self.dice.below(self.conditions.len());
            return format!(
                "{}({})",
                self.dice.pick(&["", "", "!"]),
                self.conditions[index]
            );
        }
        let relation = self.dice.pick(&["<", ">", "==", "!=", ">="]);
        let limit = 1 + self.dice.below(INPUT_BOUND as usize - 2);
        let test = match self.dice.below(8) {
            0 => "flag".into(),
            1 => format!(
                "flag {} {} {relation} {limit}u",
                self.dice.pick(&["&&", "||"]),
                self.place()
            ),
            2 => format!("{} {relation} {}", self.value(0), self.value(0)),
            3 => format!("{} {relation} {limit}u", self.value(0)),
            _ => format!("{} {relation} {limit}u", self.input()),
        };
        self.conditions
            .extend((self.loops == 0).then(|| test.clone()));
        test
    }

    fn input(&mut self) -> String {
        format!("w[{}]", self.dice.below(INPUTS))
    }

    fn place(&mut self) -> String {
        match self.dice.below(20) {
            0..=3 if !self.is_main => self.dice.pick(&["made", "made", "lent", "given"]).into(),
            4 if self.loops > 0 => format!("t[i{} % 3u]", self.loops - 1),
            _ => self.dice.pick(&SCALARS).into(),
        }
    }

    fn value(&mut self, depth: usize) -> String {
        match self.dice.below(if depth == 0 { 6 } else { 9 }) {
            0 => format!("{}u", 1 + self.dice.below(3)),
            1 => self.input(),
            2 if self.loops > 0 => format!("i{}", self.dice.below(self.loops)),
            6 | 7 => format!(
                "({} {} {})",
                self.value(0),
                self.dice.pick(&["+", "^", "*"]),
                self.value(0)
            ),
            8 => format!(
                "({} ? {} : {})",
                self.condition(),
                self.value(0),
                self.value(0)
            ),
            _ => self.place(),
        }
    }
}
