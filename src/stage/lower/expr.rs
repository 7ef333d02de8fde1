//! Lowering expressions that name, build and assign data.

use super::{Lowered, Lowering, Place, Scope, Stop};
use crate::stage::body::{Effect, Instr, Region, Source, Sources, Terminator};
use crate::stage::describe::Native;
use crate::stage::ops::OUT_OF_BOUNDS;
use crate::stage::syntax::Expr;
use crate::stage::types::{Member, ResidentField, Structure, Type, WordKind};
use crate::word::{Comparison, Op};

impl Place {
    /// The part of this place that `member` describes.
    pub(super) fn member(&self, member: &Member) -> Place {
        Place { ty: member.ty.clone(), words: self.words[member.words.clone()].into(), mutable: self.mutable }
    }

    fn with_exclusive(mut self, exclusive: bool) -> Place {
        self.ty.exclusive = exclusive && !self.words.is_empty();
        self
    }
}

/// A copy of the element at a run-time index, which is assigned and then written back.
struct ChosenElement {
    elements: Vec<Place>,
    index: Source,
    copy: Place,
}

impl Lowering {
    /// The value of `expr`, which later assignments do not change.
    pub(super) fn value(&mut self, scope: &mut Scope, expr: &Expr) -> Lowered {
        let place = self.place(scope, expr)?;
        Ok(self.read(place))
    }

    pub(super) fn read(&mut self, place: Place) -> Place {
        if place.mutable && !place.ty.exclusive { self.builder.copy(&place) } else { place }
    }

    /// The value of `expr`, for keeping in registers other than its own.
    pub(super) fn movable(&mut self, scope: &mut Scope, expr: &Expr) -> Lowered {
        let value = self.value(scope, expr)?;
        self.check_movable(&value)?;
        Ok(value)
    }

    pub(super) fn check_movable(&self, value: &Place) -> Lowered<()> {
        if value.ty.exclusive {
            return self.unsupported("a `&mut` reference that is stored or chosen at run time");
        }
        Ok(())
    }

    /// A `&mut` to `place`, or to a copy if it is a temporary.
    pub(super) fn borrow_mut(&mut self, place: Place) -> Place {
        let place = if place.mutable { place } else { self.builder.copy(&place) };
        Place { mutable: true, ..place }.with_exclusive(true)
    }

    pub(super) fn place(&mut self, scope: &mut Scope, expr: &Expr) -> Lowered {
        match *expr {
            Expr::Constant(index) => {
                let (ty, words) = &scope.description.constants[index];
                Ok(Place::value(ty.clone(), constant_words(ty, words)))
            }
            Expr::Local(local) => Ok(scope.locals[local].clone().expect("rustc checked that it is bound")),
            Expr::Field(base, name) => {
                let base = self.place(scope, base)?;
                self.field(&base, name)
            }
            Expr::Index(array, index) => {
                let array = self.place(scope, array)?;
                let (elements, index) = self.elements(scope, array, index)?;
                Ok(self.choose(elements, index))
            }
            Expr::BorrowMut(Expr::Index(..)) => self.unsupported("a `&mut` reference to an array element"),
            Expr::BorrowMut(referent) => {
                let referent = self.place(scope, referent)?;
                Ok(self.borrow_mut(referent))
            }
            Expr::Deref(reference) => Ok(self.place(scope, reference)?.with_exclusive(false)),
            Expr::Unary(op, operand) => {
                let operand = self.value(scope, operand)?;
                Ok(self.unary(op, operand))
            }
            Expr::Binary(op, left, right) => {
                let (left, right) = (self.value(scope, left)?, self.value(scope, right)?);
                self.binary(op, left, right)
            }
            Expr::Cast(operand, ty) => {
                let operand = self.value(scope, operand)?;
                Ok(self.cast(operand, &scope.description.types[ty]))
            }
            Expr::Assign(target, value) => self.assign(scope, target, value),
            Expr::Call(line, callee, arguments) => self.call(scope, line, callee, arguments),
            Expr::Construct(ty, name, fields) => {
                self.construct(scope, &scope.description.types[ty], name, fields)
            }
            Expr::Tuple(elements) | Expr::Array(elements) => {
                let values = elements.iter().map(|element| self.movable(scope, element));
                let values = values.collect::<Lowered<Vec<_>>>()?;
                let ty = match (expr, values.first()) {
                    (Expr::Array(_), Some(first)) => Type::array(first.ty.clone(), values.len()),
                    _ => Type::tuple(values.iter().map(|value| value.ty.clone())),
                };
                Ok(Place::value(ty, values.into_iter().flat_map(|value| value.words)))
            }
            Expr::Repeat(ty, element) => {
                let (ty, element) = (&scope.description.types[ty], self.movable(scope, element)?);
                Ok(Place::value(ty.clone(), element.words.iter().copied().cycle().take(ty.words().len())))
            }
            Expr::And(..) | Expr::Or(..) | Expr::Let(..) => self.truth(scope, expr),
            Expr::If(condition, then, otherwise) => self.conditional(scope, condition, then, otherwise),
            Expr::Match(scrutinee, arms) => self.match_arms(scope, scrutinee, arms),
            Expr::Block(statements, tail) => self.block(scope, statements, tail),
            Expr::Labelled(target, body) => self.labelled(scope, target, body),
            Expr::Loop(line, target, body) => self.repeat(scope, line, target, body),
            Expr::Break(target, value) => self.leave(scope, target, value),
            Expr::Continue(target) => self.next_iteration(scope, target),
            Expr::Panic(message) => {
                self.builder.terminate(Terminator::Panic(message));
                Err(Stop::Diverged)
            }
        }
    }

