//! Making, freeing and inspecting datatypes.

use rankwire_core::datatype::{Constant, Counts, Datatype, Distributed, Precision, Recipe, Step, Subarray};

use crate::prelude::*;

impl Object for Datatype {
    object!(Datatype);

    #[inline(always)]
    fn predefined(handle: Handle) -> Result<Option<&'static Arc<Self>>> {
        Ok(Datatype::predefined(handle.0))
    }

    fn predefined_handle(datatype: &Arc<Self>) -> Option<Handle> {
        matches!(datatype.recipe(), Recipe::Named(_)).then(|| datatype.handle())
    }

    fn named(&self, handle: Handle) {
        self.set_handle(handle);
    }
}

fn make(caller: &Caller, recipe: Recipe) -> Result<Arc<Datatype>> {
    Datatype::new(recipe, if caller.is_large() { Counts::Large } else { Counts::Int })
}

pub fn type_contiguous(caller: &'static Caller, count: i64, oldtype: Arc<Datatype>) -> Result<Arc<Datatype>> {
    make(caller, Recipe::Contiguous { count, old: oldtype })
}

pub fn type_vector(
    caller: &'static Caller,
    count: i64,
    blocklength: i64,
    stride: i64,
    oldtype: Arc<Datatype>,
) -> Result<Arc<Datatype>> {
    make(caller, Recipe::Vector { count, length: blocklength, stride, step: Step::Extents, old: oldtype })
}

pub fn type_create_hvector(
    caller: &'static Caller,
    count: i64,
    blocklength: i64,
    stride: i64,
    oldtype: Arc<Datatype>,
) -> Result<Arc<Datatype>> {
    make(caller, Recipe::Vector { count, length: blocklength, stride, step: Step::Bytes, old: oldtype })
}

pub fn type_indexed(
    caller: &'static Caller,
    count: usize,
    array_of_blocklengths: Array<i64>,
    array_of_displacements: Array<i64>,
    oldtype: Arc<Datatype>,
) -> Result<Arc<Datatype>> {
    let (lengths, displacements) = (array_of_blocklengths.to_vec(count)?, array_of_displacements.to_vec(count)?);
    make(caller, Recipe::Indexed { lengths, displacements, step: Step::Extents, old: oldtype })
}

pub fn type_create_hindexed(
    caller: &'static Caller,
    count: usize,
    array_of_blocklengths: Array<i64>,
    array_of_displacements: Array<i64>,
    oldtype: Arc<Datatype>,
) -> Result<Arc<Datatype>> {
    let (lengths, displacements) = (array_of_blocklengths.to_vec(count)?, array_of_displacements.to_vec(count)?);
    make(caller, Recipe::Indexed { lengths, displacements, step: Step::Bytes, old: oldtype })
}

pub fn type_create_indexed_block(
    caller: &'static Caller,
    count: usize,
    blocklength: i64,
    array_of_displacements: Array<i64>,
    oldtype: Arc<Datatype>,
) -> Result<Arc<Datatype>> {
    let displacements = array_of_displacements.to_vec(count)?;
    make(caller, Recipe::IndexedBlock { length: blocklength, displacements, step: Step::Extents, old: oldtype })
}

pub fn type_create_hindexed_block(
    caller: &'static Caller,
    count: usize,
    blocklength: i64,
    array_of_displacements: Array<i64>,
    oldtype: Arc<Datatype>,
) -> Result<Arc<Datatype>> {
    let displacements = array_of_displacements.to_vec(count)?;
    make(caller, Recipe::IndexedBlock { length: blocklength, displacements, step: Step::Bytes, old: oldtype })
}

pub fn type_create_struct(
    caller: &'static Caller,
    count: usize,
    array_of_blocklengths: Array<i64>,
    array_of_displacements: Array<i64>,
    array_of_types: Array<Arc<Datatype>>,
) -> Result<Arc<Datatype>> {
    let (lengths, displacements) = (array_of_blocklengths.to_vec(count)?, array_of_displacements.to_vec(count)?);
    make(caller, Recipe::Struct { lengths, displacements, types: array_of_types.to_vec(count)? })
}

