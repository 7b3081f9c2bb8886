fn main() {
    rankwire_generator::build_library(rankwire_generator::Flavor::OpenMpi);
}
