//! What comes before a packet's payload in a message: seven little-endian words.
//!
//! | Word | Bits |
//! |---|---|
//! | 0 | the receiver's key |
//! | 1 | the sender's job |
//! | 2 | the sender's rank (32), the channel (8), the purpose (8), credits (16) |
//! | 3 | the header's token (32), the packet's number (32) |
//! | 4 | the header's size (56), its kind (8) |
//! | 5, 6 | its key |

use crate::Header;
use crate::shm::CHANNELS;

pub const LABEL: usize = 56;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Packet,
    /// The message only returns credits.
    Credits,
    /// The sender may exit from now on.
    Farewell,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label {
    pub key: u64,
    pub job: u64,
    pub rank: u32,
    pub channel: usize,
    pub purpose: Purpose,
    pub credits: u16,
    pub number: u32,
    pub header: Header,
}

impl Label {
    #[inline]
    pub fn write(&self, bytes: &mut [u8]) {
        let Header { kind, token, size, key } = self.header;
        let route = (self.channel as u64) | (self.purpose as u64) << 8 | u64::from(self.credits) << 16;
        let halves = |low: u32, high: u64| u64::from(low) | high << 32;
        let (third, fourth) = (halves(self.rank, route), halves(token, self.number.into()));
        let words = [self.key, self.job, third, fourth, size | u64::from(kind) << 56, key[0], key[1]];
        bytes.as_chunks_mut().0.iter_mut().zip(words).for_each(|(bytes, word)| *bytes = word.to_le_bytes());
    }

    #[inline]
    pub fn read(bytes: &[u8]) -> Option<Self> {
        let words = bytes.first_chunk::<LABEL>()?.as_chunks().0;
        let [own, job, third, fourth, fifth, key @ ..]: [u64; 7] =
            std::array::from_fn(|i| u64::from_le_bytes(words[i]));
        Some(Self {
            key: own,
            job,
            rank: third as u32,
            channel: Some(usize::from((third >> 32) as u8)).filter(|&channel| channel < CHANNELS)?,
            purpose: *[Purpose::Packet, Purpose::Credits, Purpose::Farewell].get(usize::from((third >> 40) as u8))?,
            credits: (third >> 48) as u16,
            number: (fourth >> 32) as u32,
            header: Header { kind: (fifth >> 56) as u8, token: fourth as u32, size: fifth & Header::MAX_SIZE, key },
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(10), failure_persistence: None, ..Config::default() })]

        #[test]
        fn any_bytes_are_refused_or_read_without_loss(mut bytes in vec(any::<u8>(), 40..90), channel in 0..10u8, purpose in 0..4u8) {
            (bytes[20], bytes[21]) = (channel, purpose);
            let written = Label::read(&bytes).map(|label| {
                let mut written = vec![0; LABEL];
                label.write(&mut written);
                written
            });
            prop_assert_eq!(written.as_deref(), bytes.get(..LABEL).filter(|_| channel < 8 && purpose < 3));
        }
    }
}
