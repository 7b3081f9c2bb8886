//! Windows: making and freeing them, what they carry, and synchronisation.

use rankwire_core::attribute::{Attribute, Keyval};
use rankwire_core::comm::Comm;
use rankwire_core::group::Group;
use rankwire_core::rma::{Flavor, LockKind, Segment, Window};

use super::attribute::{find, give, integer};
use crate::prelude::*;

impl Object for Window {
    object!(Win, Window);

    fn named(&self, handle: Handle) {
        self.set_handle(handle);
    }
}

enumeration!(LockKind { Shared = LOCK_SHARED, Exclusive = LOCK_EXCLUSIVE });

/// The program's promises about an epoch.
#[derive(Clone, Copy)]
pub struct Assertions(i32);

impl Assertions {
    fn lack(self, mode: i32) -> bool {
        self.0 & mode == 0
    }
}

impl Decode for Assertions {
    #[inline(always)]
    fn decode(value: Value) -> Result<Self> {
        use constants::{MODE_NOCHECK, MODE_NOPRECEDE, MODE_NOPUT, MODE_NOSTORE, MODE_NOSUCCEED};
        let all = MODE_NOCHECK | MODE_NOPRECEDE | MODE_NOPUT | MODE_NOSTORE | MODE_NOSUCCEED;
        let modes = value.number as i32;
        if modes & !all == 0 { Ok(Self(modes)) } else { Err(value.invalid("a set of one-sided MPI_MODE_ constants")) }
    }
}

pub fn win_create(
    base: Address,
    size: usize,
    disp_unit: usize,
    info: Option<&Info>,
    comm: &Arc<Comm>,
) -> Result<Arc<Window>> {
    // SAFETY: the standard has the program keep the memory until it frees the window.
    unsafe { Window::create(comm, Segment { base: base.contiguous()?, size, unit: disp_unit }, info) }
}

pub fn win_create_dynamic(info: Option<&Info>, comm: &Arc<Comm>) -> Result<Arc<Window>> {
    Window::dynamic(comm, info)
}

pub fn win_allocate(
    size: usize,
    disp_unit: usize,
    info: Option<&Info>,
    comm: &Arc<Comm>,
) -> Result<(*mut u8, Arc<Window>)> {
    Window::allocate(comm, size, disp_unit, info).map(|window| (window.segment().base, window))
}

pub fn win_allocate_shared(
    size: usize,
    disp_unit: usize,
    info: Option<&Info>,
    comm: &Arc<Comm>,
) -> Result<(*mut u8, Arc<Window>)> {
    Window::allocate_shared(comm, size, disp_unit, info).map(|window| (window.segment().base, window))
}

pub fn win_shared_query(win: &Window, rank: Option<Rank>) -> Result<(usize, usize, *mut u8)> {
    win.shared_segment(rank).map(|Segment { base, size, unit }| (size, unit, base))
}

pub fn win_attach(win: &Window, base: Address, size: usize) -> Result<()> {
    // SAFETY: the standard has the program keep the memory until it detaches it.
    unsafe { win.attach(base.contiguous()?, size) }
}

pub fn win_detach(win: &Window, base: Address) -> Result<()> {
    win.detach(base.pointer())
}

pub fn win_free(win: Owned<Window>) -> Result<()> {
    // First, as a delete function may free the window's memory.
    win.close()?;
    win.attributes().clear(win.handle())?;
    win.free()
}

pub fn win_get_group(win: &Window) -> Group {
    win.group().clone()
}

pub fn win_get_info(win: &Window) -> Arc<Info> {
    Arc::new(win.hints().to_info())
}

pub fn win_set_info(win: &Window, info: Option<&Info>) {
    info.inspect(|info| win.hints().update(info));
}

pub fn win_get_name(win: Option<&Window>, win_name: TextOut) -> Result<usize> {
    win_name.set(&win.map_or_else(|| "MPI_WIN_NULL".into(), Window::name))
}

