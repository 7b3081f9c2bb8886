//! A reliable-datagram endpoint of libfabric, with the registered slots that messages are sent from and received into.

use super::sys::*;
use crate::Peer;
use rankwire_job::{Context, Error, Result, fail, settings};
use rankwire_os::library::Library;
use std::ffi::{CStr, CString, c_char, c_int};
use std::mem::zeroed;
use std::ptr::{NonNull, null, null_mut};

/// The longest message. Up to this, `ofi_rxm` sends without a round trip.
const LONGEST: usize = 16 << 10;
/// The most slots for each direction.
const SLOTS: usize = 128;

#[repr(C, align(64))]
struct Slot {
    /// The provider's for as long as the operation lasts, under `FI_CONTEXT` and `FI_CONTEXT2`.
    context: [usize; 8],
    bytes: [u8; LONGEST],
}

pub struct Port {
    endpoint: *mut Endpoint,
    queue: *mut Queue,
    vector: *mut Vector,
    descriptor: Any,
    strerror: StrError,
    /// Those for receiving, then those for sending. They are never freed.
    slots: *mut Slot,
    unposted: Vec<usize>,
    free: Vec<usize>,
    /// To whom each slot for sending is on its way.
    bound_for: [Option<Peer>; SLOTS],
    injected: usize,
    pub longest: usize,
    pub provider: String,
}

// SAFETY: under `FI_THREAD_DOMAIN`, any thread may use the objects if only one does at a time.
unsafe impl Send for Port {}

pub enum Completion {
    /// The slot must be given back with [`Port::repost`].
    Received {
        slot: usize,
        bytes: NonNull<[u8]>,
    },
    Failed(Option<Peer>, Error),
}

/// Calls a function in a table of an object, with the object as its first argument.
macro_rules! call {
    ($object:expr, $table:ident.$function:ident($($argument:expr),*)) => {
        ((*(*$object).$table).$function)($object.cast(), $($argument),*)
    };
}

/// # Safety
/// `text` is null or a C string.
unsafe fn text_of(text: *const c_char) -> String {
    // SAFETY: the caller's promise.
    if text.is_null() { String::new() } else { unsafe { CStr::from_ptr(text) }.to_string_lossy().into() }
}

fn check(strerror: StrError, code: isize, doing: &str) -> Result<()> {
    if code < 0 {
        // SAFETY: it describes any number with a C string.
        fail!("libfabric cannot {doing}: {}", unsafe { text_of(strerror(-code as c_int)) });
    }
    Ok(())
}

/// The library's first choice among the providers that can do what is needed.
fn choose(library: &Library, strerror: StrError) -> Result<*mut Info> {
    let (provider, domain) = (settings::OFI_PROVIDER.get(), settings::OFI_DOMAIN.get());
    let named = |name: &Option<String>| {
        name.as_deref().and_then(|name| CString::new(name).ok()).map_or(null(), |name| name.into_raw().cast_const())
    };
    let mut info = null_mut();
    // SAFETY: the types are the manual's. A copy of nothing has all its parts, zeroed. Nothing is ever freed.
    let code = unsafe {
        let hints = library.function::<DupInfo>(c"fi_dupinfo")?(null()).as_mut().context("out of memory")?;
        (hints.caps, hints.mode) = (FI_MSG, FI_CONTEXT | FI_CONTEXT2);
        ((*hints.tx_attr).msg_order, (*hints.rx_attr).msg_order) = (FI_ORDER_SAS, FI_ORDER_SAS);
        (*hints.ep_attr).r#type = FI_EP_RDM;
        (*hints.fabric_attr).prov_name = named(&provider);
        let wanted = &mut *hints.domain_attr;
        (wanted.name, wanted.threading, wanted.resource_mgmt) = (named(&domain), FI_THREAD_DOMAIN, FI_RM_ENABLED);
        wanted.mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
        library.function::<GetInfo>(c"fi_getinfo")?(VERSION, null(), null(), 0, hints, &mut info)
    };
    let [provider, domain] = [provider, domain].map(|name| name.unwrap_or("any".into()));
    let doing = format!("find a network (ofi_provider: {provider}, ofi_domain: {domain}; fi_info lists them)");
    check(strerror, code as isize, &doing).map(|()| info)
}

