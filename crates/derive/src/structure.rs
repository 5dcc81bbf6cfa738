//! A Rust struct as an IDL structure.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::spanned::Spanned;
use syn::{Error, Fields, Result};

use crate::attributes::Attributes;
use crate::member::Numbering;
use crate::{Item, option};

/// Each field's share of the emitted code.
#[derive(Default)]
struct Parts {
    constants: Vec<TokenStream>,
    describe: Vec<TokenStream>,
    knows: Vec<TokenStream>,
    encode: Vec<TokenStream>,
    decode: Vec<TokenStream>,
    decode_into: Vec<TokenStream>,
    default: Vec<TokenStream>,
}

pub fn expand(item: &Item<'_>, mut attributes: Attributes, fields: &Fields) -> Result<TokenStream> {
    let (extensibility, _) = attributes.extensibility()?;
    let nested = attributes.flag("nested")?;
    let mut numbering = Numbering::new(attributes.flag("autoid_hash")?, 0);
    attributes.finish("a struct")?;

    let (mut parts, mut base) = (Parts::default(), None);
    for (index, (field, place)) in fields.iter().zip(fields.members()).enumerate() {
        let mut attributes = Attributes::parse(&field.attrs)?;
        if attributes.flag("base")? {
            if index > 0 {
                return Err(Error::new_spanned(field, "only the first field can be the base"));
            }
            attributes.finish("a base")?;
            numbering.continue_after(&field.ty);
            parts.add_base(&field.ty, &place);
            base = Some(&field.ty);
        } else {
            let ident = field.ident.clone().unwrap_or_else(|| format_ident!("field{index}", span = field.span()));
            let key = attributes.flag("key")?;
            parts.add_member(numbering.member(&ident, &field.ty, key, &mut attributes)?, &place);
            attributes.finish("a field")?;
        }
    }

    let Parts { constants, describe, mut knows, encode, decode, decode_into, default } = parts;
    if knows.is_empty() {
        knows.push(quote!(false));
    }
    let (ident, hashed, next_id) = (item.ident, numbering.hashed, numbering.next_id());
    let base = base.map_or(option(None::<bool>), |base| quote!(__dds::derived::describe_base::<#base>(__set)));
    let members = quote!(<Self as __dds::derived::Members>);
    let ok = quote!(::core::result::Result::Ok);
    let begin = quote!(let __scope = __from.begin_struct(#extensibility, #members::knows)?;);
    let implementation = item.implement(
        quote!(__dds::Kind::Struct(
            __dds::Struct::new(::std::vec![#(#describe),*])
                .with_extensibility(#extensibility)
                .with_base(#base)
                .with_nested(#nested)
                .with_hashed_ids(#hashed)
        )),
        quote! {
            let __pending = __to.begin(#extensibility)?;
            #members::encode_members(self, __to, #extensibility)?;
            __to.end(__pending)
        },
        quote! {
            #begin
            let __value = #members::decode_members(__from, &__scope)?;
            __from.end(__scope);
            #ok(__value)
        },
        quote! {
            const EXTENSIBILITY: __dds::Extensibility = #extensibility;

            #[inline]
            fn decode_into(&mut self, __from: &mut __dds::Decoder<'_>) -> ::core::result::Result<(), __dds::DecodeError> {
                #begin
                #members::decode_members_into(self, __from, &__scope)?;
                __from.end(__scope);
                #ok(())
            }

            fn default_value(__depth: ::core::primitive::u32) -> ::core::option::Option<Self> {
                ::core::option::Option::Some(Self { #(#default),* })
            }
        },
    );
    Ok(quote! {
        #(#constants)*
        #implementation

        #[automatically_derived]
        impl __dds::derived::Members for #ident {
            const NEXT_ID: ::core::primitive::u32 = #next_id;

            fn knows(__id: ::core::primitive::u32) -> ::core::primitive::bool {
                #(#knows)||*
            }

            #[inline(always)]
            fn encode_members(
                &self,
                __to: &mut __dds::Encoder<'_>,
                __container: __dds::Extensibility,
            ) -> ::core::result::Result<(), __dds::EncodeError> {
                #(#encode?;)*
                #ok(())
            }

            #[inline(always)]
            fn decode_members<'a>(
                __from: &mut __dds::Decoder<'a>,
                __scope: &__dds::cdr::Scope<'a>,
            ) -> ::core::result::Result<Self, __dds::DecodeError> {
                #ok(Self { #(#decode?),* })
            }

            #[inline(always)]
            fn decode_members_into<'a>(
                &mut self,
                __from: &mut __dds::Decoder<'a>,
                __scope: &__dds::cdr::Scope<'a>,
            ) -> ::core::result::Result<(), __dds::DecodeError> {
                #(#decode_into?;)*
                #ok(())
            }
        }
    })
}

impl Parts {
    fn add_base(&mut self, ty: &syn::Type, place: &syn::Member) {
        let members = quote!(<#ty as __dds::derived::Members>);
        self.knows.push(quote!(#members::knows(__id)));
        self.encode.push(quote!(#members::encode_members(&self.#place, __to, __container)));
        self.decode.push(quote!(#place: #members::decode_members(__from, __scope)));
        self.decode_into.push(quote!(#members::decode_members_into(&mut self.#place, __from, __scope)));
        self.default.push(quote!(#place: <#ty as __dds::DdsType>::default_value(__depth)?));
    }

    fn add_member(&mut self, member: crate::member::Member, place: &syn::Member) {
        let (constant, kind) = (&member.constant, if member.optional { "_optional" } else { "" });
        let decode = member.call(&format!("decode{kind}"), quote!(__from, __scope));
        let default = member.call("default_value", quote!(__depth));
        self.describe.push(member.call("describe", quote!(__set)));
        self.knows.push(quote!(__id == #constant.tag.id));
        self.encode.push(member.call(&format!("encode{kind}"), quote!(&self.#place, __to, __container)));
        self.decode.push(quote!(#place: #decode));
        self.decode_into.push(member.call(&format!("decode{kind}_into"), quote!(&mut self.#place, __from, __scope)));
        self.default.push(if member.optional {
            quote!(#place: ::core::option::Option::None)
        } else {
            quote!(#place: #default?)
        });
        self.constants.push(member.definition);
    }
}
