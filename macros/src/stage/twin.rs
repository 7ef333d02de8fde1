//! Writes a function and its twin.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{
    Attribute, Block, Error, FnArg, GenericParam, Ident, Pat, Result, ReturnType, Signature, Type,
    Visibility, parse_quote,
};

use super::{Kind, body, lifetimes};
use crate::private;

pub struct Function {
    pub attributes: Vec<Attribute>,
    visibility: Visibility,
    pub signature: Signature,
    /// Absent in a trait's required method.
    block: Option<Block>,
}

impl Function {
    pub fn new(
        attributes: Vec<Attribute>,
        visibility: Visibility,
        mut signature: Signature,
        block: Option<Block>,
        lifetime_declared: bool,
    ) -> Result<Function> {
        if signature.constness.is_some() || signature.asyncness.is_some() || signature.abi.is_some() {
            let message = "staged and boundary functions cannot be `const`, `async` or `extern`";
            return Err(Error::new(signature.fn_token.span, message));
        }
        for input in &signature.inputs {
            if let FnArg::Typed(parameter) = input
                && let Type::ImplTrait(_) = *parameter.ty
            {
                return Err(Error::new_spanned(
                    &parameter.ty,
                    "write this as a type parameter of the function",
                ));
            }
        }
        lifetimes::fill(&mut signature, lifetime_declared);
        Ok(Function { attributes, visibility, signature, block })
    }

    fn result(&self) -> Type {
        match &self.signature.output {
            ReturnType::Default => parse_quote!(()),
            ReturnType::Type(_, ty) => (**ty).clone(),
        }
    }

    /// The signature with a plain name for each parameter, and those names.
    fn forwarding(&self) -> (Signature, Vec<Ident>) {
        let mut signature = self.signature.clone();
        let name = |(index, input): (usize, &mut FnArg)| match input {
            FnArg::Receiver(receiver) => {
                receiver.mutability = receiver.mutability.filter(|_| receiver.reference.is_some());
                Ident::new("self", receiver.self_token.span)
            }
            FnArg::Typed(parameter) => {
                let name = match &*parameter.pat {
                    Pat::Ident(binding) => binding.ident.clone(),
                    _ => format_ident!("argument{index}"),
                };
                *parameter.pat = parse_quote!(#name);
                name
            }
        };
        let names = signature.inputs.iter_mut().enumerate().map(name).collect();
        (signature, names)
    }

    fn turbofish(&self) -> TokenStream {
        let parameters = self.signature.generics.params.iter().filter_map(|parameter| match parameter {
            GenericParam::Type(parameter) => Some(&parameter.ident),
            GenericParam::Const(parameter) => Some(&parameter.ident),
            GenericParam::Lifetime(_) => None,
        });
        quote!(::<#(#parameters),*>)
    }

    /// The function as plain Rust calls it, and its twin. The paths name them.
    pub fn expand(
        &self,
        kind: &Kind,
        twin_name: &Ident,
        plain_path: TokenStream,
        twin_path: TokenStream,
    ) -> Result<(TokenStream, TokenStream)> {
        let Function { attributes, visibility, signature, block } = self;
        let (p, result, turbofish) = (private(), self.result(), self.turbofish());
        let (forwarding, names) = self.forwarding();
        let output = parse_quote!(-> #p::Twin<#result, impl #p::Describe>);
        let twin_signature = Signature { ident: twin_name.clone(), output, ..forwarding.clone() };
        let twin_head = quote! {
            #[doc(hidden)]
            #[allow(non_snake_case, unreachable_code, unused_unsafe, unused_labels, unused_parens, unused_braces)]
            #[allow(unused_imports, private_interfaces, clippy::all, clippy::undocumented_unsafe_blocks)]
            #[deny(non_upper_case_globals)]
            #visibility #twin_signature
        };
        let Some(block) = block else {
            return Ok((quote!(#(#attributes)* #signature;), quote!(#twin_head;)));
        };

        let Kind::Staged = kind else {
            let call = self.call_native(kind, &names, quote!(#plain_path #turbofish));
            let plain =
                quote!(#(#attributes)* #[allow(clippy::needless_lifetimes)] #visibility #signature #block);
            return Ok((plain, quote!(#[inline(always)] #twin_head { #call })));
        };

        let is_hint =
            |attribute: &&Attribute| attribute.path().is_ident("inline") || attribute.path().is_ident("cold");
        let (hints, others): (Vec<_>, Vec<_>) = attributes.iter().partition(is_hint);
        let hints = if hints.is_empty() { quote!(#[inline]) } else { quote!(#(#hints)*) };
        let lints = others.iter().filter(|attribute| attribute.path().is_ident("allow"));
        let body = body::translate(signature, block.clone(), &result)?;
        let plain = quote! {
            #(#others)*
            #[inline(always)]
            #[allow(dead_code, unsafe_op_in_unsafe_fn, clippy::needless_lifetimes)]
            #visibility #forwarding { #twin_path #turbofish(#(#names),*).value }
        };
        // An error about the type of a parameter points at the parameters.
        let parameters = Span::call_site().located_at(signature.paren_token.span.join());
        let arguments = Ident::new("__arguments", parameters);
        // The author's code must stay outside the `unsafe` block.
        let twin = quote!(#hints #(#lints)* #twin_head {
            let __arguments = (#(#names,)*);
            let __body = #p::body(&__arguments, #[inline(always)] |__request| { #body });
            unsafe { #p::staged(#arguments, __body) }
        });
        Ok((plain, twin))
    }

    fn call_native(&self, kind: &Kind, names: &[Ident], function: TokenStream) -> TokenStream {
        let p = private();
        let inner: Vec<_> = (0..names.len()).map(|index| format_ident!("__argument{index}")).collect();
        let (checks, intrinsic) = match kind {
            Kind::Intrinsic(intrinsic) => (quote!(), quote!(Some(#intrinsic))),
            _ => {
                let check = |(name, input): (&Ident, &FnArg)| {
                    let name = Ident::new(&name.to_string(), name.span().located_at(input.span()));
                    quote_spanned!(input.span()=> #p::check_boundary_argument(&#name);)
                };
                (names.iter().zip(&self.signature.inputs).map(check).collect(), quote!(None))
            }
        };
        quote! {
            #checks
            unsafe { #p::native((#(#names,)*), |(#(#inner,)*)| #function(#(#inner),*), || #intrinsic) }
        }
    }
}
