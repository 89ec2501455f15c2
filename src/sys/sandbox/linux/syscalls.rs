//! The seccomp filter: sockets, and the calls that would get round the other layers.

use std::collections::BTreeMap;

use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule,
};

use crate::sys::sandbox::backend::KNOWS_UNIX_SOCKETS;
use crate::sys::sandbox::rules::Sandbox;

/// On x86-64, each call has a second number with this bit set.
const X32: i64 = 0x4000_0000;

/// The filter for a sandbox, given the version of Landlock that works beside it.
pub fn filter(sandbox: &Sandbox, landlock: u32) -> Result<BpfProgram, BackendError> {
    let condition = |argument, test, value: i32| {
        SeccompCondition::new(argument, SeccompCmpArgLen::Dword, test, value as u64)
    };
    // The socket families that are allowed.
    let mut families = vec![libc::AF_NETLINK];
    // The private loopback has the other commands' proxies, which one that only reads may not use.
    let has_loopback = sandbox.namespaces.is_some() && !sandbox.writable.is_empty();
    if sandbox.network || has_loopback {
        families.extend([libc::AF_INET, libc::AF_INET6]);
    }
    let always_refused = [
        libc::SYS_io_uring_setup,
        libc::SYS_mount_setattr,
        libc::SYS_open_tree,
        libc::SYS_open_by_handle_at,
        libc::SYS_keyctl,
        libc::SYS_add_key,
        libc::SYS_request_key,
    ];
    // A call is refused if any of its rules matches, or if it has none.
    let mut refused: BTreeMap<i64, Vec<SeccompRule>> =
        always_refused.into_iter().map(|call| (call, Vec::new())).collect();
    if landlock >= KNOWS_UNIX_SOCKETS {
        families.push(libc::AF_UNIX);
    } else {
        // One of a datagram pair could still be sent anywhere. A raw one is a datagram one.
        let of_kind =
            |kind| SeccompRule::new(vec![condition(1, SeccompCmpOp::MaskedEq(0xf), kind)?]);
        refused.insert(
            libc::SYS_socketpair,
            vec![of_kind(libc::SOCK_DGRAM)?, of_kind(libc::SOCK_RAW)?],
        );
    }
    let any_other = families
        .into_iter()
        .map(|family| condition(0, SeccompCmpOp::Ne, family))
        .collect::<Result<_, _>>()?;
    refused.insert(libc::SYS_socket, vec![SeccompRule::new(any_other)?]);
    if cfg!(target_arch = "x86_64") {
        refused.extend(refused.clone().into_keys().map(|call| (call | X32, Vec::new())));
    }
    SeccompFilter::new(
        refused,
        SeccompAction::Allow,
        SeccompAction::Errno(libc::EPERM as u32),
        std::env::consts::ARCH.try_into()?,
    )?
    .try_into()
}
