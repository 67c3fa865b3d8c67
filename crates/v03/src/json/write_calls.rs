//! Writing the parameters and results of calls.

use a2akit_core::{
    JsonWriter, Payload, Request, SendMessageConfiguration, SendMessageRequest,
    TaskPushNotificationConfig,
};

use super::Shape;
use super::write::{list, optional, required};
use crate::{Flavor, card_json, names};

impl Shape {
    /// Writes JSON-RPC's `params`, or a REST body.
    pub(crate) fn write_request(self, request: &Request, out: &mut JsonWriter) {
        out.raw("{");
        match (request, self) {
            (Request::SendMessage(send) | Request::SendStreamingMessage(send), _) => {
                self.send_members(send, out);
            }
            (Request::CreatePushConfig(config), Self::Proto(flavor)) => {
                required(r#""parent":"#, &names::task(&config.task_id), out);
                optional(r#""configId":"#, &config.id, out);
                out.raw(r#""config":"#);
                self.write_task_config(config, out);
                // The JavaScript SDK reads it wrapped in 0.3 and bare in 1.x. Python refuses extras.
                if flavor == Flavor::JavaScript {
                    out.raw(",");
                    self.task_config_members(config, out);
                }
            }
            (Request::CreatePushConfig(config), _) => self.task_config_members(config, out),
            (Request::CancelTask(cancel), Self::Proto(_)) => {
                required(r#""name":"#, &names::task(&cancel.id), out);
            }
            (_, Self::Proto(_)) | (Request::ListTasks(_) | Request::GetExtendedAgentCard(_), _) => {
            }
            (Request::GetTask(get), _) => {
                required(r#""id":"#, &get.id, out);
                optional(r#""historyLength":"#, &get.history_length, out);
            }
            (Request::CancelTask(cancel), _) => {
                required(r#""id":"#, &cancel.id, out);
                optional(r#""metadata":"#, &cancel.metadata, out);
            }
            (Request::SubscribeToTask(subscribe), _) => required(r#""id":"#, &subscribe.id, out),
            (Request::GetPushConfig(get), _) => {
                required(r#""id":"#, &get.task_id, out);
                optional(r#""pushNotificationConfigId":"#, &get.id, out);
            }
            (Request::ListPushConfigs(list), _) => required(r#""id":"#, &list.task_id, out),
            (Request::DeletePushConfig(delete), _) => {
                required(r#""id":"#, &delete.task_id, out);
                required(r#""pushNotificationConfigId":"#, &delete.id, out);
            }
        }
        out.close(b'}');
    }

    pub(crate) fn write_result(self, payload: &Payload, out: &mut JsonWriter) {
        match payload {
            Payload::SentTask(task) => self.wrapped("task", out, |out| {
                task.with_task(|task| self.write_task(task, out));
            }),
            Payload::SentMessage(message) => {
                self.wrapped("message", out, |out| self.write_message(message, out));
            }
            Payload::Task(task) => task.with_task(|task| self.write_task(task, out)),
            Payload::PushConfig(config) => self.write_task_config(config, out),
            Payload::PushConfigs(page) => {
                out.raw(self.pick("", r#"{"configs":"#));
                list(&page.configs, out, |config, out| {
                    self.write_task_config(config, out);
                });
                if self != Self::Tagged {
                    out.raw(",");
                    optional(r#""nextPageToken":"#, &page.next_page_token, out);
                    out.close(b'}');
                }
            }
            // Both SDKs' REST clients expect the card as it is published, not the proto's.
            Payload::Card(card) => out.raw(card_json(card)),
            Payload::Empty | Payload::Tasks(_) | Payload::Stream(_) => {
                out.raw(self.pick("null", "{}"));
            }
        }
    }

    /// `blocking` is always written, since servers differ on its default, and so is
    /// `acceptedOutputModes`, which 0.2 requires.
    fn send_members(self, send: &SendMessageRequest, out: &mut JsonWriter) {
        out.raw(r#""message":"#);
        self.write_message(&send.message, out);
        let unset = SendMessageConfiguration::default();
        let configuration = send.configuration.as_ref().unwrap_or(&unset);
        out.raw(r#","configuration":{"#);
        required(
            r#""acceptedOutputModes":"#,
            &configuration.accepted_output_modes,
            out,
        );
        required(r#""blocking":"#, &!configuration.return_immediately, out);
        optional(r#""historyLength":"#, &configuration.history_length, out);
        if let Some(config) = &configuration.task_push_notification_config {
            out.raw(self.pick(r#""pushNotificationConfig":"#, r#""pushNotification":"#));
            write_config(config, out);
        }
        out.close(b'}');
        out.raw(",");
        optional(r#""metadata":"#, &send.metadata, out);
    }

    fn write_task_config(self, config: &TaskPushNotificationConfig, out: &mut JsonWriter) {
        out.raw("{");
        self.task_config_members(config, out);
        out.close(b'}');
    }

    fn task_config_members(self, config: &TaskPushNotificationConfig, out: &mut JsonWriter) {
        match self {
            Self::Tagged => required(r#""taskId":"#, &config.task_id, out),
            Self::Proto(_) => required(
                r#""name":"#,
                &names::config(&config.task_id, &config.id),
                out,
            ),
        }
        out.raw(r#""pushNotificationConfig":"#);
        write_config(config, out);
        out.raw(",");
    }
}

fn write_config(config: &TaskPushNotificationConfig, out: &mut JsonWriter) {
    required(r#"{"url":"#, &config.url, out);
    optional(r#""id":"#, &config.id, out);
    optional(r#""token":"#, &config.token, out);
    if let Some(info) = &config.authentication {
        out.raw(r#""authentication":{"schemes":["#);
        out.string(&info.scheme);
        out.raw("],");
        optional(r#""credentials":"#, &info.credentials, out);
        out.close(b'}');
    }
    out.close(b'}');
}
