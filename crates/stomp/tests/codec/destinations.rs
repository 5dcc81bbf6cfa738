use trunkline_message::{Address, AddressKind};
use trunkline_stomp::{
    DestinationError, NoTemporaries, TemporaryNames, has_destination_prefix, parse_destination, spell_destination,
};

fn parse(text: &str) -> Result<Address, DestinationError> {
    parse_destination(text, |kind, name| Ok(Address::new(kind, format!("own:{name}"))))
}

#[test]
fn destinations_are_read_and_spelled() {
    for (text, qualified, spelled) in [
        ("/queue/a.b", "queue://a.b", "/queue/a.b"),
        (" /topic/a/b ", "topic://a/b", "/topic/a/b"),
        ("/queue/a?consumer.prefetchSize=1&x=y,z", "queue://a", "/queue/a"),
        ("plain", "queue://plain", "/queue/plain"),
        ("topic://t", "topic://t", "/topic/t"),
        ("/remote-temp-queue/ID:1", "temp-queue://ID:1", "/remote-temp-queue/ID:1"),
        ("/temp-topic/r", "temp-topic://own:/temp-topic/r", "/remote-temp-topic/own:/temp-topic/r"),
        ("/queue/a, /queue/b,/topic/c", "queue://a,b,topic://c", "/queue/a,/queue/b,/topic/c"),
        ("/topic/a,b,", "topic://a,queue://b", "/topic/a,/queue/b"),
    ] {
        let address = parse(text).unwrap();
        assert_eq!(address.to_string(), qualified);
        assert_eq!(spell_destination(&address, &NoTemporaries), spelled);
        assert_eq!(parse(spelled), Ok(address));
    }
}

#[test]
fn a_destination_needs_a_name() {
    for text in ["", " , ", "/queue/", "/temp-queue/", "/queue/a,/topic/"] {
        assert!(parse(text).is_err() && !has_destination_prefix(text), "{text:?}");
    }
    assert_eq!(["/temp-queue/a", "/queue/a,/topic/b", "a"].map(has_destination_prefix), [true, true, false]);
}

#[test]
fn an_owner_sees_its_own_name_for_a_temporary_destination() {
    struct Owner;
    impl TemporaryNames for Owner {
        fn own_name(&self, address: &Address) -> Option<&str> {
            (&*address.name == "mine").then_some("/temp-queue/replies")
        }
    }
    let spell = |name| spell_destination(&Address::new(AddressKind::TempQueue, name), &Owner);
    assert_eq!(["mine", "theirs"].map(spell), ["/temp-queue/replies", "/remote-temp-queue/theirs"]);
}
