//! Large compute shaders of one shape each, built in linear time.
//!
//! Most read word 0 of their buffer and write word 1. A phi holds at most 32,766 pairs, which
//! bounds [`loop_breaks`] and [`else_if_chain`]; a valid switch holds 16,383 cases.

use spirv::{Op, StorageClass};

use crate::assemble::example;
use crate::builder::{BOOL, Builder, MAIN, MAIN_TYPE, SPIRV_1_3, UINT, VOID};
use crate::raw::Inst;

/// `n` if-else selections in a row.
pub fn diamonds(n: usize) -> Vec<u32> {
    shader(|b, input| {
        (0..n).fold(input, |value, index| {
            let [yes, no, merge] = b.ids();
            b.select(value, index, [yes, no], merge);
            let pairs = [
                b.arm(yes, Op::IAdd, value, merge),
                b.arm(no, Op::IMul, value, merge),
            ];
            b.join(merge, &pairs)
        })
    })
}

/// One loop that holds `n` times `if (..) { ..; break; }`.
pub fn loop_breaks(n: usize) -> Vec<u32> {
    shader(|b, input| {
        let open = b.open_loop(input);
        let mut exits = Vec::new();
        let mut value = open.counter;
        for index in 0..n {
            let [leave, stay] = b.ids();
            b.select(value, index, [leave, stay], stay);
            exits.push(b.arm(leave, Op::IMul, value, open.merge));
            b.block(stay);
            value = b.step(Op::IAdd, value);
        }
        b.close_loop(open, value, exits)
    })
}

/// A switch of `n` cases, each falling into the next.
pub fn falling_cases(n: usize) -> Vec<u32> {
    shader(|b, input| {
        let from_header = b.here(input);
        let labels: Vec<u32> = (0..=n).map(|_| b.id()).collect();
        let cases = (0..)
            .zip(&labels[..n])
            .flat_map(|(literal, &label)| [literal, label]);
        b.effect(Op::SelectionMerge, &[labels[n], 0]);
        b.effect(
            Op::Switch,
            &[input, labels[n]]
                .into_iter()
                .chain(cases)
                .collect::<Vec<_>>(),
        );
        let mut value = b.join(labels[0], &[from_header]);
        for &next in &labels[1..] {
            let sum = b.step(Op::IAdd, value);
            let fallen = b.jump(sum, next);
            value = b.join(next, &[from_header, fallen]);
        }
        value
    })
}

/// If-else selections nested `depth` deep through their true arms.
pub fn nest(depth: usize) -> Vec<u32> {
    shader(|b, mut value| {
        let mut open = Vec::new();
        for index in 0..depth {
            let [yes, no, merge] = b.ids();
            b.select(value, index, [yes, no], merge);
            open.push((value, no, merge));
            b.block(yes);
            value = b.step(Op::IAdd, value);
        }
        open.into_iter().rfold(value, |inner, (outer, no, merge)| {
            let pairs = [b.jump(inner, merge), b.arm(no, Op::IMul, outer, merge)];
            b.join(merge, &pairs)
        })
    })
}

/// Loops nested `depth` deep.
pub fn loop_nest(depth: usize) -> Vec<u32> {
    shader(|b, mut value| {
        let mut open = Vec::new();
        for index in 0..depth {
            open.push(b.open_loop(value));
            value = open[index].counter;
        }
        open.into_iter()
            .rfold(value, |inner, open| b.close_loop(open, inner, Vec::new()))
    })
}

/// `n` loops of one block in a row.
pub fn one_block_loops(n: usize) -> Vec<u32> {
    shader(|b, input| {
        for index in 0..n {
            let [header, merge] = b.ids();
            b.jump(input, header);
            b.block(header);
            let again = b.test(input, index);
            b.effect(Op::LoopMerge, &[merge, header, 0]);
            b.effect(Op::BranchConditional, &[again, header, merge]);
            b.block(merge);
        }
        input
    })
}

/// Without merges: `n` blocks, each branching to the next two.
pub fn ladder(n: usize) -> Vec<u32> {
    tangle(n, |index| [index + 1, n.min(index + 2)])
}