pub fn type_create_subarray(
    caller: &'static Caller,
    ndims: usize,
    array_of_sizes: Array<i64>,
    array_of_subsizes: Array<i64>,
    array_of_starts: Array<i64>,
    order: i32,
    oldtype: Arc<Datatype>,
) -> Result<Arc<Datatype>> {
    let [sizes, subsizes, starts] =
        [array_of_sizes, array_of_subsizes, array_of_starts].map(|array| array.to_vec(ndims));
    make(caller, Recipe::Subarray(Subarray { sizes: sizes?, subsizes: subsizes?, starts: starts?, order }, oldtype))
}

/// A block size, or `None` for `MPI_DISTRIBUTE_DFLT_DARG`, whose standard value is an ordinary size in other ABIs.
pub struct BlockSize(Option<i32>);

impl Decode for BlockSize {
    fn decode(value: Value) -> Result<Self> {
        let default = value.caller.encode(Domain::Darg, constants::DISTRIBUTE_DFLT_DARG.into());
        Ok(Self((value.raw != default).then_some(value.raw as i32)))
    }
}

pub fn type_create_darray(
    caller: &'static Caller,
    size: i32,
    rank: i32,
    ndims: usize,
    array_of_gsizes: Array<i64>,
    array_of_distribs: Array<i32>,
    array_of_dargs: Array<BlockSize>,
    array_of_psizes: Array<i32>,
    order: i32,
    oldtype: Arc<Datatype>,
) -> Result<Arc<Datatype>> {
    let array = Distributed {
        size,
        rank,
        sizes: array_of_gsizes.to_vec(ndims)?,
        distributions: array_of_distribs.to_vec(ndims)?,
        blocks: array_of_dargs.to_vec(ndims)?.into_iter().map(|block| block.0).collect(),
        grid: array_of_psizes.to_vec(ndims)?,
        order,
    };
    make(caller, Recipe::Distributed(array, oldtype))
}

pub fn type_create_resized(
    caller: &'static Caller,
    oldtype: Arc<Datatype>,
    lb: i64,
    extent: i64,
) -> Result<Arc<Datatype>> {
    make(caller, Recipe::Resized { lb, extent, old: oldtype })
}

pub fn type_create_f90_real(p: i32, r: i32) -> Result<Arc<Datatype>> {
    Datatype::parameterised(Precision::Real { digits: p, range: r })
}

pub fn type_create_f90_complex(p: i32, r: i32) -> Result<Arc<Datatype>> {
    Datatype::parameterised(Precision::Complex { digits: p, range: r })
}

pub fn type_create_f90_integer(r: i32) -> Result<Arc<Datatype>> {
    Datatype::parameterised(Precision::Integer { range: r })
}

pub fn type_match_size(typeclass: i32, size: i32) -> Result<Handle> {
    Ok(Datatype::matching_size(typeclass, size)?.handle())
}

pub fn type_get_value_index(value_type: &Datatype, index_type: &Datatype) -> Option<Arc<Datatype>> {
    Datatype::value_index(value_type, index_type).cloned()
}

pub fn type_dup(oldtype: &Arc<Datatype>) -> Result<Arc<Datatype>> {
    let duplicate = oldtype.duplicate()?;
    if let Err(error) = oldtype.attributes().copy_to(oldtype.handle(), duplicate.attributes()) {
        // The copy callback's error is the one to report.
        _ = duplicate.attributes().clear(lend(&duplicate)?.handle());
        return Err(error);
    }
    Ok(duplicate)
}

pub fn type_commit(datatype: Owned<Datatype>) {
    datatype.commit();
}

pub fn type_free(datatype: Owned<Datatype>) -> Result<()> {
    ensure!(!Datatype::is_predefined(&datatype), Type, "a predefined datatype cannot be freed");
    if datatype.is_last() {
        datatype.attributes().clear(datatype.handle())?;
    }
    datatype.free()
}

pub fn type_size(datatype: &Datatype) -> OrUndefined<usize> {
    OrUndefined(Some(datatype.size()))
}

pub fn type_get_extent(datatype: &Datatype) -> (isize, isize) {
    (datatype.lb(), datatype.extent())
}

pub fn type_get_true_extent(datatype: &Datatype) -> (isize, isize) {
    (datatype.true_lb(), datatype.true_extent())
}

