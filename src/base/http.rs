//! The HTTP client, with TLS roots that work in Termux.

use crate::base::dirs::{absolute_var, var};
use crate::base::error::{Error, Result};
use reqwest::redirect::Policy;
use reqwest::{Client, ClientBuilder, Response, Url};
use rustls::pki_types::{CertificateDer, pem::PemObject};
use std::sync::Arc;
use std::time::Duration;

const CONNECT_DEADLINE: Duration = Duration::from_secs(20);

/// A client for `url`. It follows no redirect, since reqwest would hand `x-api-key` to the new host.
pub(crate) fn client(url: &Url) -> Result<Client> {
    build(url, Client::builder().redirect(Policy::none()))
}

/// For requests that must never be sent twice. Each gets a new connection, since a server may close a kept one just
/// as it is used. It follows a few redirects, if they repeat the request at the same origin: from /mcp to /mcp/.
pub(crate) fn client_for_calls(url: &Url) -> Result<Client> {
    let origin = url.origin();
    let policy = Policy::custom(move |attempt| {
        let is_repeat = matches!(attempt.status().as_u16(), 307 | 308) && attempt.url().origin() == origin;
        if is_repeat && attempt.previous().len() <= 3 { attempt.follow() } else { attempt.stop() }
    });
    build(url, Client::builder().redirect(policy).pool_max_idle_per_host(0))
}

fn build(url: &Url, builder: ClientBuilder) -> Result<Client> {
    // ring has no post-quantum exchange, but unlike aws-lc it builds on a phone without cmake.
    #[allow(deprecated)]
    let crypto = Arc::new(rustls::crypto::ring::default_provider());
    let roots = if url.scheme() == "https" { roots()? } else { rustls::RootCertStore::empty() };
    let tls = rustls::ClientConfig::builder_with_provider(crypto)
        .with_safe_default_protocol_versions()
        .map_err(|error| Error::cannot("set up TLS", error))?
        .with_root_certificates(roots)
        .with_no_client_auth();
    let builder = builder
        .tls_backend_preconfigured(tls)
        .connect_timeout(CONNECT_DEADLINE)
        .user_agent(concat!("thumb/", env!("CARGO_PKG_VERSION")));
    let builder = if is_loopback(url) { builder.no_proxy() } else { builder };
    builder.build().map_err(|error| Error::cannot("set up HTTP", error))
}

/// Mozilla's roots are built in, because the platform verifier needs a JVM on Android.
fn roots() -> Result<rustls::RootCertStore> {
    let mut roots = rustls::RootCertStore { roots: webpki_roots::TLS_SERVER_ROOTS.to_vec() };
    let termux =
        absolute_var("PREFIX").map(|prefix| prefix.join("etc/tls/cert.pem")).filter(|path| path.exists());
    if let Some(path) = var("SSL_CERT_FILE").map(Into::into).or(termux) {
        let certificates = CertificateDer::pem_file_iter(&path).map_err(|error| {
            Error::usage(format!("Cannot read the certificates in {}: {error}.", path.display()))
                .hint("Point SSL_CERT_FILE at a PEM file, or unset it to use the built-in roots.")
                .caused_by(error)
        })?;
        roots.add_parsable_certificates(certificates.flatten());
    }
    Ok(roots)
}

/// Parses an address that a user gave; `source` says where.
pub(crate) fn parse_url(address: &str, source: &str) -> Result<Url> {
    let invalid =
        || Error::usage(format!("{source} is not a web address.")).hint("Start it with https:// or http://.");
    let url = Url::parse(address.trim()).map_err(|error| invalid().caused_by(error))?;
    if !matches!(url.scheme(), "http" | "https") {
        return Err(invalid());
    }
    if url.password().is_some() || !url.username().is_empty() {
        return Err(Error::usage(format!("{source} holds a user name or password."))
            .hint("Take it out, and store the key with `thumb login`."));
    }
    Ok(url)
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse::<std::net::IpAddr>().is_ok_and(|address| address.is_loopback())
}

