//! A program as source text.

use super::{LANES, Language, LoopForm, Operation, Place, Program, Stage, Statement, Value};

const GLSL: &str = "\
#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#define uint2 uvec2
#define int2 ivec2
#define float2 vec2
layout(binding = 0) buffer Data { uvec4 inputs; uint counters[16]; uint results[32]; } data;
layout(binding = 1) uniform Settings { uvec4 settings; };
uint lane, coarse, total0, total1;
";

const HLSL: &str = "\
struct Data { uint4 inputs; uint counters[16]; uint results[32]; };
[[vk::binding(0)]] RWStructuredBuffer<Data> memory;
#define data memory[0]
[[vk::binding(1)]] cbuffer Settings { uint4 settings; };
static uint lane, coarse, total0, total1;
";

const LOCALS: &str = "\
    uint v0 = 1u, v1 = settings.y, v2 = lane, v3 = 3u, old;
    uint2 pair = uint2(2u, settings.z);
    Record record;
    record.first = 4u;
    record.rest = uint2(5u, 6u);
";

impl Program {
    pub fn source(&self, language: Language) -> String {
        let mut printer = Printer {
            language,
            stage: self.stage,
            text: String::new(),
            is_main: false,
            loops: 0,
        };
        printer.text += printer.either(GLSL, HLSL);
        printer.text += printer.resources();
        if self.has_counters {
            printer.text += printer.either("shared", "groupshared");
            printer.text += " uint counter0, counter1;\n";
        }
        printer.text += "struct Record { uint first; uint2 rest; };\n";
        for (index, body) in self.functions.iter().enumerate() {
            printer.is_main = index + 1 == self.functions.len();
            printer.function(index, body);
        }
        printer.text
    }
}

struct Printer {
    language: Language,
    stage: Stage,
    text: String,
    is_main: bool,
    loops: usize,
}

impl Printer {
    fn either<T>(&self, glsl: T, hlsl: T) -> T {
        if self.language == Language::Glsl {
            glsl
        } else {
            hlsl
        }
    }

