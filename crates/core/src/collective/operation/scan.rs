//! `MPI_Scan` and `MPI_Exscan`.

use rankwire_data::Buffer;

use crate::collective::memory::Scratch;
use crate::collective::team::{Steps, Team};
use crate::collective::tree::powers;
use crate::collective::vector::Piece;
use crate::collective::wire::{Side, Wire};
use crate::collective::{Collective, Vector, select};

pub struct Scan(pub Vector);

/// Rank 0 gets no result, so its output is empty.
pub struct Exscan(pub Vector);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Algorithm {
    Chain,
    Doubling,
}

impl Collective for Scan {
    fn alone(&self) -> Option<[Buffer; 2]> {
        Some([self.0.input.clone(), self.0.output.clone()])
    }

    fn on<W: Wire>(&self, team: Team<'_, W>) -> impl Future<Output = ()> + Send {
        scan(team, &self.0, true)
    }

    fn calls_user(&self) -> bool {
        self.0.calls_user()
    }
}

impl Collective for Exscan {
    fn alone(&self) -> Option<[Buffer; 2]> {
        Some([Buffer::empty(), Buffer::empty()])
    }

    fn on<W: Wire>(&self, team: Team<'_, W>) -> impl Future<Output = ()> + Send {
        scan(team, &self.0, false)
    }

    fn calls_user(&self) -> bool {
        self.0.calls_user()
    }
}

async fn scan(team: Team<'_, impl Wire>, vector: &Vector, inclusive: bool) {
    let algorithm = select::scan(team, vector.input.len());
    let mut staged = Scratch::default();
    for range in vector.pieces(select::SCAN_PIECE) {
        let piece = Piece::stage(team, vector, range.clone(), &mut staged);
        match algorithm {
            Algorithm::Chain if inclusive => chain(team, piece).await,
            Algorithm::Chain => exclusive_chain(team, piece).await,
            Algorithm::Doubling => doubling(team, piece, inclusive).await,
        }
        piece.unstage(team, &vector.output, range);
    }
}

/// p steps and the least work. The pieces of a long vector follow each other down the chain.
async fn chain(team: Team<'_, impl Wire>, mut piece: Piece<'_>) {
    if team.me() > 0 {
        team.fold(piece.reduction, team.me() - 1, Side::Left, piece.input, piece.output).await;
        piece = piece.reduced();
    }
    let sent = (team.me() + 1 < team.size()).then(|| team.send(team.me() + 1, piece.input));
    team.assign(piece.input, piece.output);
    if let Some(sent) = sent {
        sent.await;
    }
}

async fn exclusive_chain(team: Team<'_, impl Wire>, piece: Piece<'_>) {
    let (me, is_last) = (team.me(), team.me() + 1 == team.size());
    match me {
        0 if is_last => {}
        0 => team.send(1, piece.input).await,
        _ if is_last => team.receive(me - 1, piece.output).await,
        _ => {
            let mut scratch = Scratch::default();
            let onward = scratch.span(piece.len());
            let mine = if piece.input == piece.output { onward } else { piece.input };
            team.assign(piece.input, mine);
            team.receive(me - 1, piece.output).await;
            team.combine(piece.reduction, piece.output, Side::Left, mine, onward);
            team.send(me + 1, onward).await;
        }
    }
}

/// log p steps, after each of which a member has the total of twice as many members up to itself.
async fn doubling(team: Team<'_, impl Wire>, piece: Piece<'_>, inclusive: bool) {
    let (len, me) = (piece.len(), team.me());
    let mut scratch = Scratch::default();
    let both = scratch.span(2 * len);
    let incoming = both.part(0..len);
    let total = if inclusive { piece.output } else { both.part(len..2 * len) };
    team.assign(piece.input, total);
    for distance in powers(2, team.size()) {
        let mut steps = Steps::new();
        if me + distance < team.size() {
            steps.push(team.send(me + distance, total));
        }
        if me >= distance {
            steps.push(team.receive(me - distance, incoming));
        }
        (&mut steps).await;
        if me >= distance {
            team.combine(piece.reduction, incoming, Side::Left, total, total);
            match distance {
                _ if inclusive => {}
                1 => team.assign(incoming, piece.output),
                _ => team.combine(piece.reduction, incoming, Side::Left, piece.output, piece.output),
            }
        }
    }
}
