//! What each fresh project must do once it is built.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::recipe::Source;
use crate::interop::http::Received;
use crate::shell::{self, Background};

/// The REST-only service's project.
pub(super) const REST: &str = "rest-service";
const ANY_PORT: &str = "127.0.0.1:0";

/// Installs the command, which [`grpc`] and [`verifier`] then use.
pub(super) fn command(source: &Source) -> Result<()> {
    source.install()?;
    let (_demo, url) = serve(
        source
            .a2akit()
            .args(["server", "--demo", "--listen", ANY_PORT]),
    )?;
    for binding in ["jsonrpc", "rest", "grpc"] {
        check_hello(&send(source, ["-a", &url], binding)?, "hello")?;
    }
    Ok(())
}

pub(super) fn rest(source: &Source) -> Result<()> {
    let mut program = source.build(REST, "A REST-only service")?;
    check_lacks(source, REST, &["tonic", "rustls", "a2akit-jsonrpc"])?;
    let (_service, url) = serve(program.arg(ANY_PORT))?;
    let message = json!({"messageId": "1", "role": "ROLE_USER", "parts": [{"text": "hello"}]});
    let body = json!({"message": message}).to_string();
    let address = url.trim_start_matches("http://");
    let mut stream = TcpStream::connect(address)?;
    write!(
        stream,
        "POST /agent/message:send HTTP/1.1\r\nHost: {address}\r\nA2A-Version: 1.0\r\n\
         Content-Type: application/json\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    )?;
    check_hello(&Received::read(&stream)?.body, "HELLO")
}

pub(super) fn grpc(source: &Source) -> Result<()> {
    let mut program = source.build("grpc-host", "gRPC beside tonic and sqlx")?;
    let (_host, url) = serve(program.arg(ANY_PORT))?;
    check_hello(&send(source, ["-e", &url], "grpc")?, "HELLO")
}

pub(super) fn verifier(source: &Source) -> Result<()> {
    let mut program = source.build("verifier", "A gateway that only verifies cards")?;
    check_lacks(source, "verifier", &["tokio", "hyper"])?;
    let (url, file) = (
        "https://ledger.example.com",
        source.home().join("card.json"),
    );
    let interface = json!({"url": url, "protocolBinding": "JSONRPC", "protocolVersion": "1.0"});
    let card = json!({"name": "Ledger", "supportedInterfaces": [interface]});
    fs::write(&file, card.to_string())?;
    shell::output(source.a2akit().args(["card", "keygen"]))?;
    let sign = ["card", "sign", "--key=card-key.pem", "-a", "./card.json"];
    let signed = shell::output(source.a2akit().args(sign))?;

    fs::write(&file, &signed)?;
    let said = shell::output(&mut program)?;
    ensure!(said == format!("Ledger is at {url}\n"), "it said {said:?}");
    fs::write(&file, signed.replace("Ledger", "Forged"))?;
    ensure!(!program.output()?.status.success(), "it admitted a forgery");
    Ok(())
}

/// Starts a server, and gives the URL that ends its first line.
fn serve(command: &mut Command) -> Result<(Background, String)> {
    let mut server = Background::spawn(command.stdout(Stdio::piped()))?;
    let printed = BufReader::new(server.0.stdout.as_mut().context("no standard output")?);
    let line = printed.lines().next().context("it did not start")??;
    let url = line.rsplit(' ').next().unwrap_or_default().to_owned();
    Ok((server, url))
}

fn send(source: &Source, agent: [&str; 2], binding: &str) -> Result<Value> {
    let mut send = source.a2akit();
    send.args(["send", "hello", "-o", "json", "--transport", binding]);
    Ok(serde_json::from_str(&shell::output(send.args(agent))?)?)
}

fn check_hello(reply: &Value, expected: &str) -> Result<()> {
    let text = &reply["task"]["artifacts"][0]["parts"][0]["text"];
    ensure!(text == expected, "it answered {reply}");
    Ok(())
}

fn check_lacks(source: &Source, project: &str, unwanted: &[&str]) -> Result<()> {
    let mut tree = shell::cargo();
    tree.current_dir(source.home().join(project));
    let tree = shell::output(tree.args(["tree", "--quiet", "--prefix=none"]))?;
    let mut names = tree.lines().filter_map(|line| line.split(' ').next());
    let found = names.find(|name| unwanted.contains(name));
    ensure!(found.is_none(), "it depends on {found:?}");
    Ok(())
}
