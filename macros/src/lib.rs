//! The attribute macros of Lagotto. They are documented where `lagotto` re-exports them.

#![allow(missing_docs, reason = "documented at the re-exports")]

mod cell;
mod flat;
mod specialize;
mod stage;

use proc_macro::TokenStream;
use quote::quote;
use syn::parse::{Nothing, Parse};

/// The path of what generated code uses.
fn private() -> proc_macro2::TokenStream {
    quote!(::lagotto::__private)
}

/// Parses the input of a macro and runs it.
fn expand<A: Parse, I: Parse>(
    arguments: TokenStream,
    item: TokenStream,
    expand: impl FnOnce(A, I) -> syn::Result<proc_macro2::TokenStream>,
) -> TokenStream {
    let expanded = syn::parse(arguments).and_then(|arguments| expand(arguments, syn::parse(item)?));
    expanded.unwrap_or_else(syn::Error::into_compile_error).into()
}

#[proc_macro_attribute]
pub fn staged(arguments: TokenStream, item: TokenStream) -> TokenStream {
    expand(arguments, item, |Nothing, item| stage::item(item))
}

#[proc_macro_attribute]
pub fn boundary(arguments: TokenStream, item: TokenStream) -> TokenStream {
    expand(arguments, item, |Nothing, item| stage::free_function(item, stage::Kind::Boundary))
}

/// For the framework alone: nothing else can name an `Intrinsic`.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn intrinsic(arguments: TokenStream, item: TokenStream) -> TokenStream {
    expand(arguments, item, |intrinsic, item| stage::free_function(item, stage::Kind::Intrinsic(intrinsic)))
}

#[proc_macro_attribute]
pub fn specialize(arguments: TokenStream, item: TokenStream) -> TokenStream {
    expand(arguments, item, specialize::expand)
}

#[proc_macro_attribute]
pub fn node(arguments: TokenStream, item: TokenStream) -> TokenStream {
    expand(arguments, item, |Nothing, item| cell::expand(item, cell::Role::Node))
}

#[proc_macro_attribute]
pub fn heap(arguments: TokenStream, item: TokenStream) -> TokenStream {
    expand(arguments, item, |Nothing, item| cell::expand(item, cell::Role::Heap))
}

#[proc_macro_attribute]
pub fn part(arguments: TokenStream, item: TokenStream) -> TokenStream {
    expand(arguments, item, |Nothing, item| cell::expand(item, cell::Role::Part))
}

#[proc_macro_derive(Staged)]
pub fn derive_staged(item: TokenStream) -> TokenStream {
    expand(TokenStream::new(), item, |Nothing, item| flat::derive(&item, flat::Home::Local))
}

/// `#[derive(Staged)]` for the standard library's types, given their definitions.
#[doc(hidden)]
#[proc_macro]
pub fn foreign_staged(items: TokenStream) -> TokenStream {
    expand(TokenStream::new(), items, |Nothing, file: syn::File| {
        let derive = |item: &syn::Item| flat::derive(&syn::parse2(quote!(#item))?, flat::Home::Foreign);
        file.items.iter().map(derive).collect()
    })
}
