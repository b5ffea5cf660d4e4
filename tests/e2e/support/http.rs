//! A small HTTP/1.1 server on loopback that lets its handler misbehave.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

pub(crate) struct Request {
    pub(super) method: String,
    pub(crate) path: String,
    pub(crate) query: String,
    pub(super) headers: HashMap<String, String>,
    pub(crate) body: Vec<u8>,
}

impl Request {
    pub(crate) fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }
}

/// Returns its address. Port 0 is any.
pub(crate) fn serve(port: u16, handler: impl Fn(Request, &mut TcpStream) + Send + Sync + 'static) -> String {
    let listener = TcpListener::bind(("127.0.0.1", port)).unwrap();
    let (url, handler) = (format!("http://{}", listener.local_addr().unwrap()), Arc::new(handler));
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let handler = handler.clone();
            stream.set_nodelay(true).unwrap();
            std::thread::spawn(move || parse(&stream).map(|request| handler(request, &mut stream)));
        }
    });
    url
}

fn parse(stream: &TcpStream) -> Option<Request> {
    let mut reader = BufReader::new(stream);
    let line = |reader: &mut BufReader<_>| Some(reader.lines().next()?.ok()?.trim().to_owned());
    let first = line(&mut reader)?;
    let (method, target) = (first.split(' ').next()?, first.split(' ').nth(1)?);
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let mut headers = HashMap::new();
    while let Some((name, value)) = line(&mut reader)?.split_once(':') {
        headers.insert(name.to_lowercase(), value.trim().to_owned());
    }
    let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body).ok()?;
    Some(Request { method: method.into(), path: path.into(), query: query.into(), headers, body })
}

/// `headers` are whole lines, each ending in CRLF.
pub(crate) fn respond(stream: &mut TcpStream, status: u16, headers: &str, body: &[u8]) {
    let head = format!(
        "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {}\r\n{headers}\r\n",
        body.len()
    );
    let _ = stream.write_all(&[head.as_bytes(), body].concat());
}
