//! Walks a region tree, and adds the steps of its constructs and edges to an outline.

use spirv_nest::{
    Block, Construct, ConstructKind, Edge, EdgeKind, Event, Function, Id, Opcode, Region,
    RegionKind, RegionTree,
};

use super::short_circuit::shorten;
use super::{Grammar, Jump, Outline, Step, Test, order};
use crate::PassError;

type Result<T> = std::result::Result<T, PassError>;

/// A construct that is open.
struct Frame<'m, 't> {
    construct: Construct<'t>,
    /// The index of its first step.
    first: usize,
    /// The construct that a `break` here leaves.
    breaks: Option<Construct<'t>>,
    /// Whether a brace has been opened for it, which an `End` must close.
    is_open: bool,
    /// Whether it is a switch whose arms are written as cases, which those of a [`Step::Once`] are not.
    has_cases: bool,
    /// For an `if`, the edge that belongs after its `Else`, until that has been added.
    otherwise: Option<Edge<'m>>,
    /// How many `if`s hold the rest of the current arm, because the arm has a conditional exit.
    nested: usize,
    /// For a loop, whether it needs a `continuing` block.
    has_continue: bool,
    /// The loop that a `continue` here repeats.
    continues: Option<Construct<'t>>,
    /// The arms that have not started yet, from the last to the next. It is filled only for a language with `goto`.
    arms: Vec<Arm>,
}

#[derive(Clone, Copy)]
struct Arm {
    label: Id,
    /// Whether this arm of an `if` is written after the closing brace, because another arm leads to it or to an
    /// arm before it.
    is_outside: bool,
}

impl Frame<'_, '_> {
    /// For an `if`, the label of the block that follows the end of the current arm in the text.
    fn after_arm(&self) -> Id {
        let outside = self.arms.iter().rev().find(|it| it.is_outside);
        outside.map_or(self.construct.merge_block().label(), |it| it.label)
    }
}

struct Builder<'b, 'm, 't, G> {
    grammar: &'b mut G,
    outline: &'b mut Outline<'m>,
    function: Function<'m>,
    tree: &'t RegionTree<'t>,
    frames: Vec<Frame<'m, 't>>,
    /// For each block, the arguments of an edge that reaches it.
    arguments: Vec<Option<&'m [Id]>>,
    /// Whether the parameters of each block have been declared as variables.
    is_declared: Vec<bool>,
    /// The labels that a `goto` leads to, of the blocks that are still to come.
    targets: crate::Set<Id>,
}

impl<'m> Outline<'m> {
    /// Adds the steps of a function. It fails on a branch that the language cannot write.
    pub(crate) fn add_tree<G: Grammar>(
        &mut self,
        function: Function<'m>,
        tree: &RegionTree<'_>,
        grammar: &mut G,
    ) -> Result<()> {
        let mut builder = Builder {
            grammar,
            targets: crate::Set::default(),
            outline: self,
            function,
            tree,
            frames: Vec::new(),
            arguments: vec![None; function.blocks().len()],
            is_declared: vec![false; function.blocks().len()],
        };
        builder.arguments[0] = Some(&[]);
        match G::HAS_GOTO {
            true => builder.follow(order::walk(tree)),
            false => builder.follow(tree.walk()),
        }
    }
}

fn ill_formed(block: Block<'_>) -> PassError {
    PassError::Unfit(format!(
        "the module is invalid: the branch that ends {} breaks the rules of structured control flow",
        block.label()
    ))
}

