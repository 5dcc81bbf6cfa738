use trunkline_fom::*;

const FILES: [(&str, &str); 3] = [
    ("harbour.xml", include_str!("models/harbour.xml")),
    ("pilots.xml", include_str!("models/pilots.xml")),
    ("types.xml", include_str!("models/types.xml")),
];

fn parse(name: &str, text: &str) -> Module {
    Module::parse(name, text.as_bytes()).unwrap()
}

fn modules(order: &[usize]) -> Vec<Module> {
    order.iter().map(|at| parse(FILES[*at].0, FILES[*at].1)).collect()
}

/// All that a model says, without its indexes.
fn summary(model: &Model) -> Vec<String> {
    let mut lines = Vec::new();
    for class in model.object_classes() {
        for attribute in class.attributes.iter().map(|id| &model[*id]) {
            let data_type = attribute.data_type.map(|id| &model[id].name);
            let (name, transportation) = (&attribute.name, &model[attribute.transportation].name);
            lines.push(format!("{} {name} {data_type:?} {transportation} {:?}", class.name, attribute.order));
        }
    }
    for class in model.interaction_classes() {
        lines.extend(class.parameters.iter().map(|id| format!("{} {}", class.name, model[*id].name)));
    }
    lines.extend(model.data_types().iter().map(|one| format!("{} {:?}", one.name, std::mem::discriminant(&one.kind))));
    lines.push(format!("{:?} {:?} {:?}", model.switches(), model.time_type(), model.update_rates()));
    lines.sort();
    lines
}

