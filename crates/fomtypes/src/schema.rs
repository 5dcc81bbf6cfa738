//! The topics of a model, with their types.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::Arc;

use trunkline_fom::{AttributeId, DataTypeId, DimensionId, InteractionClassId, Model};
use trunkline_idl::{Loader, all_to_idl};
use trunkline_types::{DynamicType, Extensibility, Kind, Member, Primitive, Struct, Type, TypeId, TypeSet};

use crate::layout::Layout;
use crate::names::{Scope, segment};
use crate::shape::Shape;

/// The paths and types of the topics that every federation has.
pub const FEDERATION_TOPICS: [(&str, &str); 5] = [
    ("instances", "hla::ObjectInstance"),
    ("regions", "hla::Region"),
    ("sync_points", "hla::SyncPoint"),
    ("saves", "hla::Save"),
    ("time", "hla::LogicalTime"),
];

/// What [`crate::Sample`] has besides values, in the order of the members.
const FACTS: [&str; 6] = ["hla_class", "hla_federate", "hla_target", "hla_time", "hla_tag", "hla_region"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    Attribute(AttributeId),
    Interaction(InteractionClassId),
}

pub struct TopicType {
    pub subject: Subject,
    /// For [`crate::topic_name`].
    pub path: String,
    pub type_id: TypeId,
    /// The attribute, or the parameters, by the number of their id. One without a shape is its bytes.
    pub(crate) values: Vec<(u32, Option<Arc<Shape>>)>,
    /// The members of `hla_region`, with their upper bounds.
    pub(crate) dimensions: Vec<(DimensionId, u32)>,
}

/// A topic for each attribute and each interaction class, but for those of management.
pub struct Schema {
    set: Arc<TypeSet>,
    pub topics: Vec<TopicType>,
    /// What `hla_region` calls each dimension, by its id.
    pub dimension_names: Vec<String>,
}

struct Builder<'a> {
    model: &'a Model,
    layout: Layout<'a>,
    dimension_names: Vec<String>,
    type_names: Scope,
}

impl Schema {
    pub fn new(model: &Model) -> Self {
        let common = Loader::new().parse("federation.idl", include_str!("federation.idl")).expect("our own IDL");
        let layout = Layout::new(model, TypeSet::clone(common.find("hla::LogicalTime").expect("in our own IDL").set()));
        let (mut scope, mut dimension_names) = (Scope::new(&[]), vec![String::new(); model.dimensions().len()]);
        let by_name: BTreeMap<_, _> = model.dimensions().iter().map(|dimension| &dimension.name).zip(0..).collect();
        by_name.into_iter().for_each(|(name, index)| dimension_names[index] = scope.name(name));
        let type_names = Scope::new(&["objects", "interactions", "regions"]);
        let mut builder = Builder { model, layout, dimension_names, type_names };
        let topics = subjects(model).into_iter().map(|(names, subject)| builder.topic(&names, subject)).collect();
        Self { set: Arc::new(builder.layout.set), topics, dimension_names: builder.dimension_names }
    }

    pub fn ty(&self, topic: &TopicType) -> DynamicType {
        DynamicType::new(self.set.clone(), topic.type_id)
    }

    /// The type of each of [`FEDERATION_TOPICS`].
    pub fn federation_types(&self) -> [DynamicType; 5] {
        FEDERATION_TOPICS
            .map(|(_, name)| DynamicType::new(self.set.clone(), self.set.find(name).expect("in our own IDL")))
    }

    /// Every type, after a list of the topics.
    pub fn to_idl(&self) -> String {
        let common = FEDERATION_TOPICS.iter().zip(self.federation_types()).map(|((path, _), ty)| (*path, ty.root()));
        let topics: Vec<_> = common.chain(self.topics.iter().map(|topic| (&*topic.path, topic.type_id))).collect();
        let mut text = "// The topics of a federation, each after hla/FEDERATION/, and their types:\n".to_owned();
        for (path, id) in &topics {
            let _ = writeln!(text, "//   {path}  {}", self.set.get(*id).name);
        }
        text + "\n" + &all_to_idl(&self.set, &Vec::from_iter(topics.iter().map(|(_, id)| *id)))
    }
}

