//! The k-nomial tree: a member's children are those whose number differs from its own in one digit, lower than all
//! its non-zero digits. Each subtree holds consecutive numbers. The root is number 0.

use std::ops::Range;

use super::team::Team;
use super::wire::Wire;

/// One member's place in a tree.
#[derive(Clone, Copy)]
pub struct Tree {
    size: usize,
    root: usize,
    radix: usize,
    /// This member's distance from the root, round the circle.
    number: usize,
    /// How many digits its children may differ in.
    digits: u32,
}

/// A child, and the numbers that it stands for.
pub struct Branch {
    pub member: usize,
    pub numbers: Range<usize>,
}

impl Tree {
    pub fn new(team: Team<'_, impl Wire>, root: usize, radix: usize) -> Self {
        let (size, number) = (team.size(), team.before(root));
        let digits = (0..).take_while(|&digit| radix.pow(digit) < size && number % radix.pow(digit + 1) == 0).count();
        Self { size, root, radix, number, digits: digits as u32 }
    }

    pub fn parent(self) -> Option<usize> {
        (self.number > 0).then(|| self.member(self.number - self.number % self.radix.pow(self.digits + 1)))
    }

    /// The numbers in this member's subtree, beginning with its own.
    pub fn numbers(self) -> Range<usize> {
        self.number..self.size.min(self.number + self.radix.pow(self.digits))
    }

    /// The smallest subtree comes first.
    pub fn children(self) -> impl DoubleEndedIterator<Item = Branch> + Send {
        (0..self.digits).flat_map(move |digit| {
            let width = self.radix.pow(digit);
            (1..self.radix.min((self.size - self.number).div_ceil(width))).map(move |value| {
                let first = self.number + value * width;
                Branch { member: self.member(first), numbers: first..self.size.min(first + width) }
            })
        })
    }

    fn member(self, number: usize) -> usize {
        (self.root + number) % self.size
    }
}

/// 1, `radix`, `radix`², ... below `limit`.
#[inline]
pub fn powers(radix: usize, limit: usize) -> Powers {
    Powers { next: 1, radix, limit }
}

pub struct Powers {
    next: usize,
    radix: usize,
    limit: usize,
}

impl Iterator for Powers {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        let power = self.next;
        (power < self.limit).then(|| {
            self.next *= self.radix;
            power
        })
    }
}
