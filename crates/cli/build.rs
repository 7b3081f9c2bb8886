fn main() {
    // Debuggers look these up by name, also in a stripped program. See `src/mpirun/debugger.rs`.
    println!("cargo::rustc-link-arg-bins=-Wl,--export-dynamic-symbol=MPIR_*");
    println!("cargo::rustc-link-arg-bins=-Wl,--undefined=MPIR_i_am_starter,--undefined=MPIR_partial_attach_ok");
}
