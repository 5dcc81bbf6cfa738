//! The objects that Java knows by number. No number is used twice, so a stale one is an error and nothing worse.

use std::any::Any;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

use parking_lot::RwLock;
use rustc_hash::FxHashMap;

use crate::failure::{Failure, Result};

pub type Handle = i64;
pub type Object = Arc<dyn Any + Send + Sync>;

static OBJECTS: LazyLock<RwLock<FxHashMap<Handle, Object>>> = LazyLock::new(RwLock::default);
static LAST: AtomicI64 = AtomicI64::new(0);

pub fn add(object: impl Any + Send + Sync) -> Handle {
    let handle = LAST.fetch_add(1, Relaxed) + 1;
    OBJECTS.write().insert(handle, Arc::new(object));
    handle
}

pub fn find(handle: Handle) -> Result<Object> {
    OBJECTS.read().get(&handle).cloned().ok_or_else(Failure::closed)
}

pub fn get<T: Any + Send + Sync>(handle: Handle) -> Result<Arc<T>> {
    find(handle)?.downcast().map_err(|_| Failure::mismatch())
}

pub fn remove(handle: Handle) -> Option<Object> {
    OBJECTS.write().remove(&handle)
}
