//! Gives every guest reference in a signature the one lifetime `'v`, so that authors write none.

use syn::visit_mut::{self, VisitMut};
use syn::{
    FnArg, GenericArgument, Generics, Lifetime, PathArguments, Receiver, Signature, Type, TypePath,
    TypeReference, parse_quote,
};

/// The framework's types that take a lifetime. An author's own are written `Type<'_>`.
const BORROWING: [&str; 3] = ["Value", "Values", "Flow"];

pub fn declares(generics: &Generics) -> bool {
    generics.lifetimes().any(|parameter| parameter.lifetime.ident == "v")
}

fn is_named(ty: &Type, name: &str) -> bool {
    matches!(ty, Type::Path(path) if path.path.segments.last().is_some_and(|last| last.ident == name))
}

/// Whether `ty` is `&Cx` or `&mut Cx`.
pub fn is_context(ty: &Type) -> bool {
    matches!(ty, Type::Reference(reference) if is_named(&reference.elem, "Cx"))
}

/// Whether `ty` is `&mut Cx`.
pub fn is_exclusive_context(ty: &Type) -> bool {
    is_context(ty) && matches!(ty, Type::Reference(reference) if reference.mutability.is_some())
}

pub fn fill(signature: &mut Signature, declared_outside: bool) {
    let mut filler = Filler { used: false };
    // Where `Self` has the lifetime, it is flat data that a caller borrows from a local.
    if let Some(FnArg::Receiver(Receiver {
        reference: Some((_, lifetime @ None)), mutability: None, ..
    })) = signature.inputs.first_mut().filter(|_| !declared_outside)
    {
        *lifetime = Some(filler.lifetime());
    }
    for input in &mut signature.inputs {
        if let FnArg::Typed(parameter) = input {
            filler.visit_type_mut(&mut parameter.ty);
        }
    }
    filler.visit_return_type_mut(&mut signature.output);
    if filler.used && !declared_outside && !declares(&signature.generics) {
        signature.generics.params.insert(0, parse_quote!('v));
    }
}

struct Filler {
    used: bool,
}

impl Filler {
    fn lifetime(&mut self) -> Lifetime {
        self.used = true;
        parse_quote!('v)
    }
}

impl VisitMut for Filler {
    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        if lifetime.ident == "_" {
            *lifetime = self.lifetime();
        }
    }

    fn visit_type_reference_mut(&mut self, reference: &mut TypeReference) {
        let mut referent = Filler { used: false };
        referent.visit_type_mut(&mut reference.elem);
        self.used |= referent.used;
        // A borrow of a local must be free to end with the call.
        let is_local = referent.used || (reference.mutability.is_some() && !is_named(&reference.elem, "Cx"));
        match &mut reference.lifetime {
            Some(lifetime) => self.visit_lifetime_mut(lifetime),
            None if is_local => {}
            elided => *elided = Some(self.lifetime()),
        }
    }

    fn visit_type_path_mut(&mut self, path: &mut TypePath) {
        visit_mut::visit_type_path_mut(self, path);
        let is_associated = path.qself.is_some() || path.path.segments[0].ident == "Self";
        if let Some(last) = path.path.segments.last_mut()
            && BORROWING.iter().any(|name| last.ident == name)
            && last.arguments.is_none()
            && !is_associated
        {
            let lifetime = GenericArgument::Lifetime(self.lifetime());
            last.arguments = PathArguments::AngleBracketed(parse_quote!(<#lifetime>));
        }
    }
}
