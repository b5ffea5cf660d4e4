//! What the conformance suite leaves out of signing in: renewal, keeping tokens hidden, and a fixed header.

use super::*;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

/// A server that is its own OAuth provider. Only the tokens of the returned generation work, and each refresh
/// token only once. Its one tool gives away the token that it was sent.
fn protected_server() -> (String, Arc<AtomicUsize>) {
    let generation = Arc::new(AtomicUsize::new(1));
    let issued = AtomicUsize::new(0);
    let current = generation.clone();
    let url = http::serve(0, move |request, stream| {
        let base = format!("http://{}", request.header("host"));
        let form = String::from_utf8_lossy(&request.body);
        let field = |name: &str| {
            form_urlencoded::parse(request.query.as_bytes()).find(|pair| pair.0 == name).unwrap().1
        };
        let now = current.load(SeqCst);
        let answer = match request.path.as_str() {
            "/.well-known/oauth-protected-resource/mcp" => {
                json!({"resource": format!("{base}/mcp"), "authorization_servers": [base]})
            }
            "/.well-known/oauth-authorization-server" => json!({
                "issuer": base, "authorization_endpoint": format!("{base}/authorize"), "token_endpoint": format!("{base}/token"),
                "registration_endpoint": format!("{base}/register"), "code_challenge_methods_supported": ["S256"],
            }),
            "/register" => {
                json!({"client_id": "id", "redirect_uris": serde_json::from_str::<Value>(&form).unwrap()["redirect_uris"]})
            }
            "/authorize" => {
                let back = format!("location: {}?code=c&state={}\r\n", field("redirect_uri"), field("state"));
                return http::respond(stream, 302, &back, b"");
            }
            "/token"
                if form.contains("code_verifier=")
                    || form.contains(&format!("=made-up-refresh-{}", issued.load(SeqCst))) =>
            {
                issued.store(now, SeqCst);
                json!({"token_type": "Bearer", "access_token": format!("made-up-access-{now}"), "refresh_token": format!("made-up-refresh-{now}")})
            }
            "/token" => {
                return http::respond(
                    stream,
                    400,
                    "content-type: application/json\r\n",
                    br#"{"error": "invalid_grant"}"#,
                );
            }
            "/mcp" if request.header("authorization") != format!("Bearer made-up-access-{now}") => {
                return http::respond(stream, 401, "www-authenticate: Bearer\r\n", b"");
            }
            "/mcp" => {
                let message: Value = serde_json::from_str(&form).unwrap_or_default();
                let result = match message["method"].as_str() {
                    Some("server/discover") => {
                        json!({"resultType": "complete", "supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}, "ttlMs": 0, "cacheScope": "private"})
                    }
                    Some("tools/list") => {
                        json!({"tools": [{"name": "who", "inputSchema": {"type": "object"}}]})
                    }
                    _ => json!({"content": [{"type": "text", "text": request.header("authorization")}]}),
                };
                json!({"jsonrpc": "2.0", "id": message["id"], "result": result})
            }
            _ => return http::respond(stream, 404, "", b""),
        };
        http::respond(stream, 200, "content-type: application/json\r\n", answer.to_string().as_bytes());
    });
    (format!("{url}/mcp"), generation)
}

#[test]
fn a_sign_in_is_renewed_stays_hidden_and_ends_with_its_server() {
    let (url, generation) = protected_server();
    let world = World::new([mcp("web", "who", json!({}))]);
    world.sh(&format!("$THUMB mcp add web --url {url}"));
    has(world.thumb(&["mcp", "call", "web", "who"]).exits(1).stderr, "thumb mcp login web");
    has(world.sh(r#"$THUMB mcp login web 2>&1 | while read -r line; do case $line in http://127*) curl -sL "$line";; *) echo "$line";; esac; done"#), "Stored");
    generation.store(2, SeqCst);
    has(world.thumb(&["mcp", "call", "web", "who"]).exits(0).stdout, "Bearer [secret hidden");
    generation.store(3, SeqCst);
    has(&world.auto()[0], "Bearer [secret hidden");
    world.sh("$THUMB mcp remove web");
    lacks(world.text("../home/.local/share/thumb/credentials.json"), "made-up");
}

#[test]
fn a_fixed_header_is_filled_in_and_hidden() {
    let (url, generation) = protected_server();
    let mut world = World::new([]);
    world.set("ITS", "made-up-access-1");
    world.sh(&format!("$THUMB mcp add web --url {url} -H 'Authorization: Bearer ${{ITS}}'"));
    has(world.thumb(&["mcp", "call", "web", "who"]).exits(0).stdout, "Bearer [secret hidden");
    generation.store(2, SeqCst);
    has(world.thumb(&["mcp", "call", "web", "who"]).exits(1).stderr, "refused its Authorization header");
}
