//! Who a connector says that it is, which must be the same after a restart and differ between machines.

use std::{fs, process::Command};

use postern_connector::wire::Hello;
use sha2::{Digest, Sha256};
use url::Url;

/// A name that is given stands alone, so that it can move to another machine.
pub fn hello(name: Option<String>, url: Url) -> Hello {
    match name {
        Some(name) => Hello { name, machine: 0, url },
        None => Hello { name: host_name().unwrap_or_else(|| "unnamed".into()), machine: machine(), url },
    }
}

fn host_name() -> Option<String> {
    let asked = || String::from_utf8(Command::new("uname").arg("-n").output().ok()?.stdout).ok();
    let name = fs::read_to_string("/proc/sys/kernel/hostname").ok().or_else(asked)?;
    Some(name.trim().to_owned()).filter(|name| !name.is_empty())
}

/// A digest, since the id itself is not to leave the machine.
fn machine() -> u32 {
    let id = fs::read("/etc/machine-id").unwrap_or_default();
    let digest = Sha256::new().chain_update("postern connect").chain_update(id).finalize();
    u32::from_be_bytes(*digest.first_chunk().expect("SHA-256 has 32 bytes"))
}
