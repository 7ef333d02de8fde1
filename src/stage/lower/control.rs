//! Lowering blocks, conditions and loops.

use super::{Exit, Label, Lowered, Lowering, Place, Scope, Stop, reached};
use crate::stage::body::Source;
use crate::stage::syntax::{Arm, Expr, Line, Statement, Target};
use crate::stage::types::Type;
use crate::word::Scalar;

/// A point where several paths meet with a value each.
pub(super) struct Join {
    label: Label,
    /// Allocated for the first value to arrive, which tells the type.
    value: Option<Place>,
}

impl Lowering {
    fn join(&mut self) -> Join {
        Join { label: self.builder.label(), value: None }
    }

    fn arrive(&mut self, join: &mut Join, value: Lowered) -> Lowered<()> {
        let Some(value) = reached(value)? else { return Ok(()) };
        self.check_movable(&value)?;
        let registers = join.value.get_or_insert_with(|| self.builder.fresh(&value.ty));
        self.builder.assign(registers, &value);
        self.builder.jump(join.label);
        Ok(())
    }

    /// Ends `join` with the value of its last path. A path that is alone needs no registers.
    fn meet(&mut self, mut join: Join, last: Lowered) -> Lowered {
        if join.value.is_none() {
            return last;
        }
        self.arrive(&mut join, last)?;
        self.builder.place(join.label)?;
        join.value.ok_or(Stop::Diverged)
    }

    /// Goes on if `condition` holds, and to `fail` if not.
    pub(super) fn test(&mut self, scope: &mut Scope, condition: &Expr, fail: Label) -> Lowered<()> {
        match *condition {
            Expr::And(left, right) => {
                self.test(scope, left, fail)?;
                self.test(scope, right, fail)
            }
            Expr::Or(left, right) => {
                let (mut join, second) = (self.join(), self.builder.label());
                let first = self.test(scope, left, second).map(|()| Place::unit());
                self.arrive(&mut join, first)?;
                let second = self.builder.place(second).and_then(|()| self.test(scope, right, fail));
                self.meet(join, second.map(|()| Place::unit())).map(drop)
            }
            Expr::Let(pattern, scrutinee) => {
                let scrutinee = self.value(scope, scrutinee)?;
                self.match_pattern(scope, pattern, &scrutinee, fail)
            }
            _ => {
                let condition = self.value(scope, condition)?;
                self.builder.require(condition.words[0], fail)
            }
        }
    }

    /// Lowers `first`, which may jump to the label it is given, and `second` at that label.
    pub(super) fn either(
        &mut self,
        scope: &mut Scope,
        first: impl FnOnce(&mut Self, &mut Scope, Label) -> Lowered,
        second: impl FnOnce(&mut Self, &mut Scope) -> Lowered,
    ) -> Lowered {
        let (mut join, fail) = (self.join(), self.builder.label());
        let first = first(self, scope, fail);
        if !self.builder.is_used(fail) {
            return first;
        }
        self.arrive(&mut join, first)?;
        self.builder.place(fail)?;
        let second = second(self, scope);
        self.meet(join, second)
    }

    pub(super) fn truth(&mut self, scope: &mut Scope, condition: &Expr) -> Lowered {
        let constant = |truth| Place::value(Type::scalar(Scalar::Bool), [Source::Const(truth)]);
        self.either(
            scope,
            |this, scope, fail| this.test(scope, condition, fail).map(|()| constant(1)),
            |_, _| Ok(constant(0)),
        )
    }

    pub(super) fn conditional(
        &mut self,
        scope: &mut Scope,
        condition: &Expr,
        then: &Expr,
        other: &Expr,
    ) -> Lowered {
        self.either(
            scope,
            |this, scope, fail| this.test(scope, condition, fail).and_then(|()| this.value(scope, then)),
            |this, scope| this.value(scope, other),
        )
    }

    pub(super) fn match_arms(&mut self, scope: &mut Scope, scrutinee: &Expr, arms: &[Arm]) -> Lowered {
        let scrutinee = self.value(scope, scrutinee)?;
        let mut join = self.join();
        for (index, arm) in arms.iter().enumerate() {
            let next = self.builder.label();
            let matched = match &arm.guard {
                // rustc checked that the arms are exhaustive.
                None if index + 1 == arms.len() => self.bind_pattern(scope, &arm.pattern, &scrutinee),
                None => self.match_pattern(scope, &arm.pattern, &scrutinee, next),
                Some(guard) => self.match_guarded(scope, &arm.pattern, guard, &scrutinee, next),
            };
            let value = matched.and_then(|()| self.value(scope, &arm.body));
            if !self.builder.is_used(next) {
                return self.meet(join, value);
            }
            self.arrive(&mut join, value)?;
            self.builder.place(next)?;
        }
        let unmatched = self.place(scope, &Expr::Panic("no arm matched"));
        self.meet(join, unmatched)
    }

    pub(super) fn block(&mut self, scope: &mut Scope, statements: &[Statement], tail: &Expr) -> Lowered {
        for statement in statements {
            match statement {
                Statement::Expr(expr) => drop(self.place(scope, expr)?),
                Statement::Let(pattern, initializer, otherwise) => {
                    let value = self.value(scope, initializer)?;
                    match otherwise {
                        None => self.bind_pattern(scope, pattern, &value)?,
                        Some(otherwise) => drop(self.either(
                            scope,
                            |this, scope, fail| {
                                this.match_pattern(scope, pattern, &value, fail).map(|()| Place::unit())
                            },
                            |this, scope| this.place(scope, otherwise),
                        )?),
                    }
                }
            }
        }
        self.value(scope, tail)
    }

    fn within(
        &mut self,
        scope: &mut Scope,
        target: Target,
        latch: Option<Label>,
        body: &Expr,
    ) -> (Join, Lowered) {
        let join = self.join();
        scope.exits.push(Exit { target, join, latch });
        let value = self.value(scope, body);
        (scope.exits.pop().expect("pushed above").join, value)
    }

    pub(super) fn labelled(&mut self, scope: &mut Scope, target: Target, body: &Expr) -> Lowered {
        let (join, value) = self.within(scope, target, None, body);
        self.meet(join, value)
    }

    pub(super) fn repeat(&mut self, scope: &mut Scope, line: Line, target: Target, body: &Expr) -> Lowered {
        let (header, latch) = (self.builder.label(), self.builder.label());
        self.note_line(scope.file, line);
        let origin = self.builder.origin;
        self.builder.jump(header);
        self.builder.place(header)?;
        let (join, value) = self.within(scope, target, Some(latch), body);
        self.builder.origin = origin;
        if reached(value)?.is_some() {
            self.builder.jump(latch);
        }
        if self.builder.place(latch).is_ok() {
            self.builder.jump(header);
        }
        self.meet(join, Err(Stop::Diverged))
    }

    pub(super) fn leave(&mut self, scope: &mut Scope, target: Target, value: &Expr) -> Lowered {
        let value = self.value(scope, value);
        self.arrive(&mut scope.exit(target).join, value)?;
        Err(Stop::Diverged)
    }

    pub(super) fn next_iteration(&mut self, scope: &mut Scope, target: Target) -> Lowered {
        self.builder.jump(scope.exit(target).latch.expect("rustc checked that it is a loop"));
        Err(Stop::Diverged)
    }
}

impl Scope<'_> {
    fn exit(&mut self, target: Target) -> &mut Exit {
        self.exits.iter_mut().rfind(|exit| exit.target == target).expect("the macro resolved the label")
    }
}