/// Without merges: `n` tests, whose true arms all lead to one last block.
pub fn else_if_chain(n: usize) -> Vec<u32> {
    shader(|b, input| {
        let end = b.id();
        let mut pairs = Vec::new();
        for index in 0..n {
            let [yes, no] = b.ids();
            let matches = b.with_constant(Op::IEqual, BOOL, input, index as u32);
            b.effect(Op::BranchConditional, &[matches, yes, no]);
            pairs.push(b.arm(yes, Op::IAdd, input, end));
            b.block(no);
        }
        pairs.push(b.jump(input, end));
        b.join(end, &pairs)
    })
}

/// Without merges: `n` blocks, each branching to the next and to a random one. One value is live.
/// It need not terminate.
pub fn irreducible(n: usize, seed: u64) -> Vec<u32> {
    let mut rng = fastrand::Rng::with_seed(seed);
    tangle(n, |index| [index + 1, rng.u32(..n as u32) as usize])
}

/// `n` blocks that pass one value along their `targets`, where `n` stands for the last block.
fn tangle(n: usize, mut targets: impl FnMut(usize) -> [usize; 2]) -> Vec<u32> {
    shader(|b, input| {
        let blocks: Vec<[u32; 2]> = (0..=n).map(|_| b.ids()).collect();
        let targets: Vec<_> = (0..n).map(&mut targets).collect();
        let mut incoming = vec![Vec::new(); n + 1];
        incoming[0].push(b.jump(input, blocks[0][1]));
        for (&block, &[first, second]) in blocks.iter().zip(&targets) {
            incoming[first].push(block);
            if second != first {
                incoming[second].push(block);
            }
        }
        for (index, &[first, second]) in targets.iter().enumerate() {
            let [result, label] = blocks[index];
            let value = b.join(label, &incoming[index]);
            b.push(Inst::value(Op::IAdd, UINT, result, &[value, input]));
            if first == second {
                b.effect(Op::Branch, &[blocks[first][1]]);
            } else {
                let test = b.test(result, index);
                b.effect(
                    Op::BranchConditional,
                    &[test, blocks[first][1], blocks[second][1]],
                );
            }
        }
        b.join(blocks[n][1], &incoming[n])
    })
}

/// A shader that stores what `body` makes of its input.
fn shader(body: impl FnOnce(&mut Builder, u32) -> u32) -> Vec<u32> {
    let mut b = Builder::new(SPIRV_1_3);
    b.function(MAIN, VOID, MAIN_TYPE, &[]);
    let entry = b.id();
    b.block(entry);
    let input = b.load_input();
    let result = body(&mut b, input);
    let output = b.word(1);
    b.effect(Op::Store, &[output, result]);
    b.effect(Op::Return, &[]);
    b.finish().assemble()
}

/// A value and the block that it comes from.
type Pair = [u32; 2];

struct OpenLoop {
    header: u32,
    latch: u32,
    merge: u32,
    counter: u32,
    next: u32,
}

impl Builder {
    fn step(&mut self, op: Op, value: u32) -> u32 {
        self.with_constant(op, UINT, value, 3)
    }

    fn test(&mut self, value: u32, index: usize) -> u32 {
        self.with_constant(Op::UGreaterThan, BOOL, value, 63 - index as u32 % 64)
    }

    fn here(&mut self, value: u32) -> Pair {
        [value, self.blocks().last().expect("a block is open").label]
    }

    fn jump(&mut self, value: u32, target: u32) -> Pair {
        self.effect(Op::Branch, &[target]);
        self.here(value)
    }

    fn select(&mut self, value: u32, index: usize, [yes, no]: [u32; 2], merge: u32) {
        let test = self.test(value, index);
        self.effect(Op::SelectionMerge, &[merge, 0]);
        self.effect(Op::BranchConditional, &[test, yes, no]);
    }

    fn arm(&mut self, label: u32, op: Op, value: u32, target: u32) -> Pair {
        self.block(label);
        let result = self.step(op, value);
        self.jump(result, target)
    }