/// Loopback, or another spelling that reaches this device.
pub(crate) fn is_local(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']).trim_end_matches('.');
    let address = host.parse::<std::net::IpAddr>().map(|address| address.to_canonical());
    host.rsplit('.').next() == Some("localhost")
        || address.is_ok_and(|it| it.is_loopback() || it.is_unspecified())
}

/// The host, with its port unless that is the default.
pub(crate) fn authority(url: &Url) -> String {
    let host = url.host_str().unwrap_or_default();
    url.port().map_or_else(|| host.to_owned(), |port| format!("{host}:{port}"))
}

/// As much of the body as arrives within `deadline`, up to about `limit` bytes.
pub(crate) async fn read_body(mut response: Response, limit: usize, deadline: Duration) -> Vec<u8> {
    read_bounded(&mut response, limit, deadline).await.0
}

/// Like `read_body`, and whether that was all of it.
pub(crate) async fn read_bounded(
    response: &mut Response,
    limit: usize,
    deadline: Duration,
) -> (Vec<u8>, bool) {
    let mut body = Vec::new();
    let read = async {
        while body.len() < limit {
            match response.chunk().await {
                Ok(Some(chunk)) => body.extend_from_slice(&chunk),
                end => return end.is_ok(),
            }
        }
        false
    };
    let is_whole = tokio::time::timeout(deadline, read).await.unwrap_or(false);
    (body, is_whole)
}

/// Why a request got no answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unreachable {
    Dns,
    Certificate,
    Refused,
    Other,
}

pub(crate) fn diagnose(error: reqwest::Error, url: &Url) -> (Unreachable, Error) {
    let host = authority(url);
    let chain: Vec<&dyn std::error::Error> =
        std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source()).collect();
    let mentions = |word: &str| chain.iter().skip(1).any(|error| error.to_string().contains(word));
    let cause = chain.last().map(ToString::to_string).unwrap_or_default();
    // hyper keeps its error types private, so their words are all there is to match.
    let (kind, message, hint) = if mentions("dns error") {
        let hint = "Check the connection. In proot, /etc/resolv.conf needs a nameserver line.";
        (Unreachable::Dns, format!("DNS cannot find {host}."), hint)
    } else if mentions("certificate") {
        let hint = "Check the clock and any Wi-Fi login page. For a private CA, set SSL_CERT_FILE.";
        (Unreachable::Certificate, format!("The certificate of {host} is not trusted ({cause})."), hint)
    } else if mentions("refused") {
        (Unreachable::Refused, format!("{host} refused the connection."), "Check that the server is running.")
    } else {
        (Unreachable::Other, format!("The connection to {host} failed: {cause}."), "Check the network.")
    };
    // A URL's path or query may hold a token.
    (kind, Error::failed(message).hint(hint).caused_by(error.without_url()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::error::Error as _;
    use std::io::{BufRead, BufReader, Write};

    #[test]
    fn a_call_is_not_lost_on_a_connection_that_the_server_is_closing() {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let url: Url = format!("http://{}/mcp", listener.local_addr().unwrap()).parse().unwrap();
        std::thread::spawn(move || {
            for stream in listener.incoming().take(2).flatten() {
                let mut lines = BufReader::new(&stream).lines().map_while(Result::ok);
                lines.find(String::is_empty);
                (&stream).write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 0\r\n\r\n").unwrap();
                // It hangs up once a second request has begun.
                lines.next();
            }
        });
        crate::base::runtime::new().unwrap().block_on(async {
            let client = client_for_calls(&url).unwrap();
            for _ in 0..2 {
                assert_eq!(client.post(url.clone()).send().await.unwrap().status(), 200);
                tokio::task::yield_now().await;
            }
        });
    }

    #[test]
    fn a_failed_request_keeps_its_source_but_not_its_url() {
        let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let url: Url = format!("http://{closed}/?key=s3cret").parse().unwrap();
        let request = async { client(&url).unwrap().get(url.clone()).send().await };
        let failed = crate::base::runtime::new().unwrap().block_on(request).unwrap_err();
        assert!(format!("{failed:?}").contains("s3cret"));
        let (_, error) = diagnose(failed, &url);
        let source = error.source().unwrap();
        assert!(source.is::<reqwest::Error>());
        assert!(!format!("{error:?} {source}").contains("s3cret"));
    }
}
