//! `a2akit send`.

use a2akit::{
    Message, Metadata, SendMessageConfiguration, SendMessageRequest, TaskPushNotificationConfig,
};

use super::parts::Parts;
use crate::connection::Connection;
use crate::failure::{Failure, Result};
use crate::follow::{Job, Report};
use crate::output::{Console, Page, task as text};

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Args {
    #[command(flatten)]
    parts: Parts,

    #[command(flatten)]
    conversation: Conversation,

    #[command(flatten)]
    delivery: Delivery,

    /// The id of the message, to repeat a send that may have arrived [default: a new one]
    #[arg(long, value_name = "ID")]
    message_id: Option<String>,

    /// Point the agent to an earlier task; repeatable
    #[arg(long, value_name = "ID")]
    reference_task_id: Vec<String>,

    /// A media type that you can use; repeatable, preferred first [default: any]
    #[arg(long, value_name = "TYPE")]
    accept: Vec<String>,

    /// Have the agent post the task's events to this URL
    #[arg(long, value_name = "URL")]
    webhook: Option<String>,

    /// A token that each post carries, for the receiver to check
    #[arg(
        long,
        value_name = "TOKEN",
        env = "A2AKIT_WEBHOOK_TOKEN",
        hide_env_values = true
    )]
    webhook_token: Option<String>,

    #[command(flatten)]
    connection: Connection,
}

/// Where a message belongs.
#[derive(clap::Args)]
pub(crate) struct Conversation {
    /// Go on with this task, as when it has asked a question
    #[arg(long, value_name = "ID", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub(super) task_id: Option<String>,

    /// Start the task in this context, beside its earlier ones
    #[arg(long, value_name = "ID", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub(super) context_id: Option<String>,

    /// A JSON object to send as the metadata of the request and of its message
    #[arg(long, value_name = "JSON", value_parser = metadata)]
    metadata: Option<Metadata>,
}

#[derive(clap::Args)]
pub(crate) struct Delivery {
    /// Print the task as soon as it exists, and leave it running
    #[arg(long = "async", aliases = ["return-immediately", "no-wait"], overrides_with = "wait")]
    returns_at_once: bool,

    /// Wait until the task has ended or needs you; the default
    #[arg(long, alias = "watch", overrides_with = "returns_at_once")]
    wait: bool,

    /// Show up to N messages of the task's history
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(i32).range(0..))]
    history: Option<i32>,
}

pub(crate) async fn run(args: Args, console: &Console) -> Result<()> {
    let Delivery {
        returns_at_once,
        history,
        ..
    } = args.delivery;
    if returns_at_once && console.streams {
        let hint = "if A2ACLI_ASYNC is set, --wait overrides it";
        return Err(Failure::usage("--async and --stream exclude each other").hint(hint));
    }
    let mut request = args.conversation.request(args.parts.load()?.into());
    if let Some(id) = args.message_id {
        request.message.message_id = id.into();
    }
    (request.message.reference_task_ids).extend(args.reference_task_id.into_iter().map(Into::into));
    let has_webhook = args.webhook.is_some();
    let webhook = args.webhook.map(|url| TaskPushNotificationConfig {
        url,
        token: args.webhook_token.unwrap_or_default().into(),
        ..Default::default()
    });
    request.configuration = Some(SendMessageConfiguration {
        accepted_output_modes: args.accept,
        history_length: history,
        task_push_notification_config: webhook,
        return_immediately: returns_at_once,
    });

    let agent = args.connection.connect().await?;
    if has_webhook {
        super::push::require_webhooks(&agent)?;
    }
    if console.is_verbose && !console.is_json {
        let mut page = Page::new(true);
        text::message(&mut page, "Sent", &request.message);
        page.flush()?;
    }
    let mut report = Report::new(console, console.streams);
    report.history = history;
    let reply = match returns_at_once {
        true => agent.client.send_message(request).await?,
        false => report.follow(&agent, Job::Send(request.into())).await?,
    };
    report.reply(&reply)
}

impl Conversation {
    pub(super) fn request(&self, message: Message) -> SendMessageRequest {
        SendMessageRequest {
            metadata: self.metadata.clone(),
            ..Message {
                task_id: self.task_id.as_deref().map(Into::into),
                context_id: self.context_id.as_deref().map(Into::into),
                metadata: self.metadata.clone(),
                ..message
            }
            .into()
        }
    }
}

pub(super) fn metadata(json: &str) -> Result<Metadata, String> {
    a2akit::from_json(json).map_err(|cause| format!("expected a JSON object: {cause}"))
}
