//! A TCP proxy that cuts each connection after a random number of bytes.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::io::{AsyncReadExt, copy};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{JoinHandle, JoinSet};

pub(super) struct Proxy {
    cuts: Arc<AtomicUsize>,
    task: JoinHandle<()>,
}

impl Proxy {
    /// Each connection carries fewer than `most_bytes` in each direction.
    pub(super) fn start(front: TcpListener, back: SocketAddr, most_bytes: u64, seed: u64) -> Self {
        let cuts = Arc::new(AtomicUsize::new(0));
        let counter = cuts.clone();
        let task = tokio::spawn(async move {
            let (mut random, mut relays) = (fastrand::Rng::with_seed(seed), JoinSet::new());
            loop {
                let (caller, _) = front.accept().await.unwrap();
                let allowances = [random.u64(..most_bytes), random.u64(..most_bytes)];
                relays.spawn(relay(
                    caller,
                    back,
                    allowances,
                    random.bool(),
                    counter.clone(),
                ));
            }
        });
        Self { cuts, task }
    }

    pub(super) fn cuts(&self) -> usize {
        self.cuts.load(Ordering::Relaxed)
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn relay(
    mut caller: TcpStream,
    back: SocketAddr,
    [up, down]: [u64; 2],
    resets: bool,
    cuts: Arc<AtomicUsize>,
) -> std::io::Result<()> {
    let mut server = TcpStream::connect(back).await?;
    caller.set_nodelay(true)?;
    server.set_nodelay(true)?;
    if resets {
        caller.set_zero_linger()?;
    }
    let ((requests, mut to_caller), (replies, mut to_server)) = (caller.split(), server.split());
    let (mut requests, mut replies) = (requests.take(up), replies.take(down));
    tokio::select! {
        sent = copy(&mut requests, &mut to_server) => sent?,
        answered = copy(&mut replies, &mut to_caller) => answered?,
    };
    if requests.limit() == 0 || replies.limit() == 0 {
        cuts.fetch_add(1, Ordering::Relaxed);
    }
    Ok(())
}
