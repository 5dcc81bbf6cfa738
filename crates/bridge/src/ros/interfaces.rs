//! Types from ROS's interface files, each read once.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use trunkline_dds::idl::ros::Share;
use trunkline_dds::types::DynamicType;

use crate::types::{IDL_ADVICE, TypeSource};

/// The installations that a sourced `setup.bash` names.
const PREFIXES_VARIABLE: &str = "AMENT_PREFIX_PATH";
/// Peers choose the names, so the cache starts anew past this many.
const CACHED_MAX: usize = 4096;
/// A type that was missing is looked for again after this long, in case its file has been added.
const RETRY_AFTER: Duration = Duration::from_secs(2);

type Found = Result<DynamicType, String>;

pub(super) struct Interfaces {
    share: Share,
    cache: Mutex<HashMap<String, (Found, Instant)>>,
}

impl Interfaces {
    pub fn new(directories: &[PathBuf]) -> Self {
        let prefixes = std::env::var_os(PREFIXES_VARIABLE).unwrap_or_default();
        let sourced =
            std::env::split_paths(&prefixes).filter(|prefix| prefix.is_absolute()).map(|one| one.join("share"));
        Self { share: Share::new(directories.iter().cloned().chain(sourced).collect()), cache: Mutex::default() }
    }

    /// The error says what to do.
    pub fn load(&self, type_name: &str) -> Found {
        let is_fresh = |(found, at): &&(Found, Instant)| found.is_ok() || at.elapsed() < RETRY_AFTER;
        if let Some((found, _)) = self.cache.lock().get(type_name).filter(is_fresh) {
            return found.clone();
        }
        let found = self.share.find(type_name).map_err(|error| {
            let cause = error.to_string();
            let cause = cause.lines().next().unwrap_or_default();
            format!("ROS types come from the directories given with --ros-share, such as /opt/ros/jazzy: {cause}")
        });
        let mut cache = self.cache.lock();
        if cache.len() >= CACHED_MAX {
            cache.clear();
        }
        cache.insert(type_name.into(), (found.clone(), Instant::now()));
        found
    }
}

impl TypeSource for Interfaces {
    fn find(&self, type_name: &str) -> Option<DynamicType> {
        is_of_ros(type_name).then(|| self.load(type_name).ok()).flatten()
    }

    fn advice(&self, type_name: &str) -> String {
        is_of_ros(type_name).then(|| self.load(type_name).err()).flatten().unwrap_or_else(|| IDL_ADVICE.into())
    }
}

fn is_of_ros(type_name: &str) -> bool {
    type_name.contains("::dds_::")
}