pub fn win_set_name(win: &Window, win_name: String) {
    win.set_name(win_name.trim_end_matches(' '));
}

pub fn win_set_attr(win: &Window, win_keyval: Handle, attribute_val: Attribute) -> Result<()> {
    win.attributes().set(win.handle(), Keyval::find(win_keyval, Kind::Win)?, attribute_val)
}

pub fn win_delete_attr(win: &Window, win_keyval: Handle) -> Result<()> {
    win.attributes().delete(win.handle(), &*Keyval::find(win_keyval, Kind::Win)?)
}

pub fn win_get_attr(
    caller: &'static Caller,
    win: &Window,
    win_keyval: Handle,
    attribute_val: Out<i64>,
) -> Result<bool> {
    let (attributes, segment) = (win.attributes(), win.segment());
    let constant = |domain, value: i32| integer(attributes, caller.encode(domain, value.into()));
    let flavor = match win.flavor() {
        Flavor::Create => constants::WIN_FLAVOR_CREATE,
        Flavor::Allocate => constants::WIN_FLAVOR_ALLOCATE,
        Flavor::Dynamic => constants::WIN_FLAVOR_DYNAMIC,
        Flavor::Shared => constants::WIN_FLAVOR_SHARED,
    };
    let attribute = match win_keyval.0 as i32 {
        constants::WIN_BASE => Attribute::Address(segment.base.addr()),
        constants::WIN_SIZE => attributes.keep(Attribute::Wide(Arc::new(segment.size as isize))),
        constants::WIN_DISP_UNIT => integer(attributes, segment.unit as i64),
        constants::WIN_CREATE_FLAVOR => constant(Domain::Flavor, flavor),
        constants::WIN_MODEL => constant(Domain::Model, constants::WIN_UNIFIED),
        _ => return give(find(attributes, Kind::Win, win_keyval)?, attribute_val),
    };
    give(Some(attribute), attribute_val)
}

pub fn win_fence(assert: Assertions, win: &Window) -> Result<()> {
    win.fence(assert.lack(constants::MODE_NOSUCCEED))
}

pub fn win_post(group: &Group, assert: Assertions, win: &Window) -> Result<()> {
    win.post(group, assert.lack(constants::MODE_NOCHECK))
}

pub fn win_start(group: &Group, assert: Assertions, win: &Window) -> Result<()> {
    win.start(group, assert.lack(constants::MODE_NOCHECK))
}

pub fn win_complete(win: &Window) -> Result<()> {
    win.complete()
}

pub fn win_wait(win: &Window) -> Result<()> {
    win.wait()
}

pub fn win_test(win: &Window) -> Result<bool> {
    win.test()
}

pub fn win_lock(lock_type: LockKind, rank: Option<Rank>, assert: Assertions, win: &Window) -> Result<()> {
    rank.map_or(Ok(()), |rank| win.lock(rank, lock_type, assert.lack(constants::MODE_NOCHECK)))
}

pub fn win_unlock(rank: Option<Rank>, win: &Window) -> Result<()> {
    rank.map_or(Ok(()), |rank| win.unlock(rank))
}

pub fn win_lock_all(assert: Assertions, win: &Window) -> Result<()> {
    win.lock_all(assert.lack(constants::MODE_NOCHECK))
}

pub fn win_unlock_all(win: &Window) -> Result<()> {
    win.unlock_all()
}

#[inline(always)]
pub fn win_flush(rank: Option<Rank>, win: &Window) -> Result<()> {
    rank.map_or(Ok(()), |rank| win.flush(rank))
}

#[inline(always)]
pub fn win_flush_local(rank: Option<Rank>, win: &Window) -> Result<()> {
    rank.map_or(Ok(()), |rank| win.flush_local(rank))
}

pub fn win_flush_all(win: &Window) -> Result<()> {
    win.flush_all()
}

pub fn win_flush_local_all(win: &Window) -> Result<()> {
    win.flush_local_all()
}

#[inline(always)]
pub fn win_sync(win: &Window) {
    win.sync();
}
