//! Sequences, conditions, loops and jumps.

use crate::prelude::*;

/// Runs statements in order, and has the value of the last, or nil. However it ends, it clears the
/// locals that it declares.
#[node]
pub struct Block {
    statements: Children,
    locals: Slots,
}

#[staged]
impl Execute for Block {
    fn execute(&self, cx: &mut Cx, frame: &Frame) -> Flow {
        let mut flow = Ok(Value::NIL);
        for statement in &self.statements {
            flow = statement.execute_statement(cx, frame);
            if flow.is_err() {
                break;
            }
        }
        frame.clear(self.locals);
        flow
    }
}

/// Has the value of `then` if the condition is neither false nor nil, and else of `otherwise`.
#[node]
pub struct If {
    condition: Child,
    then: Child,
    otherwise: Child,
    #[fresh]
    profile: ConditionProfile,
}

#[staged]
impl Execute for If {
    fn execute(&self, cx: &mut Cx, frame: &Frame) -> Flow {
        let condition = self.condition.execute(cx, frame)?.is_truthy();
        if self.profile.profile(cx, condition) {
            self.then.execute_statement(cx, frame)
        } else {
            self.otherwise.execute(cx, frame)
        }
    }
}

/// Runs its body while the condition is neither false nor nil, and has the value nil. It is where
/// [`Unwind::BREAK`] and [`Unwind::CONTINUE`] go.
#[node]
pub struct While {
    condition: Child,
    body: Child,
    #[fresh]
    site: LoopSite,
}

#[staged]
impl Execute for While {
    fn execute(&self, cx: &mut Cx, frame: &Frame) -> Flow {
        while self.condition.execute(cx, frame)?.is_truthy() {
            match self.body.execute_statement(cx, frame) {
                Ok(_) | Err(Unwind::CONTINUE) => {}
                Err(Unwind::BREAK) => break,
                Err(unwind) => return Err(unwind),
            }
            if let Some(flow) = self.site.repeat(cx, frame, self.node()) {
                return flow;
            }
        }
        Ok(Value::NIL)
    }
}

/// `break`, `continue` or `goto`: it unwinds to the node that handles `to`.
#[node]
pub struct Jump {
    to: Unwind,
}

#[staged]
impl Execute for Jump {
    fn execute(&self, _: &mut Cx, _: &Frame) -> Flow {
        Err(self.to)
    }
}

/// Returns a value from the function.
#[node]
pub struct Return {
    value: Child,
}

#[staged]
impl Execute for Return {
    fn execute(&self, cx: &mut Cx, frame: &Frame) -> Flow {
        frame.leave(self.value.execute(cx, frame)?)
    }
}

/// Runs labelled sections in order, and has the value nil. `Unwind::jump(first_label + n)` goes to
/// section `n`, from anywhere inside, so the control flow may be irreducible.
#[node]
pub struct Labels {
    sections: Children,
    first_label: u32,
    /// A temporary that holds the next section while the loop moves between tiers.
    resume: Slot,
    #[fresh]
    site: LoopSite,
}

#[staged]
impl Labels {
    /// The section that `unwind` goes to. The comparisons make it a constant on each path.
    fn section_for(&self, unwind: Unwind) -> Option<Label> {
        for index in unrolled(self.sections.len()) {
            if unwind == Unwind::jump(self.first_label + index as u32) {
                return Some(Label(index as u32));
            }
        }
        None
    }

    /// Takes the section to go on with out of the frame. A new activation finds none, and starts at 0.
    fn take_section(&self, frame: &Frame) -> Label {
        let index = frame.get(self.resume).as_int().unwrap_or(0);
        frame.set(self.resume, Value::NIL);
        self.section_for(Unwind::jump(self.first_label + index as u32)).unwrap_or(Label(0))
    }
}

#[staged]
impl Execute for Labels {
    fn execute(&self, cx: &mut Cx, frame: &Frame) -> Flow {
        let mut section = self.take_section(frame);
        while let Some(code) = self.sections.get(section.0 as usize) {
            let Err(unwind) = code.execute(cx, frame) else {
                section = Label(section.0 + 1);
                continue;
            };
            let next = self.section_for(unwind).ok_or(unwind)?;
            if next.0 > section.0 {
                section = next;
                continue;
            }
            frame.set(self.resume, Value::int(cx, next.0 as i64));
            let finished = self.site.repeat(cx, frame, self.node());
            // Compiled code may have run more of the loop meanwhile, and stopped at another jump.
            section = self.take_section(frame);
            if let Some(flow) = finished {
                return flow;
            }
        }
        Ok(Value::NIL)
    }
}