/// By the parts of their names, so that the order of modules makes no difference.
fn subjects(model: &Model) -> BTreeMap<Vec<&str>, Subject> {
    let mut subjects = BTreeMap::new();
    let below_root = |name| str::split(name, '.').skip(usize::from(str::contains(name, '.')));
    for (attribute, id) in model.attributes().iter().zip((0..).map(AttributeId)) {
        let class = &model[attribute.class];
        if !class.is_management && id != AttributeId::PRIVILEGE_TO_DELETE {
            let names = ["objects"].into_iter().chain(below_root(&class.name)).chain([&*attribute.name]);
            subjects.insert(names.collect(), Subject::Attribute(id));
        }
    }
    for (class, id) in model.interaction_classes().iter().zip((0..).map(InteractionClassId)) {
        if !class.is_management && class.parent.is_some() {
            subjects.insert(
                ["interactions"].into_iter().chain(below_root(&class.name)).collect(),
                Subject::Interaction(id),
            );
        }
    }
    subjects
}

impl Builder<'_> {
    fn topic(&mut self, names: &[&str], subject: Subject) -> TopicType {
        let (model, name) = (self.model, self.type_names.name(&names[1..].join("_")));
        let octets = || Type::Sequence { element: Box::new(Type::Primitive(Primitive::Byte)), bound: None };
        let text = || Type::String { bound: None };
        let mut members = Vec::new();
        let mut add = |name: &str, ty, key, optional| {
            members.push(Member::new(name, members.len() as u32, ty).with_key(key).with_optional(optional));
        };
        let mut scope = Scope::new(&[&FACTS[..], &[&name]].concat());
        let mut values = Vec::new();
        let mut value = |id: u32, data_type: Option<DataTypeId>| {
            let shape = data_type.and_then(|data_type| self.layout.shape(data_type));
            // A parameter of no size still says something by being there.
            let shape = shape.filter(|shape| shape.ty.is_some());
            values.push((id, shape.clone()));
            shape.and_then(|shape| shape.ty.clone()).unwrap_or_else(octets)
        };
        let mut dimensions = match subject {
            Subject::Attribute(id) => {
                add(&scope.name("instance"), text(), true, false);
                add(&scope.name("value"), value(id.0, model[id].data_type), false, false);
                attribute_dimensions(model, id)
            }
            Subject::Interaction(id) => {
                let mut parameters = model[id].parameters.clone();
                parameters.sort_by_key(|id| (model[model[*id].class].name.len(), &model[*id].name));
                for id in parameters {
                    add(&scope.name(&model[id].name), value(id.0, model[id].data_type), false, true);
                }
                model[id].dimensions.clone()
            }
        };
        dimensions.sort_by_key(|id| &model[*id].name);
        dimensions.dedup();
        let facts = [text(), text(), text(), Type::Primitive(Primitive::Float64), octets()];
        let is_attribute = matches!(subject, Subject::Attribute(_));
        for (fact, ty) in FACTS.into_iter().zip(facts.into_iter().chain(self.region(&name, &dimensions))) {
            if !(is_attribute && fact == "hla_target") {
                add(fact, ty, false, true);
            }
        }
        let type_id = self.layout.set.declare(format!("hla::{}::{name}", names[0]));
        self.layout
            .set
            .define(type_id, Kind::Struct(Struct::new(members).with_extensibility(Extensibility::Appendable)));
        let bounded = |id: DimensionId| (id, model[id].upper_bound.try_into().unwrap_or(u32::MAX));
        let path = names.iter().map(|name| segment(name)).collect::<Vec<_>>().join("/");
        TopicType { subject, path, type_id, values, dimensions: dimensions.into_iter().map(bounded).collect() }
    }

    fn region(&mut self, topic_type: &str, dimensions: &[DimensionId]) -> Option<Type> {
        let range = Type::Named(self.layout.set.find("hla::Range").filter(|_| !dimensions.is_empty())?);
        let member =
            |(id, number): (&DimensionId, u32)| Member::new(&self.dimension_names[id.index()], number, range.clone());
        let members = dimensions.iter().zip(0..).map(member).collect();
        let kind = Kind::Struct(Struct::new(members).with_nested(true));
        Some(self.layout.define(format!("hla::regions::{topic_type}_Region"), kind))
    }
}

/// In HLA 4, a subclass can add dimensions to the attributes that it inherits.
fn attribute_dimensions(model: &Model, attribute: AttributeId) -> Vec<DimensionId> {
    let (mut dimensions, mut classes) = (model[attribute].dimensions.clone(), vec![model[attribute].class]);
    while let Some(class) = classes.pop() {
        dimensions.extend(&model[class].class_dimensions);
        classes.extend(model[class].children.iter().filter(|child| !model[**child].is_management));
    }
    dimensions
}
