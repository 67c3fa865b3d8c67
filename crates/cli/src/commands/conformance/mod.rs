//! `a2akit conformance`.

mod operations;
mod wire;

use std::time::Duration;

use a2akit::v03::{self, Severity};
use a2akit::{AgentCard, AgentInterface, ErrorKind};
use serde::Serialize;

use super::card::problem;
use crate::connection::{Connection, Target};
use crate::failure::{Code, Failure, Result, protocol_name};
use crate::output::{self, Console, Page};

/// How long an agent gets for each check.
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub(crate) struct Args {
    /// What to say to the agent; something harmless that starts a task checks the most
    #[arg(long, default_value = "Hello")]
    text: String,

    #[command(flatten)]
    connection: Connection,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Verdict {
    Pass,
    Fail,
    /// A recommendation is not followed.
    Warning,
    /// The check could not be made.
    Skip,
}

/// Anything but a pass, with the reason.
struct Objection(Verdict, String);

type Outcome = std::result::Result<(), Objection>;

#[derive(Serialize)]
struct Finding {
    subject: String,
    check: &'static str,
    section: &'static str,
    verdict: Verdict,
    detail: String,
}

/// The findings so far. As text, each is printed when it is made.
struct Findings<'a> {
    console: &'a Console,
    subject: String,
    made: Vec<Finding>,
}

pub(crate) async fn run(args: Args, console: &Console) -> Result<()> {
    let connection = args.connection.or_any_version();
    let target = connection.published()?;
    let bytes = target.card_bytes().await?;
    let mut findings = Findings {
        console,
        subject: String::new(),
        made: Vec::new(),
    };
    findings.begin("the card".to_owned())?;
    check_card(&bytes, &mut findings)?;
    match target.read(&bytes).await {
        Ok(received) => {
            let card = &received.card;
            let interfaces = card.supported_interfaces.iter();
            let mut chosen = interfaces.filter(|it| target.selects(it)).peekable();
            if chosen.peek().is_none() {
                return Err(Failure::usage("the card has no such interface"));
            }
            for interface in chosen {
                let checks = check_interface(&target, card, interface, &args.text, &mut findings);
                target.in_time(checks).await??;
            }
        }
        Err(failure) => findings.add("can be used", "8.3", fail(failure.message))?,
    }
    findings.conclude()
}

fn check_card(bytes: &[u8], findings: &mut Findings<'_>) -> Result<()> {
    let found = v03::validate_card(bytes);
    if found.iter().all(|it| it.severity != Severity::Error) {
        findings.add("follows the schema", "4.4.1", Ok(()))?;
    }
    found.iter().try_for_each(|finding| {
        let verdict = match finding.severity {
            Severity::Error => Verdict::Fail,
            Severity::Warning => Verdict::Warning,
        };
        let outcome = Err(Objection(verdict, problem(finding)));
        findings.add("follows the schema", finding.section, outcome)
    })
}

async fn check_interface(
    target: &Target<'_>,
    card: &AgentCard,
    interface: &AgentInterface,
    text: &str,
    findings: &mut Findings<'_>,
) -> Result<()> {
    let (binding, version) = (&interface.protocol_binding, &interface.protocol_version);
    findings.begin(format!("{binding} {version} {}", interface.url))?;
    let narrowed = AgentCard {
        supported_interfaces: vec![interface.clone()],
        ..card.clone()
    };
    let agent = match target.connect(narrowed).await {
        Ok(agent) => agent,
        Err(failure) => return findings.add("can be called", "8.3", skip(failure.message)),
    };
    let is_current = !version.starts_with("0.");
    let Some(task) = operations::check(&agent.client, text, is_current, findings).await? else {
        return Ok(());
    };
    if is_current {
        wire::check(&agent, &target.http, task.as_ref(), findings).await?;
    }
    Ok(())
}

