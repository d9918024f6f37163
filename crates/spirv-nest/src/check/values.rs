//! The rules about where a value may be used. Each value gets at most one finding, at its first
//! wrong use.

use std::fmt::Arguments;
use std::ops::Range;

use super::flow::Flow;
use super::report::Report;
use super::{Rule, Severity};
use crate::analysis::{Context, Declarations};
use crate::binary::{Id, Instruction, Opcode, Role};
use crate::collections::Set;
use crate::module::{Block, BlockId, Function, Type, callee};

/// Checks every use of a value in `function`. Dominance is checked only if `flow` is given.
pub(super) fn check<'m>(
    context: &Context<'m>,
    function: Function<'m>,
    flow: Option<&Flow<'m>>,
    report: &mut Report<'m>,
) {
    let mut checker = Checker {
        context,
        function,
        flow,
        first_function: function
            .module()
            .functions()
            .next()
            .map_or(0, Function::offset),
        opening: function.offset()..function.blocks().next().map_or(0, Block::terminator_offset),
        is_misordered: report.has_broken(Rule::BlockOrder),
        has_met_unknown: false,
        reported: Set::default(),
        report,
    };
    for block in function.blocks() {
        checker.block(block);
    }
}

struct Checker<'c, 'm> {
    context: &'c Context<'m>,
    function: Function<'m>,
    flow: Option<&'c Flow<'m>>,
    /// The offset of the first function. Whatever is defined before it is global, and may be used
    /// everywhere.
    first_function: usize,
    /// The offsets from the start of the function to the end of its first block.
    opening: Range<usize>,
    is_misordered: bool,
    has_met_unknown: bool,
    reported: Set<(Id, Severity)>,
    report: &'c mut Report<'m>,
}

#[derive(Clone, Copy)]
struct Use<'m> {
    value: Id,
    user: Instruction<'m>,
    /// Where the value must be available: the user's block or, for a phi, the predecessor that it
    /// names.
    block: Option<Block<'m>>,
}

