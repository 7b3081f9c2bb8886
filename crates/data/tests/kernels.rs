//! Reduction kernels against one-element arithmetic, at every length, alignment and aliasing.

use half::{bf16, f16};
use rankwire_data::{Element, Kernel, Operation, Operation::*};
use rustc_apfloat::Float;
use rustc_apfloat::ieee::{Quad, X87DoubleExtended};

/// Well-mixed bits, with enough zeros and repeats for the logical operations and ties.
fn bits(index: usize) -> u128 {
    let mixed = (index as u128 % 97 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835);
    if index.is_multiple_of(5) { 0 } else { mixed ^ mixed >> 61 }
}

fn fraction(index: usize) -> f64 {
    f64::from(bits(index) as i16) / 777.0
}

fn check<T: Copy>(
    kernel: Option<Kernel>,
    make: impl Fn(usize) -> T,
    bytes: impl Fn(T) -> Vec<u8>,
    combine: impl Fn(T, T) -> T,
) {
    let kernel = kernel.expect("the operation is defined");
    assert_eq!(kernel.element_size(), bytes(make(0)).len());
    for count in [0, 1, 7, 8, 33, 64, 131] {
        let skew = count % 4;
        let array = |item: &dyn Fn(usize) -> T| -> Vec<u8> {
            vec![0xaa; skew].into_iter().chain((0..count).flat_map(|i| bytes(item(i)))).chain([0xaa; 8]).collect()
        };
        let expected = array(&|i| combine(make(i), make(3 * i + i % 2)));
        for out in 0..3 {
            let mut arrays = [array(&make), array(&|i| make(3 * i + i % 2)), array(&|_| make(1))];
            let at = arrays.each_mut().map(|array| array[skew..].as_mut_ptr());
            // SAFETY: each array has `count` elements.
            unsafe { kernel.apply(at[0], at[1], at[out], count * kernel.element_size()) };
            assert_eq!(arrays[out], expected, "{count} elements into array {out}");
        }
    }
}

#[test]
fn integers_wrap_and_compare_by_their_sign() {
    macro_rules! integers {
        ($($type:ty: $element:ident),+) => {$(
            let operations: [(Operation, fn($type, $type) -> $type); _] = [
                (Sum, <$type>::wrapping_add),
                (Product, <$type>::wrapping_mul),
                (Min, Ord::min),
                (Max, Ord::max),
                (BitAnd, |a, b| a & b),
                (BitOr, |a, b| a | b),
                (BitXor, |a, b| a ^ b),
                (And, |a, b| (a != 0 && b != 0).into()),
                (Or, |a, b| (a != 0 || b != 0).into()),
                (Xor, |a, b| ((a != 0) != (b != 0)).into()),
            ];
            for (operation, combine) in operations {
                let kernel = Kernel::scalar(operation, Element::$element);
                check(kernel, |i| bits(i) as $type, |x| x.to_ne_bytes().into(), combine);
            }
        )+};
    }
    integers!(i8: I8, i16: I16, i32: I32, i64: I64, i128: I128, u8: U8, u16: U16, u32: U32, u64: U64);
}

macro_rules! reals {
    ($type:ty, $element:ident, $make:expr, $bytes:expr, $exact:expr) => {{
        let (make, bytes, exact) = (|i| $make(fraction(i)), $bytes, $exact);
        let kernel = |operation| Kernel::scalar(operation, Element::$element);
        check::<$type>(kernel(Sum), make, bytes, |a, b| exact(a + b));
        check::<$type>(kernel(Product), make, bytes, |a, b| exact(a * b));
        check::<$type>(kernel(Min), make, bytes, |a, b| if a < b { a } else { b });
        check::<$type>(kernel(Max), make, bytes, |a, b| if a > b { a } else { b });
        assert!(kernel(BitAnd).is_none());
        if Element::$element != Element::Bf16 {
            let kernel = |operation| Kernel::complex(operation, Element::$element);
            let (make, bytes) = (|i| [make(i), make(i + 11)], |[a, b]: [$type; 2]| [bytes(a), bytes(b)].concat());
            check(kernel(Sum), make, bytes, |[a, b], [c, d]| [exact(a + c), exact(b + d)]);
            check(kernel(Product), make, bytes, |[a, b], [c, d]| {
                [exact(exact(a * c) - exact(b * d)), exact(exact(a * d) + exact(b * c))]
            });
            assert!(kernel(Max).is_none());
        }
    }};
}

#[test]
fn real_and_complex_numbers_round_as_scalar_code_does() {
    macro_rules! native {
        ($($type:ty: $element:ident, $make:expr;)+) => {$(
            reals!($type, $element, $make, |x: $type| x.to_ne_bytes().to_vec(), |x: $type| x);
        )+};
    }
    native! {
        f16: F16, f16::from_f64;
        bf16: Bf16, bf16::from_f64;
        f32: F32, |x| x as f32;
        f64: F64, |x| x;
    }
}

#[test]
fn long_doubles_agree_with_software_arithmetic() {
    macro_rules! soft {
        ($($type:ty: $element:ident),+) => {$(
            let make = |x: f64| x.to_string().parse::<$type>().unwrap();
            let bytes = |x: $type| x.to_bits().to_ne_bytes().to_vec();
            reals!($type, $element, make, bytes, |x: rustc_apfloat::StatusAnd<$type>| x.value);
        )+};
    }
    soft!(X87DoubleExtended: F80, Quad: F128);
}

#[test]
fn a_tie_goes_to_the_lower_index() {
    let make = |i| ((bits(i) % 3) as f64, bits(i + 1) as i32);
    let bytes = |(value, index): (f64, i32)| [&value.to_ne_bytes()[..], &index.to_ne_bytes()].concat();
    let kernel = |operation| Kernel::located(operation, Element::F64, Element::I32);
    check(kernel(MinLoc), make, bytes, |a, b| if a < b { a } else { b });
    check(kernel(MaxLoc), make, bytes, |a, b| if (-a.0, a.1) < (-b.0, b.1) { a } else { b });
}

#[test]
fn replace_takes_the_left_operand_and_no_op_the_right() {
    let bytes = |x: u128| x.to_ne_bytes()[..6].to_vec();
    check(Kernel::choosing(Replace, 6), bits, bytes, |a, _| a);
    check(Kernel::choosing(NoOp, 6), bits, bytes, |_, b| b);
}
