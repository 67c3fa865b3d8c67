//! The operating system's requests to stop.

use std::io;
use std::task::{Context, Poll};

/// Ready at the first Ctrl-C or request to terminate, for a server that `serve` does not run.
pub fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let mut signals = Signals::listen()?;
    Ok(std::future::poll_fn(move |cx| signals.poll(cx)))
}

std::cfg_select! {
    windows => {
        use tokio::signal::windows::{CtrlC, CtrlShutdown, ctrl_c, ctrl_shutdown};

        pub(super) struct Signals(CtrlC, CtrlShutdown);

        impl Signals {
            pub(super) fn listen() -> io::Result<Self> {
                Ok(Self(ctrl_c()?, ctrl_shutdown()?))
            }
        }
    }
    _ => {
        use tokio::signal::unix::{Signal, SignalKind, signal};

        pub(super) struct Signals(Signal, Signal);

        impl Signals {
            pub(super) fn listen() -> io::Result<Self> {
                Ok(Self(signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?))
            }
        }
    }
}

impl Signals {
    /// Ready once for each Ctrl-C or request to terminate.
    pub(super) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        match self.0.poll_recv(cx) {
            Poll::Ready(_) => Poll::Ready(()),
            Poll::Pending => self.1.poll_recv(cx).map(drop),
        }
    }
}
