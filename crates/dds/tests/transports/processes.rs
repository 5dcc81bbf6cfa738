//! Shared memory between real processes. The other process is this program again, running the test `peer`.

use std::io::{BufRead, BufReader, Lines};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdout, Command, Stdio};

use super::*;
use crate::directory::Directory;

struct Peer(Child, Lines<BufReader<ChildStdout>>);

impl Peer {
    fn start(mut command: Command, role: &str, domain: u32) -> Self {
        command
            .args(["--exact", "processes::peer", "--ignored", "--nocapture"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut child = command.env("ROLE", role).env("DOMAIN", domain.to_string()).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        Self(child, lines)
    }

    fn report(&mut self) -> String {
        self.1.find_map(|line| Some(line.ok()?.split_once("report: ")?.1.to_owned())).expect("the peer ended")
    }
}

/// With SIGKILL.
impl Drop for Peer {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// By this name another user can run it too, wherever it is.
fn this_program() -> Command {
    Command::new("/proc/self/exe")
}

/// How many rings and slabs of samples this process has mapped, and how many of either it has open.
fn segments() -> [usize; 3] {
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    let files = std::fs::read_dir("/proc/self/fd").unwrap().filter_map(|entry| entry.ok()?.path().read_link().ok());
    let open = files.filter(|file| file.to_string_lossy().contains("trunkline-dds-")).count();
    [maps.matches("trunkline-dds-ring").count(), maps.matches("trunkline-dds-samples").count(), open]
}

#[test]
#[ignore = "the other tests run it, as a process of its own"]
fn peer() {
    let Ok(role) = std::env::var("ROLE") else { return };
    let domain = std::env::var("DOMAIN").unwrap().parse().unwrap();
    let builder = match std::env::var_os("DIRECTORY") {
        Some(path) => without_udp(domain).shared_memory(true).transport(Directory::join(path.as_ref()).unwrap()),
        None => on_loopback(domain),
    };
    let participant = builder.build().unwrap();
    let stay = || _ = std::io::stdin().read_line(&mut String::new());
    match role.as_str() {
        "reader" => {
            let reader = reader_of::<Image>(&participant);
            let loan = next_loan(&reader);
            assert!(is_image(&only(&loan).view().unwrap(), 1));
            println!("report: zero copy {}", only(&loan).is_zero_copy());
            stay();
        }
        "writer" => {
            let writer = writer_of(&participant);
            writer.wait_for_readers(1, PATIENCE).unwrap();
            write_image(&writer, 1);
            let _unwritten = writer.loan();
            println!("report: written");
            stay();
        }
        "survive readers" => survive_readers(&participant),
        _ => survive_writers(&participant),
    }
}

fn survive_readers(participant: &Participant) {
    let writer = writer_of::<Image>(participant);
    for _ in 0..3 {
        let mut victim = Peer::start(this_program(), "reader", participant.domain());
        writer.wait_for_readers(1, PATIENCE).unwrap();
        let place = writer.loan().pixels.as_ptr();
        write_image(&writer, 1);
        assert_eq!(victim.report(), "zero copy true");
        assert_eq!(segments()[0], 2);
        drop(victim);
        (2..80).for_each(|number| write_image(&writer, number));
        writer.wait_for_acknowledgments(PATIENCE).unwrap();
        wait_until(|| participant.discovered_participants().is_empty() && segments()[0] == 0);
        assert_eq!(participant.counters().readers_set_aside, 0, "it waited for the dead");
        let loans: Vec<_> = (0..128).map(|_| writer.loan()).collect();
        assert!(loans.iter().any(|loan| loan.pixels.as_ptr() == place), "the victim's slot is lost");
    }
    drop(writer);
    wait_until(|| segments() == [0; 3]);
    println!("report: clean");
}

fn survive_writers(participant: &Participant) {
    let reader = reader_of::<Image>(participant);
    for _ in 0..3 {
        let mut victim = Peer::start(this_program(), "writer", participant.domain());
        assert_eq!(victim.report(), "written");
        drop(victim);
        wait_until(|| participant.discovered_participants().is_empty());
        let loan = reader.take_loaned(&Selection::all()).unwrap();
        assert!(only(&loan).is_zero_copy() && is_image(&only(&loan).view().unwrap(), 1));
        assert_eq!(loan.iter().next_back().unwrap().info().change, Change::NoWriters);
        assert_eq!(segments()[1], 1);
        drop(loan);
        wait_until(|| segments() == [0; 3]);
    }
    println!("report: clean");
}

#[test]
fn a_reader_that_is_killed_with_a_loan_leaks_nothing_and_blocks_nobody() {
    assert_eq!(Peer::start(this_program(), "survive readers", new_domain()).report(), "clean");
}

#[test]
fn a_writer_that_is_killed_with_a_loan_leaks_nothing_and_its_samples_stay_good() {
    assert_eq!(Peer::start(this_program(), "survive writers", new_domain()).report(), "clean");
}

/// The transport that a loaned sample takes to the reader that `command` runs.
fn transport_to(command: Command, builder: ParticipantBuilder) -> String {
    let participant = builder.build().unwrap();
    let (mut peer, writer) = (Peer::start(command, "reader", participant.domain()), writer_of(&participant));
    writer.wait_for_readers(1, PATIENCE).unwrap();
    write_image(&writer, 1);
    let report = peer.report();
    let name = participant.transport_to(writer.matched_readers()[0]).unwrap();
    assert_eq!(report, format!("zero copy {}", name == "shm"));
    name.into()
}

#[test]
fn another_user_gets_udp() {
    if !rustix::process::geteuid().is_root() {
        return eprintln!("skipped: only root may run a program as another user");
    }
    let mut command = this_program();
    command.uid(65_534).current_dir("/");
    assert_eq!(transport_to(command, on_loopback(new_domain())), "udp");
}

#[test]
fn another_network_namespace_gets_no_shared_memory_even_when_it_is_discovered() {
    let unshare = || {
        let mut command = Command::new("unshare");
        command.arg("--net").args((!rustix::process::geteuid().is_root()).then_some("--map-current-user"));
        command
    };
    if !unshare().arg("true").status().is_ok_and(|status| status.success()) {
        return eprintln!("skipped: cannot make a network namespace");
    }
    let mut apart = unshare();
    apart.arg(std::env::current_exe().unwrap());
    for (mut command, expected) in [(this_program(), "shm"), (apart, "directory")] {
        let directory = tempfile::tempdir().unwrap();
        command.env("DIRECTORY", directory.path());
        let transport = Directory::join(directory.path()).unwrap();
        assert_eq!(transport_to(command, without_udp(new_domain()).shared_memory(true).transport(transport)), expected);
    }
}
