//! The parameters and results of calls.

use a2akit_core::{
    AuthenticationInfo, DeleteTaskPushNotificationConfigRequest,
    GetTaskPushNotificationConfigRequest, GetTaskRequest, ListTaskPushNotificationConfigsRequest,
    ListTaskPushNotificationConfigsResponse, Operation, Payload, PushConfigId, Request,
    SendMessageConfiguration, SendMessageRequest, StreamResponse, TaskId,
    TaskPushNotificationConfig,
};
use a2akit_grpc::wire::{Fault, Field, Members, Value, Writer};

use super::{Proto, card, fields, push_limited};
use crate::calls::no_task_list;
use crate::names;

impl Proto {
    pub(crate) fn write_params(self, request: &Request, out: &mut Writer) {
        match request {
            Request::SendMessage(send) | Request::SendStreamingMessage(send) => {
                self.write_send(send, out);
            }
            Request::GetTask(get) => {
                names::task(&get.id).write(1, out);
                get.history_length.unwrap_or(0).write_if_set(2, out);
            }
            Request::CancelTask(cancel) => names::task(&cancel.id).write(1, out),
            Request::SubscribeToTask(subscribe) => names::task(&subscribe.id).write(1, out),
            Request::CreatePushConfig(config) => {
                names::task(&config.task_id).write(1, out);
                config.id.write_if_set(2, out);
                out.nested(3, |out| write_named_config(config, out));
            }
            Request::GetPushConfig(get) => names::config(&get.task_id, &get.id).write(1, out),
            Request::DeletePushConfig(delete) => {
                names::config(&delete.task_id, &delete.id).write(1, out);
            }
            Request::ListPushConfigs(list) => {
                names::task(&list.task_id).write(1, out);
                list.page_size.write_if_set(2, out);
                list.page_token.write_if_set(3, out);
            }
            Request::GetExtendedAgentCard(_) | Request::ListTasks(_) => {}
        }
    }

    pub(crate) fn read_request(
        self,
        operation: Operation,
        members: Members<'_>,
    ) -> Result<Request, Fault> {
        let tenant = String::new();
        Ok(match operation {
            Operation::SendMessage => Request::SendMessage(self.read_send(members)?),
            Operation::SendStreamingMessage => {
                Request::SendStreamingMessage(self.read_send(members)?)
            }
            Operation::GetTask => {
                let mut get = GetTaskRequest::default();
                fields!(members,
                    1 name(value) => get.id = ids(value)?.0,
                    2 history_length(value) => get.history_length = history_length(value)?,
                );
                Request::GetTask(get)
            }
            Operation::CancelTask => Request::CancelTask(named(members)?.0.into()),
            Operation::SubscribeToTask => Request::SubscribeToTask(named(members)?.0.into()),
            Operation::CreatePushConfig => {
                let (mut task_id, mut id) = (TaskId::default(), PushConfigId::default());
                let mut config = TaskPushNotificationConfig::default();
                fields!(members,
                    1 parent(value) => task_id = ids(value)?.0,
                    2 config_id => id,
                    3 config(value) => config = read_named_config(value.members()?)?,
                );
                let id = if id.is_empty() { config.id.clone() } else { id };
                Request::CreatePushConfig(TaskPushNotificationConfig {
                    task_id,
                    id,
                    ..config
                })
            }
            Operation::GetPushConfig => {
                let (task_id, id) = named(members)?;
                Request::GetPushConfig(GetTaskPushNotificationConfigRequest {
                    tenant,
                    task_id,
                    id,
                })
            }
            Operation::DeletePushConfig => {
                let (task_id, id) = named(members)?;
                Request::DeletePushConfig(DeleteTaskPushNotificationConfigRequest {
                    tenant,
                    task_id,
                    id,
                })
            }
            Operation::ListPushConfigs => {
                let mut list = ListTaskPushNotificationConfigsRequest::default();
                fields!(members,
                    1 parent(value) => list.task_id = ids(value)?.0,
                    2 page_size => list.page_size,
                    3 page_token => list.page_token,
                );
                Request::ListPushConfigs(list)
            }
            Operation::GetExtendedAgentCard => Request::GetExtendedAgentCard(Default::default()),
            Operation::ListTasks => return Err(Fault::invalid(no_task_list())),
        })
    }

    pub(crate) fn write_result(self, payload: &Payload, out: &mut Writer) {
        match payload {
            Payload::SentTask(task) => {
                out.nested(1, |out| task.with_task(|task| self.write_task(task, out)));
            }
            Payload::SentMessage(message) => out.nested(2, |out| self.write_message(message, out)),
            Payload::Task(task) => task.with_task(|task| self.write_task(task, out)),
            Payload::PushConfig(config) => write_named_config(config, out),
            Payload::PushConfigs(page) => {
                for config in &page.configs {
                    out.nested(1, |out| write_named_config(config, out));
                }
                page.next_page_token.write_if_set(2, out);
            }
            Payload::Card(card) => card::write(card, out),
            Payload::Empty | Payload::Tasks(_) | Payload::Stream(_) => {}
        }
    }

