//! Calls, by one summary for each function, as in Horwitz, Reps and Binkley's slicing.
//!
//! A summary says which of a function's outputs depend on which inputs. A call copies those edges, so
//! what one caller passes in does not come out at another.

use smallvec::smallvec;

use super::builder::Builder;
use super::cause::Reason;
use super::control::Exit;
use super::dependences::{Link, LoopId, Mark, Node};
use super::memory::Place;
use super::program::Program;
use super::values::{Parts, Value, part};
use super::variables::Content;
use crate::binary::{Id, Instruction};
use crate::module::{BlockId, Function, Type};

/// One part of what passes between a call and its callee.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Port {
    /// As an input, which invocations make the call. As an output, which are killed in it.
    Control,
    Argument {
        index: usize,
        part: u32,
    },
    /// What a pointer argument points to.
    Pointee {
        index: usize,
        part: u32,
    },
    Private {
        variable: Id,
        part: u32,
    },
    Result {
        part: u32,
    },
}

pub(super) struct Summary {
    pub(super) inputs: Vec<(Port, Node)>,
    /// Each with a bit for each input that it depends on.
    outputs: Vec<(Port, Node, u128)>,
}

impl Summary {
    pub(super) fn new(
        program: &mut Program<'_>,
        function: Function<'_>,
        mark: Mark,
        inputs: Vec<(Port, Node)>,
        mut outputs: Vec<(Port, Node)>,
        killed: Option<Node>,
    ) -> Self {
        if program.calls.callers(function.id()).is_empty() {
            outputs.clear();
        } else if let Some(killed) = killed {
            let node = program.graph.add(LoopId::NONE, None);
            program.graph.link(killed, node, Link::Local);
            outputs.push((Port::Control, node));
        }
        let nodes = |ports: &[(Port, Node)]| -> Vec<Node> { ports.iter().map(|it| it.1).collect() };
        let reach = match outputs[..] {
            [] => Vec::new(),
            _ => program.graph.reach(mark, &nodes(&inputs), &nodes(&outputs)),
        };
        let outputs = outputs.into_iter().zip(reach);
        Self {
            inputs,
            outputs: outputs
                .map(|((port, node), bits)| (port, node, bits))
                .collect(),
        }
    }
}

impl Builder<'_, '_> {
    /// The first slots hold the result.
    pub(super) fn declare_signature(&mut self) {
        let function = self.tree.function();
        if let Some(ty) = function
            .return_type()
            .filter(|&ty| !self.module.is_void(ty))
        {
            for part in 0..self.program.shapes.width(ty) {
                let slot = self.variables.add_slot(Node::UNDEFINED);
                self.outputs.push((Port::Result { part }, slot));
            }
        }
        for (index, param) in function.params().enumerate() {
            let parts = self.fresh_parts(param.ty(), None);
            let ports = (0..).map(|part| Port::Argument { index, part });
            self.inputs.extend(ports.zip(parts.iter().copied()));
            let place = match self.module.ty(param.ty()) {
                Some(Type::Pointer {
                    class,
                    pointee: Some(ty),
                }) if self.program.follows(class) => {
                    Some(self.follow_content(param.id(), ty, |builder, part| {
                        builder.share_slot(Port::Pointee { index, part })
                    }))
                }
                _ => None,
            };
            self.define_at(param.id(), parts, place);
        }
    }

    /// Makes the next slot one that callers fill and read back. Returns what it holds at first.
    pub(super) fn share_slot(&mut self, port: Port) -> Node {
        let node = self.program.graph.add(LoopId::NONE, None);
        self.inputs.push((port, node));
        self.outputs.push((port, self.variables.slot_count()));
        node
    }

    pub(super) fn return_value(&mut self, exit: Instruction<'_>) {
        let Some(value) = exit.id(1) else { return };
        let (parts, assignment) = (self.parts(value), self.strict_control(self.control.here));
        let is_result = |it: &&(Port, u32)| matches!(it.0, Port::Result { .. });
        for slot in 0..self.outputs.iter().take_while(is_result).count() {
            let node = self.union(part(&parts, slot), assignment);
            self.write(slot as u32, Content::new(node, Some(value)));
        }
    }

