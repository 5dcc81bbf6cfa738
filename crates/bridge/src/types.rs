//! Where a type comes from when the network does not offer it.

use trunkline_dds::idl::Catalog;
use trunkline_dds::types::DynamicType;

pub(crate) const IDL_ADVICE: &str = "put its IDL file in a directory, and name that with --dds-idl";

pub trait TypeSource: Send + Sync {
    /// The type that endpoints announce under this name.
    fn find(&self, type_name: &str) -> Option<DynamicType>;

    /// What to do if it is not found.
    fn advice(&self, _type_name: &str) -> String {
        IDL_ADVICE.into()
    }
}

impl TypeSource for Catalog {
    fn find(&self, type_name: &str) -> Option<DynamicType> {
        Catalog::find(self, type_name)
    }
}

pub(crate) fn is_same(left: &DynamicType, right: &DynamicType) -> bool {
    left.root() == right.root() && (std::sync::Arc::ptr_eq(left.set(), right.set()) || left.set() == right.set())
}
