//! `#[specialize]`: turns a list of cases into the staged methods that choose among them.
//!
//! - `dispatch` tries the active cases in order. The node's state is a constant to the compiler, so
//!   only those are compiled.
//! - `__select` finds the first case that accepts the operands, active or not, and may activate it.
//! - `__respecialize` runs after a miss, always in the interpreter, and dispatches again.

mod case;

use case::{Cached, Case, OnNone, Operand};
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Error, Ident, ImplItem, ItemImpl, Result, Token, parse_quote};

use crate::{private, stage};

/// The children whose values are the operands.
pub struct Children(Vec<Ident>);

impl Parse for Children {
    fn parse(input: ParseStream) -> Result<Children> {
        Ok(Children(Punctuated::<Ident, Token![,]>::parse_terminated(input)?.into_iter().collect()))
    }
}

/// The bits of a node's state: case `k` is active in bit `k` and banned in bit `MAX_CASES + k`.
/// Above those, each source type of a cast operand has a bit that says it was met.
const MAX_CASES: usize = 16;
const CAST_BITS: std::ops::Range<usize> = 2 * MAX_CASES..64;

struct Dispatch {
    /// In order, with any fallback last.
    cases: Vec<Case>,
    values: Vec<Ident>,
    /// For each case and operand, the bit of the operand's own type. Those of its casts follow.
    first_cast_bits: Vec<Vec<usize>>,
}

