//! What only `vm://` has: the life of its broker, and its options.

use trunkline_client::blocking::Connection;
use trunkline_client::{Destination, ErrorKind, Message, Mode, Result};

/// Sends through one broker's life, and says whether the next has the message.
fn survives(url: &str) -> Result<bool> {
    let (queue, connection) = (Destination::queue("q"), Connection::connect(url)?);
    connection.session(Mode::Auto).send(&queue, &Message::new("kept"))?;
    connection.close()?;
    let connection = Connection::connect(url)?;
    let count = connection.session(Mode::Auto).browser(&queue)?.count();
    connection.close().map(|()| count == 1)
}

fn refusal(url: &str) -> ErrorKind {
    Connection::connect(url).unwrap_err().kind()
}

#[test]
fn only_a_data_directory_outlasts_the_last_connection() {
    let directory = tempfile::tempdir().unwrap();
    assert!(survives(&format!("vm://lasting?data={}", directory.path().display())).unwrap());
    assert!(!survives("vm://fleeting").unwrap());
}

#[test]
fn a_name_and_a_directory_each_have_one_broker() {
    let directory = tempfile::tempdir().unwrap();
    let data = directory.path().display();
    let first = Connection::connect(format!("vm://one?data={data}")).unwrap();
    Connection::connect("vm://one").unwrap().close().unwrap();
    assert_eq!(refusal("vm://one?memoryLimit=8MB"), ErrorKind::InvalidUrl);
    assert_eq!(refusal(&format!("vm://other?data={data}")), ErrorKind::Unreachable);
    assert_eq!([refusal("vm://"), refusal("vm://x?memoryLimit=lots")], [ErrorKind::InvalidUrl; 2]);
    first.close().unwrap();
}

#[test]
fn a_configuration_is_honoured_or_refused() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let url = format!("vm://configured?config={}", file.path().display());
    std::fs::write(&file, "listeners = ['tcp://127.0.0.1:0']").unwrap();
    assert_eq!(refusal(&url), ErrorKind::Unsupported);
    std::fs::write(&file, "[limits]\nmessage_size = '1KB'").unwrap();
    let session = Connection::connect(url).unwrap().session(Mode::Auto);
    let send = |size_bytes| session.send(&Destination::queue("q"), &Message::new(vec![0; size_bytes]));
    assert!(send(1000).is_ok());
    assert_eq!(send(2000).unwrap_err().kind(), ErrorKind::InvalidInput);
}

#[test]
fn a_backlog_beyond_the_memory_limit_comes_back_whole() {
    let (queue, connection) = (Destination::queue("q"), Connection::connect("vm://tight?memoryLimit=1MB").unwrap());
    let session = connection.session(Mode::DupsOk);
    let message = |number: u8| Message::new(vec![number; 64 << 10]).with_persistence(number < 100);
    let confirmations =
        Vec::from_iter((0..200).map(|number| session.send_pipelined(&queue, &message(number)).unwrap()));
    confirmations.into_iter().for_each(|confirmation| confirmation.wait().unwrap());
    let received = session.consumer(&queue).unwrap().map(|delivery| delivery.unwrap().into_message());
    assert!(received.take(200).eq((0..200).map(message)));
}
