//! 0.3's gRPC binding, for a client.

use a2akit_core::{Event, Handler, Operation, Payload, Request, Result};
use a2akit_grpc::GrpcClient;
use a2akit_grpc::dialect::ClientDialect;
use a2akit_grpc::wire::{Writer, decode_with};
use a2akit_http::client::HttpClient;
use bytes::Bytes;

use super::Upgraded;
use crate::Flavor;
use crate::calls::METHODS;
use crate::files::KnownFlavor;
use crate::grpc::Proto;

/// A client of the 0.3 gRPC interface at `address`.
pub fn grpc(http: &HttpClient, address: &str, flavor: Flavor) -> Result<impl Handler + use<>> {
    let client = GrpcClient::in_dialect(http, address, Proto(flavor))?;
    Ok(KnownFlavor::calling(Upgraded(client), flavor))
}

impl ClientDialect for Proto {
    fn method(operation: Operation) -> Option<&'static str> {
        METHODS
            .iter()
            .find(|row| row.0 == operation)
            .map(|row| row.2)
    }

    fn write_request(self, request: Request, out: &mut Writer) -> Result<()> {
        self.write_params(&request, out);
        Ok(())
    }

    fn read_reply(self, operation: Operation, message: &Bytes) -> Result<Payload> {
        decode_with(message, |members| self.read_result(operation, members))
    }

    fn read_event(self, message: &Bytes) -> Result<Event> {
        decode_with(message, |members| self.read_item(members))
    }
}
