//! Guest source text and places in it.

#![forbid(unsafe_code)]

mod syntax_error;

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

pub use syntax_error::SyntaxError;

/// A named piece of guest source text.
#[derive(Debug)]
pub struct Source {
    name: String,
    text: String,
    /// Built for the first message that needs a line number.
    line_starts: OnceLock<Vec<usize>>,
}

impl Source {
    /// The longest text, in bytes, that a [`Span`] can address.
    pub const MAX_LEN: usize = u32::MAX as usize - 1;

    /// Wraps `text`, less any byte-order mark. Messages call it `name`.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Arc<Source> {
        let mut text = text.into();
        if text.starts_with('\u{feff}') {
            text.remove(0);
        }
        Arc::new(Source { name: name.into(), text, line_starts: OnceLock::new() })
    }

    /// The name that messages use, usually a path.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The whole text.
    pub fn text(&self) -> &str {
        &self.text
    }

    fn line_starts(&self) -> &[usize] {
        self.line_starts.get_or_init(|| {
            std::iter::once(0).chain(self.text.match_indices('\n').map(|(at, _)| at + 1)).collect()
        })
    }
}

/// A range of bytes in a [`Source`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    /// The offset of the first byte.
    pub start: u32,
    /// The offset just past the last byte.
    pub end: u32,
}

impl Span {
    /// The span from the start of this one to the end of `last`.
    pub fn to(self, last: Span) -> Span {
        Span { start: self.start, end: last.end }
    }
}

impl From<Range<usize>> for Span {
    fn from(range: Range<usize>) -> Span {
        Span { start: range.start as u32, end: range.end as u32 }
    }
}

/// A span together with its source. It displays as `file:line:column`.
#[derive(Clone, Debug)]
pub struct Position {
    source: Arc<Source>,
    range: Range<usize>,
}

impl Position {
    /// The place of `span` in `source`, clamped to whole characters of its text.
    pub fn new(source: &Arc<Source>, span: Span) -> Position {
        let start = source.text.floor_char_boundary(span.start as usize);
        let end = source.text.floor_char_boundary(span.end as usize).max(start);
        Position { source: source.clone(), range: start..end }
    }

    /// The source that holds this position.
    pub fn source(&self) -> &Arc<Source> {
        &self.source
    }

    /// The line, counted from 1.
    pub fn line(&self) -> usize {
        self.source.line_starts().partition_point(|&start| start <= self.range.start)
    }

    /// The column in characters, counted from 1.
    pub fn column(&self) -> usize {
        let line_start = self.source.line_starts()[self.line() - 1];
        self.source.text[line_start..self.range.start].chars().count() + 1
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.source.name, self.line(), self.column())
    }
}
