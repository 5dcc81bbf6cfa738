//! Remembers the latest topic messages, since each of several subscriptions that overlap brings its own copy.

use std::collections::HashMap;
use std::hash::Hash;

/// At least so many are remembered. A copy that comes later than that crosses again.
const REMEMBERED: usize = 8192;

/// In two generations: when the newer fills, the older is forgotten.
pub(super) struct Recent<K, V> {
    newer: HashMap<K, V>,
    older: HashMap<K, V>,
}

impl<K, V> Default for Recent<K, V> {
    fn default() -> Self {
        Self { newer: HashMap::new(), older: HashMap::new() }
    }
}

impl<K: Eq + Hash, V> Recent<K, V> {
    pub fn get(&self, key: &K) -> Option<&V> {
        self.newer.get(key).or_else(|| self.older.get(key))
    }

    pub fn insert(&mut self, key: K, value: V) {
        if self.newer.len() == REMEMBERED {
            std::mem::swap(&mut self.newer, &mut self.older);
            self.newer.clear();
        }
        self.newer.insert(key, value);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_of_a_generation_outlasts_8192_more() {
        let mut recent = Recent::default();
        (1..=2 * 8192).for_each(|key| recent.insert(key, ()));
        assert!(recent.get(&8192).is_some());
        recent.insert(0, ());
        assert!(recent.get(&8192).is_none() && recent.get(&8193).is_some());
    }
}