    fn field(&mut self, base: &Place, name: &str) -> Lowered {
        if let Structure::Resident(fields) = base.ty.structure()
            && let Some(field) = fields.iter().find(|field| field.name == name)
        {
            return self.resident_field(base.words[0], field);
        }
        match base.ty.members().iter().find(|member| member.name == name) {
            Some(member) => Ok(base.member(member)),
            None => self.unsupported(format!("the field `{name}`, reached through `{}`", base.ty.name())),
        }
    }

    fn resident_field(&mut self, base: Source, field: &ResidentField) -> Lowered {
        let ty = (field.ty)();
        if let Some(scalar) = ty.as_scalar() {
            let (to, offset) = (self.builder.register(ty.words()[0]), field.offset as i32);
            self.builder.push(Instr::Load { to, address: base, offset, scalar, region: Region::Immutable });
            return Ok(Place::value(ty, [Source::Reg(to)]));
        }
        let address = self.builder.op(WordKind::Int, Op::Add, &[base, Source::Const(field.offset as u64)]);
        match field.read {
            Some(shim) => {
                self.effect(Effect::Read, Native { path: field.name, shim }, [address][..].into(), &ty)
            }
            None => Ok(Place::value(ty, [address])),
        }
    }

    /// The elements of `array`, and an index that has been checked against them.
    fn elements(&mut self, scope: &mut Scope, array: Place, index: &Expr) -> Lowered<(Vec<Place>, Source)> {
        let index = self.value(scope, index)?.words[0];
        let Structure::Array(ty) = array.ty.structure() else {
            return self.unsupported("indexing a non-array");
        };
        if ty.words().is_empty() {
            return self.unsupported("indexing an array of empty elements");
        }
        let element =
            |words: &[Source]| Place { ty: ty.clone(), words: words.into(), mutable: array.mutable };
        let elements: Vec<_> = array.words.chunks(ty.words().len()).map(element).collect();
        let len = Source::Const(elements.len() as u64);
        let beyond =
            self.builder.op(WordKind::Tag, Op::Compare(Comparison::UnsignedLessOrEqual), &[len, index]);
        self.builder.panic_if(beyond, OUT_OF_BOUNDS)?;
        Ok((elements, index))
    }

    /// `chosen` if `index` is `position`, else `otherwise`.
    fn select(&mut self, index: Source, position: usize, chosen: &Place, otherwise: &Place) -> Place {
        let position = Source::Const(position as u64);
        let hit = self.builder.op(WordKind::Tag, Op::Compare(Comparison::Equal), &[index, position]);
        let words = chosen.ty.words().iter().zip(chosen.words.iter().zip(&otherwise.words));
        let words = words.map(|(&kind, (&a, &b))| self.builder.op(kind, Op::Select, &[hit, a, b]));
        Place::value(chosen.ty.clone(), words)
    }

    fn choose(&mut self, mut elements: Vec<Place>, index: Source) -> Place {
        if let Source::Const(index) = index {
            return elements.swap_remove(index as usize);
        }
        let first = Place { mutable: false, ..self.read(elements[0].clone()) };
        let rest = elements.iter().enumerate().skip(1);
        rest.fold(first, |otherwise, (position, element)| self.select(index, position, element, &otherwise))
    }

