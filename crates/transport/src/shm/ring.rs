//! Who may touch which line of a lane: a ring with one writer and one reader, and no read-modify-write.
//!
//! A packet takes consecutive lines. The first word of its first line, the *seal*, is written last and holds the
//! number of the lap, so the reader polls the very line that brings the data. A packet is never split: one that starts
//! near the end runs on into spare lines behind the ring.

use super::sync::{AtomicU32, AtomicU64, Ordering};

pub trait Memory {
    /// The first word of a line.
    fn seal(&self, line: u32) -> &AtomicU32;
    /// The position up to which the reader has given lines back.
    fn credit(&self) -> &AtomicU64;
}

#[derive(Clone, Copy)]
struct Cursor {
    lines: u32,
    line: u32,
    /// Starts at 1, as fresh memory holds 0.
    lap: u16,
    /// The lines of all finished laps.
    behind: u64,
}

impl Cursor {
    fn new(lines: u32) -> Self {
        Self { lines, line: 0, lap: 1, behind: 0 }
    }

    #[inline(always)]
    fn position(&self) -> u64 {
        self.behind + u64::from(self.line)
    }

    #[inline(always)]
    fn ahead(&self, distance: u32) -> u32 {
        let line = self.line + distance;
        if line >= self.lines { line - self.lines } else { line }
    }

    #[inline(always)]
    fn advance(&mut self, lines: u32) {
        self.line += lines;
        if self.line >= self.lines {
            self.line = 0;
            self.lap = self.lap.wrapping_add(1);
            self.behind += u64::from(self.lines);
        }
    }
}

pub struct Writer {
    cursor: Cursor,
    /// The credit as last read; it is read again only when this does not suffice.
    credit: u64,
}

impl Writer {
    pub fn new(lines: u32) -> Self {
        Self { cursor: Cursor::new(lines), credit: 0 }
    }

    /// The first of `lines` free lines; at most half the ring may be asked for.
    #[inline(always)]
    pub fn claim(&mut self, memory: &impl Memory, lines: u32) -> Option<u32> {
        let due = (self.position() + u64::from(lines)).saturating_sub(self.cursor.lines.into());
        (self.credit >= due || self.returned(memory) >= due).then_some(self.cursor.line)
    }

    /// Hands the claimed lines to the reader, with a note.
    #[inline(always)]
    pub fn publish(&mut self, memory: &impl Memory, lines: u32, note: u16) {
        // Pairs with the load in `Reader::peek`.
        memory.seal(self.cursor.line).store(u32::from(self.cursor.lap) << 16 | u32::from(note), Ordering::Release);
        self.cursor.advance(lines);
    }

    #[inline(always)]
    pub fn position(&self) -> u64 {
        self.cursor.position()
    }

    /// The line that lies `distance` ahead, if it is known to be free.
    #[inline(always)]
    pub fn free_line_ahead(&self, distance: u32) -> Option<u32> {
        (self.position() + u64::from(distance) < self.credit + u64::from(self.cursor.lines))
            .then(|| self.cursor.ahead(distance))
    }

    /// The position before which the reader is known to have finished with everything.
    #[inline]
    pub fn returned(&mut self, memory: &impl Memory) -> u64 {
        // Pairs with the store in `Reader::consume`.
        self.credit = memory.credit().load(Ordering::Acquire);
        self.credit
    }
}

pub struct Reader {
    cursor: Cursor,
    returned: u64,
}

impl Reader {
    pub fn new(lines: u32) -> Self {
        Self { cursor: Cursor::new(lines), returned: 0 }
    }

    /// The first line and the note of the next packet.
    #[inline(always)]
    pub fn peek(&self, memory: &impl Memory) -> Option<(u32, u16)> {
        // Pairs with the store in `Writer::publish`.
        let seal = memory.seal(self.cursor.line).load(Ordering::Acquire);
        ((seal >> 16) as u16 == self.cursor.lap).then_some((self.cursor.line, seal as u16))
    }

    pub fn position(&self) -> u64 {
        self.cursor.position()
    }

    /// Moves past the packet. Lines go back a quarter of the ring at a time, or now if `promptly`; says if they did.
    #[inline(always)]
    pub fn consume(&mut self, memory: &impl Memory, lines: u32, promptly: bool) -> bool {
        // A packet of the next lap may start where this one had payload, which must not pass for its seal. The words
        // are in the cache by now, and writing only the rare look-alike leaves the other lines clean.
        let next_lap = self.cursor.lap.wrapping_add(1);
        for line in self.cursor.line + 1..self.cursor.line + lines {
            let word = memory.seal(line).load(Ordering::Relaxed);
            if (word >> 16) as u16 == next_lap {
                memory.seal(line).store(!word, Ordering::Relaxed);
            }
        }
        self.cursor.advance(lines);
        let position = self.cursor.position();
        let due = promptly || position - self.returned >= u64::from(self.cursor.lines / 4);
        if due {
            self.returned = position;
            // Pairs with the load in `Writer::returned`.
            memory.credit().store(position, Ordering::Release);
        }
        due
    }
}
