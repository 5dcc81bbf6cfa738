//! A federation's object model, in terms of handles. A handle is the model's index plus one.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use trunkline_fedpro::*;
use trunkline_fom::{self as fom, ErrorKind, FomError, Model, Module};

use crate::limits::{ATTRIBUTES_MAX, MODULES_MAX};
use crate::wire::Blob;
use crate::{Range, Result, exception, require};

pub(crate) const PRIVILEGE_TO_DELETE: AttributeHandle = AttributeHandle(fom::AttributeId::PRIVILEGE_TO_DELETE.0 + 1);
pub(crate) const RELIABLE: TransportationTypeHandle = TransportationTypeHandle(fom::TransportationId::RELIABLE.0 + 1);
pub(crate) const DEFAULT_RATE: &str = "HLAdefault";
pub(crate) const STANDARD_MIM: &str = "HLAstandardMIM";

/// A handle, and the model's index for the same thing.
pub(crate) trait Handle: Copy {
    type Id;
    fn id(self) -> Self::Id;
    fn of(id: Self::Id) -> Self;
}

macro_rules! handles {
    ($($handle:ident $id:ident),*) => {$(
        impl Handle for $handle {
            type Id = fom::$id;

            fn id(self) -> fom::$id {
                fom::$id(self.0.wrapping_sub(1))
            }

            fn of(id: fom::$id) -> Self {
                Self(id.0 + 1)
            }
        }
    )*};
}

handles!(
    ObjectClassHandle ObjectClassId, AttributeHandle AttributeId, InteractionClassHandle InteractionClassId,
    ParameterHandle ParameterId, DimensionHandle DimensionId, TransportationTypeHandle TransportationId
);

/// A module as a federate gave it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Source {
    pub designator: String,
    pub content: Blob,
}

impl Source {
    pub fn of(module: &FomModule) -> Result<Self> {
        match module {
            FomModule::File { name, content } => {
                Ok(Self { designator: name.clone(), content: Blob(Bytes::copy_from_slice(content)) })
            }
            FomModule::Compressed(_) => Err(exception!(CouldNotOpenFom, "the module is an archive, not a file")),
            FomModule::Url(url) => Err(exception!(CouldNotOpenFom, "the RTI does not fetch {url}: send the file")),
        }
    }

    pub fn parse(&self) -> Result<Module> {
        Module::parse(&self.designator, &self.content.0).map_err(refusal)
    }
}

fn refusal(error: FomError) -> Exception {
    let kind = match error.kind {
        ErrorKind::Open => ExceptionKind::CouldNotOpenFom,
        ErrorKind::Unreadable => ExceptionKind::ErrorReadingFom,
        ErrorKind::Invalid => ExceptionKind::InvalidFom,
        ErrorKind::Inconsistent => ExceptionKind::InconsistentFom,
    };
    kind.because(error.message)
}

/// How an attribute or an interaction is sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Carriage {
    pub order: OrderType,
    pub transportation: TransportationTypeHandle,
}

impl Carriage {
    fn new(order: fom::Order, transportation: fom::TransportationId) -> Self {
        let order = if order == fom::Order::Timestamp { OrderType::Timestamp } else { OrderType::Receive };
        Self { order, transportation: Handle::of(transportation) }
    }
}

#[derive(Clone)]
pub(crate) struct Catalog {
    pub model: Arc<Model>,
    /// The modules of the creation, then those of each join that added some. The same steps give the same handles.
    pub steps: Vec<Vec<Source>>,
    /// Whether a dimension has a default range, so that regions may overlap on a dimension that neither names.
    pub has_default_ranges: bool,
}

impl Catalog {
    pub fn new(steps: &[Vec<Source>]) -> Result<Self> {
        let (first, later) = steps.split_first().map_or((&[][..], steps), |(first, later)| (first, later));
        let model = Model::new(&parse(first, 0)?).map_err(refusal)?;
        let mut catalog = Self::with(model, vec![first.to_vec()]);
        for step in later {
            catalog = catalog.extended(step)?.unwrap_or(catalog);
        }
        Ok(catalog)
    }

    fn with(model: Model, steps: Vec<Vec<Source>>) -> Self {
        let has_default_ranges = model.dimensions().iter().any(|dimension| dimension.default_range.is_some());
        Self { model: Arc::new(model), steps, has_default_ranges }
    }

    /// `None` if the sources add nothing.
    pub fn extended(&self, sources: &[Source]) -> Result<Option<Self>> {
        let is_new = |source: &&Source| self.steps.iter().flatten().all(|known| known.content != source.content);
        let step: Vec<Source> = sources.iter().filter(is_new).cloned().collect();
        if step.is_empty() {
            return Ok(None);
        }
        let model = self.model.extended(&parse(&step, self.steps.iter().flatten().count())?).map_err(refusal)?;
        Ok(Some(Self::with(model, self.steps.iter().cloned().chain([step]).collect())))
    }

    /// Everything that has a handle, with the handle.
    pub fn outline(&self) -> BTreeMap<String, usize> {
        let model = &*self.model;
        let tables: [Vec<String>; 6] = [
            model.object_classes().iter().map(|it| format!("object class {}", it.name)).collect(),
            model.attributes().iter().map(|it| format!("attribute {}.{}", model[it.class].name, it.name)).collect(),
            model.interaction_classes().iter().map(|it| format!("interaction class {}", it.name)).collect(),
            model.parameters().iter().map(|it| format!("parameter {}.{}", model[it.class].name, it.name)).collect(),
            model.dimensions().iter().map(|it| format!("dimension {}", it.name)).collect(),
            model.transportations().iter().map(|it| format!("transportation {}", it.name)).collect(),
        ];
        tables.into_iter().flat_map(|names| names.into_iter().zip(1..)).collect()
    }

