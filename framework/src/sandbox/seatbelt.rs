//! The arguments that make macOS's `sandbox-exec` confine a command.

use std::ffi::OsString;
use std::path::PathBuf;

use super::protocol::{Confinement, Network};

/// Kernel values are listed, because `kern.procargs2` would give away the service's environment.
/// Python's `multiprocessing` needs named semaphores, and its process pools ask how many there may be.
const ALWAYS: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork)
(allow signal process-info* (target same-sandbox))
(allow file-read-metadata)
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
(allow sysctl-read
  (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
  (sysctl-name "kern.argmax" "kern.hostname" "kern.maxfilesperproc" "kern.usrstack64" "kern.version" "vm.loadavg"
    "kern.sysv.semmni"))
(allow ipc-posix-sem)
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
"#;

/// Settings that toolchains read as they start. Homebrew's Node aborts without OpenSSL's, whose `private` folder stays
/// closed, and Xcode's tools take the licence for unaccepted without theirs.
const TOOL_SETTINGS: &str = r#"(allow file-read*
  (literal "/opt/homebrew/etc/openssl@3/openssl.cnf") (literal "/opt/homebrew/etc/openssl@3/cert.pem")
  (subpath "/opt/homebrew/etc/openssl@3/certs") (subpath "/opt/homebrew/etc/ca-certificates")
  (literal "/Library/Preferences/com.apple.dt.Xcode.plist"))
"#;

/// TCP and UDP, and the system services that look up names and check certificates.
const NETWORK: &str = r#"(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip "*:*"))
(allow system-socket)
(allow mach-lookup
  (global-name "com.apple.trustd.agent" "com.apple.networkd" "com.apple.SystemConfiguration.configd"
    "com.apple.SystemConfiguration.DNSConfiguration"))
"#;

/// Each path is passed as a parameter, so nothing in a file's name can be read as a rule.
pub fn arguments(confinement: &Confinement) -> Vec<OsString> {
    let network = match &confinement.network {
        Network::Closed => String::new(),
        Network::Only { addresses, .. } => {
            let local = addresses.iter().filter(|address| address.ip().is_loopback());
            local
                .map(|address| format!("(allow network-outbound (remote tcp \"localhost:{}\"))\n", address.port()))
                .collect()
        }
        Network::Open => NETWORK.to_owned(),
    };
    let mut profile = format!("{ALWAYS}{TOOL_SETTINGS}{network}");
    let mut arguments = Vec::new();
    let read = real(&confinement.read).map(|path| ("file-read* file-map-executable (subpath", path));
    let write = real(&confinement.write).map(|path| ("file-read* file-map-executable file-write* (subpath", path));
    let list = real(&confinement.list).map(|path| ("file-read* (literal", path));
    for (number, (rule, path)) in read.chain(write).chain(list).enumerate() {
        profile += &format!("(allow {rule} (param \"PATH_{number}\")))\n");
        let mut parameter = OsString::from(format!("PATH_{number}="));
        parameter.push(path);
        arguments.extend(["-D".into(), parameter]);
    }
    arguments.extend(["-p".into(), profile.into()]);
    arguments
}

/// Rules match a path after its links are followed, and on macOS `/tmp`, `/var` and `/etc` are links.
fn real(paths: &[PathBuf]) -> impl Iterator<Item = PathBuf> {
    paths.iter().flat_map(|path| path.canonicalize())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_real_and_stay_out_of_the_profile() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let (odd, link) = (root.join("a\")) (allow default"), root.join("link"));
        std::fs::create_dir(&odd).unwrap();
        std::os::unix::fs::symlink(&odd, &link).unwrap();
        let read = vec![root.join("missing"), root.clone()];
        let arguments = arguments(&Confinement { abi: 1, read, write: vec![link], ..Confinement::default() });
        let [given @ .., profile] = &arguments.iter().map(|word| word.to_str().unwrap()).collect::<Vec<_>>()[..] else {
            panic!("no arguments")
        };
        let (root, odd) = (format!("PATH_0={}", root.display()), format!("PATH_1={}", odd.display()));
        assert_eq!(given, ["-D", &root, "-D", &odd, "-p"]);
        let writing: Vec<_> = profile.lines().filter(|rule| rule.contains("file-write*")).collect();
        assert!(matches!(writing[..], [rule] if rule.contains("PATH_1")), "{profile}");
        assert!(!profile.contains("allow default") && !profile.contains("network"), "{profile}");
    }

    #[test]
    fn every_profile_lets_node_xcode_and_pythons_pools_start() {
        let arguments = arguments(&Confinement::default());
        let profile = arguments[1].to_str().unwrap();
        for needed in ["openssl@3/openssl.cnf", "etc/ca-certificates", "dt.Xcode.plist", "ipc-posix-sem", "sysv.semmni"]
        {
            assert!(profile.contains(needed), "{needed}");
        }
        assert_eq!(profile.matches('(').count(), profile.matches(')').count());
    }

    #[test]
    fn the_network_is_opened_on_request() {
        let profile = |network| arguments(&Confinement { network, ..Confinement::default() }).remove(1).into_string();
        assert!(profile(Network::Open).unwrap().contains("(allow network-outbound (remote ip"));
        let only = profile(Network::Only { addresses: vec![([127, 0, 0, 1], 81).into()], names: Vec::new() }).unwrap();
        assert!(only.contains("(remote tcp \"localhost:81\")") && !only.contains("remote ip"), "{only}");
    }
}
