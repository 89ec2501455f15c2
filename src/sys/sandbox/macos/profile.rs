//! A sandbox's rules as a Seatbelt profile, in which the last rule that matches decides.

use std::collections::BTreeSet;
use std::path::Path;

use crate::sys::sandbox::rules::Sandbox;

/// What any program needs. The services that are left out include those that would start a program
/// outside the sandbox, and the keychain's. Of other processes it tells nothing, since our own
/// environment can hold a key.
const BASE: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork pseudo-tty file-read-metadata)
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.")
  (sysctl-name-prefix "kern.os") (sysctl-name-prefix "kern.max") (sysctl-name-prefix "sysctl.")
  (sysctl-name-prefix "kern.proc.pid.") (sysctl-name-prefix "kern.proc.pgrp.")
  (sysctl-name-prefix "net.routetable.") (sysctl-name "kern.argmax") (sysctl-name "kern.boottime")
  (sysctl-name "kern.hostname") (sysctl-name "kern.ngroups") (sysctl-name "kern.secure_kernel")
  (sysctl-name "kern.usrstack64") (sysctl-name "kern.version") (sysctl-name "vm.loadavg"))
(deny process-info*)
(allow signal process-info* (target same-sandbox))
(allow ipc-posix-sem ipc-posix-shm)
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.system.notification_center")
  (global-name "com.apple.bsd.dirhelper")
  (global-name "com.apple.FSEvents")
  (global-name "com.apple.PowerManagement.control")
  (global-name "com.apple.trustd.agent"))
