//! `#[staged]` and `#[boundary]`: giving functions the twins that staged code calls.

mod body;
mod desugar;
mod lifetimes;
mod pattern;
mod twin;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::{Attribute, Error, Expr, Ident, ImplItem, Item, ItemFn, ItemImpl, ItemTrait, Result, TraitItem};

pub use lifetimes::is_context;
use twin::Function;

/// rustc's complaint about a missing twin is the message that the author gets.
const TWIN_SUFFIX: &str = "__needs_staged_or_boundary";

/// The attribute of a method that `#[specialize]` wants called only from the interpreter.
pub const INTERPRETED: &str = "__interpreted";

/// How the compiler treats a function.
pub enum Kind {
    Staged,
    Boundary,
    Intrinsic(Expr),
}

fn method_twin(name: &Ident) -> Ident {
    format_ident!("{name}{TWIN_SUFFIX}", span = name.span())
}

/// The twin of a free function. It hangs on a type of the function's name, so that it is imported
/// with the function.
fn free_twin(span: Span) -> Ident {
    Ident::new(TWIN_SUFFIX, span)
}

pub fn item(item: Item) -> Result<TokenStream> {
    match item {
        Item::Fn(function) => free_function(function, Kind::Staged),
        Item::Impl(block) => impl_block(block),
        Item::Trait(definition) => trait_definition(definition),
        other => Err(Error::new_spanned(other, "`#[staged]` goes on a function, an `impl` block or a trait")),
    }
}

pub fn free_function(item: ItemFn, kind: Kind) -> Result<TokenStream> {
    let ItemFn { attrs, vis, sig, block } = item;
    if let Some(receiver) = sig.receiver() {
        return Err(Error::new_spanned(receiver, "this is a method: put `#[staged]` on its `impl` block"));
    }
    let name = sig.ident.clone();
    let function = Function::new(attrs, vis.clone(), sig, Some(*block), false)?;
    let twin = free_twin(name.span());
    let (plain, twin) = function.expand(&kind, &twin, quote!(#name), quote!(#name::#twin))?;
    Ok(quote! {
        #plain
        #[doc(hidden)]
        #[allow(non_camel_case_types, dead_code)]
        #vis enum #name {}
        impl #name { #twin }
    })
}

fn take_kind(attributes: &mut Vec<Attribute>) -> Result<Kind> {
    let names = ["boundary", "intrinsic", "staged", INTERPRETED];
    let is_kind = |attribute: &mut Attribute| names.iter().any(|name| attribute.path().is_ident(name));
    let p = crate::private();
    Ok(match attributes.extract_if(.., is_kind).last() {
        Some(kind) if kind.path().is_ident("boundary") => Kind::Boundary,
        Some(kind) if kind.path().is_ident("intrinsic") => Kind::Intrinsic(kind.parse_args()?),
        Some(kind) if kind.path().is_ident(INTERPRETED) => {
            Kind::Intrinsic(syn::parse_quote!(#p::INTERPRETED))
        }
        _ => Kind::Staged,
    })
}

/// A method and its twin. `owner` names the type or trait, so that nothing can shadow either.
fn method(mut function: Function, owner: &TokenStream) -> Result<TokenStream> {
    let kind = take_kind(&mut function.attributes)?;
    let (name, twin) = (&function.signature.ident, method_twin(&function.signature.ident));
    let (plain, twin) = function.expand(&kind, &twin, quote!(#owner::#name), quote!(#owner::#twin))?;
    Ok(quote!(#plain #twin))
}

pub fn impl_block(mut block: ItemImpl) -> Result<TokenStream> {
    let declares = lifetimes::declares(&block.generics);
    let owner = block.trait_.as_ref().map_or(quote!(Self), |(_, path, _)| quote!(<Self as #path>));
    for item in &mut block.items {
        if let ImplItem::Fn(method_item) = item {
            let syn::ImplItemFn { attrs, vis, sig, block, .. } = method_item.clone();
            *item =
                ImplItem::Verbatim(method(Function::new(attrs, vis, sig, Some(block), declares)?, &owner)?);
        }
    }
    Ok(block.into_token_stream())
}

fn trait_definition(mut definition: ItemTrait) -> Result<TokenStream> {
    let declares = lifetimes::declares(&definition.generics);
    let (name, arguments) = (&definition.ident, definition.generics.split_for_impl().1);
    let owner = quote!(<Self as #name #arguments>);
    for item in &mut definition.items {
        if let TraitItem::Fn(method_item) = item {
            let syn::TraitItemFn { attrs, sig, default, .. } = method_item.clone();
            let function = Function::new(attrs, syn::Visibility::Inherited, sig, default, declares)?;
            *item = TraitItem::Verbatim(method(function, &owner)?);
        }
    }
    Ok(definition.into_token_stream())
}
