//! What a parser reports, and how a position is shown with its source.

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use super::{Position, Span};

/// A fault that a parser found in the source it was given.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    /// What is wrong.
    pub message: String,
    /// Where it is wrong.
    pub span: Span,
}

impl SyntaxError {
    /// An error that says `message` about `span`.
    pub fn new(span: impl Into<Span>, message: impl Into<String>) -> SyntaxError {
        SyntaxError { message: message.into(), span: span.into() }
    }
}

impl Position {
    /// Renders `message` above the source lines of this position, with the span underlined.
    pub fn excerpt(&self, message: &str) -> String {
        let snippet = Snippet::source(self.source.text())
            .path(self.source.name())
            .annotation(AnnotationKind::Primary.span(self.range.clone()));
        Renderer::plain().render(&[Level::ERROR.primary_title(message).element(snippet)])
    }
}
