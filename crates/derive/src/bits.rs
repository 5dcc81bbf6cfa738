//! A newtype of an unsigned integer as an IDL bitmask or bitset.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Error, Fields, Result};

use crate::Item;
use crate::attributes::Attributes;

/// The size of the smallest integer with so many bits.
pub fn holder_bytes(bits: u16) -> u8 {
    bits.div_ceil(8).next_power_of_two() as u8
}

pub fn holder_form(bytes: u8) -> TokenStream {
    quote! {
        #[inline]
        fn form(_: &__dds::derived::Shape) -> __dds::cdr::Form {
            __dds::cdr::Form::Holder(#bytes)
        }
    }
}

pub fn bitmask(item: &Item<'_>, mut attributes: Attributes, fields: &Fields) -> Result<TokenStream> {
    let (extensibility, _) = attributes.extensibility()?;
    let holder = holder(item, fields)?;
    let own_width = [8, 16, 64].into_iter().find(|bits| quote!(#holder).to_string() == format!("u{bits}"));
    let bit_bound = attributes.integer("bit_bound", 1..=64)?.or(own_width).unwrap_or(32) as u16;
    let (mut names, mut positions) = (Vec::new(), Vec::new());
    for flag in attributes.list("flags")? {
        let (name, position) = (flag.name.to_string(), flag.integer(0..=i128::from(bit_bound) - 1)? as u16);
        if names.contains(&name) || positions.contains(&position) {
            return Err(Error::new(flag.name.span(), "another flag has the same name or position"));
        }
        names.push(name);
        positions.push(position);
    }
    attributes.finish("a bitmask")?;
    let kind = quote!(__dds::Kind::Bitmask(
        __dds::Bitmask::new(::std::vec![#(__dds::Flag::new(#names, #positions)),*])
            .with_extensibility(#extensibility)
            .with_bit_bound(#bit_bound)
    ));
    Ok(implement(item, kind, holder, bit_bound))
}

pub fn bitset(item: &Item<'_>, mut attributes: Attributes, fields: &Fields) -> Result<TokenStream> {
    let (mut position, mut described) = (0u16, Vec::new());
    let holders = attributes.list("holders")?;
    for field in attributes.list("fields")? {
        let bits = field.integer(1..=64)? as u8;
        let name = if field.name == "_" { String::new() } else { field.name.to_string() };
        // IDL 4.2, 7.4.13.4.3.2.
        let holder = match (holders.iter().find(|holder| holder.name == field.name), bits) {
            (Some(stated), _) => stated.string()?.parse()?,
            (_, 1) => format_ident!("Boolean"),
            (_, 2..=8) => format_ident!("Byte"),
            _ => format_ident!("UInt{}", 8 * holder_bytes(bits.into())),
        };
        described.push(quote! {
            __dds::Bitfield::new(#name, #position, #bits, __dds::Primitive::#holder)
        });
        position += u16::from(bits);
        if position > 64 {
            return Err(Error::new(field.name.span(), "a bitset holds at most 64 bits"));
        }
    }
    attributes.finish("a bitset")?;
    let kind = quote!(__dds::Kind::Bitset(__dds::Bitset::new(::std::vec![#(#described),*])));
    Ok(implement(item, kind, holder(item, fields)?, position))
}

fn holder<'a>(item: &Item<'_>, fields: &'a Fields) -> Result<&'a syn::Type> {
    match fields {
        Fields::Unnamed(fields) if fields.unnamed.len() == 1 => Ok(&fields.unnamed[0].ty),
        _ => Err(Error::new_spanned(item.ident, "a bitmask or bitset wraps one integer: `struct Flags(pub u8);`")),
    }
}

fn implement(item: &Item<'_>, kind: TokenStream, holder: &syn::Type, bits: u16) -> TokenStream {
    let (ident, bytes) = (item.ident, holder_bytes(bits));
    let (form, size) = (holder_form(bytes), usize::from(bytes));
    let wrong_size = format!("`{ident}` has {bits} bits, so it must wrap a `u{}`", 8 * bytes);
    let (inner, discriminator) = (quote!(<#holder as __dds::DdsType>), quote!(__dds::derived::Discriminator));
    let implementation = item.implement(
        kind,
        quote!(#inner::encode(&self.0, __to)),
        quote!(#inner::decode(__from).map(Self)),
        quote! {
            #form

            fn default_value(__depth: ::core::primitive::u32) -> ::core::option::Option<Self> {
                #inner::default_value(__depth).map(Self)
            }

            fn from_literal(__literal: &__dds::Literal) -> ::core::option::Option<Self> {
                #inner::from_literal(__literal).map(Self)
            }
        },
    );
    quote! {
        const _: () = ::core::assert!(::core::mem::size_of::<#holder>() == #size, #wrong_size);
        #implementation

        #[automatically_derived]
        impl #discriminator for #ident {
            #[inline]
            fn label(&self) -> ::core::primitive::i64 {
                #discriminator::label(&self.0)
            }

            #[inline]
            fn from_label(__label: ::core::primitive::i64) -> ::core::option::Option<Self> {
                <#holder as #discriminator>::from_label(__label).map(Self)
            }
        }
    }
}
