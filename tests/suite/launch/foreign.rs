//! Programs started by other MPIs' launchers.

use rankwire_tests::peer;

use super::Script;

fn check(launcher: &str) {
    Script::new(&format!("{launcher} -n 2 $RANK : -n 2 $RANK")).prints("4 ranks, 4 here, program 1\n");
    Script::new(&format!("{launcher} -n 2 $RANK abort 42")).ends(42, &[]);
}

#[test]
fn hydra_is_spoken_to_in_pmi_1() {
    check(&format!("{}/bin/mpiexec", peer("mpich").display()));
    check(&format!("{}/bin/mpiexec -pmi-port -localhost 127.0.0.1", peer("mpich").display()));
}

#[test]
fn open_mpi_is_spoken_to_in_pmix() {
    check(&format!("{}/bin/mpirun --allow-run-as-root --oversubscribe", peer("openmpi").display()));
}
