//! What a model consists of, but for data types.

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident),*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(pub u32);

        impl $name {
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

ids!(
    ObjectClassId,
    /// Unique in the model, and the same in every class that inherits the attribute.
    AttributeId,
    InteractionClassId,
    /// Unique in the model, and the same in every class that inherits the parameter.
    ParameterId,
    DimensionId,
    TransportationId,
    DataTypeId
);

impl ObjectClassId {
    pub const ROOT: Self = Self(0);
}

impl InteractionClassId {
    pub const ROOT: Self = Self(0);
}

impl AttributeId {
    pub const PRIVILEGE_TO_DELETE: Self = Self(0);
}

impl TransportationId {
    pub const RELIABLE: Self = Self(0);
    pub const BEST_EFFORT: Self = Self(1);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Order {
    Receive,
    Timestamp,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ObjectClass {
    /// In full: `HLAobjectRoot.Food.Drink`.
    pub name: String,
    pub parent: Option<ObjectClassId>,
    pub children: Vec<ObjectClassId>,
    /// With the inherited ones, sorted.
    pub attributes: Vec<AttributeId>,
    /// With the inherited ones, sorted.
    pub directed_interactions: Vec<InteractionClassId>,
    /// Those of the class, its ancestors and all its attributes, sorted.
    pub dimensions: Vec<DimensionId>,
    /// Those that HLA 4 gives to the class or an ancestor as a whole, sorted.
    pub class_dimensions: Vec<DimensionId>,
    /// `HLAmanager` or below it.
    pub is_management: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Attribute {
    pub name: String,
    /// The class that declares it.
    pub class: ObjectClassId,
    pub data_type: Option<DataTypeId>,
    pub transportation: TransportationId,
    pub order: Order,
    /// Its own, as the edition of 2010 gives them, sorted. See [`Model::is_available`](crate::Model::is_available).
    pub dimensions: Vec<DimensionId>,
    pub is_periodic: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct InteractionClass {
    /// In full: `HLAinteractionRoot.Order.Taken`.
    pub name: String,
    pub parent: Option<InteractionClassId>,
    pub children: Vec<InteractionClassId>,
    /// With the inherited ones, sorted.
    pub parameters: Vec<ParameterId>,
    pub transportation: TransportationId,
    pub order: Order,
    /// With the inherited ones, sorted.
    pub dimensions: Vec<DimensionId>,
    /// `HLAmanager` or below it.
    pub is_management: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    pub name: String,
    /// The class that declares it.
    pub class: InteractionClassId,
    pub data_type: Option<DataTypeId>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Dimension {
    pub name: String,
    /// Coordinates are below this.
    pub upper_bound: u64,
    /// The range of a region that leaves the dimension out, from and below. `None` is the standard's "Excluded".
    pub default_range: Option<(u64, u64)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Transportation {
    pub name: String,
    pub is_reliable: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct UpdateRate {
    pub name: String,
    pub per_second: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ResignAction {
    UnconditionallyDivestAttributes,
    DeleteObjects,
    CancelPendingOwnershipAcquisitions,
    DeleteObjectsThenDivest,
    #[default]
    CancelThenDeleteThenDivest,
    NoAction,
}

/// The initial settings. One that no module gives is off.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Switches {
    pub auto_provide: bool,
    pub convey_region_designator_sets: bool,
    pub convey_producing_federate: bool,
    pub attribute_scope_advisory: bool,
    pub attribute_relevance_advisory: bool,
    pub object_class_relevance_advisory: bool,
    pub interaction_relevance_advisory: bool,
    pub service_reporting: bool,
    pub exception_reporting: bool,
    pub delay_subscription_evaluation: bool,
    pub non_regulated_grant: bool,
    pub allow_relaxed_ddm: bool,
    pub advisories_use_known_class: bool,
    pub send_service_reports_to_file: bool,
    pub automatic_resign_action: ResignAction,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimeType {
    Integer64,
    Float64,
}
