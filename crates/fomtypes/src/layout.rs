//! Works out the shape and the DDS type of each data type. One without a shape travels as its bytes.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use trunkline_fom::{self as fom, ArrayEncoding, Basic, DataKind, DataTypeId, Model, Number, VariantEncoding};
use trunkline_types::{Case, Enum, Enumerator, Extensibility, Kind, Member, Primitive, Struct, Type, TypeSet, Union};

use crate::names::Scope;
use crate::shape::{Form, Scalar, Shape, Variant, View, element_count};

/// Data types inside each other. Published models stay below ten.
const NESTING_MAX: usize = 48;
const FIXED_ELEMENTS_MAX: usize = 1 << 24;

/// Cyclone DDS 0.10 refuses a final type within another if it has an enumeration, which it hashes in its own way.
const INNER: Extensibility = Extensibility::Appendable;

pub struct Layout<'a> {
    model: &'a Model,
    pub set: TypeSet,
    names: Vec<String>,
    shapes: HashMap<DataTypeId, Option<Arc<Shape>>>,
    /// Of each shape, counting itself.
    heights: HashMap<DataTypeId, usize>,
    /// For each type that is being worked out, its tallest part so far.
    open: Vec<usize>,
}

impl<'a> Layout<'a> {
    pub fn new(model: &'a Model, set: TypeSet) -> Self {
        let by_name: BTreeMap<_, _> = model.data_types().iter().map(|data_type| &data_type.name).zip(0..).collect();
        let (mut scope, mut names) = (Scope::new(&["types", "Value"]), vec![String::new(); by_name.len()]);
        by_name.into_iter().for_each(|(name, index)| names[index] = scope.name(name));
        Self { model, set, names, shapes: HashMap::new(), heights: HashMap::new(), open: Vec::new() }
    }

    pub fn shape(&mut self, id: DataTypeId) -> Option<Arc<Shape>> {
        if !self.shapes.contains_key(&id) && self.open.len() < NESTING_MAX {
            // A type that contains itself finds this. Cyclone DDS would refuse it anyway.
            self.shapes.insert(id, None);
            self.open.push(0);
            let shape = self.work_out(id).map(Arc::new);
            let height = self.open.pop().unwrap_or_default() + 1;
            self.heights.insert(id, height);
            self.shapes.insert(id, shape.filter(|_| height <= NESTING_MAX));
        }
        if let (Some(tallest), Some(height)) = (self.open.last_mut(), self.heights.get(&id)) {
            *tallest = (*tallest).max(*height);
        }
        self.shapes.get(&id)?.clone()
    }

    pub fn define(&mut self, name: String, kind: Kind) -> Type {
        let id = self.set.declare(name);
        self.set.define(id, kind);
        Type::Named(id)
    }

    fn define_as(&mut self, id: DataTypeId, kind: Kind) -> Option<Type> {
        Some(self.define(format!("hla::types::{}", self.names[id.index()]), kind))
    }

    fn work_out(&mut self, id: DataTypeId) -> Option<Shape> {
        match &self.model[id].kind {
            DataKind::Opaque => None,
            DataKind::Basic(basic) => Some(scalar(*basic, View::Number, Type::Primitive(primitive(*basic)))),
            DataKind::Alias(target) => {
                let target = self.shape(*target)?;
                let is_character = self.model[id].name == "HLAASCIIchar";
                let ty = if is_character { Some(Type::Primitive(Primitive::Char8)) } else { target.ty.clone() };
                Some(Shape { form: target.form.clone(), ty, ..*target })
            }
            DataKind::Enumerated { representation, enumerators } => self.enumeration(id, *representation, enumerators),
            DataKind::Array { element, encoding } => self.array(id, *element, encoding.clone()),
            DataKind::Record(fields) => self.record(id, fields),
            DataKind::Variant(variant) => self.variant(id, variant),
        }
    }

