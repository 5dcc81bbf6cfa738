//! Topics, and the filtered views of them.

use std::marker::PhantomData;
use std::sync::Arc;

use trunkline_types::Codec;

use crate::core::Filter;
use crate::qos::{ReaderQos, TopicQos};
use crate::shell::Handle;
use crate::{Data, DataReader, Result, Subscriber};

/// A name and a type that writers and readers meet by.
pub struct Topic<T> {
    pub(super) handle: Arc<Handle>,
    name: Arc<str>,
    codec: Codec,
    data: PhantomData<fn(T) -> T>,
}

entity!(Topic<T>);

impl<T> Clone for Topic<T> {
    fn clone(&self) -> Self {
        Self { handle: self.handle.clone(), name: self.name.clone(), codec: self.codec.clone(), data: PhantomData }
    }
}

impl<T> Topic<T> {
    pub(super) fn of(handle: Arc<Handle>, name: &str, codec: Codec) -> Self {
        Self { handle, name: name.into(), codec, data: PhantomData }
    }
}

impl<T: Data> Topic<T> {
    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The name that it announces for its type.
    pub fn type_name(&self) -> String {
        self.handle.with(|core, id| core.topics[&id].type_name.clone())
    }

    /// Its type, ready for work on payloads and JSON.
    pub fn codec(&self) -> &Codec {
        &self.codec
    }

    /// Its policies.
    pub fn qos(&self) -> TopicQos {
        self.handle.with(|core, id| core.topics[&id].qos.clone())
    }

    /// Changes them. Its writers and readers take on the topic data, and keep their other policies.
    pub fn set_qos(&self, qos: TopicQos) -> Result<()> {
        self.handle.with(|core, id| core.set_topic_qos(id, qos))
    }

    /// A view for readers that want only the samples for which `expression` holds, such as `speed > %0`.
    pub fn filtered(&self, name: &str, expression: &str, parameters: &[&str]) -> Result<ContentFilteredTopic<T>> {
        self.with_filter(name, Filter::new(&self.codec, name, expression, owned(parameters))?)
    }

    pub(crate) fn with_filter(&self, name: &str, filter: Filter) -> Result<ContentFilteredTopic<T>> {
        let handle = self.handle.create(None, |core| core.create_filtered_topic(self.handle.id, filter))?;
        Ok(ContentFilteredTopic { handle, name: name.into(), related: self.clone() })
    }

    status_methods! {
        inconsistent_topic_status: InconsistentTopic -> Count;
    }
}

/// A topic's samples that pass a filter. Trunkline's writers send no others.
pub struct ContentFilteredTopic<T> {
    handle: Arc<Handle>,
    name: Arc<str>,
    related: Topic<T>,
}

impl<T> Clone for ContentFilteredTopic<T> {
    fn clone(&self) -> Self {
        Self { handle: self.handle.clone(), name: self.name.clone(), related: self.related.clone() }
    }
}

impl<T: Data> ContentFilteredTopic<T> {
    /// Its own name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The topic that it filters.
    pub fn related_topic(&self) -> &Topic<T> {
        &self.related
    }

    /// The filter.
    pub fn expression(&self) -> String {
        self.filter().property.expression
    }

    /// The values of `%0`, `%1` and so on.
    pub fn parameters(&self) -> Vec<String> {
        self.filter().property.parameters
    }

    /// Changes them for its readers and their writers. Samples that a reader has already stay.
    pub fn set_parameters(&self, parameters: &[&str]) -> Result<()> {
        let filter = Filter::new(&self.related.codec, &self.name, &self.expression(), owned(parameters))?;
        self.handle.with(|core, id| core.set_filter(self.related.handle.id, id, filter));
        Ok(())
    }

    fn filter(&self) -> Filter {
        self.handle.with(|core, id| core.topics[&self.related.handle.id].filters[&id].clone())
    }
}

pub(super) fn owned(parameters: &[&str]) -> Vec<String> {
    parameters.iter().map(|&parameter| parameter.into()).collect()
}

/// What a reader can be made of: a [`Topic`], a [`ContentFilteredTopic`] or a [`MultiTopic`](crate::MultiTopic).
pub trait TopicDescription<T>: Described<T> {}

pub trait Described<T> {
    fn create_reader(&self, subscriber: &Subscriber, qos: Option<ReaderQos>) -> Result<DataReader<T>>;
}

impl<T: Data> TopicDescription<T> for Topic<T> {}

impl<T: Data> Described<T> for Topic<T> {
    fn create_reader(&self, subscriber: &Subscriber, qos: Option<ReaderQos>) -> Result<DataReader<T>> {
        subscriber.reader_of(&self.handle, self, qos)
    }
}

impl<T: Data> TopicDescription<T> for ContentFilteredTopic<T> {}

impl<T: Data> Described<T> for ContentFilteredTopic<T> {
    fn create_reader(&self, subscriber: &Subscriber, qos: Option<ReaderQos>) -> Result<DataReader<T>> {
        subscriber.reader_of(&self.handle, &self.related, qos)
    }
}
