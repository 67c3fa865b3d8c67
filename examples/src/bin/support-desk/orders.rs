//! An MCP server of orders on standard input and output, and the client that reads from it.

use std::process::Stdio;

use a2akit::{BoxError, Lineage};
use rmcp::handler::server::wrapper::{Json, Parameters};
use rmcp::model::{CallToolRequestParams, RequestMetaObject, RequestParamsMeta, object};
use rmcp::service::RunningService;
use rmcp::{RoleClient, ServiceExt, schemars, tool, tool_router};
use serde::{Deserialize, Serialize};
use serde_json::json;

#[derive(Serialize, Deserialize, schemars::JsonSchema)]
pub(crate) struct Order {
    pub(crate) item: String,
    pub(crate) eur: u32,
}

#[derive(Deserialize, schemars::JsonSchema)]
struct Lookup {
    number: u32,
}

#[derive(Serialize, Deserialize, schemars::JsonSchema)]
struct Found {
    order: Option<Order>,
}

struct OrderBook;

#[tool_router(server_handler)]
impl OrderBook {
    #[tool(description = "Looks an order up by its number")]
    fn find_order(
        &self,
        Parameters(Lookup { number }): Parameters<Lookup>,
        meta: RequestMetaObject,
    ) -> Json<Found> {
        let trace = meta
            .get_traceparent()
            .and_then(|parent| parent.split('-').nth(1));
        // Standard output belongs to the protocol.
        eprintln!(
            "[{}] Orders (MCP): Looking up order {number}.",
            trace.unwrap_or_default()
        );
        let known = [(1041, "a milk jug", 19), (1042, "an espresso machine", 420)];
        let order = known.into_iter().find(|order| order.0 == number);
        let order = order.map(|(_, item, eur)| Order {
            item: item.into(),
            eur,
        });
        Json(Found { order })
    }
}

/// Serves until standard input is closed.
pub(crate) async fn serve() -> Result<(), BoxError> {
    OrderBook
        .serve(rmcp::transport::stdio())
        .await?
        .waiting()
        .await?;
    Ok(())
}

/// A connection to the server's process.
pub(crate) struct Orders(RunningService<RoleClient, ()>);

impl Orders {
    pub(crate) async fn start() -> Result<Self, BoxError> {
        let mut command = tokio::process::Command::new(std::env::current_exe()?);
        let process = command
            .arg("orders")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let pipes = process.stdout.zip(process.stdin).ok_or("no pipes")?;
        Ok(Self(().serve(pipes).await?))
    }

    pub(crate) async fn find(&self, number: u32) -> Result<Option<Order>, BoxError> {
        let arguments = object(json!({"number": number}));
        let mut call = CallToolRequestParams::new("find_order").with_arguments(arguments);
        // MCP carries the trace context in `_meta`.
        let mut headers = Default::default();
        Lineage::current().write_trace(&mut headers);
        if let Some(parent) = headers.get("traceparent") {
            call.set_traceparent(parent.to_str()?);
        }
        Ok(self.0.call_tool(call).await?.into_typed::<Found>()?.order)
    }
}
