//! The store's tests, as one program so that they link once.

mod conformance;
mod contract;
mod crash;
mod damage;
mod full_disk;
mod lifecycle;
mod limits;
mod reclaim;
mod rescue;
mod spill;
mod split;
mod support;
