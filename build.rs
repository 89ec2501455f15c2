fn main() {
    // The locales are compiled in by a macro, which Cargo cannot see through.
    println!("cargo::rerun-if-changed=locales");
}
