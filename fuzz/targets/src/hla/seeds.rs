//! A conversation for each group of services. Calls with the same fields differ in one byte, so mutation finds the rest.

use trunkline_fedpro::Call::*;
use trunkline_fedpro::frame::Kind;
use trunkline_fedpro::*;
use trunkline_fom::{Model, Module};

use super::{CONNECT, MODEL, World};
use crate::input::{join, step};

fn encoded(control: u8, call: &Call) -> Vec<u8> {
    let mut bytes = vec![control];
    call.encode(&mut bytes);
    bytes
}

fn conversations() -> Vec<Vec<(u8, Call)>> {
    let model = Model::new(&[Module::parse("m.xml", MODEL.as_bytes()).expect("it is valid")]).expect("it is valid");
    let class_id = |name| model.object_class(name).expect("it is in the model");
    let attribute_of = |class, name| AttributeHandle(model.attribute(class_id(class), name).expect("it has it").0 + 1);
    let interaction_of =
        |name| InteractionClassHandle(model.interaction_class(name).expect("it is in the model").0 + 1);
    let (class, attribute) = (ObjectClassHandle(class_id("Vehicle").0 + 1), attribute_of("Vehicle", "Position"));
    let (interaction, dimension) =
        (interaction_of("Signal"), DimensionHandle(model.dimension("X").expect("it has it").0 + 1));
    let (attributes, tag, at) = (|| vec![attribute], Bytes::new, LogicalTime::integer);
    let subscribe =
        |class, attributes| SubscribeObjectClassAttributes { class, attributes, rate: None, passive: false };
    let start = [
        (0, PublishObjectClassAttributes { class, attributes: attributes() }),
        (2, PublishObjectClassAttributes { class, attributes: attributes() }),
        (2, subscribe(class, attributes())),
        (0, PublishInteractionClass { interaction }),
        (0, RegisterObjectInstance { class, name: None }),
    ];
    let mut world = World::new(1);
    start.iter().for_each(|(federate, call)| world.step(*federate, call.clone()));
    let Some(Ok(Reply::Object(object))) = world.last_outcome else { panic!("no object is registered") };
    world.step(0, CreateRegion { dimensions: vec![dimension] });
    let Some(Ok(Reply::Region(region))) = world.last_outcome else { panic!("no region is created") };
    let update = |time| UpdateAttributeValues { object, values: vec![(attribute, "v".into())], tag: tag(), time };
    let (label, pairs) = (|| "l".to_owned(), || vec![(attributes(), vec![region])]);
    let everybody = |call: Call| [0, 1, 2].map(|federate| (federate, call.clone())).to_vec();
    let managed = "HLAmanager.HLAfederate";
    let request = model.interaction_class("HLAmanager.HLAfederate.HLAadjust.HLAsetTiming").expect("it is standard");
    let parameter = |name, value: &[u8]| {
        (ParameterHandle(model.parameter(request, name).expect("it is standard").0 + 1), Bytes::copy_from_slice(value))
    };
    let parameters =
        vec![parameter("HLAfederate", &[0, 0, 0, 4, 0, 0, 0, 1]), parameter("HLAreportPeriod", &[0, 0, 0, 1])];
    let request = InteractionClassHandle(request.0 + 1);
    let rests = [
        vec![
            (0, EnableTimeRegulation { lookahead: LogicalTimeInterval::integer(1) }),
            (2, EnableTimeConstrained),
            (0, update(Some(at(5)))),
            (2, NextMessageRequest { time: at(9) }),
            (0, TimeAdvanceRequest { time: at(7) }),
            (0, DeleteObjectInstance { object, tag: tag(), time: Some(at(9)) }),
            (0, Retract { retraction: MessageRetractionHandle(1 << 32 | 2) }),
            (2, FlushQueueRequest { time: at(20) }),
        ],
        vec![
            (2, AttributeOwnershipAcquisition { object, attributes: attributes(), tag: tag() }),
            (0, NegotiatedAttributeOwnershipDivestiture { object, attributes: attributes(), tag: tag() }),
            (0, ConfirmDivestiture { object, attributes: attributes(), tag: tag() }),
            (2, update(None)),
            (0, ReserveMultipleObjectInstanceNames { names: vec![label()] }),
            (2, ResignFederationExecution { action: ResignAction::CancelThenDeleteThenDivest }),
        ],
        vec![
            (0, CreateRegion { dimensions: vec![dimension] }),
            (0, SetRangeBounds { region, dimension, bounds: RangeBounds { lower: 1, upper: 5 } }),
            (0, CommitRegionModifications { regions: vec![region] }),
            (0, AssociateRegionsForUpdates { object, pairs: pairs() }),
            (
                0,
                SubscribeObjectClassAttributesWithRegions {
                    class,
                    pairs: pairs(),
                    active: true,
                    rate: Some("Slow".into()),
                },
            ),
            (0, update(None)),
            (
                0,
                SendInteractionWithRegions {
                    interaction,
                    parameters: vec![],
                    regions: vec![region],
                    tag: tag(),
                    time: None,
                },
            ),
        ],
        [
            vec![(0, RegisterFederationSynchronizationPoint { label: label(), tag: tag(), federates: vec![] })],
            everybody(SynchronizationPointAchieved { label: label(), successful: true }),
            vec![(0, RequestFederationSave { label: label(), time: None })],
            everybody(FederateSaveBegun),
            everybody(FederateSaveComplete),
            vec![(0, RequestFederationRestore { label: label() })],
            everybody(FederateRestoreComplete),
        ]
        .concat(),
        vec![
            (1, subscribe(ObjectClassHandle(class_id(managed).0 + 1), vec![attribute_of(managed, "HLAlogicalTime")])),
            (0, SetServiceReportingSwitch { enabled: true }),
            (1, PublishInteractionClass { interaction: request }),
            (1, SendInteraction { interaction: request, parameters, tag: tag(), time: None }),
            (super::WAIT, GetAttributeHandle { class, name: "Fuel".into() }),
        ],
    ];
    rests.into_iter().map(|rest| [&start[..], &rest].concat()).collect()
}

pub fn all() -> Vec<Vec<u8>> {
    let mut seeds = Vec::new();
    for calls in conversations() {
        let steps = join(calls.iter().map(|(control, call)| encoded(*control, call)));
        seeds.extend([0, 1].map(|node_count| step(0, step(node_count, &steps))));
        seeds.extend(calls.iter().skip(5).map(|(_, call)| encoded(1, call)));
    }
    let xml = b"<objectModel xmlns=\"http://standards.ieee.org/IEEE1516-2010\"/>";
    let size = (xml.len() as u32).to_le_bytes();
    let zip = [&b"PK\x03\x04"[..], &[0; 14], &size, &size, &[1, 0, 0, 0, b'm'], xml].concat();
    let (modules, federation) = (vec![FomModule::Compressed(zip.into())], "f".into());
    let create = CreateFederationExecution { federation, modules, mim: None, time_implementation: None };
    let calls = [CONNECT, create, super::join()].map(|call| encoded(Kind::Call as u8, &call));
    let others =
        [Kind::Heartbeat as u8, Kind::Resume as u8 | 0x80, Kind::CallbackResponse as u8, Kind::Terminate as u8];
    seeds.push(step(2, join(calls.into_iter().chain(others.map(|kind| step(kind, [0, 0, 0, 1, 0, 0, 0, 1]))))));
    seeds
}
