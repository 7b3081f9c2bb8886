//! Random nested datatypes against a naive list of their type map.

mod type_model;

use std::sync::Arc;

use proptest::prelude::*;
use rankwire_core::Class;
use rankwire_core::datatype::{Counts, Datatype, Recipe, Step, values};
use rankwire_core::op::{self, Op, UserFunction};
use rankwire_data::{Buffer, Shape};
use type_model::{Model, models, seeded};

/// Memory around the bytes that some items select, which it lists in packed order.
struct Arena {
    memory: Vec<u8>,
    origin: isize,
    selected: Vec<usize>,
}

impl Arena {
    fn new(model: &Model, count: usize, salt: usize) -> Self {
        let offsets = model.bytes(count);
        let lowest = offsets.iter().min().map_or(0, |lowest| lowest - 64);
        let selected: Vec<_> = offsets.iter().map(|offset| (offset - lowest) as usize).collect();
        let len = selected.iter().max().map_or(1, |highest| highest + 64);
        Self { memory: (0..len).map(|i| (i * salt % 251) as u8).collect(), origin: -lowest as isize, selected }
    }

    fn buffer(&mut self, datatype: &Datatype, count: usize) -> Buffer {
        // SAFETY: the memory covers the items, and the tests drop the buffer first.
        unsafe { datatype.buffer(self.memory.as_mut_ptr().wrapping_offset(self.origin), count) }.unwrap()
    }

    fn packed(&self) -> Vec<u8> {
        self.selected.iter().map(|&at| self.memory[at]).collect()
    }

    /// The memory after `packed` is unpacked, unless the items overlap.
    fn after_unpacking(&self, packed: &[u8]) -> Option<Vec<u8>> {
        let (mut memory, mut seen) = (self.memory.clone(), vec![false; self.memory.len()]);
        self.selected.iter().zip(packed).for_each(|(&at, &byte)| memory[at] = byte);
        self.selected.iter().all(|&at| !std::mem::replace(&mut seen[at], true)).then_some(memory)
    }
}

/// Its result depends on the order of the operands and on where each byte lies.
struct Subtract(Model);

impl UserFunction for Subtract {
    unsafe fn call(&self, input: *const u8, inout: *mut u8, count: usize, _: &Arc<Datatype>) {
        for offset in self.0.bytes(count) {
            let (left, right) = (input.wrapping_offset(offset as isize), inout.wrapping_offset(offset as isize));
            // SAFETY: the byte belongs to one of the items.
            unsafe { *right = (*left).wrapping_sub(*right) };
        }
    }
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn bounds_and_counts_follow_the_type_map(model in models()) {
        let datatype = &model.datatype;
        let bytes = model.bytes(1);
        prop_assert_eq!(datatype.size(), bytes.len());
        prop_assert_eq!((datatype.lb() as i64, datatype.extent() as i64), (model.lb(), model.extent()));
        let span = bytes.iter().min().zip(bytes.iter().max()).map_or((0, 0), |(low, high)| (*low, high + 1 - low));
        prop_assert_eq!((datatype.true_lb() as i64, datatype.true_extent() as i64), span);
        let mut packed = 0;
        for (elements, &(_, size)) in model.entries.iter().chain(&model.entries).enumerate() {
            prop_assert_eq!(datatype.elements_in(packed), Some(elements));
            prop_assert_eq!(datatype.bytes_in(elements).unwrap(), packed);
            prop_assert!(size == 1 || datatype.elements_in(packed + 1).is_none());
            packed += size as usize;
        }
    }

