//! One suite for every form of URL. Each test runs all cases side by side, on destinations of their own.

mod acknowledging;
mod content;
mod cutting;
mod delivering;
mod embedded;
mod limits;
mod peers;
mod scripted;
mod server;
mod subscribing;
mod support;
mod transacting;

use support::{Case, Target};

fn cases() -> Vec<Case> {
    [content::CASES, delivering::CASES, acknowledging::CASES, transacting::CASES, subscribing::CASES].concat()
}

#[tokio::test]
async fn tcp() {
    let server = server::Server::start().await;
    Target::new(&server.tcp).run(cases()).await;
    server.stop().await;
}

#[tokio::test]
async fn ssl() {
    let server = server::Server::start().await;
    Target::new(&format!("{}?ca={}", server.ssl, server::CERTIFICATE)).run(cases()).await;
    let untrusted = trunkline_client::Connection::connect(&server.ssl).await.unwrap_err();
    assert_eq!(untrusted.kind(), trunkline_client::ErrorKind::Security, "{untrusted}");
    server.stop().await;
}

#[tokio::test]
async fn failover() {
    let server = server::Server::start().await;
    let (_bound, refusing) = support::refusing_url();
    Target::new(&format!("failover:({refusing},{})?randomize=false", server.tcp)).run(cases()).await;
    Target::new(&server.tcp).run(cutting::CASES.to_vec()).await;
    server.stop().await;
}

#[tokio::test]
async fn vm_in_memory() {
    Target::new("vm://conformance").run(cases()).await;
}

#[tokio::test]
async fn vm_with_data() {
    let directory = tempfile::tempdir().unwrap();
    Target::new(&format!("vm://stored?data={}", directory.path().display())).run(cases()).await;
}

#[tokio::test]
#[ignore = "needs ActiveMQ on this host, which tests/rust/activemq starts"]
async fn activemq() {
    let target = Target::new("tcp://127.0.0.1:61616");
    let refused = ["shared_subscribers_divide_a_topic", "a_shared_durable_subscription_outlasts_its_consumers"];
    target.refusing(&refused).run([cases(), cutting::CASES.to_vec()].concat()).await;
}
