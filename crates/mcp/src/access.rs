//! Who may call, and which ids are theirs.

use a2akit_auth::{Auth, Guarded};
use a2akit_core::{
    AgentCard, BoxFuture, Context, Error, Handler, Payload, Request, Response, Result,
};
use aws_lc_rs::{constant_time, hmac};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

const SHORTEST_SECRET: usize = 16;

/// Half of SHA-256 cannot be guessed either, and models have to copy these ids.
const TAG_BYTES: usize = 16;

pub(crate) struct Access {
    gate: Guarded<Permit>,
    key: hmac::Key,
}

/// What an id names. A signature for one kind of thing is worthless for another.
#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Task = 1,
    Context = 2,
    Session = 3,
}

impl Access {
    pub(crate) fn new(auth: Auth, secret: &[u8]) -> Result<Self> {
        if secret.len() < SHORTEST_SECRET {
            let problem = format!("must be at least {SHORTEST_SECRET} random bytes");
            return Err(Error::invalid_field("secret", problem));
        }
        Ok(Self {
            gate: auth.declare(&mut AgentCard::default())?.protect(Permit),
            key: hmac::Key::new(hmac::HMAC_SHA256, secret),
        })
    }

    /// Finds out who sent a request.
    pub(crate) async fn admit(&self, head: &http::request::Parts) -> Result<Context> {
        let (headers, extensions) = (head.headers.clone(), head.extensions.clone());
        let mut context = Context::incoming(headers, head.uri.clone(), extensions);
        self.gate.admit(&mut context).await?;
        Ok(context)
    }

    /// Applies the declaration's rules to an operation that is about to be made for a caller.
    pub(crate) async fn authorize(&self, request: Request, caller: &Context) -> Result<()> {
        self.gate.call(request, caller.clone()).await.map(drop)
    }

    /// The id in a form that only this caller can use.
    pub(crate) fn sign(&self, kind: Kind, id: &str, caller: &Context) -> String {
        format!("{id}.{}", self.tag(kind, id, caller))
    }

    /// The id, if it was signed for this caller.
    pub(crate) fn verify<'a>(
        &self,
        kind: Kind,
        signed: &'a str,
        caller: &Context,
    ) -> Option<&'a str> {
        let (id, tag) = signed.rsplit_once('.')?;
        let expected = self.tag(kind, id, caller);
        let verdict = constant_time::verify_slices_are_equal(tag.as_bytes(), expected.as_bytes());
        verdict.ok().map(|()| id)
    }

    /// Hosts store ids, so what is signed here must never change.
    fn tag(&self, kind: Kind, id: &str, caller: &Context) -> String {
        let name = caller.caller.as_ref().map(|caller| caller.id.as_bytes());
        let mut signer = hmac::Context::with_key(&self.key);
        signer.update(&[kind as u8, name.is_some().into()]);
        signer.update(&(id.len() as u64).to_be_bytes());
        signer.update(id.as_bytes());
        signer.update(name.unwrap_or_default());
        URL_SAFE_NO_PAD.encode(&signer.sign().as_ref()[..TAG_BYTES])
    }
}

/// Stands behind the guard, so that a call which reaches it was allowed.
struct Permit;

impl Handler for Permit {
    fn call(&self, _: Request, _: Context) -> BoxFuture<'_, Result<Response>> {
        Box::pin(std::future::ready(Ok(Payload::Empty.into())))
    }
}
