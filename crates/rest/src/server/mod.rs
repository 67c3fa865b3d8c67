//! The server half: any [`Handler`](a2akit_core::Handler) as a set of REST routes.

mod request;

use a2akit_core::{Error, ErrorKind, JsonWriter, Result, Version};
use a2akit_http::server::{Binding, Call, Endpoint, Envelope, Incoming};
use a2akit_http::status;
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode};

#[doc(hidden)]
pub use self::request::{put_ids, read as read_request};
use crate::route::{MEDIA_TYPE, Route};

/// The REST binding as a service for tower and hyper: `/message:send`, `/tasks` and the others.
///
/// ```
/// # fn mount(handler: impl a2akit_core::Handler) {
/// use a2akit_rest::server::RestService;
///
/// let service = RestService::new(handler).with_prefix("/agent");
/// # }
/// ```
pub type RestService = Endpoint<Rest>;

/// Another protocol version at the same URL. Unless a request names version 1.0 it is asked first,
/// since 1.0 would read the start of its paths as a tenant.
pub trait Dialect: Send + Sync {
    /// The version that it is.
    fn version(&self) -> Version;

    /// Its name for the `A2A-Extensions` header.
    fn extensions_header(&self) -> HeaderName;

    /// Reads a request, or gives `None` if the path is not one of its own.
    fn read(&self, incoming: &Incoming<'_>) -> Option<Result<Call>>;

    /// How it writes an error, once a request is known to be its own. The status stays the same.
    fn error_writer(&self) -> fn(&Error, &mut JsonWriter) {
        status::write
    }
}

/// The [`Binding`] of a [`RestService`], and the envelope of one of its replies.
#[derive(Debug)]
pub struct Rest {
    /// Many clients know only `application/json`, so the other type goes to those that name it.
    names_media_type: bool,
    write_error: fn(&Error, &mut JsonWriter),
}

impl Binding for Rest {
    type Envelope = Self;
    type Dialect = dyn Dialect;

    fn envelope(headers: &HeaderMap) -> Self {
        let names = |header| {
            (headers.get_all(header).iter())
                .flat_map(|list| list.as_bytes().split(|byte| matches!(byte, b',' | b';')))
                .any(|name| {
                    name.trim_ascii()
                        .eq_ignore_ascii_case(MEDIA_TYPE.as_bytes())
                })
        };
        Self {
            names_media_type: names(CONTENT_TYPE) || names(ACCEPT),
            write_error: status::write,
        }
    }

    fn read(
        incoming: Incoming<'_>,
        dialect: Option<&Self::Dialect>,
        envelope: &mut Self,
    ) -> Result<(Call, Version)> {
        let named = incoming.version(dialect.map(Dialect::version))?;
        if let Some(dialect) = dialect.filter(|_| named != Some(Version::V1_0)) {
            if let Some(call) = dialect.read(&incoming) {
                envelope.write_error = dialect.error_writer();
                return Ok((call?, dialect.version()));
            }
            if let Some(version) = named {
                let message = format!("protocol {version} has no such route");
                return Err(Error::new(ErrorKind::MethodNotFound, message));
            }
        }
        let route = Route::find(incoming.method, incoming.path)?;
        let request = request::read(route, incoming.query(), incoming.body)?;
        Ok((request.into(), Version::V1_0))
    }

    fn extensions_header(dialect: &Self::Dialect) -> HeaderName {
        dialect.extensions_header()
    }
}

impl Envelope for Rest {
    fn media_type(&self) -> HeaderValue {
        match self.names_media_type {
            true => const { HeaderValue::from_static(MEDIA_TYPE) },
            false => const { HeaderValue::from_static("application/json") },
        }
    }

    fn success(&self, out: &mut JsonWriter, result: impl FnOnce(&mut JsonWriter)) {
        result(out);
    }

    fn error(&self, error: &Error, out: &mut JsonWriter) {
        (self.write_error)(error, out);
    }

    fn status(&self, error: &Error) -> StatusCode {
        status::of(error)
    }
}
