//! TCP sockets that never block.

use std::io::{self, IoSlice, IoSliceMut};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use rustix::io::Errno;
use rustix::net::{self, AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, sockopt};

/// How long the kernel keeps a connection from us while its caller says nothing.
const SILENT_CALLER_SECONDS: libc::c_int = 30;

fn socket(family: AddressFamily) -> io::Result<OwnedFd> {
    Ok(net::socket_with(family, SocketType::STREAM, SocketFlags::CLOEXEC | SocketFlags::NONBLOCK, None)?)
}

fn family_of(address: IpAddr) -> AddressFamily {
    if address.is_ipv4() { AddressFamily::INET } else { AddressFamily::INET6 }
}

/// Listens on `only`, or else on every address: IPv4, and IPv6 too if the host has it. Port 0 is any port. Callers
/// must speak first.
pub fn listen(only: Option<IpAddr>, port: u16) -> io::Result<TcpListener> {
    let (socket, address): (_, SocketAddr) = match (only, socket(only.map_or(AddressFamily::INET6, family_of))) {
        (Some(only), socket) => (socket?, (only, port).into()),
        (None, Ok(socket)) if sockopt::set_ipv6_v6only(&socket, false).is_ok() => {
            (socket, (Ipv6Addr::UNSPECIFIED, port).into())
        }
        _ => (socket(AddressFamily::INET)?, (Ipv4Addr::UNSPECIFIED, port).into()),
    };
    sockopt::set_socket_reuseaddr(&socket, port != 0)?;
    let seconds = SILENT_CALLER_SECONDS;
    let (value, length) = ((&raw const seconds).cast(), size_of_val(&seconds) as libc::socklen_t);
    // SAFETY: the value is readable for its length. A refusal only means that silent callers cost a descriptor.
    unsafe { libc::setsockopt(socket.as_raw_fd(), libc::IPPROTO_TCP, libc::TCP_DEFER_ACCEPT, value, length) };
    net::bind(&socket, &address)?;
    net::listen(&socket, i32::MAX)?;
    Ok(socket.into())
}

/// Starts to connect. Until that is done, writing would block; if it fails, writing tells why.
pub fn begin_connect(address: SocketAddr) -> io::Result<TcpStream> {
    let socket = socket(family_of(address.ip()))?;
    match net::connect(&socket, &address) {
        Ok(()) | Err(Errno::INPROGRESS) => Ok(socket.into()),
        Err(error) => Err(error.into()),
    }
}

/// Equal for two processes that have the same interfaces and the same abstract sockets.
pub fn network_identity() -> String {
    let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_else(|_| crate::host::name());
    let namespace = std::fs::metadata("/proc/self/ns/net").map_or(0, |facts| facts.ino());
    format!("{}-{namespace}", boot.trim())
}

/// In megabits a second; 0 if the driver does not say.
pub fn link_speed(interface: &str) -> u32 {
    let text = std::fs::read_to_string(format!("/sys/class/net/{interface}/speed"));
    text.ok().and_then(|text| text.trim().parse().ok()).unwrap_or(0)
}

/// Writes what fits of the parts, in order. A broken connection is an error, not a signal.
#[inline]
pub fn send(stream: &TcpStream, parts: &[IoSlice<'_>]) -> io::Result<usize> {
    Ok(match parts {
        [only] => net::send(stream, only, SendFlags::NOSIGNAL),
        _ => net::sendmsg(stream, parts, &mut Default::default(), SendFlags::NOSIGNAL),
    }?)
}

/// Fills the parts, in order, with what has come.
#[inline]
pub fn receive(stream: &TcpStream, parts: &mut [IoSliceMut<'_>]) -> io::Result<usize> {
    Ok(match parts {
        [only] => net::recv(stream, &mut **only, RecvFlags::empty())?.0,
        _ => rustix::io::readv(stream, parts)?,
    })
}

/// Whether the other host has acknowledged all that was written.
pub fn is_delivered(stream: &TcpStream) -> bool {
    let mut bytes: libc::c_int = 0;
    // SAFETY: the request, which is also called SIOCOUTQ, stores one `int`.
    unsafe { libc::ioctl(stream.as_raw_fd(), libc::TIOCOUTQ, &mut bytes) != 0 || bytes == 0 }
}

/// For how long the other host has said nothing, if it is ignoring repeated attempts. A host whose process is merely
/// stopped still answers, which `TCP_USER_TIMEOUT` would not tell apart.
pub fn silence(stream: &TcpStream) -> Option<Duration> {
    // SAFETY: all zeros is a valid `tcp_info`, and the call writes no more than its size.
    let facts = unsafe {
        let (mut facts, mut size) = (std::mem::zeroed::<libc::tcp_info>(), size_of::<libc::tcp_info>() as _);
        libc::getsockopt(stream.as_raw_fd(), libc::IPPROTO_TCP, libc::TCP_INFO, (&raw mut facts).cast(), &mut size);
        facts
    };
    (facts.tcpi_retransmits.max(facts.tcpi_probes) >= 2).then(|| Duration::from_millis(facts.tcpi_last_ack_recv.into()))
}

/// Within a host there is no congestion, so a control that paces packets with timers, like BBR, only slows them.
pub fn unpace_if_local(stream: &TcpStream) {
    if matches!((stream.local_addr(), stream.peer_addr()), (Ok(here), Ok(there)) if here.ip() == there.ip()) {
        // Every kernel has Reno and allows it to all users. A refusal only costs speed.
        let _ = sockopt::set_tcp_congestion(stream, "reno");
    }
}
