//! The user's choice of transports.

use super::Value;
use crate::{Result, fail};

const SHARED_MEMORY: [&str; 4] = ["shm", "sm", "vader", "smcuda"];
const FABRICS: [&str; 6] = ["ofi", "openib", "usnic", "uct", "ugni", "portals4"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transports {
    /// Whether the ranks of a node talk through shared memory. Those of different nodes use a network in any case.
    pub shared_memory: bool,
    /// Whether the network is libfabric's rather than TCP.
    pub fabric: bool,
}

impl Value for Transports {
    const KIND: &str = "list";

    fn parse(text: &str) -> Result<Self> {
        let text = text.to_ascii_lowercase();
        let (excluding, list) = text.strip_prefix('^').map_or((false, &*text), |list| (true, list));
        let names = Vec::<String>::parse(list)?;
        let has = |kind: &[&str]| names.iter().any(|name| kind.contains(&name.as_str()));
        let is_known = |name: &str| [&["self", "tcp"][..], &SHARED_MEMORY, &FABRICS].concat().contains(&name);
        if let Some(name) = names.iter().find(|name| !excluding && !is_known(name)) {
            fail!("\"{name}\" is not a transport such as shm, tcp or ofi");
        }
        let (memory, tcp, fabric) = (has(&SHARED_MEMORY), has(&["tcp"]), has(&FABRICS));
        Ok(match excluding {
            true => Self { shared_memory: !memory, fabric: false },
            // With `self` alone, Open MPI's users leave the choice to another of its layers.
            false => Self { shared_memory: memory || !(tcp || fabric), fabric: fabric && !tcp },
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shared_memory_is_off_only_if_a_list_rules_it_out() {
        let shares = |text| Transports::parse(text).map(|it| it.shared_memory).ok();
        assert_eq!(["", "self", "self, Vader,tcp", "^tcp", "^openib,mx"].map(shares), [Some(true); 5]);
        assert_eq!(["tcp,self", "TCP", "^sm,openib"].map(shares), [Some(false); 3]);
        assert_eq!(shares("tpc,self"), None);
    }

    #[test]
    fn the_fabric_is_used_if_it_is_the_only_network_named() {
        let fabric = |text| Transports::parse(text).unwrap().fabric;
        assert_eq!(["ofi", "self,vader,openib"].map(fabric), [true; 2]);
        assert_eq!(["", "openib,tcp", "^openib", "^tcp"].map(fabric), [false; 4]);
    }
}