    /// Reads the result of an operation that is not a stream.
    pub(crate) fn read_result(
        self,
        operation: Operation,
        members: Members<'_>,
    ) -> Result<Payload, Fault> {
        Ok(match operation {
            Operation::GetTask | Operation::CancelTask => {
                Payload::Task(self.read_task(members)?.into())
            }
            Operation::CreatePushConfig | Operation::GetPushConfig => {
                Payload::PushConfig(read_named_config(members)?)
            }
            Operation::ListPushConfigs => {
                let mut page = ListTaskPushNotificationConfigsResponse::default();
                fields!(members,
                    1 configs(value) => page.configs.push(read_named_config(value.members()?)?),
                    2 next_page_token => page.next_page_token,
                );
                Payload::PushConfigs(page)
            }
            Operation::DeletePushConfig => Payload::Empty,
            Operation::GetExtendedAgentCard => Payload::Card(card::read(members)?.into()),
            _ => match self.read_item(members)?.into_inner() {
                StreamResponse::Task(task) => Payload::SentTask(task.into()),
                StreamResponse::Message(message) => Payload::SentMessage(message),
                _ => return Err(Fault::invalid("expected a task or a message")),
            },
        })
    }

    /// There is always a configuration, since without one some servers return at once.
    fn write_send(self, send: &SendMessageRequest, out: &mut Writer) {
        out.nested(1, |out| self.write_message(&send.message, out));
        let unset = SendMessageConfiguration::default();
        let configuration = send.configuration.as_ref().unwrap_or(&unset);
        out.nested(2, |out| {
            configuration.accepted_output_modes.write_if_set(1, out);
            if let Some(config) = &configuration.task_push_notification_config {
                out.nested(2, |out| write_config(config, out));
            }
            configuration
                .history_length
                .unwrap_or(0)
                .write_if_set(3, out);
            (!configuration.return_immediately).write_if_set(4, out);
        });
        send.metadata.write_if_set(3, out);
    }

    fn read_send(self, members: Members<'_>) -> Result<SendMessageRequest, Fault> {
        let mut send = SendMessageRequest::default();
        fields!(members,
            1 message(value) => send.message = self.read_message(value.members()?)?,
            2 configuration(value) => send.configuration = Some(read_configuration(value.members()?)?),
            3 metadata => send.metadata,
        );
        Ok(send)
    }
}

fn read_configuration(members: Members<'_>) -> Result<SendMessageConfiguration, Fault> {
    let (mut configuration, mut blocking) = (SendMessageConfiguration::default(), false);
    fields!(members,
        1 accepted_output_modes(value) => {
            push_limited(&mut configuration.accepted_output_modes, value)?;
        },
        2 push_notification(value) => {
            configuration.task_push_notification_config = Some(read_config(value.members()?)?);
        },
        3 history_length(value) => configuration.history_length = history_length(value)?,
        4 blocking => blocking,
    );
    configuration.return_immediately = !blocking;
    Ok(configuration)
}

fn write_named_config(config: &TaskPushNotificationConfig, out: &mut Writer) {
    names::config(&config.task_id, &config.id).write(1, out);
    out.nested(2, |out| write_config(config, out));
}

fn read_named_config(members: Members<'_>) -> Result<TaskPushNotificationConfig, Fault> {
    let (mut name, mut config) = (None, TaskPushNotificationConfig::default());
    fields!(members,
        1 name(value) => name = names::parse(value.text()?),
        2 push_notification_config(value) => config = read_config(value.members()?)?,
    );
    Ok(names::named(config, name.unwrap_or_default()))
}

fn write_config(config: &TaskPushNotificationConfig, out: &mut Writer) {
    config.id.write_if_set(1, out);
    config.url.write_if_set(2, out);
    config.token.write_if_set(3, out);
    // One scheme is written as a list of one is.
    config.authentication.write_if_set(4, out);
}

fn read_config(members: Members<'_>) -> Result<TaskPushNotificationConfig, Fault> {
    let mut config = TaskPushNotificationConfig::default();
    let (mut schemes, mut info) = (Vec::<String>::new(), AuthenticationInfo::default());
    fields!(members,
        1 id => config.id,
        2 url => config.url,
        3 token => config.token,
        4 authentication(value) => fields!(value.members()?,
            1 schemes(value) => push_limited(&mut schemes, value)?,
            2 credentials => info.credentials,
        ),
    );
    info.scheme = schemes.into_iter().next().unwrap_or_default();
    config.authentication = Some(info).filter(|info| *info != AuthenticationInfo::default());
    Ok(config)
}

/// The ids in a message whose only field is a name.
fn named(members: Members<'_>) -> Result<(TaskId, PushConfigId), Fault> {
    let mut found = Default::default();
    fields!(members, 1 name(value) => found = ids(value)?,);
    Ok(found)
}

fn ids(name: Value<'_>) -> Result<(TaskId, PushConfigId), Fault> {
    names::parse(name.text()?).ok_or_else(|| Fault::invalid("must start with tasks/"))
}

/// The field has no presence, so zero is no limit.
fn history_length(value: Value<'_>) -> Result<Option<i32>, Fault> {
    Ok(Some(i32::read(value)?).filter(|length| *length != 0))
}
