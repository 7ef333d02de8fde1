//! Rewrites the larger constructs of staged code in terms of the smaller ones.

use proc_macro2::Span;
use syn::parse::ParseStream;
use syn::spanned::Spanned;
use syn::{
    BinOp, Error, Expr, ExprBinary, Ident, LitStr, Macro, Pat, RangeLimits, Result, Token,
    parse_quote_spanned,
};

use crate::private;

/// A name that the author's code cannot see.
fn temporary(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

/// What `expr` stands for, if it is sugar.
pub fn desugar(expr: &Expr) -> Result<Option<Expr>> {
    let p = private();
    Ok(Some(match expr {
        Expr::While(syn::ExprWhile { label, while_token, cond, body, .. }) => {
            parse_quote_spanned!(while_token.span=> #label loop { if #cond #body else { break } })
        }
        Expr::ForLoop(syn::ExprForLoop { label, pat, expr, body, .. }) => {
            let iterator = temporary("__iterator");
            parse_quote_spanned!(expr.span()=> {
                let mut #iterator = #p::Iterate::iterate(#expr);
                #label loop {
                    match #p::Next::next(&mut #iterator) {
                        ::core::option::Option::Some(#pat) => #body,
                        ::core::option::Option::None => break,
                    }
                }
            })
        }
        Expr::Try(syn::ExprTry { expr, question_token, .. }) => {
            let value = temporary("__value");
            parse_quote_spanned!(question_token.span=> match #p::Try::split(#expr) {
                ::core::result::Result::Ok(#value) => #value,
                ::core::result::Result::Err(#value) => return #p::FromResidual::from_residual(#value),
            })
        }
        Expr::Range(syn::ExprRange { start: Some(start), limits, end: Some(end), .. }) => {
            let inclusive = matches!(limits, RangeLimits::Closed(_));
            parse_quote_spanned!(limits.span()=> #p::Range { start: #start, end: #end, inclusive: #inclusive })
        }
        Expr::Binary(binary) => return compound_assignment(binary),
        Expr::Macro(call) => return expand_macro(&call.mac),
        _ => return Ok(None),
    }))
}

fn compound_assignment(ExprBinary { left, op, right, .. }: &ExprBinary) -> Result<Option<Expr>> {
    let span = op.span();
    let op = match op {
        BinOp::AddAssign(_) => BinOp::Add(Token![+](span)),
        BinOp::SubAssign(_) => BinOp::Sub(Token![-](span)),
        BinOp::MulAssign(_) => BinOp::Mul(Token![*](span)),
        BinOp::DivAssign(_) => BinOp::Div(Token![/](span)),
        BinOp::RemAssign(_) => BinOp::Rem(Token![%](span)),
        BinOp::BitAndAssign(_) => BinOp::BitAnd(Token![&](span)),
        BinOp::BitOrAssign(_) => BinOp::BitOr(Token![|](span)),
        BinOp::BitXorAssign(_) => BinOp::BitXor(Token![^](span)),
        BinOp::ShlAssign(_) => BinOp::Shl(Token![<<](span)),
        BinOp::ShrAssign(_) => BinOp::Shr(Token![>>](span)),
        _ => return Ok(None),
    };
    if !is_repeatable(left) {
        return Err(Error::new_spanned(left, "bind the computed part of this place to a local first"));
    }
    // For primitives, Rust evaluates the right side first.
    let operand = temporary("__operand");
    Ok(Some(parse_quote_spanned!(span=> { let #operand = #right; #left = #left #op #operand; })))
}

/// Whether evaluating `place` twice is the same as once.
fn is_repeatable(place: &Expr) -> bool {
    match place {
        Expr::Path(_) | Expr::Lit(_) => true,
        Expr::Field(syn::ExprField { base: inner, .. })
        | Expr::Unary(syn::ExprUnary { expr: inner, .. })
        | Expr::Paren(syn::ExprParen { expr: inner, .. })
        | Expr::Group(syn::ExprGroup { expr: inner, .. })
        | Expr::Cast(syn::ExprCast { expr: inner, .. }) => is_repeatable(inner),
        Expr::Index(syn::ExprIndex { expr: left, index: right, .. })
        | Expr::Binary(ExprBinary { left, right, .. }) => is_repeatable(left) && is_repeatable(right),
        _ => false,
    }
}

/// The message, if `call` is a macro that always panics.
pub fn panic_message(call: &Macro) -> Result<Option<String>> {
    let default = match call.path.get_ident() {
        Some(name) if name == "panic" => "explicit panic",
        Some(name) if name == "unreachable" => "entered unreachable code",
        _ => return Ok(None),
    };
    let formatted =
        || Error::new_spanned(call, "a staged panic takes plain text: format it in a `#[boundary]` function");
    let message = call.parse_body::<Option<LitStr>>().map_err(|_| formatted())?;
    match message.map_or(default.to_owned(), |message| message.value()) {
        message if message.contains('{') => Err(formatted()),
        message => Ok(Some(message)),
    }
}

fn expand_macro(call: &Macro) -> Result<Option<Expr>> {
    let span = call.path.span();
    if call.path.is_ident("matches") {
        return call.parse_body_with(|input: ParseStream| {
            let (scrutinee, _) = (input.parse::<Expr>()?, input.parse::<Token![,]>()?);
            let pattern = Pat::parse_multi_with_leading_vert(input)?;
            let guard =
                input.parse::<Option<Token![if]>>()?.map(|_| input.parse::<Expr>()).transpose()?.into_iter();
            input.parse::<Option<Token![,]>>()?;
            Ok(Some(
                parse_quote_spanned!(span=> match #scrutinee { #pattern #(if #guard)* => true, _ => false }),
            ))
        });
    }
    if call.path.is_ident("assert") {
        return call.parse_body_with(|input: ParseStream| {
            let (condition, _) = (input.parse::<Expr>()?, input.parse::<Option<Token![,]>>()?);
            let message =
                input.parse::<Option<LitStr>>()?.unwrap_or_else(|| LitStr::new("assertion failed", span));
            Ok(Some(parse_quote_spanned!(span=> if !(#condition) { panic!(#message) })))
        });
    }
    Ok(None)
}
