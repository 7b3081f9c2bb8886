//! Which addresses a process offers, and which of them another should try first.

use std::net::IpAddr;

use rankwire_os::host::{self, Interface};
use rankwire_os::tcp;
use serde::{Deserialize, Serialize};

use crate::{Context, Result, fail, frame, settings};

/// How to reach a process.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Contact {
    pub host: String,
    /// Equal for processes that can reach each other through the loopback interface.
    network: String,
    pub(super) port: u16,
    addresses: Vec<Address>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Address {
    ip: IpAddr,
    prefix: u8,
    speed: u32,
}

impl Contact {
    /// Of this process, with the addresses that the settings allow, and no port yet.
    pub(super) fn own() -> Result<Self> {
        let (include, exclude) = (settings::TCP_INCLUDE.get(), settings::TCP_EXCLUDE.get());
        let all = host::interfaces().context("cannot list the network interfaces")?;
        let mut addresses = Vec::new();
        for interface in &all {
            // A link-local address means nothing without the caller's interface.
            let is_link_local = matches!(interface.address, IpAddr::V6(ip) if ip.is_unicast_link_local());
            if !is_link_local
                && (include.is_empty() || is_among(&include, interface)?)
                && !is_among(&exclude, interface)?
            {
                let speed = tcp::link_speed(&interface.name);
                addresses.push(Address { ip: interface.address, prefix: interface.prefix, speed });
            }
        }
        if addresses.is_empty() {
            let up: Vec<_> =
                all.iter().map(|interface| format!("{} ({})", interface.name, interface.address)).collect();
            fail!(
                "no network interface that is up passes tcp_include and tcp_exclude; those up are: [{}]",
                up.join(", ")
            );
        }
        if addresses.iter().all(|address| address.ip.is_loopback()) {
            addresses.truncate(1);
        }
        Ok(Self { host: host::name(), network: tcp::network_identity(), port: 0, addresses })
    }

    /// If there is just one address, no other need be listened on.
    pub(super) fn only_address(&self) -> Option<IpAddr> {
        if let [only] = self.addresses[..] { Some(only.ip) } else { None }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        frame::encode(self)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Ok(frame::decode_whole(bytes)?)
    }

    /// For callers on other hosts: the port and as many addresses as fit in `room` bytes, the fastest first.
    pub fn to_text(&self, room: usize) -> String {
        let mut addresses: Vec<_> = self.addresses.iter().filter(|address| !address.ip.is_loopback()).collect();
        addresses.sort_by_key(|address| (std::cmp::Reverse(address.speed), address.ip.is_ipv6()));
        let items = addresses.iter().map(|address| format!(",{}", address.ip));
        items
            .fold(self.port.to_string(), |text, item| if text.len() + item.len() <= room { text + &item } else { text })
    }

    pub fn from_text(text: &str) -> Option<Self> {
        let mut items = text.split(',');
        let port = items.next()?.parse().ok()?;
        let addresses = items.map(|item| Some(Address { ip: item.parse().ok()?, prefix: 0, speed: 0 }));
        Some(Self {
            host: "its host".into(),
            network: String::new(),
            port,
            addresses: addresses.collect::<Option<_>>()?,
        })
    }

    /// The addresses at which `caller` should look for this process: first the fastest that are on a subnet of its
    /// own, then the rest.
    pub(super) fn candidates(&self, caller: &Self) -> [Vec<IpAddr>; 2] {
        let same_host = self.network == caller.network;
        // An address that the caller has too, like Docker's 172.17.0.1, leads back to the caller's host.
        let leads_there = |address: &&Address| {
            same_host || !address.ip.is_loopback() && caller.addresses.iter().all(|own| own.ip != address.ip)
        };
        let merit = |address: &Address| {
            let near = caller.addresses.iter().any(|own| is_in_subnet(address.ip, own.ip, own.prefix));
            (address.ip.is_loopback(), near, address.speed, address.ip.is_ipv4())
        };
        let usable = self.addresses.iter().filter(leads_there);
        let best = usable.clone().map(merit).max();
        [true, false].map(|first| {
            usable.clone().filter(|address| (Some(merit(address)) == best) == first).map(|address| address.ip).collect()
        })
    }
}

/// Each item is an interface's name, or a subnet such as `10.1.0.0/16`.
fn is_among(items: &[String], interface: &Interface) -> Result<bool> {
    let matches = |item: &String| match item.split_once('/') {
        None => Ok(*item == interface.name || item.parse() == Ok(interface.address)),
        Some((network, prefix)) => match (network.parse::<IpAddr>(), prefix.parse()) {
            (Ok(network), Ok(prefix)) if prefix <= if network.is_ipv4() { 32 } else { 128 } => {
                Ok(is_in_subnet(interface.address, network, prefix))
            }
            _ => fail!("\"{item}\" is not a subnet such as 10.1.0.0/16"),
        },
    };
    items.iter().try_fold(false, |found, item| Ok(matches(item)? || found))
}

fn is_in_subnet(address: IpAddr, network: IpAddr, prefix: u8) -> bool {
    let agreeing = match (address, network) {
        (IpAddr::V4(one), IpAddr::V4(other)) => (one.to_bits() ^ other.to_bits()).leading_zeros(),
        (IpAddr::V6(one), IpAddr::V6(other)) => (one.to_bits() ^ other.to_bits()).leading_zeros(),
        _ => return false,
    };
    agreeing >= prefix.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn contact(network: &str, addresses: &[(&str, u32)]) -> Contact {
        let addresses = addresses.iter().map(|&(ip, speed)| Address { ip: ip.parse().unwrap(), prefix: 24, speed });
        Contact { host: String::new(), network: network.into(), port: 1, addresses: addresses.collect() }
    }

    #[test]
    fn the_fastest_shared_subnet_comes_first_and_duplicates_never() {
        let common = [("127.0.0.1", 0), ("172.17.0.1", 10_000)];
        let caller = contact("a", &[common[0], common[1], ("10.0.0.1", 1000), ("10.1.0.1", 100_000)]);
        let callee =
            contact("b", &[common[0], common[1], ("10.0.0.2", 1000), ("10.1.0.2", 100_000), ("10.9.0.2", 400_000)]);
        assert_eq!(format!("{:?}", callee.candidates(&caller)), "[[10.1.0.2], [10.0.0.2, 10.9.0.2]]");
        assert_eq!(format!("{:?}", caller.candidates(&caller)[0]), "[127.0.0.1]");
    }

    #[test]
    fn interfaces_are_chosen_by_name_or_subnet() {
        let interface = Interface { name: "ib0".into(), address: "10.1.2.3".parse().unwrap(), prefix: 16 };
        let among = |item: &str| is_among(&[item.into()], &interface).ok();
        let items = ["ib0", "ib", "10.1.0.0/16", "10.1.0.0/23", "0.0.0.0/0", "fd00::/8", "10.1.0.0/33"];
        assert_eq!(items.map(among), [Some(true), Some(false), Some(true), Some(false), Some(true), Some(false), None]);
    }
}