    fn enumeration(&mut self, id: DataTypeId, representation: DataTypeId, all: &[fom::Enumerator]) -> Option<Shape> {
        let Form::Scalar(Scalar { basic, .. }) = self.shape(representation)?.form else { return None };
        let mut all: Vec<_> = all.iter().map(|enumerator| (enumerator.value, &*enumerator.name)).collect();
        all.sort();
        all.dedup_by_key(|(value, _)| *value);
        let is_called = |name: &str, word| name.trim_start_matches("HLA").eq_ignore_ascii_case(word);
        let limit = if basic.size_bytes < 4 { 1 << (8 * basic.size_bytes) } else { 1 << 31 };
        // DDS enumerations cannot be empty, and implementations differ about values outside 31 bits.
        if basic.number == Number::Float || all.is_empty() || all.iter().any(|(value, _)| !(0..limit).contains(value)) {
            return Some(scalar(basic, View::Number, Type::Primitive(primitive(basic))));
        }
        if matches!(all[..], [(0, no), (1, yes)] if is_called(no, "false") && is_called(yes, "true")) {
            return Some(scalar(basic, View::Boolean, Type::Primitive(Primitive::Boolean)));
        }
        // IDL puts enumerators beside their type, so each type has a module to itself.
        let module = self.names[id.index()].clone();
        let mut scope = Scope::new(&[&module, "Value"]);
        let literal = |(value, name): &(i64, &str)| Enumerator::new(scope.name(name), *value as i32);
        let kind = Enum::new(all.iter().map(literal).collect());
        let ty = self.define(format!("hla::types::{module}::Value"), Kind::Enum(kind));
        Some(scalar(basic, View::Enumeration(Arc::new((module, all.iter().map(|(value, _)| *value).collect()))), ty))
    }

    fn array(&mut self, id: DataTypeId, element_id: DataTypeId, encoding: ArrayEncoding) -> Option<Shape> {
        let unseen = |form| Some(Shape { form, ty: None, boundary: 1, is_greedy: false });
        match &encoding {
            ArrayEncoding::PaddingTo(bytes) => return unseen(Form::Padding((*bytes).into())),
            ArrayEncoding::Fixed(sizes) if element_count(sizes) == 0 => return unseen(Form::Padding(1)),
            ArrayEncoding::Fixed(sizes) if element_count(sizes) > FIXED_ELEMENTS_MAX => return None,
            _ => {}
        }
        let element = self.shape(element_id).filter(|element| !element.is_greedy)?;
        let boundary = element.boundary.max(if encoding == ArrayEncoding::Variable { 4 } else { 1 });
        let is_greedy = encoding == ArrayEncoding::Lengthless;
        let is_character = ["HLAASCIIchar", "HLAunicodeChar"].contains(&&*self.model[element_id].name);
        if is_character || encoding == ArrayEncoding::NullTerminated {
            let Form::Scalar(Scalar { basic: unit @ Basic { size_bytes: ..=2, .. }, .. }) = element.form else {
                return None;
            };
            let ty = Some(Type::String { bound: None });
            return Some(Shape { form: Form::Text { unit, encoding }, ty, boundary, is_greedy });
        }
        let element_type = Box::new(element.ty.clone()?);
        let collection = match &encoding {
            ArrayEncoding::Fixed(sizes) => Type::Array { element: element_type, dimensions: sizes.clone() },
            _ => Type::Sequence { element: element_type, bound: None },
        };
        let ty = self.define_as(id, Kind::Alias(collection));
        Some(Shape { form: Form::Array { element, encoding }, ty, boundary, is_greedy })
    }

    fn record(&mut self, id: DataTypeId, fields: &[fom::Field]) -> Option<Shape> {
        let shapes: Vec<_> = fields.iter().map(|field| self.shape(field.data_type)).collect::<Option<_>>()?;
        if shapes.iter().rev().skip(1).any(|shape| shape.is_greedy) {
            return None;
        }
        let (mut scope, mut members) = (Scope::new(&[&self.names[id.index()]]), Vec::new());
        for (field, shape) in fields.iter().zip(&shapes) {
            let id = members.len() as u32;
            members.extend(shape.ty.clone().map(|ty| Member::new(scope.name(&field.name), id, ty)));
        }
        let boundary = shapes.iter().map(|shape| shape.boundary).max().unwrap_or(1);
        let is_greedy = shapes.last().is_some_and(|last| last.is_greedy);
        if members.is_empty() {
            let padding = |shape: &Arc<Shape>| if let Form::Padding(bytes) = shape.form { bytes } else { 1 };
            let form = Form::Padding(shapes.iter().map(padding).max().unwrap_or(1));
            return Some(Shape { form, ty: None, boundary, is_greedy });
        }
        let ty = self.define_as(id, Kind::Struct(Struct::new(members).with_extensibility(INNER).with_nested(true)));
        Some(Shape { form: Form::Record(shapes), ty, boundary, is_greedy })
    }

