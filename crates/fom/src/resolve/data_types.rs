//! The tables of data types. What cannot be understood becomes opaque, with a warning.

use std::collections::HashMap;

use crate::data_type::*;
use crate::element::Element;
use crate::error::{ErrorKind, FomError, Result, printable};
use crate::limits::{DEPTH_MAX, INHERITED_MAX};
use crate::model::Tables;
use crate::parts::DataTypeId;

/// Why a type is opaque.
type Understood<T> = std::result::Result<T, String>;

pub fn resolve(groups: &[Element], tables: &mut Tables) -> Result<()> {
    let mut entries: Vec<_> = groups.iter().flat_map(|group| &group.children).collect();
    let mut defined = HashMap::new();
    for entry in &entries {
        let name = entry.name();
        if let Some(first) = defined.insert(name, *entry) {
            let (Element { tag, place, .. }, other) = (first, &entry.tag);
            let cause = format!(
                "conflicting definitions of data type {name}: {place} has {tag}, but {} has {other}",
                entry.place
            );
            return Err(FomError::new(ErrorKind::Inconsistent, cause));
        }
        tables.data_types.put(name, DataType { name: name.into(), kind: DataKind::Opaque });
    }
    // Alternatives name the enumerators of their discriminant.
    entries.sort_by_key(|entry| entry.tag == "variantRecordData");
    let mut labels_left = INHERITED_MAX;
    for entry in entries {
        let name = entry.name();
        match kind(entry, tables, &mut labels_left) {
            Ok(kind) => _ = tables.data_types.put(name, DataType { name: name.into(), kind }),
            Err(cause) => {
                tables.warnings.push(printable(&format!("{}: {name} {cause}, so its values are bytes", entry.place)));
            }
        }
    }
    Ok(())
}

/// The type that an element names. A later module may define it yet.
pub fn reference(name: &Element, tables: &mut Tables) -> DataTypeId {
    DataTypeId(tables.data_types.find(&name.text).unwrap_or_else(|| {
        let Element { place, text, .. } = name;
        tables.warnings.push(printable(&format!("{place}: no module defines {text}, so its values are bytes")));
        tables.data_types.put(text, DataType { name: text.clone(), kind: DataKind::Opaque })
    }))
}

/// The representation below any simple types.
pub fn basic(mut id: DataTypeId, tables: &Tables) -> Option<Basic> {
    for _ in 0..DEPTH_MAX {
        match tables.kind(id) {
            DataKind::Basic(basic) => return Some(*basic),
            DataKind::Alias(target) => id = *target,
            _ => break,
        }
    }
    None
}

fn kind(entry: &Element, tables: &mut Tables, labels_left: &mut usize) -> Understood<DataKind> {
    Ok(match entry.tag.as_str() {
        "basicData" => DataKind::Basic(representation(entry)?),
        "simpleData" | "referenceDataType" => DataKind::Alias(part(entry, "representation", tables)?),
        "enumeratedData" => DataKind::Enumerated {
            representation: part(entry, "representation", tables)?,
            enumerators: entry.all("enumerator").map(enumerator).collect::<Understood<_>>()?,
        },
        "arrayData" => DataKind::Array { element: part(entry, "dataType", tables)?, encoding: array_encoding(entry)? },
        "fixedRecordData" => {
            encoding(entry, &[("FixedRecord", ())])?;
            DataKind::Record(entry.all("field").map(|member| field(member, tables)).collect::<Understood<_>>()?)
        }
        "variantRecordData" => DataKind::Variant(variant(entry, tables, labels_left)?),
        other => return Err(format!("is of the unknown kind {other}")),
    })
}

fn part(entry: &Element, tag: &str, tables: &mut Tables) -> Understood<DataTypeId> {
    entry.given(tag).map(|name| reference(name, tables)).ok_or_else(|| format!("lacks a {tag}"))
}

fn field(member: &Element, tables: &mut Tables) -> Understood<Field> {
    Ok(Field { name: member.name().into(), data_type: part(member, "dataType", tables)? })
}

