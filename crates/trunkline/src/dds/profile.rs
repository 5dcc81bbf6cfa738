//! The QoS profile that the user chose. What it states goes over what a command would pick by itself.

use std::path::PathBuf;

use trunkline_dds::qos::overlay::Overlay;
use trunkline_dds::qos::{GroupQos, ParticipantQos, Profile, ProfileError, Profiles, ReaderQos, Target, WriterQos};

use super::text;
use crate::failure::Failure;

#[derive(clap::Args, Clone)]
#[group(id = "profile_options")]
pub struct Options {
    /// Take policies from this DDS-XML file; may be repeated
    #[arg(long = "qos", global = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The profile of --qos to use, as LIBRARY::PROFILE [default: the file's default profile, or its only one]
    #[arg(long, global = true, value_name = "NAME")]
    profile: Option<String>,
}

impl From<ProfileError> for Failure {
    fn from(error: ProfileError) -> Self {
        Self::new(text::escaped(&error.to_string()))
    }
}

impl Options {
    fn profiles(&self) -> Result<Profiles, Failure> {
        if self.files.is_empty() {
            return Err(Failure::new("no file of profiles is given").hint("name a DDS-XML file with --qos"));
        }
        let profiles = Profiles::load_all(&self.files)?;
        profiles.warnings().iter().for_each(|warning| text::notice(format_args!("warning: {warning}")));
        Ok(profiles)
    }

    fn choose(&self, profiles: &Profiles) -> Result<Profile, Failure> {
        match &self.profile {
            Some(name) => Ok(profiles.get(name)?),
            None => profiles.default_profile().ok_or_else(|| {
                let names = text::escaped(&profiles.names().join(", "));
                Failure::new("no profile is the default").hint(format!("choose with --profile among: {names}"))
            }),
        }
    }
}

pub struct Chosen {
    profile: Option<Profile>,
    /// `--partition` counts for more than the profile.
    keeps_partitions: bool,
}

impl Chosen {
    pub fn load(options: &Options, keeps_partitions: bool) -> Result<Self, Failure> {
        let is_wanted = !options.files.is_empty() || options.profile.is_some();
        Ok(Self { profile: is_wanted.then(|| options.choose(&options.profiles()?)).transpose()?, keeps_partitions })
    }

    pub fn stated(&self, target: Target, topic: &str) -> Overlay {
        let stated = self.profile.as_ref().map(|profile| profile.overlay(target, topic)).unwrap_or_default();
        // No command would enable its entities later.
        Overlay { autoenable: None, partitions: stated.partitions.filter(|_| !self.keeps_partitions), ..stated }
    }

    pub fn for_participant(&self) -> ParticipantQos {
        self.stated(Target::Participant, "").over(ParticipantQos::default())
    }

    pub fn for_writer(&self, topic: &str, group: GroupQos, qos: WriterQos) -> (GroupQos, WriterQos) {
        (self.stated(Target::Publisher, topic).over(group), self.stated(Target::Writer, topic).over(qos))
    }

    pub fn for_reader(&self, topic: &str, group: GroupQos, qos: ReaderQos) -> (GroupQos, ReaderQos) {
        (self.stated(Target::Subscriber, topic).over(group), self.stated(Target::Reader, topic).over(qos))
    }
}

pub fn print(options: &Options, topic: Option<&str>) -> Result<(), Failure> {
    let profiles = options.profiles()?;
    if topic.is_none() && options.profile.is_none() {
        return text::print_lines(profiles.names());
    }
    let profile = options.choose(&profiles)?;
    let stated = Target::ALL.map(|target| (target, profile.overlay(target, topic.unwrap_or_default())));
    let stated = stated.iter().filter(|(_, overlay)| *overlay != Overlay::default());
    text::print_lines(stated.map(|(target, overlay)| overlay.to_xml(*target)).collect::<String>().lines())
}