impl<'m, 't, G: Grammar> Builder<'_, 'm, 't, G> {
    /// Adds the steps for a walk of the tree, and skips what no branch reaches.
    fn follow(&mut self, events: impl Iterator<Item = Event<'t>>) -> Result<()> {
        let mut unreached = None;
        for event in events {
            match event {
                Event::LeaveConstruct(construct) if unreached == Some(construct) => {
                    unreached = None
                }
                _ if unreached.is_some() => {}
                Event::EnterConstruct(construct) if !self.is_reached(construct.header()) => {
                    unreached = Some(construct)
                }
                Event::EnterConstruct(construct) => self.enter_construct(construct),
                Event::LeaveConstruct(_) => self.leave_construct()?,
                Event::EnterRegion(region) => self.enter_region(region),
                Event::LeaveRegion(region) if region.kind() == RegionKind::Arm => {
                    self.leave_arm()?
                }
                Event::Block(block) if self.is_reached(block) => {
                    self.block(self.function.block(block.id()))?
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn push(&mut self, step: Step<'m>) {
        self.outline.steps.push(step);
    }

    /// Adds an `If`, a `Switch` or a `Loop` that comes from `block`.
    fn open(&mut self, step: Step<'m>, block: Block<'_>) {
        if G::HAS_GOTO {
            let origin = (self.outline.steps.len(), self.function.block(block.id()));
            self.outline.origins.push(origin);
        }
        self.push(step);
    }

    /// Adds the label of `block`, if a `goto` needs it and it has not been added yet.
    fn label(&mut self, block: Block<'_>) {
        if G::HAS_GOTO && self.targets.remove(&block.label()) {
            self.push(Step::Label(block.label()));
        }
    }

    fn goto(&mut self, edge: Edge<'m>) {
        self.targets.insert(edge.label());
        self.push(Step::Jump(Jump::Goto(edge.label())));
    }

    fn is_reached(&self, block: Block<'_>) -> bool {
        self.arguments[block.id().index()].is_some()
    }

    fn frame(&mut self) -> &mut Frame<'m, 't> {
        self.frames.last_mut().expect("a construct is open")
    }

    /// Declares the parameters of `block` with the values that it has been reached with so far, and returns how
    /// many. A loop's header that is also a merge block or a continue target has its variables already.
    fn declare(&mut self, block: Block<'_>) -> usize {
        if std::mem::replace(&mut self.is_declared[block.id().index()], true) {
            return 0;
        }
        let values = self.arguments[block.id().index()].unwrap_or_default();
        let is_carried = block
            .merge_info()
            .is_some_and(|it| it.continue_target().is_some());
        for (index, param) in block.params().enumerate() {
            let (param, value) = (param.id(), values.get(index).copied());
            self.push(Step::Declare {
                param,
                value,
                is_carried,
            });
        }
        block.params().len()
    }

    fn enter_construct(&mut self, construct: Construct<'t>) {
        let (kind, header) = (construct.kind(), construct.header());
        self.grammar.check_header(header);
        self.label(header);
        let outer = self.frames.last().and_then(|it| it.breaks);
        let mut frame = Frame {
            construct,
            first: 0,
            breaks: if kind == ConstructKind::If {
                outer
            } else {
                Some(construct)
            },
            is_open: kind != ConstructKind::If,
            has_cases: false,
            otherwise: None,
            nested: 0,
            has_continue: false,
            continues: match kind {
                ConstructKind::Loop => Some(construct),
                _ => self.frames.last().and_then(|it| it.continues),
            },
            arms: Vec::new(),
        };
        if let Some(target) = construct
            .merge_info()
            .continue_target()
            .map(|it| self.function.block(it))
        {
            frame.has_continue =
                target.id() != header.id() && !self.follows_body(target, construct);
            self.declare(construct.merge_block());
            if frame.has_continue {
                self.declare(target);
            }
            let params = self.declare(header);
            self.open(Step::Loop { params }, header);
        }
        self.frames.push(frame);
    }

    /// Whether only the last block of a loop's body leads to its continue target.
    fn follows_body(&self, target: Block<'m>, construct: Construct<'t>) -> bool {
        let body = construct
            .regions()
            .next()
            .and_then(|it| it.blocks().next_back());
        target
            .predecessors()
            .all(|it| Some(it.id()) == body.map(Block::id))
    }

    fn enter_region(&mut self, region: Region<'t>) {
        if G::HAS_GOTO && region.kind() == RegionKind::Arm {
            let frame = self.frame();
            if frame.arms.pop().is_some_and(|it| it.is_outside)
                && std::mem::take(&mut frame.is_open)
            {
                self.push(Step::End);
            }
        }
        match region.kind() {
            RegionKind::Continuing
                if region.first_block().is_some_and(|it| self.is_reached(it)) =>
            {
                let is_separate = self.frame().has_continue;
                self.push(Step::Continuing { is_separate });
            }
            RegionKind::Arm if self.frame().has_cases => {
                self.open_case(region.header_edges().map(Edge::case));
            }
            _ => {}
        }
    }

    fn open_case(&mut self, selectors: impl Iterator<Item = Option<u64>>) {
        let first = self.outline.selectors.len();
        self.outline.selectors.extend(selectors);
        let selector = self
            .frame()
            .construct
            .header()
            .condition()
            .expect("a switch has a selector");
        self.push(Step::Case {
            selector,
            literals: [first, self.outline.selectors.len()],
        });
    }

    fn leave_arm(&mut self) -> Result<()> {
        let is_case = self.frame().has_cases;
        for _ in 0..std::mem::take(&mut self.frame().nested) + usize::from(is_case) {
            self.push(Step::End);
        }
        self.add_else()
    }

    fn add_else(&mut self) -> Result<()> {
        let Some(edge) = self.frame().otherwise.take() else {
            return Ok(());
        };
        self.push(Step::Else);
        self.leave_header(edge)
    }

    /// Takes an edge of a selection's header. The variables of the merge block and of the arms start with the
    /// header's arguments, so an edge to one of those needs no assignment.
    fn leave_header(&mut self, edge: Edge<'m>) -> Result<()> {
        let is_arm = G::HAS_GOTO && self.tree.edge_kind(edge) == Some(EdgeKind::Arm);
        let frame = self.frame();
        let is_merge = edge.label() == frame.construct.merge_block().label();
        if !(is_merge || is_arm) {
            return self.jump(edge);
        }
        let starts_here = frame
            .arms
            .last()
            .is_some_and(|it| it.label == edge.label() && !it.is_outside);
        if G::HAS_GOTO
            && !starts_here
            && frame.construct.kind() == ConstructKind::If
            && edge.label() != frame.after_arm()
        {
            self.goto(edge);
        }
        Ok(())
    }

    fn leave_construct(&mut self) -> Result<()> {
        let construct = self.frame().construct;
        if construct.kind() == ConstructKind::Switch {
            self.add_cases_without_arms(self.function.block(construct.header().id()))?;
        }
        let frame = self.frames.pop().expect("a construct is open");
        if frame.is_open {
            self.push(Step::End);
        }
        if construct.kind() == ConstructKind::If {
            shorten(
                &mut self.outline.steps,
                frame.first,
                self.function.module(),
                self.grammar,
            );
        }
        Ok(())
    }

    fn add_cases_without_arms(&mut self, header: Block<'m>) -> Result<()> {
        let default = header.edges().next().map(Edge::label);
        let is_needed = |it: &Edge<'m>| {
            self.tree.edge_kind(*it) != Some(EdgeKind::Arm)
                && (it.case().is_none() || Some(it.label()) != default)
        };
        let mut edges: Vec<Edge<'m>> = header.edges().filter(is_needed).collect();
        edges.sort_by_key(|it| (it.case().is_none(), it.label()));
        let mut cases: Vec<&[Edge<'m>]> = edges
            .chunk_by(|one, other| one.label() == other.label())
            .collect();
        if G::HAS_GOTO {
            // Pseudocode needs no empty default, and its order must not depend on ids.
            let merge = self.frame().construct.merge_block().label();
            cases.retain(|it| it[0].case().is_some() || it[0].label() != merge);
            cases.sort_by_key(|it| (it[0].case().is_none(), it[0].index()));
        }
        for alike in cases {
            self.open_case(alike.iter().map(|it| it.case()));
            self.leave_header(alike[0])?;
            self.push(Step::End);
        }
        Ok(())
    }

    fn block(&mut self, block: Block<'m>) -> Result<()> {
        self.label(block);
        if !self.is_declared[block.id().index()] {
            let values = self.arguments[block.id().index()].unwrap_or_default();
            for (param, &value) in block.params().zip(values) {
                self.push(Step::Copy {
                    param: param.id(),
                    value,
                });
            }
        }
        self.outline.add_block(block, self.grammar);
        let mut edges = block.edges();
        let Some(first) = edges.next() else {
            return Ok(());
        };
        let is_header = block
            .merge_info()
            .is_some_and(|it| it.continue_target().is_none());
        let is_switch = block
            .terminator()
            .is_some_and(|it| it.opcode() == Opcode::Switch);
        match (block.condition(), edges.next()) {
            (Some(condition), second) if is_header => {
                self.select(block, condition, (first, second), is_switch)
            }
            _ if is_switch || is_header => Err(ill_formed(block)),
            (Some(condition), Some(second)) if first.label() != second.label() => {
                self.branch(condition, [first, second])
            }
            _ => self.jump(first),
        }
    }

    /// Opens an `if` or a `switch`.
    fn select(
        &mut self,
        header: Block<'m>,
        condition: Id,
        edges: (Edge<'m>, Option<Edge<'m>>),
        is_switch: bool,
    ) -> Result<()> {
        let merge = self.frame().construct.merge_block();
        for edge in header.edges().filter(|it| {
            it.label() == merge.label() || self.tree.edge_kind(*it) == Some(EdgeKind::Arm)
        }) {
            self.arguments[edge
                .target()
                .ok_or_else(|| ill_formed(header))?
                .id()
                .index()] = Some(edge.args());
        }
        self.frame().first = self.outline.steps.len();
        self.declare(merge);
        if G::HAS_GOTO {
            self.list_arms(header);
        }
        let (first, second) = match edges {
            (_, None) if G::HAS_GOTO && is_switch && self.runs_once(condition) => {
                self.push(Step::Once);
                return Ok(());
            }
            _ if is_switch => {
                self.frame().has_cases = true;
                self.open(Step::Switch(condition), header);
                return Ok(());
            }
            (first, Some(second)) if first.label() != second.label() => (first, second),
            (only, _) => return self.leave_header(only),
        };
        // The false arm comes first if it leads to the true arm.
        let is_false_first = G::HAS_GOTO
            && self.tree.edge_kind(first) == Some(EdgeKind::Arm)
            && self
                .frame()
                .arms
                .last()
                .is_some_and(|it| it.label == second.label());
        let is_negated = first.label() == merge.label() || is_false_first;
        let (then, otherwise) = if is_negated {
            (second, first)
        } else {
            (first, second)
        };
        self.open(
            Step::If(Test {
                condition,
                is_negated,
            }),
            header,
        );
        (self.frame().is_open, self.frame().otherwise) = (true, Some(otherwise));
        if self.tree.edge_kind(then) != Some(EdgeKind::Arm) {
            self.jump(then)?;
            self.add_else()?;
        }
        Ok(())
    }

    /// Whether the switch that is being opened, which has no edge but its default, can be a [`Step::Once`].
    fn runs_once(&mut self, selector: Id) -> bool {
        self.frame().arms.len() == 1 && self.function.module().scalar(selector).is_some()
    }

    /// Lists the arms of the selection that is being opened, and declares the parameters of those that another arm
    /// leads to.
    fn list_arms(&mut self, header: Block<'m>) {
        let construct = self.frame().construct;
        let (mut arms, mut is_outside) = (Vec::new(), false);
        let regions = order::regions_of(self.tree, construct);
        for start in regions.into_iter().filter_map(Region::first_block) {
            let is_from_arm = |edge: Edge<'_>| {
                edge.source().id() != header.id()
                    && self.tree.edge_kind(edge) == Some(EdgeKind::Arm)
            };
            if start.incoming().any(is_from_arm) {
                self.declare(start);
                is_outside = construct.kind() == ConstructKind::If;
            }
            arms.push(Arm {
                label: start.label(),
                is_outside,
            });
        }
        arms.reverse();
        self.frame().arms = arms;
    }

    /// Whether `edge` leads to where control goes at the end of the current arm of an `if`.
    fn ends_arm(&self, edge: Edge<'m>) -> bool {
        self.frames.last().is_some_and(|it| {
            it.construct.kind() == ConstructKind::If && edge.label() == it.after_arm()
        })
    }

    /// Whether `edge` leads to the block that comes next in the text.
    fn goes_on(&self, edge: Edge<'m>) -> bool {
        match self.tree.edge_kind(edge) {
            Some(EdgeKind::Next) => true,
            Some(EdgeKind::Continue) => self.frames.last().is_some_and(|it| {
                Some(it.construct) == self.tree.edge_construct(edge) && !it.has_continue
            }),
            _ => false,
        }
    }

    /// Adds a conditional branch without a merge instruction. At most one of its edges leads to the next block.
    fn branch(&mut self, condition: Id, edges: [Edge<'m>; 2]) -> Result<()> {
        let is_back_edge = |it: Edge<'m>| self.tree.edge_kind(it) == Some(EdgeKind::Repeat);
        let is_negated = self.goes_on(edges[0]) || is_back_edge(edges[0]);
        let [taken, other] = if is_negated {
            [edges[1], edges[0]]
        } else {
            edges
        };
        let test = Test {
            condition,
            is_negated,
        };
        let is_loop_end = |it: &Frame<'m, 't>| {
            it.has_continue && it.construct.merge_block().label() == taken.label()
        };
        if is_back_edge(other) && self.frames.last().is_some_and(is_loop_end) {
            self.assign(taken, false)?;
            self.push(Step::Repeat {
                edge: other,
                exit: test,
            });
            return Ok(());
        }
        let is_in_line = self.goes_on(other) || is_back_edge(other);
        if self.goes_on(taken) || is_back_edge(taken) {
            return Err(ill_formed(taken.source()));
        }
        self.open(Step::If(test), taken.source());
        self.jump(taken)?;
        self.push(Step::Else);
        match (is_in_line, self.ends_arm(taken)) {
            // No statement leaves an `if`, so the rest of the arm goes under the `else`.
            (true, true) => self.frame().nested += 1,
            (true, false) => self.push(Step::End),
            (false, _) => {
                self.jump(other)?;
                self.push(Step::End);
                return Ok(());
            }
        }
        self.jump(other)
    }

    /// Notes that `edge` reaches its target, and assigns its arguments if that has variables.
    fn assign(&mut self, edge: Edge<'m>, is_back_edge: bool) -> Result<()> {
        let target = edge.target().ok_or_else(|| ill_formed(edge.source()))?;
        if edge.args().len() != target.params().len() {
            return Err(ill_formed(edge.source()));
        }
        self.arguments[target.id().index()] = Some(edge.args());
        if self.is_declared[target.id().index()] && !edge.args().is_empty() {
            self.push(Step::Assign { edge, is_back_edge });
        }
        Ok(())
    }

    fn jump(&mut self, edge: Edge<'m>) -> Result<()> {
        let (kind, construct) = (self.tree.edge_kind(edge), self.tree.edge_construct(edge));
        self.assign(edge, kind == Some(EdgeKind::Repeat))?;
        if self.goes_on(edge) {
            return Ok(());
        }
        let frame = self
            .frames
            .last()
            .ok_or_else(|| ill_formed(edge.source()))?;
        let is_innermost = construct == Some(frame.construct);
        let is_next_arm = frame.arms.last().is_some_and(|it| it.label == edge.label());
        match kind {
            Some(EdgeKind::Arm) if frame.construct.header().id() == edge.source().id() => {}
            Some(EdgeKind::Repeat) if is_innermost => {}
            Some(EdgeKind::Exit) if construct == frame.breaks => self.push(Step::Break),
            Some(EdgeKind::Continue) if construct == frame.continues => self.push(Step::Continue),
            _ if self.ends_arm(edge) => {}
            _ if !G::HAS_GOTO => return Err(ill_formed(edge.source())),
            Some(EdgeKind::Arm) if frame.breaks == construct && is_next_arm => {
                self.push(Step::Jump(Jump::Fallthrough))
            }
            Some(EdgeKind::Arm | EdgeKind::Exit | EdgeKind::Continue) => self.goto(edge),
            _ => return Err(ill_formed(edge.source())),
        }
        Ok(())
    }
}
