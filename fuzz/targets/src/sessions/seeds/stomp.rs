use crate::input::{join, step};
use crate::sessions::{CHECKPOINT, RESTART};

/// A blank stands for the end of a line, and `;` for the end of the headers.
const CONVERSATIONS: &[&[&str]] = &[
    &[
        "SUBSCRIBE id:1 destination:/queue/q ack:client-individual selector:k>0 activemq.prefetchSize:2 receipt:1;",
        "SEND destination:/queue/q k:1 persistent:true priority:7 expires:1900000000000 content-length:2;hi",
        "SEND destination:/queue/q k:2 JMSXGroupID:g JMSXGroupSeq:1 reply-to:/temp-queue/r correlation-id:a\\cb type:y;x",
        "NACK id:1 subscription:1;",
        "BEGIN transaction:t;",
        "SEND destination:/queue/p,/topic/t k:1 transaction:t persistent:true;x",
        "ACK id:2 transaction:t;",
        "COMMIT transaction:t receipt:2;",
        "BEGIN transaction:u;",
        "ABORT transaction:u;",
        "DISCONNECT receipt:3;",
    ],
    &[
        "SUBSCRIBE id:1 destination:/topic/t.> activemq.subscriptionName:s ack:client transformation:jms-map-json;",
        "SUBSCRIBE id:2 destination:/queue/Consumer.a.VirtualTopic.v activemq.exclusive:true activemq.priority:1;",
        "SEND destination:/topic/t.a persistent:true transformation:jms-map-xml;<map><entry><string>k</string><int>1</int></entry></map>",
        "SEND destination:/topic/t.b transformation:jms-map-json;{\"map\":{\"entry\":[{\"string\":\"k\",\"long\":1}]}}",
        "SEND destination:/topic/VirtualTopic.v persistent:true ActiveMQ.Retain:true amq-msg-type:text;x",
        "SUBSCRIBE id:3 destination:/queue/q browser:true;",
        "UNSUBSCRIBE id:1 activemq.subscriptionName:s;",
    ],
    &[
        "SUBSCRIBE id:1 destination:/topic/ActiveMQ.Advisory.> transformation:jms-advisory-json;",
        "SEND destination:/queue/q persistent:true AMQ_SCHEDULED_DELAY:10 AMQ_SCHEDULED_PERIOD:10 AMQ_SCHEDULED_REPEAT:2;x",
        "SEND destination:/queue/q AMQ_SCHEDULED_CRON:*\t*\t*\t*\t*;x",
        "SEND destination:/topic/ActiveMQ.Scheduler.Management AMQ_SCHEDULER_ACTION:BROWSE ACTION_START_TIME:0 reply-to:/queue/r;",
        "SEND destination:/queue/ActiveMQ.Statistics.Destination.q reply-to:/queue/r;",
    ],
];

fn frame(control: u8, text: &str) -> Vec<u8> {
    let (head, body) = text.split_once(';').expect("the headers end");
    step(control, format!("{}\n\n{body}\0", head.replace(' ', "\n").replace('\t', " ")))
}

pub fn all() -> Vec<Vec<u8>> {
    let mut seeds = Vec::new();
    for version in ["1.0", "1.2"] {
        let connect = format!("CONNECT accept-version:{version} client-id:c heart-beat:9000,9000;");
        for frames in CONVERSATIONS {
            let mut steps = vec![frame(0, &connect)];
            steps.extend(frames.iter().map(|text| frame(0, text)));
            if version == "1.0" {
                steps.extend([frame(CHECKPOINT | RESTART, &connect), frame(0, frames[0])]);
            }
            seeds.push(join(steps));
        }
    }
    seeds
}
