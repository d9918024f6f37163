use crate::binary::Id;
use crate::collections::Set;
use crate::module::{Module, callee};

/// Which functions call which. Functions are given by id, so those without a body count too.
///
/// An instruction that takes a function to run, such as `OpEnqueueKernel`, counts as a call. A call
/// through a function pointer does not.
#[derive(Clone, Debug)]
pub struct CallGraph {
    callees: Relation,
    callers: Relation,
}

impl CallGraph {
    /// The graph of all the module's calls, whether or not they can run.
    pub fn new(module: &Module<'_>) -> Self {
        let mut calls: Vec<(Id, Id)> = Vec::new();
        for call in module.calls() {
            let Some(caller) = module.function_at(call.offset()) else {
                continue;
            };
            match callee(call) {
                Some(callee) => calls.push((caller.id(), callee)),
                None => {
                    let ids = module.operands(call).flatten().filter_map(|it| it.id());
                    calls.extend(
                        ids.filter(|&id| module.is_function(id))
                            .map(|id| (caller.id(), id)),
                    );
                }
            }
        }
        Self::of_calls(calls)
    }

    /// The graph of `calls`, each of which is a caller and a callee.
    pub(crate) fn of_calls(calls: Vec<(Id, Id)>) -> Self {
        Self {
            callers: Relation::new(
                calls
                    .iter()
                    .map(|&(caller, callee)| (callee, caller))
                    .collect(),
            ),
            callees: Relation::new(calls),
        }
    }

    /// The functions that `function` calls, ascending and each once.
    pub fn callees(&self, function: Id) -> &[Id] {
        self.callees.get(function)
    }

    /// The functions that call `function`, ascending and each once.
    pub fn callers(&self, function: Id) -> &[Id] {
        self.callers.get(function)
    }

    /// `roots` and all that they call, directly or not. Each comes once, and after its callees unless
    /// it is recursive.
    pub fn reachable_from(&self, roots: impl IntoIterator<Item = Id>) -> Vec<Id> {
        postorder(&self.callees, roots)
    }

    /// `functions` and all that call them, directly or not.
    pub(crate) fn leading_to(&self, functions: impl IntoIterator<Item = Id>) -> Vec<Id> {
        postorder(&self.callers, functions)
    }
}

type Relation = crate::collections::Relation<Id, Id>;

fn postorder(edges: &Relation, roots: impl IntoIterator<Item = Id>) -> Vec<Id> {
    let (mut order, mut seen, mut path) = (Vec::new(), Set::default(), Vec::new());
    for root in roots {
        if seen.insert(root) {
            path.push((root, edges.get(root).iter()));
        }
        while let Some((function, others)) = path.last_mut() {
            if let Some(&next) = others.find(|&&next| seen.insert(next)) {
                path.push((next, edges.get(next).iter()));
            } else {
                order.push(*function);
                path.pop();
            }
        }
    }
    order
}
