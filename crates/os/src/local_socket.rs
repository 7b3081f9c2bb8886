//! Sockets between the processes of one user on one host. They have abstract names, so they need no network and
//! leave no file behind.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};

use rustix::io::retry_on_intr;
use rustix::net::{self, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags};
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags};

/// The most descriptors that travel with one message.
const MAX_FILES: usize = 4;

/// Accepts connections from this user and from root, without blocking.
pub struct Listener {
    socket: UnixListener,
    name: String,
}

impl Listener {
    /// Listens under a new, unguessable name.
    pub fn new() -> io::Result<Self> {
        Self::named(format!("rankwire-{:032x}", u128::from_le_bytes(crate::host::random()?)))
    }

    /// Anybody may have taken the name, so callers should use [`connect_to_own_user`].
    pub fn named(name: String) -> io::Result<Self> {
        let socket = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name)?)?;
        socket.set_nonblocking(true)?;
        Ok(Self { socket, name })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// The next waiting connection and its process id, which is 0 for a process outside our PID namespace.
    pub fn accept(&self) -> io::Result<Option<(UnixStream, u32)>> {
        loop {
            let stream = match self.socket.accept() {
                Ok((stream, _)) => stream,
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Ok(None),
                Err(error) => return Err(error),
            };
            let peer = credentials(&stream)?;
            if is_trusted(&peer) {
                return Ok(Some((stream, peer.pid as u32)));
            }
        }
    }
}

impl AsFd for Listener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

/// Through libc, as rustix's type cannot hold a process id of 0.
fn credentials(stream: &UnixStream) -> io::Result<libc::ucred> {
    use std::os::fd::AsRawFd;
    let mut peer = libc::ucred { pid: 0, uid: u32::MAX, gid: u32::MAX };
    let mut length = size_of_val(&peer) as libc::socklen_t;
    let (level, option) = (libc::SOL_SOCKET, libc::SO_PEERCRED);
    // SAFETY: `peer` is writable for `length` bytes.
    let result = unsafe { libc::getsockopt(stream.as_raw_fd(), level, option, (&raw mut peer).cast(), &mut length) };
    if result == 0 { Ok(peer) } else { Err(io::Error::last_os_error()) }
}

/// The abstract names in use on this host, by any user.
pub fn names() -> io::Result<Vec<String>> {
    let table = std::fs::read("/proc/net/unix")?;
    Ok(String::from_utf8_lossy(&table).lines().filter_map(|row| Some(row.rsplit_once(" @")?.1.to_owned())).collect())
}

pub fn connect(name: &str) -> io::Result<UnixStream> {
    UnixStream::connect_addr(&SocketAddr::from_abstract_name(name)?)
}

/// Takes over a socket that a launcher left open for this process, and keeps it from programs that this one runs.
///
/// # Safety
/// If `number` is a socket, nothing else in the process may own it.
pub unsafe fn inherited(number: i32) -> Option<OwnedFd> {
    // SAFETY: all zeros is a valid `stat`, and both calls accept any number. The caller vouches for the ownership.
    unsafe {
        let mut facts: libc::stat = std::mem::zeroed();
        let is_socket = libc::fstat(number, &mut facts) == 0 && facts.st_mode & libc::S_IFMT == libc::S_IFSOCK;
        // One that would close on exec cannot have been inherited.
        (is_socket
            && libc::fcntl(number, libc::F_GETFD) == 0
            && libc::fcntl(number, libc::F_SETFD, libc::FD_CLOEXEC) == 0)
            .then(|| std::os::fd::FromRawFd::from_raw_fd(number))
    }
}

/// Refuses a listener of another user, who may have taken over a name that was given up.
pub fn connect_to_own_user(name: &str) -> io::Result<UnixStream> {
    let stream = connect(name)?;
    let refused = || io::Error::new(io::ErrorKind::PermissionDenied, "the socket belongs to another user");
    is_trusted(&credentials(&stream)?).then_some(stream).ok_or_else(refused)
}

fn is_trusted(peer: &libc::ucred) -> bool {
    peer.uid == 0 || peer.uid == crate::host::user_id()
}

/// Sends at least the first of `bytes`, and with it copies of `files`. Returns how many bytes went.
pub fn send_with_files(socket: impl AsFd, bytes: &[u8], files: &[BorrowedFd<'_>]) -> io::Result<usize> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_FILES))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    if !files.is_empty() && !control.push(SendAncillaryMessage::ScmRights(files)) {
        return Err(io::Error::other("too many descriptors for one message"));
    }
    Ok(retry_on_intr(|| net::sendmsg(&socket, &[IoSlice::new(bytes)], &mut control, SendFlags::NOSIGNAL))?)
}

/// Sends all of `bytes` on a blocking socket. A closed socket gives an error, not SIGPIPE.
pub fn send_all(socket: impl AsFd, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        bytes = &bytes[send_with_files(&socket, bytes, &[])?..];
    }
    Ok(())
}

/// Reads a socket's bytes and keeps the descriptors that arrive with them.
pub struct FileReceiver<'a> {
    socket: BorrowedFd<'a>,
    pub files: Vec<OwnedFd>,
}

impl<'a> FileReceiver<'a> {
    pub fn new(socket: &'a impl AsFd) -> Self {
        Self { socket: socket.as_fd(), files: Vec::new() }
    }
}

impl io::Read for FileReceiver<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_FILES))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        let received = net::recvmsg(self.socket, &mut [IoSliceMut::new(bytes)], &mut control, RecvFlags::CMSG_CLOEXEC)?;
        for message in control.drain() {
            if let RecvAncillaryMessage::ScmRights(files) = message {
                self.files.extend(files);
            }
        }
        Ok(received.bytes)
    }
}

/// An empty file that lives in memory and has no name, for the ranks of a node to share.
pub fn memory_file() -> io::Result<OwnedFd> {
    Ok(rustix::fs::memfd_create("rankwire", rustix::fs::MemfdFlags::CLOEXEC)?)
}