    fn resources(&self) -> &'static str {
        match self.stage {
            Stage::Compute => self.either("shared uint tile;\n", "groupshared uint tile;\n"),
            Stage::Fragment => self.either(
                "layout(binding = 2) uniform texture2D picture;\nlayout(binding = 3) uniform sampler bilinear;\n\
                 layout(location = 0) in vec2 uv;\nlayout(location = 1) flat in uint primitive;\nlayout(location = 0) out uint colour;\n",
                "[[vk::binding(2)]] Texture2D<float4> picture;\n[[vk::binding(3)]] SamplerState bilinear;\n",
            ),
        }
    }

    fn main_head(&self) -> String {
        match self.stage {
            Stage::Compute => self.either(
                format!("layout(local_size_x = {LANES}) in;\nvoid main() {{\n    lane = gl_LocalInvocationIndex;\n    coarse = gl_WorkGroupID.x;\n"),
                format!("[numthreads({LANES}, 1, 1)]\nvoid main(uint index : SV_GroupIndex, uint3 group : SV_GroupID) {{\n    lane = index;\n    coarse = group.x;\n"),
            ),
            Stage::Fragment => {
                let head = self.either("void main() {", "uint main(float2 uv : TEXCOORD0, nointerpolation uint primitive : TEXCOORD1) : SV_Target {");
                format!("{head}\n    lane = uint(uv.x) & 15u;\n    coarse = primitive;\n")
            }
        }
    }

    fn function(&mut self, index: usize, body: &[Statement]) {
        self.text += &match self.is_main {
            true => {
                self.main_head()
                    + "    total0 = 7u;\n    total1 = 8u;\n    uint given = settings.x, lent = 9u;\n"
            }
            false => format!("uint helper{index}(uint given, inout uint lent) {{\n"),
        };
        self.text += LOCALS;
        self.block(body, 1);
        if !matches!(
            body.last(),
            Some(Statement::Loop(LoopForm::LeftByReturn, ..))
        ) {
            self.leave(1, "v0 + v1 * 3u + v2 * 5u + v3 * 7u + pair.x + record.first + record.rest.y + total0 + total1");
        }
        self.text += "}\n";
    }

    fn line(&mut self, depth: usize, text: impl AsRef<str>) {
        self.text += &format!("{}{}\n", "    ".repeat(depth), text.as_ref());
    }

    fn leave(&mut self, depth: usize, value: &str) {
        self.line(
            depth,
            match (self.is_main, self.stage, self.language) {
                (true, Stage::Compute, _) => format!("data.results[lane] = {value}; return;"),
                (true, Stage::Fragment, Language::Glsl) => format!("colour = {value}; return;"),
                _ => format!("return {value};"),
            },
        );
    }

    fn barrier(&self) -> &'static str {
        self.either("barrier();", "GroupMemoryBarrierWithGroupSync();")
    }

    fn block(&mut self, block: &[Statement], depth: usize) {
        for statement in block {
            self.statement(statement, depth);
        }
    }

    fn statement(&mut self, statement: &Statement, depth: usize) {
        match statement {
            Statement::Assign(place, operation, value) => self.line(
                depth,
                self.assignment(&name(*place), *operation, &text(value)),
            ),
            Statement::Store(value) => self.line(
                depth,
                format!(
                    "data.results[16u + lane] = data.results[16u + lane] * 31u + {};",
                    text(value)
                ),
            ),
            Statement::Barrier => self.line(depth, self.barrier()),
            Statement::Count(counter, value) => {
                let add = self.either("atomicAdd", "InterlockedAdd");
                self.line(
                    depth,
                    format!("{add}(counter{counter}, {} | 1u);", text(value)),
                );
            }
            Statement::If(condition, then, otherwise) => {
                self.line(depth, format!("if ({} % 3u != 1u) {{", text(condition)));
                self.block(then, depth + 1);
                if !otherwise.is_empty() {
                    self.line(depth, "} else {");
                    self.block(otherwise, depth + 1);
                }
                self.line(depth, "}");
            }
            Statement::Switch(selector, cases, default) => {
                self.line(depth, format!("switch ({} % 5u) {{", text(selector)));
                for (index, (body, falls)) in cases.iter().enumerate() {
                    self.line(
                        depth,
                        if index == *default {
                            "default: {".to_owned()
                        } else {
                            format!("case {index}u: {{")
                        },
                    );
                    self.block(body, depth + 1);
                    self.line(
                        depth,
                        if *falls && index + 1 < cases.len() {
                            "}"
                        } else {
                            "} break;"
                        },
                    );
                }
                self.line(depth, "}");
            }
            Statement::Loop(form, bound, body) => self.repeat(*form, &text(bound), body, depth),
            Statement::Break => self.line(depth, "break;"),
            Statement::Continue => self.line(depth, "continue;"),
            Statement::Return(value) => self.leave(depth, &text(value)),
            Statement::Discard => self.line(depth, "discard;"),
        }
    }

    fn repeat(&mut self, form: LoopForm, bound: &str, body: &[Statement], depth: usize) {
        self.loops += 1;
        let counter = format!("i{}", self.loops);
        let goes_on = format!("{counter}++ < {bound} % 4u");
        self.line(depth, format!("uint {counter} = 0u;"));
        self.line(
            depth,
            match form {
                LoopForm::For => format!("for (; {counter} < {bound} % 4u; {counter}++) {{"),
                LoopForm::While => format!("while ({goes_on}) {{"),
                LoopForm::DoWhile => "do {".to_owned(),
                LoopForm::Endless => format!("while (true) {{ if (!({goes_on})) break;"),
                LoopForm::LeftByReturn => format!("while (true) {{ if (!({goes_on})) {{"),
            },
        );
        if form == LoopForm::LeftByReturn {
            self.leave(depth + 2, &format!("v2 + {counter}"));
            self.line(depth + 1, "}");
        }
        self.block(body, depth + 1);
        self.line(
            depth,
            if form == LoopForm::DoWhile {
                format!("}} while ({goes_on});")
            } else {
                "}".to_owned()
            },
        );
    }

    fn assignment(&self, place: &str, operation: Operation, value: &str) -> String {
        let at = format!("float2(float({value} & 7u), 0.5)");
        let texel = |glsl: String, hlsl: String| format!("uint({}.x)", self.either(glsl, hlsl));
        let result = match operation {
            Operation::Copy => value.to_owned(),
            Operation::ReadCounter(counter) => format!("counter{counter}"),
            Operation::Atomic => {
                return self.either(
                    format!("{place} = atomicAdd(data.counters[lane], {value});"),
                    format!("InterlockedAdd(data.counters[lane], {value}, old); {place} = old;"),
                );
            }
            Operation::Share => {
                return format!(
                    "{0} if (lane == 0u) tile = {value}; {0} {place} = tile;",
                    self.barrier()
                );
            }
            Operation::Call(function, lent) => {
                return format!("old = helper{function}({value}, v{lent}); {place} = old;");
            }
            Operation::SubgroupSum => {
                format!("{}({value})", self.either("subgroupAdd", "WaveActiveSum"))
            }
            Operation::SubgroupScan => format!(
                "{}({value})",
                self.either("subgroupExclusiveAdd", "WavePrefixSum")
            ),
            Operation::SubgroupFirst => format!(
                "{}({value})",
                self.either("subgroupBroadcastFirst", "WaveReadLaneFirst")
            ),
            Operation::Derivative => format!(
                "uint(abs({}(float({value} & 7u))))",
                self.either("dFdx", "ddx")
            ),
            Operation::Sample => texel(
                format!("texture(sampler2D(picture, bilinear), {at})"),
                format!("picture.Sample(bilinear, {at})"),
            ),
            Operation::SampleLevel => texel(
                format!("textureLod(sampler2D(picture, bilinear), {at}, 0.0)"),
                format!("picture.SampleLevel(bilinear, {at}, 0.0)"),
            ),
            Operation::Fetch => texel(
                format!("texelFetch(sampler2D(picture, bilinear), int2({value} & 7u, 0), 0)"),
                format!("picture.Load(int3({value} & 7u, 0, 0))"),
            ),
        };
        format!("{place} = {result};")
    }
}

fn name(place: Place) -> String {
    match place {
        Place::Local(index) => format!("v{index}"),
        Place::Component(index) => ["pair.x", "pair.y"][index].to_owned(),
        Place::Member(index) => ["record.first", "record.rest.y"][index].to_owned(),
        Place::Global(index) => format!("total{index}"),
        Place::Given => "given".to_owned(),
        Place::Lent => "lent".to_owned(),
    }
}

fn text(value: &Value) -> String {
    match value {
        Value::Constant(number) => format!("{number}u"),
        Value::Read(place) => name(*place),
        Value::Uniform(index) => format!("settings.{}", ['x', 'y', 'z', 'w'][*index]),
        Value::Lane => "lane".to_owned(),
        Value::Coarse => "coarse".to_owned(),
        Value::Binary(operator, operands) => {
            format!("({} {operator} {})", text(&operands[0]), text(&operands[1]))
        }
        Value::Floats(operands) => format!(
            "uint(dot(float2(uint2({}, {}) & 15u), float2(2.0, 3.0)))",
            text(&operands[0]),
            text(&operands[1])
        ),
    }
}
