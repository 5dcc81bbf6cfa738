//! Tells publishers whether anybody subscribes.

use std::collections::BTreeSet;

use trunkline_fedpro::*;

use super::{Declarations, Interest};
use crate::federation::Federation;

impl Federation {
    /// Looks again at what descends from `class` or from `interaction`. Given neither, it looks at everything.
    pub fn advise_publishers(&mut self, class: Option<ObjectClassHandle>, interaction: Option<InteractionClassHandle>) {
        for federate in self.state.handles() {
            let switches = self.state.members[&federate].switches;
            if switches.class_relevance && interaction.is_none() {
                self.advise_registration(federate, class);
            }
            if switches.interaction_relevance && class.is_none() {
                self.advise_interactions(federate, interaction);
            }
        }
    }

    fn others(&self, federate: FederateHandle) -> impl Iterator<Item = &Declarations> {
        self.state.federates().filter(move |&(other, _)| other != federate).map(|(_, member)| &member.declared)
    }

    fn advise_registration(&mut self, federate: FederateHandle, below: Option<ObjectClassHandle>) {
        let published = self.state.members[&federate].declared.published.iter();
        let concerned = published.filter(|(class, _)| below.is_none_or(|below| self.catalog.descends(**class, below)));
        let verdicts = concerned.map(|(&class, attributes)| {
            let subscribed =
                self.others(federate).flat_map(|it| self.catalog.lineage(class).filter_map(|c| it.subscribed.get(&c)));
            (
                class,
                subscribed
                    .flatten()
                    .any(|(attribute, interest)| attributes.contains(attribute) && interest.is_active()),
            )
        });
        for (class, relevant) in verdicts.collect::<Vec<_>>() {
            if toggle(&mut self.state.member(federate).declared.relevant_classes, class, relevant) {
                let callback = match relevant {
                    true => Callback::StartRegistrationForObjectClass { class },
                    false => Callback::StopRegistrationForObjectClass { class },
                };
                self.out.tell(federate, callback);
            }
        }
    }

    fn advise_interactions(&mut self, federate: FederateHandle, below: Option<InteractionClassHandle>) {
        let lineage = |class| self.catalog.interaction_lineage(class);
        let published = self.state.members[&federate].declared.interactions_published.keys().copied();
        let concerned = published.filter(|&class| below.is_none_or(|below| lineage(class).any(|it| it == below)));
        let verdicts = concerned.map(|class| {
            let others = self.others(federate);
            let mut interests = others.flat_map(|it| lineage(class).filter_map(|c| it.interactions_subscribed.get(&c)));
            (class, interests.any(Interest::is_active))
        });
        for (interaction, relevant) in verdicts.collect::<Vec<_>>() {
            if toggle(&mut self.state.member(federate).declared.relevant_interactions, interaction, relevant) {
                let callback = match relevant {
                    true => Callback::TurnInteractionsOn { interaction },
                    false => Callback::TurnInteractionsOff { interaction },
                };
                self.out.tell(federate, callback);
            }
        }
    }
}

/// Whether that changed the set.
fn toggle<T: Ord>(set: &mut BTreeSet<T>, item: T, present: bool) -> bool {
    if present { set.insert(item) } else { set.remove(&item) }
}
