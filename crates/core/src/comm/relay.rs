//! Passing structured values between processes.

use rankwire_job::frame;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::collective::Party;
use crate::ids::Rank;
use crate::{Error, Result, engine, error};

pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    frame::encode(value)
}

pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    frame::read(bytes).map_err(|_| error!(Other, "the members of a communicator are not all in the same call"))
}

/// A value, or the code and the sentence of an error.
pub(crate) fn encode_outcome(outcome: &Result<impl Serialize>) -> Vec<u8> {
    encode(&outcome.as_ref().map_err(|error| (error.code(), error.to_string())))
}

pub(crate) fn decode_outcome<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let outcome: Result<T, (i32, String)> = decode(bytes)?;
    outcome.map_err(|(code, sentence)| Error::with_code(code, format_args!("{sentence}")))
}

/// Runs `task` on the root only, and gives every member its outcome. So a failure at the root leaves nobody waiting.
pub(crate) fn from_root<T>(party: &Party, root: Rank, task: impl FnOnce() -> Result<T>) -> Result<T>
where
    T: Serialize + DeserializeOwned,
{
    let mut bytes = if party.rank() == root { encode_outcome(&task()) } else { Vec::new() };
    engine::block_on(party.context(), party.bcast_vec(root, &mut bytes))?;
    decode_outcome(&bytes)
}
