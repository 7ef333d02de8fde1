//! Reads one `#[case]` or `#[fallback]` method.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::punctuated::Punctuated;
use syn::{Attribute, Error, Expr, FnArg, Ident, ImplItemFn, Pat, Path, Result, Token, Type, parse_quote};

use crate::stage::is_context;

/// What a `None` from a case means.
#[derive(PartialEq)]
pub enum OnNone {
    /// The case does not return an `Option`.
    Never,
    /// These operands go to a later case.
    Decline,
    /// All operands go to a later case from now on.
    Rewrite,
}

pub struct Operand {
    pub name: Ident,
    pub ty: Type,
    /// Functions that convert other types to `ty`.
    pub casts: Vec<Path>,
}

pub struct Cached {
    pub name: Ident,
    pub ty: Type,
    pub initializer: Expr,
}

pub struct Case {
    pub name: Ident,
    pub is_fallback: bool,
    pub operands: Vec<Operand>,
    pub cached: Vec<Cached>,
    pub guards: Vec<Expr>,
    pub assumptions: Vec<Expr>,
    pub limit: Expr,
    pub replaces: Vec<Ident>,
    pub on_none: OnNone,
    /// A call of the method, with its operands and cached values in scope.
    pub call: TokenStream,
}

fn take(attributes: &mut Vec<Attribute>, name: &str) -> Option<Attribute> {
    attributes.extract_if(.., |attribute| attribute.path().is_ident(name)).last()
}

fn is_frame(ty: &Type) -> bool {
    let Type::Reference(syn::TypeReference { elem, .. }) = ty else { return false };
    matches!(&**elem, Type::Path(ty) if ty.path.segments.last().is_some_and(|last| last.ident == "Frame"))
}

impl Case {
    /// Reads `method` if it is a case, and strips it of the DSL's attributes.
    pub fn take(method: &mut ImplItemFn) -> Result<Option<Case>> {
        let (options, fallback) = (take(&mut method.attrs, "case"), take(&mut method.attrs, "fallback"));
        if options.is_none() && fallback.is_none() {
            return Ok(None);
        }
        let name = method.sig.ident.clone();
        let (mut operands, mut cached, mut arguments) = (Vec::new(), Vec::new(), Vec::new());
        for (index, input) in method.sig.inputs.iter_mut().enumerate() {
            let FnArg::Typed(parameter) = input else {
                arguments.push(quote!(self));
                continue;
            };
            let ty = (*parameter.ty).clone();
            let name = match &*parameter.pat {
                _ if is_context(&ty) => format_ident!("cx"),
                _ if is_frame(&ty) => format_ident!("frame"),
                Pat::Ident(binding) => binding.ident.clone(),
                _ => format_ident!("__unnamed{index}"),
            };
            arguments.push(quote!(#name));
            if let Some(attribute) = take(&mut parameter.attrs, "cached") {
                cached.push(Cached { name, ty, initializer: attribute.parse_args()? });
            } else if !is_context(&ty) && !is_frame(&ty) {
                let casts = take(&mut parameter.attrs, "cast")
                    .map(|casts| casts.parse_args_with(Punctuated::<Path, Token![,]>::parse_terminated));
                operands.push(Operand {
                    name,
                    ty,
                    casts: casts.transpose()?.into_iter().flatten().collect(),
                });
            }
        }
        // Guards and initializers may be all that reads a parameter.
        method.attrs.push(parse_quote!(#[allow(unused_variables)]));

        let mut case = Case {
            call: quote!(Self::#name(#(#arguments),*)),
            name,
            is_fallback: fallback.is_some(),
            operands,
            cached,
            guards: Vec::new(),
            assumptions: Vec::new(),
            limit: parse_quote!(3),
            replaces: Vec::new(),
            on_none: OnNone::Never,
        };
        match options {
            Some(options) if case.is_fallback => {
                Err(Error::new_spanned(options, "a fallback cannot also be a case"))
            }
            None if case.has_entries() => Err(Error::new_spanned(
                &case.cached[0].name,
                "a fallback caches nothing: make this a `#[case]`",
            )),
            Some(options) if !matches!(options.meta, syn::Meta::Path(_)) => case.read_options(&options),
            _ => Ok(()),
        }?;
        Ok(Some(case))
    }

    fn read_options(&mut self, options: &Attribute) -> Result<()> {
        options.parse_nested_meta(|option| {
            match option.path.get_ident().map(ToString::to_string).as_deref() {
                Some("guard") => self.guards.push(option.value()?.parse()?),
                Some("assume") => self.assumptions.push(option.value()?.parse()?),
                Some("limit") if self.cached.is_empty() => {
                    return Err(option.error("only a case with a `#[cached]` parameter has a limit"));
                }
                Some("partial" | "rewrite_on_none") if self.on_none != OnNone::Never => {
                    return Err(option.error("choose one of `partial` and `rewrite_on_none`"));
                }
                Some("limit") => self.limit = option.value()?.parse()?,
                Some("replaces") => self.replaces.push(option.value()?.parse()?),
                Some("partial") => self.on_none = OnNone::Decline,
                Some("rewrite_on_none") => self.on_none = OnNone::Rewrite,
                _ => {
                    let known = "`guard`, `assume`, `limit`, `replaces`, `partial` or `rewrite_on_none`";
                    return Err(option.error(format!("expected {known}")));
                }
            }
            Ok(())
        })
    }

    /// Whether each activation of the case makes an entry in the node's cache.
    pub fn has_entries(&self) -> bool {
        !self.cached.is_empty() || !self.assumptions.is_empty()
    }
}
