//! Who may use the API.

use std::net::{IpAddr, SocketAddr};

use anyhow::{Result, ensure};
use aws_lc_rs::{constant_time, hmac};
use axum::http::{HeaderMap, Method, StatusCode};
use base64::prelude::{BASE64_STANDARD, Engine};

use crate::config::ServerConfig;
use crate::domain::usage;
use crate::model::secret_in;

const HOW_TO_LOG_IN: &str = "send the server's token as `Authorization: Bearer TOKEN`, or in a browser as the password";

pub struct Access {
    token: Option<String>,
    webhook_secret: Option<String>,
}

type Refusal = (StatusCode, &'static str);

impl Access {
    pub fn new(config: &ServerConfig, address: SocketAddr) -> Result<Self> {
        let token = secret_in(&config.token_env);
        let advice = format!(
            "{address} can be reached from other machines, so it needs a token; export a long random one as {}",
            config.token_env
        );
        ensure!(token.is_some() || address.ip().is_loopback(), usage(advice));
        Ok(Self { token, webhook_secret: secret_in(&config.webhook_secret_env) })
    }

    pub fn check(&self, method: &Method, headers: &HeaderMap) -> Result<(), Refusal> {
        let header = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or("?"));
        let host = header("host").unwrap_or_default();
        // A page on another site can make the browser send a request, and the browser says so in these.
        let is_foreign = header("origin")
            .is_some_and(|origin| origin.split_once("://").is_none_or(|(_, site)| site != host))
            || header("sec-fetch-site").is_some_and(|site| site != "same-origin" && site != "none");
        // Following a link here is harmless: it only reads, and the page that had the link sees nothing.
        let is_visit =
            method == Method::GET && header("sec-fetch-dest") == Some("document") && header("origin").is_none();
        if is_foreign && !is_visit {
            return Err((StatusCode::FORBIDDEN, "requests from other web pages are refused"));
        }
        let given = header("authorization").and_then(token_in).unwrap_or_default();
        match &self.token {
            Some(token) if constant_time::verify_slices_are_equal(token.as_bytes(), given.as_bytes()).is_ok() => Ok(()),
            Some(_) => Err((StatusCode::UNAUTHORIZED, HOW_TO_LOG_IN)),
            // A page can point its own name at 127.0.0.1, and then only the Host header gives it away.
            None if is_local(host) => Ok(()),
            None => Err((StatusCode::FORBIDDEN, "without a token, the server answers only to localhost")),
        }
    }

    /// A forge cannot send the token, so its signature stands in.
    pub fn check_webhook(&self, headers: &HeaderMap, body: &[u8]) -> Result<(), Refusal> {
        let secret = self.webhook_secret.as_ref().ok_or((StatusCode::UNAUTHORIZED, "no webhook secret is set"))?;
        let signature = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()), body);
        let expected = format!("sha256={}", crate::text::hex(signature.as_ref()));
        let given = headers.get("x-hub-signature-256").map_or(&[][..], |value| value.as_bytes());
        constant_time::verify_slices_are_equal(expected.as_bytes(), given)
            .map_err(|_| (StatusCode::UNAUTHORIZED, "the signature is wrong"))
    }
}

/// A browser can send it only as the password of a login, whose user name means nothing.
fn token_in(authorization: &str) -> Option<String> {
    match authorization.split_once(' ')? {
        ("Bearer", token) => Some(token.to_owned()),
        ("Basic", login) => {
            Some(String::from_utf8(BASE64_STANDARD.decode(login).ok()?).ok()?.split_once(':')?.1.to_owned())
        }
        _ => None,
    }
}

fn is_local(host: &str) -> bool {
    let name = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(name, _)| name);
    name.eq_ignore_ascii_case("localhost")
        || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}
