//! Datatypes: how they are made, decoded and turned into buffers.

mod array;
mod contents;
mod external;
mod fortran;
mod predefined;
mod recipe;
mod signature;
mod typemap;

use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rankwire_data::{Buffer, Layout};

pub use self::array::{DEFAULT_BLOCK, Distributed, Subarray};
pub use self::contents::{Combiner, Constant, Contents, Counts};
pub use self::external::{EXTERNAL32, check_external32};
pub use self::fortran::Precision;
pub use self::predefined::{Family, Kind, Predefined, values};
pub use self::recipe::{Recipe, Step};
use self::signature::{Signature, Unit};
pub(crate) use self::typemap::TypeMap;
use crate::attribute::Attributes;
use crate::handle::Handle;
use crate::{Result, ensure, error};

/// Walking and dropping a datatype recurse, so its depth must not endanger a small stack.
const MAX_DEPTH: u32 = 1000;
const FIRST_PREDEFINED: u32 = 0x200;
const NOT_DENSE: usize = usize::MAX;

pub struct Datatype {
    /// The size if the type is committed and any number of items is one run from the base address; else `NOT_DENSE`.
    dense_size: AtomicUsize,
    map: TypeMap,
    signature: Signature,
    /// Set by `commit`.
    layout: OnceLock<Arc<Layout>>,
    recipe: Recipe,
    counts: Counts,
    depth: u32,
    handle: AtomicU32,
    name: Mutex<Option<String>>,
    attributes: Attributes,
}

impl Datatype {
    /// Takes time and memory in proportion to the recipe, however many bytes the datatype selects.
    pub fn new(recipe: Recipe, counts: Counts) -> Result<Arc<Self>> {
        let depth = recipe.ingredients().iter().map(|old| old.depth + 1).max().unwrap_or(0);
        ensure!(depth <= MAX_DEPTH, Type, "datatypes cannot be nested more than {MAX_DEPTH} deep");
        let map = recipe.type_map(&mut |old| Ok(old.map.clone()))?.padded()?;
        Ok(Arc::new(Self {
            dense_size: AtomicUsize::new(NOT_DENSE),
            map,
            signature: recipe.signature(),
            layout: OnceLock::new(),
            recipe,
            counts,
            depth,
            handle: AtomicU32::new(0),
            name: Mutex::new(None),
            attributes: Attributes::new(),
        }))
    }