impl<'m> Checker<'_, 'm> {
    fn block(&mut self, block: Block<'m>) {
        let (module, start, globals) = (
            self.function.module(),
            block.offset(),
            1..self.first_function,
        );
        for user in block.contents() {
            let role = user.opcode().role();
            if role == Role::Phi || role == Role::Merge || user.opcode() == Opcode::Select {
                self.instruction(block, user);
                continue;
            }
            // Most values are global, or defined earlier in the same block.
            let visited = module.visit_ids(user, |value, _| {
                let offset = module.definition_offset_or_zero(value);
                if !globals.contains(&offset) && !(start..user.offset()).contains(&offset) {
                    self.operand(Use {
                        value,
                        user,
                        block: Some(block),
                    });
                }
            });
            if visited.is_err() {
                self.unknown_operands(user);
            }
        }
        if let Some(terminator) = block.terminator() {
            self.instruction(block, terminator);
        }
    }

    fn instruction(&mut self, block: Block<'m>, user: Instruction<'m>) {
        let (function, block) = (self.function, Some(block));
        match user.opcode() {
            Opcode::Branch | Opcode::SelectionMerge | Opcode::LoopMerge => {}
            Opcode::BranchConditional | Opcode::Switch => {
                if let Some(value) = user.id(1) {
                    self.operand(Use { value, user, block });
                }
            }
            Opcode::Phi => {
                for &[value, parent] in user.words_from(3).as_chunks().0 {
                    if self.is_global(Id(value)) {
                        continue;
                    }
                    // A phi parent that is not a predecessor has already been reported.
                    let block = function
                        .block_with_label(Id(parent))
                        .filter(|parent| self.may_branch(*parent, block));
                    self.operand(Use {
                        value: Id(value),
                        user,
                        block,
                    });
                }
            }
            _ => {
                let visit = |value, _| self.operand(Use { value, user, block });
                if function.module().visit_ids(user, visit).is_err() {
                    self.unknown_operands(user);
                }
            }
        }
    }

    #[cold]
    fn unknown_operands(&mut self, user: Instruction<'m>) {
        self.unknown(
            user,
            format_args!("the operands of {} are not known", user.opcode()),
        );
    }

    fn is_global(&self, value: Id) -> bool {
        (1..self.first_function).contains(&self.function.module().definition_offset_or_zero(value))
    }

    fn may_branch(&self, source: Block<'m>, target: Option<Block<'m>>) -> bool {
        self.flow.zip(target).is_some_and(|(flow, target)| {
            let sources = flow.predecessors(target.id());
            sources.binary_search(&source.id()).is_ok()
        })
    }

    fn operand(&mut self, it: Use<'m>) {
        match self.function.module().definition_offset(it.value) {
            Some(offset) if offset < self.first_function => {}
            Some(offset) => self.local(it, self.function.module().instruction_at(offset as u32)),
            None => self.undefined(it),
        }
    }

    fn local(&mut self, it: Use<'m>, definition: Instruction<'m>) {
        let offset = definition.offset();
        let is_everywhere = match definition.opcode() {
            Opcode::Function => true,
            Opcode::Variable | Opcode::FunctionParameter => {
                self.opening.contains(&offset) && offset < it.user.offset()
            }
            _ => false,
        };
        if is_everywhere {
            return;
        }
        let is_near =
            |block: &Block<'_>| (block.offset()..block.terminator_offset()).contains(&offset);
        let home = it
            .block
            .filter(is_near)
            .or_else(|| self.function.block_at(offset));
        let may_look_ahead = matches!(
            it.user.opcode(),
            Opcode::Phi | Opcode::ExtInstWithForwardRefsKHR
        );
        let value = self.report.values()(it.value);
        if offset >= it.user.offset() && !may_look_ahead && !self.follows_from_order(it, home) {
            self.add(
                Severity::Error,
                Rule::DefListedFirst,
                it,
                home,
                format_args!("{value} is used before it is defined"),
            );
        } else if let Some(home) = home {
            self.dominance(it, definition, home);
            self.locality(it, definition, home);
        } else if let Some(owner) = self.function.module().function_at(offset)
            && owner.offset() != self.function.offset()
        {
            let is_tolerated = owner.block_at(offset).is_some() && self.live_block(it).is_none();
            let severity = if is_tolerated {
                Severity::Warning
            } else {
                Severity::Error
            };
            self.add(
                severity,
                Rule::DefDominatesUse,
                it,
                None,
                format_args!(
                    "{value} belongs to the function {}",
                    self.report.values()(owner.id())
                ),
            );
        }
    }

    /// Whether the use precedes its definition only because a block is listed before its dominator,
    /// which is already reported.
    fn follows_from_order(&self, it: Use<'m>, home: Option<Block<'m>>) -> bool {
        self.is_misordered && home.map(Block::id) != it.block.map(Block::id)
    }

    /// The block of the use, unless it is known never to run.
    fn live_block(&self, it: Use<'m>) -> Option<BlockId> {
        let block = it.block?.id();
        self.flow?.is_reachable(block).then_some(block)
    }

    fn dominance(&mut self, it: Use<'m>, definition: Instruction<'m>, home: Block<'m>) {
        if let Some((flow, block)) = self.flow.zip(self.live_block(it))
            && !flow.dominates(home.id(), block)
            && definition.opcode() != Opcode::Label
        {
            let (label, value) = (self.report.labels(), self.report.values());
            let place = if it.user.opcode() == Opcode::Phi {
                "is passed on from"
            } else {
                "is used in"
            };
            self.add(
                Severity::Error,
                Rule::DefDominatesUse,
                it,
                Some(home),
                format_args!(
                    "{} {place} {}, which can be reached without passing its definition in {}",
                    value(it.value),
                    label(block),
                    label(home.id())
                ),
            );
        }
    }

    /// Checks that an image or a sampler is used only in the block that defines it.
    fn locality(&mut self, it: Use<'m>, definition: Instruction<'m>, home: Block<'m>) {
        let (value, user) = (self.report.values()(it.value), it.user.opcode());
        let is_elsewhere = it.block.is_some_and(|block| block.id() != home.id());
        let (severity, what) = match definition.opcode() {
            Opcode::SampledImage if matches!(user, Opcode::Phi | Opcode::Select) => {
                return self.add(
                    Severity::Error,
                    Rule::SampledImageLocal,
                    it,
                    Some(home),
                    format_args!("the sampled image {value} is an operand of {user}"),
                );
            }
            _ if !is_elsewhere || user == Opcode::Phi => return,
            Opcode::SampledImage => (Severity::Error, "sampled image"),
            Opcode::Load if self.is_handle(definition) && !user.is_extended() => {
                (Severity::Warning, "loaded image or sampler")
            }
            _ => return,
        };
        self.add(
            severity,
            Rule::SampledImageLocal,
            it,
            Some(home),
            format_args!(
                "the {what} {value} is used outside its block {}",
                self.report.labels()(home.id())
            ),
        );
    }

    fn is_handle(&self, load: Instruction<'m>) -> bool {
        let ty = load.id(1).filter(|&ty| !self.context.can_pass_phi(ty));
        matches!(
            ty.and_then(|ty| self.function.module().ty(ty)),
            Some(Type::Image(_) | Type::Sampler | Type::SampledImage { .. })
        )
    }

    #[cold]
    fn undefined(&mut self, it: Use<'m>) {
        let value = self.report.values()(it.value);
        if callee(it.user) == Some(it.value) {
            // A missing callee is already reported, under `module-complete`.
        } else if self.function.module().has_unknown_opcodes() {
            self.unknown(
                it.user,
                format_args!("no known instruction defines {value}"),
            );
        } else {
            self.add(
                Severity::Error,
                Rule::DefListedFirst,
                it,
                None,
                format_args!("{value} is used, but never defined"),
            );
        }
    }

    /// Warns that an unknown instruction keeps some uses from being checked. Each function gets one
    /// such warning.
    #[cold]
    fn unknown(&mut self, user: Instruction<'m>, cause: Arguments<'_>) {
        if !std::mem::replace(&mut self.has_met_unknown, true) {
            self.report.warning(
                Rule::DefDominatesUse,
                user.offset(),
                format_args!("{cause}, so not every use of a value is checked"),
            );
            self.report
                .advise("if the module is newer than this release, run spirv-val on it too");
        }
    }

    #[cold]
    fn add(
        &mut self,
        severity: Severity,
        rule: Rule,
        it: Use<'m>,
        home: Option<Block<'m>>,
        message: Arguments<'_>,
    ) {
        if self.reported.insert((it.value, severity)) {
            let blocks: Vec<BlockId> = it.block.into_iter().chain(home).map(|it| it.id()).collect();
            self.report
                .add(severity, rule, it.user.offset(), &blocks, message);
        }
    }
}
