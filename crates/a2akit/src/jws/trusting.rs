//! A connector that takes only signed cards.

use std::sync::Arc;

use super::{TrustStore, VerifyError};
use crate::client::Connector;
use crate::{
    AgentCard, BoxFuture, Context, Error, ErrorKind, Handler, Operation, Payload, Request,
    Response, Result, ToJson,
};

/// Has a [`Connector`] require signed cards.
pub trait Trusting {
    /// Takes only cards that a publisher in `store` signed, and uses only their signed part.
    ///
    /// A card from a URL must come from one of that publisher's origins, so that one trusted
    /// agent cannot be passed off as another. An extended card is held to the same rules. A
    /// refusal is [`PermissionDenied`](ErrorKind::PermissionDenied).
    fn trusting(self, store: TrustStore) -> Self;
}

impl Trusting for Connector {
    fn trusting(self, store: TrustStore) -> Self {
        let store = Arc::new(store);
        let for_extended = Arc::clone(&store);
        self.wrap(move |inner, route| {
            Ok(Arc::new(VerifyingExtended {
                inner,
                store: Arc::clone(&for_extended),
                source: route.interface.url.clone(),
            }))
        })
        .verify_cards_with(move |bytes, url| {
            let store = Arc::clone(&store);
            async move {
                let url = url.map(|url| url.to_string());
                verified_card(&store, &bytes, url.as_deref()).await
            }
        })
    }
}

/// An extended card stands in for the public one (§13.3), so it needs the same proof.
struct VerifyingExtended {
    inner: Arc<dyn Handler>,
    store: Arc<TrustStore>,
    source: String,
}

impl Handler for VerifyingExtended {
    fn call(&self, request: Request, context: Context) -> BoxFuture<'_, Result<Response>> {
        if request.operation() != Operation::GetExtendedAgentCard {
            return self.inner.call(request, context);
        }
        Box::pin(async move {
            let mut response = self.inner.call(request, context).await?;
            if let Payload::Card(card) = &mut response.payload {
                let json = card.to_json();
                let verified = verified_card(&self.store, json.as_bytes(), Some(&self.source));
                **card = verified.await.map_err(Error::maybe_sent)?;
            }
            Ok(response)
        })
    }
}

/// The check that [`trusting`](Trusting::trusting) makes of a card that came from `source`, for
/// [`Connector::verify_cards_with`].
pub async fn verified_card(
    store: &TrustStore,
    card: &[u8],
    source: Option<&str>,
) -> Result<AgentCard> {
    let verified = store.verify_online(card).await.map_err(refusal)?;
    let publisher = verified.publisher();
    if source.is_some_and(|url| !publisher.owns(url)) {
        let message = format!(
            "the card is {:?}'s, and came from elsewhere",
            publisher.name()
        );
        return Err(Error::new(ErrorKind::PermissionDenied, message).unsent());
    }
    Ok(verified.card().clone())
}

fn refusal(error: VerifyError) -> Error {
    let kind = match error {
        VerifyError::KeysUnavailable(_) => ErrorKind::Unavailable,
        _ => ErrorKind::PermissionDenied,
    };
    Error::new(kind, format!("the card is not trusted: {error}"))
        .with_source(error)
        .unsent()
}
