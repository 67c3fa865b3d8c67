//! Keeping the number of sessions bounded, at the cost of whoever has the most.
//!
//! Hosts before revision 2026-07-28 have sessions, which `rmcp` ends after five idle minutes. A
//! server may end one at any time: its host gets 404 and opens another, and its tasks go on.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;

use a2akit_core::Context;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::session::{SessionId, SessionManager};
use tokio::sync::Mutex;
use tokio::time::Instant;

const MAX_SESSIONS: usize = 4096;

#[derive(Default)]
pub(crate) struct Sessions {
    pub(crate) manager: Arc<LocalSessionManager>,
    /// It lacks a session whose host left during the handshake, and may have some that have ended.
    uses: Mutex<HashMap<SessionId, Use>>,
}

struct Use {
    holder: Holder,
    last: Instant,
}

#[derive(PartialEq, Eq, Hash)]
enum Holder {
    Known(Arc<str>),
    Anonymous(Option<IpAddr>),
}

impl Sessions {
    pub(crate) async fn used(&self, id: &str) {
        if let Some(known) = self.uses.lock().await.get_mut(id) {
            known.last = Instant::now();
        }
    }

    /// Counts a new session, and makes room for it.
    pub(crate) async fn opened(&self, id: &str, call: Option<&Context>) {
        let holder = match call.and_then(|call| call.caller.as_ref()) {
            Some(caller) => Holder::Known(caller.id.clone()),
            None => Holder::Anonymous(call.and_then(Context::peer_network)),
        };
        let (mut uses, last) = (self.uses.lock().await, Instant::now());
        uses.insert(id.into(), Use { holder, last });
        while let Some(spare) = self.one_too_many(&mut uses).await {
            // The session is out of the table even if this fails.
            let _ = self.manager.close_session(&spare).await;
        }
    }

    /// Of the sessions of the caller who has the most, the one that has been idle longest.
    async fn one_too_many(&self, uses: &mut HashMap<SessionId, Use>) -> Option<SessionId> {
        let open = self.manager.sessions.read().await;
        if uses.len() > 2 * MAX_SESSIONS {
            uses.retain(|id, _| open.contains_key(id));
        }
        if open.len() <= MAX_SESSIONS {
            return None;
        }
        let mut by_holder = HashMap::<_, Vec<_>>::new();
        for id in open.keys() {
            let (holder, last) = uses.get(id).map(|it| (&it.holder, it.last)).unzip();
            by_holder.entry(holder).or_default().push((last, id));
        }
        let idlest = |all: Vec<_>| Some((Reverse(all.len()), all.into_iter().min()?));
        let (_, (_, id)) = by_holder.into_values().filter_map(idlest).min()?;
        Some(SessionId::clone(id))
    }
}