(allow file-read* (literal "/") (subpath "/System") (subpath "/usr/lib") (subpath "/usr/share")
  (subpath "/private/var/db/dyld") (subpath "/private/var/db/timezone")
  (subpath "/private/var/select") (subpath "/Library/Developer") (subpath "/Applications/Xcode.app")
  (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data file-ioctl (literal "/dev/null") (literal "/dev/zero")
  (literal "/dev/tty") (literal "/dev/ptmx") (literal "/dev/dtracehelper") (subpath "/dev/fd"))
(allow file-read* file-write* file-ioctl
  (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
(allow file-ioctl (regex #"^/dev/ttys[0-9]+$"))
"#;
/// Addresses, and looking names up. Other Unix sockets, such as Docker's, stay closed.
const WHOLE_NETWORK: &str = r#"(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow system-socket)
(allow mach-lookup
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration")
  (global-name "com.apple.dnssd.service")
  (global-name "com.apple.networkd"))
"#;

/// The arguments of `sandbox-exec`, up to the command.
pub fn arguments(sandbox: &Sandbox) -> Vec<String> {
    let profile = Profile::of(sandbox);
    let mut arguments = vec!["-p".to_owned(), profile.text];
    for (index, path) in profile.paths.iter().enumerate() {
        arguments.push(format!("-DP{index}={}", path.display()));
    }
    arguments.push("--".to_owned());
    arguments
}

/// Paths are parameters, so that no name of a file is ever read as part of a rule.
struct Profile<'a> {
    text: String,
    paths: Vec<&'a Path>,
}

impl<'a> Profile<'a> {
    fn of(sandbox: &'a Sandbox) -> Self {
        let mut profile = Self { text: BASE.to_owned(), paths: Vec::new() };
        match &sandbox.readable {
            Some(readable) => profile.add("allow file-read*", "subpath", readable),
            None => profile.text += "(allow file-read*)\n",
        }
        profile.add("allow file-read* file-write*", "subpath", &sandbox.writable);
        profile.add(
            "allow network-bind network-inbound network-outbound",
            "subpath",
            &sandbox.writable,
        );
        profile.add_network(sandbox);

        profile.add("deny file-write*", "subpath", &sandbox.frozen);
        // A rule that names an operation beats one with a `*`, so the metadata is named too.
        profile.add("deny file-read* file-read-metadata file-write*", "subpath", &sandbox.hidden);
        profile.add("deny network-outbound", "subpath", &sandbox.hidden);
        profile.add("deny file-read-data", "subpath", &sandbox.unreadable);
        profile.add("deny file-write-unlink", "literal", folders_above_guarded(sandbox));
        profile
    }

    fn add_network(&mut self, sandbox: &Sandbox) {
        if sandbox.network {
            self.text += WHOLE_NETWORK;
        } else if let Some(port) = sandbox.proxy_port {
            self.text += "(allow system-socket)\n";
            self.text += "(allow network-bind network-inbound (local ip \"localhost:*\"))\n";
            self.text += &format!("(allow network-outbound (remote ip \"localhost:{port}\"))\n");
        }
    }

    /// One rule for each path. A rule with no filter would be about everything.
    fn add<P>(&mut self, action: &str, filter: &str, paths: impl IntoIterator<Item = &'a P>)
    where
        P: AsRef<Path> + ?Sized + 'a,
    {
        for path in paths {
            self.text += &format!("({action} ({filter} (param \"P{}\")))\n", self.paths.len());
            self.paths.push(path.as_ref());
        }
    }
}

/// A rule follows the path and not the file, so renaming one of these would get round it.
fn folders_above_guarded(sandbox: &Sandbox) -> BTreeSet<&Path> {
    let mut folders = BTreeSet::new();
    for guarded in sandbox.guarded() {
        for above in guarded.ancestors().skip(1) {
            if sandbox.writable.iter().any(|open| above.starts_with(open)) {
                folders.insert(above);
            }
        }
    }
    folders
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sandbox() -> Sandbox {
        Sandbox {
            writable: vec!["/w".into()],
            hidden: vec!["/home/.ssh".into()],
            frozen: vec!["/w/.git/hooks".into()],
            ..Sandbox::default()
        }
    }

    /// What follows the base, with the paths filled in.
    fn rules(sandbox: &Sandbox) -> String {
        let profile = Profile::of(sandbox);
        let mut text = profile.text.strip_prefix(BASE).unwrap().to_owned();
        for (index, path) in profile.paths.iter().enumerate() {
            text = text.replace(&format!("(param \"P{index}\")"), path.to_str().unwrap());
        }
        text
    }

    #[test]
    fn what_is_closed_comes_after_what_is_open_and_cannot_be_moved_away() {
        let expected = "\
            (allow file-read*)\n\
            (allow file-read* file-write* (subpath /w))\n\
            (allow network-bind network-inbound network-outbound (subpath /w))\n\
            (deny file-write* (subpath /w/.git/hooks))\n\
            (deny file-read* file-read-metadata file-write* (subpath /home/.ssh))\n\
            (deny network-outbound (subpath /home/.ssh))\n\
            (deny file-write-unlink (literal /w))\n\
            (deny file-write-unlink (literal /w/.git))\n";
        assert_eq!(rules(&sandbox()), expected);
    }

    #[test]
    fn a_command_that_only_reads_has_its_view_and_no_more() {
        let readable = Some(vec!["/w".into()]);
        let unreadable = vec!["/w/.env".into()];
        let expected = "(allow file-read* (subpath /w))\n(deny file-read-data (subpath /w/.env))\n";
        assert_eq!(rules(&Sandbox { readable, unreadable, ..Sandbox::default() }), expected);
    }

    #[test]
    fn the_only_address_is_the_proxy_unless_the_network_is_open() {
        let remotes = |sandbox: &Sandbox| -> Vec<String> {
            let rules = rules(sandbox);
            let after = rules.split("(remote ip \"").skip(1);
            after.map(|rest| rest.split('"').next().unwrap().to_owned()).collect()
        };
        assert!(remotes(&sandbox()).is_empty());
        assert_eq!(remotes(&Sandbox { proxy_port: Some(4321), ..sandbox() }), ["localhost:4321"]);
        assert_eq!(remotes(&Sandbox { network: true, ..sandbox() }), ["*:*"]);
    }

    #[test]
    fn a_path_is_never_part_of_the_profile() {
        let path = "/w/\")) (allow default) ;";
        let arguments = arguments(&Sandbox { hidden: vec![path.into()], ..Sandbox::default() });
        assert!(!arguments[1].contains("allow default"));
        assert_eq!(arguments[2], format!("-DP0={path}"));
        assert_eq!(arguments[1].matches('(').count(), arguments[1].matches(')').count());
    }
}
