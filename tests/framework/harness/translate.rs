//! Turns forms into trees. Most forms are one stock node, with its children in order.
//!
//! | Form | Is |
//! |---|---|
//! | `1`, `1.5`, `NaN`, `nil`, `true`, `'text` | a constant |
//! | `x` | a local or a capture, or else a global |
//! | `(set x v)`, `(global x v)` | an assignment |
//! | `(def f (a b ...) body…)` | a function in a global; `...` is the rest of its arguments |
//! | `(fn (a b) (captures) body…)` | a closure |
//! | `(values a b)`, `(spread a b list)` | a list of values, and one that ends in all of another |
//! | `(receive (x y) list)` | an assignment of several locals |
//! | `(f a b)`, `(tail f a b)`, `(apply f list)`, `(tail-apply f list)` | a call |
//! | `(catch body x handler)` | a `Catch` that assigns the thrown value, or else the message, to `x` |

use std::sync::Arc;

use lagotto::Source;
use lagotto::nodes::*;
use lagotto::prelude::*;

use super::nodes::*;
use super::reader::{Form, read};

/// Builds the node that a topic calls `name`, from its children.
pub type Extension = for<'v> fn(cx: &'v Cx, name: &str, children: &[&'v Node]) -> Option<&'v Node>;

struct Globals(Root<Table>);

fn global<'v>(cx: &'v Cx, name: &str) -> &'v Global {
    let Globals(table) = cx.local(|| Globals(Root::new(cx, Table::new(cx))));
    Global::in_table(cx, table.get(cx), name)
}

/// The function that a program has defined as `name`.
pub fn target<'v>(cx: &'v Cx, name: &str) -> &'v Target {
    Closure::target(cx, global(cx, name).get(cx)).expect("the function is defined")
}

/// The function `main`, whose body is the whole source.
pub fn program<'v>(cx: &'v Cx, source: &Arc<Source>, extension: Extension) -> &'v Target {
    let main = Function { cx, source, extension, layout: FrameLayout::new([]), captures: &[] };
    main.finish("main", &read(source.text()))
}

/// A function that is being translated.
struct Function<'v, 'a> {
    cx: &'v Cx,
    source: &'a Arc<Source>,
    extension: Extension,
    layout: FrameLayout,
    captures: &'a [Form<'a>],
}

