//! Datatypes in representations other than the machine's.

use std::collections::HashMap;
use std::ptr;

use rankwire_data::Buffer;

use super::predefined::{Kind, Predefined};
use super::signature::Unit;
use super::typemap::TypeMap;
use super::{Datatype, Recipe};
use crate::{Result, ensure};

/// Packed bytes converted at a time.
const STAGE: usize = 16 << 10;

/// The name of the standard's portable representation.
pub const EXTERNAL32: &str = "external32";

impl Datatype {
    /// The size in external32 of the first `packed` bytes.
    pub fn external_size(&self, packed: usize) -> usize {
        self.signature.prefix(packed, Unit::Bytes)[Unit::External as usize]
    }

    /// The packed size of the whole elements in `external` bytes of external32.
    pub fn internal_size(&self, external: usize) -> usize {
        self.signature.prefix(external, Unit::External)[Unit::Bytes as usize]
    }

    /// Converts `items`, which are of this datatype, filling [`Self::external_size`] bytes of `external`.
    pub fn pack_external(&self, items: &Buffer, mut external: &mut [u8]) {
        self.in_stages(items.len(), |start, stage| {
            items.pack(start, stage);
            let mut native = &*stage;
            self.signature.runs(start, start + stage.len(), &mut |row, bytes| {
                let to = external.split_off_mut(..bytes / row.size() * row.external_size());
                if let (Some(element), Some(from), Some(to)) = (row.element(), native.split_off(..bytes), to) {
                    element.encode(from, to);
                }
            });
        });
    }

    /// Fills `items`, which are of this datatype, from [`Self::external_size`] bytes of `external`.
    pub fn unpack_external(&self, mut external: &[u8], items: &Buffer) {
        self.in_stages(items.len(), |start, stage| {
            let end = start + stage.len();
            let mut native = &mut *stage;
            self.signature.runs(start, end, &mut |row, bytes| {
                let from = external.split_off(..bytes / row.size() * row.external_size());
                if let (Some(element), Some(from), Some(to)) = (row.element(), from, native.split_off_mut(..bytes)) {
                    element.decode(from, to);
                }
            });
            items.unpack(start, stage);
        });
    }

    /// Calls `convert(start, stage)` on consecutive ranges of `len` packed bytes, each a whole number of elements.
    fn in_stages(&self, len: usize, mut convert: impl FnMut(usize, &mut [u8])) {
        // Each stage walks the members from the first, so a wide struct gets longer ones.
        let most = STAGE.max(16 * self.signature.width());
        let mut stage = vec![0; len.min(most)];
        let mut start = 0;
        loop {
            let end = self.signature.prefix(len.min(start + most), Unit::Bytes)[Unit::Bytes as usize];
            if end == start {
                return;
            }
            convert(start, &mut stage[..end - start]);
            start = end;
        }
    }

    /// Calls `visit(type, bytes)` on each run of one basic type in the first `len` packed bytes.
    pub fn basic_runs(&self, len: usize, mut visit: impl FnMut(&'static Predefined, usize)) {
        self.signature.runs(0, len, &mut visit);
    }

    /// The type map in a file where each basic type takes `size_of` bytes and nothing is aligned. Displacements that
    /// were given in extents are scaled, and those given in bytes are not.
    pub(crate) fn type_map_in_file(&self, size_of: &dyn Fn(&Predefined) -> Result<usize>) -> Result<TypeMap> {
        self.rescaled(size_of, &mut HashMap::new())
    }

    /// `done` keeps a datatype that is named many times from being built as many times.
    fn rescaled(
        &self,
        size_of: &dyn Fn(&Predefined) -> Result<usize>,
        done: &mut HashMap<*const Self, TypeMap>,
    ) -> Result<TypeMap> {
        if let Some(map) = done.get(&ptr::from_ref(self)) {
            return Ok(map.clone());
        }
        let map = match self.recipe() {
            Recipe::Named(row) | Recipe::Parameterised(_, row) if row.size() > 0 => match row.kind {
                Kind::Pair(value, index) => {
                    TypeMap::bytes(size_of(Predefined::known(value))? + size_of(Predefined::known(index))?, 1)
                }
                _ => TypeMap::bytes(size_of(row)?, 1),
            },
            recipe => recipe.type_map(&mut |old| old.rescaled(size_of, done))?,
        };
        done.insert(self, map.clone());
        Ok(map)
    }
}

/// An error unless `name` is the only representation that `MPI_Pack_external` knows.
pub fn check_external32(name: &str) -> Result<()> {
    ensure!(name == EXTERNAL32, UnsupportedDatarep, "the representation is \"{name}\", not \"{EXTERNAL32}\"");
    Ok(())
}
