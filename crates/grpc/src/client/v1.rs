//! The methods of the 1.0 service.

use a2akit_core::{Event, Operation, Payload, Request, Result, SendMessageResponse};
use bytes::Bytes;

use super::ClientDialect;
use crate::dialect::V1;
use crate::wire::{Message, Writer, decode};

impl ClientDialect for V1 {
    fn method(operation: Operation) -> Option<&'static str> {
        Some(operation.name())
    }

    fn write_request(self, request: Request, out: &mut Writer) -> Result<()> {
        match request {
            Request::SendMessage(params) | Request::SendStreamingMessage(params) => {
                params.write_members(out);
            }
            Request::GetTask(params) => params.write_members(out),
            Request::ListTasks(params) => params.write_members(out),
            Request::CancelTask(params) => params.write_members(out),
            Request::SubscribeToTask(params) => params.write_members(out),
            Request::CreatePushConfig(params) => params.write_members(out),
            Request::GetPushConfig(params) => params.write_members(out),
            Request::ListPushConfigs(params) => params.write_members(out),
            Request::DeletePushConfig(params) => params.write_members(out),
            Request::GetExtendedAgentCard(params) => params.write_members(out),
        }
        Ok(())
    }

    fn read_reply(self, operation: Operation, message: &Bytes) -> Result<Payload> {
        Ok(match operation {
            Operation::SendMessage => decode::<SendMessageResponse>(message)?.into(),
            Operation::GetTask | Operation::CancelTask => Payload::Task(decode(message)?),
            Operation::ListTasks => Payload::Tasks(decode(message)?),
            Operation::CreatePushConfig | Operation::GetPushConfig => {
                Payload::PushConfig(decode(message)?)
            }
            Operation::ListPushConfigs => Payload::PushConfigs(decode(message)?),
            Operation::GetExtendedAgentCard => Payload::Card(Box::new(decode(message)?)),
            Operation::DeletePushConfig
            | Operation::SendStreamingMessage
            | Operation::SubscribeToTask => Payload::Empty,
        })
    }

    fn read_event(self, message: &Bytes) -> Result<Event> {
        decode(message)
    }
}
