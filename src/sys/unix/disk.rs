//! The file system that a path is on.

use std::io;
use std::path::Path;

/// Whether one call can write out all that is pending, so that each file need not wait.
pub const SYNCS_ALL_AT_ONCE: bool = true;

/// Writes out all that is pending on this folder's file system.
#[cfg(target_os = "linux")]
pub fn sync(folder: &Path) -> io::Result<()> {
    Ok(rustix::fs::syncfs(std::fs::File::open(folder)?)?)
}

#[cfg(not(target_os = "linux"))]
pub fn sync(_: &Path) -> io::Result<()> {
    rustix::fs::sync();
    Ok(())
}

pub fn free_bytes(folder: &Path) -> io::Result<u64> {
    let disk = rustix::fs::statvfs(folder)?;
    Ok(disk.f_bavail.saturating_mul(disk.f_frsize))
}

#[cfg(target_os = "linux")]
pub fn is_on_network(path: &Path) -> bool {
    // The field's type differs between processors, and each fits in an `i128`.
    rustix::fs::statfs(path).is_ok_and(|found| is_network_type(i128::from(found.f_type) as u32))
}

#[cfg(not(target_os = "linux"))]
pub fn is_on_network(path: &Path) -> bool {
    rustix::fs::statfs(path).is_ok_and(|found| found.f_flags & libc::MNT_LOCAL as u32 == 0)
}

#[cfg(target_os = "linux")]
fn is_network_type(magic: u32) -> bool {
    const NFS: u32 = 0x6969;
    const SMB: [u32; 3] = [0x517B, 0xFF53_4D42, 0xFE53_4D42];
    const FUSE: u32 = 0x6573_5546;
    const PLAN9: u32 = 0x0102_1997;
    /// Ceph, Lustre, AFS and GPFS.
    const CLUSTERS: [u32; 4] = [0x00C3_6400, 0x0BD0_0BD0, 0x5346_414F, 0x4750_4653];
    [NFS, FUSE, PLAN9].contains(&magic) || SMB.contains(&magic) || CLUSTERS.contains(&magic)
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    #[test]
    fn nfs_is_on_the_network_and_ext4_is_not() {
        assert!(super::is_network_type(0x6969));
        assert!(!super::is_network_type(0xEF53));
    }
}
