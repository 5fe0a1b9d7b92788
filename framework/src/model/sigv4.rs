//! AWS Signature Version 4, for one kind of request: a POST of JSON with no query.
//!
//! The `aws-sigv4` crate would bring much of the AWS SDK's runtime with it.

use aws_lc_rs::{digest, hmac};
use jiff::Timestamp;
use reqwest::Url;

use crate::config::AWS_VARIABLES;
use crate::text::{hex, percent_encode_path};

pub struct Credentials {
    key_id: String,
    secret: String,
    session_token: Option<String>,
}

impl Credentials {
    pub fn from_environment() -> Option<Self> {
        let [key_id, secret, session_token] = AWS_VARIABLES.map(super::headers::secret_in);
        Some(Self { key_id: key_id?, secret: secret?, session_token })
    }

    /// The headers that the request must carry.
    pub fn sign(&self, url: &Url, region: &str, body: &[u8], time: Timestamp) -> Vec<(&'static str, String)> {
        let hash = |bytes: &[u8]| hex(digest::digest(&digest::SHA256, bytes).as_ref());
        let stamp = time.strftime("%Y%m%dT%H%M%SZ").to_string();
        let mut headers = vec![
            ("content-type", "application/json".to_owned()),
            ("host", url.authority().to_owned()),
            ("x-amz-date", stamp.clone()),
        ];
        headers.extend(self.session_token.clone().map(|token| ("x-amz-security-token", token)));
        let names = headers.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(";");
        let lines: String = headers.iter().map(|(name, value)| format!("{name}:{value}\n")).collect();
        // The path is already encoded once, and is signed encoded twice.
        let path = percent_encode_path(url.path());
        let request = format!("POST\n{path}\n\n{lines}\n{names}\n{}", hash(body));

        let scope = [&stamp[..8], region, "bedrock", "aws4_request"];
        let statement = format!("AWS4-HMAC-SHA256\n{stamp}\n{}\n{}", scope.join("/"), hash(request.as_bytes()));
        let chain = |key: Vec<u8>, part: &str| {
            hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), part.as_bytes()).as_ref().to_vec()
        };
        let key = scope.into_iter().fold(format!("AWS4{}", self.secret).into_bytes(), chain);
        let (credential, signature) = (format!("{}/{}", self.key_id, scope.join("/")), hex(&chain(key, &statement)));
        let proof = format!("AWS4-HMAC-SHA256 Credential={credential}, SignedHeaders={names}, Signature={signature}");
        headers.push(("authorization", proof));
        headers
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_signs_as_botocore_does() {
        let credentials =
            Credentials { key_id: "id".into(), secret: "secret".into(), session_token: Some("token".into()) };
        let url =
            "https://bedrock-runtime.eu-west-1.amazonaws.com/model/arn%3Aaws%2Fm-v1%3A0/converse".parse().unwrap();
        let headers = credentials.sign(&url, "eu-west-1", b"{}", "2026-12-25T10:20:30Z".parse().unwrap());
        let expected = "AWS4-HMAC-SHA256 Credential=id/20261225/eu-west-1/bedrock/aws4_request, \
                        SignedHeaders=content-type;host;x-amz-date;x-amz-security-token, \
                        Signature=d517f8d602ea4d475ba4e15166fe5cb8aa1d88ef1765e8ca58556d21c0833315";
        assert_eq!(headers.last().unwrap().1, expected);
    }
}
