//! A small MCP host, in place of a chat app. It knows nothing of A2A.

use a2akit::BoxError;
use rmcp::model::{
    CallToolRequestParams, ClientConfig, ElicitRequestParams, ElicitResult, ElicitationAction,
    ElicitationCapability, object,
};
use rmcp::service::RequestContext;
use rmcp::{ClientHandler, ErrorData, RoleClient, ServiceExt};
use serde_json::json;
use tokio::io::DuplexStream;

pub(crate) async fn book(server: DuplexStream) -> Result<(), BoxError> {
    let host = Host.serve(server).await?;
    // A model call goes here: which tool, and with what arguments?
    let tool = host.list_all_tools().await?.remove(0).name;
    let arguments = json!({"text": "I need a flu shot"});
    println!("  Host calls the tool {tool} with {arguments}");
    let call = CallToolRequestParams::new(tool).with_arguments(object(arguments));
    let result = host
        .call_tool(call)
        .await?
        .structured_content
        .unwrap_or_default();
    println!("  Host gets {}", result["data"][0]);
    host.cancel().await?;
    Ok(())
}

struct Host;

impl ClientHandler for Host {
    fn get_info(&self) -> ClientConfig {
        let mut config = ClientConfig::default();
        config.capabilities.elicitation = Some(ElicitationCapability::new());
        config
    }

    async fn create_elicitation(
        &self,
        form: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let ElicitRequestParams::FormElicitationParams { message, .. } = form else {
            return Ok(ElicitResult::new(ElicitationAction::Decline));
        };
        println!("  Host shows a form: {message}");
        println!("  Patient types: 2");
        Ok(ElicitResult::new(ElicitationAction::Accept).with_content(json!({"text": "2"})))
    }
}
