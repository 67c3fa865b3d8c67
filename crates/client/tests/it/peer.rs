//! An HTTP server that writes whatever bytes a test tells it to.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::watch;

#[derive(Clone)]
pub(crate) struct Peer {
    pub(crate) url: String,
    seen: Arc<Mutex<Vec<Seen>>>,
    /// How many connections have been opened, and how many closed.
    connections: watch::Sender<(usize, usize)>,
}

/// A request, with its number among the peer's requests.
#[derive(Clone, Debug)]
pub(crate) struct Seen {
    pub(crate) number: usize,
    pub(crate) method: String,
    pub(crate) target: String,
    pub(crate) headers: HashMap<String, String>,
    pub(crate) body: Value,
}

#[derive(Clone, Default)]
pub(crate) struct Reply {
    pieces: Vec<(Duration, Vec<u8>)>,
    closes: bool,
}

/// A loopback port that refuses connections until a peer is started on it.
pub(crate) struct ClosedPort {
    pub(crate) url: String,
    socket: TcpSocket,
}

impl Peer {
    pub(crate) fn start(answer: impl Fn(&Seen) -> Reply + Send + Sync + 'static) -> Self {
        ClosedPort::new().open(answer)
    }

    /// Gives these replies in turn, and the last one from then on.
    pub(crate) fn scripted(replies: impl Into<Vec<Reply>>) -> Self {
        let replies = replies.into();
        Self::start(move |seen| replies[seen.number.min(replies.len() - 1)].clone())
    }

    pub(crate) fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }

    pub(crate) fn targets(&self) -> Vec<String> {
        self.seen().into_iter().map(|seen| seen.target).collect()
    }

    pub(crate) fn opened(&self) -> usize {
        self.connections.borrow().0
    }

    pub(crate) async fn closed(&self, count: usize) {
        let mut connections = self.connections.subscribe();
        let closing = connections.wait_for(|(_, closed)| *closed >= count);
        let outcome = tokio::time::timeout(Duration::from_secs(10), closing).await;
        assert!(outcome.is_ok(), "the connection is still open");
    }

    async fn listen(
        self,
        listener: TcpListener,
        answer: Arc<dyn Fn(&Seen) -> Reply + Send + Sync>,
    ) {
        while let Ok((socket, _)) = listener.accept().await {
            let (peer, answer) = (self.clone(), answer.clone());
            peer.connections.send_modify(|(opened, _)| *opened += 1);
            tokio::spawn(async move {
                let _gone = peer.converse(socket, &*answer).await;
                peer.connections.send_modify(|(_, closed)| *closed += 1);
            });
        }
    }

    async fn converse(
        &self,
        socket: TcpStream,
        answer: &(dyn Fn(&Seen) -> Reply + Send + Sync),
    ) -> io::Result<()> {
        socket.set_nodelay(true)?;
        let mut socket = BufReader::new(socket);
        loop {
            let mut seen = read_request(&mut socket).await?;
            seen.number = self.seen.lock().unwrap().len();
            self.seen.lock().unwrap().push(seen.clone());
            let reply = answer(&seen);
            for (delay, piece) in reply.pieces {
                if !delay.is_zero() {
                    tokio::time::sleep(delay).await;
                }
                socket.write_all(&piece).await?;
            }
            if reply.closes {
                return Ok(());
            }
        }
    }
}

impl ClosedPort {
    pub(crate) fn new() -> Self {
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
        let url = format!("http://{}", socket.local_addr().unwrap());
        Self { url, socket }
    }

    pub(crate) fn open(self, answer: impl Fn(&Seen) -> Reply + Send + Sync + 'static) -> Peer {
        let peer = Peer {
            url: self.url,
            seen: Arc::default(),
            connections: watch::Sender::default(),
        };
        let listener = self.socket.listen(64).unwrap();
        tokio::spawn(peer.clone().listen(listener, Arc::new(answer)));
        peer
    }
}

impl Seen {
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }
}

impl Reply {
    /// Says nothing, and leaves the connection open.
    pub(crate) fn silence() -> Self {
        Self::default()
    }

    pub(crate) fn raw(bytes: impl Into<Vec<u8>>) -> Self {
        Self::default().then(Duration::ZERO, bytes)
    }

    /// A whole reply. Each of `headers` ends with CRLF.
    pub(crate) fn http(status: u16, headers: &str, body: impl ToString) -> Self {
        let body = body.to_string();
        let length = body.len();
        Self::raw(format!(
            "HTTP/1.1 {status} X\r\n{headers}content-length: {length}\r\n\r\n{body}"
        ))
    }

    pub(crate) fn json(status: u16, body: impl ToString) -> Self {
        Self::http(status, "content-type: application/json\r\n", body)
    }

    /// The head of an event stream, which stays open unless it is [ended](Self::end) or cut.
    pub(crate) fn stream() -> Self {
        let headers =
            "content-type: text/event-stream; charset=utf-8\r\ntransfer-encoding: chunked";
        Self::raw(format!("HTTP/1.1 200 OK\r\n{headers}\r\n\r\n"))
    }

    pub(crate) fn chunk(self, data: impl AsRef<[u8]>) -> Self {
        self.chunk_after(Duration::ZERO, data)
    }

    pub(crate) fn chunk_after(self, delay: Duration, data: impl AsRef<[u8]>) -> Self {
        let data = data.as_ref();
        let size = format!("{:x}\r\n", data.len());
        self.then(delay, [size.as_bytes(), data, b"\r\n"].concat())
    }

    pub(crate) fn end(self) -> Self {
        self.chunk("")
    }

    pub(crate) fn cut(mut self) -> Self {
        self.closes = true;
        self
    }

    pub(crate) fn after(mut self, delay: Duration) -> Self {
        self.pieces[0].0 = delay;
        self
    }

    fn then(mut self, delay: Duration, bytes: impl Into<Vec<u8>>) -> Self {
        self.pieces.push((delay, bytes.into()));
        self
    }
}

async fn read_request(socket: &mut BufReader<TcpStream>) -> io::Result<Seen> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        if socket.read_line(&mut head).await? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let headers: HashMap<_, _> = (head.lines().filter_map(|line| line.split_once(": ")))
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .collect();
    let mut body = vec![
        0;
        headers
            .get("content-length")
            .map_or(0, |n| n.parse().unwrap())
    ];
    socket.read_exact(&mut body).await?;
    let mut words = head.split(' ').map(str::to_owned);
    Ok(Seen {
        number: 0,
        method: words.next().unwrap(),
        target: words.next().unwrap(),
        headers,
        body: serde_json::from_slice(&body).unwrap_or_default(),
    })
}
