//! Block parameters and their arguments, which are the phis of a block and their pairs.

use super::error::{EditError, Mistake, Result, require};
use super::place::Anchor;
use super::uses::is_branch;
use super::{CodeEditor, FunctionEditor};
use crate::analysis::Declarations;
use crate::binary::{Id, Opcode};
use crate::collections::Set;
use crate::limits::MAX_PHI_PAIRS;
use crate::live::{Inst, Use};

/// The index of the first pair of a phi.
const FIRST_PAIR: usize = 3;

impl CodeEditor {
    /// The phis of a block.
    pub(super) fn phis(&self, label: Id) -> Vec<Inst> {
        let code = self
            .defining(label)
            .into_iter()
            .flat_map(|it| self.following(it));
        let opening =
            code.take_while(|&it| self.opcode(it) == Opcode::Phi || self.facts(it).is_debug_info());
        opening
            .filter(|&it| self.opcode(it) == Opcode::Phi)
            .collect()
    }

    /// Each place where a phi names `parent` as its predecessor.
    pub(super) fn phi_pairs_from(&self, parent: Id) -> Vec<Use> {
        self.uses(parent)
            .filter(|it| self.opcode(it.user) == Opcode::Phi)
            .collect()
    }

    /// The index of the word at which `phi` names `parent` as its predecessor. It searches the phi's
    /// pairs and the uses of `parent` in step, since either list can be long.
    fn pair_of(&self, phi: Inst, parent: Id) -> Option<usize> {
        let words = self.get(phi).words();
        let mut candidates = (FIRST_PAIR + 1..words.len())
            .step_by(2)
            .zip(self.uses(parent));
        candidates.find_map(|(index, found)| match found.user == phi {
            true => Some(found.index),
            false => (words[index] == parent.0).then_some(index),
        })
    }

    /// Adds a phi after those that the block has. `pairs` are its operands.
    pub(super) fn add_phi(&mut self, label: Inst, ty: Id, pairs: &[Id]) -> Id {
        let id = self.module.fresh_id();
        let operands: Vec<u32> = [ty, id].iter().chain(pairs).map(|it| it.0).collect();
        let phi = (self.module).insert(self.after_opening(label), Opcode::Phi, &operands);
        self.anchors.insert((label, Anchor::LastPhi), phi);
        self.touch(label);
        id
    }

    /// The type of each parameter of `target`. Fails unless there are as many as `arguments`.
    pub(super) fn param_types(&self, target: Id, arguments: &[Id]) -> Result<Vec<Id>> {
        let phis = self.phis(target);
        let (expected, found) = (phis.len(), arguments.len());
        require(
            found == expected,
            Mistake::ArgumentCount {
                block: target,
                expected,
                found,
            },
        )?;
        let has_room = phis
            .iter()
            .all(|&it| self.get(it).words_from(FIRST_PAIR).len() / 2 < MAX_PHI_PAIRS);
        require(
            has_room,
            Mistake::Unfit(Opcode::Phi, "has too many operands"),
        )?;
        Ok(phis
            .iter()
            .filter_map(|&it| self.get(it).result_type())
            .collect())
    }

    /// Gives the phis of `target` their pairs for a new edge from the block `parent`.
    pub(super) fn pass_arguments(&mut self, parent: Id, target: Id, arguments: &[Id]) {
        for (phi, &argument) in self.phis(target).into_iter().zip(arguments) {
            self.module.push_ids(phi, &[argument, parent]);
        }
    }

    /// Removes the pair of a phi whose parent is at `index`. The phi's last pair takes its place.
    pub(super) fn drop_pair(&mut self, Use { user: phi, index }: Use) {
        if let &[.., value, parent] = self.get(phi).words() {
            self.module.set_id(phi, index - 1, Id(value));
            self.module.set_id(phi, index, Id(parent));
            self.module.pop_ids(phi, 2);
        }
    }

    /// Gives the block `label` one more parameter, and returns it. Every edge into the block passes
    /// `argument`, whose type the parameter takes, until [`set_argument`](Self::set_argument) says
    /// otherwise.
    ///
    /// # Errors
    ///
    /// If the block is the function's first, or `argument` is not defined before the block, or its
    /// type is not allowed in an `OpPhi`.
    pub fn add_param(&mut self, label: Id, argument: Id) -> Result<Id, EditError> {
        let block = self.label(label)?;
        let is_entry = self.function_of(block).and_then(|it| self.entry_label(it)) == Some(label);
        require(!is_entry, Mistake::IsNot(label, "a block that edges enter"))?;
        let ty = self.type_at(block, argument)?;
        require(
            self.can_pass_phi(ty),
            Mistake::IsNot(argument, "of a type that may pass an OpPhi"),
        )?;
        self.require_sound_bound()?;
        let mut branches = self.users(label);
        branches.retain(|&it| is_branch(self.opcode(it)));
        require(
            branches.len() <= MAX_PHI_PAIRS,
            Mistake::Unfit(Opcode::Phi, "has too many operands"),
        )?;
        let parents = branches.into_iter().filter_map(|it| self.label_of(it));
        let pairs: Vec<Id> = parents.flat_map(|parent| [argument, parent]).collect();
        self.note_use(argument);
        Ok(self.add_phi(block, ty, &pairs))
    }

