//! Checks the closed form that `normalize --for regions` promises, on the twin's tree.

use super::{Block, EdgeKind, Node, Tree, Values};

/// Fails with a description of what keeps the tree from being closed.
pub fn closed_form(tree: &Tree) -> Result<(), String> {
    match tree.detached[..] {
        [] => region(&tree.body, &[]),
        [label, ..] => Err(format!("%{label} is detached")),
    }
}

/// `own` holds the merge block and continue target of the innermost construct.
fn region(nodes: &[Node], own: &[u32]) -> Result<(), String> {
    nodes.iter().try_for_each(|node| match node {
        Node::Block(plain) => block(plain, own, false),
        Node::If(selection) | Node::Switch(selection) => {
            values(&selection.values, selection.merge)?;
            block(&selection.header, &[selection.merge], true)?;
            selection
                .arms
                .iter()
                .try_for_each(|arm| region(arm, &[selection.merge]))
        }
        Node::Loop(node) => {
            values(&node.values, node.merge)?;
            let own = [node.merge, node.continue_target];
            region(&node.body, &own).and(region(&node.continuing, &own))
        }
    })
}

fn block(block: &Block, own: &[u32], is_header: bool) -> Result<(), String> {
    let stray = block.edges.iter().find(|edge| match edge.kind {
        EdgeKind::Exit | EdgeKind::Continue => !own.contains(&edge.to),
        EdgeKind::Arm => !is_header,
        EdgeKind::Repeat | EdgeKind::Next => false,
    });
    stray.map_or(Ok(()), |edge| {
        Err(format!("%{} has the edge {edge:?}", block.label))
    })
}

fn values(values: &Option<Values>, merge: u32) -> Result<(), String> {
    if *values == Some(Values::default()) {
        return Ok(());
    }
    Err(format!("the construct before %{merge} has {values:?}"))
}

#[cfg(test)]
mod tests {
    use super::closed_form;
    use crate::{fixture_words, twin};

    #[test]
    fn tells_closed_trees_from_others() {
        let verdict =
            |name: &str| closed_form(&twin::trees(&fixture_words(&format!("cases/{name}.spv")))[0]);
        assert_eq!(verdict("line-info-everywhere"), Ok(()));
        for name in [
            "case-fallthrough",
            "break-from-selection",
            "loop-value-used-after",
            "case-ends-in-two-breaks",
        ] {
            assert!(verdict(name).is_err(), "{name}");
        }
    }
}
