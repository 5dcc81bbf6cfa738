//! Topics, publishers and subscribers: what writers and readers take their context from.

use std::collections::BTreeMap;
use std::sync::Arc;

use trunkline_rtps::{ContentFilterProperty, EntityId, Guid, PayloadFilter};
use trunkline_types::Codec;
use trunkline_types::objects::TypeInformation;

use super::alarms::Alarm;
use super::reader::Progress;
use super::writer::Numbering;
use crate::content_filter::ContentFilter;
use crate::limits::USER_DATA_BYTES_MAX;
use crate::qos::{GroupQos, ReaderQos, TopicQos, WriterQos};
use crate::{Error, Result};

/// The class of filter that every vendor knows.
pub const SQL_FILTER_CLASS: &str = "DDSSQL";

#[derive(Clone)]
pub struct Topic {
    pub name: String,
    pub type_name: String,
    pub codec: Codec,
    pub information: Option<TypeInformation>,
    pub qos: TopicQos,
    /// The content-filtered topics that are made of this one.
    pub filters: BTreeMap<EntityId, Filter>,
}

#[derive(Clone)]
pub struct Filter {
    pub property: ContentFilterProperty,
    pub compiled: Arc<dyn PayloadFilter>,
}

/// A language of filters besides DDS SQL.
#[derive(Clone, Copy)]
pub struct FilterClass {
    /// What readers announce.
    pub name: &'static str,
    /// Takes a topic's name and an expression.
    pub compile: fn(&str, &str) -> Option<Arc<dyn PayloadFilter>>,
}

impl Filter {
    pub fn new(codec: &Codec, name: &str, expression: &str, parameters: Vec<String>) -> Result<Self> {
        let compile = |parameters: &[String]| Ok(Arc::new(ContentFilter::compile(codec, expression, parameters)?) as _);
        Self::of_class(SQL_FILTER_CLASS, name, expression, parameters, compile)
    }

    pub fn of_class(
        class_name: &str,
        name: &str,
        expression: &str,
        parameters: Vec<String>,
        compile: impl FnOnce(&[String]) -> Result<Arc<dyn PayloadFilter>>,
    ) -> Result<Self> {
        let bytes = expression.len() + parameters.iter().map(|parameter| parameter.len() + 8).sum::<usize>();
        if bytes > USER_DATA_BYTES_MAX {
            let cause =
                format!("the filter and its parameters have {bytes} bytes, above the limit of {USER_DATA_BYTES_MAX}");
            return Err(Error::BadParameter(cause));
        }
        let compiled = compile(&parameters)?;
        let (filtered_topic_name, class_name) = (name.into(), class_name.into());
        let property =
            ContentFilterProperty { filtered_topic_name, class_name, expression: expression.into(), parameters };
        Ok(Self { property, compiled })
    }
}

/// A publisher or a subscriber.
#[derive(Default)]
pub struct Group {
    pub qos: GroupQos,
    /// Its enabled writers or readers.
    pub members: Vec<EntityId>,
    pub alarm: Alarm,
    pub default_writer_qos: Option<WriterQos>,
    pub default_reader_qos: Option<ReaderQos>,
    /// How many suspensions of a publisher are open.
    pub suspensions: u32,
    pub numbering: Numbering,
    /// How many accesses to a subscriber are open.
    pub accesses: u32,
    /// How far a subscriber has shown each publisher's changes.
    pub progress: BTreeMap<Guid, Progress>,
}
