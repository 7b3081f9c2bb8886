//! Data representations: how the items in memory become bytes of a file.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use rankwire_data::Buffer;

use super::{Direction, lock};
use crate::datatype::{Datatype, EXTERNAL32, Predefined, TypeMap};
use crate::{Result, ensure, error};

/// The functions of a representation that the program registered.
pub trait Converter: Send + Sync {
    /// The bytes that a basic type takes in the file.
    fn size(&self, basic: &Arc<Datatype>) -> Result<usize>;

    /// If not, the bytes move as they are in memory.
    fn converts(&self, direction: Direction) -> bool;

    /// Converts `count` basic elements, at most `i32::MAX`, between `file` and those of `items` from `position` on.
    ///
    /// # Safety
    /// Both sides must hold that many elements.
    unsafe fn convert(
        &self,
        direction: Direction,
        items: &Items,
        position: usize,
        count: usize,
        file: *mut u8,
    ) -> Result<()>;
}

/// The memory side of an access.
#[derive(Clone)]
pub struct Items {
    /// The address for conversion functions; `None` if the datatype alone does not describe the memory.
    pub base: Option<usize>,
    pub datatype: Arc<Datatype>,
    /// A whole number of items.
    pub buffer: Buffer,
}

#[derive(Clone)]
pub enum Representation {
    Native,
    /// The same as native, under its other name.
    Internal,
    External32,
    User(Arc<str>, Arc<dyn Converter>),
}

static REGISTERED: Mutex<BTreeMap<String, Representation>> = Mutex::new(BTreeMap::new());

/// A run of whole basic elements.
#[derive(Clone, Copy, Default)]
struct Stretch {
    elements: usize,
    in_memory: usize,
    in_file: usize,
}

impl Representation {
    fn standard(name: &str) -> Option<Self> {
        [Self::Native, Self::Internal, Self::External32]
            .into_iter()
            .find(|known| known.name().eq_ignore_ascii_case(name))
    }

    pub fn register(name: &str, converter: Arc<dyn Converter>) -> Result<()> {
        let mut registered = lock(&REGISTERED);
        let is_new = Self::standard(name).is_none() && !registered.contains_key(name);
        ensure!(is_new, DupDatarep, "there already is a representation \"{name}\"");
        registered.insert(name.to_owned(), Self::User(name.into(), converter));
        Ok(())
    }

    pub(super) fn named(name: &str) -> Result<Self> {
        let found = Self::standard(name).or_else(|| lock(&REGISTERED).get(name).cloned());
        found.ok_or_else(|| error!(UnsupportedDatarep, "there is no representation \"{name}\""))
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Native => "native",
            Self::Internal => "internal",
            Self::External32 => EXTERNAL32,
            Self::User(name, _) => name,
        }
    }

    #[inline]
    pub(super) fn converts(&self, direction: Direction) -> bool {
        match self {
            Self::Native | Self::Internal => false,
            Self::External32 => true,
            Self::User(_, converter) => converter.converts(direction),
        }
    }

    fn size(&self, basic: &Predefined) -> Result<usize> {
        match self {
            Self::Native | Self::Internal => Ok(basic.size()),
            Self::External32 => Ok(basic.external_size()),
            Self::User(_, converter) => converter.size(Datatype::known(basic.value)),
        }
    }

    /// A datatype as it lies in a file.
    pub(super) fn type_map(&self, datatype: &Datatype) -> Result<TypeMap> {
        match self {
            Self::Native | Self::Internal => Ok(datatype.type_map().clone()),
            _ => datatype.type_map_in_file(&|basic| self.size(basic)),
        }
    }

    /// Room for the items as they are in the file.
    pub(super) fn room(&self, items: &Items) -> Result<Vec<u8>> {
        let count = items.datatype.items_in(items.buffer.len()).unwrap_or(0);
        let len = self.type_map(&items.datatype)?.shape.size().saturating_mul(count);
        let mut room = Vec::new();
        room.try_reserve_exact(len).map_err(|_| error!(NoMem, "there is no memory to convert {len} bytes"))?;
        room.resize(len, 0);
        Ok(room)
    }

    /// Converts as many whole elements as `file` holds, and gives their size in memory.
    pub(super) fn convert(&self, direction: Direction, items: &Items, file: &mut [u8]) -> Result<usize> {
        let Items { datatype, buffer, .. } = items;
        let Self::User(_, converter) = self else {
            let len = datatype.internal_size(file.len());
            match direction {
                Direction::Read => datatype.unpack_external(file, &buffer.slice(0, len)),
                Direction::Write => datatype.pack_external(buffer, file),
            }
            return Ok(len);
        };
        let mut done = Stretch::default();
        for stretch in self.stretches(items, file.len())? {
            let place = file[done.in_file..][..stretch.in_file].as_mut_ptr();
            // SAFETY: the stretch lies within both the file's bytes and the items.
            unsafe { converter.convert(direction, items, done.elements, stretch.elements, place) }?;
            done.add(stretch);
        }
        Ok(done.in_memory)
    }

    /// Divides the elements that fit in `room` bytes of the file into stretches whose counts fit an `int`.
    fn stretches(&self, items: &Items, mut room: usize) -> Result<Vec<Stretch>> {
        const MOST: usize = i32::MAX as usize;
        let mut sizes = BTreeMap::new();
        let (mut stretches, mut last, mut failure) = (Vec::new(), Stretch::default(), None);
        items.datatype.basic_runs(items.buffer.len(), |basic, bytes| {
            let size = match sizes.entry(basic.value).or_insert_with(|| self.size(basic)) {
                Ok(size) => *size,
                Err(error) => return failure = Some(error.clone()),
            };
            let mut left = (bytes / basic.size()).min(room / size);
            room = if left * basic.size() == bytes { room - left * size } else { 0 };
            while left > 0 {
                let elements = left.min(MOST - last.elements);
                last.add(Stretch { elements, in_memory: elements * basic.size(), in_file: elements * size });
                left -= elements;
                if last.elements == MOST {
                    stretches.push(std::mem::take(&mut last));
                }
            }
        });
        stretches.extend((last.elements > 0).then_some(last));
        failure.map_or(Ok(stretches), Err)
    }
}

impl Stretch {
    fn add(&mut self, other: Self) {
        self.elements += other.elements;
        self.in_memory += other.in_memory;
        self.in_file += other.in_file;
    }
}
