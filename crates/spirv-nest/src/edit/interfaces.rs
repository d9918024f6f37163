//! Updates the interface of each entry point, so that it lists the global variables that it uses.

use std::collections::{BTreeMap, BTreeSet};

use super::CodeEditor;
use super::code::Event;
use crate::binary::{Id, Opcode, StorageClass};
use crate::collections::Set;
use crate::live::Inst;

impl CodeEditor {
    /// Whether the module's version requires a variable of this class to be listed in an interface.
    pub(super) fn belongs_in_interface(&self, class: StorageClass) -> bool {
        self.version() >= (1, 4) || matches!(class, StorageClass::Input | StorageClass::Output)
    }

    /// Lists each variable that has a new use in every entry point that can reach one of its uses.
    pub(super) fn update_interfaces(&mut self) {
        let mut additions: BTreeMap<Inst, Vec<Id>> = BTreeMap::new();
        for variable in self.newly_used_variables() {
            for entry_point in self.entry_points_using(variable) {
                additions.entry(entry_point).or_default().push(variable);
            }
        }
        for (inst, mut variables) in additions {
            let mut interface = self
                .entry_point(inst)
                .map(|it| it.interface)
                .unwrap_or_default();
            let listed: Set<Id> = interface.iter().copied().collect();
            variables.retain(|it| !listed.contains(it));
            if !variables.is_empty() {
                interface.append(&mut variables);
                self.module.set_interface(inst, &interface);
            }
        }
    }

    /// The variables that belong in an interface and have a new use, or are reachable from a
    /// function that has a new use.
    fn newly_used_variables(&self) -> BTreeSet<Id> {
        let mut pending = self.subjects(0, |it| match it {
            Event::NewlyUsed(id) => Some(id),
            _ => None,
        });
        pending.retain(|&id| {
            self.variable(id)
                .is_none_or(|it| self.belongs_in_interface(it.class))
        });
        let (mut seen, mut variables): (Set<Id>, _) =
            (pending.iter().copied().collect(), BTreeSet::new());
        while let Some(id) = pending.pop() {
            if let Some(variable) = self.variable(id) {
                variables.extend(self.belongs_in_interface(variable.class).then_some(id));
            }
            for inst in self.code(id).filter(|&it| !self.facts(it).is_debug_info()) {
                // An instruction that cannot be decoded comes from the input, whose interfaces
                // already cover it.
                _ = self.visit_ids(self.get(inst), |used, _| {
                    if self.is_function_or_global_variable(used) && seen.insert(used) {
                        pending.push(used);
                    }
                });
            }
        }
        variables
    }

    /// The entry points that can reach a use of `variable`, found by walking up the calls from each
    /// use.
    fn entry_points_using(&self, variable: Id) -> Vec<Inst> {
        let (mut pending, mut seen, mut entry_points) =
            (vec![variable], Set::default(), Vec::new());
        while let Some(id) = pending.pop() {
            for user in self.uses(id).map(|it| it.user) {
                if self.opcode(user) == Opcode::EntryPoint {
                    entry_points.push(user);
                } else if !self.facts(user).is_debug_info() {
                    pending.extend(self.function_of(user).filter(|&it| seen.insert(it)));
                }
            }
        }
        entry_points
    }
}
