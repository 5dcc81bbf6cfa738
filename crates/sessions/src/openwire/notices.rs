//! The OpenWire command that an advisory message carries.

use trunkline_message::{FormatId, Message, Subject};
use trunkline_openwire::{ConnectionId, DataStructure, DestinationInfo, DestinationOperation};

pub(super) fn data_structure(message: &Message) -> Option<DataStructure<'static>> {
    if message.format() != FormatId::NATIVE {
        return None;
    }
    let notice = message.headers().ok()?.notice.as_deref()?;
    (notice.subject == Subject::Destination).then(|| {
        DataStructure::command(DestinationInfo {
            connection_id: Some(ConnectionId::new(notice.id.as_str())),
            destination: notice.address.clone(),
            operation: if notice.present { DestinationOperation::Add } else { DestinationOperation::Remove },
            ..DestinationInfo::default()
        })
    })
}