    #[test]
    fn packing_resumes_at_any_byte(model in models(), count in 0..70usize, fragment in 1..3000usize) {
        let count = count.min(1 + 8000 / model.datatype.size().max(1));
        let mut arena = Arena::new(&model, count, 7);
        let (expected, buffer) = (arena.packed(), arena.buffer(&model.datatype, count));
        let incoming: Vec<u8> = expected.iter().map(|byte| !byte).collect();
        let unpacked = arena.after_unpacking(&incoming);
        let base = arena.memory.as_ptr().addr();
        let runs: Vec<_> = buffer.runs().flat_map(|(at, len)| at.addr() - base..at.addr() - base + len).collect();
        prop_assert_eq!(&runs, &arena.selected);
        for fragment in [fragment % 13 + 1, fragment, expected.len().max(1)] {
            let mut packed = vec![0; expected.len()];
            packed.chunks_mut(fragment).enumerate().for_each(|(i, chunk)| buffer.pack(i * fragment, chunk));
            prop_assert_eq!(&packed, &expected);
        }
        for (i, chunk) in incoming.chunks(fragment).enumerate().rev() {
            buffer.slice(i * fragment, chunk.len()).unpack(0, chunk);
        }
        prop_assert!(unpacked.is_none_or(|memory| memory == arena.memory));
    }

    #[test]
    fn a_clipped_range_survives_encoding(model in models(), start in 0..5000usize, len in 1..5000usize) {
        let offsets = model.bytes(4);
        if let Some(start) = start.checked_rem(offsets.len()) {
            let expected = &offsets[start..offsets.len().min(start + len)];
            let mut words = Vec::new();
            model.datatype.layout().unwrap().clip(start, expected.len()).encode(&mut words);
            let shape = Shape::decode(&mut &words[..]).unwrap();
            prop_assert!((0..shape.size()).map(|at| shape.locate(at).0 as i64).eq(expected.iter().copied()));
            let span = expected[0] as isize..expected[expected.len() - 1] as isize + 1;
            prop_assert_eq!(shape.ascending_span(), expected.is_sorted_by(|a, b| a < b).then_some(span));
            prop_assert!(Shape::decode(&mut &words[..words.len() - 1]).is_none());
        }
    }

    #[test]
    fn copying_works_between_different_types(from in models(), to in models()) {
        let count = |model: &Model| 1 + 10_000 / model.datatype.size().max(16);
        let (mut source, mut target) = (Arena::new(&from, count(&from), 7), Arena::new(&to, count(&to), 11));
        let len = source.selected.len().min(target.selected.len());
        let expected = target.after_unpacking(&source.packed()[..len]);
        target.buffer(&to.datatype, count(&to)).copy_from(&source.buffer(&from.datatype, count(&from)).slice(0, len));
        prop_assert!(expected.is_none_or(|memory| memory == target.memory));
    }

    #[test]
    fn external32_reverses_each_element(model in models(), count in 0..9usize) {
        let (datatype, mut arena) = (&model.datatype, Arena::new(&model, count, 7));
        let mut expected = arena.packed();
        let mut rest = &mut expected[..];
        for &(_, size) in model.entries.iter().cycle().take(count * model.entries.len()) {
            rest.split_off_mut(..size as usize).unwrap().reverse();
        }
        let mut external = vec![0; datatype.external_size(expected.len())];
        datatype.pack_external(&arena.buffer(datatype, count), &mut external);
        prop_assert_eq!(&external, &expected);
        let mut other = Arena::new(&model, count, 11);
        datatype.unpack_external(&external, &other.buffer(datatype, count));
        prop_assert_eq!(other.packed(), arena.packed());
    }

    #[test]
    fn a_users_function_sees_items_laid_out(model in models(), count in 0..9usize, out in 0..3usize) {
        let operand = |salt| Arena::new(&model, count, salt).packed();
        if Arena::new(&model, count, 1).after_unpacking(&[]).is_some() {
            let mut arrays = [operand(7), operand(11), operand(13)];
            let expected: Vec<u8> = arrays[0].iter().zip(&arrays[1]).map(|(a, b)| a.wrapping_sub(*b)).collect();
            let reduction = Op::user(Subtract(model.clone()), false).bind(&model.datatype).unwrap();
            let at = arrays.each_mut().map(|array| array.as_mut_ptr());
            // SAFETY: the three arrays have one length.
            unsafe { reduction.apply(at[0], at[1], at[out], expected.len()) };
            prop_assert_eq!(&arrays[out], &expected);
        }
    }
}

fn vector(count: i64, length: i64, stride: i64, old: &Arc<Datatype>) -> rankwire_core::Result<Arc<Datatype>> {
    Datatype::new(Recipe::Vector { count, length, stride, step: Step::Extents, old: old.clone() }, Counts::Large)
}

