//! 0.3's REST routes, which are 1.0's under `/v1`.

use std::sync::Arc;

use a2akit_core::{Error, Handler, JsonWriter, Operation, Request, Result, Version};
use a2akit_http::server::{Call, Incoming};
use a2akit_rest::route::Route;
use a2akit_rest::server::{Dialect, RestService, put_ids, read_request};
use http::HeaderName;

use super::configs::OptionalConfigId;
use crate::Flavor;
use crate::calls::{EXTENSIONS_HEADER, REST_CARD, REST_PREFIX, error_name, no_task_list};
use crate::files::KnownFlavor;
use crate::json::Shape;

/// REST routes for both versions. A path under `/v1` is 0.3's unless the request names version
/// 1.0, which is how a tenant called `v1` is reached.
pub fn rest(handler: impl Handler, flavor: Flavor) -> RestService {
    let handler = KnownFlavor::serving(OptionalConfigId(handler), flavor);
    RestService::new(handler).with_dialect(Arc::new(Routes(flavor)))
}

struct Routes(Flavor);

impl Dialect for Routes {
    fn version(&self) -> Version {
        Version::V0_3
    }

    fn extensions_header(&self) -> HeaderName {
        EXTENSIONS_HEADER
    }

    fn read(&self, incoming: &Incoming<'_>) -> Option<Result<Call>> {
        let path = match incoming.path {
            REST_CARD => "/extendedAgentCard",
            path => path
                .strip_prefix(REST_PREFIX)
                .filter(|rest| rest.starts_with('/'))?,
        };
        let encoding: &'static Shape = match self.0.for_caller(&incoming.context.headers) {
            Flavor::Python => &Shape::Proto(Flavor::Python),
            Flavor::Auto | Flavor::JavaScript => &Shape::Proto(Flavor::JavaScript),
        };
        let request = match Route::find(incoming.method, path) {
            Ok(route) if !route.tenant.is_empty() => return None,
            route => route.and_then(|route| request(*encoding, route, incoming)),
        };
        Some(request.map(|request| Call { request, encoding }))
    }

    fn error_writer(&self) -> fn(&Error, &mut JsonWriter) {
        write_error
    }
}

fn request(shape: Shape, route: Route<'_>, incoming: &Incoming<'_>) -> Result<Request> {
    match route.operation {
        Operation::ListTasks => Err(no_task_list()),
        Operation::SendMessage | Operation::SendStreamingMessage | Operation::CreatePushConfig => {
            let mut request = shape.read_request(route.operation, incoming.body)?;
            put_ids(route, &mut request);
            Ok(request)
        }
        _ => read_request(route, incoming.query(), ""),
    }
}

/// 0.3 defines no error body. The JavaScript SDK goes by `code`, and the Python SDK by `type`.
fn write_error(error: &Error, out: &mut JsonWriter) {
    let body = serde_json::json!({
        "code": error.kind().jsonrpc_code(),
        "type": error_name(error.kind()),
        "message": error.message(),
        "data": error.details(),
    });
    out.raw(body.to_string());
}
