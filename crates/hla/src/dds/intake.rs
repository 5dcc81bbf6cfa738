//! Gives the node what plain DDS writers write. Each of their participants is a federate, until it leaves the domain.
//!
//! Samples are handled on the thread that receives them, so they keep their order across topics.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use trunkline_dds::types::Codec;
use trunkline_dds::{
    Change, DataReader, Dynamic, GuidPrefix, LoanedSample, Participant, ParticipantData, Result, Selection,
};
use trunkline_fedpro::{AttributeHandle, DimensionHandle, InteractionClassHandle, ObjectClassHandle, ParameterHandle};
use trunkline_fomtypes::{Extent, Misfit, Sample, Subject};
use trunkline_rti::{PlainWrite, Range};

use super::ports::Channel;
use super::{MIRROR_MARK, node_id};
use crate::Host;

pub struct Intake {
    host: Weak<Host>,
    /// The participants that are no RTI's, with the federations that each has written to.
    applications: Mutex<HashMap<GuidPrefix, HashSet<Arc<str>>>>,
}

fn federate_name(participant: GuidPrefix) -> String {
    format!("dds:{}", node_id(participant))
}

impl Intake {
    pub fn new(host: &Arc<Host>) -> Self {
        Self { host: Arc::downgrade(host), applications: Mutex::default() }
    }

    /// It follows them for as long as the reader that it gives is kept.
    pub fn follow_participants(self: &Arc<Self>, own: &Participant) -> Result<DataReader<ParticipantData>> {
        let (reader, intake, own) = (own.create_participants_reader()?, self.clone(), own.clone());
        let review = move |reader: &DataReader<ParticipantData>| {
            drop(reader.take_loaned(&Selection::all()));
            intake.review(&own);
        };
        reader.on_data(review.clone())?;
        review(&reader);
        Ok(reader)
    }

    fn review(&self, own: &Participant) {
        let mut applications = self.applications.lock();
        let mut gone = std::mem::take(&mut *applications);
        for ParticipantData { guid, user_data, .. } in own.discovered_participants() {
            if user_data == MIRROR_MARK {
                // What other RTIs' federates send comes by the link.
                let _ = own.ignore_participant(guid);
            } else {
                applications.insert(guid.prefix, gone.remove(&guid.prefix).unwrap_or_default());
            }
        }
        let Some(host) = self.host.upgrade() else { return };
        for (participant, federation) in gone.iter().flat_map(|(prefix, all)| all.iter().map(move |one| (*prefix, one)))
        {
            let _ = host.with_node(|node, now| {
                node.write_plain(now, federation, &federate_name(participant), PlainWrite::Gone)
            });
        }
    }

    pub fn listen(self: &Arc<Self>, reader: &DataReader<Dynamic>, codec: Codec, channel: Arc<Channel>) -> Result<()> {
        let intake = self.clone();
        reader.on_data(move |reader| {
            let Ok(loan) = reader.take_loaned(&Selection::all().in_arrival_order()) else { return };
            for sample in loan.iter() {
                if let Err(Misfit(cause)) = intake.pass_on(&sample, &codec, &channel) {
                    channel.warn(format_args!(
                        "a sample of {} is refused: {cause}",
                        federate_name(sample.info().writer.prefix)
                    ));
                }
            }
        })
    }

    fn pass_on(
        &self,
        loaned: &LoanedSample<'_, Dynamic>,
        codec: &Codec,
        channel: &Channel,
    ) -> std::result::Result<(), Misfit> {
        let (info, mut applications) = (loaned.info(), self.applications.lock());
        let (Some(federations), Some(host)) = (applications.get_mut(&info.writer.prefix), self.host.upgrade()) else {
            return Ok(());
        };
        let write = match (info.change, channel.ty().subject) {
            (Change::Written, _) => plain_write(channel.ty().decode(codec, loaned.payload())?, channel)?,
            (Change::Disposed, Subject::Attribute(_)) => {
                let key = loaned.to_sample()?;
                PlainWrite::Delete { name: channel.ty().decode(codec, key.key().payload())?.instance.into() }
            }
            _ => return Ok(()),
        };
        federations.insert(channel.federation.clone());
        Ok(host.with_node(|node, now| {
            node.write_plain(now, &channel.federation, &federate_name(info.writer.prefix), write)
        })?)
    }
}

fn plain_write(sample: Sample<'_>, channel: &Channel) -> std::result::Result<PlainWrite, Misfit> {
    let range =
        |Extent { dimension, lower, upper }| Range { dimension: DimensionHandle(dimension.0 + 1), lower, upper };
    let (tag, region) = (sample.tag.unwrap_or_default().into(), sample.region.into_iter());
    let values = sample.values.into_iter().map(|(id, value)| (id + 1, value.into_owned()));
    Ok(match channel.ty().subject {
        Subject::Attribute(attribute) => {
            let model = channel.model.lock().clone();
            let class = match sample.class.filter(|name| !name.is_empty()) {
                None => model[attribute].class,
                Some(name) => (model.object_class(&name).filter(|class| model.has_attribute(*class, attribute)))
                    .ok_or_else(|| Misfit(format!("{name} is no class that has this attribute")))?,
            };
            // The topic has the dimensions of all subclasses.
            let region =
                region.filter(|extent| model.is_available(class, attribute, extent.dimension)).map(range).collect();
            let values = values.map(|(handle, value)| (AttributeHandle(handle), value)).collect();
            PlainWrite::Update {
                class: ObjectClassHandle(class.0 + 1),
                name: sample.instance.into(),
                values,
                tag,
                region,
            }
        }
        Subject::Interaction(class) => PlainWrite::Interaction {
            class: InteractionClassHandle(class.0 + 1),
            target: sample.target.filter(|name| !name.is_empty()).map(Into::into),
            values: values.map(|(handle, value)| (ParameterHandle(handle), value)).collect(),
            tag,
            region: region.map(range).collect(),
        },
    })
}
