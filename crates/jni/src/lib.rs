//! The native half of the JMS provider in `java/`. It is internal.
//!
//! Java calls one function, with the bytes of a request, and gets the bytes of a reply. Nothing here calls Java or
//! keeps a Java object, so building it needs no JDK.

mod entry;
mod failure;
mod handles;
mod messages;
mod operations;
mod receiving;
mod waiting;
mod watching;
mod wire;
