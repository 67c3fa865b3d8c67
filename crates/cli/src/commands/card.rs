//! `a2akit card`.

use a2akit::v03::{self, Finding, Severity};
use a2akit::{ErrorKind, ToJson};

use super::keys;
use crate::connection::{Connection, Received, Signature};
use crate::failure::{Code, Failure, Result};
use crate::output::{self, Console};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Show an agent's card, in its 1.0 form
    Get(Get),
    /// Check a card's signature against --jwks, and show as much of the card as is signed
    Verify(Connection),
    /// Print a card with signatures added
    Sign(keys::Sign),
    /// Make a key to sign cards with, and the key set to publish
    Keygen(keys::Keygen),
}

#[derive(clap::Args)]
pub(crate) struct Get {
    /// List what departs from the specification, and fail if any of it is an error
    #[arg(long, conflicts_with = "extended")]
    validate: bool,

    /// Show the card that the agent gives to authenticated callers
    #[arg(long)]
    extended: bool,

    #[command(flatten)]
    connection: Connection,
}

pub(crate) async fn run(command: Command, console: &Console) -> Result<()> {
    match command {
        Command::Get(args) if args.validate => validate(&args.connection, console).await,
        Command::Get(args) if args.extended => extended(args.connection, console).await,
        Command::Get(args) => show(&args.connection.published()?.card().await?, console),
        Command::Verify(connection) => {
            let target = connection.published()?;
            if !target.verifies() {
                return Err(Failure::usage(
                    "give the publisher's public keys with --jwks",
                ));
            }
            show(&target.card().await?, console)
        }
        Command::Sign(args) => keys::sign(args).await,
        Command::Keygen(args) => keys::generate(&args, console),
    }
}

fn show(Received { card, signature }: &Received, console: &Console) -> Result<()> {
    if console.is_json && !matches!(signature, Signature::Absent) {
        output::note("signature", signature);
    }
    console.show(
        || card.to_json(),
        |page| output::card::card(page, card, &signature.to_string()),
    )
}

async fn extended(connection: Connection, console: &Console) -> Result<()> {
    let target = connection.target()?;
    let agent = target
        .connect_as_declared(target.card().await?.card)
        .await?;
    let claim = agent.client.card().capabilities.extended_agent_card;
    agent.require(claim, "extended card", ErrorKind::UnsupportedOperation)?;
    let card = agent.client.get_extended_agent_card().await?;
    let received = match target.verifies() {
        true => target.read(card.to_json().as_bytes()).await?,
        false => Received {
            signature: Signature::unchecked(&card),
            card,
        },
    };
    show(&received, console)
}

async fn validate(connection: &Connection, console: &Console) -> Result<()> {
    let target = connection.published()?;
    let bytes = target.card_bytes().await?;
    let findings = v03::validate_card(&bytes);
    let is_error = |finding: &&Finding| finding.severity == Severity::Error;
    let errors: Vec<_> = findings.iter().filter(is_error).map(describe).collect();
    if console.is_json {
        // Stdout has one document: the card, or the error that lists what is wrong with it.
        (findings.iter().filter(|it| !is_error(it))).for_each(|it| output::warn(describe(it)));
        if !errors.is_empty() {
            return Err(Failure::new(Code::CardInvalid, errors.join("; ")));
        }
        return show(&target.read(&bytes).await?, console);
    }
    let mut page = output::Page::new(false);
    for finding in &findings {
        let label = if is_error(&finding) {
            "Error"
        } else {
            "Warning"
        };
        page.field(label, describe(finding));
    }
    page.field("Valid", if errors.is_empty() { "yes" } else { "no" });
    page.flush()?;
    if !errors.is_empty() {
        return Err(Failure::new(Code::CardInvalid, "the card is not valid"));
    }
    target.read(&bytes).await.map(drop)
}

fn describe(finding: &Finding) -> String {
    format!("{} (§{})", problem(finding), finding.section)
}

/// Where a finding is, and what is wrong there.
pub(super) fn problem(finding: &Finding) -> String {
    match finding.path.as_str() {
        "" => format!("the card: {}", finding.problem),
        path => format!("{path}: {}", finding.problem),
    }
}
