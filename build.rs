use std::env::var;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

/// The functions that everyday use runs, in groups. benches/layout.py writes it.
const ORDER: &str = "link/order.txt";

fn main() -> io::Result<()> {
    // The locales are compiled in by a macro, which Cargo cannot see through.
    println!("cargo::rerun-if-changed=locales");
    println!("cargo::rerun-if-changed={ORDER}");
    let target = var("TARGET").unwrap_or_default();
    // This takes over a megabyte off the binary, and off what each process reads as it starts.
    // Another linker is how a build for an older glibc shows.
    let is_for_this_machine = var("HOST") == var("TARGET") && var("RUSTC_LINKER").is_err();
    if is_for_this_machine && glibc_version().is_some_and(|version| version >= (2, 36)) {
        link_with("-Wl,-z,pack-relative-relocs");
    }
    if target.contains("linux") && var("PROFILE").is_ok_and(|profile| profile == "release") {
        arrange_code(&target)?;
    }
    // The main thread gets the 8 MiB of stack that it has on other systems.
    if target.ends_with("windows-msvc") {
        link_with("/STACK:8388608");
    } else if target.ends_with("windows-gnu") {
        link_with("-Wl,--stack,8388608");
    }
    Ok(())
}

fn link_with(argument: &str) {
    println!("cargo::rustc-link-arg-bins={argument}");
}

/// Folds identical functions, and puts those in `ORDER` side by side so that few pages are mapped.
/// LLD does both. Another linker is asked only for what it can do: Zig, for one, cannot fold.
fn arrange_code(target: &str) -> io::Result<()> {
    let order = fs::read_to_string(ORDER)?;
    if order.is_empty() {
        return Ok(());
    }
    let folder = PathBuf::from(std::env::var_os("OUT_DIR").unwrap_or_default());
    // Functions are folded only within a section, so a group's own stay in that group.
    let mut sections = ".text.entry : { *crt*.o(.text) }\n".to_owned();
    for (number, group) in order.split("\n\n").enumerate() {
        sections += &format!(".text.used{number} : {{ *(\n{group}\n) }}\n");
    }
    let script = folder.join("order.ld");
    fs::write(&script, format!("SECTIONS {{\n{sections}}} INSERT AFTER .plt;\n"))?;
    for argument in ["-Wl,--icf=all".to_owned(), format!("-T{}", script.display())] {
        if can_link(target, &folder, &argument)? {
            link_with(&argument);
        }
    }
    Ok(())
}

/// Whether an empty program links with this argument, by the linker that elpis will have.
fn can_link(target: &str, folder: &Path, argument: &str) -> io::Result<bool> {
    fs::write(folder.join("empty.rs"), "fn main() {}")?;
    let mut rustc = Command::new(var("RUSTC").unwrap_or_default());
    rustc.current_dir(folder).args(["empty.rs", "--target", target]);
    let flags = var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    rustc.args(flags.split_terminator('\x1f'));
    rustc.args(var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.arg(format!("-Clink-arg={argument}"));
    Ok(rustc.output()?.status.success())
}

fn glibc_version() -> Option<(u32, u32)> {
    let said = Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?.stdout;
    let mut numbers = str::from_utf8(&said).ok()?.trim().strip_prefix("glibc ")?.split('.');
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}
