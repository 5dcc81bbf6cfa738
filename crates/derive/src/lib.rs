//! `#[derive(DdsType)]` and `#[derive(Object)]`. Internal to Trunkline: use them through `trunkline-dds` and
//! `trunkline-objects`.
//!
//! The emitted code only lists members. The rules of the wire are in `trunkline-types`, which it names as `__dds`.

mod attributes;
mod bits;
mod enumeration;
mod member;
mod object;
mod plain;
mod shape;
mod structure;
#[cfg(test)]
mod tests;
mod union;

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, Error, Result};

use attributes::Attributes;

/// Makes a struct or enum a DDS type.
///
/// | on | `#[dds(...)]` |
/// |---|---|
/// | a struct | `name = "a::B"`, `final`, `appendable`, `mutable`, `nested`, `autoid_hash` |
/// | a field | `key`, `id = 3`, `hashid`, `hashid = "x"`, `name = "x"`, `must_understand`, `base`, `default = 1`, `try_construct = "trim"`, `ty = "sequence<string<8>, 4>"` |
/// | an enum without fields | `name`, `bit_bound = 16`; on a variant `name`, `default_literal` |
/// | a union | `discriminator = "i32"`, `key`, and those of a struct; on a variant `case = 1`, `default_case`, `no_case` |
/// | a newtype of an integer | `bitmask, bit_bound = 8, flags(A = 0, B = 3)` or `bitset, fields(a = 3, _ = 2)`, with `holders(a = "Int8")` for a field of another `Primitive` |
///
/// `crate = "path"` says where `trunkline_dds::types` is, if not there.
#[proc_macro_derive(DdsType, attributes(dds))]
pub fn derive_dds_type(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    syn::parse(input).and_then(|input| expand(&input)).unwrap_or_else(Error::into_compile_error).into()
}

/// Makes a struct that derives `Clone` and `DdsType` a class of shared objects.
///
/// Its fields of the types `Option<Ref<T>>`, `Vec<Ref<T>>`, `Set<Ref<T>>` and `Map<K, Ref<T>>` are relations. With a
/// first field marked `#[dds(base)]` it inherits from that class, and dereferences to it.
///
/// | on | `#[object(...)]` |
/// |---|---|
/// | the struct | `topic = "Tracks"`; `crate = "path"`, where `trunkline_objects` is |
/// | a relation | `inverse = "field"`, for an association; `owns`, for a composition; `relation`, if an alias hides the `Ref` |
#[proc_macro_derive(Object, attributes(object, dds))]
pub fn derive_object(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    syn::parse(input).and_then(|input| object::expand(&input)).unwrap_or_else(Error::into_compile_error).into()
}

/// Lets a `#[repr(C)]` struct of numbers, arrays and such structs, without padding, be written and read in place.
#[proc_macro_derive(Plain)]
pub fn derive_plain(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    syn::parse(input).and_then(|input| plain::expand(&input)).unwrap_or_else(Error::into_compile_error).into()
}

fn expand(input: &DeriveInput) -> Result<TokenStream> {
    if !input.generics.params.is_empty() {
        return Err(Error::new_spanned(&input.generics, "a DDS type cannot have type or lifetime parameters"));
    }
    let mut attributes = Attributes::parse(&input.attrs)?;
    let library = match attributes.string("crate")? {
        Some(path) => path.parse::<syn::Path>()?,
        None => syn::parse_quote!(::trunkline_dds::types),
    };
    let name = attributes.name(&input.ident)?;
    let item = Item { ident: &input.ident, name: name.trim_start_matches("::") };
    let implementation = match &input.data {
        Data::Struct(data) if attributes.flag("bitmask")? => bits::bitmask(&item, attributes, &data.fields)?,
        Data::Struct(data) if attributes.flag("bitset")? => bits::bitset(&item, attributes, &data.fields)?,
        Data::Struct(data) => structure::expand(&item, attributes, &data.fields)?,
        Data::Enum(data) => match attributes.string("discriminator")? {
            Some(discriminator) => union::expand(&item, attributes, &discriminator.parse()?, data)?,
            None => enumeration::expand(&item, attributes, data)?,
        },
        Data::Union(data) => {
            let advice = "write a DDS union as an enum with `#[dds(discriminator = \"i32\")]`";
            return Err(Error::new_spanned(data.union_token, advice));
        }
    };
    Ok(quote! {
        const _: () = {
            use #library as __dds;
            #implementation
        };
    })
}

/// The type being derived for.
struct Item<'a> {
    ident: &'a syn::Ident,
    /// The scoped IDL name.
    name: &'a str,
}

impl Item<'_> {
    /// `impl DdsType`, from the bodies of its methods and any `further` items.
    fn implement(
        &self,
        kind: TokenStream,
        encode: TokenStream,
        decode: TokenStream,
        further: TokenStream,
    ) -> TokenStream {
        let Self { ident, name } = self;
        quote! {
            #[automatically_derived]
            impl __dds::DdsType for #ident {
                fn describe(__set: &mut __dds::TypeSet) -> __dds::Type {
                    __set.derived::<Self>(#name, |__set| #kind)
                }

                #[inline]
                fn encode(&self, __to: &mut __dds::Encoder<'_>) -> ::core::result::Result<(), __dds::EncodeError> {
                    #encode
                }

                #[inline]
                fn decode(__from: &mut __dds::Decoder<'_>) -> ::core::result::Result<Self, __dds::DecodeError> {
                    #decode
                }

                #further
            }
        }
    }
}

/// `Some(value)` or `None`, whatever the user's module calls by those names.
fn option(value: Option<impl quote::ToTokens>) -> TokenStream {
    value.map_or(quote!(::core::option::Option::None), |value| quote!(::core::option::Option::Some(#value)))
}
