//! Control messages on a byte stream: a 32-bit little-endian length, then the message in postcard's format.

use std::io::{self, Read};

use serde::Serialize;
use serde::de::DeserializeOwned;

const HEADER: usize = size_of::<u32>();

/// Room for the largest environment and command line, and for an irregular map of millions of ranks.
const LIMIT: usize = 256 << 20;

pub fn encode(message: &impl Serialize) -> Vec<u8> {
    let mut frame = postcard::to_extend(message, vec![0; HEADER]).expect("messages are plain data");
    let length = (frame.len() - HEADER) as u32;
    frame[..HEADER].copy_from_slice(&length.to_le_bytes());
    frame
}

/// The first message in `bytes` and the length of its frame, if all of it is there.
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> io::Result<Option<(T, usize)>> {
    let Some((&header, rest)) = bytes.split_first_chunk() else { return Ok(None) };
    let Some(body) = rest.get(..body_length(header)?) else { return Ok(None) };
    Ok(Some((decode_body(body)?, HEADER + body.len())))
}

/// The message that `bytes` hold, and nothing else.
pub fn decode_whole<T: DeserializeOwned>(bytes: &[u8]) -> io::Result<T> {
    decode(bytes)?.filter(|(_, length)| *length == bytes.len()).map(|(message, _)| message).ok_or_else(garbled)
}

/// Waits for one message, and reads nothing beyond it.
pub fn read<T: DeserializeOwned>(mut stream: impl Read) -> io::Result<T> {
    let mut header = [0; HEADER];
    stream.read_exact(&mut header)?;
    let mut body = vec![0; body_length(header)?];
    stream.read_exact(&mut body)?;
    decode_body(&body)
}

fn body_length(header: [u8; HEADER]) -> io::Result<usize> {
    Some(u32::from_le_bytes(header) as usize).filter(|&length| length <= LIMIT).ok_or_else(garbled)
}

fn decode_body<T: DeserializeOwned>(body: &[u8]) -> io::Result<T> {
    match postcard::take_from_bytes(body) {
        Ok((message, [])) => Ok(message),
        _ => Err(garbled()),
    }
}

fn garbled() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "a garbled control message")
}
