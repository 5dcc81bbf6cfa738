//! QoS profiles from DDS-XML 1.0 files.

mod document;
mod inheritance;
mod policies;
mod source;
#[cfg(test)]
mod tests;
mod values;
mod vendors;

use std::path::Path;
use std::sync::Arc;

use document::Part;
pub use policies::Target;
pub use source::ProfileError;
use source::Source;

use super::overlay::Overlay;
use super::{GroupQos, ParticipantQos, ReaderQos, TopicQos, WriterQos};

/// The QoS profiles of some DDS-XML files, all checked. Cheap to clone.
///
/// ```
/// # use trunkline_dds::qos::{History, Profiles};
/// let profiles = Profiles::parse("fleet.xml", r#"
///     <dds><qos_library name="Fleet"><qos_profile name="Log">
///       <datawriter_qos topic_filter="Log*"><history><depth>50</depth></history></datawriter_qos>
///     </qos_profile></qos_library></dds>"#)?;
/// assert_eq!(profiles.get("Fleet::Log")?.writer_qos("Logbook").history, History::KeepLast(50));
/// # Ok::<(), trunkline_dds::qos::ProfileError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Profiles(Arc<Library>);

#[derive(Debug, Default)]
struct Library {
    /// Profiles, and the policies of entities within them. They refer to each other by their places here.
    parts: Vec<Part>,
    default: Option<usize>,
    warnings: Vec<String>,
}

impl Profiles {
    /// Reads a file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, ProfileError> {
        Self::load_all([path])
    }

    /// Reads several files, whose profiles may inherit from each other's.
    pub fn load_all(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self, ProfileError> {
        let sources = paths.into_iter().map(|path| Source::read(path.as_ref()));
        Self::compile(&sources.collect::<Result<Vec<_>, _>>()?)
    }

    /// Reads `text` as if it were the file `name`.
    pub fn parse(name: &str, text: &str) -> Result<Self, ProfileError> {
        Self::compile(&[Source::new(name, text)?])
    }

    fn compile(sources: &[Source]) -> Result<Self, ProfileError> {
        let mut library = Library::default();
        sources.iter().enumerate().try_for_each(|(file, source)| document::read(source, file, &mut library))?;
        library.link(sources)?;
        Ok(Self(Arc::new(library)))
    }

    /// The profiles' names, each as `Library::Profile`, in the order of the files.
    pub fn names(&self) -> Vec<String> {
        self.0.parts.iter().filter(|part| part.is_listed).map(|part| part.name.clone()).collect()
    }

    /// The profile `Library::Profile`. The library may be left out if only one has the profile.
    pub fn get(&self, name: &str) -> Result<Profile, ProfileError> {
        let name = name.trim().trim_start_matches("::");
        let (parts, suffix) = (&self.0.parts, format!("::{name}"));
        let exact = parts.iter().position(|part| !name.is_empty() && part.name == name);
        let mut others = (0..parts.len()).filter(|&at| parts[at].is_listed && parts[at].name.ends_with(&suffix));
        match (exact, others.next(), others.next()) {
            (Some(index), ..) | (None, Some(index), None) => Ok(Profile { library: self.0.clone(), index }),
            (None, found, _) => Err(ProfileError::new(format!(
                "{} named {name:?}; the profiles are {}",
                if found.is_some() { "several profiles are" } else { "no profile is" },
                self.names().join(", ")
            ))),
        }
    }

    /// The last profile with `is_default_qos="true"`, or else the only one.
    pub fn default_profile(&self) -> Option<Profile> {
        let mut listed = (0..self.0.parts.len()).filter(|&index| self.0.parts[index].is_listed);
        let only = listed.next().filter(|_| listed.next().is_none());
        self.0.default.or(only).map(|index| Profile { library: self.0.clone(), index })
    }

    /// What has no effect here, such as other vendors' own policies, each with its place.
    pub fn warnings(&self) -> &[String] {
        &self.0.warnings
    }
}

/// One profile. What it does not state is the default.
#[derive(Clone, Debug)]
pub struct Profile {
    library: Arc<Library>,
    index: usize,
}

impl Profile {
    /// Its name, with its library's.
    pub fn name(&self) -> &str {
        &self.library.parts[self.index].name
    }

    /// A participant's policies.
    pub fn participant_qos(&self) -> ParticipantQos {
        self.overlay(Target::Participant, "").over(ParticipantQos::default())
    }

    /// A publisher's.
    pub fn publisher_qos(&self) -> GroupQos {
        self.overlay(Target::Publisher, "").over(GroupQos::default())
    }

    /// A subscriber's.
    pub fn subscriber_qos(&self) -> GroupQos {
        self.overlay(Target::Subscriber, "").over(GroupQos::default())
    }

    /// Those of the topic with this name.
    pub fn topic_qos(&self, topic: &str) -> TopicQos {
        self.overlay(Target::Topic, topic).over(TopicQos::default())
    }

    /// Those of a writer of the topic: the topic's, if the profile says nothing of such a writer.
    pub fn writer_qos(&self, topic: &str) -> WriterQos {
        self.overlay(Target::Writer, topic).over(WriterQos::default())
    }

    /// Those of a reader of the topic: the topic's, if the profile says nothing of such a reader.
    pub fn reader_qos(&self, topic: &str) -> ReaderQos {
        self.overlay(Target::Reader, topic).over(ReaderQos::default())
    }

    /// Only what the profile states.
    #[doc(hidden)]
    pub fn overlay(&self, target: Target, topic: &str) -> Overlay {
        let stated = self.library.stated(self.index, target, topic);
        if matches!(target, Target::Writer | Target::Reader) && stated == Overlay::default() {
            return self.library.stated(self.index, Target::Topic, topic);
        }
        stated
    }
}
