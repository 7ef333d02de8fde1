//! Decides which names are local variables.
//!
//! SL has no declarations. A block declares each name that it assigns outside its inner blocks, unless an
//! enclosing block declares it, and the name is a local throughout the block, even above the assignment.
//! Assignments can be told from the tokens alone, so one scan ahead of parsing finds them all, and the
//! parser can then resolve each name as it meets it.

use std::collections::HashMap;
use std::{mem, vec};

use super::lexer::{Token, TokenKind};
use super::tree::LocalId;

pub(super) struct Scopes<'s> {
    /// For each block that is yet to be entered, in source order, the names that it assigns.
    assigned: vec::IntoIter<Vec<&'s str>>,
    /// The current function's locals so far, by [`LocalId`].
    locals: Vec<&'s str>,
    /// One map serves all the open blocks, since a block never shadows a name.
    visible: HashMap<&'s str, LocalId>,
}

impl<'s> Scopes<'s> {
    pub fn new(tokens: &[Token<'s>]) -> Scopes<'s> {
        Scopes { assigned: assigned_names(tokens).into_iter(), locals: Vec::new(), visible: HashMap::new() }
    }

    pub fn declare(&mut self, name: &'s str) -> LocalId {
        // There are fewer locals than bytes of source, and those are counted in 32 bits too.
        let local = LocalId(self.locals.len() as u32);
        self.locals.push(name);
        self.visible.insert(name, local);
        local
    }

    pub fn resolve(&self, name: &str) -> Option<LocalId> {
        self.visible.get(name).copied()
    }

    /// Declares the locals of the next block. It must be called once for each `{`.
    pub fn enter_block(&mut self) -> Vec<LocalId> {
        let mut declared = Vec::new();
        for name in self.assigned.next().expect("the scan saw every opening brace") {
            if self.resolve(name).is_none() {
                declared.push(self.declare(name));
            }
        }
        declared
    }

    pub fn leave_block(&mut self, declared: &[LocalId]) {
        for local in declared {
            self.visible.remove(self.locals[local.index()]);
        }
    }

    /// Returns the names of the function's locals, and starts afresh.
    pub fn leave_function(&mut self) -> Vec<&'s str> {
        // `clear` would charge each later function for the capacity that the largest one needed.
        self.visible = HashMap::new();
        mem::take(&mut self.locals)
    }
}

/// For each `{`, the names that are assigned directly inside it, in order and with repeats.
fn assigned_names<'s>(tokens: &[Token<'s>]) -> Vec<Vec<&'s str>> {
    let mut blocks = Vec::new();
    let mut open = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        match token.kind {
            TokenKind::OpenBrace => {
                open.push(blocks.len());
                blocks.push(Vec::new());
            }
            TokenKind::CloseBrace => {
                open.pop();
            }
            TokenKind::Assign => {
                if let [.., before, target] = &tokens[..at]
                    && target.kind == TokenKind::Name
                    && before.kind != TokenKind::Dot
                    && let Some(&block) = open.last()
                {
                    blocks[block].push(target.text);
                }
            }
            _ => {}
        }
    }
    blocks
}