impl Findings<'_> {
    fn begin(&mut self, subject: String) -> Result<()> {
        self.subject = subject;
        self.print(|page| {
            if !self.made.is_empty() {
                page.gap();
            }
            page.field("Checking", &self.subject);
        })
    }

    async fn run(
        &mut self,
        check: &'static str,
        section: &'static str,
        probe: impl Future<Output = Outcome>,
    ) -> Result<()> {
        let outcome = tokio::time::timeout(PATIENCE, probe).await;
        let outcome = outcome.unwrap_or_else(|_| fail(format!("no end within {PATIENCE:?}")));
        self.add(check, section, outcome)
    }

    fn add(&mut self, check: &'static str, section: &'static str, outcome: Outcome) -> Result<()> {
        let Objection(verdict, detail) =
            (outcome.err()).unwrap_or(Objection(Verdict::Pass, String::new()));
        let detail = output::log::redact(&detail);
        self.print(|page| match verdict {
            Verdict::Pass => page.field("Pass", format!("{check} (§{section})")),
            Verdict::Fail => page.field("FAIL", format!("{check} (§{section}): {detail}")),
            Verdict::Warning => page.field("Warning", format!("{check} (§{section}): {detail}")),
            Verdict::Skip => page.field("Skip", format!("{check} (§{section}): {detail}")),
        })?;
        self.made.push(Finding {
            subject: self.subject.clone(),
            check,
            section,
            verdict,
            detail,
        });
        Ok(())
    }

    fn print(&self, text: impl FnOnce(&mut Page)) -> Result<()> {
        match self.console.is_json {
            true => Ok(()),
            false => self.console.show(String::new, text),
        }
    }

    fn conclude(self) -> Result<()> {
        let [passed, failed, warnings, skipped] = [
            Verdict::Pass,
            Verdict::Fail,
            Verdict::Warning,
            Verdict::Skip,
        ]
        .map(|verdict| self.made.iter().filter(|it| it.verdict == verdict).count());
        let report = serde_json::json!({
            "passed": passed,
            "failed": failed,
            "warnings": warnings,
            "skipped": skipped,
            "findings": self.made,
        });
        let summary =
            format!("{passed} passed, {failed} failed, {warnings} warned, {skipped} skipped");
        let text = |page: &mut Page| {
            page.gap();
            page.field("Result", &summary);
        };
        self.console.show(|| report.to_string(), text)?;
        let has_called = (self.made.iter())
            .any(|it| it.check == operations::ANSWERS && it.verdict == Verdict::Pass);
        match (failed, has_called) {
            (0, true) => Ok(()),
            (0, false) => {
                Err(Failure::new(Code::Nonconforming, "no interface could be checked").shown())
            }
            _ => Err(Failure::new(Code::Nonconforming, "the agent does not conform").shown()),
        }
    }
}

fn fail(detail: impl Into<String>) -> Outcome {
    Err(Objection(Verdict::Fail, detail.into()))
}

fn skip(detail: impl Into<String>) -> Outcome {
    Err(Objection(Verdict::Skip, detail.into()))
}

fn ensure(holds: bool, otherwise: impl Into<String>) -> Outcome {
    if holds { Ok(()) } else { fail(otherwise) }
}

/// Passes if the call was refused with this error.
fn refused<T>(outcome: a2akit::Result<T>, kind: ErrorKind) -> Outcome {
    let expected = protocol_name(kind);
    match outcome {
        Err(error) if error.kind() == kind => Ok(()),
        Err(error) => {
            let Objection(verdict, detail) = error.into();
            Err(Objection(
                verdict,
                format!("expected {expected}, got {detail}"),
            ))
        }
        Ok(_) => fail(format!("expected {expected}, and the call succeeded")),
    }
}

/// An agent is free to keep this caller from an operation, or to slow it down.
impl From<a2akit::Error> for Objection {
    fn from(error: a2akit::Error) -> Self {
        let verdict = match error.kind() {
            ErrorKind::PermissionDenied | ErrorKind::ResourceExhausted => Verdict::Skip,
            _ => Verdict::Fail,
        };
        let failure = Failure::from(error);
        Self(
            verdict,
            format!("{}: {}", failure.code.name(), failure.message),
        )
    }
}
