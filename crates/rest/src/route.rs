//! The route table: which method and path stand for which operation, in both directions.

use std::borrow::Cow;

use a2akit_core::{Error, ErrorKind, Operation, Request, Result};
use a2akit_http::status;
use http::Method;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

/// The media type of this binding.
pub const MEDIA_TYPE: &str = "application/a2a+json";

/// Everything but the unreserved characters of RFC 3986.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

/// In a pattern, `*` is an id: first the task's, then the config's. A tenant may come before it.
/// Patterns with a verb come first, and the first row of an operation is the one that is sent.
#[rustfmt::skip]
static ROUTES: [(Method, &str, Operation); 12] = [
    (Method::POST, "/message:send", Operation::SendMessage),
    (Method::POST, "/message:stream", Operation::SendStreamingMessage),
    (Method::POST, "/tasks/*:cancel", Operation::CancelTask),
    (Method::POST, "/tasks/*:subscribe", Operation::SubscribeToTask),
    (Method::GET, "/tasks/*:subscribe", Operation::SubscribeToTask),
    (Method::GET, "/tasks/*", Operation::GetTask),
    (Method::GET, "/tasks", Operation::ListTasks),
    (Method::POST, "/tasks/*/pushNotificationConfigs", Operation::CreatePushConfig),
    (Method::GET, "/tasks/*/pushNotificationConfigs", Operation::ListPushConfigs),
    (Method::GET, "/tasks/*/pushNotificationConfigs/*", Operation::GetPushConfig),
    (Method::DELETE, "/tasks/*/pushNotificationConfigs/*", Operation::DeletePushConfig),
    (Method::GET, "/extendedAgentCard", Operation::GetExtendedAgentCard),
];

/// What a method and path say. Each text is percent-decoded once, and empty if the path has none.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Route<'a> {
    /// The operation.
    pub operation: Operation,
    /// The tenant.
    pub tenant: Cow<'a, str>,
    /// The task's id.
    pub task_id: Cow<'a, str>,
    /// The push config's id.
    pub config_id: Cow<'a, str>,
}

impl<'a> Route<'a> {
    /// Looks up a request. For a path that only takes other methods, the error has the status 405.
    pub fn find(method: &Method, path: &'a str) -> Result<Self> {
        let under_tenant = || {
            let end = path.strip_prefix('/')?.find('/').filter(|end| *end > 0)? + 1;
            Some((&path[1..end], find_pattern(&path[end..])?))
        };
        let found = (find_pattern(path).map(|found| ("", found))).or_else(under_tenant);
        let Some((tenant, (pattern, [task_id, config_id]))) = found else {
            return Err(Error::new(ErrorKind::MethodNotFound, "no such route"));
        };
        let rows = || ROUTES.iter().filter(|row| row.1 == pattern);
        let Some(&(_, _, operation)) = rows().find(|row| row.0 == method) else {
            let allowed: Vec<_> = rows().map(|row| row.0.as_str()).collect();
            return Err(status::method_not_allowed(&allowed.join(", ")));
        };
        Ok(Self {
            operation,
            tenant: decode("tenant", tenant)?,
            task_id: decode("id", task_id)?,
            config_id: decode("id", config_id)?,
        })
    }
}

/// The method of a request, and its path and query below the interface's URL. With `POST`, the
/// request's JSON is the body.
pub fn target(request: &Request) -> (Method, String) {
    let operation = request.operation();
    let (method, pattern, _) = (ROUTES.iter())
        .find(|row| row.2 == operation)
        .expect("every operation has a route");
    let mut target = String::with_capacity(96);
    if !request.tenant().is_empty() {
        target.push('/');
        target.extend(utf8_percent_encode(request.tenant(), ESCAPED));
    }
    let mut ids = ids(request).into_iter();
    let mut literals = pattern.split('*');
    target.extend(literals.next());
    for literal in literals {
        target.extend(utf8_percent_encode(ids.next().unwrap_or_default(), ESCAPED));
        target.push_str(literal);
    }
    append_query(request, &mut target);
    (method.clone(), target)
}

fn find_pattern(path: &str) -> Option<(&'static str, [&str; 2])> {
    (ROUTES.iter()).find_map(|(_, pattern, _)| Some((*pattern, capture(pattern, path)?)))
}

fn capture<'a>(pattern: &str, path: &'a str) -> Option<[&'a str; 2]> {
    let mut ids = [""; 2];
    let mut literals = pattern.split('*');
    let mut rest = path.strip_prefix(literals.next()?)?;
    for (id, literal) in ids.iter_mut().zip(literals) {
        let segment = rest.find('/').unwrap_or(rest.len());
        let end = match literal.starts_with(':') {
            true => rest[..segment].rfind(':')?,
            false => segment,
        };
        *id = Some(&rest[..end]).filter(|id| !id.is_empty())?;
        rest = rest[end..].strip_prefix(literal)?;
    }
    rest.is_empty().then_some(ids)
}

fn decode<'a>(field: &str, segment: &'a str) -> Result<Cow<'a, str>> {
    (percent_decode_str(segment).decode_utf8())
        .map_err(|_| Error::invalid_field(field, "is not UTF-8 once it is percent-decoded"))
}

fn ids(request: &Request) -> [&str; 2] {
    match request {
        Request::GetTask(get) => [&get.id, ""],
        Request::CancelTask(cancel) => [&cancel.id, ""],
        Request::SubscribeToTask(subscribe) => [&subscribe.id, ""],
        Request::CreatePushConfig(config) => [&config.task_id, ""],
        Request::ListPushConfigs(list) => [&list.task_id, ""],
        Request::GetPushConfig(get) => [&get.task_id, &get.id],
        Request::DeletePushConfig(delete) => [&delete.task_id, &delete.id],
        _ => [""; 2],
    }
}

fn append_query(request: &Request, target: &mut String) {
    fn text(value: Option<impl ToString>) -> String {
        value.map(|value| value.to_string()).unwrap_or_default()
    }
    let mut separator = '?';
    let mut append = |name: &str, value: &str| {
        if !value.is_empty() {
            target.push(std::mem::replace(&mut separator, '&'));
            target.extend([name, "="]);
            target.extend(utf8_percent_encode(value, ESCAPED));
        }
    };
    match request {
        Request::GetTask(get) => append("historyLength", &text(get.history_length)),
        Request::ListTasks(list) => {
            append("contextId", list.context_id.as_deref().unwrap_or_default());
            append("status", &text(list.status));
            append("pageSize", &text(list.page_size));
            append("pageToken", &list.page_token);
            append("historyLength", &text(list.history_length));
            append("statusTimestampAfter", &text(list.status_timestamp_after));
            append("includeArtifacts", &text(list.include_artifacts));
        }
        Request::ListPushConfigs(list) => {
            append("pageSize", &text(Some(list.page_size).filter(|n| *n != 0)));
            append("pageToken", &list.page_token);
        }
        _ => {}
    }
}
