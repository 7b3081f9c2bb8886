//! What every transport promises, tested on each. The processes are played by one thread, over the loopback interface.

mod job;
mod remote;

use job::{Job, Kind, bytes, header};
use rankwire_data::Buffer;
use rankwire_transport::{Header, Payload};

macro_rules! on_every_transport {
    ($($test:ident),+) => {
        on_every_transport!(@ shm, Kind::Shm, $($test),+);
        on_every_transport!(@ tcp, Kind::Tcp, $($test),+);
        #[cfg(feature = "fabric")]
        on_every_transport!(@ ofi, Kind::Ofi, $($test),+);
    };
    (@ $module:ident, $kind:expr, $($test:ident),+) => {
        mod $module {
            use super::Kind;
            $(#[test] fn $test() { super::$test($kind) })+
        }
    };
}

on_every_transport!(
    every_bit_of_a_header_arrives,
    payloads_of_all_sizes_arrive_whole_and_in_order,
    all_may_begin_to_send_to_all_at_once,
    a_receiver_that_does_not_look_stops_its_sender_and_no_other,
    a_full_channel_does_not_hold_up_another,
    only_the_offered_part_of_a_buffer_is_sent
);

fn every_bit_of_a_header_arrives(kind: Kind) {
    let mut job = Job::new(kind, 2);
    job.post(0, 1, Header { kind: u8::MAX, token: u32::MAX, size: Header::MAX_SIZE, key: [u64::MAX; 2] }, Vec::new());
    job.post(0, 1, Header::default(), Vec::new());
    job.post(1, 0, Header { kind: 1, token: 2, size: 3, key: [4, 5] }, vec![6]);
    job.deliver_all();
}

fn payloads_of_all_sizes_arrive_whole_and_in_order(kind: Kind) {
    let mut job = Job::new(kind, 2);
    let edges = (6..22).flat_map(|bit| [-33, -1, 0, 1].map(|off| (1usize << bit).wrapping_add_signed(off)));
    for (number, size) in (0..200).chain(edges).enumerate() {
        job.post(0, 1, header(number), bytes(size, number));
        job.post(0, 1, header(number + 1000), bytes(number % 9, number));
    }
    job.deliver_all();
}

fn all_may_begin_to_send_to_all_at_once(kind: Kind) {
    const SIZE: u32 = 5;
    let mut job = Job::new(kind, SIZE);
    for (number, pair) in (0..SIZE * SIZE).cycle().take(2000).enumerate() {
        if pair / SIZE != pair % SIZE {
            job.post(pair / SIZE, pair % SIZE, header(number), bytes(number * 7919 % (10 << (number % 11)), number));
        }
    }
    job.deliver_all();
}

/// Has 0 send to 1, which is absent, until there is no room.
fn fill(job: &mut Job) {
    job.post(0, 1, header(0), Vec::new());
    job.deliver_all();
    let block = bytes(1 << 20, 1);
    let sent = (1..=128).find(|&number| {
        job.post(0, 1, header(number), block.clone());
        (0..100).all(|_| {
            job.step(0);
            job.has_unsent(0)
        })
    });
    assert!(sent.is_some(), "128 MiB went to a process that took none of it");
}

fn a_receiver_that_does_not_look_stops_its_sender_and_no_other(kind: Kind) {
    let mut job = Job::new(kind, 3);
    fill(&mut job);
    job.post(0, 2, header(7), bytes(300_000, 7));
    job.run(&[0, 2], |job| job.has_delivered(0, 2));
    job.deliver_all();
}

fn a_full_channel_does_not_hold_up_another(kind: Kind) {
    let mut first = Job::new(kind, 2);
    fill(&mut first);
    let mut second = first.on_channel(5);
    second.post(0, 1, header(9), bytes(300_000, 9));
    second.deliver_all();
    first.deliver_all();
}

fn only_the_offered_part_of_a_buffer_is_sent(kind: Kind) {
    let (mut job, mut all) = (Job::new(kind, 2), bytes(5000, 3));
    // SAFETY: the vector outlives the buffer.
    let buffer = unsafe { Buffer::contiguous(all.as_mut_ptr(), all.len()) };
    for (start, end) in [(128, 133), (64, 4000)] {
        let payload = Payload { start, end, ..Payload::whole(&buffer) };
        job.run(&[0, 1], |job| job.send(0, 1, header(end), &payload).is_some_and(|taken| taken == end - start));
        job.expect(0, 1, header(end), &all[start..end]);
    }
    job.deliver_all();
}
