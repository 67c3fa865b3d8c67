//! Runs a job on another library's client: `peer-client official` or `peer-client protocol`.

mod official;
mod protocol;

fn main() -> anyhow::Result<()> {
    match std::env::args().nth(1).as_deref() {
        Some("official") => bench_harness::answer_job(official::run),
        Some("protocol") => bench_harness::answer_job(protocol::run),
        _ => anyhow::bail!("usage: peer-client official|protocol"),
    }
}
