//! `a2akit task push-config`.

use std::net::SocketAddr;

use a2akit::http::server::Listener;
use a2akit::{
    AuthenticationInfo, ErrorKind, ListTaskPushNotificationConfigsRequest, PushConfigId,
    TaskPushNotificationConfig, ToJson,
};

use crate::connection::{Agent, Connection};
use crate::failure::{Failure, Result};
use crate::output::log::{self, REDACTED};
use crate::output::{self, Console, Page, task as text};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Have the agent post a task's events to a URL
    Create(Create),
    /// Show one of a task's webhooks
    Get(One),
    /// List a task's webhooks
    List(OfTask),
    /// Remove a webhook
    Delete(One),
    /// Be a webhook: take an agent's posts, and print their events until Ctrl-C
    Listen(Listen),
}

#[derive(clap::Args)]
pub(crate) struct OfTask {
    /// The task
    task: String,

    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Args)]
pub(crate) struct One {
    /// The task
    task: String,

    /// The webhook's id
    id: String,

    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Args)]
pub(crate) struct Create {
    /// Where to post
    #[arg(long)]
    url: String,

    /// The webhook's id [default: the agent's choice]
    #[arg(long)]
    id: Option<String>,

    /// A token that each post carries, for the receiver to check
    #[arg(long, env = "A2AKIT_WEBHOOK_TOKEN", hide_env_values = true)]
    token: Option<String>,

    /// The scheme of each post's Authorization header
    #[arg(
        long,
        value_name = "SCHEME",
        default_value = "Bearer",
        requires = "auth_credentials"
    )]
    auth_scheme: String,

    /// The credentials of that header
    #[arg(long, value_name = "SECRET")]
    auth_credentials: Option<String>,

    #[command(flatten)]
    of: OfTask,
}

#[derive(clap::Args)]
pub(crate) struct Listen {
    /// The address; port 0 takes any free port
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:9090")]
    listen: SocketAddr,

    /// The token that posts must carry [default: a new one, which is printed]
    #[arg(long, env = "A2AKIT_WEBHOOK_TOKEN", hide_env_values = true)]
    token: Option<String>,
}

pub(crate) async fn run(command: Command, console: &Console) -> Result<()> {
    let show = |config: TaskPushNotificationConfig| {
        console.show(|| config.to_json(), |page| describe(page, &config))
    };
    match command {
        Command::Create(args) => {
            (args.token.iter().chain(&args.auth_credentials)).for_each(|it| log::hide(it));
            let config = TaskPushNotificationConfig {
                id: args.id.unwrap_or_default().into(),
                task_id: args.of.task.into(),
                url: args.url,
                token: args.token.unwrap_or_default().into(),
                authentication: args.auth_credentials.map(|secret| AuthenticationInfo {
                    scheme: args.auth_scheme,
                    credentials: secret.into(),
                }),
                ..Default::default()
            };
            let agent = connect(&args.of.connection).await?;
            show(agent.client.create_push_config(config).await?)
        }
        Command::Get(args) => {
            let agent = connect(&args.connection).await?;
            show(agent.client.get_push_config(args.task, args.id).await?)
        }
        Command::List(args) => list(args, console).await,
        Command::Delete(args) => {
            let agent = connect(&args.connection).await?;
            agent
                .client
                .delete_push_config(&*args.task, &*args.id)
                .await?;
            let text = |page: &mut Page| {
                page.field("Task", &args.task);
                page.field("Deleted", &args.id);
            };
            console.show(|| "{}".to_owned(), text)
        }
        Command::Listen(args) => listen(args, console).await,
    }
}

async fn connect(connection: &Connection) -> Result<Agent> {
    let agent = connection.connect().await?;
    require_webhooks(&agent).map(|()| agent)
}

pub(super) fn require_webhooks(agent: &Agent) -> Result<()> {
    let claim = agent.client.card().capabilities.push_notifications;
    agent.require(
        claim,
        "push notifications",
        ErrorKind::PushNotificationNotSupported,
    )
}

async fn list(args: OfTask, console: &Console) -> Result<()> {
    let agent = connect(&args.connection).await?;
    let mut request = ListTaskPushNotificationConfigsRequest {
        task_id: args.task.into(),
        ..Default::default()
    };
    let mut all = agent.client.list_push_configs(request.clone()).await?;
    let mut pages = super::task::Pages::default();
    while pages.has_next(&all.next_page_token)? {
        request.page_token = all.next_page_token;
        let page = agent.client.list_push_configs(request.clone()).await?;
        all.configs.extend(page.configs);
        all.next_page_token = page.next_page_token;
    }
    let text = |page: &mut Page| {
        for config in &all.configs {
            describe(page, config);
            page.gap();
        }
        page.field("Total", all.configs.len());
    };
    console.show(|| all.to_json(), text)
}

fn describe(page: &mut Page, config: &TaskPushNotificationConfig) {
    page.field("Task", &config.task_id);
    page.field("Webhook", &config.id);
    page.field("URL", &config.url);
    if !config.token.is_empty() {
        page.field("Token", REDACTED);
    }
    if let Some(authentication) = &config.authentication {
        page.field(
            "Authorization",
            format!("{} {REDACTED}", authentication.scheme),
        );
    }
}

async fn listen(args: Listen, console: &Console) -> Result<()> {
    if console.is_json && !console.streams {
        return Err(Failure::usage(
            "the posts are more than one JSON document; add --stream",
        ));
    }
    let listener = Listener::bind(args.listen)
        .map_err(|cause| Failure::internal(format!("cannot listen on {}: {cause}", args.listen)))?;
    output::note("URL", format!("http://{}", listener.local_addr()));
    let token = args.token.unwrap_or_else(|| {
        let token = PushConfigId::random().to_string();
        output::note("Token", &token);
        token
    });
    let (receiver, mut events) = a2akit::webhooks::receiver(token)?;
    tokio::spawn(listener.serve(move |post, _| receiver.answer(post), std::future::pending()));
    while let Some(event) = events.next().await {
        let event = event?;
        let text = |page: &mut Page| {
            text::notification(page, &event);
            page.gap();
        };
        console.show(|| event.to_json(), text)?;
    }
    Ok(())
}
