//! `#[derive(Object)]`: lists a class's base and relations for `trunkline-objects`, which it names as `__objects`.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Error, Fields, Result};

use crate::attributes::Attributes;
use crate::option;

pub fn expand(input: &DeriveInput) -> Result<TokenStream> {
    let fields = match &input.data {
        Data::Struct(data) if input.generics.params.is_empty() && !matches!(data.fields, Fields::Unnamed(_)) => {
            &data.fields
        }
        _ => return Err(Error::new(input.ident.span(), "a class is a struct with named fields and no parameters")),
    };
    let mut attributes = Attributes::named("object", &input.attrs)?;
    let library = attributes
        .string("crate")?
        .map_or(Ok(syn::parse_quote!(::trunkline_objects)), |path| path.parse::<syn::Path>())?;
    let topic = option(attributes.string("topic")?);
    attributes.finish("a class")?;

    let (mut base, mut relations, mut described) = (None, Vec::new(), Vec::new());
    for (field, place) in fields.iter().zip(fields.members()) {
        let (mut dds, mut attributes) = (Attributes::parse(&field.attrs)?, Attributes::named("object", &field.attrs)?);
        let ty = &field.ty;
        if dds.flag("base")? {
            attributes.finish("a base")?;
            base = Some((place, ty));
            continue;
        }
        let (owns, inverse, is_marked) =
            (attributes.flag("owns")?, attributes.string("inverse")?, attributes.flag("relation")?);
        attributes.finish("a class's field")?;
        if owns || is_marked || inverse.is_some() || mentions_ref(ty.to_token_stream()) {
            let (name, inverse) = (field.ident.as_ref().map(|ident| ident.unraw().to_string()), option(inverse));
            described.push(quote_spanned!(ty.span()=> .relation::<#ty>(#name, #owns, #inverse)));
            relations.push(place);
        }
    }

    let (ident, name) = (&input.ident, input.ident.unraw().to_string());
    let (class, derived) = (quote!(__objects::Object), quote!(__objects::derived));
    let (any, type_id) = (quote!(::core::any::Any), quote!(::core::any::TypeId));
    let (maybe, list) = (quote!(::core::option::Option), quote!(::std::vec::Vec));
    let inherited = |method: TokenStream, borrow: TokenStream, argument: TokenStream| {
        base.as_ref().map(|(place, ty)| quote!(<#ty as #class>::#method(#borrow self.#place, #argument)))
    };
    let part = inherited(quote!(part), quote!(&), quote!(__class)).unwrap_or(quote!(#maybe::None));
    let part_mut = inherited(quote!(part_mut), quote!(&mut), quote!(__class)).unwrap_or(quote!(#maybe::None));
    let inherited_relations = inherited(quote!(relations), quote!(&), quote!(__all)).into_iter();
    let inherited_relations_mut = inherited(quote!(relations_mut), quote!(&mut), quote!(__all)).into_iter();
    let description = base.as_ref().map_or(
        quote!(<#derived::Description as ::core::default::Default>::default()),
        |(_, ty)| quote!(<#ty as #class>::describe_class()),
    );
    let inheritance = base.as_ref().map(|(place, ty)| inheritance(ident, place, ty));
    Ok(quote! {
        const _: () = {
            use #library as __objects;

            #[automatically_derived]
            impl #class for #ident {
                fn describe_class() -> #derived::Description {
                    #description.subclass::<Self>(#name, #topic) #(#described)*
                }

                fn part(&self, __class: #type_id) -> #maybe<&dyn #any> {
                    if __class == #type_id::of::<Self>() { #maybe::Some(self) } else { #part }
                }

                fn part_mut(&mut self, __class: #type_id) -> #maybe<&mut dyn #any> {
                    if __class == #type_id::of::<Self>() { #maybe::Some(self) } else { #part_mut }
                }

                fn relations<'a>(&'a self, __all: &mut #list<&'a dyn #derived::Links>) {
                    #(#inherited_relations;)*
                    #(__all.push(&self.#relations);)*
                }

                fn relations_mut<'a>(&'a mut self, __all: &mut #list<&'a mut dyn #derived::Links>) {
                    #(#inherited_relations_mut;)*
                    #(__all.push(&mut self.#relations);)*
                }
            }

            impl __objects::IsA<#ident> for #ident {}

            #inheritance
        };
    })
}

/// A subclass has its base's fields and methods.
fn inheritance(ident: &syn::Ident, place: &syn::Member, base: &syn::Type) -> TokenStream {
    quote! {
        impl<__Base> __objects::IsA<__Base> for #ident where #base: __objects::IsA<__Base> {}

        impl ::core::ops::Deref for #ident {
            type Target = #base;

            fn deref(&self) -> &#base {
                &self.#place
            }
        }

        impl ::core::ops::DerefMut for #ident {
            fn deref_mut(&mut self) -> &mut #base {
                &mut self.#place
            }
        }
    }
}

/// Whether `Ref<` is anywhere in a type.
fn mentions_ref(tokens: TokenStream) -> bool {
    let tokens: Vec<_> = tokens.into_iter().collect();
    tokens.iter().enumerate().any(|(at, token)| match (token, tokens.get(at + 1)) {
        (TokenTree::Group(group), _) => mentions_ref(group.stream()),
        (TokenTree::Ident(ident), Some(TokenTree::Punct(next))) => ident == "Ref" && next.as_char() == '<',
        _ => false,
    })
}