    fn join(&mut self, label: u32, pairs: &[Pair]) -> u32 {
        self.block(label);
        self.value(Op::Phi, UINT, pairs.as_flattened())
    }

    fn open_loop(&mut self, start: u32) -> OpenLoop {
        let [header, body, latch, merge, next] = self.ids();
        let entry = self.jump(start, header);
        let counter = self.join(header, &[entry, [next, latch]]);
        let more = self.with_constant(Op::ULessThan, BOOL, counter, 100);
        self.effect(Op::LoopMerge, &[merge, latch, 0]);
        self.effect(Op::BranchConditional, &[more, body, merge]);
        self.block(body);
        OpenLoop {
            header,
            latch,
            merge,
            counter,
            next,
        }
    }

    fn close_loop(&mut self, open: OpenLoop, value: u32, mut exits: Vec<Pair>) -> u32 {
        self.jump(value, open.latch);
        self.block(open.latch);
        let one = self.uint(1);
        self.push(Inst::value(Op::IAdd, UINT, open.next, &[value, one]));
        self.jump(open.next, open.header);
        exits.push([open.counter, open.header]);
        self.join(open.merge, &exits)
    }
}

/// `n` values of the innermost of `n` nested loops, all used after the outermost.
pub fn escaping_values(n: usize) -> Vec<u32> {
    let open = lines(0..n, |i| {
        format!(
            "OpBranch %h{i}\n%h{i} = OpLabel\nOpLoopMerge %m{i} %c{i} None\nOpBranch %b{i}\n%b{i} = OpLabel"
        )
    });
    let values = lines(0..n, |i| format!("%v{i} = OpNot %uint %n"));
    let close = lines((0..n).rev(), |i| {
        format!(
            "OpBranch %c{i}\n%c{i} = OpLabel\nOpBranchConditional %c %h{i} %m{i}\n%m{i} = OpLabel"
        )
    });
    let uses = lines(0..n, |i| format!("%u{i} = OpNot %uint %v{i}"));
    example(&format!(
        "%entry = OpLabel\n{open}{values}{close}{uses}OpReturn"
    ))
}

/// A switch whose `n` literals name one block, which has `n` phis.
pub fn crowded_case(n: usize) -> Vec<u32> {
    let cases: String = (0..n).map(|i| format!(" {i} %end")).collect();
    let phis = lines(0..n, |i| format!("%p{i} = OpPhi %uint %n %entry %n %other"));
    example(&format!(
        "%entry = OpLabel\nOpSelectionMerge %end None\nOpSwitch %n %other{cases}\n%other = OpLabel\nOpBranch %end\n%end = OpLabel\n{phis}OpReturn"
    ))
}

/// A chain of `n` copies of a pointer in a loop, whose last one `n` blocks after the loop use.
pub fn pointer_copies(n: usize) -> Vec<u32> {
    let copies = lines(0..n, |i| {
        format!("%p{} = OpCopyObject %pointer %p{i}", i + 1)
    });
    let uses = lines(0..n, |i| {
        format!("OpStore %p{n} %n\nOpBranch %u{i}\n%u{i} = OpLabel")
    });
    example(&format!(
        "%pointer = OpTypePointer Function %uint\n%entry = OpLabel\n%p0 = OpVariable %pointer Function\nOpBranch %head\n%head = OpLabel\n{copies}OpLoopMerge %end %head None\nOpBranchConditional %c %head %end\n%end = OpLabel\n{uses}OpReturn"
    ))
}

/// `n` functions, each of which calls the next if a word of the buffer says so.
pub fn call_chain(n: usize) -> Vec<u32> {
    let mut b = Builder::new(SPIRV_1_3);
    let ids: Vec<u32> = [MAIN].into_iter().chain((1..n).map(|_| b.id())).collect();
    for (index, &id) in ids.iter().enumerate() {
        let [entry, call, merge] = b.ids();
        b.function(id, VOID, MAIN_TYPE, &[]);
        b.block(entry);
        let input = b.load_input();
        b.select(input, index, [call, merge], merge);
        b.block(call);
        if let Some(&callee) = ids.get(index + 1) {
            b.value(Op::FunctionCall, VOID, &[callee]);
        }
        b.effect(Op::Branch, &[merge]);
        b.block(merge);
        b.effect(Op::Return, &[]);
    }
    b.finish().assemble()
}

