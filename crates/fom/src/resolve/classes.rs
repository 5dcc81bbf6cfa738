//! The two hierarchies of classes, with what each class inherits.

use std::collections::HashMap;

use super::data_types::reference;
use crate::element::Element;
use crate::error::{ErrorKind, FomError, Result};
use crate::limits::INHERITED_MAX;
use crate::model::{Tables, member_key};
use crate::parts::*;

pub fn resolve(tree: &Element, tables: &mut Tables) -> Result<()> {
    let mut walk = Walk { tables, inherited: HashMap::new(), count: 0 };
    for root in tree.table("interactions") {
        walk.interaction_class(root, None)?;
    }
    for root in tree.table("objects") {
        walk.object_class(root, None)?;
    }
    Ok(())
}

struct Walk<'a> {
    tables: &'a mut Tables,
    /// The members of the ancestors of the class at hand.
    inherited: HashMap<&'a str, &'a Element>,
    count: usize,
}

impl<'a> Walk<'a> {
    fn interaction_class(
        &mut self,
        entry: &'a Element,
        parent: Option<InteractionClassId>,
    ) -> Result<InteractionClassId> {
        let above = parent.map(|parent| &self.tables.interaction_classes.entries[parent.index()]);
        let name = full_name(above.map(|above| &*above.name), entry);
        let mut class = InteractionClass {
            is_management: is_management(&name),
            parent,
            children: Vec::new(),
            parameters: above.map(|above| above.parameters.clone()).unwrap_or_default(),
            transportation: self.transportation(entry)?,
            order: order(entry)?,
            dimensions: sorted([above.map_or(&[][..], |above| &above.dimensions), &self.dimensions(entry)?].concat()),
            name: name.clone(),
        };
        let id = InteractionClassId(self.tables.interaction_classes.put(&name, class.clone()));
        for member in entry.all("parameter") {
            self.inherit(member, &name)?;
            let data_type = member.given("dataType").map(|name| reference(name, self.tables));
            let parameter = Parameter { name: member.name().into(), class: id, data_type };
            class.parameters.push(ParameterId(self.tables.parameters.put(&member_key(id.0, member.name()), parameter)));
        }
        class.parameters.sort();
        self.spend(entry, class.parameters.len() + class.dimensions.len())?;
        self.tables.interaction_classes.put(&name, class);
        let children = entry.all("interactionClass").map(|child| self.interaction_class(child, Some(id)));
        self.tables.interaction_classes.entries[id.index()].children = children.collect::<Result<_>>()?;
        entry.all("parameter").for_each(|member| _ = self.inherited.remove(member.name()));
        Ok(id)
    }

    fn object_class(&mut self, entry: &'a Element, parent: Option<ObjectClassId>) -> Result<ObjectClassId> {
        let above = parent.map(|parent| &self.tables.object_classes.entries[parent.index()]);
        let name = full_name(above.map(|above| &*above.name), entry);
        let own_dimensions = self.dimensions(entry)?;
        let with_own =
            |inherited: Option<&[DimensionId]>| sorted([inherited.unwrap_or_default(), &own_dimensions].concat());
        let mut class = ObjectClass {
            is_management: is_management(&name),
            parent,
            children: Vec::new(),
            attributes: above.map(|above| above.attributes.clone()).unwrap_or_default(),
            directed_interactions: above.map(|above| above.directed_interactions.clone()).unwrap_or_default(),
            dimensions: with_own(above.map(|above| &*above.dimensions)),
            class_dimensions: with_own(above.map(|above| &*above.class_dimensions)),
            name: name.clone(),
        };
        let id = ObjectClassId(self.tables.object_classes.put(&name, class.clone()));
        for member in entry.all("attribute") {
            self.inherit(member, &name)?;
            let attribute = Attribute {
                name: member.name().into(),
                class: id,
                data_type: member.given("dataType").map(|name| reference(name, self.tables)),
                transportation: self.transportation(member)?,
                order: order(member)?,
                dimensions: self.dimensions(member)?,
                is_periodic: member.value("updateType").eq_ignore_ascii_case("Periodic"),
            };
            class.dimensions.extend(&attribute.dimensions);
            class.attributes.push(AttributeId(self.tables.attributes.put(&member_key(id.0, member.name()), attribute)));
        }
        for directed in entry.all("directedInteraction") {
            let target = directed.name();
            let undefined =
                || directed.invalid(format_args!("no module defines {target}, which is directed at {name}"));
            class.directed_interactions.push(self.tables.interaction_class(target).ok_or_else(undefined)?);
        }
        class.attributes.sort();
        class.dimensions = sorted(class.dimensions);
        class.directed_interactions = sorted(class.directed_interactions);
        self.spend(entry, class.attributes.len() + 2 * class.dimensions.len() + class.directed_interactions.len())?;
        self.tables.object_classes.put(&name, class);
        let children = entry.all("objectClass").map(|child| self.object_class(child, Some(id)));
        self.tables.object_classes.entries[id.index()].children = children.collect::<Result<_>>()?;
        entry.all("attribute").for_each(|member| _ = self.inherited.remove(member.name()));
        Ok(id)
    }

    fn inherit(&mut self, member: &'a Element, class: &str) -> Result<()> {
        let Some(first) = self.inherited.insert(member.name(), member) else { return Ok(()) };
        let (tag, name) = (&member.tag, member.name());
        let cause =
            format!("{}: {class} declares the {tag} {name}, which it inherits from {}", member.place, first.place);
        let is_one_module = first.place.source == member.place.source;
        Err(FomError::new(if is_one_module { ErrorKind::Invalid } else { ErrorKind::Inconsistent }, cause))
    }

    fn spend(&mut self, class: &Element, members: usize) -> Result<()> {
        self.count += members;
        match self.count > INHERITED_MAX {
            true => Err(class.invalid(format_args!("the classes have over {INHERITED_MAX} members in all"))),
            false => Ok(()),
        }
    }

    fn transportation(&self, entry: &Element) -> Result<TransportationId> {
        let Some(name) = entry.given("transportation") else { return Ok(TransportationId::RELIABLE) };
        self.tables.transportations.find(&name.text).map(TransportationId).ok_or_else(|| undefined(name, entry))
    }

    fn dimensions(&self, entry: &Element) -> Result<Vec<DimensionId>> {
        let find = |name: &Element| {
            self.tables.dimensions.find(&name.text).map(DimensionId).ok_or_else(|| undefined(name, entry))
        };
        entry.table("dimensions").iter().filter(|name| name.has_value()).map(find).collect::<Result<_>>().map(sorted)
    }
}

fn undefined(name: &Element, user: &Element) -> FomError {
    name.invalid(format_args!("no module defines the {} {}, which {} uses", name.tag, name.text, user.name()))
}

fn order(entry: &Element) -> Result<Order> {
    let words = [("Receive", Order::Receive), ("TimeStamp", Order::Timestamp)];
    entry.given("order").map_or(Ok(Order::Receive), |order| order.one_of(&words))
}

fn full_name(parent: Option<&str>, entry: &Element) -> String {
    parent.map_or_else(|| entry.name().into(), |parent| format!("{parent}.{}", entry.name()))
}

fn is_management(name: &str) -> bool {
    name.split('.').nth(1) == Some("HLAmanager")
}

fn sorted<T: Ord>(mut ids: Vec<T>) -> Vec<T> {
    ids.sort();
    ids.dedup();
    ids
}