    fn assign(&mut self, scope: &mut Scope, target: &Expr, value: &Expr) -> Lowered {
        let (value, mut chosen) = (self.movable(scope, value)?, Vec::new());
        let target = self.assignable(scope, target, &mut chosen)?;
        self.store(&target, &value)?;
        for ChosenElement { elements, index, copy } in chosen.into_iter().rev() {
            for (position, element) in elements.iter().enumerate() {
                let updated = self.select(index, position, &copy, element);
                self.store(element, &updated)?;
            }
        }
        Ok(Place::unit())
    }

    /// The place that `target` names. Elements on the way that are `chosen` at run time are copied.
    fn assignable(&mut self, scope: &mut Scope, target: &Expr, chosen: &mut Vec<ChosenElement>) -> Lowered {
        match *target {
            Expr::Field(base, name) => {
                let base = self.assignable(scope, base, chosen)?;
                self.field(&base, name)
            }
            Expr::Index(array, index) => {
                let array = self.assignable(scope, array, chosen)?;
                let (elements, index) = self.elements(scope, array, index)?;
                let element = self.choose(elements.clone(), index);
                if let Source::Const(_) = index {
                    return Ok(element);
                }
                let copy = Place { mutable: true, ..self.builder.copy(&element) };
                chosen.push(ChosenElement { elements, index, copy: copy.clone() });
                Ok(copy)
            }
            _ => self.place(scope, target),
        }
    }

    fn store(&mut self, target: &Place, value: &Place) -> Lowered<()> {
        if !target.mutable && !target.words.is_empty() {
            return self.unsupported("an assignment to a part of a temporary");
        }
        self.builder.assign(target, value);
        Ok(())
    }

    fn construct(&mut self, scope: &mut Scope, ty: &Type, name: &str, fields: &[(&str, Expr)]) -> Lowered {
        let (discriminant, members) = self.variant(ty, name)?;
        let mut words: Sources = ty.words().iter().map(|_| Source::Undefined).collect();
        if let Some(discriminant) = discriminant {
            words[0] = discriminant;
        }
        for (name, expr) in fields {
            let (member, value) = (self.member(members, name)?, self.movable(scope, expr)?);
            self.check_type(&value, &member.ty)?;
            words[member.words.clone()].copy_from_slice(&value.words);
        }
        Ok(Place::value(ty.clone(), words))
    }

    /// The discriminant, if `ty` is an enum, and the members of the struct or variant `name`.
    pub(super) fn variant<'t>(&self, ty: &'t Type, name: &str) -> Lowered<(Option<Source>, &'t [Member])> {
        match ty.structure() {
            Structure::Record(members) => Ok((None, members)),
            Structure::Enum(variants) => match variants.iter().position(|variant| variant.name == name) {
                Some(index) => Ok((Some(Source::Const(index as u64)), &variants[index].members)),
                None => self.unsupported(format!("`{name}`, which is no variant of `{}`", ty.name())),
            },
            _ => self.unsupported(format!("building or taking apart `{}`", ty.name())),
        }
    }

    pub(super) fn member<'t>(&self, members: &'t [Member], name: &str) -> Lowered<&'t Member> {
        match members.iter().find(|member| member.name == name) {
            Some(member) => Ok(member),
            None => self.unsupported(format!("the field `{name}` of a renamed variant")),
        }
    }

    /// Variants are found by name, which an import can change; this keeps such a mistake harmless.
    fn check_type(&self, value: &Place, expected: &Type) -> Lowered<()> {
        if value.words.len() == expected.words().len() && value.ty.name() == expected.name() {
            return Ok(());
        }
        self.unsupported(format!(
            "a `{}` in a renamed variant that holds a `{}`",
            value.ty.name(),
            expected.name()
        ))
    }
}

/// The words of a constant, with those of its inactive variants undefined.
pub(super) fn constant_words(ty: &Type, words: &[u64]) -> Sources {
    let members = match ty.structure() {
        Structure::Enum(variants) => &variants[words[0] as usize].members,
        Structure::Record(members) => members,
        _ => return words.iter().map(|&word| Source::Const(word)).collect(),
    };
    let mut sources: Sources = words.iter().map(|_| Source::Undefined).collect();
    if let Structure::Enum(_) = ty.structure() {
        sources[0] = Source::Const(words[0]);
    }
    for Member { ty, words: range, .. } in members {
        sources[range.clone()].copy_from_slice(&constant_words(ty, &words[range.clone()]));
    }
    sources
}