impl Port {
    pub fn open() -> Result<Self> {
        // SAFETY: the user has asked for this library, and the type is the manual's.
        let (library, strerror) = unsafe {
            let library = Library::load("libfabric.so.1").context("cannot load libfabric")?;
            let strerror = library.function::<StrError>(c"fi_strerror")?;
            (library, strerror)
        };
        let info = choose(&library, strerror)?;
        let check = |code: c_int, doing| check(strerror, code as isize, doing);
        let (mut fabric, mut domain, mut endpoint) = (null_mut(), null_mut::<Domain>(), null_mut::<Endpoint>());
        let (mut queue, mut vector, mut region) = (null_mut(), null_mut(), null_mut::<Region>());
        let slots = Box::leak(Box::<[Slot]>::new_uninit_slice(2 * SLOTS)).as_mut_ptr().cast::<Slot>();
        // SAFETY: these are the steps of fi_setup(7); each object is used only once the call that makes it has
        // succeeded, and begins with its `fid`. All zeros are the defaults of the attributes.
        unsafe {
            slots.write_bytes(0, 2 * SLOTS);
            let open_fabric = library.function::<OpenFabric>(c"fi_fabric")?;
            check(open_fabric((*info).fabric_attr, &mut fabric, null_mut()), "open the fabric")?;
            check(call!(fabric, ops.domain(info, &mut domain, null_mut())), "open the adapter")?;
            let mut attributes = QueueAttr { size: 4 * SLOTS, format: FI_CQ_FORMAT_MSG, ..zeroed() };
            check(call!(domain, ops.cq_open(&mut attributes, &mut queue, null_mut())), "make a completion queue")?;
            let mut attributes = VectorAttr { r#type: (*(*info).domain_attr).av_type, ..zeroed() };
            check(call!(domain, ops.av_open(&mut attributes, &mut vector, null_mut())), "make an address vector")?;
            check(call!(domain, ops.endpoint(info, &mut endpoint, null_mut())), "make an endpoint")?;
            let fid = endpoint.cast::<Fid>();
            check(call!(fid, ops.bind(queue.cast(), FI_SEND | FI_RECV)), "bind the completion queue")?;
            check(call!(fid, ops.bind(vector.cast(), 0)), "bind the address vector")?;
            check(call!(fid, ops.control(FI_ENABLE, null_mut())), "enable the endpoint")?;

            let (mode, size) = ((*(*info).domain_attr).mr_mode, 2 * SLOTS * size_of::<Slot>());
            if mode & FI_MR_LOCAL != 0 {
                let code =
                    call!(domain, mr.reg(slots.cast(), size, FI_SEND | FI_RECV, 0, 0, 0, &mut region, null_mut()));
                check(code, "register 4 MiB of memory (see ulimit -l)")?;
                if mode & FI_MR_ENDPOINT != 0 {
                    check(call!(region.cast::<Fid>(), ops.bind(fid, 0)), "bind registered memory")?;
                    check(call!(region.cast::<Fid>(), ops.control(FI_ENABLE, null_mut())), "enable registered memory")?;
                }
            }
            let (sending, receiving) = (&*(*info).tx_attr, &*(*info).rx_attr);
            let mut port = Self {
                endpoint,
                queue,
                vector,
                descriptor: region.as_ref().map_or(null_mut(), |region| region.mem_desc),
                strerror,
                slots,
                unposted: (0..SLOTS.min(receiving.size)).collect(),
                free: (SLOTS..SLOTS + SLOTS.min(sending.size)).collect(),
                bound_for: [None; SLOTS],
                injected: sending.inject_size,
                longest: LONGEST.min((*(*info).ep_attr).max_msg_size),
                provider: text_of((*(*info).fabric_attr).prov_name),
            };
            port.post_receives()?;
            Ok(port)
        }
    }

    /// What a peer passes to [`Self::resolve`].
    pub fn name(&self) -> Result<Vec<u8>> {
        let (mut name, mut size) = (vec![0; 256], 256);
        // SAFETY: the buffer has the size that is given.
        let code = unsafe { call!(self.endpoint, cm.getname(name.as_mut_ptr(), &mut size)) };
        check(self.strerror, code as isize, "name the endpoint")?;
        name.truncate(size);
        Ok(name)
    }

    pub fn resolve(&mut self, name: &[u8]) -> Result<u64> {
        // The provider reads as much as its own names take, or up to a zero.
        let (name, mut address) = ([name, &[0; 256]].concat(), 0);
        // SAFETY: the name is long enough for either.
        match unsafe { call!(self.vector, ops.insert(name.as_ptr(), 1, &mut address, 0, null_mut())) } {
            1 => Ok(address),
            _ => fail!("libfabric's provider {} does not accept its address", self.provider),
        }
    }

    /// A slot as the context of an operation, and its bytes.
    fn slot(&self, index: usize) -> (Any, *mut u8) {
        let slot = self.slots.wrapping_add(index);
        (slot.cast(), slot.cast::<u8>().wrapping_add(std::mem::offset_of!(Slot, bytes)))
    }

    fn index_of(&self, context: Any) -> Option<usize> {
        Some(context.addr().checked_sub(self.slots.addr())? / size_of::<Slot>()).filter(|&index| index < 2 * SLOTS)
    }

    /// Sends the `size` bytes that `fill` writes, and says whether there was room. If the message is `confirmed`, it
    /// counts as [under way](Self::is_sending_to) until it has reached the peer.
    #[inline]
    pub fn send(
        &mut self,
        to: (Peer, u64),
        size: usize,
        confirmed: bool,
        fill: impl FnOnce(&mut [u8]),
    ) -> Result<bool> {
        assert!(size <= self.longest);
        let Some(&index) = self.free.last() else { return Ok(false) };
        let ((context, bytes), (peer, address)) = (self.slot(index), to);
        let injects = size <= self.injected && !confirmed;
        // SAFETY: the slot is free, registered and long enough, and is left alone until its completion.
        let code = unsafe {
            fill(std::slice::from_raw_parts_mut(bytes, size));
            if injects {
                call!(self.endpoint, msg.inject(bytes, size, address))
            } else if confirmed {
                let (span, desc) = (Span { iov_base: bytes, iov_len: size }, &raw mut self.descriptor);
                let message = Message { msg_iov: &span, desc, iov_count: 1, addr: address, context, data: 0 };
                call!(self.endpoint, msg.sendmsg(&message, FI_COMPLETION | FI_TRANSMIT_COMPLETE))
            } else {
                call!(self.endpoint, msg.send(bytes, size, self.descriptor, address, context))
            }
        };
        if code == -FI_EAGAIN {
            return Ok(false);
        }
        check(self.strerror, code, "send")?;
        if !injects {
            self.free.pop();
            self.bound_for[index - SLOTS] = Some(peer);
        }
        Ok(true)
    }

    pub fn is_sending_to(&self, peer: Peer) -> bool {
        self.bound_for.contains(&Some(peer))
    }

    pub fn repost(&mut self, slot: usize) {
        self.unposted.push(slot);
    }

    fn post_receives(&mut self) -> Result<()> {
        while let Some(&index) = self.unposted.last() {
            let (context, bytes) = self.slot(index);
            // SAFETY: the slot is registered, and is left alone until its completion.
            match unsafe {
                call!(self.endpoint, msg.recv(bytes, self.longest, self.descriptor, FI_ADDR_UNSPEC, context))
            } {
                code if code == -FI_EAGAIN => break,
                code => check(self.strerror, code, "receive")?,
            }
            self.unposted.pop();
        }
        Ok(())
    }

    /// Frees a slot whose operation has ended, and gives the peer if that was a send.
    fn reclaim(&mut self, index: usize) -> Option<Peer> {
        if index < SLOTS { &mut self.unposted } else { &mut self.free }.push(index);
        self.bound_for[index.checked_sub(SLOTS)?].take()
    }

    /// Lets the provider make progress, and gives the next message or failure.
    #[inline]
    pub fn poll(&mut self) -> Option<Completion> {
        if let Err(error) = self.post_receives() {
            return Some(Completion::Failed(None, error));
        }
        loop {
            let mut entry = Entry { op_context: null_mut(), flags: 0, len: 0 };
            // SAFETY: there is room for one entry of the queue's format.
            match unsafe { call!(self.queue, ops.read(&mut entry, 1)) } {
                1 => {}
                code if code == -FI_EAVAIL => return self.take_failure(),
                code if code == -FI_EAGAIN => return None,
                code => return check(self.strerror, code, "poll").err().map(|error| Completion::Failed(None, error)),
            }
            match self.index_of(entry.op_context) {
                Some(slot @ ..SLOTS) => {
                    let bytes = NonNull::slice_from_raw_parts(NonNull::new(self.slot(slot).1)?, entry.len.min(LONGEST));
                    return Some(Completion::Received { slot, bytes });
                }
                Some(slot) => drop(self.reclaim(slot)),
                None => {}
            }
        }
    }

    #[cold]
    fn take_failure(&mut self) -> Option<Completion> {
        // SAFETY: all zeros is a valid entry. The second is room for the fields that later versions have added.
        let [failure, _] = unsafe {
            let mut room: [Failure; 2] = zeroed();
            (call!(self.queue, ops.readerr(room.as_mut_ptr(), 0)) == 1).then_some(room)?
        };
        let peer = self.index_of(failure.op_context).and_then(|index| self.reclaim(index));
        let error = check(self.strerror, -(failure.err.abs() as isize), "deliver a message").err()?;
        Some(Completion::Failed(peer, error))
    }
}

impl Drop for Port {
    /// Some providers leave files behind unless their endpoints are closed.
    fn drop(&mut self) {
        // SAFETY: it is open, and not used again.
        unsafe { call!(self.endpoint.cast::<Fid>(), ops.close()) };
    }
}
