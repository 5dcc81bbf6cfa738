//! Enums, bitmasks and bitsets in Rust.

use trunkline_types::{Bitmask, Bitset, Enum, Kind, TypeId};

use super::names::{Namespace, ascii};
use super::{Attribute, Generator, Subject, block};
use crate::parse::default_holder;

const TRAITS: &str = "Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash";

fn unsigned(bits: u16) -> String {
    format!("u{}", bits.max(8).next_power_of_two())
}

impl Generator<'_> {
    pub(super) fn enumeration(&self, subject: &Subject<'_>, enumeration: &Enum) -> String {
        let mut attribute = self.attribute(subject, Some(enumeration.extensibility));
        if enumeration.bit_bound != 32 {
            attribute.value("bit_bound", enumeration.bit_bound);
        }
        let mut names = Namespace::default();
        let variants = enumeration.literals.iter().map(|literal| {
            let (name, mut attribute) = (names.take(&literal.name), Attribute::default());
            attribute.rename(&literal.name, &name);
            attribute.flag("default_literal", literal.is_default);
            format!("{}{name} = {},", attribute.line(), literal.value)
        });
        format!("{}#[repr(i32)]\npub enum {} {}", self.derive(TRAITS, &attribute), subject.name, block(variants))
    }

    pub(super) fn variant(&self, id: TypeId, value: i32) -> String {
        let Kind::Enum(enumeration) = &self.set.get(id).kind else { return String::new() };
        let mut names = Namespace::default();
        let mut variants = enumeration.literals.iter().map(|literal| (names.take(&literal.name), literal.value));
        variants.find(|variant| variant.1 == value).unwrap_or_default().0
    }

    pub(super) fn bitmask(&self, subject: &Subject<'_>, mask: &Bitmask) -> Vec<String> {
        let flags: Vec<String> =
            mask.flags.iter().map(|flag| format!("{} = {}", ascii(&flag.name), flag.position)).collect();
        let mut attribute = self.attribute(subject, Some(mask.extensibility));
        attribute.0.push(format!("bitmask, bit_bound = {}, flags({})", mask.bit_bound, flags.join(", ")));
        let mut names = Namespace::default();
        let constant = |flag: &trunkline_types::Flag| {
            format!("pub const {}: Self = Self(1 << {});", names.take(&flag.name), flag.position)
        };
        let mut members: Vec<String> = mask.flags.iter().map(constant).collect();
        let test = block(["self.0 & flags.0 == flags.0".into()]);
        members.push(format!("\npub const fn {}(self, flags: Self) -> bool {test}", names.take("contains")));
        let union = format!(
            "type Output = Self;\n\nfn bitor(self, other: Self) -> Self {}",
            block(["Self(self.0 | other.0)".into()])
        );
        vec![
            format!(
                "{}pub struct {}(pub {});",
                self.derive(TRAITS, &attribute),
                subject.name,
                unsigned(mask.bit_bound)
            ),
            format!("impl {} {}", subject.name, block(members)),
            format!("impl ::core::ops::BitOr for {} {}", subject.name, block([union])),
        ]
    }

    pub(super) fn bitset(&self, subject: &Subject<'_>, bitset: &Bitset) -> Vec<String> {
        let storage = unsigned(bitset.fields.last().map_or(0, |last| last.position + u16::from(last.bits)));
        let (mut fields, mut holders, mut methods) = (Vec::new(), Vec::new(), Vec::new());
        let (mut names, mut end) = (Namespace::default(), 0);
        for field in &bitset.fields {
            fields.extend((field.position > end).then(|| format!("_ = {}", field.position - end)));
            end = field.position + u16::from(field.bits);
            if field.name.is_empty() {
                fields.push(format!("_ = {}", field.bits));
                continue;
            }
            fields.push(format!("{} = {}", ascii(&field.name), field.bits));
            if field.holder != default_holder(field.bits) {
                holders.push(format!("{} = \"{:?}\"", ascii(&field.name), field.holder));
            }
            let (position, ones) = (field.position, u64::MAX >> (64 - field.bits));
            let get = block([format!("self.0 >> {position} & {ones:#x}")]);
            let set =
                block([format!("self.0 = self.0 & !({ones:#x} << {position}) | (bits & {ones:#x}) << {position};")]);
            methods.push(format!("pub const fn {}(self) -> {storage} {get}", names.take(&field.name)));
            methods.push(format!(
                "pub const fn {}(&mut self, bits: {storage}) {set}",
                names.take(&format!("set_{}", field.name))
            ));
        }
        let mut attribute = self.attribute(subject, None);
        attribute.0.push(format!("bitset, fields({})", fields.join(", ")));
        attribute.flag(&format!("holders({})", holders.join(", ")), !holders.is_empty());
        vec![
            format!("{}pub struct {}(pub {storage});", self.derive(TRAITS, &attribute), subject.name),
            format!("impl {} {}", subject.name, block([methods.join("\n\n")])),
        ]
    }
}
