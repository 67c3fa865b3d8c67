//! 0.3's gRPC service.

use std::convert::Infallible;

use a2akit_core::{BoxFuture, Event, Handler, Operation, Payload};
use a2akit_grpc::dialect::{Call, Events, ServerDialect, status_of};
use a2akit_grpc::wire::{Fault, Members, Message, Value, Writer};
use bytes::Bytes;
use tonic::Status;
use tonic::body::Body;
use tower_service::Service as _;

use super::configs::OptionalConfigId;
use crate::Flavor;
use crate::files::KnownFlavor;
use crate::grpc::Proto;
use generated::a2_a_service_server::{A2AService, A2AServiceServer};

/// The gRPC service `a2a.v1.A2AService`. A tonic router takes it beside 1.0's.
pub type GrpcService = a2akit_grpc::Service<Proto>;

/// What the path of each of its methods starts with.
pub const GRPC_PATH: &str = "/a2a.v1.A2AService/";

/// Serves `handler` as 0.3's gRPC service.
pub fn grpc(handler: impl Handler, flavor: Flavor) -> GrpcService {
    let handler = KnownFlavor::serving(OptionalConfigId(handler), flavor);
    GrpcService::in_dialect(handler, Proto(flavor))
}

#[allow(unreachable_pub, clippy::use_self)]
mod generated {
    use a2akit_grpc::dialect::Codec;

    use super::messages;

    include!("../generated/v0_3.rs");
}

/// The type behind each message name.
#[allow(unreachable_pub)]
mod messages {
    use super::{Bytes, Event, Payload, Proto};

    /// A request. tonic's codec has no state, so it is read later, where the flavor is known.
    pub struct Unread(pub(super) Bytes);

    pub enum Reply {
        Result(Proto, Payload),
        Event(Proto, Event),
    }

    pub use {
        Reply as AgentCard, Reply as Empty, Reply as ListTaskPushNotificationConfigResponse,
        Reply as SendMessageResponse, Reply as StreamResponse, Reply as Task,
        Reply as TaskPushNotificationConfig, Unread as CancelTaskRequest,
        Unread as CreateTaskPushNotificationConfigRequest,
        Unread as DeleteTaskPushNotificationConfigRequest, Unread as GetAgentCardRequest,
        Unread as GetTaskPushNotificationConfigRequest, Unread as GetTaskRequest,
        Unread as ListTaskPushNotificationConfigRequest, Unread as SendMessageRequest,
        Unread as TaskSubscriptionRequest,
    };
}

use messages::{Reply, Unread};

impl Message for Unread {
    fn write_members(&self, _: &mut Writer) {
        unreachable!("a server writes no request");
    }

    fn read_members(members: Members<'_>) -> Result<Self, Fault> {
        Value::Delimited(members).bytes().map(Self)
    }
}

impl Message for Reply {
    fn write_members(&self, out: &mut Writer) {
        match self {
            Self::Result(proto, payload) => proto.write_result(payload, out),
            Self::Event(proto, event) => proto.write_event(event, out),
        }
    }

    fn read_members(_: Members<'_>) -> Result<Self, Fault> {
        unreachable!("a server reads no reply");
    }
}

impl ServerDialect for Proto {
    fn serve(
        self,
        mut call: Call,
        request: http::Request<Body>,
        max_message_bytes: usize,
    ) -> BoxFuture<'static, Result<http::Response<Body>, Infallible>> {
        let flavor = self.0.for_caller(&call.context().headers);
        A2AServiceServer::new(Methods(call, Self(flavor)))
            .max_decoding_message_size(max_message_bytes)
            .call(request)
    }
}

struct Methods(Call, Proto);

impl Methods {
    fn result(&self, payload: Payload) -> Option<Reply> {
        Some(Reply::Result(self.1, payload))
    }

    fn events(&self, payload: Payload) -> Option<Events<Reply>> {
        Events::of(
            payload,
            match self.1.0 {
                Flavor::Python => |event| Reply::Event(Proto(Flavor::Python), event),
                Flavor::Auto | Flavor::JavaScript => {
                    |event| Reply::Event(Proto(Flavor::JavaScript), event)
                }
            },
        )
    }
}

/// Each line is a method, its operation, and how its reply is made from the handler's payload.
macro_rules! methods {
    ($($method:ident: $operation:ident, $make:ident -> $reply:ty;)*) => {
        #[tonic::async_trait]
        impl A2AService for Methods {
            type SendStreamingMessageStream = Events<Reply>;
            type TaskSubscriptionStream = Events<Reply>;

            $(async fn $method(
                &self,
                request: tonic::Request<Unread>,
            ) -> Result<tonic::Response<$reply>, Status> {
                let read = self.1.read_request(Operation::$operation, Members::new(&request.into_inner().0));
                let request = read.map_err(|fault| status_of(&fault.into()))?;
                self.0.answer(request, |payload| self.$make(payload)).await
            })*
        }
    };
}

methods! {
    send_message: SendMessage, result -> Reply;
    send_streaming_message: SendStreamingMessage, events -> Events<Reply>;
    get_task: GetTask, result -> Reply;
    cancel_task: CancelTask, result -> Reply;
    task_subscription: SubscribeToTask, events -> Events<Reply>;
    create_task_push_notification_config: CreatePushConfig, result -> Reply;
    get_task_push_notification_config: GetPushConfig, result -> Reply;
    list_task_push_notification_config: ListPushConfigs, result -> Reply;
    delete_task_push_notification_config: DeletePushConfig, result -> Reply;
    get_agent_card: GetExtendedAgentCard, result -> Reply;
}
