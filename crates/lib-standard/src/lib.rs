//! `libmpi_abi.so.1`: the standard ABI, whose values are those that the library uses inside.

use rankwire_abi::library::*;

struct Standard;

library!(Standard);

impl Abi for Standard {
    #[inline(always)]
    fn decode(&self, _: Domain, value: i64) -> i64 {
        value
    }

    #[inline(always)]
    fn encode(&self, _: Domain, value: i64) -> i64 {
        value
    }

    #[inline(always)]
    fn is_pointer(&self, _: Domain) -> bool {
        true
    }

    #[inline(always)]
    fn status(&self) -> StatusLayout {
        StatusLayout { size: 8, source: 0, bytes: 4, cancelled: Some(3) }
    }

    fn limit(&self, limit: Limit) -> usize {
        generated::limit(limit)
    }

    fn imitates(&self) -> Option<Imitation> {
        None
    }
}

common_blocks!(32);

impl FortranAbi for Standard {
    #[inline(always)]
    fn decode_integer(&self, _: Domain, value: i64) -> i64 {
        value
    }

    #[inline(always)]
    fn encode_integer(&self, _: Domain, value: i64) -> i64 {
        value
    }

    #[inline(always)]
    fn addresses(&self, sentinel: Sentinel) -> [*const u8; 2] {
        [common_block(sentinel); 2]
    }
}