/// A shape with a barrier before each `OpReturn`.
pub fn with_barriers(words: &[u32]) -> Vec<u32> {
    crate::damage::edit(words, |module| {
        let [workgroup, no_memory] = [spirv::Scope::Workgroup as u32, 0].map(|value| {
            module
                .globals
                .push(Inst::value(Op::Constant, UINT, module.bound, &[value]));
            module.bound += 1;
            module.bound - 1
        });
        let blocks = module.functions.iter_mut().flat_map(|it| &mut it.blocks);
        for block in blocks.filter(|it| it.terminator().op() == Op::Return) {
            let barrier = Inst::new(Op::ControlBarrier, &[workgroup, workgroup, no_memory]);
            block.insts.insert(block.insts.len() - 1, barrier);
        }
    })
}

/// A shape with a Private variable that some of its arms set, and that is stored to shared memory before each
/// `OpReturn`.
pub fn with_unset_variable(words: &[u32]) -> Vec<u32> {
    crate::damage::edit(words, |module| {
        let mut ids = module.bound..;
        let mut declare = |op, ty, args: &[u32]| {
            let id = ids.next().expect("ids do not end");
            module.globals.push(Inst::value(op, ty, id, args));
            id
        };
        let one = declare(Op::Constant, UINT, &[1]);
        let [private, shared] = [StorageClass::Private, StorageClass::Workgroup].map(|class| {
            let pointer = declare(Op::TypePointer, 0, &[class as u32, UINT]);
            declare(Op::Variable, pointer, &[class as u32])
        });
        for function in &mut module.functions {
            for (index, block) in function.blocks.iter_mut().enumerate() {
                let mut added = Vec::new();
                if block.terminator().op() == Op::Return {
                    let value = ids.next().expect("ids do not end");
                    added.push(Inst::value(Op::Load, UINT, value, &[private]));
                    added.push(Inst::new(Op::Store, &[shared, value]));
                } else if index % 2 == 1
                    && block.terminator().op() == Op::Branch
                    && block.phis().next().is_none()
                {
                    added.push(Inst::new(Op::Store, &[private, one]));
                }
                let start = block.phis().count();
                block.insts.splice(start..start, added);
            }
        }
        module.bound = ids.start;
    })
}

/// `n` Function variables, each of which is set under a condition of its own, and read under the same.
pub fn guarded_variables(n: usize) -> Vec<u32> {
    let variables = lines(0..n, |i| format!("%v{i} = OpVariable %local Function"));
    let guarded = |name: &'static str, body: fn(usize) -> String| {
        lines(0..n, move |i| {
            format!(
                "OpSelectionMerge %{name}_end{i} None\nOpBranchConditional %c{i} %{name}{i} %{name}_end{i}\n\
                 %{name}{i} = OpLabel\n{}\nOpBranch %{name}_end{i}\n%{name}_end{i} = OpLabel",
                body(i)
            )
        })
    };
    let tests = lines(0..n, |i| {
        format!(
            "%w{} = OpIAdd %uint %w{i} %w0\n%c{i} = OpULessThan %bool %w{0} %w0",
            i + 1
        )
    });
    example(&format!(
        "%local = OpTypePointer Function %uint\n%to_shared = OpTypePointer Workgroup %uint\n\
         %shared = OpVariable %to_shared Workgroup\n%entry = OpLabel\n{variables}%w0 = OpLoad %uint %shared\n\
         {tests}{}{}OpReturn",
        guarded("set", |i| format!("OpStore %v{i} %w0")),
        guarded("get", |i| format!(
            "%x{i} = OpLoad %uint %v{i}\nOpStore %shared %x{i}"
        )),
    ))
}

fn lines(indices: impl Iterator<Item = usize>, line: impl Fn(usize) -> String) -> String {
    indices.map(|index| line(index) + "\n").collect()
}
