//! A server's life: checking its settings, binding, running and draining.

use std::fmt;
use std::future::poll_fn;
use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use a2akit_core::{BoxFuture, Error, ErrorKind, Origins, Result};
use a2akit_http::server::{Guard, Listener};
use tokio::time::Instant;

use super::directory::Directory;
use super::publisher::Publisher;
use super::router::{BINDINGS, Router};
use super::signals::Signals;
use super::{Serve, Settings, misconfigured};

/// How long connections get to send the last events of turns that used up the grace period.
const LAST_WORDS: Duration = Duration::from_secs(1);

/// A server that has its port. Connections wait until it [runs](Self::run).
#[must_use = "nothing is served until this runs"]
pub struct Bound {
    listener: Listener,
    router: Router,
    directory: Arc<Directory>,
    grace: Duration,
    stop: Stop,
}

enum Stop {
    Signals(Signals),
    Given(BoxFuture<'static, ()>),
}

impl Serve {
    /// Checks the settings and takes the port.
    pub async fn bind(self) -> Result<Bound> {
        let settings = self.settings;
        check_bindings(&settings.bindings)?;
        if let Some(route) = self.routes.iter().find(|it| !it.path.starts_with('/')) {
            let problem = format!("the route {:?} must start with a slash", route.path);
            return Err(misconfigured(problem));
        }
        let allowed_origins = Origins::parse(&settings.allowed_origins)?;
        let listener = configure(listen(self.addresses)?, &settings);
        let publisher = Publisher::new(listener.local_addr(), &settings)?;
        let guard = Guard::new(
            listener.local_addr(),
            publisher.public_origin(),
            allowed_origins,
        );
        let directory = Arc::new(Directory::new(self.agents, publisher)?);
        Ok(Bound {
            listener,
            router: Router::new(directory.clone(), guard, self.routes, &settings),
            directory,
            grace: settings.grace,
            stop: match self.stop {
                Some(stop) => Stop::Given(stop),
                None => Stop::Signals(Signals::listen()?),
            },
        })
    }
}

impl Bound {
    /// The address, with the port that was chosen if 0 was asked for.
    pub fn local_addr(&self) -> SocketAddr {
        self.listener.local_addr()
    }

    /// The URL to give to clients, with no slash at the end: the public URL, or else the address.
    pub fn url(&self) -> String {
        self.directory.publisher.fixed_url().to_owned()
    }

    /// Serves until it is told to stop. Then it takes no more connections, and waits for turns and
    /// requests to finish, for at most the [grace period](Serve::grace) or until a second signal.
    ///
    /// Dropping the future cuts every connection at once.
    pub async fn run(mut self) {
        tracing::info!(url = self.url(), "serving");
        let router = self.router;
        let answer = move |request, peer| router.answer(request, peer);
        let open = self.listener.serve(answer, self.stop.wait()).await;
        tracing::info!("shutting down");
        let mut drained = pin!(async {
            let started = Instant::now();
            self.directory.shut_down(self.grace).await;
            let left = self.grace.saturating_sub(started.elapsed());
            open.close(left.max(LAST_WORDS)).await;
        });
        poll_fn(|cx| {
            if let Stop::Signals(signals) = &mut self.stop
                && signals.poll(cx).is_ready()
            {
                return Poll::Ready(());
            }
            drained.as_mut().poll(cx)
        })
        .await;
    }
}

impl fmt::Debug for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Bound").field("url", &self.url())).finish_non_exhaustive()
    }
}

impl Stop {
    async fn wait(&mut self) {
        match self {
            Self::Signals(signals) => poll_fn(|cx| signals.poll(cx)).await,
            Self::Given(stop) => stop.await,
        }
    }
}

fn check_bindings(names: &[String]) -> Result<()> {
    let fix = "turn on the a2akit feature jsonrpc (JSONRPC), rest (HTTP+JSON) or grpc (GRPC)";
    match names.iter().find(|name| !BINDINGS.contains(&name.as_str())) {
        Some(name) => Err(misconfigured(format!(
            "this build has no binding {name:?}: {fix}"
        ))),
        None if names.is_empty() => Err(misconfigured(format!(
            "there is no binding to serve: {fix}"
        ))),
        None => Ok(()),
    }
}

/// Takes the first address that can be bound, as the standard library does.
fn listen(addresses: io::Result<Vec<SocketAddr>>) -> Result<Listener> {
    let unusable = |cause: &dyn fmt::Display| {
        misconfigured(format!(
            "cannot use the address, which should be like 127.0.0.1:8080: {cause}"
        ))
    };
    let mut failure = unusable(&"its name has no address");
    for address in addresses.map_err(|cause| unusable(&cause))? {
        match Listener::bind(address) {
            Ok(listener) => return Ok(listener),
            Err(cause) => {
                let message = format!("cannot listen on {address}: {cause}");
                failure = Error::new(ErrorKind::Unavailable, message);
            }
        }
    }
    Err(failure)
}

fn configure(listener: Listener, settings: &Settings) -> Listener {
    let listener = listener.with_limits(settings.limits);
    #[cfg(feature = "tls")]
    if let Some(tls) = &settings.tls {
        return listener.with_tls(tls.clone());
    }
    #[cfg(feature = "grpc")]
    if settings.serves(crate::AgentInterface::GRPC) {
        return listener.with_http2();
    }
    listener
}
