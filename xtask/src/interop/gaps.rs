//! What the official SDKs cannot do, whoever they talk to. `--baseline` shows each on its own.

use super::client::Client;
use super::peer::{Binding, Peer, Sdk};

const PYTHON_03: Peer = Peer::Sdk(Sdk::PYTHON_03);
const JS_03: Peer = Peer::Sdk(Sdk::JS_03);

/// Why a check cannot pass with this client, server and binding, if that is so.
pub(super) fn find(client: &Client, check: &str) -> Option<&'static str> {
    use Binding::{Grpc, Rest};

    match (check, client.peer, client.server.peer, client.binding) {
        ("list and delete webhooks", PYTHON_03, _, _) => Some("the client has no such calls"),
        ("list and delete webhooks", _, PYTHON_03, Rest | Grpc) => {
            Some("the server has no such calls")
        }
        ("chunk flags", JS_03, _, Rest | Grpc) => Some("the client drops `append`"),
        ("set webhook" | "list and delete webhooks", JS_03, JS_03, Rest) => {
            Some("the server refuses the body that its own client sends")
        }
        _ => None,
    }
}

/// The 0.3 protobuf of the JavaScript SDK has no field for a file's name.
pub(super) fn loses_filename(client: &Client) -> bool {
    client.binding != Binding::JsonRpc && [client.peer, client.server.peer].contains(&JS_03)
}
