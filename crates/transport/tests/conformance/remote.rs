//! What only a network has to deal with: absent programs and lost peers.

use crate::job::{Endpoint, Job, Kind, bytes, header};
use std::sync::atomic::Ordering::SeqCst;

/// Two processes that have a connection.
fn acquainted(kind: Kind) -> Job {
    let mut job = Job::new(kind, 2);
    job.post(0, 1, header(0), Vec::new());
    job.deliver_all();
    job
}

/// Waits until the transport calls for `rank`, which does nothing meanwhile.
fn await_call(job: &mut Job, rank: usize, cause: impl FnOnce(&mut Job)) {
    let before = job.processes[rank].calls.load(SeqCst);
    cause(job);
    job.run(&[], |job| job.processes[rank].calls.load(SeqCst) != before);
}

fn part(job: &mut Job, rank: usize) -> bool {
    let Some(Endpoint::Remote(endpoint)) = &mut job.endpoints[rank] else { panic!("{rank} is not on a network") };
    endpoint.part()
}

#[test]
fn an_absent_receiver_is_called_for() {
    let mut job = acquainted(Kind::Tcp);
    await_call(&mut job, 1, |job| {
        job.post(0, 1, header(1), vec![1]);
        job.run(&[0], |job| !job.has_unsent(0));
    });
    job.deliver_all();
}

#[test]
fn a_burst_is_never_stranded_by_an_absent_sender() {
    let mut job = acquainted(Kind::Tcp);
    (1..500).for_each(|number| job.post(0, 1, header(number), bytes(8, number)));
    let before = job.processes[0].calls.load(SeqCst);
    job.offer(0);
    // The sender comes back only if it is called for.
    job.run(&[1], |job| {
        if job.processes[0].calls.load(SeqCst) != before {
            job.step(0);
        }
        job.has_delivered(0, 1)
    });
}

#[test]
fn parting_loses_nothing_although_input_is_unread_and_is_no_loss_to_the_peer() {
    let mut job = acquainted(Kind::Tcp);
    job.post(0, 1, header(1), bytes(8 << 20, 1));
    job.run(&[0, 1], |job| !job.has_unsent(0) && part(job, 0));
    job.post(1, 0, header(2), vec![2]);
    job.offer(1);
    job.endpoints[0] = None;
    job.post(1, 0, header(3), bytes(8 << 20, 3));
    job.run(&[1], |job| job.has_delivered(0, 1) && !job.has_unsent(1) && part(job, 1));
    assert_eq!(job.losses, []);
}

#[test]
fn a_peer_that_vanishes_is_reported_after_its_last_words() {
    let mut job = acquainted(Kind::Tcp);
    job.post(0, 1, header(1), vec![1]);
    job.step(0);
    job.endpoints[0] = None;
    job.run(&[1], |job| !job.losses.is_empty());
    assert!(job.has_delivered(0, 1));
    assert!(matches!(&job.losses[..], [(1, 0, reason)] if reason.starts_with("the TCP connection to 127.0.0.1:")));
}

#[test]
fn a_damaged_or_foreign_card_is_reported() {
    let card = Job::new(Kind::Tcp, 2).processes[0].cards.lock().unwrap()[1].clone();
    for (card, complaint) in
        [(&card[..card.len() / 2], "damaged"), (&[99], "another version"), (&[], "another version")]
    {
        let mut job = Job::new(Kind::Tcp, 2);
        job.processes[0].cards.lock().unwrap()[1] = card.into();
        job.post(0, 1, header(0), Vec::new());
        job.run(&[0], |job| !job.losses.is_empty());
        assert!(job.losses[0].2.contains(complaint), "{:?}", job.losses);
    }
}
