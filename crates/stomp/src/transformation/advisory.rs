//! An advisory as the XStream tree of the OpenWire command that ActiveMQ attaches to it.

use trunkline_message::convert::Element;
use trunkline_message::{Address, AddressKind, Notice, Subject};

use super::syntax::{branch, leaf};
use crate::render::header_text;

pub(super) fn write(notice: &Notice) -> Element {
    let (command, id_field, id_class) = match notice.subject {
        Subject::Destination => ("DestinationInfo", "connectionId", "ConnectionId"),
        Subject::Connection => ("ConnectionInfo", "connectionId", "ConnectionId"),
        Subject::Producer => ("ProducerInfo", "producerId", "ProducerId"),
        Subject::Consumer => ("ConsumerInfo", "consumerId", "ConsumerId"),
        Subject::Message => ("ActiveMQMessage", "messageId", "MessageId"),
    };
    let mut fields = vec![leaf("commandId", "0"), leaf("responseRequired", "false")];
    if !notice.present && matches!(notice.subject, Subject::Connection | Subject::Producer | Subject::Consumer) {
        fields.push(of_class(id_class, id("objectId", notice)));
        return branch("RemoveInfo", fields);
    }
    fields.push(id(id_field, notice));
    fields.extend(notice.address.as_ref().map(destination));
    if notice.subject == Subject::Destination {
        fields.push(leaf("operationType", if notice.present { "0" } else { "1" }));
    }
    fields.extend(notice.details.iter().map(|(name, value)| leaf(name, header_text(value))));
    branch(command, fields)
}

/// The id of a producer or consumer is its connection's, its session's number and its own, joined by colons.
fn id(name: &str, notice: &Notice) -> Element {
    match (notice.subject, &notice.id.rsplitn(3, ':').collect::<Vec<_>>()[..]) {
        (Subject::Producer | Subject::Consumer, [value, session, connection]) => {
            branch(name, [leaf("connectionId", *connection), leaf("sessionId", *session), leaf("value", *value)])
        }
        _ => branch(name, [leaf("value", notice.id.as_str())]),
    }
}

fn destination(address: &Address) -> Element {
    let class = match address.kind {
        AddressKind::Queue => "ActiveMQQueue",
        AddressKind::Topic => "ActiveMQTopic",
        AddressKind::TempQueue => "ActiveMQTempQueue",
        AddressKind::TempTopic => "ActiveMQTempTopic",
    };
    of_class(class, branch("destination", [leaf("string", &*address.name), leaf("null", "")]))
}

fn of_class(class: &str, element: Element) -> Element {
    Element { attributes: vec![("class".to_owned(), class.to_owned())], ..element }
}
