//! Opening files and managing their views, pointers and representations.

use std::path::PathBuf;

use rankwire_core::comm::Comm;
use rankwire_core::datatype::Datatype;
use rankwire_core::group::Group;
use rankwire_core::io::{Converter, Direction, File, Items, Mode, Representation, Whence};

use crate::prelude::*;
use crate::raise::FILE_DEFAULT;

impl Object for File {
    object!(File);

    fn named(&self, handle: Handle) {
        self.set_handle(handle);
    }
}

enumeration!(Whence { Start = SEEK_SET, Current = SEEK_CUR, End = SEEK_END });

pub fn file_open(comm: &Arc<Comm>, filename: PathBuf, amode: i32, info: Option<&Info>) -> Result<Arc<File>> {
    File::open(comm, &filename, Mode(amode), info, FILE_DEFAULT.clone())
}

pub fn file_close(fh: Owned<File>) -> Result<()> {
    // After an error the handle stays, for the error handler and for another attempt.
    fh.close()?;
    fh.free()
}

pub fn file_delete(filename: PathBuf, _info: Option<&Info>) -> Result<()> {
    File::delete(&filename)
}

pub fn file_set_size(fh: &File, size: i64) -> Result<()> {
    fh.set_size(size)
}

pub fn file_preallocate(fh: &File, size: i64) -> Result<()> {
    fh.preallocate(size)
}

pub fn file_get_size(fh: &File) -> Result<u64> {
    fh.size()
}

pub fn file_get_group(fh: &File) -> Arc<Group> {
    Arc::new(fh.group().clone())
}

pub fn file_get_amode(fh: &File) -> i32 {
    fh.mode().0
}

pub fn file_set_info(fh: &File, info: Option<&Info>) -> Result<()> {
    fh.set_info(info)
}

pub fn file_get_info(fh: &File) -> Arc<Info> {
    Arc::new(fh.info())
}

pub fn file_set_view(
    fh: &File,
    disp: i64,
    etype: &Arc<Datatype>,
    filetype: &Arc<Datatype>,
    datarep: String,
    info: Option<&Info>,
) -> Result<()> {
    let displacement = (disp != i64::from(constants::DISPLACEMENT_CURRENT)).then_some(disp);
    fh.set_view(displacement, etype, filetype, &datarep, info)
}

pub fn file_get_view(fh: &File, datarep: TextOut) -> Result<(u64, Arc<Datatype>, Arc<Datatype>)> {
    let view = fh.view();
    datarep.set(view.representation.name())?;
    Ok((view.displacement, view.etype, view.filetype))
}

pub fn file_get_type_extent(fh: &File, datatype: &Datatype) -> Result<isize> {
    fh.type_extent(datatype)
}

pub fn file_get_byte_offset(fh: &File, offset: u64) -> Result<u64> {
    fh.byte_offset(offset)
}

pub fn file_seek(fh: &File, offset: i64, whence: Whence) -> Result<()> {
    fh.seek(offset, whence)
}

pub fn file_get_position(fh: &File) -> Result<u64> {
    fh.position()
}

pub fn file_seek_shared(fh: &File, offset: i64, whence: Whence) -> Result<()> {
    fh.seek_shared(offset, whence)
}

pub fn file_get_position_shared(fh: &File) -> Result<u64> {
    fh.shared_position()
}

pub fn file_set_atomicity(fh: &File, flag: bool) -> Result<()> {
    fh.set_atomic(flag)
}

pub fn file_get_atomicity(fh: &File) -> bool {
    fh.is_atomic()
}

pub fn file_sync(fh: &File) -> Result<()> {
    fh.sync()
}

/// The functions of a representation. A null one is `MPI_CONVERSION_FN_NULL`.
struct Functions {
    read: Option<Callback>,
    write: Option<Callback>,
    extent: Callback,
    state: usize,
}

impl Functions {
    fn conversion(&self, direction: Direction) -> Option<Callback> {
        if direction == Direction::Read { self.read } else { self.write }
    }
}

fn conversion_error(error: Error) -> Error {
    error!(Conversion, "{error}")
}

impl Converter for Functions {
    fn size(&self, basic: &Arc<Datatype>) -> Result<usize> {
        let extent = self.extent.file_extent(basic.handle(), self.state).map_err(conversion_error)?;
        ensure!(extent > 0, Conversion, "the extent function gave {extent} for {}", basic.name());
        Ok(extent as usize)
    }

    fn converts(&self, direction: Direction) -> bool {
        self.conversion(direction).is_some()
    }

    unsafe fn convert(
        &self,
        direction: Direction,
        items: &Items,
        position: usize,
        count: usize,
        file: *mut u8,
    ) -> Result<()> {
        let Some(function) = self.conversion(direction) else { return Ok(()) };
        let base =
            items.base.ok_or_else(|| error!(Buffer, "a conversion function needs a contiguous array section"))?;
        let (user, datatype) = (std::ptr::with_exposed_provenance_mut(base), lend(&items.datatype)?);
        // SAFETY: the caller vouches for both sides, and the count fits an `int`.
        unsafe { function.convert(user, datatype.handle(), count, file, position as i64, self.state) }
            .map_err(conversion_error)
    }
}

pub fn register_datarep(
    caller: &'static Caller,
    datarep: String,
    read_conversion_fn: Option<Callback>,
    write_conversion_fn: Option<Callback>,
    dtype_file_extent_fn: Callback,
    extra_state: usize,
) -> Result<()> {
    let longest = caller.longest(Limit::MaxDatarepString);
    ensure!((1..=longest).contains(&datarep.len()), Arg, "a representation's name needs 1 to {longest} characters");
    let (read, write) = (read_conversion_fn, write_conversion_fn);
    Representation::register(
        &datarep,
        Arc::new(Functions { read, write, extent: dtype_file_extent_fn, state: extra_state }),
    )
}
