//! An interactive session.

use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;

use super::report;
use crate::{Context, ErrorKind, GuestError, Language, Source};

/// Runs inputs until the end of the terminal's, and returns the exit status.
pub fn run(context: &Context, language: &dyn Language) -> rustyline::Result<u8> {
    let (mut editor, mut input) = (DefaultEditor::new()?, String::new());
    let status = loop {
        match editor.readline(&if input.is_empty() {
            format!("{}> ", language.name())
        } else {
            "... ".to_owned()
        }) {
            Ok(line) => input = input + &line + "\n",
            Err(ReadlineError::Interrupted) => input.clear(),
            Err(ReadlineError::Eof) => break 0,
            Err(error) => return Err(error),
        }
        if input.trim().is_empty() {
            input.clear();
            continue;
        }
        match evaluate(context, language, &input) {
            Ok(Reply::Incomplete) => continue,
            Ok(Reply::Result(text)) => text.iter().for_each(|text| println!("{text}")),
            Err(error) if matches!(error.kind(), ErrorKind::Exit(_) | ErrorKind::TimedOut) => {
                break report(&error);
            }
            Err(error) => drop(report(&error)),
        }
        editor.add_history_entry(std::mem::take(&mut input).trim_end())?;
    };
    Ok(context.enter(|cx| language.shut_down(cx)).map_or_else(|error| report(&error), |()| status))
}

enum Reply {
    /// The parser wanted more at the end of the input.
    Incomplete,
    /// What to show, unless the result was nil.
    Result(Option<String>),
}

fn evaluate(context: &Context, language: &dyn Language, input: &str) -> Result<Reply, GuestError> {
    let source = Source::new("<input>", input);
    context.enter(|cx| {
        let target = match language.parse_input(cx, &source) {
            Ok(target) => crate::Root::<crate::Target>::new(cx, target),
            Err(error) if error.span.start as usize >= input.trim_end().len() => {
                return Ok(Reply::Incomplete);
            }
            Err(error) => return Err(cx.raise_syntax_error(&source, error)),
        };
        let result = target.call(cx, &[])?.get(cx);
        Ok(Reply::Result((!result.is_nil()).then(|| language.display(cx, result))))
    })
}
