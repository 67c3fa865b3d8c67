//! Keeping web pages from driving an agent on the same machine.

use std::net::{IpAddr, SocketAddr};

use a2akit_core::{Error, ErrorKind, Origin, Origins};
use http::header::{
    ACCESS_CONTROL_ALLOW_HEADERS, ACCESS_CONTROL_ALLOW_METHODS, ACCESS_CONTROL_ALLOW_ORIGIN,
    ACCESS_CONTROL_EXPOSE_HEADERS, ACCESS_CONTROL_MAX_AGE, ACCESS_CONTROL_REQUEST_HEADERS, HOST,
    ORIGIN, VARY,
};
use http::{HeaderMap, HeaderValue, Method, Request, StatusCode, Uri};

use super::reply::{self, Reply};

/// Decides which `Host` and `Origin` a request may have, and gives CORS to the allowed origins.
///
/// On loopback it refuses a foreign `Host`, which is how DNS rebinding shows, and a foreign
/// `Origin`. Elsewhere it refuses nothing.
#[derive(Clone, Debug)]
pub struct Guard {
    on_loopback: bool,
    public: Option<Origin>,
    allowed: Origins,
}

/// What a [`Guard`] makes of a request.
#[derive(Debug)]
pub enum Passage {
    /// Answer it.
    Open,
    /// Answer it, and let this origin [read the reply](Guard::share).
    CrossOrigin(HeaderValue),
    /// It is a preflight, and this is its answer.
    Preflight(Box<Reply>),
    /// Refuse it.
    Refused(Error),
}

impl Guard {
    /// A guard for a server bound to `address`, which callers may know by a `public` origin.
    pub fn new(address: SocketAddr, public: Option<Origin>, allowed: Origins) -> Self {
        Self {
            on_loopback: address.ip().to_canonical().is_loopback(),
            public,
            allowed,
        }
    }

    /// Looks at a request's head.
    pub fn check<B>(&self, request: &Request<B>) -> Passage {
        let host = addressed_host(request.uri(), request.headers());
        if self.on_loopback && host.is_some_and(|host| !self.is_own_host(host)) {
            return refused("this Host is not the server's; set the public URL if it should be");
        }
        let Some(header) = request.headers().get(ORIGIN) else {
            return Passage::Open;
        };
        let text = header.to_str().unwrap_or_default();
        let origin = text.parse::<Origin>().ok().filter(|_| text.contains("://"));
        if origin.as_ref().is_some_and(|it| self.allowed.contains(it)) {
            return match *request.method() {
                Method::OPTIONS => Passage::Preflight(Box::new(preflight(request, header))),
                _ => Passage::CrossOrigin(header.clone()),
            };
        }
        let is_own = origin.is_some()
            && (origin == self.public || text.split_once("://").map(|(_, host)| host) == host);
        if self.on_loopback && !is_own {
            return refused("pages of this Origin may not call the agent unless it allows them");
        }
        Passage::Open
    }

    /// Lets pages of `origin` read a reply.
    pub fn share(reply: &mut Reply, origin: HeaderValue) {
        let headers = reply.headers_mut();
        headers.insert(ACCESS_CONTROL_ALLOW_ORIGIN, origin);
        headers.insert(ACCESS_CONTROL_EXPOSE_HEADERS, HeaderValue::from_static("*"));
        headers.append(VARY, ORIGIN.into());
    }

    fn is_own_host(&self, authority: &str) -> bool {
        let name = match authority.rsplit_once(':') {
            Some((name, port)) if !port.ends_with(']') => name,
            _ => authority,
        };
        let address = name.trim_matches(['[', ']']).parse::<IpAddr>();
        address.is_ok_and(|ip| ip.to_canonical().is_loopback())
            || name.eq_ignore_ascii_case("localhost")
            || (self.public.as_ref()).is_some_and(|public| name.eq_ignore_ascii_case(public.host()))
    }
}

/// The host and port that a request is addressed to: HTTP/2's `:authority`, or else `Host`.
pub fn addressed_host<'a>(uri: &'a Uri, headers: &'a HeaderMap) -> Option<&'a str> {
    match uri.authority() {
        Some(authority) => Some(authority.as_str()),
        None => (headers.get(HOST)).map(|host| host.to_str().unwrap_or_default()),
    }
}

fn preflight<B>(request: &Request<B>, origin: &HeaderValue) -> Reply {
    let mut reply = reply::empty(StatusCode::NO_CONTENT);
    let headers = reply.headers_mut();
    headers.insert(
        ACCESS_CONTROL_ALLOW_METHODS,
        HeaderValue::from_static("GET, POST, DELETE"),
    );
    headers.insert(ACCESS_CONTROL_MAX_AGE, HeaderValue::from_static("600"));
    if let Some(asked) = request.headers().get(ACCESS_CONTROL_REQUEST_HEADERS) {
        headers.insert(ACCESS_CONTROL_ALLOW_HEADERS, asked.clone());
    }
    Guard::share(&mut reply, origin.clone());
    reply
}

fn refused(message: &'static str) -> Passage {
    Passage::Refused(Error::new(ErrorKind::PermissionDenied, message))
}
