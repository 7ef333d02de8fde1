//! Structs and enums of several words, in boundaries, caches, fields and loops.

use lagotto::prelude::*;

use crate::harness::Program;

#[derive(Clone, Copy, Staged)]
struct Complex {
    re: f64,
    im: f32,
}

/// Its variants put references, floats and narrow integers side by side.
#[derive(Clone, Copy, Staged)]
enum Datum<'v> {
    Missing,
    Pair(i8, u16),
    Complex(Complex),
    Text { text: &'v Str, length: Value<'v> },
}

/// Makes the text, so that only the datum keeps it alive.
#[boundary]
fn classify(cx: &Cx, value: Value) -> Datum<'_> {
    if let Some(int) = value.as_int() {
        Datum::Pair(int as i8, int as u16)
    } else if let Some(float) = value.as_float() {
        Datum::Complex(Complex { re: float, im: -float as f32 })
    } else if let Some(text) = value.downcast::<Str>() {
        Datum::Text {
            text: Str::new(cx, text.text(cx).to_uppercase()),
            length: Value::int(cx, text.len() as i64),
        }
    } else {
        Datum::Missing
    }
}

#[boundary]
fn describe(cx: &Cx, datum: Datum<'_>) -> &Str {
    let description = match datum {
        Datum::Missing => "missing".to_owned(),
        Datum::Pair(narrow, wide) => format!("{narrow}/{wide}"),
        Datum::Complex(Complex { re, im }) => format!("{re}{im:+}i"),
        Datum::Text { text, length } => format!("{}#{length:?}", text.text(cx)),
    };
    Str::new(cx, description)
}

#[staged]
fn advance(datum: Datum<'_>, step: Complex) -> Datum<'_> {
    match datum {
        Datum::Missing => Datum::Pair(126, 65534),
        Datum::Pair(narrow, _) if narrow == -127 => Datum::Complex(step),
        Datum::Pair(narrow, wide) => Datum::Pair(narrow + 1, wide + 1),
        Datum::Complex(z) => Datum::Complex(Complex { re: z.re + step.re, im: z.im + step.im }),
        Datum::Text { .. } => datum,
    }
}

/// Advances a datum for as long as a child says, so that it is live across whatever the child does.
#[node]
struct Advance {
    start: Child,
    goes_on: Child,
    step: Complex,
}

#[staged]
impl Execute for Advance {
    fn execute(&self, cx: &mut Cx, frame: &Frame) -> Flow {
        let start = self.start.execute(cx, frame)?;
        let mut datum = classify(cx, start);
        while self.goes_on.execute(cx, frame)?.is_truthy() {
            datum = advance(datum, self.step);
            poll(cx, self.node())?;
        }
        Ok(Value::of(describe(cx, datum)))
    }
}

#[node]
struct Remember {
    value: Child,
}

#[specialize(value)]
impl Remember {
    #[case(guard = value.is(seen), limit = 4)]
    fn cached(
        cx: &Cx,
        value: Value,
        #[cached(value)] seen: Value,
        #[cached(classify(cx, value))] datum: Datum<'_>,
    ) -> &Str {
        describe(cx, advance(datum, Complex { re: 1.0, im: 1.0 }))
    }
}

fn nodes<'v>(cx: &'v Cx, name: &str, children: &[&'v Node]) -> Option<&'v Node> {
    Some(match (name, children) {
        ("advance", &[start, goes_on]) => Advance::new(cx, start, goes_on, Complex { re: 0.5, im: 0.25 }),
        ("remember", &[value]) => Remember::new(cx, value),
        _ => return None,
    })
}

#[test]
fn a_loop_carries_an_enum_that_changes_its_variant() {
    Program::with(nodes, "(def f (x n) (advance x (do (object) (< -1 (set n (- n 1))))))").check(&[
        ("(f nil 0)", "missing"),
        ("(f -1 3)", "2/2"),
        ("(f nil 3)", "-128/0"),
        ("(f nil 7)", "1.5+0.75i"),
        ("(f 2.0 2)", "3-1.5i"),
        ("(f 'text 5)", "TEXT#4"),
    ]);
}

#[test]
fn a_cache_holds_an_enum_and_keeps_its_references_alive() {
    Program::with(nodes, "(global text 'abc) (def f (x) (remember x))").check(&[
        ("(f text)", "ABC#3"),
        ("(f 511)", "0/512"),
        ("(f 0.5)", "1.5+0.5i"),
        ("(f nil)", "126/65534"),
    ]);
}
