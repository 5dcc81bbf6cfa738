//! What operators write: the configuration, the XML of ActiveMQ and Artemis, QoS profiles, and addresses of all kinds.

use std::str::FromStr;
use std::sync::LazyLock;

use trunkline_dds::qos::Profiles;
use trunkline_server::{Config, Listener, NodeAddress, Origin};

use crate::input::{self, step};
use crate::{Target, words};

pub const TARGET: Target = Target {
    name: "settings",
    run: |input| input::one_of(&[|it| file("fuzz.toml", it), |it| file("fuzz.xml", it), profiles, address], input),
    seeds,
    words: &["server/src/config", "import/src", "dds/src/qos/profiles", "network/src/connector.rs", "access/src"],
    memory_mb_max: 256,
};

const ACTIVEMQ: &str = r#"<beans><broker brokerName="${n:b}" schedulerSupport="true"><destinationPolicy><policyMap><policyEntries>
<policyEntry queue="a.>" memoryLimit="1mb" prioritizedMessages="true"><deadLetterStrategy><individualDeadLetterStrategy queuePrefix="D."/></deadLetterStrategy></policyEntry>
</policyEntries></policyMap></destinationPolicy><destinationInterceptors><virtualDestinationInterceptor><virtualDestinations>
<compositeQueue name="c"><forwardTo><filteredDestination selector="k=1" queue="q"/></forwardTo></compositeQueue><virtualTopic name="V.>" prefix="C.*."/>
</virtualDestinations></virtualDestinationInterceptor></destinationInterceptors>
<networkConnectors><networkConnector uri="static:(tcp://localhost:1)" networkTTL="2"/></networkConnectors>
<systemUsage><systemUsage><memoryUsage><memoryUsage limit="64 mb"/></memoryUsage></systemUsage></systemUsage>
<plugins><simpleAuthenticationPlugin><users><authenticationUser username="u" password="p" groups="g"/></users></simpleAuthenticationPlugin>
<authorizationPlugin><map><authorizationMap><authorizationEntries><authorizationEntry queue=">" read="g" write="g"/></authorizationEntries></authorizationMap></map></authorizationPlugin>
<redeliveryPlugin><redeliveryPolicyMap><redeliveryPolicyMap><defaultEntry><redeliveryPolicy maximumRedeliveries="2" redeliveryDelay="10"/></defaultEntry></redeliveryPolicyMap></redeliveryPolicyMap></redeliveryPlugin></plugins>
<transportConnectors><transportConnector uri="tcp://localhost:1?maximumConnections=9&amp;wireFormat.maxFrameSize=9999"/></transportConnectors></broker></beans>"#;
const ARTEMIS: &str = r##"<configuration xmlns="urn:activemq"><core xmlns="urn:activemq:core"><name>b</name><security-enabled>false</security-enabled>
<global-max-size>64Mb</global-max-size><acceptors><acceptor name="a">tcp://localhost:1?protocols=CORE,AMQP;anycastPrefix=q.</acceptor></acceptors>
<address-settings><address-setting match="a.#"><max-delivery-attempts>3</max-delivery-attempts><redelivery-delay>5</redelivery-delay><max-size-bytes>1K</max-size-bytes></address-setting></address-settings>
<security-settings><security-setting match="#"><permission type="send" roles="g"/></security-setting></security-settings>
<diverts><divert name="d"><address>a</address><forwarding-address>b</forwarding-address><filter string="k=1"/></divert></diverts>
<addresses><address name="a"><anycast><queue name="a"/></anycast></address></addresses></core></configuration>"##;
const ADDRESSES: [&str; 7] = [
    "auto+ssl://[::1]:1?maximumConnections=9&wireFormat.maxFrameSize=9999&transport.x=%41",
    "static:(tcp://localhost:1,failover:(ssl://localhost:2))?maxReconnectDelay=5",
    "multicast://default?group=g",
    "https://localhost:1",
    "127.0.0.0/8:1-2",
    "corbaloc:iiop:1.2@localhost:1,:[::1]/a%20b",
    "CN=a\\,b+OU=#0c0141,O=\"c\"",
];

/// Settings name other files. This keeps such names inside the folder of the file.
fn confined(input: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    for (at, &byte) in input.iter().enumerate() {
        let (before, after) = (out.last().copied().unwrap_or(b' '), input.get(at + 1));
        let is_rooted = byte == b'/' && b"\"'>=,} \t\n".contains(&before) && after != Some(&b'>');
        match byte {
            b'.' if before == b'.' => out.push(b'_'),
            b':' if out.ends_with(b"file") => out.push(b'_'),
            _ if is_rooted => out.extend(b"./"),
            _ => out.push(byte),
        }
    }
    out
}

fn file(name: &str, input: &[u8]) -> bool {
    let folder = tempfile::tempdir().expect("there is a place for temporary files");
    std::fs::write(folder.path().join(name), confined(input)).expect("the folder can be written");
    Config::read(&folder.path().join(name)).map_err(|error| error.to_string()).is_ok()
}

fn profiles(input: &[u8]) -> bool {
    let Ok(profiles) = Profiles::parse("fuzz.xml", &String::from_utf8_lossy(input)) else { return false };
    for profile in profiles.names().iter().take(8).filter_map(|name| profiles.get(name).ok()) {
        let _ = (profile.participant_qos(), profile.publisher_qos(), profile.writer_qos("T"), profile.reader_qos("T"));
    }
    true
}

fn address(input: &[u8]) -> bool {
    fn is<T: FromStr>(text: &str) -> bool {
        text.parse::<T>().is_ok()
    }
    let parsers: [fn(&str) -> bool; _] = [
        is::<Listener>,
        is::<Origin>,
        is::<NodeAddress>,
        is::<trunkline_network::Connector>,
        is::<trunkline_network::Group>,
        is::<trunkline_network::Target>,
        is::<trunkline_corba::Place>,
        is::<trunkline_giop::Ior>,
        |text| trunkline_access::Subject::parse(text).is_ok(),
        |text| trunkline_access::Password::from_hash(text).is_ok(),
        |text| Config::parse_memory_limit(text).is_ok(),
    ];
    str::from_utf8(input).is_ok_and(|text| parsers.iter().filter(|parse| parse(text)).count() > 0)
}

fn seeds() -> Vec<Vec<u8>> {
    static MANUAL: LazyLock<String> = LazyLock::new(|| words::texts("docs", "md").concat());
    let examples = |fence| MANUAL.split(fence).skip(1).filter_map(|rest: &str| rest.split("```").next());
    let mut seeds = vec![step(1, ACTIVEMQ), step(1, ARTEMIS)];
    seeds.extend(examples("```toml").map(|text| step(0, text)));
    seeds.extend(examples("```xml").filter(|text| text.contains("qos")).map(|text| step(2, text)));
    seeds.extend(words::texts("tests/python/dds", "xml").iter().map(|text| step(2, text)));
    seeds.extend(ADDRESSES.map(|text| step(3, text)));
    seeds
}
