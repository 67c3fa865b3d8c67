//! Skills as tools.

use std::collections::HashMap;
use std::fmt::Write;
use std::sync::Arc;
use std::time::Duration;

use a2akit_client::Client;
use a2akit_core::{AgentCard, AgentSkill, Error, Result};
use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use serde_json::Value;

use crate::{arguments, report};

pub(crate) const STATUS_TOOL: &str = "a2a_task_status";
pub(crate) const CANCEL_TOOL: &str = "a2a_task_cancel";

/// MCP allows 128 characters, and a name may yet get a number.
const LONGEST_NAME: usize = 120;

/// How long an agent may be unreachable before the host is told, with the task's id if there is one.
const PATIENCE: Duration = Duration::from_secs(5);

pub(crate) struct Catalog {
    /// Never empty.
    pub(crate) agents: Vec<Agent>,
    pub(crate) tools: Vec<Tool>,
    actions: HashMap<String, Action>,
}

pub(crate) struct Agent {
    pub(crate) client: Client,
    /// Tells its ids from the other agents'. It has no `:`.
    pub(crate) label: String,
}

/// What a tool does.
pub(crate) enum Action {
    Send { agent: usize, skill_id: String },
    Status,
    Cancel,
}

impl Catalog {
    pub(crate) fn new(clients: Vec<Client>) -> Result<Self> {
        if clients.is_empty() {
            return Err(Error::invalid_field(
                "agents",
                "a bridge needs at least one",
            ));
        }
        let mut agents: Vec<Agent> = Vec::new();
        for client in clients {
            let wanted = tool_name(&client.card().name.to_lowercase());
            let label = numbered(wanted, |label| agents.iter().any(|it| it.label == label));
            let client = client.with_patience(PATIENCE);
            agents.push(Agent { client, label });
        }
        let mut catalog = Self {
            agents,
            tools: Vec::new(),
            actions: HashMap::from([
                (STATUS_TOOL.to_owned(), Action::Status),
                (CANCEL_TOOL.to_owned(), Action::Cancel),
            ]),
        };
        catalog.add_skills();
        catalog.tools.extend(task_tools());
        Ok(catalog)
    }

    pub(crate) fn action(&self, tool: &str) -> Option<&Action> {
        self.actions.get(tool)
    }

    /// A tool is named by its skill's id. If agents share an id, each one's gets the agent's label,
    /// so that no agent takes the calls that were meant for another.
    fn add_skills(&mut self) {
        let skills: Vec<_> = self.agents.iter().map(skills_of).collect();
        let mut owners = HashMap::new();
        for (place, skills) in skills.iter().enumerate() {
            for skill in skills {
                let owner = owners.entry(tool_name(&skill.id)).or_insert(Some(place));
                owner.take_if(|owner| *owner != place);
            }
        }
        let (input, output) = (object(arguments::send_schema()), object(report::schema()));
        for (place, (agent, skills)) in self.agents.iter().zip(skills).enumerate() {
            for skill in skills {
                let mut name = tool_name(&skill.id);
                if owners[&name].is_none() {
                    name = tool_name(&format!("{}_{name}", agent.label));
                }
                let name = numbered(name, |name| self.actions.contains_key(name));
                let description = describe(agent.client.card(), &skill);
                let mut tool = Tool::new(name.clone(), description, input.clone());
                tool.title = Some(skill.name).filter(|title| !title.is_empty());
                self.tools.push(tool.with_raw_output_schema(output.clone()));
                let action = Action::Send {
                    agent: place,
                    skill_id: skill.id,
                };
                self.actions.insert(name, action);
            }
        }
    }
}

/// An agent that lists no skills is still worth one tool.
fn skills_of(agent: &Agent) -> Vec<AgentSkill> {
    let card = agent.client.card();
    if card.skills.is_empty() {
        return vec![AgentSkill::new(&agent.label, &card.description)];
    }
    card.skills.clone()
}

fn describe(card: &AgentCard, skill: &AgentSkill) -> String {
    let mut text = format!("{}\n\nAgent: {}", skill.description, card.name);
    if card.description != skill.description && !card.description.is_empty() {
        let _ = write!(text, ". {}", card.description);
    }
    let modes = [&skill.input_modes, &card.default_input_modes];
    if let Some(modes) = modes.iter().find(|modes| !modes.is_empty()) {
        let _ = write!(text, "\nAccepts: {}", modes.join(", "));
    }
    if !skill.examples.is_empty() {
        let _ = write!(text, "\nExamples:\n- {}", skill.examples.join("\n- "));
    }
    text
}

fn task_tools() -> [Tool; 2] {
    let status = Tool::new(
        STATUS_TOOL,
        "Gets the state of an agent's task, with its results so far or its question.",
        object(arguments::status_schema()),
    );
    let cancel = Tool::new(
        CANCEL_TOOL,
        "Asks an agent to stop a task.",
        object(arguments::cancel_schema()),
    );
    [
        status.annotate(ToolAnnotations::new().read_only(true)),
        cancel.annotate(ToolAnnotations::new().idempotent(true)),
    ]
    .map(|tool| tool.with_raw_output_schema(object(report::schema())))
}

/// The text in the characters that MCP allows in a tool's name.
fn tool_name(text: &str) -> String {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "_-.".contains(c);
    let name = text.chars().map(|c| if allowed(c) { c } else { '_' });
    match text {
        "" => "agent".to_owned(),
        _ => name.take(LONGEST_NAME).collect(),
    }
}

fn numbered(wanted: String, is_taken: impl Fn(&str) -> bool) -> String {
    let (mut name, mut number) = (wanted.clone(), 1);
    while is_taken(&name) {
        number += 1;
        name = format!("{wanted}_{number}");
    }
    name
}

fn object(schema: Value) -> Arc<JsonObject> {
    Arc::new(rmcp::model::object(schema))
}
