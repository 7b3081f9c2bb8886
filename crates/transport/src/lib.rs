//! Moving packets between two processes, knowing nothing of MPI.
