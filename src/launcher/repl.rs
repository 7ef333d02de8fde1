//! An interactive session.

use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;

use super::{report, show};
use crate::{Context, ErrorKind, GuestError, Language, Root, Source, Target};

/// Runs inputs until the end of the terminal's, and returns the exit status.
pub fn run(context: &Context, language: &dyn Language) -> rustyline::Result<u8> {
    let (mut editor, mut input) = (DefaultEditor::new()?, String::new());
    // The syntax error that `input` has, if it goes no further.
    let mut unfinished = None;
    let status = loop {
        let prompt = if input.is_empty() { format!("{}> ", language.name()) } else { "... ".to_owned() };
        match editor.readline(&prompt) {
            Ok(line) => input = input + &line + "\n",
            Err(ReadlineError::Interrupted) => input.clear(),
            Err(ReadlineError::Eof) => break unfinished.map_or(0, |error| report(&error)),
            Err(error) => return Err(error),
        }
        unfinished = None;
        if input.trim().is_empty() {
            input.clear();
            continue;
        }
        match evaluate(context, language, &input) {
            Ok(Reply::Done) => {}
            Ok(Reply::Incomplete(error)) => {
                unfinished = Some(error);
                continue;
            }
            Err(error) if error.kind() == ErrorKind::TimedOut => return Ok(report(&error)),
            Err(error) if matches!(error.kind(), ErrorKind::Exit(_)) => break report(&error),
            Err(error) => _ = report(&error),
        }
        editor.add_history_entry(std::mem::take(&mut input).trim_end())?;
    };
    Ok(context.enter(|cx| language.shut_down(cx)).map_or_else(|error| report(&error), |()| status))
}

enum Reply {
    /// The input ran, and its result was shown.
    Done,
    /// The parser wanted more at the end of the input.
    Incomplete(GuestError),
}

fn evaluate(context: &Context, language: &dyn Language, input: &str) -> Result<Reply, GuestError> {
    let source = Source::new("<input>", input);
    context.enter(|cx| {
        let target = match language.parse_input(cx, &source) {
            Ok(target) => Root::<Target>::new(cx, target),
            Err(error) => {
                let is_at_end = error.span.start as usize >= source.text().trim_end().len();
                let thrown = cx.raise_syntax_error(&source, error);
                return if is_at_end { Ok(Reply::Incomplete(cx.take_error(thrown))) } else { Err(thrown) };
            }
        };
        let result = target.call(cx, &[])?;
        show(cx, language, result.get(cx))?;
        Ok(Reply::Done)
    })
}
