use std::env::var;
use std::process::Command;

fn main() {
    // The locales are compiled in by a macro, which Cargo cannot see through.
    println!("cargo::rerun-if-changed=locales");
    // This takes over a megabyte off the binary, and off what each process reads as it starts.
    if var("HOST") == var("TARGET") && glibc_version().is_some_and(|version| version >= (2, 36)) {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
}

fn glibc_version() -> Option<(u32, u32)> {
    let said = Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?.stdout;
    let mut numbers = str::from_utf8(&said).ok()?.trim().strip_prefix("glibc ")?.split('.');
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}
