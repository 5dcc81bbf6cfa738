//! A Rust enum without fields as an IDL enumeration.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{DataEnum, Error, Result};

use crate::Item;
use crate::attributes::Attributes;
use crate::bits::{holder_bytes, holder_form};

pub fn expand(item: &Item<'_>, mut attributes: Attributes, data: &DataEnum) -> Result<TokenStream> {
    let (extensibility, _) = attributes.extensibility()?;
    let bit_bound = attributes.integer("bit_bound", 1..=32)?.unwrap_or(32) as u16;
    attributes.finish("an enum")?;

    let ident = item.ident;
    let (mut variants, mut names, mut marked) = (Vec::new(), Vec::new(), Vec::new());
    for variant in &data.variants {
        if !matches!(variant.fields, syn::Fields::Unit) {
            let advice = "an enum with fields is a DDS union: add `#[dds(discriminator = \"i32\")]` to it";
            return Err(Error::new_spanned(&variant.fields, advice));
        }
        let mut attributes = Attributes::parse(&variant.attrs)?;
        let (name, is_default) = (attributes.name(&variant.ident)?, attributes.flag("default_literal")?);
        attributes.finish("an enumerator")?;
        if names.contains(&name) {
            return Err(Error::new_spanned(&variant.ident, format!("another enumerator is named `{name}` too")));
        }
        if is_default && marked.contains(&true) {
            return Err(Error::new_spanned(&variant.ident, "only one enumerator can be the `default_literal`"));
        }
        variants.push(&variant.ident);
        names.push(name);
        marked.push(is_default);
    }
    let Some(default) = variants.get(marked.iter().position(|&marked| marked).unwrap_or(0)) else {
        return Err(Error::new_spanned(ident, "a DDS enum needs at least one variant"));
    };

    let (bytes, some) = (holder_bytes(bit_bound), quote!(::core::option::Option::Some));
    let (mask, form) = (u64::MAX >> (64 - 8 * bytes), holder_form(bytes));
    let (lowest, highest) = (-(1i64 << (8 * bytes - 1)), ((1i64 << bit_bound) - 1).min(i32::MAX.into()));
    let too_large = variants.iter().map(|variant| format!("the value of `{variant}` does not fit {bit_bound} bits"));
    let what = format!("an enumerator of {}", item.name);
    let i64 = quote!(::core::primitive::i64);
    let discriminator = quote!(__dds::derived::Discriminator);
    let implementation = item.implement(
        quote!(__dds::Kind::Enum(
            __dds::Enum::new(::std::vec![#(__dds::Enumerator::new(#names, Self::#variants as _).with_default(#marked)),*])
                .with_extensibility(#extensibility)
                .with_bit_bound(#bit_bound)
        )),
        quote! {
            __to.bits(#discriminator::label(self) as _, #bytes);
            ::core::result::Result::Ok(())
        },
        quote! {
            match __from.bits(#bytes)? {
                #(__bits if __bits == Self::#variants as ::core::primitive::u64 & #mask => {
                    ::core::result::Result::Ok(Self::#variants)
                })*
                __bits => __dds::derived::unknown(__from, #what, __bits as _),
            }
        },
        quote! {
            #form

            fn default_value(_: ::core::primitive::u32) -> ::core::option::Option<Self> {
                #some(Self::#default)
            }

            fn from_literal(__literal: &__dds::Literal) -> ::core::option::Option<Self> {
                match __literal {
                    #(__dds::Literal::String(__name) if __name == #names => #some(Self::#variants),)*
                    _ => <Self as #discriminator>::from_label(<#i64 as __dds::DdsType>::from_literal(__literal)?),
                }
            }
        },
    );
    Ok(quote! {
        #(const _: () = ::core::assert!(::core::matches!(#ident::#variants as #i64, #lowest..=#highest), #too_large);)*
        #implementation

        #[automatically_derived]
        impl #discriminator for #ident {
            #[inline]
            fn label(&self) -> #i64 {
                match self { #(Self::#variants => Self::#variants as #i64),* }
            }

            #[inline]
            fn from_label(__label: #i64) -> ::core::option::Option<Self> {
                match __label {
                    #(_ if __label == Self::#variants as #i64 => #some(Self::#variants),)*
                    _ => ::core::option::Option::None,
                }
            }

            fn other_than(__labels: &[#i64]) -> ::core::option::Option<Self> {
                [#(Self::#variants),*].into_iter().find(|__value| !__labels.contains(&#discriminator::label(__value)))
            }
        }
    })
}
