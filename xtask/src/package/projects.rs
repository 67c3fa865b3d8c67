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

const ANY_PORT: &str = "127.0.0.1:0";

pub(super) struct Project {
    pub(super) name: &'static str,
    /// Its heading in `docs/embedding.md`. The command has none, and is installed instead.
    pub(super) section: Option<&'static str>,
    pub(super) check: fn(&Source, Command) -> Result<()>,
}

pub(super) const REST: Project = Project {
    name: "rest-service",
    section: Some("A REST-only service"),
    check: rest,
};

const VERIFIER: Project = Project {
    name: "verifier",
    section: Some("A gateway that only verifies cards"),
    check: verifier,
};

/// The command is first, because the checks of the last two use it.
pub(super) static PROJECTS: [Project; 4] = [
    Project {
        name: "a2akit",
        section: None,
        check: demo,
    },
    REST,
    Project {
        name: "grpc-host",
        section: Some("gRPC beside tonic and sqlx"),
        check: grpc,
    },
    VERIFIER,
];

fn demo(source: &Source, mut command: Command) -> Result<()> {
    let (_demo, url) = serve(command.args(["server", "--demo", "--listen", ANY_PORT]))?;
    for binding in ["jsonrpc", "rest", "grpc"] {
        check_hello(&send(source, ["-a", &url], binding)?, "hello")?;
    }
    Ok(())
}

fn rest(source: &Source, mut program: Command) -> Result<()> {
    check_lacks(source, REST.name, &["tonic", "rustls", "a2akit-jsonrpc"])?;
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

fn grpc(source: &Source, mut program: Command) -> Result<()> {
    let (_host, url) = serve(program.arg(ANY_PORT))?;
    check_hello(&send(source, ["-e", &url], "grpc")?, "HELLO")
}

fn verifier(source: &Source, mut program: Command) -> Result<()> {
    check_lacks(source, VERIFIER.name, &["tokio", "hyper"])?;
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
