//! Translates the body of a staged function. One pass rewrites each expression in place, so that it
//! calls twins and reports its types, and returns its syntax tree.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{
    BinOp, Block, Error, Expr, ExprCall, ExprPath, FnArg, Ident, Lifetime, Lit, Pat, Result, Signature, Stmt,
    Type, UnOp, parse_quote,
};

use super::desugar::{desugar, panic_message};
use super::pattern::hoist_alternatives;
use super::{free_twin, lifetimes, method_twin};
use crate::flat::member_name;
use crate::private;

/// The `break` target that is the function itself.
const FUNCTION: usize = 0;

const PRIMITIVES: [&str; 14] =
    ["bool", "char", "i8", "i16", "i32", "i64", "isize", "u8", "u16", "u32", "u64", "usize", "f32", "f64"];

#[derive(Default)]
pub struct Translator {
    /// The locals in scope, innermost last, with their numbers.
    pub(super) scope: Vec<(String, usize)>,
    pub(super) locals: usize,
    /// The local that holds `&mut Cx`.
    lent: Option<usize>,
    /// The enclosing loops and labelled blocks.
    exits: Vec<Exit>,
    targets: usize,
    witnesses: Vec<Ident>,
    types: Vec<Ident>,
    callees: Vec<Ident>,
    constants: Vec<TokenStream>,
}

struct Exit {
    label: Option<Lifetime>,
    is_loop: bool,
    target: usize,
}

fn line(span: Span) -> u32 {
    span.unwrap().line() as u32
}

pub fn is_capitalized(name: &Ident) -> bool {
    name.to_string().starts_with(char::is_uppercase)
}

fn this() -> Ident {
    Ident::new("__self", Span::call_site())
}

fn unsupported<T>(what: impl ToTokens, message: &str) -> Result<T> {
    Err(Error::new_spanned(what, message))
}

fn unit() -> TokenStream {
    quote!(__E::Tuple(&[]))
}

