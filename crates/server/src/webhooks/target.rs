//! Where and how one webhook is posted.
//!
//! The stored form is a JSON object of `version`, `config`, `headers` and perhaps `network`. Every
//! later release must read it.

use std::collections::BTreeMap;
use std::net::IpAddr;

use a2akit_core::{
    Context, Error, ErrorKind, HeadOnly, JsonWriter, Result, Task, TaskPushNotificationConfig,
    ToJson, Version,
};
use a2akit_store::Hook;
use a2akit_trace::Lineage;
use bytes::Bytes;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderMap, HeaderName, HeaderValue, Method, Request, Uri};

use crate::members::Members;

/// Peers disagree on the name of the token's header, so it goes under both.
const TOKEN_HEADERS: [&str; 2] = ["x-a2a-notification-token", "a2a-notification-token"];
/// The longest URL or header value. Common servers refuse more.
const FIELD_BYTES: usize = 8 << 10;

pub(super) type WriteTask = fn(&Task, &mut JsonWriter);

pub(super) struct Target {
    pub(super) config: TaskPushNotificationConfig,
    /// The protocol version that the config was made in.
    version: Version,
    /// The W3C trace context of the call that made the config, which goes with every post.
    headers: BTreeMap<String, String>,
    /// Where an anonymous caller made the config from.
    pub(super) network: Option<IpAddr>,
}

impl Target {
    pub(super) fn new(config: TaskPushNotificationConfig, context: &Context) -> Self {
        let lineage = Lineage::incoming(&context.headers).unwrap_or_default();
        let mut trace = HeaderMap::new();
        (lineage.link(&tracing::Span::none()).unwrap_or(lineage)).write_trace(&mut trace);
        let traced = |(name, value): (&HeaderName, &HeaderValue)| {
            let value = value.to_str().ok()?;
            (value.len() <= FIELD_BYTES).then(|| (name.to_string(), value.to_owned()))
        };
        Self {
            config,
            version: context.version,
            headers: trace.iter().filter_map(traced).collect(),
            network: context.peer_network().filter(|_| context.caller.is_none()),
        }
    }

    pub(super) fn read(hook: &Hook) -> Result<Self> {
        let read = || {
            let stored = Members::read(&hook.settings)?;
            Ok(Self {
                config: stored.get("config")?,
                version: stored.get::<String>("version")?.parse()?,
                headers: stored.get("headers")?,
                network: stored.get("network")?,
            })
        };
        // A parser's own message could quote a secret.
        read().map_err(|_: Error| Error::internal("a stored webhook is unreadable"))
    }

    pub(super) fn write(&self) -> Hook {
        let mut out = JsonWriter::with_capacity(1024);
        out.raw(r#"{"version":"#);
        out.string(&self.version.to_string());
        out.raw(r#","config":"#);
        self.config.write_json(&mut out);
        out.raw(r#","headers":"#);
        self.headers.write_json(&mut out);
        if let Some(network) = self.network {
            out.raw(r#","network":"#);
            out.string(&network.to_string());
        }
        out.raw("}");
        Hook {
            id: self.config.id.clone(),
            settings: Bytes::copy_from_slice(&out.into_vec()),
        }
    }

    /// In 1.0 a webhook gets each event. In 0.3 it gets the whole task as it stands, once for all
    /// the events that it has not yet seen.
    pub(super) fn whole_task_writer(&self) -> Result<Option<WriteTask>> {
        match self.version {
            Version::V1_0 => Ok(None),
            #[cfg(feature = "v03")]
            Version::V0_3 => Ok(Some(a2akit_v03::write_webhook)),
            other => Err(Error::new(
                ErrorKind::PushNotificationNotSupported,
                format!("this agent does not send push notifications in protocol {other}"),
            )),
        }
    }

    /// A post with no body yet. An error names the field, within a config at `path`.
    pub(super) fn request(&self, path: &str) -> Result<Request<Bytes>> {
        let config = &self.config;
        let fault =
            |field: &str, problem: &str| Error::invalid_field(format!("{path}{field}"), problem);
        let secret = |field: &str, text: &str| {
            let value = HeaderValue::from_str(text)
                .ok()
                .filter(|_| text.len() <= FIELD_BYTES);
            let mut value = value.ok_or_else(|| fault(field, "does not fit in an HTTP header"))?;
            value.set_sensitive(true);
            Ok::<_, Error>(value)
        };
        let url = config.url.parse::<Uri>().ok().filter(|url| {
            config.url.len() <= FIELD_BYTES
                && matches!(url.scheme_str(), Some("http" | "https"))
                && url.host().is_some_and(|host| !host.is_empty())
        });

        let mut request = Request::new(Bytes::new());
        request.extensions_mut().insert(HeadOnly);
        *request.method_mut() = Method::POST;
        *request.uri_mut() = url.ok_or_else(|| fault("url", "is not an http or https URL"))?;
        let headers = request.headers_mut();
        let media_type = match self.version {
            Version::V1_0 => "application/a2a+json",
            _ => "application/json",
        };
        headers.insert(CONTENT_TYPE, HeaderValue::from_static(media_type));
        if !config.token.is_empty() {
            for name in TOKEN_HEADERS {
                headers.insert(name, secret("token", config.token.expose())?);
            }
        }
        if let Some(info) = &config.authentication {
            // A scheme is a token in the same sense as a header's name.
            HeaderName::try_from(&info.scheme)
                .map_err(|_| fault("authentication.scheme", "is not an HTTP scheme"))?;
            let value = format!("{} {}", info.scheme, info.credentials.expose());
            let value = secret("authentication.credentials", &value)?;
            if !info.credentials.is_empty() {
                headers.insert(AUTHORIZATION, value);
            }
        }
        let header = |(name, value): (&String, &String)| {
            Some((
                HeaderName::try_from(name).ok()?,
                HeaderValue::from_str(value).ok()?,
            ))
        };
        headers.extend(self.headers.iter().filter_map(header));
        Ok(request)
    }
}
