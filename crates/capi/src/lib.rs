//! DDS for C and C++. `include/trunkline/dds.h` is the interface, and documents each function.
//!
//! Every pointer that C passes is null or as that header describes it. That is the one assumption of the unsafe code
//! here: handles, numbers and values are all checked.

#![allow(unsafe_code)]

mod arguments;
mod borrowing;
mod conditions;
mod discovery;
mod entities;
mod failure;
mod handles;
mod listeners;
mod log;
mod objects;
mod policies;
mod qos;
mod reading;
mod settings;
mod statuses;
mod values;
mod writing;
