//! `ty = "..."`: the IDL type of a field, where the Rust type leaves it open.

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::{Error, GenericArgument, Ident, LitInt, PathArguments, Result, Token, Type};

use crate::option;

#[derive(Default)]
pub struct Shape {
    /// The IDL keyword, or `None` for `_`.
    keyword: Option<String>,
    bound: Option<u32>,
    key: Option<Box<Shape>>,
    element: Option<Box<Shape>>,
}

const KEYWORDS: &str = "_, string<N>, wstring<N>, sequence<T, N>, map<K, V, N>, array<T>, char, wchar, octet or uint8";

impl Parse for Shape {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        if input.parse::<Option<Token![_]>>()?.is_some() {
            return Ok(Self::default());
        }
        let ident = Ident::parse_any(input)?;
        let keyword = ident.to_string();
        let mut shape = Self { keyword: Some(keyword.clone()), ..Self::default() };
        match keyword.as_str() {
            "char" | "wchar" | "octet" | "uint8" => return Ok(shape),
            "string" | "wstring" if !input.peek(Token![<]) => return Ok(shape),
            "string" | "wstring" | "sequence" | "map" | "array" => input.parse::<Token![<]>()?,
            _ => return Err(Error::new(ident.span(), format!("`ty` does not know `{keyword}`; write {KEYWORDS}"))),
        };
        if keyword == "map" {
            shape.key = Some(input.parse()?);
            input.parse::<Token![,]>()?;
        }
        if !keyword.ends_with("string") {
            shape.element = Some(input.parse()?);
        }
        if shape.element.is_none() || (keyword != "array" && input.parse::<Option<Token![,]>>()?.is_some()) {
            let bound: LitInt = input.parse()?;
            shape.bound = Some(bound.base10_parse()?);
            if shape.bound == Some(0) {
                return Err(Error::new(bound.span(), "a bound is at least 1; leave it out for none"));
            }
        }
        input.parse::<Token![>]>()?;
        Ok(shape)
    }
}

impl Shape {
    /// A `Shape` of `trunkline-types`.
    pub fn tokens(&self, trim: bool) -> TokenStream {
        let keyword = self.keyword.as_deref();
        if let (Some("array"), Some(cell)) = (keyword, &self.element) {
            return cell.tokens(trim);
        }
        let (wide, uint8) = (matches!(keyword, Some("wstring" | "wchar")), keyword == Some("uint8"));
        let part =
            |part: &Option<Box<Self>>| option(part.as_ref().map(|part| part.tokens(false)).map(|part| quote!(&#part)));
        let (bound, key, element) = (option(self.bound), part(&self.key), part(&self.element));
        quote!(__dds::derived::Shape { bound: #bound, wide: #wide, uint8: #uint8, trim: #trim, key: #key, element: #element })
    }

    /// Refuses a shape that plainly belongs to another Rust type. An alias could be anything, so it passes.
    pub fn check(&self, ty: &Type) -> Result<()> {
        let Some(keyword) = self.keyword.as_deref() else { return Ok(()) };
        if let Type::Array(array) = ty {
            let is_last = !matches!(*array.elem, Type::Array(_));
            return match &self.element {
                Some(cell) if keyword == "array" && is_last => cell.check(&array.elem),
                _ => self.check(&array.elem),
            };
        }
        let Some((name, arguments)) = split(ty) else { return Ok(()) };
        let fitting: &[&str] = match (name.as_str(), arguments.as_slice()) {
            ("Box", [inner]) => return self.check(inner),
            ("String", []) => &["string", "wstring"],
            ("char", []) => &["char", "wchar"],
            ("u8", []) => &["octet", "uint8"],
            ("Vec", [_]) => &["sequence"],
            ("BTreeMap" | "HashMap", [_, _, ..]) => &["map"],
            ("bool" | "i8" | "i16" | "u16" | "i32" | "u32" | "i64" | "u64" | "f32" | "f64", []) => &[],
            _ => return Ok(()),
        };
        if !fitting.contains(&keyword) {
            return Err(Error::new_spanned(ty, format!("`ty` says `{keyword}`, which a `{name}` cannot be")));
        }
        self.key.iter().chain(&self.element).zip(arguments).try_for_each(|(part, ty)| part.check(ty))
    }
}

/// The last name in a type's path, and its type arguments.
fn split(ty: &Type) -> Option<(String, Vec<&Type>)> {
    let last = match ty {
        Type::Group(inner) => return split(&inner.elem),
        Type::Path(path) => path.path.segments.last()?,
        _ => return None,
    };
    let mut types = Vec::new();
    if let PathArguments::AngleBracketed(list) = &last.arguments {
        types.extend(list.args.iter().filter_map(|argument| match argument {
            GenericArgument::Type(ty) => Some(ty),
            _ => None,
        }));
    }
    Some((last.ident.to_string(), types))
}

/// `T`, if `ty` is `wrapper<T>`.
pub fn inside<'a>(ty: &'a Type, wrapper: &str) -> Option<&'a Type> {
    split(ty).filter(|(name, arguments)| name == wrapper && arguments.len() == 1).map(|(_, arguments)| arguments[0])
}
