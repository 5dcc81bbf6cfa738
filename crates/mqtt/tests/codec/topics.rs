use trunkline_message::{Address, AddressKind};
use trunkline_mqtt::{Filter, Reason, parse_topic, spell_topic};

#[test]
fn names_map_as_in_activemq_and_special_characters_are_escaped() {
    let pairs = [
        ("a/b", "a.b"),
        ("v1.2/x", "v1/2.x"),
        ("a/*/>", "a.+.#"),
        ("/a//", ".a.."),
        ("a,b?c=d", "a%2Cb%3Fc=d"),
        (" a b /c", "%20a b%20.c"),
        ("100%/a%20b", "100%.a%20b"),
        ("%2C", "%252C"),
        ("%09a/%E2%82%AC", "%09a.%E2%82%AC"),
        ("a%2Ab", "a*b"),
        ("%2A/%3E", "%2A.%3E"),
        ("$SYS/é", "$SYS.é"),
    ];
    for (topic, name) in pairs {
        assert_eq!(parse_topic(topic).unwrap(), Address::topic(name));
        assert_eq!(spell_topic(&Address::topic(name)).unwrap(), topic);
    }
}

fn random_name(random: &mut fastrand::Rng, pieces: &[&str]) -> String {
    (0..random.usize(1..7)).map(|_| pieces[random.usize(..pieces.len())]).collect()
}

#[test]
fn every_topic_survives_the_way_there_and_back_as_one_plain_destination() {
    let pieces = ["a", "/", ".", "*", ">", ",", "?", " ", "09", "%", "25", "2C", "20", "2A", "3E", "00", "2", "é"];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..50_000 {
        let topic = random_name(&mut random, &pieces);
        let address = parse_topic(&topic).unwrap();
        assert!(!address.name.contains([',', '?']) && address.name.trim() == &*address.name, "{topic:?}");
        assert!(address.name.split('.').all(|segment| segment != "*" && segment != ">"), "{topic:?}");
        assert_eq!(spell_topic(&address).unwrap(), topic);
    }
}

#[test]
fn every_plain_destination_survives_the_way_there_and_back() {
    let pieces = ["a", "/", ".", "a*", ">b", "+", "#", "\0", "a b", "%", "25", "2C", "20", "2A", "3E", "00"];
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..50_000 {
        let address = Address::topic(random_name(&mut random, &pieces));
        let topic = spell_topic(&address).unwrap();
        assert!(!topic.contains('\0'));
        assert_eq!(parse_topic(&topic).unwrap(), address);
    }
}

#[test]
fn other_kinds_of_destination_have_names_to_publish_to() {
    let address = Address::new(AddressKind::TempQueue, "ID:host.example-1:1:1");
    assert_eq!(spell_topic(&address).unwrap(), "$jms/temp-queue/ID:host/example-1:1:1");
    assert_eq!(parse_topic("$jms/temp-queue/ID:host/example-1:1:1").unwrap(), address);
    assert_eq!(parse_topic("$jms/queue/a/b").unwrap(), Address::queue("a.b"));
}

#[test]
fn a_name_that_grows_too_long_has_no_topic() {
    assert_eq!(spell_topic(&Address::topic("a*".repeat(20_000))), None);
    assert_eq!(spell_topic(&Address::topic("a\t".repeat(20_000))), None);
}

#[test]
fn filters_become_patterns_or_are_refused() {
    assert_eq!(Filter::parse("+/a/#").unwrap(), Filter { pattern: Address::topic("*.a.>"), is_shared: false });
    assert_eq!(Filter::parse("$share/g//+").unwrap(), Filter { pattern: Address::topic(".*"), is_shared: true });
    for text in ["", "a+", "a/#/b", "#a", "#/", "$share/g", "$share//a", "$share/+/a", "$share/g/", "$jms/queue/a"] {
        assert_eq!(Filter::parse(text).unwrap_err().reason, Reason::TOPIC_FILTER_INVALID, "{text:?}");
    }
    assert_eq!(parse_topic("a/+").unwrap_err().reason, Reason::TOPIC_NAME_INVALID);
}
