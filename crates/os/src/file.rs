//! Files that several processes use at once: whole reads, byte-range locks, and what the file system promises.
//!
//! Data moves through the C library's `pread` and `pwrite`, where I/O profilers expect to see it.

use std::fs::{File, OpenOptions};
use std::io;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::sync::LazyLock;

use rustix::fs::{OFlags, fcntl_getfl, fcntl_setfl, fstatfs};

pub const PAGE: usize = 4096;

/// In rising order of the care that they need.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FileSystem {
    /// One kernel's page cache serves every process, so calls and locks are cheap.
    Local,
    /// Any other that is coherent: calls and locks may cross a network.
    Parallel,
    /// Clients' caches are written back and checked only at locks.
    Nfs,
}

/// The `f_type` of ext4, XFS, Btrfs, F2FS, tmpfs, ramfs, overlayfs and ZFS.
const LOCAL_TYPES: [u32; 8] =
    [0xef53, 0x5846_5342, 0x9123_683e, 0xf2f5_2010, 0x0102_1994, 0x8584_58f6, 0x794c_7630, 0x2fc1_2fc1];
const NFS_TYPE: u32 = 0x6969;

pub struct SharedFile(File);

pub struct Properties {
    /// The device and the inode.
    pub identity: (u64, u64),
    pub block_size: u64,
    pub file_system: FileSystem,
    pub has_locks: bool,
}

impl SharedFile {
    pub fn open(path: &Path, options: &OpenOptions) -> io::Result<Self> {
        let file = options.open(path)?;
        if file.metadata()?.is_dir() { Err(io::ErrorKind::IsADirectory.into()) } else { Ok(Self(file)) }
    }

    pub fn properties(&self) -> io::Result<Properties> {
        let metadata = self.0.metadata()?;
        let file_system = match fstatfs(&self.0)?.f_type as u32 {
            NFS_TYPE => FileSystem::Nfs,
            kind if LOCAL_TYPES.contains(&kind) => FileSystem::Local,
            _ => FileSystem::Parallel,
        };
        let has_locks = self.control(libc::F_OFD_GETLK, libc::F_RDLCK, &(0..1)).is_ok()
            && (matches!(file_system, FileSystem::Local)
                || !locks_stay_on_node(&std::fs::read("/proc/self/mountinfo").unwrap_or_default(), metadata.dev()));
        Ok(Properties {
            identity: (metadata.dev(), metadata.ino()),
            block_size: metadata.blksize(),
            file_system,
            has_locks,
        })
    }

    /// Reads until `bytes` is full or the file ends, and gives the count.
    #[inline]
    pub fn read(&self, offset: u64, bytes: &mut [u8]) -> io::Result<usize> {
        let mut done = 0;
        while done < bytes.len() {
            match self.0.read_at(&mut bytes[done..], offset + done as u64) {
                Ok(0) => break,
                Ok(count) => done += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(done)
    }

    /// Resumes after short and interrupted writes.
    #[inline]
    pub fn write(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.0.write_all_at(bytes, offset)
    }

    pub fn size(&self) -> io::Result<u64> {
        Ok(self.0.metadata()?.len())
    }

    pub fn set_size(&self, size: u64) -> io::Result<()> {
        self.0.set_len(size)
    }

    /// Reserves space for the first `size` bytes, keeping their contents.
    pub fn allocate(&self, size: u64) -> io::Result<()> {
        loop {
            // SAFETY: it takes only numbers. Unlike the system call, it falls back on writing where it must.
            match if size == 0 { 0 } else { unsafe { libc::posix_fallocate(self.0.as_raw_fd(), 0, size as i64) } } {
                0 => return Ok(()),
                libc::EINTR => {}
                number => return Err(io::Error::from_raw_os_error(number)),
            }
        }
    }

    /// A device that keeps nothing, such as `/dev/null`, has nothing to write back.
    pub fn sync(&self) -> io::Result<()> {
        self.0.sync_data().or_else(|error| if error.raw_os_error() == Some(libc::EINVAL) { Ok(()) } else { Err(error) })
    }

    /// From now on, bypasses this machine's cache. On NFS that needs no alignment.
    pub fn bypass_cache(&self) -> io::Result<()> {
        Ok(fcntl_setfl(&self.0, fcntl_getfl(&self.0)? | OFlags::DIRECT)?)
    }

    /// Runs `work` under a lock on a range that is not empty. The lock belongs to this open file, not to the thread.
    pub fn locked<T>(&self, range: Range<u64>, exclusive: bool, work: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        self.control(libc::F_OFD_SETLKW, if exclusive { libc::F_WRLCK } else { libc::F_RDLCK }, &range)?;
        let result = work();
        let unlocked = self.control(libc::F_OFD_SETLK, libc::F_UNLCK, &range);
        result.and_then(|value| unlocked.map(|()| value))
    }

    fn control(&self, command: i32, kind: i32, range: &Range<u64>) -> io::Result<()> {
        let (l_start, l_len) = (range.start as i64, (range.end - range.start) as i64);
        let mut lock = libc::flock { l_type: kind as i16, l_whence: libc::SEEK_SET as i16, l_start, l_len, l_pid: 0 };
        // SAFETY: these commands take a pointer to one `flock`.
        while unsafe { libc::fcntl(self.0.as_raw_fd(), command, &raw mut lock) } != 0 {
            let error = io::Error::last_os_error();
            if error.kind() != io::ErrorKind::Interrupted {
                return Err(error);
            }
        }
        Ok(())
    }
}

/// Whether the kernel is slow to copy between these two addresses or file offsets.
///
/// It copies with `rep movsb`, which on AMD Zen 3 took ten times as long when the destination was 1 to 31 bytes further
/// into its page than the source. Reading the start of a file into a large block from `malloc` is just that case.
pub fn copies_slowly(from: u64, to: u64) -> bool {
    static AFFECTED: LazyLock<bool> = LazyLock::new(|| {
        #[cfg(target_arch = "x86_64")]
        #[allow(unused_unsafe, reason = "older compilers call the instruction unsafe")]
        // SAFETY: every x86-64 processor has the instruction.
        return unsafe { std::arch::x86_64::__cpuid(0) }.ebx.to_le_bytes() == *b"Auth";
        #[cfg(not(target_arch = "x86_64"))]
        false
    });
    (1..32).contains(&(to.wrapping_sub(from) % PAGE as u64)) && *AFFECTED
}

/// Whether the device is mounted so that its locks succeed, but exclude only the processes of this node.
fn locks_stay_on_node(mount_table: &[u8], device: u64) -> bool {
    let device = format!("{}:{}", rustix::fs::major(device), rustix::fs::minor(device));
    let mounts = String::from_utf8_lossy(mount_table);
    let options = mounts
        .lines()
        .filter(|line| line.split(' ').nth(2) == Some(&device))
        .filter_map(|line| line.rsplit(' ').next());
    options
        .flat_map(|list| list.split(','))
        .any(|it| matches!(it, "nolock" | "local_lock=all" | "local_lock=posix" | "localflock"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn locks_of_a_mount_without_a_lock_manager_do_not_count() {
        let table = b"30 1 0:50 / /home rw - nfs s:/home rw,vers=3,nolock,local_lock=all\n31 1 0:51 / /data rw - nfs4 s:/data rw,local_lock=none\n";
        assert_eq!(
            [50, 51, 52].map(|minor| super::locks_stay_on_node(table, rustix::fs::makedev(0, minor))),
            [true, false, false]
        );
    }
}
