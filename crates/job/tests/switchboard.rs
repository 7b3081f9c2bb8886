//! Connections between switchboards of this process, over the loopback interface.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use rankwire_job::network::{Contact, Identity, Outcome, Switchboard};
use rankwire_job::{Secret, frame, settings};
use rankwire_os::poll::Wait;

const SECRET: Secret = Secret([7; 32]);

fn rank(rank: u32) -> Identity {
    Identity::of(1, rank)
}

fn boards() -> [Switchboard; 2] {
    settings::TCP_INCLUDE.entry.set("127.0.0.1/32").unwrap();
    [0, 1].map(|number| Switchboard::open(rank(number), SECRET).unwrap())
}

/// Serves both until there are that many outcomes.
fn outcomes(boards: &mut [Switchboard; 2], count: usize) -> Vec<Outcome> {
    let mut outcomes = Vec::new();
    while outcomes.len() < count {
        let ready = Wait::default()
            .readable(&boards[0], 0)
            .readable(&boards[1], 1)
            .at_most(Some(Duration::from_secs(60)))
            .unwrap();
        assert!(!ready.is_empty(), "nothing happens");
        ready.into_iter().for_each(|board| outcomes.extend(boards[board].advance().unwrap()));
    }
    outcomes
}

fn call_goes_through(boards: &mut [Switchboard; 2]) {
    let contact = Contact::from_bytes(&boards[1].contact().to_bytes()).unwrap();
    boards[0].dial(rank(1), &contact, SECRET).unwrap();
    let [Outcome::Dialled(callee, near), Outcome::Accepted(caller, far)] = &mut outcomes(boards, 2)[..] else {
        panic!("no connection")
    };
    assert_eq!((*caller, *callee), (rank(0), rank(1)));
    near.write_all(b"data").unwrap();
    far.set_nonblocking(false).unwrap();
    let mut first = [0; 4];
    far.read_exact(&mut first).unwrap();
    assert_eq!(&first, b"data");
}

#[test]
fn each_end_learns_who_the_other_is() {
    call_goes_through(&mut boards());
}

#[test]
fn a_wrong_secret_or_a_wrong_callee_fails_and_lists_what_was_tried() {
    for (callee, secret) in [(1, Secret([8; 32])), (2, SECRET)] {
        let mut boards = boards();
        let contact = boards[1].contact().clone();
        boards[0].dial(rank(callee), &contact, secret).unwrap();
        let [Outcome::Unreachable(_, error)] = &outcomes(&mut boards, 1)[..] else { panic!("it connected") };
        assert!(error.0.contains("tried 127.0.0.1:"), "{error}");
    }
}

#[test]
fn junk_and_idle_callers_are_dropped_and_harm_nobody() {
    let mut boards = boards();
    type Fields = (String, String, u16, Vec<(std::net::IpAddr, u8, u32)>);
    let (_, _, port, _): Fields = frame::decode_whole(&boards[1].contact().to_bytes()).unwrap();
    let stranger = |number: usize| {
        let mut stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
        stream.write_all(&vec![number as u8; [1, 0, 87, 88, 20_000][number % 5]]).unwrap();
        assert!(boards[1].advance().unwrap().is_empty());
        stream
    };
    let mut strangers: Vec<_> = (0..250).map(stranger).collect();
    call_goes_through(&mut boards);
    for dropped in [0, 3, 4] {
        assert_eq!(strangers[dropped].read(&mut [0]).unwrap_or(0), 0);
    }
}
