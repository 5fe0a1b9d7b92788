//! What a deployment needs on its first real call: its variables, its proxy and its certificates.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

use crate::support::*;

#[test]
fn compose_and_the_workflow_pass_on_every_variable_that_a_provider_asks_for() {
    let lab = Lab::new("");
    let variable = regex::Regex::new(r"\b[A-Z]+(_[A-Z]+){2,}\b").unwrap();
    let mut wanted = vec!["AWS_REGION".to_owned(), "AWS_SESSION_TOKEN".to_owned()];
    for provider in ["anthropic", "openai", "openrouter", "bedrock"] {
        let model = format!("[model]\nprovider = '{provider}'\nname = 'm'\nbase_url = 'http://127.0.0.1:1'");
        lab.write("policy-manager.toml", model);
        let output = lab.command(&["evolve"]).env_clear().env("PATH", "/usr/bin:/bin").output().unwrap();
        let complaint = Ran::of(output).exits(2).stderr;
        assert!(variable.is_match(&complaint), "{complaint}");
        wanted.extend(variable.find_iter(&complaint).map(|name| name.as_str().to_owned()));
    }
    for name in wanted {
        assert_has(include_str!("../../deploy/compose.yaml"), &[&format!(" {name}:\n")]);
        assert_has(include_str!("../../deploy/github-workflow.yml"), &[&format!(" {name}: ${{{{")]);
    }
}

fn read_head(stream: impl Read) -> String {
    let lines = BufReader::new(stream).lines().map_while(Result::ok);
    lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
}

/// A company's proxy, which opens each tunnel with a certificate of its own, and here answers in the model's place.
fn intercept(mut client: TcpStream, config: Arc<rustls::ServerConfig>) -> std::io::Result<()> {
    let tunnel = read_head(&client).lines().next().unwrap_or_default().to_owned();
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
    let mut inside = rustls::StreamOwned::new(rustls::ServerConnection::new(config).unwrap(), client);
    read_head(&mut inside);
    let body = format!(r#"{{"error": {{"message": "came through {tunnel}"}}}}"#);
    write!(inside, "HTTP/1.1 401 No\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}", body.len())?;
    inside.read_to_end(&mut Vec::new()).map(drop)
}

#[test]
fn a_proxy_is_used_and_its_certificate_is_trusted_only_when_named() {
    let signed = rcgen::generate_simple_self_signed(["model.invalid".to_owned()]).unwrap();
    let key = rustls::pki_types::PrivateKeyDer::try_from(signed.signing_key.serialize_der()).unwrap();
    let config = rustls::ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let config = Arc::new(config.with_single_cert(vec![signed.cert.der().clone()], key).unwrap());
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut lab = Lab::new("");
    lab.environment.push(("HTTPS_PROXY".into(), format!("http://{}", proxy.local_addr().unwrap())));
    std::thread::spawn(move || proxy.incoming().flatten().for_each(|client| drop(intercept(client, config.clone()))));

    lab.write("policy-manager.toml", "[model]\nname = 'm'\nbase_url = 'https://model.invalid/v1'\nretries = 0");
    lab.run(&["doctor"]).exits(1).says(&["certificate", "SSL_CERT_FILE"]);
    let authority = lab.write(lab.outside("authority.pem"), signed.cert.pem());
    lab.environment.push(("SSL_CERT_FILE".into(), authority.display().to_string()));
    lab.run(&["doctor"]).exits(1).says(&["came through CONNECT model.invalid:443"]);
}
