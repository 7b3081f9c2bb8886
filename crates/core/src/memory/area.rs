//! Areas of the file that a job's ranks on a node share, and finding one rank's memory from another.

use super::lock;
use crate::{engine, runtime};
use rankwire_os::region::{self, Region};
use rankwire_os::shared;
use rankwire_transport::shm::Boards;
use std::io;
use std::sync::{Arc, Mutex, Weak};

/// The areas of the file that are mapped here, whichever rank made them.
static MAPPED: Mutex<Vec<Mapped>> = Mutex::new(Vec::new());
/// Ranges of the file that this process has claimed and no longer uses, as offsets and lengths.
static SPARE: Mutex<Vec<(u64, usize)>> = Mutex::new(Vec::new());

struct Mapped {
    start: usize,
    len: usize,
    offset: u64,
    area: Weak<Area>,
}

pub struct Area {
    region: Region,
    /// Whether this process made it.
    own: bool,
}

/// Where some memory lies in the node's file: the offset and the length of its area, and its place in that.
#[derive(Clone, Copy)]
pub struct Location(pub [u64; 3]);

/// Keeps another rank's memory mapped.
pub struct View {
    pub start: *mut u8,
    _area: Arc<Area>,
}

/// What hands out the node's file. A rank that is alone on its node has no use for it, and a forked child no right.
fn node_file() -> Option<&'static Boards> {
    let has_neighbours = runtime::require_running().is_ok() && runtime::job().local_ranks().len() > 1;
    (has_neighbours && !region::is_forked_child()).then(engine::board::boards).flatten()
}

/// Lengths are rounded up, which costs only offsets, so that a range is likely to fit a later area.
fn claim(len: usize) -> Option<Region> {
    let (file, len_in_file, mut spare) = (node_file()?, len.next_power_of_two(), lock(&SPARE));
    let offset = match spare.iter().position(|range| range.1 == len_in_file) {
        Some(place) => spare.swap_remove(place).0,
        None => file.reserve(len_in_file as u64),
    };
    let region = shared::grow(file.file(), offset + len as u64).and_then(|()| Region::shared(file.file(), offset, len));
    region.inspect_err(|_| spare.push((offset, len_in_file))).ok()
}

impl Area {
    /// It is private if the node's file cannot take it.
    pub fn new(len: usize) -> io::Result<Arc<Self>> {
        match claim(len) {
            Some(region) => Ok(Self::listed(region, true, &mut lock(&MAPPED))),
            None => Ok(Arc::new(Self { region: Region::private(len)?, own: true })),
        }
    }

    fn listed(region: Region, own: bool, mapped: &mut Vec<Mapped>) -> Arc<Self> {
        let (start, len, offset) = (region.start().addr(), region.size(), region.offset().expect("it is shared"));
        let area = Arc::new(Self { region, own });
        mapped.retain(|it| it.area.strong_count() != 0);
        mapped.push(Mapped { start, len, offset, area: Arc::downgrade(&area) });
        area
    }

    pub fn region(&self) -> &Region {
        &self.region
    }
}

impl Drop for Area {
    fn drop(&mut self) {
        if let Some(offset) = self.region.offset().filter(|_| self.own) {
            // SAFETY: no block is left in the area.
            unsafe { self.region.discard(0..self.region.size()) };
            lock(&SPARE).push((offset, self.region.size().next_power_of_two()));
        }
    }
}

impl Location {
    pub const NOWHERE: Self = Self([0; 3]);

    /// Nowhere, unless the bytes lie in one shared area.
    pub fn of(start: *const u8, len: usize) -> Self {
        let within = |it: &Mapped| {
            let at = start.addr().checked_sub(it.start).filter(|&at| at < it.len && len <= it.len - at)?;
            (it.area.strong_count() != 0).then_some(Self([it.offset, it.len as u64, at as u64]))
        };
        lock(&MAPPED).iter().find_map(within).unwrap_or(Self::NOWHERE)
    }

    /// Maps what a rank of this job and node has located. All views of one area share a mapping.
    pub fn view(self) -> Option<View> {
        let (Self([offset, len, at]), file) = (self, node_file().filter(|_| self.0 != Self::NOWHERE.0)?);
        let mut mapped = lock(&MAPPED);
        let known = mapped.iter().filter(|it| (it.offset, it.len as u64) == (offset, len));
        let area = match known.filter_map(|it| it.area.upgrade()).next() {
            Some(area) => area,
            None => {
                let region = Region::shared(file.file(), offset, len as usize).ok()?;
                region.hide_from_dumps();
                Area::listed(region, false, &mut mapped)
            }
        };
        Some(View { start: area.region.start().wrapping_add(at as usize), _area: area })
    }
}
