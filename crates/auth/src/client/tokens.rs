//! Keeping access tokens until they are about to expire.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use a2akit_core::{Error, Result};
use http::HeaderValue;
use tokio::time::Instant;

use super::{OAuthClient, sensitive};

/// A token is renewed this long before it expires, or at half its life if that is later.
pub(super) const RENEWAL_MARGIN: Duration = Duration::from_secs(30);
/// For a token whose life the issuer does not state.
const DEFAULT_LIFE: Duration = Duration::from_secs(5 * 60);
const MAX_LIFE: Duration = Duration::from_secs(24 * 60 * 60);
/// Calls that fail together cost the issuer one request, not one each.
const MIN_REQUEST_GAP: Duration = Duration::from_secs(1);
/// Cards choose the scopes, so the tokens kept for them are bounded.
const MAX_SCOPE_SETS: usize = 64;

/// One grant, with the tokens that it has given for each set of scopes.
pub(super) struct TokenSource {
    client: OAuthClient,
    /// The user's token, for an exchange.
    subject: Option<String>,
    by_scopes: Mutex<HashMap<String, Arc<tokio::sync::Mutex<State>>>>,
}

/// The tokens for one set of scopes.
pub(super) struct Tokens {
    source: Arc<TokenSource>,
    scopes: String,
    state: Arc<tokio::sync::Mutex<State>>,
}

#[derive(Clone)]
pub(super) struct Token {
    pub authorization: HeaderValue,
    /// Whether it was issued a moment ago, so that another would fare no better.
    pub is_new: bool,
    issued: Instant,
    life: Duration,
}

#[derive(Default)]
struct State {
    token: Option<Token>,
    failure: Option<(Error, Instant)>,
}

impl TokenSource {
    pub(super) fn new(client: &OAuthClient, subject: Option<&str>) -> Self {
        Self {
            client: client.clone(),
            subject: subject.map(Into::into),
            by_scopes: Mutex::default(),
        }
    }

    pub(super) fn tokens(self: &Arc<Self>, required: &[String]) -> Tokens {
        let scopes = self
            .client
            .scopes
            .clone()
            .unwrap_or_else(|| required.join(" "));
        let mut by_scopes = self
            .by_scopes
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if by_scopes.len() >= MAX_SCOPE_SETS {
            by_scopes.clear();
        }
        let state = Arc::clone(by_scopes.entry(scopes.clone()).or_default());
        Tokens {
            source: Arc::clone(self),
            scopes,
            state,
        }
    }

    async fn issue(&self, scopes: &str) -> Result<Token> {
        let issued = Instant::now();
        let token = self
            .client
            .own_or_exchanged(self.subject.as_deref(), scopes)
            .await?;
        let life = token
            .seconds_left()
            .map_or(DEFAULT_LIFE, Duration::from_secs)
            .min(MAX_LIFE);
        let authorization = sensitive(&format!("Bearer {}", token.access_token))?;
        Ok(Token {
            authorization,
            is_new: true,
            issued,
            life,
        })
    }
}

impl Tokens {
    pub(super) async fn current(&self) -> Result<Token> {
        self.other_than(None).await
    }

    /// A token in place of one that the agent refused. Calls that were refused together share it.
    pub(super) async fn replace(&self, refused: &Token) -> Result<Token> {
        self.other_than(Some(refused)).await
    }

    async fn other_than(&self, refused: Option<&Token>) -> Result<Token> {
        let mut state = self.state.lock().await;
        state.token.take_if(|token| {
            token.issued.elapsed() >= token.life
                || refused.is_some_and(|old| old.issued == token.issued)
        });
        if let Some(token) = state.token.as_ref().filter(|token| !token.is_due()) {
            return Ok(Token {
                is_new: token.issued.elapsed() < MIN_REQUEST_GAP,
                ..token.clone()
            });
        }
        let error = match state
            .failure
            .as_ref()
            .filter(|(_, at)| at.elapsed() < MIN_REQUEST_GAP)
        {
            Some((error, _)) => error.clone(),
            None => match self.source.issue(&self.scopes).await {
                Ok(token) => return Ok(state.token.insert(token).clone()),
                Err(error) => state.failure.insert((error, Instant::now())).0.clone(),
            },
        };
        // A renewal that fails does not matter while the old token lasts.
        state.token.clone().ok_or(error)
    }
}

impl Token {
    fn is_due(&self) -> bool {
        self.issued.elapsed() >= self.life - RENEWAL_MARGIN.min(self.life / 2)
    }
}
