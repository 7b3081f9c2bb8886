//! Facts about this host that need no network.

use std::ffi::CStr;
use std::io;
use std::net::IpAddr;

pub fn name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

pub fn user() -> u32 {
    rustix::process::geteuid().as_raw()
}

pub fn user_id() -> u32 {
    rustix::process::geteuid().as_raw()
}

/// Bytes that are fit for a secret.
pub fn random<const N: usize>() -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    let mut filled = 0;
    while filled < N {
        let flags = rustix::rand::GetRandomFlags::empty();
        filled += rustix::io::retry_on_intr(|| rustix::rand::getrandom(&mut bytes[filled..], flags))?;
    }
    Ok(bytes)
}

/// The local date and time, as in `Sat Jan  2 16:04:05 2027`.
pub fn time_of_day() -> String {
    let mut text = [0u8; 64];
    // SAFETY: all zeros is a valid `tm`; every pointer is to a live local, and `text` has the length given.
    let length = unsafe {
        let mut fields: libc::tm = std::mem::zeroed();
        libc::localtime_r(&libc::time(std::ptr::null_mut()), &mut fields);
        libc::strftime(text.as_mut_ptr().cast(), text.len(), c"%a %b %e %T %Y".as_ptr(), &fields)
    };
    String::from_utf8_lossy(&text[..length]).into_owned()
}

pub fn has_rdma_adapter() -> bool {
    ["/sys/class/infiniband", "/sys/class/cxi"]
        .iter()
        .any(|class| std::fs::read_dir(class).is_ok_and(|mut all| all.next().is_some()))
}

/// One address of a network interface that is up.
#[derive(Clone, Debug)]
pub struct Interface {
    pub name: String,
    pub address: IpAddr,
    /// How many leading bits of the address name its subnet.
    pub prefix: u8,
}

pub fn interfaces() -> io::Result<Vec<Interface>> {
    let mut list = std::ptr::null_mut();
    // SAFETY: the call only stores a pointer.
    if unsafe { libc::getifaddrs(&mut list) } != 0 {
        return Err(io::Error::last_os_error());
    }
    let mut found = Vec::new();
    // SAFETY: the entries, their names and their addresses are valid until the list is freed, after its last use.
    unsafe {
        for entry in std::iter::successors(list.as_ref(), |entry| entry.ifa_next.as_ref()) {
            let up = (libc::IFF_UP | libc::IFF_RUNNING) as u32;
            if let (Some(address), Some(mask)) = (ip_address(entry.ifa_addr), ip_address(entry.ifa_netmask))
                && entry.ifa_flags & up == up
            {
                let prefix = match mask {
                    IpAddr::V4(mask) => mask.to_bits().count_ones(),
                    IpAddr::V6(mask) => mask.to_bits().count_ones(),
                };
                let name = CStr::from_ptr(entry.ifa_name).to_string_lossy().into_owned();
                found.push(Interface { name, address, prefix: prefix as u8 });
            }
        }
        libc::freeifaddrs(list);
    }
    Ok(found)
}

/// # Safety
/// `address` is null, or points to a socket address as long as its family says.
unsafe fn ip_address(address: *const libc::sockaddr) -> Option<IpAddr> {
    // SAFETY: as the caller promises.
    unsafe {
        match i32::from(address.as_ref()?.sa_family) {
            libc::AF_INET => {
                Some(address.cast::<libc::sockaddr_in>().read_unaligned().sin_addr.s_addr.to_ne_bytes().into())
            }
            libc::AF_INET6 => Some(address.cast::<libc::sockaddr_in6>().read_unaligned().sin6_addr.s6_addr.into()),
            _ => None,
        }
    }
}
