//! The outline of a function that cannot be nested: its blocks one after the other, with `goto` between them.

use spirv_nest::analysis::Cfg;
use spirv_nest::{Block, Edge, Function, Id, Opcode};

use super::functions::Pseudocode;
use crate::Map;
use crate::print::outline::{Jump, Outline, Step, Test};

pub(super) fn add_function<'m>(
    outline: &mut Outline<'m>,
    function: Function<'m>,
    grammar: &Pseudocode<'_>,
) {
    // In this order each value is defined before its uses.
    let blocks: Vec<Block<'m>> = Cfg::new(function)
        .reverse_postorder()
        .map(|it| function.block(it))
        .collect();
    for param in blocks.iter().flat_map(|it| it.params()) {
        outline.steps.push(Step::Declare {
            param: param.id(),
            value: None,
            is_carried: true,
        });
    }
    let mut falling_edge = None;
    for (index, &block) in blocks.iter().enumerate() {
        if block
            .incoming()
            .any(|it| Some((it.source().id(), it.index())) != falling_edge)
        {
            outline.steps.push(Step::Label(block.label()));
        }
        outline.add_block(block, grammar);
        falling_edge = None;
        let Some(last) = add_branches(outline, block) else {
            continue;
        };
        add_edge(outline, last);
        if blocks
            .get(index + 1)
            .is_some_and(|it| it.label() == last.label())
        {
            outline.steps.pop();
            falling_edge = Some((block.id(), last.index()));
        }
    }
}

/// Adds the conditional edges of `block`, and returns the edge that is taken if none of those is.
fn add_branches<'m>(outline: &mut Outline<'m>, block: Block<'m>) -> Option<Edge<'m>> {
    let first = block.edges().next()?;
    let Some(condition) = block.condition() else {
        return Some(first);
    };
    outline.origins.push((outline.steps.len(), block));
    if block
        .terminator()
        .is_some_and(|it| it.opcode() == Opcode::Switch)
    {
        add_switch(outline, block, condition);
        return None;
    }
    outline.steps.push(Step::If(Test {
        condition,
        is_negated: false,
    }));
    add_edge(outline, first);
    outline.steps.push(Step::End);
    block.edges().next_back()
}

fn add_switch<'m>(outline: &mut Outline<'m>, block: Block<'m>, selector: Id) {
    // The edges to each target form one case.
    let (mut cases, mut case_of) = (Vec::<Vec<Edge<'m>>>::new(), Map::default());
    for edge in block.edges() {
        let index = *case_of.entry(edge.label()).or_insert(cases.len());
        cases.resize_with(cases.len().max(index + 1), Vec::new);
        cases[index].push(edge);
    }
    outline.steps.push(Step::Switch(selector));
    for edges in cases {
        let first = outline.selectors.len();
        outline.selectors.extend(edges.iter().map(|it| it.case()));
        outline.steps.push(Step::Case {
            selector,
            literals: [first, outline.selectors.len()],
        });
        add_edge(outline, edges[0]);
        outline.steps.push(Step::End);
    }
    outline.steps.push(Step::End);
}

fn add_edge<'m>(outline: &mut Outline<'m>, edge: Edge<'m>) {
    // Any edge may close a cycle here.
    outline.steps.push(Step::Assign {
        edge,
        is_back_edge: true,
    });
    outline.steps.push(Step::Jump(Jump::Goto(edge.label())));
}
