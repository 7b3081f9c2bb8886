fn main() {
    rankwire_generator::build_abi();
}
