//! What a command may reach over the network.

use std::collections::BTreeMap;
use std::net::{SocketAddr, ToSocketAddrs};

use super::protocol::Network;
use super::{Role, Sandbox};

impl Sandbox {
    /// One whose commands can also reach the gateway at `address`, and get `variables`.
    pub fn with_gateway(&self, address: SocketAddr, variables: BTreeMap<String, String>) -> Self {
        let mut sandbox = self.clone();
        sandbox.config.hosts.push(address.to_string());
        sandbox.environment.extend(variables);
        sandbox
    }

    /// Names are looked up anew for each command. One that cannot be is left out, so it fails as a server that is down would.
    pub(super) fn network(&self, role: Role) -> Network {
        if self.config.network || role == Role::Setup {
            return Network::Open;
        } else if self.config.hosts.is_empty() {
            return Network::Closed;
        }
        let (mut addresses, mut names) = (Vec::new(), Vec::new());
        for host in &self.config.hosts {
            let name = host.rsplit_once(':').filter(|_| host.parse::<SocketAddr>().is_err());
            for address in host.to_socket_addrs().into_iter().flatten() {
                addresses.push(address);
                names.extend(name.map(|(name, _)| (name.to_owned(), address.ip())));
            }
        }
        Network::Only { addresses, names }
    }
}
