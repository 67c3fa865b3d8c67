//! Lines that no `rmcp` host would write.

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use crate::host::*;

#[tokio::test(start_paused = true)]
async fn valid_json_that_cannot_be_read_is_answered_and_the_host_goes_on() {
    // A small pipe cuts every line into pieces.
    let (near, far) = tokio::io::duplex(16);
    let (input, output) = tokio::io::split(far);
    tokio::spawn(bridge(&demo()).serve_pipes(input, output));
    let mut pipe = BufReader::new(near);
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": CURRENT,
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let mut ask = async |id: usize, arguments: &str| {
        let params = format!(r#"{{"name":"demo","arguments":{arguments},"_meta":{meta}}}"#);
        let line =
            format!(r#"{{"jsonrpc":"2.0","method":"tools/call","params":{params},"id":{id}}}"#);
        pipe.write_all((line + "\r\n").as_bytes()).await.unwrap();
        let mut reply = String::new();
        let reading =
            tokio::time::timeout(a2akit_mcp::Bridge::DEFAULT_WAIT, pipe.read_line(&mut reply));
        reading.await.unwrap().unwrap();
        let reply: Value = serde_json::from_str(&reply).unwrap();
        assert_eq!(reply["id"], id);
        reply
    };
    let deep = format!("{}1{}", r#"{"data":"#.repeat(200), "}".repeat(200));
    for (id, arguments) in [r#"{"text":"cut \ud83d"}"#, r#"{"data":1e999}"#, &deep]
        .into_iter()
        .enumerate()
    {
        assert_eq!(ask(id, arguments).await["error"]["code"], -32700);
        let reply = ask(id + 10, r#"{"text":"ping"}"#).await;
        assert_eq!(first_text(&reply["result"]), "pong");
    }
}
