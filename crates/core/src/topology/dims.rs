//! Choosing the shape of a grid.

use crate::{Result, ensure};

/// Fills the dimensions that are 0, largest first and as close to each other as can be, so that all multiply to `nodes`.
pub fn balance_dimensions(nodes: i32, dimensions: &mut [i32]) -> Result<()> {
    ensure!(nodes > 0, Arg, "a grid cannot have {nodes} nodes");
    let mut rest = nodes;
    for (index, &len) in dimensions.iter().enumerate().filter(|&(_, &len)| len != 0) {
        ensure!(len > 0, Dims, "dimension {index} has length {len}");
        ensure!(rest % len == 0, Dims, "the dimensions that are given do not divide {nodes} nodes");
        rest /= len;
    }
    let free = dimensions.iter().filter(|&&len| len == 0).count();
    ensure!(free > 0 || rest == 1, Dims, "the dimensions are all given, and hold {} nodes, not {nodes}", nodes / rest);

    let mut search = Search { divisors: &divisors(rest as u32), chosen: Vec::new(), best: Vec::new() };
    // No `i32` has this many prime factors, so any further dimension is 1.
    search.extend(rest as u32, free.min(32) as u32);
    let lengths = search.best.into_iter().chain(std::iter::repeat(1));
    for (slot, len) in dimensions.iter_mut().filter(|len| **len == 0).zip(lengths) {
        *slot = len as i32;
    }
    Ok(())
}

/// In ascending order.
fn divisors(number: u32) -> Vec<u32> {
    let small = (1..=number.isqrt()).filter(|&divisor| number.is_multiple_of(divisor));
    let mut all: Vec<u32> = small.flat_map(|divisor| [divisor, number / divisor]).collect();
    all.sort_unstable();
    all.dedup();
    all
}

/// Branch and bound over descending factorisations. The best has the least spread between its ends; of several, it
/// has the largest factors counting from the smallest, as in MPICH.
struct Search<'a> {
    divisors: &'a [u32],
    chosen: Vec<u32>,
    best: Vec<u32>,
}

impl Search<'_> {
    fn extend(&mut self, rest: u32, slots: u32) {
        if slots == 0 {
            if self.best.is_empty() || is_better(&self.chosen, &self.best) {
                self.best.clone_from(&self.chosen);
            }
            return;
        }
        let limit = self.chosen.last().copied().unwrap_or(rest);
        let reaches = |factor: u32, times: u32, product: u32| factor.saturating_pow(times) >= product;
        for &factor in self.divisors.iter().take_while(|&&factor| factor <= limit) {
            if !rest.is_multiple_of(factor) || !reaches(factor, slots, rest) {
                continue;
            }
            if let (Some(high), Some(low)) = (self.best.first(), self.best.last()) {
                // To do as well, every factor from here on must be at least this.
                let first = self.chosen.first().unwrap_or(&factor);
                let least = first.saturating_sub(high - low);
                if factor < least || reaches(least, slots - 1, rest / factor + 1) {
                    continue;
                }
            }
            self.chosen.push(factor);
            self.extend(rest / factor, slots - 1);
            self.chosen.pop();
        }
    }
}

fn is_better(one: &[u32], other: &[u32]) -> bool {
    let spread = |factors: &[u32]| factors[0] - factors[factors.len() - 1];
    spread(one).cmp(&spread(other)).then_with(|| other.iter().rev().cmp(one.iter().rev())).is_lt()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Class;

    fn balanced<const N: usize>(nodes: i32, mut dimensions: [i32; N]) -> Result<[i32; N]> {
        balance_dimensions(nodes, &mut dimensions).map(|()| dimensions)
    }

    #[test]
    fn three_dimensions_match_an_exhaustive_search() {
        for nodes in 1..=400 {
            let pairs = (1..=nodes).filter(|a| nodes % a == 0).flat_map(|a| (1..=a).map(move |b| (a, b)));
            let triples = pairs.map(|(a, b)| [a, b, nodes / (a * b)]).filter(|[a, b, c]| a * b * c == nodes && c <= b);
            assert_eq!(balanced(nodes, [0; 3]).ok(), triples.min_by_key(|[a, _, c]| (a - c, -c)), "{nodes} nodes");
        }
    }

    #[test]
    fn given_dimensions_stay() {
        assert_eq!(balanced(6, [0, 3, 0]).unwrap(), [2, 3, 1]);
        assert_eq!(balanced(1, []).unwrap(), [0; 0]);
        assert_eq!(balanced(7, [0, 3, 0]).unwrap_err().class(), Class::Dims);
        assert_eq!(balanced(12, [2, 3]).unwrap_err().class(), Class::Dims);
    }

    #[test]
    fn extreme_numbers_are_factored() {
        assert_eq!(balanced(5040, [0; 3]).unwrap(), [21, 16, 15]);
        assert_eq!(balanced(98_784, [0; 5]).unwrap(), [14, 14, 9, 8, 7]);
        assert_eq!(balanced(i32::MAX, [0; 3]).unwrap(), [i32::MAX, 1, 1]);
        assert_eq!(balanced(1 << 30, [0; 40]).unwrap()[29..31], [2, 1]);
        assert_eq!(balanced(2_095_133_040, [0; 2]).unwrap(), closest_pair(2_095_133_040));
        assert_eq!(balanced(2_095_133_040, [0; 12]).unwrap(), [19, 17, 13, 11, 7, 5, 4, 4, 3, 3, 3, 3]);
    }

    fn closest_pair(nodes: i32) -> [i32; 2] {
        let low = (1..=nodes.isqrt()).rfind(|low| nodes % low == 0).unwrap();
        [nodes / low, low]
    }
}
