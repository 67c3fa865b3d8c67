//! An agent's question as a form, and the filled form as an answer.

use a2akit_core::{Content, Error, Message, Result, Task, TaskState};
use rmcp::model::{
    ElicitRequest, ElicitRequestParams, ElicitResult, ElicitationAction, ElicitationSchema,
    InputRequest, InputRequests, InputResponses, PrimitiveSchemaDefinition, StringSchema,
};

/// The form's one field, named as the tools' argument is.
const FIELD: &str = "text";
/// The answer to a request for authorization, whose form has no field.
const AUTHORIZED: &str = "The user says that the authorization has been given.";

/// What a task is waiting for.
pub(crate) struct Question<'a>(&'a Task);

impl<'a> Question<'a> {
    pub(crate) fn of(task: &'a Task) -> Option<Self> {
        task.status.state.is_interrupted().then_some(Self(task))
    }

    /// A form shows only text, so data and links are spelled out.
    fn text(&self) -> String {
        let parts = self.0.status.message.iter().flat_map(|said| &said.parts);
        let lines = parts.map(|part| match &part.content {
            Content::Text(text) | Content::Url(text) => text.clone(),
            Content::Data(json) => json.as_str().to_owned(),
            Content::Raw(_) => format!("[a file that cannot be shown here] {}", part.filename),
        });
        match Vec::from_iter(lines).join("\n") {
            text if !text.is_empty() => text,
            _ if self.asks_for_authorization() => "The agent needs an authorization.".to_owned(),
            _ => "The agent needs more input.".to_owned(),
        }
    }

    /// MCP forbids asking for secrets in a form, so one about an authorization only confirms it.
    pub(crate) fn form(&self) -> ElicitRequest {
        let field = PrimitiveSchemaDefinition::String(StringSchema::new().title("Answer"));
        let requested_schema = match self.asks_for_authorization() {
            true => ElicitationSchema::new([].into()),
            false => ElicitationSchema::new([(FIELD.to_owned(), field)].into())
                .with_required(vec![FIELD.into()]),
        };
        ElicitRequest::new(ElicitRequestParams::FormElicitationParams {
            meta: None,
            message: self.text(),
            requested_schema,
        })
    }

    pub(crate) fn input_requests(&self) -> InputRequests {
        [(self.key(), InputRequest::Elicitation(self.form()))].into()
    }

    /// The response to this very question, so that a late one never answers the next.
    pub(crate) fn response_in(
        &self,
        mut responses: InputResponses,
    ) -> Result<Option<ElicitResult>> {
        let response = responses.remove(&self.key()).map(serde_json::from_value);
        (response.transpose())
            .map_err(|error| Error::invalid_field("inputResponses", error.to_string()))
    }

    /// The message for the agent, or `None` if the person would not answer.
    pub(crate) fn answer(&self, response: ElicitResult) -> Result<Option<Message>> {
        if response.action != ElicitationAction::Accept {
            return Ok(None);
        }
        let typed = (response.content.as_ref()).and_then(|form| form[FIELD].as_str());
        let missing = || Error::invalid_field(FIELD, "the form must have the answer as a string");
        let text = typed.or(self.asks_for_authorization().then_some(AUTHORIZED));
        let text = text.ok_or_else(missing)?;
        Ok(Some(Message {
            context_id: Some(self.0.context_id.clone()).filter(|id| !id.is_empty()),
            ..Message::user(text).with_task(&self.0.id)
        }))
    }

    /// It is the same at every poll, and differs from one question to the next. The time is second
    /// choice, since some agents stamp a status anew each time that they report it.
    fn key(&self) -> String {
        let status = &self.0.status;
        match (&status.message, status.timestamp) {
            (Some(said), _) if !said.message_id.is_empty() => said.message_id.to_string(),
            (_, Some(time)) => time.to_string(),
            _ => "question".to_owned(),
        }
    }

    fn asks_for_authorization(&self) -> bool {
        self.0.status.state == TaskState::AuthRequired
    }
}
