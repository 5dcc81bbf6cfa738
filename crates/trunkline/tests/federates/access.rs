//! TLS, logins, rights, and where modules may come from.

use trunkline_fedpro::{Call, RtiConfiguration};

use crate::member::*;
use crate::rti::{PEM, Rti};

fn settings(readers: &str) -> String {
    format!(
        r#"
        [[security.user]]
        name = "ann"
        password = "a:1,"
        groups = ["planners"]
        [[security.user]]
        name = "bob"
        password = "b"
        groups = ["drivers"]
        [[security.rule]]
        match = "topic://hla.Traffic"
        admin = "planners"
        write = ["planners", "drivers"]
        read = {readers}
        "#
    )
}

#[test]
fn federates_over_tls_and_tcp_share_a_federation() -> Outcome {
    let rti = Rti::start("");
    let secure = Federate::builder(&format!("hla+ssl://{}", rti.tls_address));
    raises!(secure.clone().connect(), ConnectionFailed);
    raises!(Federate::connect(&rti.tls_address), ConnectionFailed);
    let (a, b) = (rti.federation().join_by(secure.clone().ca(PEM), "a"), rti.federation().join("b"));
    let (car, large) = (b.share_vehicle(&a)?, [(a.speed, Bytes::from(vec![1; 1 << 20]))]);
    b.update_attribute_values(car, &large, b"")?;
    gets!(a, ReflectAttributeValues { values, .. } if values == large);
    a.send_interaction(a.honk, &[(a.volume, large[0].1.clone())], b"")?;
    gets!(b, ReceiveInteraction { parameters, .. } if parameters[0].1 == large[0].1);
    Ok(())
}

#[test]
fn users_log_in_and_rules_say_who_may_join() -> Outcome {
    let rti = Rti::start(&settings(r#"["planners", "drivers"]"#));
    let builder = Federate::builder(&rti.address);
    raises!(builder.clone().connect(), Unauthorized);
    raises!(builder.clone().login("ann", "wrong").connect(), Unauthorized);
    let ann = rti.federation().join_by(builder.clone().login("ann", "a:1,"), "ann");
    raises!(ann.create_federation_execution("Other", &[module("Traffic")], TimeKind::Float), Unauthorized);

    // As a federate of 1516-2010 does it.
    let bob = builder.login("bob", "b").connect()?;
    let connect_with = |settings: &str| {
        let configuration = Some(RtiConfiguration { additional_settings: settings.into(), ..Default::default() });
        bob.call(Call::Connect { configuration, credentials: None })
    };
    bob.disconnect()?;
    raises!(connect_with("user=ann\npassword=b"), Unauthorized);
    raises!(bob.list_federation_executions(), NotConnected);
    connect_with("other=1, User = bob,password=%62")?;
    raises!(bob.destroy_federation_execution("Traffic"), Unauthorized);
    bob.join_federation_execution(None, "driver", "Traffic", &[])?;

    rti.reconfigure(&settings(r#""planners""#));
    let last = bob.next_callback(PATIENCE)?;
    assert!(
        matches!(&last, Some(ConnectionLost { reason }) if reason.contains("bob lacks the right read")),
        "{last:?}"
    );
    ann.declare()
}

#[test]
fn a_module_that_is_only_named_comes_from_the_rtis_directory() -> Outcome {
    let rti = Rti::start(&format!("[hla]\nfom = '{}/../../tests/hla'", env!("CARGO_MANIFEST_DIR")));
    let (federate, named) = (Federate::connect(&rti.address)?, |url: &str| [FomModule::Url(url.into())]);
    raises!(federate.create_federation_execution("F", &named("Other.xml"), TimeKind::Float), CouldNotOpenFom);
    federate.create_federation_execution("F", &named("jar:file:/app.jar!/Weather.xml"), TimeKind::Float)?;
    federate.join_federation_execution(None, "tester", "F", &[])?;
    federate.get_object_class_handle("Cloud").map(drop)
}

#[test]
fn a_users_rate_slows_its_messages_and_loses_none() -> Outcome {
    let rti = Rti::start(&format!(
        "{}[[security.limit]]\nfor = 'user:ann'\nmessages_per_second = 20",
        settings("'planners'")
    ));
    let join = |name| rti.federation().join_by(Federate::builder(&rti.address).login("ann", "a:1,"), name);
    let (a, b, started) = (join("a"), join("b"), std::time::Instant::now());
    a.declare().and_then(|()| b.declare())?;
    for _ in 0..32 {
        a.send_interaction(a.honk, &[], b"")?;
        gets!(b, ReceiveInteraction { .. });
    }
    assert!(started.elapsed().as_millis() >= 500);
    Ok(())
}
