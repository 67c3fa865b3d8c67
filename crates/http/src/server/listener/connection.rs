//! One connection, from its handshake to its end.

use std::convert::Infallible;
use std::future::poll_fn;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use a2akit_core::{BoxError, ClientCertificates, Error, ErrorKind};
use http::header::{CONNECTION, STRICT_TRANSPORT_SECURITY};
use http::{HeaderValue, Version};
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto::Builder;
use tokio::net::TcpStream;
use tokio::sync::watch;

use super::activity::{Activity, Verdict, Watchdog};
use super::unread::Unread;
use super::wire::{Socket, Wire};
use super::{ConnectionLimits, Listener};
use crate::cohort;
use crate::gate::Gate;
use crate::server::{Reply, refusal};

/// The largest request head, and the most that hyper reads or queues at a time. A large file then
/// passes through memory that stays in the processor's cache.
const BUFFER_BYTES: usize = 128 << 10;

/// A caller that is only to be refused gets this long to ask.
const REFUSAL_TIME: Duration = Duration::from_secs(2);

const HSTS: HeaderValue = HeaderValue::from_static("max-age=31536000");

/// What all the connections of a listener share.
pub(super) struct Acceptor<A> {
    answer: A,
    http: Builder<TokioExecutor>,
    limits: ConnectionLimits,
    unread: Unread,
    /// Its sender is dropped when the listener stops.
    stopped: watch::Receiver<()>,
    #[cfg(feature = "tls")]
    tls: Option<super::Tls>,
}

impl<A, F> Acceptor<A>
where
    A: Fn(http::Request<Incoming>, SocketAddr) -> F + Send + Sync + 'static,
    F: Future<Output = Reply> + Send + 'static,
{
    pub(super) fn new(listener: &Listener, answer: A, stopped: watch::Receiver<()>) -> Self {
        let mut http = Builder::new(TokioExecutor::new());
        http.http1().max_buf_size(BUFFER_BYTES);
        #[cfg(feature = "http2")]
        http.http2()
            .timer(hyper_util::rt::TokioTimer::new())
            // gRPC streams have no keep-alive comments, so only a ping finds a peer that is gone.
            .keep_alive_interval(Duration::from_secs(60))
            // A gRPC client keeps all its calls on one connection, and queues those past this.
            .max_concurrent_streams(8192)
            .max_header_list_size(BUFFER_BYTES as u32);
        Self {
            answer,
            http: if listener.http2 {
                http
            } else {
                http.http1_only()
            },
            limits: listener.limits,
            unread: Unread::new(listener.limits.max_unread_bytes),
            stopped,
            #[cfg(feature = "tls")]
            tls: listener.tls.clone(),
        }
    }

    pub(super) async fn run(self: Arc<Self>, stream: TcpStream, peer: SocketAddr, refuse: bool) {
        // Without this, a short stream waits 40 ms for an acknowledgement.
        if let Err(cause) = stream.set_nodelay(true) {
            tracing::debug!(%cause, "cannot set TCP_NODELAY");
        }
        let mut limits = self.limits;
        if refuse {
            (limits.header_timeout, limits.idle_timeout) = (REFUSAL_TIME, REFUSAL_TIME);
        }
        #[cfg(feature = "tls")]
        let (socket, certificates) = match &self.tls {
            Some(tls) => match Box::pin(tls.accept(stream, limits.header_timeout)).await {
                Ok(secured) => secured,
                Err(cause) => return tracing::debug!(%cause, %peer, "a TLS handshake failed"),
            },
            None => (Box::new(stream) as Socket, None),
        };
        #[cfg(not(feature = "tls"))]
        let (socket, certificates) = (Box::new(stream) as Socket, None);
        self.drive(socket, peer, certificates, limits, refuse).await;
    }

    async fn drive(
        &self,
        socket: Socket,
        peer: SocketAddr,
        certificates: Option<ClientCertificates>,
        limits: ConnectionLimits,
        refuse: bool,
    ) {
        let activity = Arc::new(Activity::new(self.unread.clone()));
        let service = service_fn(|mut request: http::Request<Incoming>| {
            let version = request.version();
            let exchange = activity.begin(version);
            if let Some(certificates) = &certificates {
                request.extensions_mut().insert(certificates.clone());
            }
            #[cfg(feature = "tls")]
            let hsts = (self.tls.as_ref()).is_some_and(|tls| tls.sends_hsts(&request));
            #[cfg(not(feature = "tls"))]
            let hsts = false;
            let answer = (!refuse).then(|| (self.answer)(request, peer));
            async move {
                // Reading HTTP/2 is a stage of its own, which Tokio would follow with this task.
                if version == Version::HTTP_2 && cohort::is_crowded() {
                    cohort::give_way().await;
                }
                let mut reply = match answer {
                    Some(answer) => answer.await,
                    None => too_many_connections(version),
                };
                if hsts {
                    (reply.headers_mut().entry(STRICT_TRANSPORT_SECURITY)).or_insert(HSTS);
                }
                Ok::<_, Infallible>(exchange.track(reply))
            }
        });
        let wire = Wire::new(socket, activity.clone());
        let mut connection = pin!(
            self.http
                .serve_connection(TokioIo::new(wire.clone()), service)
        );
        let mut watchdog = Watchdog::new(limits);
        let mut stopped = self.stopped.clone();
        let mut stopped = pin!(stopped.changed());
        let mut closing = false;
        let advance = |cx: &mut Context<'_>| {
            let verdict = watchdog.poll(&activity, cx);
            if verdict == Poll::Ready(Verdict::Cut) {
                return Poll::Ready(Ok(()));
            }
            // HTTP/2 has no `Connection: close`, and its callers would retry here for ever.
            let is_spent = verdict.is_ready() || (refuse && activity.is_http2());
            if !closing && (is_spent || stopped.as_mut().poll(cx).is_ready()) {
                closing = true;
                activity.forget_refusal();
                connection.as_mut().graceful_shutdown();
            }
            connection.as_mut().poll(cx)
        };
        if let Err(cause) = pump(&wire, advance).await {
            tracing::debug!(%cause, %peer, "a connection failed");
        }
    }
}

/// Advances a connection until it ends, and sends what it writes: at once, or on a crowded thread
/// after the other tasks that are ready.
fn pump(
    wire: &Wire,
    mut advance: impl FnMut(&mut Context<'_>) -> Poll<Result<(), BoxError>>,
) -> impl Future<Output = Result<(), BoxError>> {
    let gate = Gate::new();
    let mut has_given_way = false;
    poll_fn(move |cx| {
        let gated = &mut gate.context();
        let mut ended = Poll::Pending;
        if gate.rise() {
            ended = advance(gated);
        }
        let is_first_try = !std::mem::take(&mut has_given_way);
        if wire.take_news() && is_first_try && ended.is_pending() {
            cohort::note_write();
            if cohort::is_crowded() {
                has_given_way = true;
                cx.waker().wake_by_ref();
                return Poll::Pending;
            }
        }
        let _is_sent = wire.uncork(gated)?;
        if ended.is_pending() && !gate.try_sleep(cx) {
            cx.waker().wake_by_ref();
        }
        ended
    })
}

fn too_many_connections(version: Version) -> Reply {
    let error = Error::new(
        ErrorKind::Unavailable,
        "the server has too many connections",
    );
    let mut reply = refusal(&error.with_retry_after(Duration::from_secs(1)));
    if version < Version::HTTP_2 {
        (reply.headers_mut()).insert(CONNECTION, HeaderValue::from_static("close"));
    }
    reply
}
