//! The methods of the 1.0 service.

use std::convert::identity;

use a2akit_core::{Event, Payload, Request};
use tonic::Status;
use tonic::body::Body;
use tower_service::Service as _;

use super::{Call, Events, Reply, ServerDialect};
use crate::dialect::V1;
use generated::a2_a_service_server::{A2AService, A2AServiceServer};
use messages::SendMessageResponse;

#[allow(unreachable_pub, clippy::use_self)]
mod generated {
    use super::messages;
    use crate::server::Codec;

    include!("../generated/v1.rs");
}

/// The type behind each message name. Tasks and events stay shared with the store.
#[allow(unreachable_pub)]
mod messages {
    pub use a2akit_core::{
        Event as StreamResponse, TaskPage as ListTasksResponse, TaskSnapshot as Task, *,
    };

    pub type Empty = ();

    pub enum SendMessageResponse {
        Task(Task),
        Message(Message),
    }

    crate::oneofs!(SendMessageResponse { 1 task => Task, 2 message => Message };);
}

impl ServerDialect for V1 {
    fn serve(self, call: Call, request: http::Request<Body>, max_message_bytes: usize) -> Reply {
        A2AServiceServer::new(call)
            .max_decoding_message_size(max_message_bytes)
            .call(request)
    }
}

/// Each line is a method, its operation, and how its reply is taken from the handler's payload.
macro_rules! methods {
    ($($method:ident($params:ident) -> $reply:ty: $operation:ident, $take:expr;)*) => {
        #[tonic::async_trait]
        impl A2AService for Call {
            type SendStreamingMessageStream = Events<Event>;
            type SubscribeToTaskStream = Events<Event>;

            $(async fn $method(
                &self,
                request: tonic::Request<messages::$params>,
            ) -> Result<tonic::Response<$reply>, Status> {
                self.answer(Request::$operation(request.into_inner()), $take).await
            })*
        }
    };
}

macro_rules! take {
    ($($pattern:pat => $reply:expr),*) => {
        |payload| match payload {
            $($pattern => Some($reply),)*
            _ => None,
        }
    };
}

methods! {
    send_message(SendMessageRequest) -> SendMessageResponse: SendMessage, take!(
        Payload::SentTask(task) => SendMessageResponse::Task(task),
        Payload::SentMessage(message) => SendMessageResponse::Message(message)
    );
    send_streaming_message(SendMessageRequest) -> Events<Event>:
        SendStreamingMessage, |payload| Events::of(payload, identity);
    get_task(GetTaskRequest) -> messages::Task:
        GetTask, take!(Payload::Task(task) => task);
    list_tasks(ListTasksRequest) -> messages::ListTasksResponse:
        ListTasks, take!(Payload::Tasks(page) => page);
    cancel_task(CancelTaskRequest) -> messages::Task:
        CancelTask, take!(Payload::Task(task) => task);
    subscribe_to_task(SubscribeToTaskRequest) -> Events<Event>:
        SubscribeToTask, |payload| Events::of(payload, identity);
    create_task_push_notification_config(TaskPushNotificationConfig)
        -> messages::TaskPushNotificationConfig:
        CreatePushConfig, take!(Payload::PushConfig(config) => config);
    get_task_push_notification_config(GetTaskPushNotificationConfigRequest)
        -> messages::TaskPushNotificationConfig:
        GetPushConfig, take!(Payload::PushConfig(config) => config);
    list_task_push_notification_configs(ListTaskPushNotificationConfigsRequest)
        -> messages::ListTaskPushNotificationConfigsResponse:
        ListPushConfigs, take!(Payload::PushConfigs(configs) => configs);
    delete_task_push_notification_config(DeleteTaskPushNotificationConfigRequest) -> ():
        DeletePushConfig, take!(Payload::Empty => ());
    get_extended_agent_card(GetExtendedAgentCardRequest) -> messages::AgentCard:
        GetExtendedAgentCard, take!(Payload::Card(card) => *card);
}
