//! A program's input and output.

use std::io;

use crate::context::Cx;
use crate::node::{ErrorKind, Node, Thrown};

pub(super) fn cannot_write(error: &io::Error) -> String {
    format!("cannot write the program's output: {error}")
}

impl Cx {
    /// Writes `pieces` to the program's output, with no other thread's in between. A failure is an
    /// error at `site`.
    pub fn print(&self, site: &Node, pieces: &[&[u8]]) -> Result<(), Thrown> {
        self.print_at(Some(site), pieces)
    }

    pub(crate) fn print_at(&self, site: Option<&Node>, pieces: &[&[u8]]) -> Result<(), Thrown> {
        let mut output = self.shared().output.lock();
        pieces
            .iter()
            .try_for_each(|piece| output.write_all(piece))
            .map_err(|error| self.raise_kind(ErrorKind::Runtime, site, cannot_write(&error)))
    }

    /// Reads a line of the program's input, with its line ending. It is empty at the end.
    pub fn read_line(&mut self) -> io::Result<Vec<u8>> {
        self.blocking_on_shared(|shared| {
            let mut line = Vec::new();
            shared.output.lock().flush()?;
            shared.input.lock().read_until(b'\n', &mut line).map(|_| line)
        })
    }
}
