//! Which Landlock the kernel has.

use std::sync::LazyLock;

use crate::sys::sandbox::backend::Backend;

static OFFERED: LazyLock<u32> = LazyLock::new(offered);

pub fn backend() -> Backend {
    match landlock_version() {
        0 => Backend::Missing,
        version => Backend::Landlock(version),
    }
}

/// The version of Landlock in use, or zero if there is none. In a debug build, a test can lower it.
pub fn landlock_version() -> u32 {
    if cfg!(debug_assertions)
        && let Ok(lowered) = std::env::var("ELPIS_TEST_LANDLOCK")
        && let Ok(lowered) = lowered.parse()
    {
        return (*OFFERED).min(lowered);
    }
    *OFFERED
}

fn offered() -> u32 {
    const ASK_VERSION: u32 = 1;
    // SAFETY: with this flag the call takes no ruleset, and only returns a number.
    let version = unsafe {
        libc::syscall(
            libc::SYS_landlock_create_ruleset,
            std::ptr::null::<u8>(),
            0_usize,
            ASK_VERSION,
        )
    };
    u32::try_from(version).unwrap_or(0)
}