    fn variant(&mut self, id: DataTypeId, variant: &fom::Variant) -> Option<Shape> {
        let selector = self.shape(variant.discriminant.data_type)?;
        let Form::Scalar(discriminant) = selector.form.clone() else { return None };
        let DataKind::Enumerated { enumerators, .. } = &self.model[variant.discriminant.data_type].kind else {
            return None;
        };
        // HLAother becomes a list of labels, since IDL has no cases without a member to set against a default.
        let other = variant.alternatives.iter().position(|alternative| alternative.is_default);
        let mut chosen: BTreeMap<_, _> = enumerators.iter().filter_map(|one| Some((one.value, other?))).collect();
        for (index, alternative) in variant.alternatives.iter().enumerate() {
            chosen.extend(alternative.values.iter().map(|value| (*value, index)));
        }
        let mut labels = vec![Vec::new(); variant.alternatives.len()];
        chosen.into_iter().for_each(|(value, index)| labels[index].push(value));
        let mut alternatives: Vec<_> = labels.into_iter().zip(&variant.alternatives).collect();
        alternatives.sort_by_key(|(labels, _)| labels.first().copied());
        let (mut scope, mut members, mut cases) = (Scope::new(&[&self.names[id.index()]]), Vec::new(), HashMap::new());
        let (mut widest, mut is_greedy) = (1, false);
        for (labels, alternative) in alternatives {
            let Some(field) = &alternative.field else { continue };
            let shape = self.shape(field.data_type)?;
            (widest, is_greedy) = (widest.max(shape.boundary), is_greedy || shape.is_greedy);
            cases.extend(labels.iter().map(|value| (discriminant.bits(*value), shape.clone())));
            if labels.iter().any(|label| i32::try_from(*label).is_err()) {
                return None;
            }
            if let Some(ty) = shape.ty.clone().filter(|_| !labels.is_empty()) {
                let member = Member::new(scope.name(&field.name), members.len() as u32, ty);
                members.push(Case::new(labels, member));
            }
        }
        let (inner, outer) = match variant.encoding {
            VariantEncoding::Plain => (widest, widest),
            VariantEncoding::Extendable => (8, 8),
            VariantEncoding::Extended => (1, widest.max(4)),
        };
        let union = Union::new(selector.ty.clone()?, members).with_extensibility(INNER).with_nested(true);
        let is_union = !union.cases.is_empty();
        Some(Shape {
            ty: if is_union { self.define_as(id, Kind::Union(union)) } else { selector.ty.clone() },
            boundary: outer.max(selector.boundary),
            is_greedy: is_greedy && variant.encoding == VariantEncoding::Plain,
            form: Form::Variant(Arc::new(Variant {
                discriminant,
                cases,
                encoding: variant.encoding,
                boundary: inner,
                is_union,
            })),
        })
    }
}

fn scalar(basic: Basic, view: View, ty: Type) -> Shape {
    Shape {
        form: Form::Scalar(Scalar { basic, view }),
        ty: Some(ty),
        boundary: basic.size_bytes.into(),
        is_greedy: false,
    }
}

fn primitive(basic: Basic) -> Primitive {
    match (basic.number, basic.size_bytes) {
        (Number::Float, 4) => Primitive::Float32,
        (Number::Float, _) => Primitive::Float64,
        (Number::Signed, 1) => Primitive::Int8,
        (Number::Signed, 2) => Primitive::Int16,
        (Number::Signed, 4) => Primitive::Int32,
        (Number::Signed, _) => Primitive::Int64,
        (_, 1) => Primitive::Byte,
        (_, 2) => Primitive::UInt16,
        (_, 4) => Primitive::UInt32,
        _ => Primitive::UInt64,
    }
}
