//! Prints what each collective algorithm costs in the simulator, and how far the selection table is from the best.
//!
//! Arguments are numbers of ranks.

use std::num::{NonZeroU32, ParseIntError};

use rankwire_core::collective::simulator::survey::survey;

fn main() -> Result<(), ParseIntError> {
    let counts: Vec<NonZeroU32> = std::env::args().skip(1).map(|ranks| ranks.parse()).collect::<Result<_, _>>()?;
    let mut rows = Vec::new();
    for on_one_node in [true, false] {
        for ranks in &counts {
            rows.extend((3..=23).step_by(2).flat_map(|power| survey(on_one_node, ranks.get(), 1 << power)));
        }
    }
    rows.retain(|row| row.operation != "barrier" || row.bytes == 8);
    rows.sort_by_key(|row| row.operation);
    for row in rows {
        let fabric = if row.on_one_node { "cores" } else { "network" };
        print!("{} {fabric} {} ranks {} B: table x{:.2}", row.operation, row.ranks, row.bytes, row.regret());
        row.algorithms.iter().for_each(|(name, microseconds)| print!(", {name} {microseconds:.2}"));
        println!();
    }
    Ok(())
}