    /// Reads the outputs in the block that follows every return.
    pub(super) fn exit(&mut self) -> Vec<(Port, Node)> {
        let function = self.tree.function();
        let exit = BlockId(function.block_count() as u32);
        self.offset = (function.blocks().next_back()).map_or(0, |it| it.terminator_offset() as u32);
        self.control.arrivals[exit] = self.control.ending(Exit::Return).unwrap_or(Node::UNIFORM);
        self.variables.enter(exit, LoopId::NONE, self.offset);
        let mut outputs = Vec::new();
        for (port, slot) in std::mem::take(&mut self.outputs) {
            if self.variables.may_change(slot) {
                let node = self.fresh(None);
                self.read(slot, node, false);
                outputs.push((port, node));
            }
        }
        outputs
    }

    pub(super) fn call(&mut self, call: Instruction<'_>) -> Option<()> {
        let (ty, result, callee) = (call.id(1)?, call.id(2)?, call.id(3)?);
        let arguments: Vec<Value> = (call.words_from(4).iter())
            .map(|&it| self.value(Id(it)))
            .collect();
        let summary = self.program.summaries.get(&callee).cloned();
        if summary.is_none() || self.program.is_physical {
            for argument in &arguments {
                self.escape(argument.place.clone());
            }
        }
        let Some(summary) = summary else {
            let unknown = self.source(Reason::Unfollowed);
            self.define(result, smallvec![unknown]);
            return Some(());
        };
        let passed = self.pass_in(callee, &summary, &arguments);
        let mut parts: Parts = smallvec![Node::UNIFORM; self.program.shapes.width(ty) as usize];
        for &(port, inner, bits) in &summary.outputs {
            let node = self.fresh(Some(Reason::Result(callee)).filter(|_| port != Port::Control));
            self.program.graph.link(inner, node, Link::Up);
            for (index, &input) in passed.iter().enumerate() {
                if bits >> index & 1 != 0 {
                    self.link(input, node);
                }
            }
            match port {
                Port::Result { part } => *parts.get_mut(part as usize)? = node,
                Port::Control => {
                    self.lose(node, Reason::KillsInCall(callee));
                    self.note_control();
                }
                _ => self.pass_out(port, node, &arguments),
            }
        }
        self.define(result, parts);
        Some(())
    }

    /// A node for each bit of the summary.
    fn pass_in(&mut self, callee: Id, summary: &Summary, arguments: &[Value]) -> Vec<Node> {
        let mut passed: Vec<Node> = Vec::with_capacity(summary.inputs.len());
        for &(port, inner) in &summary.inputs {
            let node = match port {
                Port::Control => self.explain(self.control.here, Reason::Call(callee)),
                _ => {
                    let node = self.fresh(Some(Reason::Argument(callee)));
                    self.supply(port, node, arguments);
                    node
                }
            };
            self.program.graph.link(node, inner, Link::Down);
            match passed.get(u128::BITS as usize - 1) {
                Some(&shared) => passed[u128::BITS as usize - 1] = self.union(shared, node),
                None => passed.push(node),
            }
        }
        passed
    }

    fn supply(&mut self, port: Port, node: Node, arguments: &[Value]) {
        match port {
            Port::Argument {
                index,
                part: number,
            } => {
                if let Some(argument) = arguments.get(index) {
                    self.link(part(&argument.parts, number as usize), node);
                }
            }
            Port::Private { variable, part } => {
                let slot = self.first_slot(variable) + part;
                self.read(slot, node, false);
            }
            Port::Pointee { index, part } => match arguments.get(index) {
                Some(Value {
                    place: Some(Place::Own(variable, selection)),
                    parts,
                }) => {
                    let content =
                        self.read_own(*variable, &selection.narrow(part), parts[0], false);
                    self.link(content[0], node);
                }
                _ => {
                    let unknown = self.source(Reason::Unfollowed);
                    self.link(unknown, node);
                }
            },
            Port::Control | Port::Result { .. } => {}
        }
    }

    fn pass_out(&mut self, port: Port, node: Node, arguments: &[Value]) {
        match port {
            Port::Private { variable, part } => {
                let slot = self.first_slot(variable) + part;
                self.write(slot, Content::new(node, None));
            }
            Port::Pointee { index, part } => {
                if let Some(Value {
                    place: Some(Place::Own(variable, selection)),
                    parts,
                }) = arguments.get(index)
                {
                    self.write_own(*variable, &selection.narrow(part), parts[0], &[node], None);
                }
            }
            Port::Control | Port::Argument { .. } | Port::Result { .. } => {}
        }
    }
}