    pub fn class(&self, class: ObjectClassHandle) -> Result<&fom::ObjectClass> {
        let found = self.model.object_classes().get(class.id().index());
        found.ok_or_else(|| exception!(ObjectClassNotDefined, "no object class has the handle {class}"))
    }

    pub fn interaction(&self, class: InteractionClassHandle) -> Result<&fom::InteractionClass> {
        let found = self.model.interaction_classes().get(class.id().index());
        found.ok_or_else(|| exception!(InteractionClassNotDefined, "no interaction class has the handle {class}"))
    }

    pub fn dimension(&self, dimension: DimensionHandle) -> Result<&fom::Dimension> {
        let found = self.model.dimensions().get(dimension.id().index());
        found.ok_or_else(|| exception!(InvalidDimensionHandle, "no dimension has the handle {dimension}"))
    }

    /// Range bounds have 32 bits in the protocol.
    pub fn upper_bound(&self, dimension: DimensionHandle) -> Result<u32> {
        Ok(saturate(self.dimension(dimension)?.upper_bound))
    }

    pub fn default_range(&self, dimension: fom::DimensionId) -> Option<Range> {
        let (lower, upper) = self.model[dimension].default_range?;
        Some(Range { dimension: Handle::of(dimension), lower: saturate(lower), upper: saturate(upper) })
    }

    pub fn transportation(&self, handle: TransportationTypeHandle) -> Result<&fom::Transportation> {
        let found = self.model.transportations().get(handle.id().index());
        found.ok_or_else(|| exception!(InvalidTransportationTypeHandle, "no transportation has the handle {handle}"))
    }

    pub fn is_reliable(&self, transportation: TransportationTypeHandle) -> bool {
        self.model[transportation.id()].is_reliable
    }

    pub fn check_attributes(&self, class: ObjectClassHandle, attributes: &[AttributeHandle]) -> Result<()> {
        let class = self.class(class)?;
        require!(
            attributes.len() <= ATTRIBUTES_MAX,
            RtiInternalError,
            "a call has at most {ATTRIBUTES_MAX} attributes"
        );
        for attribute in attributes {
            let defined = class.attributes.binary_search(&attribute.id()).is_ok();
            require!(defined, AttributeNotDefined, "{} has no attribute with the handle {attribute}", class.name);
        }
        Ok(())
    }

    pub fn check_parameter(&self, class: InteractionClassHandle, parameter: ParameterHandle) -> Result<()> {
        let class = self.interaction(class)?;
        let defined = class.parameters.binary_search(&parameter.id()).is_ok();
        require!(
            defined,
            InteractionParameterNotDefined,
            "{} has no parameter with the handle {parameter}",
            class.name
        );
        Ok(())
    }

    pub fn attribute_name(&self, attribute: AttributeHandle) -> &str {
        &self.model[attribute.id()].name
    }

    pub fn attributes(&self, class: ObjectClassHandle) -> impl Iterator<Item = AttributeHandle> {
        self.model[class.id()].attributes.iter().copied().map(Handle::of)
    }

    /// The class, then its ancestors.
    pub fn lineage(&self, class: ObjectClassHandle) -> impl Iterator<Item = ObjectClassHandle> {
        self.model.object_ancestors(class.id()).map(Handle::of)
    }

    pub fn interaction_lineage(&self, class: InteractionClassHandle) -> impl Iterator<Item = InteractionClassHandle> {
        self.model.interaction_ancestors(class.id()).map(Handle::of)
    }

    pub fn descends(&self, class: ObjectClassHandle, ancestor: ObjectClassHandle) -> bool {
        self.lineage(class).any(|other| other == ancestor)
    }

    pub fn attribute_carriage(&self, attribute: AttributeHandle) -> Carriage {
        let attribute = &self.model[attribute.id()];
        Carriage::new(attribute.order, attribute.transportation)
    }

    pub fn interaction_carriage(&self, class: InteractionClassHandle) -> Carriage {
        let class = &self.model[class.id()];
        Carriage::new(class.order, class.transportation)
    }

    /// The dimensions that regions for this attribute may have, by the rules of both editions.
    pub fn available(&self, class: ObjectClassHandle, attribute: AttributeHandle) -> [&[fom::DimensionId]; 2] {
        [&self.model[attribute.id()].dimensions, &self.model[class.id()].class_dimensions]
    }

    /// Updates a second, or 0 for all of them.
    pub fn rate(&self, designator: Option<&str>) -> Result<f64> {
        match designator {
            None | Some("" | DEFAULT_RATE) => Ok(0.0),
            Some(name) => self
                .model
                .update_rate(name)
                .ok_or_else(|| exception!(InvalidUpdateRateDesignator, "the model has no update rate {name:?}")),
        }
    }

    pub fn rate_name(&self, rate: f64) -> Option<String> {
        let named = self.model.update_rates().iter().find(|named| rate > 0.0 && named.per_second == rate);
        named.map(|named| named.name.clone())
    }
}

fn parse(sources: &[Source], earlier: usize) -> Result<Vec<Module>> {
    require!(earlier + sources.len() <= MODULES_MAX, RtiInternalError, "a model has at most {MODULES_MAX} modules");
    sources.iter().map(Source::parse).collect()
}

fn saturate(number: u64) -> u32 {
    number.try_into().unwrap_or(u32::MAX)
}
