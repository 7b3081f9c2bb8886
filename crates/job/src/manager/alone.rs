//! A process that no launcher started is a job of one rank.

use std::collections::HashMap;
use std::sync::Mutex;

use rankwire_os::{host, local_socket};

use super::{Manager, Membership};
use crate::{Context, Description, NodeMap, Place, Result, Secret};

#[derive(Default)]
struct Alone(Mutex<HashMap<String, Vec<u8>>>);

pub fn join() -> Result<Membership> {
    let description = Description {
        id: u64::from_le_bytes(host::random()?),
        secret: Secret::new()?,
        size: 1,
        universe_size: rankwire_os::topology::affinity()?.len() as u32,
        nodes: NodeMap::default(),
        local_ranks: vec![0],
        places: vec![Place::of(&[])],
        crowded: false,
    };
    let memory = local_socket::memory_file().context("cannot create shared memory")?;
    Ok(Membership { rank: 0, app_number: 0, description, memory, manager: Box::new(Alone::default()) })
}

impl Manager for Alone {
    fn put(&self, key: &str, value: &[u8]) -> Result<()> {
        self.0.lock().unwrap().insert(key.into(), value.into());
        Ok(())
    }

    fn get(&self, rank: u32, key: &str) -> Result<Vec<u8>> {
        let value = self.0.lock().unwrap().get(key).filter(|_| rank == 0).cloned();
        value.context(format_args!("rank {rank} has published no \"{key}\""))
    }
}
