//! `#[derive(Staged)]`: structs and enums that flatten into words.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Data, DeriveInput, Error, Fields, Generics, Member, Result, parse_quote};

use crate::private;

#[derive(PartialEq)]
pub enum Home {
    Local,
    Foreign,
}

/// A struct, or one variant of an enum.
struct Form<'a> {
    path: TokenStream,
    name: String,
    fields: &'a Fields,
}

pub fn member_name(member: &Member) -> String {
    match member {
        Member::Named(name) => name.to_string(),
        Member::Unnamed(index) => index.index.to_string(),
    }
}

fn bounded(generics: &Generics, bound: TokenStream) -> Generics {
    let mut generics = generics.clone();
    generics.type_params_mut().for_each(|parameter| parameter.bounds.push(parse_quote!(#bound)));
    generics
}

pub fn derive(input: &DeriveInput, home: Home) -> Result<TokenStream> {
    let (p, name) = (private(), &input.ident);
    let forms: Vec<_> = match &input.data {
        Data::Struct(data) => vec![Form { path: quote!(Self), name: name.to_string(), fields: &data.fields }],
        Data::Enum(data) if !data.variants.is_empty() => (data.variants.iter())
            .map(|syn::Variant { ident, fields, .. }| Form {
                path: quote!(Self::#ident),
                name: ident.to_string(),
                fields,
            })
            .collect(),
        _ => {
            return Err(Error::new_spanned(
                name,
                "only structs, and enums with variants, can derive `Staged`",
            ));
        }
    };
    let is_enum = matches!(input.data, Data::Enum(_));

    let described = forms.iter().map(|Form { name, fields, .. }| {
        let (names, types) =
            (fields.members().map(|member| member_name(&member)), fields.iter().map(|f| &f.ty));
        let fields = quote!(&[#((#names, <#types as #p::Staged>::ty())),*]);
        if is_enum { quote!((#name, #fields)) } else { fields }
    });
    let field_types = forms.iter().flat_map(|form| form.fields).map(|field| &field.ty);
    let label = name.to_string();
    let ty = match is_enum {
        true => quote!(#p::Type::enumeration(#label, &[#(#described),*])),
        false => quote!(#p::Type::record(#label, #(#described)*)),
    };

    let mut offset = if is_enum { quote!(1) } else { quote!(0) };
    let (mut writes, mut reads) = (Vec::new(), Vec::new());
    for (index, Form { path, fields, .. }) in (0u64..).zip(&forms) {
        let members: Vec<_> = fields.members().collect();
        let locals: Vec<_> = (0..members.len()).map(|index| format_ident!("field{index}")).collect();
        let discriminant = is_enum.then(|| quote!(words.write(#index);));
        writes.push(quote!(#path { #(#members: #locals),* } => {
            #discriminant
            let mut words = words.add(#offset);
            #(#p::put(#locals, &mut words);)*
        }));
        let pattern = if index + 1 == forms.len() as u64 { quote!(_) } else { quote!(#index) };
        reads.push(quote!(#pattern => {
            let mut words = words.add(#offset);
            #path { #(#members: #p::take(&mut words)),* }
        }));
        let types = fields.iter().map(|field| &field.ty);
        offset = quote!(#offset #(+ <#types as #p::Portable>::WORDS)*);
    }
    let discriminant = if is_enum { quote!(words.read()) } else { quote!(0) };

    let (staged, portable) =
        (bounded(&input.generics, quote!(#p::Staged)), bounded(&input.generics, quote!(#p::Portable)));
    let (staged, portable) = (staged.split_for_impl().0, portable.split_for_impl().0);
    let (plain, arguments, clause) = input.generics.split_for_impl();
    let guard = (home == Home::Local)
        .then(|| quote!(impl #plain #p::StagedTypesCannotImplementDeref for #name #arguments #clause {}));
    let equatable = (is_enum && forms.iter().all(|form| form.fields.is_empty())).then(|| {
        quote!(unsafe impl #plain #p::ops::Equatable for #name #arguments #clause {
            #[inline(always)]
            fn equals(self, other: Self) -> bool {
                ::core::mem::discriminant(&self) == ::core::mem::discriminant(&other)
            }
        })
    });
    Ok(quote! {
        unsafe impl #staged #p::Staged for #name #arguments #clause {
            const HAS_EXCLUSIVE: bool = false #(|| <#field_types as #p::Staged>::HAS_EXCLUSIVE)*;

            fn ty() -> #p::Type { #ty }
        }

        #[allow(unused, clippy::all)]
        unsafe impl #portable #p::Portable for #name #arguments #clause {
            const WORDS: usize = #offset;

            #[inline(always)]
            unsafe fn write(self, words: *mut u64) {
                unsafe { match self { #(#writes)* } }
            }

            #[inline(always)]
            unsafe fn read(words: *const u64) -> Self {
                unsafe { match #discriminant { #(#reads)* } }
            }
        }

        #guard
        #equatable
    })
}
