//! The smallest client: `hello-client [URL]`.

#[tokio::main]
async fn main() -> a2akit::Result<()> {
    let url = std::env::args().nth(1).unwrap_or("127.0.0.1:8080".into());
    let agent = a2akit::connect(url).await?;
    println!("{}", agent.send_message("world").await?.text());
    Ok(())
}