#[test]
fn every_block_length_packs_and_unpacks() {
    for length in (1..=260).chain([1023, 1024, 1025]) {
        let byte = Model::named(values::BYTE);
        for model in [byte.vector(7, length, length + 3, Step::Bytes), byte.indexed_block(length, &[0, 3000, 1500])] {
            let (mut source, mut target) = (Arena::new(&model, 1, 7), Arena::new(&model, 1, 11));
            let (packed, expected) = (source.packed(), target.after_unpacking(&source.packed()));
            assert_eq!(source.buffer(&model.datatype, 1).to_vec(), packed, "blocks of {length}");
            target.buffer(&model.datatype, 1).unpack(0, &packed);
            assert_eq!(Some(target.memory), expected, "blocks of {length}");
        }
    }
}

#[test]
fn long_index_lists_and_transposes_pack_in_order() {
    let double = Model::named(values::DOUBLE);
    let indices: Vec<i64> = (0..500).filter(|index| index * index % 7 > 1).collect();
    let column = double.vector(100, 1, 64, Step::Extents).resized(0, 8);
    let tiny = (1..5).flat_map(|length| {
        (length + 1..9).map(move |stride| Model::named(values::BYTE).vector(99, length, stride, Step::Bytes))
    });
    for (model, count) in
        [(double.indexed_block(1, &indices), 2), (column, 21)].into_iter().chain(tiny.map(|model| (model, 1)))
    {
        let (mut source, mut target) = (Arena::new(&model, count, 7), Arena::new(&model, count, 11));
        let (packed, expected) = (source.packed(), target.after_unpacking(&source.packed()));
        assert_eq!(source.buffer(&model.datatype, count).to_vec(), packed);
        let places = target.buffer(&model.datatype, count);
        assert_eq!(places.runs().map(|(_, len)| len).sum::<usize>(), packed.len());
        places.unpack(0, &packed);
        assert_eq!(Some(target.memory), expected);
    }
}

#[test]
fn a_trillion_blocks_are_never_listed() {
    let row = vector(1_000_000_000, 1, 2, Datatype::known(values::INT)).unwrap();
    let plane = vector(1000, 1, 3, &row).unwrap();
    plane.commit();
    assert_eq!(plane.size(), 4_000_000_000_000);
    assert_eq!(plane.layout().unwrap().locate(plane.size() - 4), (plane.extent() - 4, 4));
}

#[test]
fn overflow_and_endless_nesting_are_errors() {
    let int = Datatype::known(values::INT);
    for (count, length, stride) in [(i64::MAX, 1, 0), (2, i64::MAX, 1), (3, 1, i64::MAX / 4), (2, 1, i64::MIN / 4)] {
        assert_eq!(vector(count, length, stride, int).err().map(|error| error.class()), Some(Class::Arg));
    }
    let nested = (0..100_000).try_fold(int.clone(), |old, _| old.duplicate());
    assert_eq!(nested.err().map(|error| error.class()), Some(Class::Type));
}

#[test]
fn predefined_operations_apply_only_where_they_are_defined() {
    let binds = |op, datatype: &Arc<Datatype>| Op::predefined(op).unwrap().bind(datatype).is_ok();
    let named = |op, value| binds(op, Datatype::known(value));
    assert!(named(op::values::SUM, values::C_LONG_DOUBLE_COMPLEX) && named(op::values::MAXLOC, values::SHORT_INT));
    assert!(!named(op::values::SUM, values::C_BOOL) && !named(op::values::MINLOC, values::INT));
    assert!(!named(op::values::BAND, values::DOUBLE) && !named(op::values::REPLACE, values::INT));
    let [int, double] = [values::INT, values::DOUBLE].map(Model::named);
    assert!(binds(op::values::SUM, &Model::structure(&[(1, 0, int.clone()), (2, 8, int.clone())]).datatype));
    assert!(!binds(op::values::SUM, &Model::structure(&[(1, 0, int), (2, 8, double)]).datatype));
}
