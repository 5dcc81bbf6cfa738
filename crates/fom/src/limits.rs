//! The bounds on a model. Past one, the module is refused.

/// One module. The largest published one, RPR 3 in a single file, has 3 MB.
pub const MODULE_BYTES_MAX: usize = 32 << 20;

/// Elements inside each other. Published models nest about a dozen deep.
pub const DEPTH_MAX: usize = 64;

/// Elements of one model, without its documentation. RPR 3 has about 60,000.
pub const ELEMENTS_MAX: usize = 1_000_000;

/// The name of a class, a data type or anything else.
pub const NAME_BYTES_MAX: usize = 256;

/// Attributes, parameters, dimensions and directed interactions, counted again in each class that inherits them.
pub const INHERITED_MAX: usize = 4_000_000;
