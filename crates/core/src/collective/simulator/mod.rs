//! Runs the collectives' own algorithms for thousands of ranks in one thread, in virtual time.

mod machine;
pub mod survey;
#[cfg(test)]
mod tests;
mod world;

use std::any::Any;
use std::pin::{Pin, pin};
use std::sync::Mutex;
use std::task::{Context, Waker};

use rankwire_os::shared;
use rankwire_transport::shm::Boards;

use self::machine::Machine;
use self::world::{SimulatedWire, World};
use super::Collective;
use super::posted::SetUp;
use super::team::Call;
use super::wire::Wire;
use crate::{Rank, Result};

/// An algorithm to use wherever its operation's table is consulted.
type Choice<'a> = Option<&'a (dyn Any + Sync)>;

struct Outcome {
    /// When the last rank was done.
    microseconds: f64,
    #[cfg_attr(not(test), expect(dead_code))]
    results: Vec<Result<()>>,
}

/// Runs one operation, given each rank's arguments.
///
/// # Panics
/// If a rank waits for ever, or a message is never received.
fn simulate<C: Collective>(machine: &Machine, choice: Choice<'_>, operations: &[C]) -> Outcome {
    let world = Mutex::new(World::new(machine));
    let boards = machine.boards.then(|| Boards::attach(shared::create("simulator")?, 0, usize::MAX));
    let boards = boards.transpose().expect("there is memory for boards");
    let plans = machine.plans();
    let calls: Vec<_> = (0..)
        .zip(&plans)
        .map(|(rank, plan)| Call::new(SimulatedWire::new(&world, Rank(rank), choice, boards.as_ref()), plan))
        .collect();
    let world = || world.lock().expect("no rank has panicked");
    let futures = operations.iter().zip(&calls).map(|(operation, call)| async move {
        let team = call.everyone();
        if machine.boards {
            SetUp.on(team).await;
        }
        if !(team.plan().is_flat() && operation.on_board(team)) {
            operation.on(team).await;
        }
    });
    if machine.boards {
        // A wait on a board blocks, so each rank needs a thread, and the time means nothing.
        std::thread::scope(|scope| {
            for (future, call) in futures.zip(&calls) {
                scope.spawn(move || {
                    let mut future = pin!(future);
                    call.everyone().wire().wait(&mut || is_done(future.as_mut()));
                });
            }
        });
    } else {
        let mut running: Vec<_> = futures.map(|future| Some(Box::pin(future))).collect();
        loop {
            let Some(rank) = world().wake_next(|rank| running[rank].is_some()) else { break };
            running[rank].take_if(|future| is_done(future.as_mut()));
        }
        assert_eq!(running.iter().position(Option::is_some), None, "this rank waits for ever");
    }
    assert_eq!(world().unmatched(), None, "a message between these ranks was never received");
    Outcome { microseconds: world().latest_clock(), results: calls.iter().map(Call::outcome).collect() }
}

fn is_done(future: Pin<&mut impl Future>) -> bool {
    future.poll(&mut Context::from_waker(Waker::noop())).is_ready()
}
