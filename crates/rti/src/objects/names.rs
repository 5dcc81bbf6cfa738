//! Reserving the names of objects.

use trunkline_fedpro::*;

use crate::federation::{Federation, check_name};
use crate::limits::OBJECTS_MAX;
use crate::{Result, require};

impl Federation {
    pub fn check_object_name(name: &str) -> Result<()> {
        check_name(name)?;
        require!(!name.is_empty(), IllegalName, "the name is empty");
        require!(!name.starts_with("HLA"), IllegalName, "{name:?} begins with HLA, which is kept for the RTI");
        Ok(())
    }

    /// Reserves all of the names, or none.
    fn try_reserve(&mut self, federate: FederateHandle, names: &[String]) -> Result<bool> {
        names.iter().try_for_each(|name| Self::check_object_name(name))?;
        let state = &mut self.state;
        let room = state.reserved.len() + names.len() <= OBJECTS_MAX;
        require!(room, RtiInternalError, "a federation has at most {OBJECTS_MAX} reserved names");
        let free = names.iter().all(|name| !state.reserved.contains_key(name) && !state.names.contains_key(name));
        if free {
            state.reserved.extend(names.iter().map(|name| (name.clone(), federate)));
        }
        Ok(free)
    }

    pub fn reserve_name(&mut self, federate: FederateHandle, name: String) -> Result<()> {
        let callback = match self.try_reserve(federate, std::slice::from_ref(&name))? {
            true => Callback::ObjectInstanceNameReservationSucceeded { name },
            false => Callback::ObjectInstanceNameReservationFailed { name },
        };
        self.out.tell(federate, callback);
        Ok(())
    }

    pub fn reserve_names(&mut self, federate: FederateHandle, names: Vec<String>) -> Result<()> {
        require!(!names.is_empty(), NameSetWasEmpty, "there are no names to reserve");
        let callback = match self.try_reserve(federate, &names)? {
            true => Callback::MultipleObjectInstanceNameReservationSucceeded { names },
            false => Callback::MultipleObjectInstanceNameReservationFailed { names },
        };
        self.out.tell(federate, callback);
        Ok(())
    }

    pub(super) fn require_reserved(&self, federate: FederateHandle, name: &str) -> Result<()> {
        let reserved = self.state.reserved.get(name) == Some(&federate);
        require!(reserved, ObjectInstanceNameNotReserved, "the federate has not reserved {name:?}");
        Ok(())
    }

    pub fn release_names(&mut self, federate: FederateHandle, names: &[String]) -> Result<()> {
        names.iter().try_for_each(|name| self.require_reserved(federate, name))?;
        for name in names {
            self.state.reserved.remove(name);
        }
        Ok(())
    }
}
