//! Carries git's smart HTTP protocol over reqwest.
//!
//! libgit2's own HTTPS needs OpenSSL to build. This way there is one TLS stack, and the token travels only in a header.
//! The made-up scheme also keeps a user's `url.*.insteadOf` from turning the address back into SSH.

use std::cell::RefCell;
use std::io::{self, Cursor, Read, Write};
use std::sync::Once;

use git2::transport::{Service, SmartSubtransport, SmartSubtransportStream, Transport};
use reqwest::{Client, Response};
use tokio::runtime::Handle;

use super::RemoteError;

pub const ADDRESS: &str = "policy-manager://forge";

/// A repository on a server, and the means to reach it.
#[derive(Clone)]
pub struct Endpoint {
    pub url: String,
    pub token: String,
    pub client: Client,
    pub runtime: Handle,
}

thread_local! {
    /// libgit2 makes its transport on the calling thread, and has no way to pass anything to it.
    static CURRENT: RefCell<Option<Endpoint>> = const { RefCell::new(None) };
    /// Why the latest request failed, of which libgit2 passes on only the words.
    static FAILURE: RefCell<Option<RemoteError>> = const { RefCell::new(None) };
}

/// Runs `work`, during which [`ADDRESS`] leads to `endpoint`.
pub fn through<T>(endpoint: &Endpoint, work: impl FnOnce() -> Result<T, RemoteError>) -> Result<T, RemoteError> {
    static REGISTERED: Once = Once::new();
    REGISTERED.call_once(|| {
        let factory = |remote: &git2::Remote<'_>| {
            let endpoint = CURRENT.with_borrow(Clone::clone).ok_or_else(|| git2::Error::from_str("no forge is set"))?;
            Transport::smart(remote, true, endpoint)
        };
        // SAFETY: this must not run while a transport is being made, and every transport is made after this `Once`.
        let _ = unsafe { git2::transport::register("policy-manager", factory) };
    });
    CURRENT.set(Some(endpoint.clone()));
    let result = work();
    CURRENT.set(None);
    let failure = FAILURE.take();
    result.map_err(|error| failure.unwrap_or(error))
}

impl SmartSubtransport for Endpoint {
    fn action(&self, _: &str, service: Service) -> Result<Box<dyn SmartSubtransportStream>, git2::Error> {
        let (request, response, chunk) = Default::default();
        Ok(Box::new(Exchange { endpoint: self.clone(), service, request, response, chunk }))
    }

    fn close(&self) -> Result<(), git2::Error> {
        Ok(())
    }
}

/// One request. It is gathered until libgit2 starts to read, and the response is streamed.
struct Exchange {
    endpoint: Endpoint,
    service: Service,
    request: Vec<u8>,
    response: Option<Response>,
    chunk: Cursor<Vec<u8>>,
}

impl Exchange {
    async fn next_chunk(&mut self) -> Result<Option<Vec<u8>>, RemoteError> {
        let response = match self.response.take() {
            Some(response) => response,
            None => self.send().await?,
        };
        Ok(self.response.insert(response).chunk().await?.map(Vec::from))
    }

    async fn send(&mut self) -> Result<Response, RemoteError> {
        let Endpoint { url, token, client, .. } = &self.endpoint;
        let is_fetch = matches!(self.service, Service::UploadPackLs | Service::UploadPack);
        let name = if is_fetch { "git-upload-pack" } else { "git-receive-pack" };
        let request = match self.service {
            Service::UploadPackLs | Service::ReceivePackLs => client.get(format!("{url}/info/refs?service={name}")),
            _ => client
                .post(format!("{url}/{name}"))
                .header("content-type", format!("application/x-{name}-request"))
                .body(std::mem::take(&mut self.request)),
        };
        let request = request.header("user-agent", "git/2.0 (policy-manager)");
        let response = request.basic_auth("x-access-token", Some(token)).send().await?;
        // A 403 is a matter of permission, unless it says when to come back.
        match (response.status().as_u16(), response.headers().contains_key("retry-after")) {
            (200..300, _) => Ok(response),
            (status, true) => Err(RemoteError::Unreachable(format!("HTTP {status}, to be tried again later"))),
            (status @ (401 | 403 | 404), _) => Err(RemoteError::Denied(status)),
            (status, _) => Err(RemoteError::Unreachable(format!("HTTP {status}"))),
        }
    }
}

impl From<reqwest::Error> for RemoteError {
    fn from(error: reqwest::Error) -> Self {
        // reqwest does not pass on the type of a TLS error, so only its words tell.
        let cause = anyhow::Error::new(error).root_cause().to_string();
        let is_tls = cause.contains("corrupt message") || cause.contains("certificate");
        if is_tls { Self::Untrusted(cause) } else { Self::Unreachable(cause) }
    }
}

impl Read for Exchange {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.chunk.position() == self.chunk.get_ref().len() as u64 {
            let describe = |error: RemoteError| {
                let words = error.to_string();
                FAILURE.set(Some(error));
                io::Error::other(words)
            };
            match self.endpoint.runtime.clone().block_on(self.next_chunk()).map_err(describe)? {
                Some(chunk) => self.chunk = Cursor::new(chunk),
                None => return Ok(0),
            }
        }
        self.chunk.read(buffer)
    }
}

impl Write for Exchange {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.request.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
