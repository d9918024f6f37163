//! Parameters, returns and calls. A call links its arguments to the callee's inputs, and copies the
//! edges of the callee's [`Summary`].

use smallvec::{SmallVec, smallvec};

use super::super::answers::Value;
use super::super::graph::{Dependences, Link, LoopId, Node, Port, Summary};
use super::super::memory::{Parts, Place, Tracked, Write, part};
use super::super::reason::Reason;
use super::super::scopes::Scopes;
use super::FunctionBuilder;
use crate::binary::{Id, Instruction};
use crate::module::Type;

/// Makes all inputs of a function divergent, because the instruction at `offset` runs it in a way that
/// the analysis does not track.
pub(crate) fn call_untracked(graph: &mut Dependences, callee: &Summary, offset: u32) {
    let unknown = graph.add(LoopId::NONE, Some((offset, Reason::Untracked)));
    graph.make_source(unknown, Scopes::empty());
    for &(_, input) in &callee.inputs {
        graph.link(unknown, input, Link::Down);
    }
}

/// The tracked memory that the argument at `index` points to, and the node of its address.
fn pointee(arguments: &[Value], index: usize) -> Option<(&Tracked, Node)> {
    let argument = arguments.get(index)?;
    Some((argument.place.as_ref()?.tracked()?, argument.parts[0]))
}

impl FunctionBuilder<'_, '_> {
    /// Defines the parameters, and adds their ports to `inputs`.
    pub(super) fn declare_params(&mut self, inputs: &mut Vec<(Port, Node)>) {
        for (index, param) in self.function.params().enumerate() {
            let parts = self.fresh_parts(param.ty());
            let ports = (0..).map(|part| Port::Argument { index, part });
            inputs.extend(ports.zip(parts.iter().copied()));
            let place = match self.module.ty(param.ty()) {
                Some(Type::Pointer {
                    class,
                    pointee: Some(ty),
                }) if self.variables.tracks(class) => {
                    let pointee = self.variables.whole(param.id(), ty);
                    let position = (self.function.id(), index);
                    (self.variables).declare_pointee(&mut self.cursor, &pointee, position, class);
                    Some(Place::Tracked(pointee))
                }
                _ => None,
            };
            self.define_at(param.id(), parts, place);
        }
    }

    pub(super) fn return_value(&mut self, value: Id) {
        let write = Write {
            parts: &self.parts(value),
            value: Some(value),
            address: Node::UNIFORM,
            control: self.sync.control(),
        };
        self.variables.write_result(&mut self.cursor, &write);
    }

    pub(super) fn call(&mut self, call: Instruction<'_>) -> Option<()> {
        let (ty, result, callee) = (call.id(1)?, call.id(2)?, call.id(3)?);
        let arguments: Vec<Value> = (call.words_from(4).iter())
            .map(|&it| self.value(Id(it)))
            .collect();
        let summary = self.summaries.get(&callee);
        if summary.is_none() || self.context.is_physical {
            for argument in &arguments {
                self.escape(argument.place.as_ref());
            }
        }
        let Some(summary) = summary else {
            let unknown = self.cursor.source(Reason::Untracked);
            self.define(result, smallvec![unknown]);
            return Some(());
        };
        let passed = self.pass_in(callee, summary, &arguments);
        self.note_aliases(callee, summary, &arguments);
        let mut parts: Parts = smallvec![Node::UNIFORM; self.context.shapes.width(ty) as usize];
        for output in &summary.outputs {
            let reason = Some(Reason::Result(callee)).filter(|_| output.port != Port::Control);
            let node = self.cursor.fresh(reason);
            self.cursor.graph.link(output.node, node, Link::Up);
            for (bit, &input) in passed.iter().enumerate() {
                if output.direct >> bit & 1 != 0 {
                    self.cursor.link(input, node);
                } else if output.filtered >> bit & 1 != 0 {
                    let filtered = self.cursor.filter(input, summary.filtered_scopes);
                    self.cursor.link(filtered, node);
                }
            }
            match output.port {
                Port::Result { part } => *parts.get_mut(part as usize)? = node,
                Port::Control => {
                    (self.sync).kill_in_call(&mut self.cursor, node, Reason::KillsInCall(callee));
                    self.note_control();
                }
                port => self.pass_out(port, node, &arguments),
            }
        }
        self.define(result, parts);
        Some(())
    }

