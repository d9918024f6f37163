//! Block parameters and their arguments.

use super::FunctionEditor;
use super::error::{EditError, Mistake, Result, require};
use super::layout::slot;
use crate::analysis::Declarations;
use crate::binary::Id;
use crate::collections::Map;
use crate::draft::{BlockParam, DraftEdge, Exit, SsaVariable};
use crate::module::BlockId;

impl FunctionEditor<'_> {
    /// Gives the block `label` one more parameter, and returns it. Every edge into the block passes
    /// `argument`, whose type the parameter takes, until [`set_argument`](Self::set_argument) says
    /// otherwise.
    ///
    /// # Errors
    ///
    /// For the function's first block, or if `argument` is not defined before the block or cannot
    /// pass an `OpPhi`.
    pub fn add_param(&mut self, label: Id, argument: Id) -> Result<Id, EditError> {
        let found = self.edits.layout.label(label)?;
        let (block, key) = (found.block, found.key.child(slot::LABEL));
        let is_entry = block == BlockId::ENTRY;
        require(!is_entry, Mistake::IsNot(label, "a block that edges enter"))?;
        let ty = self.type_at(&key, argument)?;
        require(
            self.draft.globals.can_pass_phi(ty),
            Mistake::IsNot(argument, "of a type that may pass an OpPhi"),
        )?;
        let param = self.push_param(block, ty);
        self.edits
            .default_arguments
            .insert(param.variable, argument);
        Ok(param.id)
    }

    /// Makes the block `source` pass `argument` to `param`, which may be old or new. The argument is
    /// used at the end of that block.
    ///
    /// # Errors
    ///
    /// If `source` has no edge to the block of `param`, or `argument` is of another type or not
    /// defined there.
    pub fn set_argument(&mut self, param: Id, source: Id, argument: Id) -> Result<(), EditError> {
        let mistake = || Mistake::IsNot(param, "a parameter of a block in this function's tree");
        let (key, ty) = self.local(param).ok_or_else(mistake)?;
        let target = self.edits.layout.block_at(&key);
        let read = self.draft[target].params.iter().find(|it| it.id == param);
        let variable = read.ok_or_else(mistake)?.variable;
        let (block, end) = self.edits.layout.last_block(source)?;
        let index = self.draft[block].targets().position(|it| it == target);
        let index = index.ok_or(Mistake::NoEdge(source, self.draft[target].label))?;
        self.require_type(&end, argument, ty)?;

        let assignments = &mut self.draft[block].edges[index].assignments;
        assignments.retain(|&(other, _)| other != variable);
        assignments.push((variable, argument));
        self.is_changed = true;
        Ok(())
    }

    /// An empty block through which the loop at `header` is entered: the place for what must run
    /// before it. It is made on the first call, in time linear in the function's size.
    ///
    /// It takes over the edges into the loop, and has a parameter for each that the header has then.
    ///
    /// # Errors
    ///
    /// If `header` heads no loop.
    pub fn preheader(&mut self, header: Id) -> Result<Id, EditError> {
        let block = self.loop_header(header)?;
        let key = self.key_of(block).child(slot::PREHEADER);
        if let Some(&made) = self.edits.layout.blocks.get(&key.child(slot::LABEL)) {
            return Ok(self.draft[made].label);
        }
        self.change_graph();
        let preheader = self.draft.add_block();
        let label = self.draft[preheader].label;
        self.edits
            .layout
            .add_label(label, key.clone(), preheader, true);
        let variables = self.copy_params(block, preheader);
        for (_, &source) in self.edits.layout.blocks.range(..key) {
            let source = &mut self.draft[source];
            for edge in source.edges.iter_mut().filter(|edge| edge.target == block) {
                edge.target = preheader;
                for (variable, _) in &mut edge.assignments {
                    *variable = variables[variable];
                }
            }
            let declared = (source.merge.iter_mut())
                .flat_map(|merge| merge.continue_target.iter_mut().chain([&mut merge.block]));
            for target in declared.filter(|it| **it == block) {
                *target = preheader;
            }
        }
        Ok(label)
    }

    /// Gives `copy` the parameters of `block`, and a jump that passes them on. Returns the new
    /// variable for each old one.
    fn copy_params(&mut self, block: BlockId, copy: BlockId) -> Map<SsaVariable, SsaVariable> {
        let (mut variables, mut edge) = (Map::default(), DraftEdge::to(block));
        for old in self.draft[block].params.clone() {
            let new = self.push_param(copy, self.draft.variable_type(old.variable));
            self.draft.globals.inherit_non_uniform(old.id, new.id);
            if let Some(&argument) = self.edits.default_arguments.get(&old.variable) {
                self.edits.default_arguments.insert(new.variable, argument);
            }
            variables.insert(old.variable, new.variable);
            edge.assignments.push((old.variable, new.id));
        }
        self.draft[copy].set_exit(Exit::Jump, [edge]);
        variables
    }

    fn push_param(&mut self, block: BlockId, ty: Id) -> BlockParam {
        let param = BlockParam::new(
            self.draft.globals.fresh_id(),
            self.draft.declare_variable(ty),
        );
        self.draft[block].params.push(param.clone());
        let key = self.key_of(block).child(slot::LABEL);
        self.edits.new_values.insert(param.id, (key, ty));
        self.is_changed = true;
        param
    }

    pub(super) fn pass_default_arguments(&mut self) {
        for source in self.draft.block_ids() {
            let mut edges = std::mem::take(&mut self.draft[source].edges);
            for edge in &mut edges {
                for param in &self.draft[edge.target].params {
                    if let Some(&argument) = self.edits.default_arguments.get(&param.variable)
                        && edge.assignments.iter().all(|it| it.0 != param.variable)
                    {
                        edge.assignments.push((param.variable, argument));
                    }
                }
            }
            self.draft[source].edges = edges;
        }
    }
}
