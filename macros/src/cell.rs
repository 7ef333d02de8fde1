//! `#[heap]`, `#[node]` and `#[part]`: structs that live in the heap.
//!
//! Each gets a first field that safe code cannot construct, so that the only way to make one is the
//! generated constructor, which moves it into the heap.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, Fields, Ident, ItemStruct, Result, Type, parse_quote};

use crate::private;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Heap,
    Node,
    /// A group of fields that other types embed.
    Part,
}

struct Field {
    name: Ident,
    ty: Type,
    /// Whether it starts empty, and is no parameter of the constructor.
    fresh: bool,
}

struct Cell {
    item: ItemStruct,
    fields: Vec<Field>,
}

pub fn expand(item: ItemStruct, role: Role) -> Result<TokenStream> {
    let cell = Cell::parse(item, role)?;
    let specific = match role {
        Role::Heap => cell.heap_type(),
        Role::Node => cell.node_type(),
        Role::Part => cell.part(),
    };
    let (p, item) = (private(), &cell.item);
    let (names, types) = (cell.names(), cell.fields.iter().map(|field| &field.ty));
    let stored = types.map(|ty| quote_spanned!(ty.span()=> <#ty as #p::Stored>));
    let (labels, label) = (names.iter().map(ToString::to_string), item.ident.to_string());
    let staged = cell.implement(quote!(unsafe impl), quote!(#p::Staged), quote! {
        fn ty() -> #p::Type {
            #p::Type::resident(#label, ::std::vec![#(#stored::describe(#labels, ::core::mem::offset_of!(Self, #names))),*])
        }
    });
    let resident = cell.implement(quote!(unsafe impl), quote!(#p::Resident), quote!());
    let no_deref = cell.implement(quote!(impl), quote!(#p::StagedTypesCannotImplementDeref), quote!());
    let no_drop = cell.implement(quote!(impl), quote!(#p::HeapTypesCannotImplementDrop), quote!());
    Ok(quote!(#[repr(C)] #item #staged #resident #no_deref #no_drop #specific))
}

impl Cell {
    fn parse(mut item: ItemStruct, role: Role) -> Result<Cell> {
        let p = private();
        if let Some(lifetime) = item.generics.lifetimes().next() {
            return Err(Error::new_spanned(
                lifetime,
                "a heap type has no lifetime: hold references in a `Ref` or `Field`",
            ));
        }
        if role == Role::Heap && !item.generics.params.is_empty() {
            return Err(Error::new_spanned(&item.generics, "a `#[heap]` type cannot be generic"));
        }
        if let Fields::Unit = item.fields {
            item.fields = Fields::Named(parse_quote!({}));
        }
        let Fields::Named(named) = &mut item.fields else {
            return Err(Error::new_spanned(&item.fields, "give the fields names"));
        };
        let mut fields = Vec::new();
        for field in &mut named.named {
            let fresh =
                field.attrs.extract_if(.., |attribute| attribute.path().is_ident("fresh")).count() > 0;
            let name = field.ident.clone().expect("the fields are named");
            fields.push(Field { name, ty: field.ty.clone(), fresh: fresh || role == Role::Part });
        }
        let header = match role {
            Role::Heap => quote!(#p::Header),
            Role::Node => quote!(#p::Node),
            Role::Part => quote!(#p::Embedded),
        };
        named.named.insert(0, parse_quote!(__header: #header));
        Ok(Cell { item, fields })
    }

    fn names(&self) -> Vec<&Ident> {
        self.fields.iter().map(|field| &field.name).collect()
    }

    fn implement(&self, keywords: TokenStream, name: TokenStream, items: TokenStream) -> TokenStream {
        let (ty, (generics, arguments, clause)) = (&self.item.ident, self.item.generics.split_for_impl());
        let target = if name.is_empty() { quote!(#ty) } else { quote!(#name for #ty) };
        quote!(#[allow(unused, private_interfaces, clippy::all)] #keywords #generics #target #arguments #clause { #items })
    }

    /// The struct with this header, fresh fields, and what `given` makes of the others.
    fn literal(&self, header: TokenStream, given: impl Fn(&Field) -> TokenStream) -> TokenStream {
        let (p, names) = (private(), self.names());
        let values = self.fields.iter().map(|field| match field {
            Field { ty, fresh: true, .. } => quote_spanned!(ty.span()=> <#ty as #p::Fresh>::fresh()),
            _ => given(field),
        });
        quote!(Self { __header: #header, #(#names: #values),* })
    }

    /// The constructor's parameters, and the struct that it builds from them.
    fn constructor(&self, header: TokenStream) -> (TokenStream, TokenStream) {
        let p = private();
        let given = self.fields.iter().filter(|field| !field.fresh);
        let parameters = given.map(|Field { name, ty, .. }| quote!(#name: <#ty as #p::Stored>::Init<'v>));
        let literal =
            self.literal(header, |Field { name, ty, .. }| quote!(<#ty as #p::Stored>::store(cx, #name)));
        (quote!(cx: &'v #p::Cx, #(#parameters),*), literal)
    }

    fn trace(&self) -> TokenStream {
        let (p, names) = (private(), self.names());
        quote!(fn trace(&self, tracer: &mut #p::Tracer) { #(#p::Stored::trace(&self.#names, tracer);)* })
    }

    fn visit_children(&self) -> TokenStream {
        let (p, names) = (private(), self.names());
        quote!(fn visit_children<'a>(&'a self, visit: &mut dyn FnMut(&'a #p::Child)) {
            #(#p::NodeField::visit_children(&self.#names, visit);)*
        })
    }

    fn heap_type(&self) -> TokenStream {
        let (p, ty) = (private(), &self.item.ident);
        let (parameters, literal) = self.constructor(quote!(#p::Header::new(<Self as #p::HeapType>::CLASS)));
        let managed = self.implement(quote!(unsafe impl), quote!(#p::Managed), self.trace());
        let label = ty.to_string();
        let class = self.implement(
            quote!(unsafe impl),
            quote!(#p::HeapType),
            quote! {
                const CLASS: &'static #p::Class = {
                    static CLASS: #p::Class = #p::Class::of::<#ty>(#label);
                    &CLASS
                };
            },
        );
        let alloc = self.implement(
            quote!(impl),
            quote!(),
            quote! {
                #[inline]
                fn alloc<'v>(#parameters) -> &'v Self {
                    unsafe { cx.place(#literal) }
                }
            },
        );
        quote!(#managed #class #alloc)
    }

    fn node_type(&self) -> TokenStream {
        let (p, visibility, names) = (private(), &self.item.vis, self.names());
        let header = quote!(#p::Node::header::<Self>());
        let (parameters, literal) = self.constructor(header.clone());
        let copy =
            self.literal(header, |Field { name, .. }| quote!(#p::NodeField::replicate(&self.#name, cx)));
        let managed = self.implement(quote!(unsafe impl), quote!(#p::Managed), self.trace());
        let (label, visit_children) = (self.item.ident.to_string(), self.visit_children());
        let labels = names.iter().map(ToString::to_string);
        let class = self.implement(
            quote!(unsafe impl),
            quote!(#p::NodeType),
            quote! {
                const CLASS: &'static #p::NodeClass = {
                    use #p::Unspecialized as _;
                    &#p::NodeClass::of::<Self>(#label, Self::__CASES)
                };

                #visit_children

                fn describe_fields(&self, describe: &mut dyn FnMut(&str, &dyn ::core::fmt::Debug)) {
                    use #p::{Showable as _, Unshowable as _};
                    #((&#p::Shown(&self.#names)).show(#labels, describe);)*
                }

                unsafe fn replicate(&self, cx: &#p::Cx) -> Self {
                    unsafe { #copy }
                }
            },
        );
        let new = self.implement(
            quote!(impl),
            quote!(),
            quote! {
                /// Allocates the node from its fields, less the `#[fresh]` ones.
                #visibility fn new<'v>(#parameters) -> &'v #p::Node {
                    unsafe { #p::Node::place(cx, #literal) }
                }
            },
        );
        quote!(#managed #class #new)
    }

    fn part(&self) -> TokenStream {
        let p = private();
        let literal =
            self.literal(quote!(#p::Embedded::new()), |_| unreachable!("every field of a part is fresh"));
        let trace = self.trace();
        let stored = self.implement(
            quote!(unsafe impl),
            quote!(#p::Stored),
            quote! {
                type Init<'v> = ();

                unsafe fn store(_: &#p::Cx, (): ()) -> Self {
                    unsafe { #p::Fresh::fresh() }
                }

                #trace
            },
        );
        let fresh = quote!(unsafe fn fresh() -> Self { unsafe { #literal } });
        let fresh = self.implement(quote!(unsafe impl), quote!(#p::Fresh), fresh);
        let field = self.implement(
            quote!(unsafe impl),
            quote!(#p::NodeField),
            quote! {
                unsafe fn replicate(&self, _: &#p::Cx) -> Self {
                    unsafe { #p::Fresh::fresh() }
                }
            },
        );
        quote!(#stored #fresh #field)
    }
}