    /// Links what the call supplies to each input of the callee. Returns the node for each bit of the
    /// summary's sets of inputs.
    fn pass_in(&mut self, callee: Id, summary: &Summary, arguments: &[Value]) -> Vec<Node> {
        let mut passed: Vec<Node> = Vec::with_capacity(summary.inputs.len());
        for (index, &(port, input)) in summary.inputs.iter().enumerate() {
            let node = match port {
                Port::Control => self
                    .cursor
                    .explain(self.sync.control(), Reason::Call(callee)),
                _ => {
                    let node = self.cursor.fresh(Some(Reason::Argument(callee)));
                    self.supply(port, node, arguments);
                    node
                }
            };
            self.cursor.graph.link(node, input, Link::Down);
            match passed.get_mut(Summary::bit_of(index)) {
                Some(shared) => *shared = self.cursor.union(*shared, node),
                None => passed.push(node),
            }
        }
        passed
    }

    /// Makes `node` depend on what the call supplies for `port`.
    fn supply(&mut self, port: Port, node: Node, arguments: &[Value]) {
        match port {
            Port::Argument {
                index,
                part: number,
            } => {
                if let Some(argument) = arguments.get(index) {
                    self.cursor
                        .link(part(&argument.parts, number as usize), node);
                }
            }
            Port::Private { variable, part } => {
                (self.variables).pass_private(&mut self.cursor, (variable, part), node);
            }
            Port::Pointee { index, part } => {
                let content = match pointee(arguments, index) {
                    Some((place, address)) => {
                        let place = place.with(place.selection.narrow(part));
                        self.variables
                            .read(&mut self.cursor, &place, address, false)[0]
                    }
                    None => self.cursor.source(Reason::Untracked),
                };
                self.cursor.link(content, node);
            }
            Port::Control | Port::Result { .. } => {}
        }
    }

    /// Writes `node`, which the callee leaves at `port`, to the caller's memory.
    fn pass_out(&mut self, port: Port, node: Node, arguments: &[Value]) {
        let control = self.sync.control();
        match port {
            Port::Private { variable, part } => {
                (self.variables).receive_private(&mut self.cursor, (variable, part), node, control);
            }
            Port::Pointee { index, part } => {
                if let Some((place, address)) = pointee(arguments, index) {
                    let write = Write {
                        parts: &[node],
                        value: None,
                        address,
                        control,
                    };
                    let place = place.with(place.selection.narrow(part));
                    self.variables.write(&mut self.cursor, &place, &write);
                }
            }
            Port::Control | Port::Argument { .. } | Port::Result { .. } => {}
        }
    }

    /// Notes the callee if it gets two names for the same memory, and writes through one of them. The
    /// second name is another parameter, or the Private variable itself.
    fn note_aliases(&mut self, callee: Id, summary: &Summary, arguments: &[Value]) {
        // Each name is a variable, a part of it, and whether the callee writes to that part.
        let mut names: SmallVec<[(Id, u32, bool); 16]> = SmallVec::new();
        let mut written: SmallVec<[bool; 16]> = smallvec![false; arguments.len()];
        for output in &summary.outputs {
            if let Port::Pointee { index, .. } = output.port
                && let Some(is_written) = written.get_mut(index)
            {
                *is_written = true;
            }
        }
        let mut passes_private = false;
        for (index, &is_written) in written.iter().enumerate() {
            let Some((place, _)) = pointee(arguments, index) else {
                continue;
            };
            let parts = place.selection.parts.clone();
            names.extend(parts.map(|part| (place.variable, part, is_written)));
            passes_private |= self.is_global(place.variable);
            // The summary does not say whether the callee uses a pooled variable.
            if self.variables.is_pooled_private(place.variable) {
                self.note_alias(callee, place.variable);
            }
        }
        if passes_private {
            let read = summary.inputs.iter().map(|it| it.0);
            names.extend(read.filter_map(|port| match port {
                Port::Private { variable, part } => {
                    let is_written = summary.outputs.iter().any(|it| it.port == port);
                    Some((variable, part, is_written))
                }
                _ => None,
            }));
        }
        names.sort_unstable();
        for pair in names.windows(2) {
            let ((variable, part, _), (other, other_part, is_written)) = (pair[0], pair[1]);
            if (variable, part) == (other, other_part) && is_written {
                self.note_alias(callee, variable);
            }
        }
    }

    fn note_alias(&mut self, callee: Id, variable: Id) {
        self.aliases.functions.insert(callee);
        if self.is_global(variable) {
            self.aliases.privates.insert(variable);
        }
    }

    fn is_global(&self, variable: Id) -> bool {
        self.module.definition_offset_or_zero(variable) < self.module.globals_end()
    }
}
