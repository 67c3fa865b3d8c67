//! Sending and receiving push notifications.

use a2akit_http::client::HttpClient;
pub use a2akit_http::server::WebhookReceiver;

use crate::{EventStream, Result, Secret};

/// What a server should post webhooks through: it reaches public addresses only, and follows no
/// redirect. Give it to `ServerBuilder::webhooks`.
pub fn sender() -> HttpClient {
    HttpClient::public_only()
}

/// As [`sender`], but it also reaches these host names, addresses and networks (`10.1.0.0/16`).
pub fn sender_allowing(private: impl IntoIterator<Item: AsRef<str>>) -> Result<HttpClient> {
    (private.into_iter())
        .fold(HttpClient::builder().public_only(), |sender, entry| {
            sender.allow_private(entry.as_ref())
        })
        .build()
}

/// As [`WebhookReceiver::new`], for posts in every protocol version that is compiled in.
pub fn receiver(token: impl Into<Secret>) -> Result<(WebhookReceiver, EventStream)> {
    let (receiver, events) = WebhookReceiver::new(token)?;
    #[cfg(feature = "v03")]
    let receiver = receiver.with_reader(a2akit_v03::read_webhook);
    Ok((receiver, events))
}
