use std::collections::HashMap;
use std::ops::Index;
use std::sync::Arc;

use crate::data_type::DataType;
use crate::element::Element;
use crate::error::{ErrorKind, FomError, Result};
use crate::limits::ELEMENTS_MAX;
use crate::merge::Merger;
use crate::module::{Edition, Module};
use crate::parts::*;
use crate::{management, resolve, xml};

/// Entries with dense indexes, found by a key. One that is put again keeps its index.
#[derive(Clone, Debug)]
pub(crate) struct Table<T> {
    pub entries: Vec<T>,
    indexes: HashMap<String, u32>,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { entries: Vec::new(), indexes: HashMap::new() }
    }
}

impl<T> Table<T> {
    pub fn find(&self, key: &str) -> Option<u32> {
        self.indexes.get(key).copied()
    }

    pub fn put(&mut self, key: &str, entry: T) -> u32 {
        let index = *self.indexes.entry(key.into()).or_insert(self.entries.len() as u32);
        match self.entries.get_mut(index as usize) {
            Some(existing) => *existing = entry,
            None => self.entries.push(entry),
        }
        index
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Tables {
    pub object_classes: Table<ObjectClass>,
    /// By [`member_key`].
    pub attributes: Table<Attribute>,
    pub interaction_classes: Table<InteractionClass>,
    /// By [`member_key`].
    pub parameters: Table<Parameter>,
    pub dimensions: Table<Dimension>,
    pub transportations: Table<Transportation>,
    pub update_rates: Table<UpdateRate>,
    pub data_types: Table<DataType>,
    pub switches: Switches,
    pub time_type: Option<TimeType>,
    pub warnings: Vec<String>,
}

pub(crate) fn member_key(class: u32, name: &str) -> String {
    format!("{class} {name}")
}

/// Modules merged with the management model. `model[id]` gives any part; `get` on its slice checks an id from outside.
///
/// The management classes are those of both editions together.
#[derive(Clone, Debug)]
pub struct Model {
    edition: Edition,
    modules: Vec<Module>,
    tree: Arc<Element>,
    merger: Merger,
    tables: Tables,
}

impl Model {
    /// A module may be a management model too, which adds to the standard one.
    pub fn new(modules: &[Module]) -> Result<Self> {
        let edition = modules.iter().map(Module::edition).max().unwrap_or(Edition::Hla4);
        let (tree, mut tables) = (management::model(edition), Tables::default());
        // First, so that the indexes of the management model are the same in every federation.
        resolve::resolve(&tree, &mut tables)?;
        Self { edition, modules: Vec::new(), tree: Arc::new(tree), merger: Merger::default(), tables }.extended(modules)
    }

    /// This model with more modules, as a joining federate brings them. Every index keeps its meaning.
    pub fn extended(&self, modules: &[Module]) -> Result<Self> {
        let mut model = self.clone();
        for module in modules {
            if model.modules.iter().all(|known| known.text() != module.text()) {
                let tree = Arc::make_mut(&mut model.tree);
                model.merger.add(tree, &module.root)?;
                if tree.count() > ELEMENTS_MAX {
                    let cause = format!("with {} the model has over {ELEMENTS_MAX} elements", module.designator());
                    return Err(FomError::new(ErrorKind::Invalid, cause));
                }
                model.modules.push(module.clone());
            }
        }
        if model.modules.len() > self.modules.len() {
            resolve::resolve(&model.tree, &mut model.tables)?;
        }
        Ok(model)
    }

    /// HLA 4 if one of the first modules is. It decides the few management types whose encodings differ.
    pub fn edition(&self) -> Edition {
        self.edition
    }

    /// In the order they came, without repeats.
    pub fn modules(&self) -> &[Module] {
        &self.modules
    }

    /// What is amiss but does no harm, such as a data type that no module defines.
    pub fn warnings(&self) -> impl Iterator<Item = &str> {
        self.merger.warnings.iter().chain(&self.tables.warnings).map(String::as_str)
    }

    /// The whole model as one module, without documentation.
    pub fn to_xml(&self) -> String {
        xml::document(&self.tree, self.edition)
    }

    /// The standard management model alone.
    pub fn management_xml(&self) -> String {
        xml::document(&management::model(self.edition), self.edition)
    }

    pub fn switches(&self) -> Switches {
        self.tables.switches
    }

    /// What the time table suggests, if there is one.
    pub fn time_type(&self) -> Option<TimeType> {
        self.tables.time_type
    }

    pub fn update_rates(&self) -> &[UpdateRate] {
        &self.tables.update_rates.entries
    }

    pub fn update_rate(&self, name: &str) -> Option<f64> {
        self.tables.update_rates.find(name).map(|index| self.update_rates()[index as usize].per_second)
    }

    /// By its full name, with or without the root.
    pub fn object_class(&self, name: &str) -> Option<ObjectClassId> {
        let classes = &self.tables.object_classes;
        classes.find(name).or_else(|| classes.find(&format!("HLAobjectRoot.{name}"))).map(ObjectClassId)
    }

    /// By its full name, with or without the root.
    pub fn interaction_class(&self, name: &str) -> Option<InteractionClassId> {
        self.tables.interaction_class(name)
    }

    /// One that the class declares or inherits.
    pub fn attribute(&self, class: ObjectClassId, name: &str) -> Option<AttributeId> {
        self.object_ancestors(class)
            .find_map(|id| self.tables.attributes.find(&member_key(id.0, name)))
            .map(AttributeId)
    }

    /// One that the class declares or inherits.
    pub fn parameter(&self, class: InteractionClassId, name: &str) -> Option<ParameterId> {
        let find = |id: InteractionClassId| self.tables.parameters.find(&member_key(id.0, name));
        self.interaction_ancestors(class).find_map(find).map(ParameterId)
    }

    pub fn dimension(&self, name: &str) -> Option<DimensionId> {
        self.tables.dimensions.find(name).map(DimensionId)
    }

    pub fn transportation(&self, name: &str) -> Option<TransportationId> {
        self.tables.transportations.find(name).map(TransportationId)
    }

    pub fn data_type(&self, name: &str) -> Option<DataTypeId> {
        self.tables.data_types.find(name).map(DataTypeId)
    }

    /// The class itself, then its parent, up to the root.
    pub fn object_ancestors(&self, class: ObjectClassId) -> impl Iterator<Item = ObjectClassId> {
        std::iter::successors(Some(class), |class| self[*class].parent)
    }

    /// The class itself, then its parent, up to the root.
    pub fn interaction_ancestors(&self, class: InteractionClassId) -> impl Iterator<Item = InteractionClassId> {
        std::iter::successors(Some(class), |class| self[*class].parent)
    }

    pub fn has_attribute(&self, class: ObjectClassId, attribute: AttributeId) -> bool {
        self[class].attributes.binary_search(&attribute).is_ok()
    }

    pub fn has_parameter(&self, class: InteractionClassId, parameter: ParameterId) -> bool {
        self[class].parameters.binary_search(&parameter).is_ok()
    }

    /// Whether a region for this attribute of this class may have the dimension, by the rule of either edition.
    pub fn is_available(&self, class: ObjectClassId, attribute: AttributeId, dimension: DimensionId) -> bool {
        self[attribute].dimensions.contains(&dimension) || self[class].class_dimensions.contains(&dimension)
    }
}

impl Tables {
    pub fn interaction_class(&self, name: &str) -> Option<InteractionClassId> {
        let classes = &self.interaction_classes;
        classes.find(name).or_else(|| classes.find(&format!("HLAinteractionRoot.{name}"))).map(InteractionClassId)
    }
}

macro_rules! tables {
    ($($table:ident: $id:ident => $part:ident),*) => {$(
        impl Model {
            /// Indexed by id.
            pub fn $table(&self) -> &[$part] {
                &self.tables.$table.entries
            }
        }

        impl Index<$id> for Model {
            type Output = $part;

            fn index(&self, id: $id) -> &$part {
                &self.$table()[id.index()]
            }
        }
    )*};
}

tables!(
    object_classes: ObjectClassId => ObjectClass,
    attributes: AttributeId => Attribute,
    interaction_classes: InteractionClassId => InteractionClass,
    parameters: ParameterId => Parameter,
    dimensions: DimensionId => Dimension,
    transportations: TransportationId => Transportation,
    data_types: DataTypeId => DataType
);
