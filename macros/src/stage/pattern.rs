//! Translates patterns. With no name resolution to go by, it follows Rust's naming conventions:
//! `lower_case` binds, `CamelCase` is a variant and `UPPER_CASE` is a constant.

use proc_macro2::TokenStream;
use quote::quote;
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{Error, Expr, Lit, Pat, Path, RangeLimits, Result, Token};

use super::body::{Translator, is_capitalized};
use crate::flat::member_name;

fn last_name(path: &Path) -> String {
    path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default()
}

fn literal(literal: &Lit) -> Result<TokenStream> {
    match literal {
        Lit::Int(_) | Lit::Bool(_) | Lit::Char(_) | Lit::Byte(_) => Ok(match literal {
            Lit::Int(int) => int.base10_parse::<i128>().map(|int| quote!(#int))?,
            _ => quote!(#literal as i128),
        }),
        _ => Err(Error::new_spanned(
            literal,
            "staged patterns match only integers, booleans and characters: use `if`",
        )),
    }
}

fn bound(bound: Option<&Expr>, open: TokenStream) -> Result<TokenStream> {
    match bound {
        None => Ok(open),
        Some(Expr::Lit(bound)) => literal(&bound.lit),
        Some(constant) => Ok(quote!(#constant as i128)),
    }
}

/// Patterns without `|` that together match what `pattern` does, in the order that Rust tries them.
pub fn hoist_alternatives(pattern: &Pat) -> Vec<Pat> {
    /// Puts the case at `index` in place of the first `|`, and notes how many cases that had.
    struct Choose {
        index: usize,
        cases: Option<usize>,
    }

    impl VisitMut for Choose {
        fn visit_pat_mut(&mut self, pattern: &mut Pat) {
            match pattern {
                Pat::Or(or) if self.cases.is_none() => {
                    self.cases = Some(or.cases.len());
                    *pattern = or.cases[self.index].clone();
                }
                _ => visit_mut::visit_pat_mut(self, pattern),
            }
        }
    }

    let choose = |index| {
        let (mut chosen, mut choice) = (pattern.clone(), Choose { index, cases: None });
        choice.visit_pat_mut(&mut chosen);
        (chosen, choice.cases)
    };
    match choose(0) {
        (_, Some(cases)) => (0..cases).flat_map(|index| hoist_alternatives(&choose(index).0)).collect(),
        (plain, None) => vec![plain],
    }
}

impl Translator {
    /// Brings the bindings of `pattern` into scope and returns its syntax tree.
    pub(super) fn pattern(&mut self, pattern: &mut Pat) -> Result<TokenStream> {
        self.subpattern(pattern, self.scope.len())
    }

    /// The bindings of the whole pattern start at `first` in the scope.
    fn subpattern(&mut self, pattern: &Pat, first: usize) -> Result<TokenStream> {
        Ok(match pattern {
            Pat::Wild(_) => quote!(__P::Wild),
            Pat::Paren(syn::PatParen { pat, .. })
            | Pat::Type(syn::PatType { pat, .. })
            | Pat::Reference(syn::PatReference { pat, mutability: None, .. }) => {
                self.subpattern(pat, first)?
            }
            Pat::Ident(binding) if is_capitalized(&binding.ident) => {
                self.path_pattern(&binding.ident.clone().into())
            }
            Pat::Ident(binding) if binding.by_ref.is_none() => {
                let (name, mutable) = (binding.ident.to_string(), binding.mutability.is_some());
                // Alternatives bind the same local.
                let known = self.scope[first..].iter().find(|(candidate, _)| *candidate == name);
                let local = known.map(|&(_, local)| local).unwrap_or_else(|| {
                    self.locals += 1;
                    self.locals - 1
                });
                self.scope.push((name, local));
                let inner = match &binding.subpat {
                    Some((_, inner)) => self.subpattern(inner, first)?,
                    None => quote!(__P::Wild),
                };
                quote!(__P::Bind { local: #local, mutable: #mutable, inner: &#inner })
            }
            Pat::Path(path) if path.qself.is_none() => self.path_pattern(&path.path),
            Pat::Lit(pattern) => {
                let value = literal(&pattern.lit)?;
                quote!(__P::Range(#value, #value))
            }
            Pat::Range(range) => {
                let low = bound(range.start.as_deref(), quote!(i128::MIN))?;
                let high = bound(range.end.as_deref(), quote!(i128::MAX))?;
                let excluded = i128::from(matches!(range.limits, RangeLimits::HalfOpen(_)));
                quote!(__P::Range(#low, #high - #excluded))
            }
            Pat::Tuple(tuple) => self.positional("", &tuple.elems, first)?,
            Pat::TupleStruct(variant) => self.positional(&last_name(&variant.path), &variant.elems, first)?,
            Pat::Struct(record) => {
                let fields = record.fields.iter().map(|field| (member_name(&field.member), &*field.pat));
                self.fields(&last_name(&record.path), fields, first)?
            }
            Pat::Or(alternatives) => {
                let before = self.scope.len();
                let cases = self.alternatives(&alternatives.cases, first)?;
                self.either(&cases, before)
            }
            _ => {
                return Err(Error::new_spanned(
                    pattern,
                    "staged code does not have this pattern: bind the whole value",
                ));
            }
        })
    }

    pub(super) fn alternatives<'a>(
        &mut self,
        cases: impl IntoIterator<Item = &'a Pat>,
        first: usize,
    ) -> Result<Vec<TokenStream>> {
        cases.into_iter().map(|case| self.subpattern(case, first)).collect()
    }

    /// The pattern that matches any of `cases`, each of which binds the scope from `first` on.
    pub(super) fn either(&self, cases: &[TokenStream], first: usize) -> TokenStream {
        if let [only] = cases {
            return only.clone();
        }
        let mut bound: Vec<_> = self.scope[first..].iter().map(|&(_, local)| local).collect();
        bound.sort_unstable();
        bound.dedup();
        quote!(__P::Or(&[#(#cases),*], &[#(#bound),*]))
    }

    fn path_pattern(&mut self, path: &Path) -> TokenStream {
        let name = last_name(path);
        if name.contains(char::is_lowercase) {
            return quote!(__P::Fields(#name, &[]));
        }
        let (index, _) = self.record_constant(path);
        quote!(__P::Constant(#index))
    }

    fn positional(
        &mut self,
        name: &str,
        elements: &Punctuated<Pat, Token![,]>,
        first: usize,
    ) -> Result<TokenStream> {
        let given = elements.len() - usize::from(matches!(elements.last(), Some(Pat::Rest(_))));
        self.fields(name, (0..given).map(|index| (index.to_string(), &elements[index])), first)
    }

    fn fields<'a>(
        &mut self,
        name: &str,
        fields: impl Iterator<Item = (String, &'a Pat)>,
        first: usize,
    ) -> Result<TokenStream> {
        let fields = fields
            .map(|(name, pattern)| self.subpattern(pattern, first).map(|pattern| quote!((#name, #pattern))));
        let fields = fields.collect::<Result<Vec<_>>>()?;
        Ok(quote!(__P::Fields(#name, &[#(#fields),*])))
    }
}
