//! What a server does, checked over real sockets by every route that a call can take.

mod rig;

/// Makes a test of each of these functions for each route.
macro_rules! on_every_route {
    ($($test:ident),* $(,)?) => {
        on_every_route!(@route jsonrpc, Route::direct(AgentInterface::JSONRPC), $($test)*);
        on_every_route!(@route rest, Route::direct(AgentInterface::REST), $($test)*);
        on_every_route!(@route grpc, Route::direct(AgentInterface::GRPC), $($test)*);
        on_every_route!(@route gateway_jsonrpc, Route::gateway(AgentInterface::JSONRPC, AgentInterface::JSONRPC), $($test)*);
        on_every_route!(@route gateway_rest_to_grpc, Route::gateway(AgentInterface::REST, AgentInterface::GRPC), $($test)*);
        on_every_route!(@route gateway_grpc_to_rest, Route::gateway(AgentInterface::GRPC, AgentInterface::REST), $($test)*);
    };
    (@route $name:ident, $route:expr, $($test:ident)*) => {
        mod $name {
            use a2akit::AgentInterface;

            use crate::behaviour::rig::{Route, in_time};

            $(
                #[tokio::test]
                async fn $test() {
                    in_time(super::$test($route)).await;
                }
            )*
        }
    };
}

mod cancel;
mod content;
mod listing;
mod questions;
mod refusals;
mod sending;
mod streams;
mod webhooks;