#[test]
fn modules_of_both_editions_merge_in_any_order() {
    let model = Model::new(&modules(&[0, 1, 2])).unwrap();
    for order in [[0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        assert_eq!(summary(&Model::new(&modules(&order)).unwrap()), summary(&model), "{order:?}");
    }
    let [tanker, tug] =
        ["Vessel.Tanker.Small", "HLAobjectRoot.Vessel.Tug.Small"].map(|name| model.object_class(name).unwrap());
    assert_ne!(tanker, tug);
    assert_eq!(model.attribute(tug, "HLAprivilegeToDeleteObject"), Some(AttributeId::PRIVILEGE_TO_DELETE));
    assert_eq!(model.attribute(tug, "Load"), None);
    assert!(model.has_attribute(tanker, model.attribute(tug, "Pilot").unwrap()));
    assert_eq!(model[tug].directed_interactions, [model.interaction_class("Board").unwrap()]);
    let (position, speed) = (model.attribute(tug, "Position").unwrap(), model.attribute(tug, "Speed").unwrap());
    let [berth, channel] = ["Berth", "Channel"].map(|name| model.dimension(name).unwrap());
    assert!(model.is_available(tug, position, berth) && !model.is_available(tug, speed, berth));
    assert!(model.is_available(tanker, speed, channel) && !model.is_available(tug, speed, channel));
    assert_eq!((model[berth].default_range, model[channel].default_range), (None, Some((2, 5))));
    assert!(!model[model[speed].transportation].is_reliable);
    assert_eq!((model.update_rate("Slow"), model.time_type()), (Some(0.5), Some(TimeType::Float64)));
    let switches = Switches {
        attribute_scope_advisory: true,
        automatic_resign_action: ResignAction::DeleteObjects,
        ..Switches::default()
    };
    assert_eq!(model.switches(), switches);
    let warnings: Vec<_> = model.warnings().collect();
    assert!(matches!(warnings[..], [only] if only.contains("Secret has the unknown encoding")), "{warnings:?}");
}

#[test]
fn indexes_stay_when_modules_are_added() {
    let first = Model::new(&modules(&[0])).unwrap();
    let later = first.extended(&modules(&[1, 0, 2])).unwrap();
    assert_eq!(later.modules().len(), 3);
    assert_eq!(later.attributes()[..first.attributes().len()], *first.attributes());
    assert_eq!(later.parameters()[..first.parameters().len()], *first.parameters());
    assert!(first.object_classes().iter().zip(later.object_classes()).all(|(old, new)| old.name == new.name));
    let knots = first.data_type("Knots").unwrap();
    assert!(matches!((&first[knots].kind, &later[knots].kind), (DataKind::Opaque, DataKind::Alias(_))));
}

#[test]
fn the_merged_model_and_the_management_model_read_back() {
    let model = Model::new(&modules(&[0, 1, 2])).unwrap();
    let again = [parse("mim.xml", &model.management_xml()), parse("all.xml", &model.to_xml())];
    assert_eq!(summary(&Model::new(&again).unwrap()), summary(&model));
    assert_eq!(summary(&model.extended(&again).unwrap()), summary(&model));
}

#[test]
fn a_conflict_names_both_files_and_what_differs() {
    let extra = "<attribute><name>Draught</name></attribute><attribute>";
    for (file, old, new, subject) in [
        (0, "<dataType>Knots", "<dataType>Degrees", "attribute Speed of object class HLAobjectRoot.Vessel:"),
        (0, "<order>Receive", "<order>TimeStamp", "attribute Name of object class HLAobjectRoot.Vessel:"),
        (0, "<attribute>", extra, "object class HLAobjectRoot.Vessel:"),
        (0, "<name>Aboard", "<name>Souls", "interaction class HLAinteractionRoot.Signal.Distress:"),
        (0, "<upperBound>100", "<upperBound>99", "dimension Berth"),
        (0, "<rate>0.5", "<rate>2", "update rate Slow"),
        (1, "<value>4", "<value>5", "enumerator Fish of data type Cargo"),
        (2, "<name>Latitude", "<name>North", "data type Position"),
    ] {
        let mut all = modules(&[0, 1, 2]);
        all.push(parse("changed.xml", &FILES[file].1.replacen(old, new, 1)));
        for _ in 0..2 {
            let FomError { kind, message } = Model::new(&all).unwrap_err();
            assert_eq!(kind, ErrorKind::Inconsistent);
            assert!([FILES[file].0, "changed.xml", subject].iter().all(|part| message.contains(part)), "{message}");
            all.reverse();
        }
    }
}

#[test]
fn a_repeat_may_be_saved_in_any_way() {
    let expected = summary(&Model::new(&modules(&[0])).unwrap());
    let text = FILES[0].1.replace("<name>", "<name>\n ").replace('\n', "\r\n").replace("TimeStamp", "Timestamp");
    let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [utf16, format!("\u{feff}{text}").into_bytes(), [text.as_bytes(), b"<!-- \xe9 -->"].concat()] {
        let both = [Module::parse("saved.xml", &bytes).unwrap(), modules(&[0]).remove(0)];
        assert_eq!(summary(&Model::new(&both).unwrap()), expected);
    }
}

#[test]
fn bad_modules_are_refused_with_their_place() {
    let changed = |old, new| FILES[0].1.replacen(old, new, 1);
    for (text, cause) in [
        (String::new(), "bad.xml:1:1: there is no <objectModel>"),
        ("<beans/>".into(), "the root is <beans>"),
        ("<objectModel DTDversion='1516.2'/>".into(), "1516-2000"),
        ("<objectModel>\n<objects>".into(), "<objects> of line 2 is never closed"),
        (format!("<objectModel>{}", "<a>".repeat(100_000)), "over 64 deep"),
        (changed("Vessel", "&ship;"), "entities are never resolved"),
        (changed("HLAobjectRoot", "Root"), "must be inside HLAobjectRoot"),
        (changed("<attribute>", "<attribute name='Flag'/><attribute>"), "<attribute name=\"Flag\"> is the format of"),
        ("<objectModel><objects><objectClass name='HLAobjectRoot'/></objects></objectModel>".into(), "1516-2000"),
        (changed("Vessel", "Ves.sel"), "holds a full stop"),
        (changed("<order>Receive", "<order>Soon"), "order is \"Soon\""),
        (changed("<dimension>Berth", "<dimension>Quay"), "no module defines the dimension Quay"),
        (changed("<name>Load", "<name>Speed"), "declares the attribute Speed, which it inherits"),
        (changed("<name>Load", "<name>Papers"), "has the attribute Papers twice"),
        (changed("[2..5)", "[2..17)"), "no range within [0..16)"),
    ] {
        let error = Module::parse("bad.xml", text.as_bytes()).and_then(|module| Model::new(&[module])).unwrap_err();
        assert!(error.message.starts_with("bad.xml:") && error.message.contains(cause), "{error} lacks {cause}");
    }
}

#[test]
fn no_class_or_member_is_lost_to_the_way_its_tag_is_written() {
    let text = FILES[0].1.replace("objectClass>", "ObjectClass>").replace("parameter>", "PARAMETER>");
    let text = text.replace("order>", "Order>").replace("<attribute>", "<attribute name='repeated'>");
    assert_eq!(
        summary(&Model::new(&[parse("typed.xml", &text)]).unwrap()),
        summary(&Model::new(&modules(&[0])).unwrap())
    );
}