/// A representation is defined in prose, so its name and description are all there is to go by.
fn representation(entry: &Element) -> Understood<Basic> {
    let size_bytes = match entry.value("size") {
        "8" => 1,
        "16" => 2,
        "32" => 4,
        "64" => 8,
        other => return Err(format!("has {other:?} bits")),
    };
    let name = entry.name().to_lowercase();
    let prose = format!("{name} {} {}", entry.value("interpretation"), entry.value("encoding")).to_lowercase();
    let number = |text: &str| {
        let has = |words: &[&str]| words.iter().any(|word| text.contains(word));
        match () {
            () if has(&["float", "double", "precision"]) && size_bytes >= 4 => Some(Number::Float),
            () if has(&["unsigned", "uint", "[0"]) => Some(Number::Unsigned),
            () if has(&["octet"]) && size_bytes <= 2 => Some(Number::Bits),
            () if has(&["signed", "[-"]) => Some(Number::Signed),
            () => None,
        }
    };
    let by_default = if prose.contains("int") { Number::Signed } else { Number::Unsigned };
    let number = if name.starts_with("hla") { number(&name) } else { number(&prose) }.unwrap_or(by_default);
    Ok(Basic { number, size_bytes, is_big_endian: !entry.value("endian").eq_ignore_ascii_case("Little") })
}

fn enumerator(entry: &Element) -> Understood<Enumerator> {
    let text = entry.value("value");
    let value = match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok().map(|bits| bits as i64),
        None => text.parse().ok().or_else(|| text.parse::<u64>().ok().map(|bits| bits as i64)),
    };
    Ok(Enumerator { name: entry.name().into(), value: value.ok_or_else(|| format!("has the value {text:?}"))? })
}

/// Drafts of RPR name the same encodings without a prefix. The first of `known` is the default.
fn encoding<T: Clone>(entry: &Element, known: &[(&str, T)]) -> Understood<T> {
    let name = entry.value("encoding");
    let bare = name.trim_start_matches("HLA").trim_start_matches("RPR");
    let found = known.iter().find(|(word, _)| bare.is_empty() || word.eq_ignore_ascii_case(bare));
    found.map(|(_, meaning)| meaning.clone()).ok_or_else(|| format!("has the unknown encoding {name:?}"))
}

fn array_encoding(entry: &Element) -> Understood<ArrayEncoding> {
    use ArrayEncoding::*;
    let sizes: Option<Vec<u32>> = entry.value("cardinality").split(',').map(|size| size.trim().parse().ok()).collect();
    let fixed = sizes.map_or(Variable, Fixed);
    let is_unsized = fixed == Variable;
    let known = [
        ("FixedArray", fixed),
        ("VariableArray", Variable),
        ("LengthlessArray", Lengthless),
        ("LengthlessVarArray", Lengthless),
        ("NullTerminatedArray", NullTerminated),
        ("PaddingTo32Array", PaddingTo(4)),
        ("PaddingTo64Array", PaddingTo(8)),
    ];
    match is_unsized && entry.value("encoding") == "HLAfixedArray" {
        true => Err("is a fixed array without a fixed cardinality".into()),
        false => encoding(entry, &known),
    }
}

fn variant(entry: &Element, tables: &mut Tables, labels_left: &mut usize) -> Understood<Variant> {
    use VariantEncoding::*;
    let known =
        [("VariantRecord", Plain), ("ExtendableVariantRecord", Extendable), ("ExtendedVariantRecord", Extended)];
    let encoding = encoding(entry, &known)?;
    let discriminant = Field { name: entry.value("discriminant").into(), data_type: part(entry, "dataType", tables)? };
    let mut alternatives = Vec::new();
    for member in entry.all("alternative") {
        let field = field(member, tables).ok();
        let DataKind::Enumerated { enumerators, .. } = tables.kind(discriminant.data_type) else {
            return Err("has a discriminant that is not enumerated".into());
        };
        let mut alternative = Alternative { values: Vec::new(), is_default: false, field };
        for label in member.all("enumerator").flat_map(|labels| labels.text.split(',')).map(str::trim) {
            *labels_left = labels_left.checked_sub(enumerators.len()).ok_or("has too many alternatives")?;
            let position = |name: &str| {
                let position = enumerators.iter().position(|enumerator| enumerator.name == name.trim());
                position.ok_or_else(|| format!("names the unknown enumerator {name}"))
            };
            // "[A..D]" is the enumerators from A to D, in the order of their table.
            let (first, last) = label.trim_matches(['[', ']']).split_once("..").unwrap_or((label, label));
            match label {
                "HLAother" => alternative.is_default = true,
                _ => {
                    let range = enumerators.get(position(first)?..=position(last)?).unwrap_or_default();
                    alternative.values.extend(range.iter().map(|enumerator| enumerator.value));
                }
            }
        }
        alternatives.push(alternative);
    }
    Ok(Variant { discriminant, alternatives, encoding })
}
