//! GLSL compute shaders with endless loops, nests and calls, which count how often each header runs.

use fastrand::Rng;

use crate::generate::Dice;

/// How many words the buffer must hold. Word 0 is the input, and word 1 a hash of the path.
pub const BUFFER_WORDS: usize = FIRST_COUNT + MAX_LOOPS;

/// The word that counts the header runs of the first loop. Each further loop has the next word.
pub const FIRST_COUNT: usize = 2;

const MAX_LOOPS: usize = 8;

/// Templates of loops. `TICK` counts a run of the header, and evaluates to true. `I` is replaced by
/// a name that is unique to the loop.
const LOOPS: [&str; 10] = [
    "while (TICK) { BODY }",
    "while (TICK && w[0] != 1u) { BODY }",
    "for (;;) { TICK; BODY }",
    "do { TICK; BODY } while (w[0] != 2u);",
    "for (uint I = 0u; I < 1000u; I++) { TICK; BODY }",
    "for (uint I = 0u; TICK && I < w[0]; I++) { BODY }",
    "for (uint I = 0u; I < 4u; I++) { TICK; BODY }",
    // The counter of the outer loop moves only if the inner one takes its `break`.
    "for (uint I = 0u; I < 3u;) { TICK; BODY for (;;) { if (w[0] == 3u) { I++; break; } } }",
    // These variables have no value unless the loop runs.
    "{ uint I; do { TICK; BODY I = x * 3u; } while (w[0] > 4u); x += I; }",
    "{ uint I; for (;;) { TICK; BODY if (w[0] == 5u) { I = x + 7u; break; } } x += I; }",
];

/// The shader for `seed`. It terminates for few inputs, if any.
pub fn glsl(seed: u64) -> String {
    let mut writer = Writer {
        rng: Rng::with_seed(seed),
        loops: 0,
        functions: 0,
    };
    let mut text = String::from(
        "#version 450\nlayout(binding = 0) buffer Data { uint w[]; };
         bool tick(uint word) { w[word]++; return true; }\n",
    );
    for index in 0..writer.rng.below(4) {
        let body = writer.repetition(1);
        text += &format!("uint f{index}(uint x) {{ {body} return x; }}\n");
        writer.functions += 1;
    }
    let body = writer.repetition(0) + &writer.statement(0, false);
    text + &format!("uint run(uint x) {{ {body} return x; }}\nvoid main() {{ w[1] = run(w[0]); }}")
}

struct Writer {
    rng: Rng,
    loops: usize,
    /// How many functions are complete, and so may be called.
    functions: usize,
}

impl Writer {
    fn repetition(&mut self, depth: u32) -> String {
        if self.loops == MAX_LOOPS {
            return String::new();
        }
        let index = self.loops;
        self.loops += 1;
        let form = self.rng.pick(&LOOPS);
        // A `break` in the body would skip the assignment to such a variable.
        let may_break = !form.contains("uint I;");
        let body: String = (0..1 + self.rng.below(2))
            .map(|_| self.statement(depth + 1, may_break))
            .collect();
        form.replace("TICK", &format!("tick({}u)", FIRST_COUNT + index))
            .replace('I', &format!("i{index}"))
            .replace("BODY", &body)
    }

    fn statement(&mut self, depth: u32, may_break: bool) -> String {
        let input = self.rng.below(12);
        match self.rng.below(10) {
            0..4 if self.functions > 0 => format!("x += f{}(x); ", self.rng.below(self.functions)),
            0..7 if depth < 3 => self.repetition(depth),
            7 => format!("if (w[0] == {input}u) return x + 1u; "),
            8 if may_break => format!("if (w[0] == {input}u) {{ x ^= 9u; break; }} "),
            _ => "x = x * 31u + 1u; ".into(),
        }
    }
}
