//! Joining the DevTools client, which speaks WebSocket, to Chromium's pipes.
//!
//! Chromium's own port would be open to every app on the phone, and DevTools can read files. This one
//! takes a single connection, only at an address that nobody can guess, and then closes.

use crate::base::error::{Error, Result};
use crate::base::secrets;
use async_tungstenite::WebSocketStream;
use async_tungstenite::tokio::{TokioAdapter, accept_hdr_async};
use async_tungstenite::tungstenite::Message;
use async_tungstenite::tungstenite::handshake::server::{ErrorResponse, Request, Response};
use futures_util::StreamExt;
use std::time::Duration;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

const MAX_MESSAGE_BYTES: u64 = 64 << 20;
const HANDSHAKE: Duration = Duration::from_secs(2);
const PATIENCE: Duration = Duration::from_secs(20);

type Socket = WebSocketStream<TokioAdapter<TcpStream>>;

/// Returns the address for the client. The relay ends when either side does.
pub(super) async fn start(
    commands: impl AsyncWrite + Unpin + Send + 'static,
    answers: impl AsyncRead + Unpin + Send + 'static,
) -> Result<String> {
    let failed = |error| Error::failed(format!("Cannot open a port on loopback for the browser: {error}."));
    let listener = TcpListener::bind("127.0.0.1:0").await.map_err(failed)?;
    let path = format!("/{}", secrets::token()?);
    let address = format!("ws://{}{path}", listener.local_addr().map_err(failed)?);
    tokio::spawn(async move {
        if let Ok(Some(socket)) = tokio::time::timeout(PATIENCE, admit(listener, &path)).await {
            relay(socket, commands, answers).await;
        }
    });
    Ok(address)
}

async fn admit(listener: TcpListener, path: &str) -> Option<Socket> {
    // The error's type is the library's.
    #[allow(clippy::result_large_err)]
    let check = |request: &Request, response: Response| {
        if request.uri().path() == path { Ok(response) } else { Err(ErrorResponse::new(None)) }
    };
    loop {
        let (stream, _) = listener.accept().await.ok()?;
        stream.set_nodelay(true).ok()?;
        if let Ok(Ok(socket)) = tokio::time::timeout(HANDSHAKE, accept_hdr_async(stream, check)).await {
            return Some(socket);
        }
    }
}

/// On the pipes, each message ends with a NUL.
async fn relay(
    socket: Socket,
    mut commands: impl AsyncWrite + Unpin,
    answers: impl AsyncRead + Unpin,
) -> Option<()> {
    let ((mut to_client, mut from_client), mut answers) = (socket.split(), BufReader::new(answers));
    let down = async {
        loop {
            if let Message::Text(command) = from_client.next().await?.ok()? {
                commands.write_all(&[command.as_bytes(), b"\0"].concat()).await.ok()?;
            }
        }
    };
    let up = async {
        loop {
            let mut answer = Vec::new();
            (&mut answers).take(MAX_MESSAGE_BYTES).read_until(0, &mut answer).await.ok()?;
            answer.pop_if(|last| *last == 0)?;
            to_client.send(Message::text(String::from_utf8_lossy(&answer).into_owned())).await.ok()?;
        }
    };
    tokio::select! {
        ended = down => ended,
        ended = up => ended,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use async_tungstenite::tokio::connect_async;

    #[tokio::test]
    async fn only_the_secret_address_gets_in_and_only_once() {
        let (echo_in, echo_out) = tokio::io::duplex(64);
        let address = start(echo_in, echo_out).await.unwrap();
        assert!(connect_async(format!("{}/json", address.rsplit_once('/').unwrap().0)).await.is_err());
        let (mut client, _) = connect_async(&address).await.unwrap();
        let long = Message::text("é".repeat(500));
        client.send(long.clone()).await.unwrap();
        assert_eq!(client.next().await.unwrap().unwrap(), long);
        assert!(connect_async(&address).await.is_err());
    }
}
