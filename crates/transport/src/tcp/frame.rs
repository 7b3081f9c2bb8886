//! How packets lie in a stream of bytes: each is a head of four little-endian words, and then its payload.
//!
//! | Word | Bits |
//! |---|---|
//! | 0 | the header's size (56), its kind (8) |
//! | 1 | its token (32), the length of the payload (32) |
//! | 2, 3 | its key |

use crate::{GRAIN, Header};

pub const VERSION: u32 = 1;
pub const HEAD: usize = 32;
/// The longest payload of one frame.
pub const LONGEST: usize = 1 << 20;
/// In place of a length: the sender may exit from now on.
const FAREWELL: u32 = u32::MAX;

#[inline]
pub fn head(header: &Header, length: usize) -> [u8; HEAD] {
    let words = [
        header.size | u64::from(header.kind) << 56,
        u64::from(header.token) | (length as u64) << 32,
        header.key[0],
        header.key[1],
    ];
    let mut bytes = [0; HEAD];
    bytes.as_chunks_mut().0.iter_mut().zip(words).for_each(|(bytes, word)| *bytes = word.to_le_bytes());
    bytes
}

pub fn farewell() -> [u8; HEAD] {
    head(&Header::default(), FAREWELL as usize)
}

/// The place in a stream up to which it has been read.
#[derive(Default)]
pub struct Decoder {
    /// Of the current frame.
    pub header: Header,
    /// How much of its payload is still to come.
    pub remaining: usize,
    /// Whether some of that has been handed on.
    pub begun: bool,
    /// Whether the latest frame was a farewell.
    pub parted: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Step<'a> {
    /// Of the packet whose header the decoder has.
    Piece {
        bytes: &'a [u8],
        begun: bool,
    },
    /// Less than a [`GRAIN`] is left, which must be offered again with what follows.
    Starved,
    Garbled,
}

impl Decoder {
    /// Takes what it can use from the front of `input`.
    #[inline]
    pub fn next<'a>(&mut self, input: &mut &'a [u8]) -> Step<'a> {
        while self.remaining == 0 {
            let Some((head, rest)) = input.split_first_chunk::<HEAD>() else { return Step::Starved };
            let [first, second, key @ ..]: [u64; 4] =
                std::array::from_fn(|i| u64::from_le_bytes(head.as_chunks().0[i]));
            let length = (second >> 32) as u32;
            (*input, self.parted) = (rest, length == FAREWELL);
            if self.parted {
                continue;
            } else if length as usize > LONGEST {
                return Step::Garbled;
            }
            self.header =
                Header { kind: (first >> 56) as u8, token: second as u32, size: first & Header::MAX_SIZE, key };
            (self.remaining, self.begun) = (length as usize, false);
            if length == 0 {
                return Step::Piece { bytes: &[], begun: false };
            }
        }
        let size = if input.len() >= self.remaining { self.remaining } else { input.len() / GRAIN * GRAIN };
        if size == 0 {
            return Step::Starved;
        }
        let (bytes, begun) = (&input[..size], self.begun);
        *input = &input[size..];
        self.skip(size);
        Step::Piece { bytes, begun }
    }

    /// Passes over bytes of the payload that have gone elsewhere.
    #[inline]
    pub fn skip(&mut self, size: usize) {
        (self.remaining, self.begun) = (self.remaining - size, true);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    /// The packets in a stream that arrives in reads of the given sizes, and whether it ended garbled.
    fn decode(mut stream: &[u8], reads: &[usize]) -> (Vec<(Header, Vec<u8>)>, bool) {
        let (mut decoder, mut packets, mut buffer) = (Decoder::default(), Vec::<(Header, Vec<u8>)>::new(), Vec::new());
        for &read in reads.iter().cycle() {
            let Some(more) = stream.split_off(..read.min(stream.len())).filter(|more| !more.is_empty()) else { break };
            buffer.extend(more);
            let mut input = &buffer[..];
            loop {
                match decoder.next(&mut input) {
                    Step::Piece { bytes, begun: false } => packets.push((decoder.header, bytes.into())),
                    Step::Piece { bytes, begun: true } => {
                        let payload = &mut packets.last_mut().unwrap().1;
                        assert!(payload.len() % GRAIN == 0 && !bytes.is_empty());
                        payload.extend(bytes);
                    }
                    Step::Starved => break,
                    Step::Garbled => return (packets, true),
                }
            }
            assert!(input.len() < GRAIN);
            buffer = input.into();
        }
        (packets, false)
    }

    fn header() -> impl Strategy<Value = Header> {
        any::<(u8, u32, u64, [u64; 2])>().prop_map(|(kind, token, size, key)| Header {
            kind,
            token,
            size: size >> 8,
            key,
        })
    }

    fn stream_of(packets: &[(Header, Vec<u8>)]) -> Vec<u8> {
        let frame = |(header, payload): &(Header, Vec<u8>)| {
            let parting = if header.kind % 4 == 0 { &farewell()[..] } else { &[] };
            [parting, &head(header, payload.len()), payload].concat()
        };
        packets.iter().flat_map(frame).collect()
    }

    #[test]
    fn a_head_is_four_little_endian_words() {
        let header = Header { kind: 7, token: 0x0201, size: 0x0403, key: [5, 6 << 56] };
        let words =
            [[3, 4, 0, 0, 0, 0, 0, 7], [1, 2, 0, 0, 9, 0, 0, 0], [5, 0, 0, 0, 0, 0, 0, 0], [0, 0, 0, 0, 0, 0, 0, 6]];
        assert_eq!(head(&header, 9), words.as_flattened());
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() })]

        #[test]
        fn packets_survive_any_cutting_of_the_stream(
            packets in vec((header(), vec(any::<u8>(), 0..300)), 0..8),
            reads in vec(1..200usize, 1..8),
        ) {
            prop_assert_eq!(decode(&stream_of(&packets), &reads), (packets, false));
        }

        #[test]
        fn a_damaged_stream_yields_no_more_than_it_holds_however_it_is_cut(
            packets in vec((header(), vec(any::<u8>(), 0..100)), 1..8),
            damage in vec(any::<(usize, u8)>(), 1..20),
            reads in vec(1..200usize, 1..8),
        ) {
            let mut stream = stream_of(&packets);
            let size = stream.len();
            damage.into_iter().for_each(|(at, byte)| stream[at % size] = byte);
            let decoded = decode(&stream, &reads);
            prop_assert!(decoded.0.iter().map(|(_, payload)| HEAD + payload.len()).sum::<usize>() <= size);
            prop_assert_eq!(decoded, decode(&stream, &[size]));
        }
    }
}
