//! Publishing and subscribing to interactions, directed ones too.

use trunkline_fedpro::*;

use super::Terms;
use crate::catalog::{Carriage, Handle};
use crate::federation::{Federation, Member};
use crate::messages::Subject;
use crate::regions::Probe;
use crate::{Result, exception, require};

type Interaction = InteractionClassHandle;

impl Federation {
    pub fn published_interaction(&mut self, federate: FederateHandle, class: Interaction) -> Result<&mut Carriage> {
        let name = &self.catalog.interaction(class)?.name;
        let published = self.state.member(federate).declared.interactions_published.get_mut(&class);
        published.ok_or_else(|| exception!(InteractionClassNotPublished, "{name} is not published"))
    }

    pub fn publish_interaction(&mut self, federate: FederateHandle, class: Interaction, publishes: bool) -> Result<()> {
        self.catalog.interaction(class)?;
        let declared = &mut self.state.member(federate).declared;
        if publishes {
            declared.interactions_published.entry(class).or_insert(self.catalog.interaction_carriage(class));
        } else {
            declared.interactions_published.remove(&class);
            declared.relevant_interactions.remove(&class);
        }
        self.advise_publishers(None, Some(class));
        Ok(())
    }

    pub fn change_interaction_transportation(
        &mut self,
        federate: FederateHandle,
        interaction: Interaction,
        transportation: TransportationTypeHandle,
    ) -> Result<()> {
        self.published_interaction(federate, interaction)?;
        self.catalog.transportation(transportation)?;
        self.published_interaction(federate, interaction)?.transportation = transportation;
        self.out.tell(federate, Callback::ConfirmInteractionTransportationTypeChange { interaction, transportation });
        Ok(())
    }

    /// Without `active`, unsubscribes.
    pub fn subscribe_interaction(
        &mut self,
        federate: FederateHandle,
        class: Interaction,
        regions: Option<&[RegionHandle]>,
        active: Option<bool>,
    ) -> Result<()> {
        let available = [&self.catalog.interaction(class)?.dimensions[..], &[]];
        for &region in regions.unwrap_or_default() {
            match active {
                Some(_) => self.state.regions.usable(federate, region, available).map(drop)?,
                None => self.state.regions.own(federate, region).map(drop)?,
            }
        }
        let reported = active.is_some() && self.state.members[&federate].switches.service_reporting;
        require!(
            !reported || self.service_report_class() != Some(class),
            FederateServiceInvocationsAreBeingReportedViaMom,
            "a federate whose services are reported cannot subscribe to the reports"
        );
        let terms = active.map(|active| Terms { active, rate: 0.0 });
        let declared = &mut self.state.members.get_mut(&federate).expect("the federate is joined").declared;
        let interest = declared.interactions_subscribed.entry(class).or_default();
        match regions {
            Some(regions) => regions.iter().for_each(|&region| self.state.regions.subscribe(interest, region, terms)),
            None => interest.everywhere = terms,
        }
        if interest.is_empty() {
            declared.interactions_subscribed.remove(&class);
        }
        self.advise_publishers(None, Some(class));
        Ok(())
    }

    fn check_directed(&self, class: ObjectClassHandle, interactions: &[Interaction]) -> Result<()> {
        let target = self.catalog.class(class)?;
        for &interaction in interactions {
            let name = &self.catalog.interaction(interaction)?.name;
            let listed = |it: Interaction| target.directed_interactions.contains(&it.id());
            let directed = self.catalog.interaction_lineage(interaction).any(listed);
            require!(directed, InteractionClassNotDefined, "{name} is not a directed interaction of {}", target.name);
        }
        Ok(())
    }

    pub fn publish_directed(
        &mut self,
        federate: FederateHandle,
        class: ObjectClassHandle,
        interactions: &[Interaction],
    ) -> Result<()> {
        self.check_directed(class, interactions)?;
        self.state.member(federate).declared.directed_published.extend(interactions.iter().map(|&it| (class, it)));
        Ok(())
    }

    pub fn unpublish_directed(
        &mut self,
        federate: FederateHandle,
        class: ObjectClassHandle,
        interactions: Option<&[Interaction]>,
    ) -> Result<()> {
        self.check_directed(class, interactions.unwrap_or_default())?;
        self.state.member(federate).declared.directed_published.retain(|pair| !is_named(pair, class, interactions));
        Ok(())
    }

    pub fn subscribe_directed(
        &mut self,
        federate: FederateHandle,
        class: ObjectClassHandle,
        interactions: &[Interaction],
        universal: bool,
    ) -> Result<()> {
        self.check_directed(class, interactions)?;
        let subscribed = &mut self.state.member(federate).declared.directed_subscribed;
        subscribed.extend(interactions.iter().map(|&interaction| ((class, interaction), universal)));
        Ok(())
    }

    pub fn unsubscribe_directed(
        &mut self,
        federate: FederateHandle,
        class: ObjectClassHandle,
        interactions: Option<&[Interaction]>,
    ) -> Result<()> {
        self.check_directed(class, interactions.unwrap_or_default())?;
        self.state.member(federate).declared.directed_subscribed.retain(|pair, _| !is_named(pair, class, interactions));
        Ok(())
    }

    /// The class as which the federate receives an interaction: the closest that it subscribes to.
    pub fn received_class(
        &self,
        federate: FederateHandle,
        member: &Member,
        subject: Subject,
        probes: &[Probe<'_>],
    ) -> Option<Interaction> {
        let declared = &member.declared;
        match subject {
            Subject::Interaction(sent) => self.catalog.interaction_lineage(sent).find(|class| {
                let available = [&self.catalog.model[sent.id()].dimensions[..], &[]];
                let interest = declared.interactions_subscribed.get(class);
                interest.is_some_and(|interest| self.terms(interest, probes.iter(), available).is_some())
            }),
            Subject::Directed(sent, object) => {
                let object = self.state.objects.get(&object)?;
                let known = object.known.get(&federate)?;
                self.catalog.interaction_lineage(sent).find(|&class| {
                    let mut ways = self
                        .catalog
                        .lineage(known.class)
                        .filter_map(|it| declared.directed_subscribed.get(&(it, class)));
                    ways.any(|&universal| universal || object.has_owner(federate))
                })
            }
            Subject::Update(_) | Subject::Removal(_) => None,
        }
    }
}

fn is_named(
    pair: &(ObjectClassHandle, Interaction),
    class: ObjectClassHandle,
    interactions: Option<&[Interaction]>,
) -> bool {
    pair.0 == class && interactions.is_none_or(|named| named.contains(&pair.1))
}
