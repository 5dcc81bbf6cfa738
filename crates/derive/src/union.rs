//! A Rust enum with fields as an IDL union.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{DataEnum, Error, Fields, Ident, Result, Type, Variant};

use crate::Item;
use crate::attributes::Attributes;
use crate::member::{Member, Numbering};
use crate::shape::Shape;

struct Branch<'a> {
    variant: &'a Ident,
    labels: Vec<i64>,
    /// Takes the labels that no other branch has.
    takes_rest: bool,
    holds_discriminator: bool,
    /// `None` for `no_case`.
    member: Option<Member>,
}

pub fn expand(item: &Item<'_>, mut attributes: Attributes, switch: &Type, data: &DataEnum) -> Result<TokenStream> {
    let (extensibility, mutable) = attributes.extensibility()?;
    let (nested, key) = (attributes.flag("nested")?, attributes.flag("key")?);
    // The discriminator's id, 0, is on the wire only in a mutable union. Elsewhere Cyclone gives it to the first member.
    let mut numbering = Numbering::new(attributes.flag("autoid_hash")?, mutable.into());
    let shape: Shape = attributes.string("ty")?.map(|text| text.parse()).transpose()?.unwrap_or_default();
    shape.check(switch)?;
    attributes.finish("a union")?;

    let mut branches: Vec<Branch<'_>> = Vec::new();
    for variant in &data.variants {
        let branch = Branch::parse(variant, &mut numbering)?;
        for other in &branches {
            if (branch.takes_rest && other.takes_rest) || branch.labels.iter().any(|label| other.labels.contains(label))
            {
                let cause = format!("`{}` is selected by the same discriminator", other.variant);
                return Err(Error::new_spanned(branch.variant, cause));
            }
        }
        branches.push(branch);
    }
    let cases: Vec<TokenStream> = branches.iter().filter_map(Branch::describe).collect();
    let labels: Vec<i64> = branches.iter().flat_map(|branch| branch.labels.clone()).collect();
    let Some(default) = default_value(&branches, &labels, switch) else {
        return Err(Error::new_spanned(item.ident, "a union needs at least one `case`"));
    };
    // The arm for the remaining labels has to come last.
    branches.sort_by_key(|branch| branch.takes_rest);

    let (shape, hashed, ok) = (shape.tokens(false), numbering.hashed, quote!(::core::result::Result::Ok));
    let constants = branches.iter().filter_map(|branch| Some(&branch.member.as_ref()?.definition));
    let encode = branches.iter().map(|branch| branch.encode(switch, &labels, &extensibility));
    let decode = branches.iter().map(Branch::decode);
    let refill = branches.iter().filter_map(|branch| branch.refill(&labels));
    let what = format!("a case of {}", item.name);
    let unknown = (!branches.iter().any(|branch| branch.takes_rest))
        .then(|| quote!(_ => __dds::derived::unknown(__from, #what, __label)?,));
    let begin = quote! {
        let __scope = __from.begin_union(#extensibility)?;
        let __switch = __SWITCH.decode::<#switch>(__from, &__scope)?;
        let __label = __dds::derived::Discriminator::label(&__switch);
    };
    let select = quote!(match __label { #(#decode)* #unknown });
    let implementation = item.implement(
        quote!(__dds::Kind::Union(
            __dds::Union::new(__SWITCH.describe::<#switch>(__set).ty, ::std::vec![#(#cases),*])
                .with_extensibility(#extensibility)
                .with_key(#key)
                .with_nested(#nested)
                .with_hashed_ids(#hashed)
        )),
        quote! {
            let __pending = __to.begin(#extensibility)?;
            match self { #(#encode)* }
            __to.end(__pending)
        },
        quote! {
            #begin
            let __value = #select;
            __from.end(__scope);
            #ok(__value)
        },
        quote! {
            const EXTENSIBILITY: __dds::Extensibility = #extensibility;

            fn decode_into(&mut self, __from: &mut __dds::Decoder<'_>) -> ::core::result::Result<(), __dds::DecodeError> {
                #begin
                match self {
                    #(#refill)*
                    _ => *self = #select,
                }
                __from.end(__scope);
                #ok(())
            }

            fn default_value(__depth: ::core::primitive::u32) -> ::core::option::Option<Self> {
                #default
            }
        },
    );
    Ok(quote! {
        const __SWITCH: &__dds::derived::Field =
            &__dds::derived::Field { shape: #shape, ..__dds::derived::Field::DISCRIMINATOR };
        #(#constants)*
        #implementation
    })
}

/// The default case, or else the one with the lowest label (XTypes 7.2.2.4.4.4.7).
fn default_value(branches: &[Branch<'_>], labels: &[i64], switch: &Type) -> Option<TokenStream> {
    let switch = quote!(<#switch as __dds::derived::Discriminator>);
    let build = |branch: &Branch<'_>| {
        let value = branch.member.as_ref()?.call("default_value", quote!(__depth));
        let value = branch.with(quote!(#value?));
        Some(quote!(::core::option::Option::Some(#value)))
    };
    let lowest = labels.iter().min().and_then(|lowest| {
        let value = build(branches.iter().find(|branch| branch.labels.contains(lowest))?)?;
        Some(quote!({ let __switch = #switch::from_label(#lowest)?; #value }))
    });
    let Some(value) = branches.iter().find(|branch| branch.takes_rest).and_then(build) else { return lowest };
    let lowest = lowest.unwrap_or(quote!(::core::option::Option::None));
    Some(quote! {
        match #switch::other_than(&[#(#labels),*]) {
            ::core::option::Option::Some(__switch) => #value,
            ::core::option::Option::None => #lowest,
        }
    })
}

impl<'a> Branch<'a> {
    fn parse(variant: &'a Variant, numbering: &mut Numbering) -> Result<Self> {
        let mut attributes = Attributes::parse(&variant.attrs)?;
        let types: Vec<&Type> = match &variant.fields {
            Fields::Unnamed(fields) => fields.unnamed.iter().map(|field| &field.ty).collect(),
            _ => Vec::new(),
        };
        let refuse = |cause: &str| Err(Error::new_spanned(&variant.ident, cause));
        if variant.fields.iter().flat_map(|field| &field.attrs).any(|attribute| attribute.path().is_ident("dds")) {
            return refuse("put `#[dds(...)]` on the variant, not on its field");
        }
        let mut branch = Self {
            variant: &variant.ident,
            labels: Vec::new(),
            takes_rest: true,
            holds_discriminator: true,
            member: None,
        };
        if attributes.flag("no_case")? {
            attributes.finish("a `no_case` variant")?;
            return if types.len() == 1 {
                Ok(branch)
            } else {
                refuse("`no_case` holds the discriminator: `Other(i32)`")
            };
        }
        for case in attributes.all("case") {
            branch.labels.push(case.integer(i64::MIN.into()..=u64::MAX.into())? as i64);
        }
        branch.takes_rest = attributes.flag("default_case")?;
        branch.holds_discriminator = types.len() == 2;
        let ty = match (types.as_slice(), branch.labels.len(), branch.takes_rest) {
            (_, 0, false) => return refuse("a union's variant needs `#[dds(case = N)]`, `default_case` or `no_case`"),
            ([ty], 1, false) | ([_, ty], ..) => ty,
            (_, 1, false) => return refuse("a union's variant holds one value: `Variant(T)`"),
            _ => return refuse("a variant for several labels holds the discriminator too: `Variant(i32, T)`"),
        };
        let member = numbering.member(&variant.ident, ty, false, &mut attributes)?;
        if member.optional {
            return refuse("a union's member cannot be optional");
        }
        attributes.finish("a union's variant")?;
        Ok(Self { member: Some(member), ..branch })
    }

    fn describe(&self) -> Option<TokenStream> {
        let (labels, is_default) = (&self.labels, self.takes_rest);
        let member = self.member.as_ref()?.call("describe", quote!(__set));
        Some(quote!(__dds::Case::new(::std::vec![#(#labels),*], #member).with_default(#is_default)))
    }

    /// The variant around `value` and `__switch`, as a pattern or an expression.
    fn with(&self, value: TokenStream) -> TokenStream {
        let variant = self.variant;
        match (self.holds_discriminator, &self.member) {
            (_, None) => quote!(Self::#variant(__switch)),
            (true, _) => quote!(Self::#variant(__switch, #value)),
            (false, _) => quote!(Self::#variant(#value)),
        }
    }

    /// Whether `__label` selects this branch.
    fn is_selected(&self, all_labels: &[i64]) -> TokenStream {
        let own = &self.labels;
        let others = all_labels.iter().filter(|label| !own.contains(label));
        if self.takes_rest {
            quote!(![#(#others),*].contains(&__label))
        } else {
            quote!([#(#own),*].contains(&__label))
        }
    }

    fn encode(&self, switch: &Type, all_labels: &[i64], extensibility: &TokenStream) -> TokenStream {
        let (pattern, name) = (self.with(quote!(__value)), self.variant.to_string());
        let prepare = if self.holds_discriminator {
            let is_selected = self.is_selected(all_labels);
            quote! {
                let __label = __dds::derived::Discriminator::label(__switch);
                let true = #is_selected else {
                    return ::core::result::Result::Err(__dds::derived::wrong_discriminator(__label, #name));
                };
            }
        } else {
            let label = self.labels[0];
            quote!(let __switch = &__dds::derived::labelled::<#switch>(#label)?;)
        };
        let member = self.member.iter().map(|member| member.call("encode", quote!(__value, __to, #extensibility)));
        quote! {
            #pattern => {
                #prepare
                __SWITCH.encode::<#switch>(__switch, __to, #extensibility)?;
                #(#member?;)*
            }
        }
    }

    fn decode(&self) -> TokenStream {
        let labels = &self.labels;
        let value = self.member.as_ref().map(|member| member.call("decode", quote!(__from, &__scope)));
        let value = self.with(quote!(#value?));
        if self.takes_rest { quote!(_ => #value,) } else { quote!(#(#labels)|* => #value,) }
    }

    /// The arm of `decode_into` for a value that stays in this branch.
    fn refill(&self, all_labels: &[i64]) -> Option<TokenStream> {
        let (variant, is_selected) = (self.variant, self.is_selected(all_labels));
        let refill = self.member.as_ref()?.call("decode_into", quote!(__value, __from, &__scope));
        Some(if self.holds_discriminator {
            quote!(Self::#variant(__old, __value) if #is_selected => { *__old = __switch; #refill?; })
        } else {
            quote!(Self::#variant(__value) if #is_selected => #refill?,)
        })
    }
}