    /// Makes the block `source` pass `argument` to `param`, which may be old or new. The argument is
    /// used at the end of that block.
    ///
    /// # Errors
    ///
    /// If `source` has no edge to the block of `param`, or `argument` is of another type or not
    /// defined there.
    pub fn set_argument(&mut self, param: Id, source: Id, argument: Id) -> Result<(), EditError> {
        let found = self
            .value(param)
            .ok()
            .filter(|it| self.opcode(it.0) == Opcode::Phi);
        let found = found.and_then(|(phi, ty)| Some((phi, ty, self.label_of(phi)?)));
        let (phi, ty, target) = found.ok_or(Mistake::IsNot(param, "a parameter of a block"))?;
        let terminator = self.terminator(source)?;
        let pair = (self.label_of(terminator)).and_then(|it| self.pair_of(phi, it));
        let pair = pair.ok_or(Mistake::NoEdge(source, target))?;
        self.require_type(terminator, argument, ty)?;
        self.module.set_id(phi, pair - 1, argument);
        self.touch(phi);
        Ok(())
    }
}

impl FunctionEditor<'_> {
    /// The preheader of the loop at `header`: a block through which the loop is entered, for code
    /// that must run before it. It is made, empty, on the first call.
    ///
    /// It takes over the edges into the loop, and has a parameter for each one that the header has
    /// at that time.
    ///
    /// # Errors
    ///
    /// If `header` is not a loop's header.
    pub fn preheader(&mut self, header: Id) -> Result<Id, EditError> {
        self.loop_merge(header)?;
        if let Some(&made) = self.nesting().preheaders.get(&header) {
            return Ok(made);
        }
        let (label, start) = (self.label(header)?, self.key_of_label(header)?);
        self.change_graph()?;
        let enters = |it: &Use| {
            let opcode = self.opcode(it.user);
            (is_branch(opcode) || opcode.is_merge())
                && self.key(it.user).is_ok_and(|key| key < start)
        };
        let entries: Vec<Use> = self.uses(header).filter(enters).collect();
        let branches = entries.iter().filter(|it| is_branch(self.opcode(it.user)));
        let parents: Set<Id> = branches.filter_map(|it| self.label_of(it.user)).collect();

        // Line markers before the header's label belong to the header.
        let previous = self
            .preceding(label)
            .find(|&it| self.opcode(it).is_terminator());
        let at = previous.map_or(label, |it| self.next_node(it));
        let preheader = self.code.module.fresh_id();
        let block = self.add_label(at, preheader, header);
        let branch = self.code.module.insert(at, Opcode::Branch, &[header.0]);
        self.name_block(preheader, None, branch);
        self.nesting().preheaders.insert(header, preheader);
        for Use { user, index } in entries {
            self.code.module.set_id(user, index, preheader);
        }
        for phi in self.phis(header) {
            self.split_phi(phi, &parents, block, preheader);
        }
        Ok(preheader)
    }

    /// Moves the pairs that `phi` has for `parents` to a new phi in the block `label`, whose `OpLabel` is `block`.
    fn split_phi(&mut self, phi: Inst, parents: &Set<Id>, block: Inst, label: Id) {
        let words = self.get(phi).words();
        let (ty, id) = (Id(words[1]), Id(words[2]));
        let (moved, kept): (Vec<&[u32]>, Vec<&[u32]>) =
            (words[FIRST_PAIR..].chunks_exact(2)).partition(|pair| parents.contains(&Id(pair[1])));
        let (moved, kept): (Vec<Id>, Vec<u32>) =
            (moved.concat().into_iter().map(Id).collect(), kept.concat());
        let new = self.add_phi(block, ty, &moved);
        self.code.module.inherit_non_uniform(id, new);
        (self.code.module).rewrite(
            phi,
            Opcode::Phi,
            &[&[ty.0, id.0, new.0, label.0], &kept[..]].concat(),
        );
    }
}