pub fn expand(Children(children): Children, mut block: ItemImpl) -> Result<TokenStream> {
    let p = private();
    let mut cases = Vec::new();
    for item in &mut block.items {
        if let ImplItem::Fn(method) = item {
            cases.extend(Case::take(method)?);
        }
    }
    let dispatch = Dispatch::new(cases, &children, &block)?;
    let methods: ItemImpl = {
        let methods = dispatch.methods()?;
        parse_quote!(impl __Node { #methods })
    };
    block.items.extend(methods.items);

    let (ty, (generics, _, clause), values) =
        (&block.self_ty, block.generics.split_for_impl(), &dispatch.values);
    let execute = (!children.is_empty()).then(|| {
        stage::impl_block(parse_quote! {
            impl #generics #p::Execute for #ty #clause {
                #[inline(always)]
                fn execute(&self, cx: &mut #p::Cx, frame: &#p::Frame) -> #p::Flow {
                    #(let #values = self.#children.execute(cx, frame)?;)*
                    self.dispatch(cx, frame, #(#values),*)
                }
            }
        })
    });
    let (execute, block) = (execute.transpose()?, stage::impl_block(block)?);
    Ok(quote!(#block #execute))
}

fn active(case: usize) -> u64 {
    1 << case
}

fn banned(cases: u64) -> u64 {
    cases << MAX_CASES
}

impl Dispatch {
    fn new(cases: Vec<Case>, children: &[Ident], block: &ItemImpl) -> Result<Dispatch> {
        let Some(first) = cases.first() else {
            return Err(Error::new_spanned(&block.self_ty, "mark at least one method `#[case]`"));
        };
        let arity = if children.is_empty() { first.operands.len() } else { children.len() };
        let (mut next_cast_bit, mut first_cast_bits) = (CAST_BITS.start, Vec::new());
        for (index, case) in cases.iter().enumerate() {
            let refuse = |message: String| Err(Error::new_spanned(&case.name, message));
            let bits = case.operands.iter().map(|operand| {
                let sources = if operand.casts.is_empty() { 0 } else { 1 + operand.casts.len() };
                next_cast_bit += sources;
                next_cast_bit - sources
            });
            first_cast_bits.push(bits.collect());
            if case.operands.len() != arity {
                return refuse(format!(
                    "take the node's operands, {arity} in all, and each as a `Value` if any will do"
                ));
            } else if case.is_fallback && index + 1 < cases.len() {
                return refuse("the fallback comes last".into());
            } else if index == MAX_CASES || next_cast_bit > CAST_BITS.end {
                return refuse(format!(
                    "a node has at most {MAX_CASES} cases and {} cast sources: split it",
                    CAST_BITS.len()
                ));
            }
        }
        let values = (0..arity).map(|index| format_ident!("__operand{index}")).collect();
        Ok(Dispatch { cases, values, first_cast_bits })
    }

    /// The cases that `case` replaces, directly or not.
    fn replaced(&self, case: usize) -> Result<u64> {
        self.cases[case].replaces.iter().try_fold(0, |mask, name| {
            let Some(other) = self.cases[..case].iter().position(|other| other.name == *name) else {
                return Err(Error::new_spanned(name, "a case replaces only cases that come before it"));
            };
            Ok(mask | active(other) | self.replaced(other)?)
        })
    }

    /// Conditions that bind the operands of `case`, converting only the source types that `allowed`
    /// has bits for. A cast operand also binds the bit of its source, which `met` collects.
    fn operands(&self, case: usize, allowed: &TokenStream) -> (TokenStream, TokenStream) {
        let p = private();
        let (mut conditions, mut met) = (quote!(), quote!(0));
        let operands = self.cases[case].operands.iter().zip(&self.values).zip(&self.first_cast_bits[case]);
        for ((Operand { name, ty, casts }, value), &first_bit) in operands {
            let exact = quote_spanned!(ty.span()=> <#ty as ::lagotto::FromValue<'_>>::from_value(#value));
            if casts.is_empty() {
                conditions.extend(quote!(&& let Some(#name) = #exact));
                continue;
            }
            let (bit, own) = (format_ident!("__bit{first_bit}"), 1u64 << first_bit);
            let others = (1..=casts.len()).map(|offset| own << offset);
            conditions.extend(quote! {
                && let Some((#name, #bit)) = (
                    if #allowed & #own != 0 && let Some(__exact) = #exact { Some((__exact, #own)) }
                    #(else if #allowed & #others != 0 && let Some(__source) = #p::FromValue::from_value(#value) {
                        Some((#casts(cx, __source), #others))
                    })*
                    else { None }
                )
            });
            met.extend(quote!(| #bit));
        }
        (conditions, met)
    }

    /// Runs `case` if it is active and accepts the operands.
    fn attempt(&self, index: usize) -> TokenStream {
        let (p, case, values, bit) = (private(), &self.cases[index], &self.values, active(index));
        let (Case { call, guards, .. }, (operands, _)) = (case, self.operands(index, &quote!(__state)));
        let finish = |result| quote!(return #p::IntoFlow::into_flow(#result, cx));
        let run = match (&case.on_none, finish(quote!(__result))) {
            (OnNone::Never, _) => finish(call.clone()),
            (OnNone::Decline, finish) => quote!(match #call {
                Some(__result) => #finish,
                None => __declined |= #bit,
            }),
            (OnNone::Rewrite, finish) => quote!(match #call {
                Some(__result) => #finish,
                None => return self.__respecialize(cx, frame, __declined, #bit, #(#values),*),
            }),
        };
        if case.is_fallback {
            let unclaimed = quote!(!self.__select(cx, frame, __declined, false, #(#values),*));
            return quote!(if __state & #bit != 0 && #unclaimed #operands { #run; });
        }
        if !case.has_entries() {
            return quote!(if __state & #bit != 0 #operands #(&& (#guards))* { #run; });
        }
        let search = self.each_entry(index, quote!(if true #(&& (#guards))* { #run; }));
        quote!(if __state & #bit != 0 #operands { #search })
    }

    /// Runs `body` for each live entry of a case, with its cached values in scope.
    fn each_entry(&self, index: usize, body: TokenStream) -> TokenStream {
        let (names, types): (Vec<_>, Vec<_>) =
            self.cases[index].cached.iter().map(|cached| (&cached.name, &cached.ty)).unzip();
        quote!(for __entry in __node.cache_entries(cx) {
            if __entry.serves(#index) {
                let (#(#names,)*): (#(#types,)*) = unsafe { __entry.values() };
                #body
            }
        })
    }

    /// Answers yes if `case` would accept the operands, and activates it if asked to.
    fn selection(&self, index: usize) -> Result<TokenStream> {
        let (case, bit, replaced) = (&self.cases[index], active(index), self.replaced(index)?);
        let (Case { guards, assumptions, limit, .. }, (operands, met)) =
            (case, self.operands(index, &quote!(u64::MAX)));
        let cached =
            case.cached.iter().map(|Cached { name, ty, initializer }| quote!(let #name: #ty = #initializer;));
        let names = case.cached.iter().map(|cached| &cached.name);
        let held: Vec<_> = (0..assumptions.len()).map(|index| format_ident!("__assumption{index}")).collect();
        let accept = |add: TokenStream| {
            quote! {
                if __commit {
                    #add
                    __node.respecialize(cx, #bit | #met, #replaced);
                }
                return true;
            }
        };
        let (p, ban, accept_as_is) = (private(), banned(bit), accept(quote!()));
        let choose = if case.has_entries() {
            // Since the miss, another thread may have added the very entry that fills the cache.
            let search = quote!(if true #(&& (#guards))* { #accept_as_is } __entries += 1;);
            let search = self.each_entry(index, search);
            let add = accept(quote!(unsafe { __node.add_entry(cx, #index, (#(#names,)*), (#(#held,)*)) };));
            quote! {
                let mut __entries = 0usize;
                #search
                if __entries < #limit {
                    #(#cached)*
                    if true #(&& (#guards))* {
                        #(let #held: &#p::Assumption = #assumptions;)*
                        if true #(&& #held.is_valid())* { #add }
                    }
                }
            }
        } else {
            quote!(if true #(&& (#guards))* { #accept_as_is })
        };
        Ok(quote!(if __state & #ban == 0 && __declined & #bit == 0 #operands { #choose }))
    }

    fn methods(&self) -> Result<TokenStream> {
        let (p, values) = (private(), &self.values);
        let (first, others) = (self.attempt(0), (1..self.cases.len()).map(|index| self.attempt(index)));
        let ordinary = self.cases.iter().filter(|case| !case.is_fallback).count();
        let selections = (0..ordinary).map(|index| self.selection(index)).collect::<Result<Vec<_>>>()?;
        let names = self.cases.iter().map(|case| case.name.to_string());
        let unsupported = quote!(return Err(#p::Unwind::from_thrown(__node.unsupported(cx))););
        let unclaimed = match self.cases.get(ordinary) {
            Some(_) => {
                let (bit, (operands, _)) = (active(ordinary), self.operands(ordinary, &quote!(0)));
                quote!(if true #operands { __node.respecialize(cx, #bit, 0) } else { #unsupported })
            }
            None => unsupported,
        };
        let interpreted = Ident::new(stage::INTERPRETED, Span::call_site());
        let (context, operands) =
            (quote!(&self, cx: &mut #p::Cx, frame: &#p::Frame), quote!(#(#values: #p::Value),*));
        let start = quote!(let __node = #p::NodeMethods::node(self););
        Ok(quote! {
            #[doc(hidden)]
            const __CASES: &'static [&'static str] = &[#(#names),*];

            /// Runs the case that accepts these operands.
            #[inline(always)]
            #[allow(unused_variables, unused_mut, clippy::too_many_arguments)]
            fn dispatch(#context, #operands) -> #p::Flow {
                #start
                let __state = __node.state();
                let mut __declined = 0u64;
                #first
                self.__dispatch_others(cx, frame, __declined, #(#values),*)
            }

            // Out of line, so that the interpreter's code for the first case stays lean.
            #[inline(never)]
            #[allow(unused_variables, unused_mut, clippy::too_many_arguments)]
            fn __dispatch_others(#context, mut __declined: u64, #operands) -> #p::Flow {
                #start
                let __state = __node.state();
                #(#others)*
                self.__respecialize(cx, frame, __declined, 0, #(#values),*)
            }

            #[inline(never)]
            #[allow(unused_variables, clippy::too_many_arguments)]
            fn __select(#context, __declined: u64, __commit: bool, #operands) -> bool {
                #start
                let __state = __node.state();
                #(#selections)*
                false
            }

            #[allow(unused_variables, clippy::too_many_arguments)]
            fn __change_and_dispatch(#context, __declined: u64, __failed: u64, #operands) -> #p::Flow {
                #start
                // Guards that are not repeatable could send us round for ever.
                #p::poll(cx, __node)?;
                if __failed != 0 {
                    __node.respecialize(cx, 0, __failed);
                } else if !self.__select(cx, frame, __declined, true, #(#values),*) {
                    #unclaimed
                }
                self.dispatch(cx, frame, #(#values),*)
            }

            #[#interpreted]
            #[cold]
            #[inline(never)]
            #[allow(clippy::too_many_arguments)]
            fn __respecialize(#context, declined: u64, failed: u64, #operands) -> #p::Flow {
                self.__change_and_dispatch(cx, frame, declined, failed, #(#values),*)
            }
        })
    }
}
