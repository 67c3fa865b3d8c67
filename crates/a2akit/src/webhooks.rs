//! Sending and receiving push notifications.
//!
//! ```
//! # #[tokio::main] async fn main() -> a2akit::Result<()> {
//! use a2akit::http::server::Listener;
//! use a2akit::{Client, SendMessageConfiguration, SendMessageRequest, TaskPushNotificationConfig};
//!
//! // The agent may post to loopback only because it is told to.
//! let sender = a2akit::webhooks::sender_allowing(["127.0.0.1"])?;
//! let server = a2akit::demo::builder().webhooks(sender).build()?;
//! let agent = Client::new(server.card().clone(), server);
//!
//! # let token = "a random token";
//! let (receiver, mut posts) = a2akit::webhooks::receiver(token)?;
//! let listener = Listener::bind(([127, 0, 0, 1], 0).into())?;
//! let webhook = TaskPushNotificationConfig {
//!     url: format!("http://{}/", listener.local_addr()),
//!     token: token.into(),
//!     ..Default::default()
//! };
//! tokio::spawn(listener.serve(move |post, _| receiver.answer(post), std::future::pending()));
//!
//! let configuration = Some(SendMessageConfiguration {
//!     task_push_notification_config: Some(webhook),
//!     ..Default::default()
//! });
//! agent.send_message(SendMessageRequest { configuration, .."Hello".into() }).await?;
//! assert!(posts.next().await.expect("the receiver is open")?.status().is_some());
//! # Ok(()) }
//! ```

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
