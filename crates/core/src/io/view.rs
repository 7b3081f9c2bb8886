//! Views: which bytes of a file a rank sees, and how it counts them.

use std::sync::Arc;

use rankwire_data::{Layout, Shape};

use super::region::{Region, bytes_before};
use super::representation::Representation;
use crate::datatype::{Datatype, TypeMap, values};
use crate::{Result, ensure, error};

#[derive(Clone)]
pub struct View {
    pub displacement: u64,
    pub etype: Arc<Datatype>,
    pub filetype: Arc<Datatype>,
    pub representation: Representation,
    /// The rest describes the types as they are in the file.
    etype_size: usize,
    tile: Tile,
    layout: Layout,
}

#[derive(Clone, Copy)]
struct Tile {
    size: usize,
    extent: isize,
    true_lb: isize,
    true_ub: isize,
}

impl View {
    /// The whole file, as bytes.
    pub(super) fn initial() -> Result<Self> {
        let byte = Datatype::known(values::BYTE);
        Self::new(0, byte, byte, Representation::Native, true)
    }

    pub(super) fn new(
        displacement: i64,
        etype: &Arc<Datatype>,
        filetype: &Arc<Datatype>,
        representation: Representation,
        writable: bool,
    ) -> Result<Self> {
        ensure!(displacement >= 0, Arg, "the displacement is {displacement}");
        etype.layout().and(filetype.layout())?;
        let (unit, map) = (representation.type_map(etype)?, representation.type_map(filetype)?);
        for (what, map) in [("etype", &unit), ("filetype", &map)] {
            check_order(what, map, displacement, writable)?;
        }
        let etype_size = unit.shape.size();
        let (true_lb, size) = (map.true_lb(), map.shape.size());
        let tile = Tile { size, extent: map.extent(), true_lb, true_ub: true_lb + map.true_extent() };
        ensure!(
            size.is_multiple_of(etype_size),
            Arg,
            "a filetype of {size} bytes is not made of etypes of {etype_size}"
        );
        let layout = Layout::new(map.shape.shifted(displacement as isize), tile.extent);
        let (etype, filetype) = (etype.clone(), filetype.clone());
        Ok(Self { displacement: displacement as u64, etype, filetype, representation, etype_size, tile, layout })
    }

    pub(super) fn has_gaps(&self) -> bool {
        self.tile.size > 0 && self.layout.as_run(usize::MAX).is_none()
    }

    /// How many etypes `bytes` bytes of the file are.
    #[inline]
    pub(super) fn etypes_in(&self, bytes: usize) -> Result<u64> {
        let size = self.etype_size;
        ensure!(bytes.is_multiple_of(size), Io, "{bytes} bytes are not a whole number of etypes of {size} bytes");
        Ok(bytes.checked_div(size).unwrap_or(0) as u64)
    }

    /// The `len` bytes from etype `offset` on.
    pub(super) fn region(&self, offset: u64, len: usize) -> Result<Region> {
        if len == 0 {
            return Ok(Region::new(Shape::EMPTY));
        }
        Ok(Region::new(match self.run_at(offset, len) {
            Some(first) => Shape::run(len).shifted(first as isize),
            None => self.layout.clip(self.position(offset, len)?, len),
        }))
    }

    /// Where etype `offset` starts, if the view has no gaps and `len` bytes from there lie within any file.
    #[inline]
    pub(super) fn run_at(&self, offset: u64, len: usize) -> Option<u64> {
        let first = self.layout.as_run(usize::MAX).filter(|_| self.tile.size > 0)?;
        let start = first.checked_add_unsigned((offset as usize).checked_mul(self.etype_size)?)?;
        start.checked_add_unsigned(len).map(|_| start as u64)
    }

    /// The packed position of etype `offset`, having checked that `len` bytes from there lie within any file.
    fn position(&self, offset: u64, len: usize) -> Result<usize> {
        let Tile { size, extent, true_lb, true_ub } = self.tile;
        ensure!(size > 0, Io, "the view holds no bytes");
        let fits = || {
            let start = (offset as usize).checked_mul(self.etype_size)?;
            let last = isize::try_from(start.checked_add(len - 1)?).ok()? / size as isize;
            let last = last.checked_mul(extent)?;
            let first_byte = (self.displacement as isize).checked_add(true_lb)?.checked_add(last.min(0))?;
            (self.displacement as isize).checked_add(true_ub)?.checked_add(last.max(0))?;
            (first_byte >= 0).then_some(start)
        };
        fits().ok_or_else(|| error!(Arg, "offset {offset} lies outside any file"))
    }

    /// Where etype `offset` starts in the file.
    pub(super) fn byte_offset(&self, offset: u64) -> Result<u64> {
        if self.tile.size == 0 {
            Ok(self.displacement)
        } else {
            Ok(self.layout.locate(self.position(offset, 1)?).0 as u64)
        }
    }

    /// The first etype that starts after the last byte of a file of `size` bytes.
    pub(super) fn end(&self, size: u64) -> u64 {
        let Tile { extent, true_lb, .. } = self.tile;
        if self.tile.size == 0 {
            return 0;
        }
        let room = size.saturating_sub(self.displacement.saturating_add_signed(true_lb as i64));
        let tiles = if extent > 0 { room.div_ceil(extent as u64) as usize } else { 1 };
        let bytes = bytes_before(size, tiles.saturating_mul(self.tile.size), |position| {
            let (offset, run) = self.layout.locate(position);
            (offset as u64, run)
        });
        bytes.div_ceil(self.etype_size) as u64
    }
}

/// The standard lets elements overlap in a file that is only read. Such a view is read run by run, in any order, so
/// there it is only checked that nothing lies before the first element.
fn check_order(what: &str, map: &TypeMap, displacement: i64, writable: bool) -> Result<()> {
    let shape = &map.shape;
    if shape.size() == 0 {
        return Ok(());
    }
    ensure!(map.true_lb() as i64 >= -displacement, Io, "the {what} has data before the start of the file");
    if shape.ascending_span().is_none() {
        ensure!(!writable, Io, "the displacements of the {what} decrease or overlap");
        ensure!(map.true_lb() == shape.locate(0).0, Io, "the displacements of the {what} decrease");
    }
    Ok(())
}