    /// The named datatype with one of [`values`]. Each is made when first used.
    #[inline]
    pub fn predefined(value: u32) -> Option<&'static Arc<Self>> {
        static TABLE: [OnceLock<Arc<Datatype>>; 256] = [const { OnceLock::new() }; 256];
        let slot = TABLE.get(value.wrapping_sub(FIRST_PREDEFINED) as usize)?;
        slot.get().or_else(|| Self::make_predefined(slot, value))
    }

    #[cold]
    fn make_predefined(slot: &'static OnceLock<Arc<Self>>, value: u32) -> Option<&'static Arc<Self>> {
        let datatype = Self::new(Recipe::Named(Predefined::from_value(value)?), Counts::Int).ok()?;
        datatype.set_handle(Handle(value));
        datatype.commit();
        Some(slot.get_or_init(|| datatype))
    }

    /// [`Self::predefined`], for a value that is certainly among [`values`].
    #[inline]
    pub fn known(value: u32) -> &'static Arc<Self> {
        Self::predefined(value).expect("the value is from the table")
    }

    /// What `MPI_Type_dup` makes, attributes aside.
    pub fn duplicate(self: &Arc<Self>) -> Result<Arc<Self>> {
        let duplicate = Self::new(Recipe::Dup(self.clone()), Counts::Int)?;
        if self.layout.get().is_some() {
            duplicate.commit();
        }
        Ok(duplicate)
    }

    pub fn commit(&self) {
        self.layout.get_or_init(|| Arc::new(Layout::new(self.map.shape.clone(), self.extent())));
        if self.is_dense() {
            // The size is all that its readers use.
            self.dense_size.store(self.size(), Relaxed);
        }
    }

    /// Whether any number of items is one run of bytes from the base address.
    pub fn is_dense(&self) -> bool {
        self.map.shape.as_run() == Some(0) && self.extent() == self.size() as isize
    }

    /// An error unless the datatype is committed.
    #[inline]
    pub fn layout(&self) -> Result<&Arc<Layout>> {
        self.layout.get().ok_or_else(|| error!(Type, "the datatype has not been committed"))
    }

    /// `count` items at `base`, which is null for `MPI_BOTTOM`.
    ///
    /// # Safety
    /// That of [`Buffer::contiguous`], for the bytes that the items select.
    #[inline]
    pub unsafe fn buffer(&self, base: *mut u8, count: usize) -> Result<Buffer> {
        let size = self.dense_size.load(Relaxed);
        // With both factors this small the product fits.
        if (size | count) >> 31 == 0 && !base.is_null() {
            // SAFETY: dense items are these bytes.
            return Ok(unsafe { Buffer::contiguous(base, size * count) });
        }
        // SAFETY: the contract is the same.
        unsafe { self.any_buffer(base, count) }
    }

    #[inline(never)]
    unsafe fn any_buffer(&self, base: *mut u8, count: usize) -> Result<Buffer> {
        let (layout, len) = (self.layout()?, self.packed_size(count)?);
        ensure!(len == 0 || !base.is_null() || self.true_lb() != 0, Buffer, "the buffer is a null pointer");
        // SAFETY: the first `len` packed bytes are those of the caller's items.
        Ok(unsafe { Buffer::laid_out(base, layout, len) })
    }

    /// The bytes of data in `count` items.
    #[inline]
    pub fn packed_size(&self, count: usize) -> Result<usize> {
        let size = self.size().checked_mul(count).filter(|&size| size <= isize::MAX as usize);
        size.ok_or_else(|| error!(Count, "{count} items of {} bytes are more than can be addressed", self.size()))
    }

    #[inline]
    pub fn size(&self) -> usize {
        self.map.shape.size()
    }

    #[inline]
    pub fn lb(&self) -> isize {
        self.map.lb()
    }

    #[inline]
    pub fn extent(&self) -> isize {
        self.map.extent()
    }

    #[inline]
    pub fn true_lb(&self) -> isize {
        self.map.true_lb()
    }

    #[inline]
    pub fn true_extent(&self) -> isize {
        self.map.true_extent()
    }

    /// The strictest alignment among its basic types.
    pub fn alignment(&self) -> usize {
        self.map.alignment
    }

    pub(crate) fn type_map(&self) -> &TypeMap {
        &self.map
    }

    pub fn recipe(&self) -> &Recipe {
        &self.recipe
    }

    /// Whether it is named or chosen by Fortran precision. Those cannot be freed.
    pub fn is_predefined(&self) -> bool {
        matches!(self.recipe(), Recipe::Named(_) | Recipe::Parameterised(..))
    }

    /// The one predefined type that it is made of, if there is only one.
    #[inline]
    pub fn uniform(&self) -> Option<&'static Predefined> {
        match self.signature {
            Signature::Uniform(row) => Some(row),
            Signature::Mixed(_) => None,
        }
    }

    /// How many items `bytes` packed bytes are, if a whole number.
    #[inline]
    pub fn items_in(&self, bytes: usize) -> Option<usize> {
        match self.size() {
            0 => Some(0),
            size => bytes.is_multiple_of(size).then(|| bytes / size),
        }
    }

    /// How many basic elements `bytes` packed bytes are, if a whole number.
    pub fn elements_in(&self, bytes: usize) -> Option<usize> {
        let bytes = if self.size() == 0 { 0 } else { bytes };
        let amount = self.signature.prefix(bytes, Unit::Bytes);
        (amount[Unit::Bytes as usize] == bytes).then_some(amount[Unit::Elements as usize])
    }

    /// The packed size of the first `elements` basic elements.
    pub fn bytes_in(&self, elements: usize) -> Result<usize> {
        let bytes = self.signature.prefix(elements, Unit::Elements)[Unit::Bytes as usize];
        ensure!(bytes <= isize::MAX as usize, Count, "{elements} elements are more than can be addressed");
        Ok(bytes)
    }

    /// The name by which C and Fortran know this datatype; 0 if they do not.
    #[inline]
    pub fn handle(&self) -> Handle {
        Handle(self.handle.load(Relaxed))
    }

    pub fn set_handle(&self, handle: Handle) {
        self.handle.store(handle.0, Relaxed);
    }

    pub fn attributes(&self) -> &Attributes {
        &self.attributes
    }

    pub fn name(&self) -> String {
        let given = self.name.lock().unwrap_or_else(PoisonError::into_inner).clone();
        given.unwrap_or_else(|| if let Recipe::Named(row) = self.recipe() { row.name.into() } else { String::new() })
    }

    pub fn set_name(&self, name: String) {
        *self.name.lock().unwrap_or_else(PoisonError::into_inner) = Some(name);
    }
}
