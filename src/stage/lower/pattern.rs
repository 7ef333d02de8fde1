//! Lowering patterns.

use super::expr::constant_words;
use super::{Label, Lowered, Lowering, Place, Scope, Stop, reached};
use crate::stage::body::{Source, Terminator};
use crate::stage::syntax::{Expr, Local, Pattern};
use crate::stage::types::WordKind;
use crate::word::{Comparison, Op, Scalar};

/// Where to go if a pattern does not match: nowhere, if it is known to.
type Mismatch = Option<Label>;

impl Lowering {
    /// Binds the locals of `pattern` and goes on if `value` matches it, or goes to `fail`.
    pub(super) fn match_pattern(
        &mut self,
        scope: &mut Scope,
        pattern: &Pattern,
        value: &Place,
        fail: Label,
    ) -> Lowered<()> {
        self.pattern(scope, pattern, value, Some(fail))
    }

    /// As [`Lowering::match_pattern`], with a guard that is tried for each alternative that matches.
    pub(super) fn match_guarded(
        &mut self,
        scope: &mut Scope,
        pattern: &Pattern,
        guard: &Expr,
        value: &Place,
        fail: Label,
    ) -> Lowered<()> {
        if let Pattern::Or(alternatives, bound) = *pattern {
            return self.alternatives(scope, alternatives, bound, Some(guard), value, Some(fail));
        }
        self.match_pattern(scope, pattern, value, fail)?;
        self.test(scope, guard, fail)
    }

    /// Binds the locals of a pattern that `value` is known to match.
    pub(super) fn bind_pattern(
        &mut self,
        scope: &mut Scope,
        pattern: &Pattern,
        value: &Place,
    ) -> Lowered<()> {
        self.pattern(scope, pattern, value, None)
    }

    fn pattern(
        &mut self,
        scope: &mut Scope,
        pattern: &Pattern,
        value: &Place,
        fail: Mismatch,
    ) -> Lowered<()> {
        match *pattern {
            Pattern::Wild => Ok(()),
            Pattern::Bind { local, mutable, inner } => {
                scope.locals[local] = Some(if mutable {
                    self.check_movable(value)?;
                    Place { mutable: true, ..self.builder.copy(value) }
                } else {
                    value.clone()
                });
                self.pattern(scope, inner, value, fail)
            }
            Pattern::Range(low, high) if low == high => {
                self.compare(Comparison::Equal, value.words[0], Source::Const(low as u64), fail)
            }
            Pattern::Range(low, high) => {
                let signed = value.ty.as_scalar().is_some_and(Scalar::is_signed);
                let (comparison, least, most) = match signed {
                    true => (Comparison::LessOrEqual, i64::MIN.into(), i64::MAX.into()),
                    false => (Comparison::UnsignedLessOrEqual, 0, u64::MAX.into()),
                };
                self.compare(comparison, Source::Const(low.max(least) as u64), value.words[0], fail)?;
                self.compare(comparison, value.words[0], Source::Const(high.min(most) as u64), fail)
            }
            Pattern::Constant(index) => {
                let (ty, words) = &scope.description.constants[index];
                if ty.words().contains(&WordKind::Float) {
                    return self.unsupported("a float constant in a pattern");
                }
                let pairs = value.words.iter().zip(constant_words(ty, words));
                let mut defined = pairs.filter(|&(_, constant)| constant != Source::Undefined);
                defined
                    .try_for_each(|(&word, constant)| self.compare(Comparison::Equal, word, constant, fail))
            }
            Pattern::Fields(name, fields) => {
                let (discriminant, members) = self.variant(&value.ty, name)?;
                if let Some(discriminant) = discriminant {
                    self.compare(Comparison::Equal, value.words[0], discriminant, fail)?;
                }
                fields.iter().try_for_each(|(name, pattern)| {
                    let mut part = value.member(self.member(members, name)?);
                    part.ty.exclusive |= value.ty.exclusive;
                    self.pattern(scope, pattern, &part, fail)
                })
            }
            Pattern::Or(alternatives, bound) => {
                self.alternatives(scope, alternatives, bound, None, value, fail)
            }
        }
    }

    fn compare(&mut self, comparison: Comparison, a: Source, b: Source, fail: Mismatch) -> Lowered<()> {
        let Some(fail) = fail else { return Ok(()) };
        let holds = self.builder.op(WordKind::Tag, Op::Compare(comparison), &[a, b]);
        self.builder.require(holds, fail)
    }

    fn alternatives(
        &mut self,
        scope: &mut Scope,
        alternatives: &[Pattern],
        bound: &[Local],
        guard: Option<&Expr>,
        value: &Place,
        fail: Mismatch,
    ) -> Lowered<()> {
        let matched = self.builder.label();
        let mut shared: Vec<Option<Place>> = vec![None; bound.len()];
        let mut open = Ok(());
        for alternative in alternatives {
            let next = self.builder.label();
            let accepted = match guard {
                Some(guard) => self.match_guarded(scope, alternative, guard, value, next),
                None => self.match_pattern(scope, alternative, value, next),
            };
            if reached(accepted)?.is_some() {
                for (&local, shared) in bound.iter().zip(&mut shared) {
                    let own = scope.locals[local].as_ref().expect("every alternative binds it");
                    self.check_movable(own)?;
                    let fresh = || Place { mutable: own.mutable, ..self.builder.fresh(&own.ty) };
                    let shared = shared.get_or_insert_with(fresh);
                    self.builder.assign(shared, own);
                }
                self.builder.jump(matched);
            }
            open = self.builder.place(next);
            if let Err(Stop::Diverged) = open {
                break;
            }
        }
        match (open, fail) {
            (Ok(()), Some(fail)) => self.builder.jump(fail),
            (Ok(()), None) => self.builder.terminate(Terminator::Panic("no alternative matched")),
            (Err(_), _) => {}
        }
        for (&local, shared) in bound.iter().zip(shared) {
            scope.locals[local] = shared;
        }
        self.builder.place(matched)
    }
}
