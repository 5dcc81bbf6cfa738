//! What the client commands say when they cannot do their work.

use std::io::Write;
use std::net::TcpListener;
use std::process::Command;

/// Runs a command that must fail and print nothing on standard output. Returns its standard error.
fn failure(args: &[&str]) -> String {
    let output = Command::new(env!("CARGO_BIN_EXE_trunkline")).args(args).env_clear().output().unwrap();
    assert!(!output.status.success() && output.stdout.is_empty(), "{output:?}");
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn a_server_of_another_protocol_gets_a_cause_and_a_hint() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("tcp://{}", listener.local_addr().unwrap());
    for command in [&["send", "q", "hello"][..], &["receive", "q"], &["bench"]] {
        std::thread::scope(|scope| {
            let server = scope.spawn(|| {
                let mut socket = listener.accept().unwrap().0;
                socket.write_all(b"ERROR\n\n\0").unwrap();
                socket
            });
            assert_eq!(
                failure(&[command, &["--url", &url]].concat()),
                "error: the server does not speak OpenWire\n\
                 hint: check that --url names the broker's OpenWire port, usually 61616\n"
            );
            server.join().unwrap();
        });
    }
}

#[test]
fn a_bad_argument_is_named_before_any_connection_is_made() {
    for (args, cause) in [
        (&["send", "topik://a", "x"][..], "\"topik\" is not a kind of destination"),
        (&["send", "q", "x", "--priority", "10"], "--priority"),
        (&["send", "q", "x", "--property", "a:int=b"], "\"b\" is not a valid int"),
        (&["receive", "q", "--timeout", "soon"], "a duration such as 500ms"),
        (&["bench", "--producers", "0", "--consumers", "0"], "no producers and no consumers"),
        (&["receive", "q"], "it must start with tcp://"),
    ] {
        let text = failure(&[args, &["--url", "nowhere"]].concat());
        assert!(text.contains(cause), "{text}");
    }
}
