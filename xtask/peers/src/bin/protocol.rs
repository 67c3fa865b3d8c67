//! The demo agent on `a2a-protocol-server`.

use std::sync::Arc;

use a2a_protocol_server::{
    ApiKeyAuthInterceptor, CombinedDispatcher, DispatchConfig, EventEmitter, GrpcConfig,
    GrpcDispatcher, HandlerLimits, HttpPushSender, PostgresTaskStore, RequestHandler,
    RequestHandlerBuilder, SqliteTaskStore, TaskStoreConfig, agent_executor,
};
use a2a_protocol_types::{
    AgentCard, ContextId, Message, Part, StreamResponse, TaskState, TaskStatus,
    TaskStatusUpdateEvent,
};
use anyhow::Result;
use clap::Parser;
use peers::{Behaviour, LIFTED_MESSAGE_SIZE, Options, QUESTION, pause};
use serde_json::json;
use sqlx::sqlite::{SqliteConnectOptions, SqlitePoolOptions, SqliteSynchronous};

#[tokio::main]
async fn main() -> Result<()> {
    let options = Options::parse();
    let handler = Arc::new(handler(&options).await?);
    if options.grpc {
        let mut config = GrpcConfig::default();
        if options.lift_limits {
            config = config.with_max_message_size(LIFTED_MESSAGE_SIZE);
        }
        GrpcDispatcher::new(handler, config).serve_with_listener(options.listener()?)?;
        return std::future::pending().await;
    }
    let mut config = DispatchConfig::default();
    if options.lift_limits {
        config = config.with_max_request_body_size(LIFTED_MESSAGE_SIZE);
    }
    // This sets TCP_NODELAY itself.
    let dispatcher = CombinedDispatcher::with_config(handler, config);
    Ok(a2a_protocol_server::serve(options.listen, dispatcher).await?)
}

struct Demo;

agent_executor!(Demo, |context, queue| async {
    let emit = EventEmitter::new(context, queue);
    let say = |text| Message::agent_text(format!("re-{}", context.message.id), text);
    let numbered = |i| vec![Part::text(format!("{i} "))];
    let parts = &context.message.parts;
    let behaviour = Behaviour::of(parts.first().and_then(Part::text_content));
    match behaviour {
        Behaviour::Ping => return queue.write(StreamResponse::Message(say("pong"))).await,
        Behaviour::Reject => return emit.status(TaskState::Rejected).await,
        Behaviour::Ask => {
            let mut status = TaskStatus::with_timestamp(TaskState::InputRequired);
            status.message = Some(say(QUESTION));
            let update = TaskStatusUpdateEvent {
                task_id: context.task_id.clone(),
                context_id: ContextId::new(context.context_id.clone()),
                status,
                metadata: None,
            };
            return queue.write(StreamResponse::StatusUpdate(update)).await;
        }
        _ => emit.status(TaskState::Working).await?,
    }
    match behaviour {
        Behaviour::Stream(count, gap) => {
            for i in 0..count {
                pause(gap.filter(|_| i > 0)).await;
                emit.artifact("stream", numbered(i), Some(i > 0), Some(i + 1 == count))
                    .await?;
            }
        }
        Behaviour::Artifacts(count) => {
            for i in 0..count {
                emit.artifact(&i.to_string(), numbered(i), None, Some(true))
                    .await?;
            }
        }
        Behaviour::Sleep(time) => {
            pause(Some(time)).await;
            emit.artifact("done", vec![Part::text("done")], None, Some(true))
                .await?;
        }
        _ => {
            emit.artifact("echo", parts.clone(), None, Some(true))
                .await?
        }
    }
    emit.status(TaskState::Completed).await
});

async fn handler(options: &Options) -> Result<RequestHandler> {
    let mut builder = RequestHandlerBuilder::new(Demo).with_agent_card(card(options)?);
    if options.store.starts_with("sqlite:") {
        builder = builder.with_task_store(sqlite(&options.store).await?);
    } else if options.store.starts_with("postgres:") {
        builder =
            builder.with_task_store(PostgresTaskStore::with_migrations(&options.store).await?);
    } else if options.lift_limits {
        builder =
            builder.with_task_store_config(TaskStoreConfig::default().with_max_capacity(None));
    }
    if options.lift_limits {
        let mut limits = HandlerLimits::default();
        limits.max_parts_per_artifact = usize::MAX;
        builder = builder
            .with_handler_limits(limits)
            .with_max_concurrent_streams(usize::MAX);
    }
    if let Some(events) = options.burst {
        builder = builder.with_event_queue_capacity(events);
    }
    if options.allow_private_webhooks {
        builder = builder.with_push_sender(HttpPushSender::new().allow_private_urls());
    }
    if let Some((name, key)) = options.caller() {
        builder =
            builder.with_interceptor(ApiKeyAuthInterceptor::with_labelled_keys([(key, name)]));
    }
    Ok(builder.build()?)
}

/// The store with the library's own settings, except that a commit reaches the disk, as a2akit's does.
async fn sqlite(url: &str) -> Result<SqliteTaskStore> {
    // This makes the file and puts it in WAL mode, which lasts.
    SqliteTaskStore::with_migrations(url).await?;
    let options = url
        .parse::<SqliteConnectOptions>()?
        .synchronous(SqliteSynchronous::Full);
    let pool = SqlitePoolOptions::new()
        .max_connections(8)
        .connect_with(options)
        .await?;
    Ok(SqliteTaskStore::from_pool(pool).await?)
}

fn card(options: &Options) -> Result<AgentCard> {
    let url = format!("http://{}", options.listen);
    let bindings: &[_] = if options.grpc {
        &["GRPC"]
    } else {
        &["JSONRPC", "HTTP+JSON"]
    };
    let interface = |name| json!({"url": url, "protocolBinding": name, "protocolVersion": "1.0"});
    let mut card = json!({
        "name": "demo",
        "description": "The demo agent",
        "version": "1.0.0",
        "supportedInterfaces": bindings.iter().map(interface).collect::<Vec<_>>(),
        "capabilities": {"streaming": true, "pushNotifications": options.allow_private_webhooks},
        "defaultInputModes": ["*/*"],
        "defaultOutputModes": ["*/*"],
        "skills": [{"id": "demo", "name": "Demo", "description": "Echoes", "tags": ["demo"]}],
    });
    if options.caller().is_some() {
        let scheme = json!({"apiKeySecurityScheme": {"location": "header", "name": "X-API-Key"}});
        card["securitySchemes"] = json!({"key": scheme});
        card["securityRequirements"] = json!([{"schemes": {"key": {"list": []}}}]);
    }
    Ok(serde_json::from_value(card)?)
}