impl<'v> Function<'v, '_> {
    fn finish(mut self, name: &str, body: &[Form]) -> &'v Target {
        let body = self.sequence(body);
        Target::new(self.cx, name, Some(self.source), self.layout, body)
    }

    fn closure(&mut self, name: &str, parameters: &Form, captures: &[Form], body: &[Form]) -> &'v Node {
        let names = parameters.items.iter().map(|parameter| parameter.atom).filter(|&name| name != "...");
        let target = Function { layout: FrameLayout::new(names), captures, ..*self }.finish(name, body);
        MakeClosure::new(self.cx, target, self.each(captures))
    }

    fn each(&mut self, forms: &[Form]) -> Vec<&'v Node> {
        forms.iter().map(|form| self.form(form)).collect()
    }

    fn sequence(&mut self, forms: &[Form]) -> &'v Node {
        match forms {
            [only] => self.form(only),
            _ => Block::new(self.cx, self.each(forms), Slots::NONE),
        }
    }

    fn local(&mut self, name: &Form) -> Slot {
        self.layout.find(name.atom).unwrap_or_else(|| self.layout.local(name.atom))
    }

    fn form(&mut self, form: &Form) -> &'v Node {
        let node = match &form.items[..] {
            [] => self.atom(form.atom),
            [head, operands @ ..] => self.special(head, operands),
        };
        node.at(form.span.clone())
    }

    fn atom(&mut self, atom: &str) -> &'v Node {
        let cx = self.cx;
        if let Some(value) = literal(cx, atom) {
            Constant::new(cx, value)
        } else if atom == "..." {
            Varargs::new(cx, self.layout.varargs())
        } else if let Some(slot) = self.layout.find(atom) {
            ReadLocal::new(cx, slot)
        } else if let Some(index) = self.captures.iter().position(|capture| capture.atom == atom) {
            Capture::new(cx, self.layout.callee(), index)
        } else {
            ReadGlobal::new(cx, global(cx, atom))
        }
    }

    /// The forms in which not every operand is a child.
    fn special(&mut self, head: &Form, operands: &[Form]) -> &'v Node {
        let cx = self.cx;
        match (head.atom, operands) {
            ("def", [name, parameters, body @ ..]) => {
                WriteGlobal::new(cx, global(cx, name.atom), self.closure(name.atom, parameters, &[], body))
            }
            ("fn", [parameters, captures, body @ ..]) => {
                self.closure("fn", parameters, &captures.items, body)
            }
            ("global", [name, value]) => WriteGlobal::new(cx, global(cx, name.atom), self.form(value)),
            ("set", [name, value]) => WriteLocal::new(cx, self.local(name), self.form(value)),
            ("receive", [names, list]) => {
                let received = self.layout.list();
                let mut steps = vec![KeepList::new(cx, received, self.form(list))];
                for (index, name) in names.items.iter().enumerate() {
                    steps.push(WriteLocal::new(cx, self.local(name), Element::new(cx, received, index)));
                }
                Block::new(cx, steps, Slots::NONE)
            }
            ("while", [condition, body @ ..]) => While::new(cx, self.form(condition), self.sequence(body)),
            ("goto", [label]) => {
                Jump::new(cx, Unwind::jump(label.atom.parse().expect("a label is a number")))
            }
            ("catch", [body, name, handler]) => {
                let (body, slot) = (self.form(body), self.local(name));
                let unwrap = WriteLocal::new(cx, slot, ThrownValue::new(cx, ReadLocal::new(cx, slot)));
                Catch::new(cx, body, slot, Block::new(cx, vec![unwrap, self.form(handler)], Slots::NONE))
            }
            ("get", [object, key]) => {
                ReadProperty::<Lenient>::new(cx, self.form(object), Str::new(cx, key.atom))
            }
            ("put", [object, key, value]) => {
                WriteProperty::<Lenient>::new(cx, self.form(object), Str::new(cx, key.atom), self.form(value))
            }
            _ => {
                let children = self.each(operands);
                (self.extension)(cx, head.atom, &children)
                    .or_else(|| self.ordinary(head.atom, &children))
                    .unwrap_or_else(|| Call::<Closure>::new(cx, self.form(head), children))
            }
        }
    }

    fn ordinary(&mut self, name: &str, children: &[&'v Node]) -> Option<&'v Node> {
        let (cx, layout) = (self.cx, &mut self.layout);
        let nil = || Constant::new(cx, Value::NIL);
        Some(match (name, children) {
            ("do", _) => Block::new(cx, children.to_vec(), Slots::NONE),
            ("if", &[condition, then]) => If::new(cx, condition, then, nil()),
            ("if", &[condition, then, otherwise]) => If::new(cx, condition, then, otherwise),
            ("break", []) => Jump::new(cx, Unwind::BREAK),
            ("continue", []) => Jump::new(cx, Unwind::CONTINUE),
            ("return", &[value]) => Return::new(cx, value),
            ("labels", _) => Labels::new(cx, children.to_vec(), 0, layout.temporary()),
            ("finally", &[body, cleanup]) => Finally::new(cx, body, cleanup),
            ("throw", &[value]) => Throw::new(cx, value),
            ("note", &[value]) => Note::new(cx, value),
            ("+", &[left, right]) => Add::new(cx, left, right),
            ("-", &[left, right]) => Subtract::new(cx, left, right),
            ("*", &[left, right]) => Multiply::new(cx, left, right),
            ("<", &[left, right]) => Less::new(cx, left, right),
            ("is", &[left, right]) => Is::new(cx, left, right),
            ("cell", &[initial]) => MakeCaptured::new(cx, initial),
            ("load", &[cell]) => ReadCaptured::new(cx, cell),
            ("store", &[cell, value]) => WriteCaptured::new(cx, cell, value),
            ("object", []) => NewObject::new(cx, empty_shape(cx)),
            ("values", _) => List::new(cx, children.to_vec(), false),
            ("spread", _) => List::new(cx, children.to_vec(), true),
            ("count", &[list]) => Count::new(cx, list),
            ("apply", &[callee, list]) => Apply::new(cx, callee, list, None),
            ("tail-apply", &[callee, list]) => Apply::new(cx, callee, list, Some(layout.tail_call())),
            ("tail", [callee, arguments @ ..]) => {
                TailCall::<Closure>::new(cx, layout.tail_call(), callee, arguments.to_vec())
            }
            _ => return None,
        })
    }
}

fn empty_shape(cx: &Cx) -> &Shape {
    cx.local(|| Root::<Shape>::new(cx, Shape::root(cx))).get(cx)
}

fn literal<'v>(cx: &'v Cx, atom: &str) -> Option<Value<'v>> {
    (atom == "nil")
        .then_some(Value::NIL)
        .or_else(|| atom.parse().ok().map(Value::bool))
        .or_else(|| atom.parse().ok().map(|int| Value::int(cx, int)))
        .or_else(|| atom.parse().ok().map(|float| Value::float(cx, float)))
        .or_else(|| atom.strip_prefix('\'').map(|text| Value::of(Str::new(cx, text))))
}