pub fn type_extent(datatype: &Datatype) -> isize {
    datatype.extent()
}

pub fn type_lb(datatype: &Datatype) -> isize {
    datatype.lb()
}

pub fn type_ub(datatype: &Datatype) -> isize {
    datatype.lb() + datatype.extent()
}

pub fn type_get_name(datatype: Option<&Datatype>, type_name: TextOut) -> Result<usize> {
    type_name.set(&datatype.map_or_else(|| "MPI_DATATYPE_NULL".into(), Datatype::name))
}

pub fn type_set_name(datatype: &Datatype, type_name: String) {
    datatype.set_name(type_name.trim_end_matches(' ').to_owned());
}

fn check_decodable(caller: &Caller, large_counts: &[i64]) -> Result<()> {
    let problem = "the datatype was made with large counts, so only the large-count procedure can decode it";
    ensure!(caller.is_large() || large_counts.is_empty(), Type, "{problem}");
    Ok(())
}

pub fn type_get_envelope(
    caller: &'static Caller,
    datatype: &Datatype,
    num_large_counts: Option<Out<usize>>,
) -> Result<(usize, usize, usize, i32)> {
    let contents = datatype.contents();
    check_decodable(caller, &contents.large_counts)?;
    num_large_counts.map_or(Ok(()), |out| out.set(contents.large_counts.len()))?;
    let datatypes = datatype.recipe().ingredients().len();
    Ok((contents.integers.len(), contents.addresses.len(), datatypes, datatype.combiner() as i32))
}

pub fn type_get_contents(
    caller: &'static Caller,
    datatype: &Datatype,
    max_integers: usize,
    max_addresses: usize,
    max_large_counts: usize,
    max_datatypes: usize,
    array_of_integers: Array<i32>,
    array_of_addresses: Array<i64>,
    array_of_large_counts: Array<i64>,
    array_of_datatypes: Array<Arc<Datatype>>,
) -> Result<()> {
    ensure!(
        !matches!(datatype.recipe(), Recipe::Named(_)),
        Type,
        "{} is named, so it has no contents",
        datatype.name()
    );
    let (mut contents, datatypes) = (datatype.contents(), datatype.recipe().ingredients());
    check_decodable(caller, &contents.large_counts)?;
    for (what, needed, room) in [
        ("integers", contents.integers.len(), max_integers),
        ("addresses", contents.addresses.len(), max_addresses),
        ("large counts", contents.large_counts.len(), max_large_counts),
        ("datatypes", datatypes.len(), max_datatypes),
    ] {
        ensure!(needed <= room, Arg, "there are {needed} {what} and room for {room}");
    }
    for (index, constant) in contents.constants {
        let domain = match constant {
            Constant::Order => Domain::Order,
            Constant::Distribution => Domain::Distribution,
            Constant::DefaultBlock => Domain::Darg,
        };
        contents.integers[index] = caller.encode(domain, contents.integers[index].into()) as i32;
    }
    array_of_integers.fill(contents.integers)?;
    array_of_addresses.fill(contents.addresses)?;
    array_of_large_counts.fill(contents.large_counts)?;
    array_of_datatypes.fill(datatypes.iter().cloned())
}

pub fn get_count(status: StatusRef, datatype: &Datatype) -> Result<OrUndefined<usize>> {
    Ok(OrUndefined(datatype.items_in(status.get()?.bytes as usize)))
}

pub fn get_elements(status: StatusRef, datatype: &Datatype) -> Result<OrUndefined<usize>> {
    Ok(OrUndefined(datatype.elements_in(status.get()?.bytes as usize)))
}

pub fn status_set_elements(status: StatusRef, datatype: &Datatype, count: usize) -> Result<()> {
    status.set_hidden(datatype.bytes_in(count)? as u64, status.get()?.is_cancelled());
    Ok(())
}

pub fn get_address(location: Address) -> *mut u8 {
    location.pointer()
}

pub fn aint_add(base: i64, disp: i64) -> i64 {
    base.wrapping_add(disp)
}

pub fn aint_diff(addr1: i64, addr2: i64) -> i64 {
    addr1.wrapping_sub(addr2)
}
