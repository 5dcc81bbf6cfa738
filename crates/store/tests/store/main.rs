//! The store's tests, as one program so that they link once.

mod conformance;
mod support;
