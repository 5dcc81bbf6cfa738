//! What the management API and the bridges rely on. The suites under `tests/` cover the protocols.

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};

use trunkline_access::{Access, AuditSettings, Credentials, Entry, Grants, Login, Password, Peer, Principal};
use trunkline_access::{Refusal, Right, Role, Rule, Secret, Settings, User};
use trunkline_message::Address;

const PEER: Peer = Peer { address: None, protocol: "test" };

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

fn wait(login: Login) -> Result<Principal, Refusal> {
    let (waker, mut login) = (Waker::from(Arc::new(Unpark(thread::current()))), pin!(login));
    loop {
        match login.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(outcome) => return outcome,
            Poll::Pending => thread::park(),
        }
    }
}

fn login(access: &Arc<Access>, user: &str, password: &str) -> Login {
    access.login(
        Credentials { user: Some(user), password: Some(password.as_bytes()), ..Credentials::default() },
        PEER,
        0,
    )
}

fn user(name: &str, group: &str) -> User {
    let password = Some(Password::Plain(Secret(name.into())));
    User { name: name.into(), password, groups: vec![group.into()], ..User::default() }
}

#[test]
fn roles_narrow_as_users_and_rules_are_added() {
    let access = Access::new(Settings::default());
    let roles = || ["boss", "eye", "app", ""].map(|name| wait(login(&access, name, name)).unwrap().role());
    assert_eq!(roles(), [Role::Operator; 4]);
    let users = vec![user("boss", "admins"), user("eye", "viewers"), user("app", "apps")];
    let settings = Settings { users, allow_anonymous: true, ..Settings::default() };
    access.swap(settings.clone());
    assert_eq!(roles(), [Role::Operator, Role::Operator, Role::Operator, Role::Client]);
    access.swap(Settings { rules: Some(Vec::new()), ..settings.clone() });
    assert_eq!(roles(), [Role::Operator, Role::Viewer, Role::Client, Role::Client]);
    access.swap(Settings { operators: Some(vec!["user:app".into()]), ..settings });
    assert_eq!(roles(), [Role::Client, Role::Viewer, Role::Operator, Role::Client]);
}

#[test]
fn a_fleet_with_one_password_shares_a_check_and_then_needs_none() {
    let password = Password::from_hash(&Password::hash(b"secret")).ok();
    let access = Access::new(Settings { users: vec![User { password, ..user("app", "apps") }], ..Settings::default() });
    let fleet: Vec<_> = (0..5000).map(|_| login(&access, "app", "secret")).collect();
    assert!(fleet.into_iter().all(|login| wait(login).is_ok()));
    let again = pin!(login(&access, "app", "secret")).poll(&mut Context::from_waker(Waker::noop()));
    assert!(matches!(again, Poll::Ready(Ok(_))));
    // One member that retries an old password uses up nobody's guesses.
    assert!((0..100).all(|_| wait(login(&access, "app", "old")).err() == Some(Refusal::BadCredentials)));
}

#[test]
fn an_internal_principal_follows_the_rules_in_force() {
    let granting = |pattern: &str| {
        let grants = Grants { write: vec!["bridges".into()], ..Grants::default() };
        Settings {
            rules: Some(vec![Rule { patterns: vec![Address::topic(pattern)], exceptions: Vec::new(), grants }]),
            ..Settings::default()
        }
    };
    let access = Access::new(granting("a.>"));
    let mut admission = access.admit(access.internal("dds", &["bridges".into()]), PEER, Waker::noop().clone()).unwrap();
    let writable = |principal: &Principal| {
        ["a.x", "b.x", "a.x,b.x"].map(|name| principal.may(Right::Write, &Address::topic(name)))
    };
    assert_eq!((admission.refresh(0), writable(admission.principal())), (Ok(false), [true, false, false]));
    access.swap(granting("b.>"));
    assert_eq!((admission.refresh(0), writable(admission.principal())), (Ok(true), [false, true, false]));
}

#[test]
fn entries_that_could_not_be_written_are_counted_once_the_log_works() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("later/audit.log");
    let access = Access::new(Settings { audit: Some(AuditSettings::at(file.clone())), ..Settings::default() });
    access.audit(Entry::new("first"));
    access.flush_audit();
    std::fs::create_dir(folder.path().join("later")).unwrap();
    access.audit(Entry::new("second"));
    access.flush_audit();
    let text = std::fs::read_to_string(file).unwrap();
    assert!(
        text.contains(r#""event":"second""#) && text.contains(r#""event":"lost","outcome":"ok","entries":1"#),
        "{text}"
    );
}
