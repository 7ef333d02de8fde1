//! Reads the parenthesized notation. Atoms end at white space and parentheses.

use std::ops::Range;

/// An atom, or a list of forms.
pub struct Form<'a> {
    /// Empty in a list.
    pub atom: &'a str,
    pub items: Vec<Form<'a>>,
    pub span: Range<usize>,
}

/// The forms of `text`.
pub fn read(text: &str) -> Vec<Form<'_>> {
    let mut position = 0;
    let forms = read_items(text, &mut position);
    assert_eq!(position, text.len(), "a parenthesis closes nothing in {text}");
    forms
}

fn read_items<'a>(text: &'a str, position: &mut usize) -> Vec<Form<'a>> {
    let mut forms = Vec::new();
    loop {
        let rest = text[*position..].trim_start();
        let start = text.len() - rest.len();
        *position = start;
        let (atom, items) = match rest.chars().next() {
            None | Some(')') => return forms,
            Some('(') => {
                *position += 1;
                let items = read_items(text, position);
                assert!(*position < text.len(), "a parenthesis stays open in {text}");
                *position += 1;
                ("", items)
            }
            Some(_) => {
                *position +=
                    rest.find(|c: char| c.is_whitespace() || c == '(' || c == ')').unwrap_or(rest.len());
                (&text[start..*position], Vec::new())
            }
        };
        forms.push(Form { atom, items, span: start..*position });
    }
}
