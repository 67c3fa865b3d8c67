//! 0.3's JSON-RPC methods.

use std::sync::Arc;

use a2akit_core::{Handler, Result, Version};
use a2akit_http::server::Call;
use a2akit_jsonrpc::server::{Dialect, JsonRpcService};
use http::HeaderName;

use super::configs::OptionalConfigId;
use crate::calls::{EXTENSIONS_HEADER, METHODS};
use crate::json::Shape;

/// A JSON-RPC endpoint for both versions. The method's name tells them apart.
pub fn jsonrpc(handler: impl Handler) -> JsonRpcService {
    JsonRpcService::new(OptionalConfigId(handler)).with_dialect(Arc::new(Methods))
}

struct Methods;

impl Dialect for Methods {
    fn version(&self) -> Version {
        Version::V0_3
    }

    fn extensions_header(&self) -> HeaderName {
        EXTENSIONS_HEADER
    }

    fn read(&self, method: &str, params: &str) -> Option<Result<Call>> {
        let &(operation, ..) = METHODS.iter().find(|row| row.1 == method)?;
        let encoding = &Shape::Tagged;
        Some((encoding.read_request(operation, params)).map(|request| Call { request, encoding }))
    }
}
