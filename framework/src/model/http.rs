//! What every HTTP client of this program starts from.

use std::time::Duration;

use reqwest::{Client, ClientBuilder, Url};

/// A client for talking to these addresses.
pub fn http_client(addresses: &[&str]) -> ClientBuilder {
    let urls: Vec<Url> = addresses.iter().filter_map(|address| address.parse().ok()).collect();
    let mut client = Client::builder().connect_timeout(Duration::from_secs(20));
    if urls.iter().all(is_loopback) {
        client = client.no_proxy();
    }
    if urls.iter().all(|url| url.scheme() != "https") {
        // Loading the system's certificates is slow, and fails on a machine that has none.
        client = client.tls_certs_only([]);
    }
    client
}

pub fn is_loopback(url: &Url) -> bool {
    matches!(url.host_str(), None | Some("localhost" | "127.0.0.1" | "[::1]"))
}
