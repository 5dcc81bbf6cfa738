//! `#[derive(Plain)]`. The compiler checks what the trait promises.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, Error, Result};

pub fn expand(input: &DeriveInput) -> Result<TokenStream> {
    let ident = &input.ident;
    let Data::Struct(data) = &input.data else {
        return Err(Error::new_spanned(ident, "only a struct can be `Plain`: not every number is a value of an enum"));
    };
    let names_c = |list: &syn::MetaList| list.tokens.clone().into_iter().any(|token| token.to_string() == "C");
    if !input.attrs.iter().any(|it| it.path().is_ident("repr") && it.meta.require_list().is_ok_and(names_c)) {
        return Err(Error::new_spanned(
            ident,
            "a `Plain` struct needs `#[repr(C)]`, which fixes the order of its fields",
        ));
    }
    let types: Vec<_> = data.fields.iter().map(|field| &field.ty).collect();
    let padded = format!("`{ident}` has padding, so it cannot be `Plain`: put larger fields first, or fill the gaps");
    Ok(quote! {
        const _: () = ::core::assert!(::core::mem::size_of::<#ident>() == 0 #(+ ::core::mem::size_of::<#types>())*, #padded);

        #[automatically_derived]
        unsafe impl ::trunkline_dds::Plain for #ident where #(#types: ::trunkline_dds::Plain),* {}
    })
}
