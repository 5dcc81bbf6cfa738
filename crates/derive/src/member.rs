//! What the members of structures and unions share: a name, an id and a constant that describes them.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, Expr, Ident, Lit, Result, Type};

use crate::attributes::{Attributes, integer, ungrouped};
use crate::option;
use crate::shape::{Shape, inside};

const ID_MAX: u32 = 0x0fff_ffff;

pub struct Member {
    /// The constant of type `Field`.
    pub constant: Ident,
    pub definition: TokenStream,
    pub optional: bool,
    /// Without the `Option`.
    ty: Type,
}

impl Member {
    /// A call of one of the constant's methods, placed so that a type without `DdsType` is reported at its field.
    pub fn call(&self, method: &str, arguments: TokenStream) -> TokenStream {
        let (Self { constant, ty, .. }, method) = (self, Ident::new(method, Span::call_site()));
        quote_spanned!(ty.span()=> #constant.#method::<#ty>(#arguments))
    }
}

/// Gives the members of one type their ids, and keeps ids and names unique.
pub struct Numbering {
    pub hashed: bool,
    /// The base's `NEXT_ID`, until a member has an id of its own.
    after: Option<TokenStream>,
    next: u32,
    ids: Vec<(u32, String)>,
    names: Vec<String>,
}

impl Numbering {
    pub fn new(hashed: bool, first: u32) -> Self {
        Self { hashed, after: None, next: first, ids: Vec::new(), names: Vec::new() }
    }

    pub fn continue_after(&mut self, base: &Type) {
        self.after = Some(quote!(<#base as __dds::derived::Members>::NEXT_ID));
    }

    pub fn next_id(&self) -> TokenStream {
        let next = self.next;
        match &self.after {
            Some(after) if next == 0 => after.clone(),
            Some(after) => quote!(#after + #next),
            None => quote!(#next),
        }
    }

    fn assign(&mut self, ident: &Ident, name: &str, id: Option<u32>) -> Result<TokenStream> {
        let refuse = |cause: String| Err(Error::new(ident.span(), cause));
        if self.names.iter().any(|other| other == name) {
            return refuse(format!("another member is named `{name}` too"));
        }
        self.names.push(name.into());
        if let Some(id) = id {
            (self.after, self.next) = (None, id);
        }
        if self.after.is_none() {
            if let Some((id, other)) = self.ids.iter().find(|(id, _)| *id == self.next) {
                return refuse(format!("`{other}` has the member id {id} too"));
            }
            self.ids.push((self.next, name.into()));
        }
        if self.next > ID_MAX {
            return refuse(format!("the member id would be past {ID_MAX}"));
        }
        let id = self.next_id();
        self.next += 1;
        Ok(id)
    }

    /// Takes a member's attributes but for `key`, which only those of a structure have.
    pub fn member(&mut self, ident: &Ident, ty: &Type, key: bool, attributes: &mut Attributes) -> Result<Member> {
        let name = attributes.name(ident)?;
        let hash_id = match attributes.one("hashid")? {
            Some(entry) if entry.is_bare() => Some(String::new()),
            entry => entry.map(|entry| entry.string()).transpose()?.map(|text| text.value()),
        };
        let id = match (attributes.integer("id", 0..=ID_MAX.into())?, hash_id.as_deref()) {
            (Some(_), Some(_)) => return Err(Error::new(ident.span(), "choose one of `id` and `hashid`")),
            (Some(id), None) => Some(id as u32),
            (None, None) if !self.hashed => None,
            (None, None | Some("")) => Some(hashed_id(&name)),
            (None, Some(text)) => Some(hashed_id(text)),
        };
        let id = self.assign(ident, &name, id)?;

        let (optional, ty) = inside(ty, "Option").map_or((false, ty), |inner| (true, inner));
        if optional && key {
            return Err(Error::new(ident.span(), "a key cannot be optional"));
        }
        let shape: Shape = attributes.string("ty")?.map(|text| text.parse()).transpose()?.unwrap_or_default();
        shape.check(ty)?;
        let try_construct = try_construct(attributes)?;
        let shape = shape.tokens(try_construct == "Trim");
        let default = attributes.one("default")?.map(|entry| entry.expression().and_then(literal)).transpose()?;
        let (default, hash_id) = (option(default.map(|literal| quote!(|| #literal))), option(hash_id));
        let (must_understand, external) = (attributes.flag("must_understand")?, inside(ty, "Box").is_some());
        let flagged = key || must_understand;

        let constant = format_ident!("__FIELD_{}", self.names.len());
        let definition = quote! {
            const #constant: &__dds::derived::Field = &__dds::derived::Field {
                name: #name,
                tag: __dds::cdr::Tag { id: #id, must_understand: #flagged, optional: #optional },
                shape: #shape,
                key: #key,
                external: #external,
                must_understand: #must_understand,
                hash_id: #hash_id,
                default: #default,
                try_construct: __dds::TryConstruct::#try_construct,
            };
        };
        Ok(Member { constant, definition, optional, ty: ty.clone() })
    }
}

/// XTypes 7.3.1.2.1.1.
fn hashed_id(name: &str) -> u32 {
    let [a, b, c, d, ..] = md5::compute(name).0;
    u32::from_le_bytes([a, b, c, d]) & ID_MAX
}

fn try_construct(attributes: &mut Attributes) -> Result<Ident> {
    let Some(text) = attributes.string("try_construct")? else { return Ok(format_ident!("Discard")) };
    match text.value().to_lowercase().as_str() {
        "discard" => Ok(format_ident!("Discard")),
        "use_default" => Ok(format_ident!("UseDefault")),
        "trim" => Ok(format_ident!("Trim")),
        _ => Err(Error::new(text.span(), "`try_construct` is \"discard\", \"use_default\" or \"trim\"")),
    }
}

fn literal(value: &Expr) -> Result<TokenStream> {
    let unsigned = if let Expr::Unary(negated) = ungrouped(value) { &negated.expr } else { value };
    Ok(match (ungrouped(unsigned), integer(value)) {
        (Expr::Lit(syn::ExprLit { lit: Lit::Bool(_), .. }), _) => quote!(__dds::Literal::Boolean(#value)),
        (_, Some(number)) => quote!(__dds::Literal::Integer(#number)),
        (Expr::Lit(syn::ExprLit { lit: Lit::Float(number), .. }), _) => {
            // By its bits, so that no lint takes 3.14 for a poor π.
            let sign = if std::ptr::eq(unsigned, value) { 1.0 } else { -1.0 };
            let bits = (sign * number.base10_parse::<f64>()?).to_bits();
            quote!(__dds::Literal::Float(::core::primitive::f64::from_bits(#bits)))
        }
        (Expr::Lit(syn::ExprLit { lit: Lit::Str(_), .. }), _) => quote!(__dds::Literal::String(#value.into())),
        (Expr::Path(_), _) => quote!(__dds::Literal::Integer(__dds::derived::Discriminator::label(&#value).into())),
        _ => return Err(Error::new_spanned(value, "`default` takes a literal or an enum's variant")),
    })
}
