use std::env::var;
use std::process::Command;

fn main() {
    // The locales are compiled in by a macro, which Cargo cannot see through.
    println!("cargo::rerun-if-changed=locales");
    // This takes over a megabyte off the binary, and off what each process reads as it starts.
    // Another linker is how a build for an older glibc shows.
    let is_for_this_machine = var("HOST") == var("TARGET") && var("RUSTC_LINKER").is_err();
    if is_for_this_machine && glibc_version().is_some_and(|version| version >= (2, 36)) {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
    // The main thread gets the 8 MiB of stack that it has on other systems.
    match var("TARGET").unwrap_or_default() {
        target if target.ends_with("windows-msvc") => {
            println!("cargo::rustc-link-arg-bins=/STACK:8388608");
        }
        target if target.ends_with("windows-gnu") => {
            println!("cargo::rustc-link-arg-bins=-Wl,--stack,8388608");
        }
        _ => {}
    }
}

fn glibc_version() -> Option<(u32, u32)> {
    let said = Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?.stdout;
    let mut numbers = str::from_utf8(&said).ok()?.trim().strip_prefix("glibc ")?.split('.');
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}
