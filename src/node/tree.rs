//! Walking, cloning and printing trees. None of it recurses, so a tree may be of any depth.

use super::{Child, Node};
use crate::context::Cx;

/// Deeper nodes are printed no further to the right, so that the text stays linear in size.
const MAX_INDENT: usize = 64;

impl Node {
    /// The nodes of the tree with their depths, each before its children.
    pub fn walk<'v>(&'v self, cx: &'v Cx) -> impl Iterator<Item = (&'v Node, usize)> {
        let mut pending = vec![(self, 0)];
        std::iter::from_fn(move || {
            let (node, depth) = pending.pop()?;
            let siblings = pending.len();
            node.visit_children(|child| pending.push((child.get(cx), depth + 1)));
            pending[siblings..].reverse();
            Some((node, depth))
        })
    }

    /// A copy of the tree, with no case active and its `#[fresh]` fields empty.
    pub fn clone_tree<'v>(&self, cx: &'v Cx) -> &'v Node {
        let copy = |original: &Node| {
            let copy = original.replicate(cx);
            // The copy has just adopted the original's children.
            original.visit_children(Child::adopt);
            original.span().map_or(copy, |span| copy.at(span))
        };
        let root = copy(self);
        let mut pending = vec![root];
        while let Some(node) = pending.pop() {
            node.visit_children(|child| {
                child.initialize(cx, copy(child.get(cx)));
                pending.push(child.get(cx));
            });
        }
        root
    }

    /// The tree as indented text: each node's name, active cases and `Debug` fields.
    pub fn tree_text(&self, cx: &Cx) -> String {
        let mut text = String::new();
        for (node, depth) in self.walk(cx) {
            text.extend(std::iter::repeat_n("  ", depth.min(MAX_INDENT)));
            text += node.name();
            if !node.class().cases.is_empty() {
                text = text + " " + &node.active_cases();
            }
            let mut field = |name: &str, value: &dyn std::fmt::Debug| text += &format!(" {name}={value:?}");
            node.describe_fields(&mut field);
            text.push('\n');
        }
        text
    }
}