/// The body of a twin's closure, which answers `__request`.
pub fn translate(signature: &Signature, mut block: Block, result: &Type) -> Result<TokenStream> {
    let p = private();
    let mut translator = Translator { targets: FUNCTION + 1, ..Translator::default() };
    let (mut bindings, mut parameters, mut lend) = (Vec::new(), Vec::new(), quote!());
    for input in &signature.inputs {
        let mut pattern: Pat = match input {
            FnArg::Receiver(receiver) => {
                let (mutability, this) =
                    (receiver.mutability.filter(|_| receiver.reference.is_none()), this());
                parse_quote!(#mutability #this)
            }
            FnArg::Typed(parameter) => (*parameter.pat).clone(),
        };
        parameters.push(translator.pattern(&mut pattern)?);
        if let (FnArg::Typed(parameter), Pat::Ident(binding)) = (input, &pattern)
            && lifetimes::is_exclusive_context(&parameter.ty)
        {
            let name = &binding.ident;
            translator.lent = Some(translator.locals - 1);
            lend = quote!(let #name = #p::Lent::new(#name););
        }
        bindings.push(pattern);
    }
    let body = translator.block(&mut block)?;

    let Translator { locals, witnesses, types, callees, constants, .. } = translator;
    let (name, line) = (signature.ident.to_string(), line(signature.ident.span()));
    Ok(quote! {
        #(let #witnesses = #p::Witness::UNKNOWN;)*
        let (#(#bindings,)*) = match __request {
            #p::Request::Run(__arguments) => __arguments,
            #p::Request::Describe(__description) => {
                use #p::syntax::{Arm as __A, Expr as __E, Function as __F, Pattern as __P, Statement as __S};
                static __SYNTAX: __F = __F {
                    name: #name,
                    file: ::core::file!(),
                    line: #line,
                    locals: #locals,
                    parameters: &[#(#parameters),*],
                    body: __E::Labelled(#FUNCTION, &#body),
                };
                __description.syntax(&__SYNTAX);
                #(__description.ty(#types);)*
                #(__description.callee(#callees);)*
                #(#constants)*
                return ::core::mem::MaybeUninit::uninit();
            }
        };
        #lend
        let __result: #result = '__function: #block;
        ::core::mem::MaybeUninit::new(__result)
    })
}

impl Translator {
    fn witness(&mut self, span: Span) -> Ident {
        let witness =
            format_ident!("__witness{}", self.witnesses.len(), span = Span::call_site().located_at(span));
        self.witnesses.push(witness.clone());
        witness
    }

    /// Records the type of `expr`, and returns its index.
    fn record_type(&mut self, expr: &mut Expr) -> usize {
        let witness = self.witness(expr.span());
        *expr = Expr::Verbatim(quote_spanned!(expr.span()=> #witness.is(#expr)));
        self.types.push(witness);
        self.types.len() - 1
    }

    /// Records the value of a literal or path. Returns its index, and the witness of its type.
    pub(super) fn record_constant(&mut self, constant: &impl ToTokens) -> (usize, Ident) {
        let witness = self.witness(constant.span());
        self.constants.push(quote!(__description.constant(#witness, #constant);));
        (self.constants.len() - 1, witness)
    }

    fn constant(&mut self, expr: &mut Expr) -> TokenStream {
        let (index, witness) = self.record_constant(expr);
        *expr = Expr::Verbatim(quote_spanned!(expr.span()=> #witness.is(#expr)));
        quote!(__E::Constant(#index))
    }

    /// Finishes a call whose native form, `expr`, already names the twin.
    fn twin_call(&mut self, expr: &mut Expr, span: Span, arguments: Vec<TokenStream>) -> TokenStream {
        let (p, witness, line, index) = (private(), self.witness(span), line(span), self.callees.len());
        let twin = Ident::new("__twin", Span::mixed_site().located_at(span));
        *expr = Expr::Verbatim(quote_spanned!(expr.span()=> (match #expr {
            #twin => {
                if false { #witness.calls(#p::diverge(), &#twin) }
                #twin.value
            }
        })));
        self.callees.push(witness);
        quote!(__E::Call(#line, #index, &[#(#arguments),*]))
    }

    fn scoped<T>(&mut self, translate: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.scope.len();
        let result = translate(self);
        self.scope.truncate(outer);
        result
    }

    fn local(&self, path: &ExprPath) -> Option<usize> {
        let name = path.path.get_ident().filter(|_| path.qself.is_none())?;
        let name = if name == "self" { this() } else { name.clone() };
        self.scope.iter().rfind(|(candidate, _)| name == candidate).map(|&(_, local)| local)
    }

    fn block(&mut self, block: &mut Block) -> Result<TokenStream> {
        self.scoped(|this| {
            let (mut statements, mut tail, count) = (Vec::new(), unit(), block.stmts.len());
            for (index, statement) in block.stmts.iter_mut().enumerate() {
                if let Stmt::Macro(syn::StmtMacro { attrs, mac, semi_token }) = statement.clone() {
                    *statement = Stmt::Expr(Expr::Macro(syn::ExprMacro { attrs, mac }), semi_token);
                }
                match statement {
                    Stmt::Local(binding) => statements.push(this.binding(binding)?),
                    Stmt::Expr(expr, None) if index + 1 == count => tail = this.expr(expr)?,
                    Stmt::Expr(expr, semicolon) => {
                        let expr = this.expr(expr)?;
                        semicolon.get_or_insert_default();
                        statements.push(quote!(__S::Expr(#expr)));
                    }
                    _ => return unsupported(statement, "move this item out of the staged function"),
                }
            }
            Ok(quote!(__E::Block(&[#(#statements),*], &#tail)))
        })
    }

    fn binding(&mut self, binding: &mut syn::Local) -> Result<TokenStream> {
        let Some(init) = &mut binding.init else {
            return unsupported(
                binding,
                "a staged `let` needs a value: write `let x = if … { … } else { … };`",
            );
        };
        let value = self.scoped(|this| this.expr(&mut init.expr))?;
        let otherwise = match &mut init.diverge {
            Some((_, otherwise)) => {
                let (expr, otherwise) = (&init.expr, self.expr(otherwise)?);
                *init.expr = Expr::Verbatim(quote!((#expr)));
                quote!(Some(#otherwise))
            }
            None => quote!(None),
        };
        let pattern = self.pattern(&mut binding.pat)?;
        Ok(quote!(__S::Let(#pattern, #value, #otherwise)))
    }

    fn each<P>(&mut self, exprs: &mut Punctuated<Expr, P>) -> Result<Vec<TokenStream>> {
        exprs.iter_mut().map(|expr| self.expr(expr)).collect()
    }

    fn expr(&mut self, expr: &mut Expr) -> Result<TokenStream> {
        if let Some(simpler) = desugar(expr)? {
            *expr = simpler;
        }
        let (p, span) = (private(), expr.span());
        let ops = quote_spanned!(span=> ::lagotto::__private::ops);
        let (native, syntax) = match expr {
            Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Group(syn::ExprGroup { expr, .. }) => {
                return self.expr(expr);
            }
            Expr::Lit(literal) if matches!(literal.lit, Lit::ByteStr(_) | Lit::CStr(_)) => {
                return unsupported(
                    expr,
                    "staged code has no byte strings: use them in a `#[boundary]` function",
                );
            }
            Expr::Lit(_) => return Ok(self.constant(expr)),
            Expr::Path(path) => {
                let Some(local) = self.local(path) else { return Ok(self.constant(expr)) };
                let name = &mut path.path.segments[0].ident;
                if name == "self" {
                    *name = Ident::new("__self", Span::call_site().located_at(name.span()));
                }
                let lent = (self.lent == Some(local)).then(|| quote!((unsafe { #name.get() })));
                (lent, quote!(__E::Local(#local)))
            }
            Expr::Field(field) => {
                let (base, name) = (self.expr(&mut field.base)?, member_name(&field.member));
                (None, quote!(__E::Field(&#base, #name)))
            }
            Expr::Index(_) => return self.index(expr, false),
            Expr::Reference(reference) => {
                let referent = self.expr(&mut reference.expr)?;
                (
                    None,
                    if reference.mutability.is_some() {
                        quote!(__E::BorrowMut(&#referent))
                    } else {
                        referent
                    },
                )
            }
            Expr::Unary(unary) => match (unary.op, &mut *unary.expr) {
                (UnOp::Neg(_), Expr::Lit(_)) => return Ok(self.constant(expr)),
                (UnOp::Deref(_), reference) => {
                    let reference = self.expr(reference)?;
                    (None, quote!(__E::Deref(&#reference)))
                }
                (op, operand) => {
                    let syntax = self.expr(operand)?;
                    let (function, op) =
                        operator(if let UnOp::Neg(_) = op { "Neg" } else { "Not" }, op.span());
                    (
                        Some(quote_spanned!(span=> #ops::#function(#operand))),
                        quote!(__E::Unary(#p::ops::UnaryOp::#op, &#syntax)),
                    )
                }
            },
            Expr::Binary(syn::ExprBinary { left, op, right, .. }) => {
                let (a, b) = (self.expr(left)?, self.expr(right)?);
                match op {
                    BinOp::And(_) => (None, quote!(__E::And(&#a, &#b))),
                    BinOp::Or(_) => (None, quote!(__E::Or(&#a, &#b))),
                    _ => {
                        let (function, op) = operator(binary_name(op), op.span());
                        let native = quote_spanned!(span=> #ops::#function(#left, #right));
                        (Some(native), quote!(__E::Binary(#p::ops::BinaryOp::#op, &#a, &#b)))
                    }
                }
            }
            Expr::Cast(syn::ExprCast { expr: operand, ty, .. }) => {
                let syntax = self.expr(operand)?;
                *expr =
                    Expr::Verbatim(quote_spanned!(span=> #ops::primitive(#ops::primitive(#operand) as #ty)));
                let ty = self.record_type(expr);
                (None, quote!(__E::Cast(&#syntax, #ty)))
            }
            Expr::Assign(assign) => {
                let value = self.expr(&mut assign.right)?;
                let target = match &mut *assign.left {
                    target @ (Expr::Path(_) | Expr::Field(_) | Expr::Index(_) | Expr::Unary(_)) => {
                        self.assigned(target)?
                    }
                    other => {
                        return unsupported(
                            other,
                            "staged code assigns one local, field or element at a time",
                        );
                    }
                };
                (None, quote!(__E::Assign(&#target, &#value)))
            }
            Expr::Call(_) => return self.call(expr),
            Expr::MethodCall(call) => {
                let mut arguments = vec![self.expr(&mut call.receiver)?];
                arguments.extend(self.each(&mut call.args)?);
                call.method = method_twin(&call.method);
                let span = call.method.span();
                return Ok(self.twin_call(expr, span, arguments));
            }
            Expr::Struct(literal) => {
                if let Some(rest) = &literal.rest {
                    return unsupported(rest, "staged code has no `..base`: give every field");
                }
                let name = literal.path.segments.last().map(|last| last.ident.to_string());
                let mut fields = Vec::new();
                for field in &mut literal.fields {
                    let (name, value) = (member_name(&field.member), self.expr(&mut field.expr)?);
                    field.colon_token.get_or_insert_default();
                    fields.push(quote!((#name, #value)));
                }
                let ty = self.record_type(expr);
                (None, quote!(__E::Construct(#ty, #name, &[#(#fields),*])))
            }
            Expr::Tuple(tuple) => {
                let elements = self.each(&mut tuple.elems)?;
                (None, quote!(__E::Tuple(&[#(#elements),*])))
            }
            Expr::Array(array) => {
                let elements = self.each(&mut array.elems)?;
                (None, quote!(__E::Array(&[#(#elements),*])))
            }
            Expr::Repeat(repeat) => {
                let element = self.expr(&mut repeat.expr)?;
                let ty = self.record_type(expr);
                (None, quote!(__E::Repeat(#ty, &#element)))
            }
            _ => return self.control(expr),
        };
        if let Some(native) = native {
            *expr = Expr::Verbatim(native);
        }
        Ok(syntax)
    }

    /// As [`Translator::expr`], but each array on the way to the place is borrowed for writing.
    fn assigned(&mut self, place: &mut Expr) -> Result<TokenStream> {
        match place {
            Expr::Index(_) => self.index(place, true),
            Expr::Field(field) => {
                let (base, name) = (self.assigned(&mut field.base)?, member_name(&field.member));
                Ok(quote!(__E::Field(&#base, #name)))
            }
            _ => self.expr(place),
        }
    }

    fn index(&mut self, expr: &mut Expr, assigned: bool) -> Result<TokenStream> {
        let span = expr.span();
        let Expr::Index(syn::ExprIndex { expr: array, index, .. }) = expr else { unreachable!() };
        let a = if assigned { self.assigned(array) } else { self.expr(array) }?;
        let i = self.expr(index)?;
        *expr = Expr::Verbatim(match assigned {
            true => quote_spanned!(span=> (*::lagotto::__private::ops::element_mut(&mut #array, #index))),
            false => quote_spanned!(span=> (*::lagotto::__private::ops::element(&#array, #index))),
        });
        Ok(quote!(__E::Index(&#a, &#i)))
    }

    fn call(&mut self, expr: &mut Expr) -> Result<TokenStream> {
        let Expr::Call(ExprCall { func, args, .. }) = expr else { unreachable!() };
        let path = match &mut **func {
            Expr::Path(path) if self.local(path).is_none() => path,
            other => {
                return unsupported(
                    other,
                    "staged code calls only named functions: use a trait or an enum to choose",
                );
            }
        };
        let mut names = path.path.segments.iter().rev().map(|segment| segment.ident.clone());
        let (name, owner) = (names.next().expect("a path has a segment"), names.next());
        if is_capitalized(&name) {
            // With braces, the name can only mean a struct or a variant.
            let (members, values) = ((0..).map(syn::Index::from), args.iter());
            let members = members.take(args.len());
            *expr = syn::parse2(quote_spanned!(name.span()=> #path { #(#members: #values),* }))?;
            return self.expr(expr);
        }
        let arguments = self.each(args)?;
        let last = path.path.segments.last_mut().expect("a path has a segment");
        if path.qself.is_some()
            || owner.is_some_and(|owner| is_capitalized(&owner) || PRIMITIVES.iter().any(|ty| owner == ty))
        {
            last.ident = method_twin(&name);
        } else {
            // A staged function is also a type, which shadows the outer import.
            let (p, turbofish, twin) =
                (private(), std::mem::take(&mut last.arguments), free_twin(name.span()));
            **func = Expr::Verbatim(quote!(({
                use #p::PlainFunction as __Callee;
                { use #path as __Callee; __Callee::#twin #turbofish }
            })));
        }
        Ok(self.twin_call(expr, name.span(), arguments))
    }

    fn within(
        &mut self,
        label: &Option<syn::Label>,
        is_loop: bool,
        block: &mut Block,
    ) -> Result<(usize, TokenStream)> {
        let target = self.targets;
        self.targets += 1;
        self.exits.push(Exit { label: label.as_ref().map(|label| label.name.clone()), is_loop, target });
        let body = self.block(block);
        self.exits.pop();
        Ok((target, body?))
    }

    fn target(&self, label: &Option<Lifetime>, keyword: impl ToTokens) -> Result<usize> {
        match self
            .exits
            .iter()
            .rfind(|exit| if label.is_some() { exit.label == *label } else { exit.is_loop })
        {
            Some(exit) => Ok(exit.target),
            None => unsupported(keyword, "this is not inside the loop or block that it leaves"),
        }
    }

    fn optional(&mut self, expr: Option<&mut Box<Expr>>) -> Result<TokenStream> {
        expr.map_or(Ok(unit()), |expr| self.expr(expr))
    }

    fn control(&mut self, expr: &mut Expr) -> Result<TokenStream> {
        Ok(match expr {
            Expr::Block(syn::ExprBlock { label: None, block, .. })
            | Expr::Unsafe(syn::ExprUnsafe { block, .. }) => self.block(block)?,
            Expr::Block(labelled) => {
                let (target, body) = self.within(&labelled.label, false, &mut labelled.block)?;
                quote!(__E::Labelled(#target, &#body))
            }
            Expr::Loop(repeated) => {
                let (target, body) = self.within(&repeated.label, true, &mut repeated.body)?;
                let line = line(repeated.loop_token.span);
                quote!(__E::Loop(#line, #target, &#body))
            }
            Expr::Let(test) => {
                let (scrutinee, pattern) = (self.expr(&mut test.expr)?, self.pattern(&mut test.pat)?);
                quote!(__E::Let(&#pattern, &#scrutinee))
            }
            Expr::If(choice) => {
                let (condition, then) = self.scoped(|this| {
                    Ok::<_, Error>((this.expr(&mut choice.cond)?, this.block(&mut choice.then_branch)?))
                })?;
                let otherwise = self.optional(choice.else_branch.as_mut().map(|(_, otherwise)| otherwise))?;
                quote!(__E::If(&#condition, &#then, &#otherwise))
            }
            Expr::Match(choice) => {
                let scrutinee = self.expr(&mut choice.expr)?;
                let arms = choice.arms.iter_mut().map(|arm| self.scoped(|this| this.arm(arm)));
                let arms = arms.collect::<Result<Vec<_>>>()?;
                quote!(__E::Match(&#scrutinee, &[#(#arms),*]))
            }
            Expr::Break(leave) => {
                let (target, value) =
                    (self.target(&leave.label, leave.break_token)?, self.optional(leave.expr.as_mut())?);
                quote!(__E::Break(#target, &#value))
            }
            Expr::Continue(next) => {
                let target = self.target(&next.label, next.continue_token)?;
                quote!(__E::Continue(#target))
            }
            Expr::Return(syn::ExprReturn { expr: result, .. }) => {
                let value = self.optional(result.as_mut())?;
                *expr = Expr::Verbatim(quote!(break '__function #result));
                quote!(__E::Break(#FUNCTION, &#value))
            }
            Expr::Macro(call) => {
                let Some(message) = panic_message(&call.mac)? else {
                    let message = "staged code knows only `matches!`, `assert!`, `panic!` and `unreachable!`: \
                                   move this into a `#[boundary]` function";
                    return unsupported(call, message);
                };
                let p = private();
                *expr = Expr::Verbatim(quote!(#p::ops::panic(#message)));
                quote!(__E::Panic(#message))
            }
            Expr::Closure(_) => {
                return unsupported(
                    expr,
                    "staged code has no closures: use `match`, or move this into a `#[boundary]` function",
                );
            }
            Expr::Range(_) => return unsupported(expr, "a staged range needs both of its ends"),
            _ => {
                return unsupported(
                    expr,
                    "staged code does not have this construct: move it into a `#[boundary]` function",
                );
            }
        })
    }

    fn arm(&mut self, arm: &mut syn::Arm) -> Result<TokenStream> {
        let (pattern, guard) = match &mut arm.guard {
            // Rust tries the guard with each alternative that matches, so each gets a copy of it.
            Some((_, guard)) => {
                let first = self.scope.len();
                let cases = self.alternatives(&hoist_alternatives(&arm.pat), first)?;
                let guard = self.expr(guard)?;
                (self.either(&cases, first), quote!(Some(#guard)))
            }
            None => (self.pattern(&mut arm.pat)?, quote!(None)),
        };
        let body = self.expr(&mut arm.body)?;
        arm.comma.get_or_insert_default();
        Ok(quote!(__A { pattern: #pattern, guard: #guard, body: #body }))
    }
}

/// The native function and the syntax variant for the operator `name`.
fn operator(name: &str, span: Span) -> (Ident, Ident) {
    (Ident::new(&name.to_lowercase(), span), Ident::new(name, span))
}

fn binary_name(op: &BinOp) -> &'static str {
    match op {
        BinOp::Add(_) => "Add",
        BinOp::Sub(_) => "Sub",
        BinOp::Mul(_) => "Mul",
        BinOp::Div(_) => "Div",
        BinOp::Rem(_) => "Rem",
        BinOp::BitAnd(_) => "BitAnd",
        BinOp::BitOr(_) => "BitOr",
        BinOp::BitXor(_) => "BitXor",
        BinOp::Shl(_) => "Shl",
        BinOp::Shr(_) => "Shr",
        BinOp::Eq(_) => "Eq",
        BinOp::Ne(_) => "Ne",
        BinOp::Lt(_) => "Lt",
        BinOp::Le(_) => "Le",
        BinOp::Gt(_) => "Gt",
        BinOp::Ge(_) => "Ge",
        _ => unreachable!("the other operators are logical or sugar"),
    }
}
