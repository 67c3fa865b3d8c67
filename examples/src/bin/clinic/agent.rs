//! The clinic's scheduling agent.

use std::sync::{Arc, Mutex};

use a2akit::{Agent, AgentCard, AgentResult, AgentSkill, Artifact, Json, Part, RunningTask, Turn};
use serde::{Deserialize, Serialize};

/// The outcome, for programs to read.
#[derive(Serialize, Deserialize)]
pub(crate) struct Appointment {
    pub(crate) slot: Slot,
    pub(crate) reason: String,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Slot {
    pub(crate) time: String,
    pub(crate) room: u8,
}

/// What the agent remembers while it waits for the caller's choice.
#[derive(Serialize, Deserialize)]
struct Offer {
    reason: String,
    slots: Vec<Slot>,
}

/// The free slots. A real clinic has a database here.
type Calendar = Arc<Mutex<Vec<Slot>>>;

pub(crate) fn card() -> AgentCard {
    let skill = AgentSkill {
        examples: vec!["I need a check-up".to_owned()],
        ..AgentSkill::new("book_appointment", "Books an appointment at the clinic")
    };
    AgentCard::new("Clinic", "Schedules appointments")
        .with_output_modes(["text/plain", "application/json"])
        .with_skill(skill)
}

pub(crate) fn agent() -> impl Agent {
    let free = [
        ("Monday 09:00", 1),
        ("Monday 14:30", 2),
        ("Tuesday 11:15", 1),
    ];
    let slots = free.map(|(time, room)| Slot {
        time: time.to_owned(),
        room,
    });
    let calendar = Calendar::new(Mutex::new(slots.into()));
    move |turn| schedule(turn, calendar.clone())
}

async fn schedule(turn: Turn, calendar: Calendar) -> AgentResult {
    let (text, offered) = (turn.text(), turn.checkpoint::<Offer>()?);
    let task = turn.start().await?;
    let Some(Offer { reason, slots }) = offered else {
        task.progress("Looking at the calendar").await?;
        return offer(task, &calendar, text, "I can offer");
    };
    let Some(slot) = understand_choice(&text, &slots) else {
        return offer(
            task,
            &calendar,
            reason,
            "I did not understand that. I can offer",
        );
    };
    // Someone else may have been offered the same slot, and been quicker.
    if !take(&calendar, &slot) {
        return offer(
            task,
            &calendar,
            reason,
            "That one has just gone. I can offer",
        );
    }
    let appointment = Part::data(Json::new(&Appointment { slot, reason })?);
    task.artifact(Artifact::named("appointment", appointment))
        .await?;
    Ok(task.complete())
}

/// Ends the turn with a question. The answer starts the next turn, which gets the offer back.
fn offer(task: RunningTask, calendar: &Calendar, reason: String, opening: &str) -> AgentResult {
    let slots = Vec::from_iter(calendar.lock().unwrap().iter().take(2).cloned());
    if slots.is_empty() {
        return Ok(task.fail("The clinic is fully booked."));
    }
    let choices = slots
        .iter()
        .zip(1..)
        .map(|(slot, number)| format!("({number}) {}", slot.time));
    let question = format!(
        "{opening} {}. Which suits you?",
        Vec::from_iter(choices).join(" or ")
    );
    task.ask(question).remember(&Offer { reason, slots })
}

// A model call goes here: which slot is "the later one"?
fn understand_choice(answer: &str, slots: &[Slot]) -> Option<Slot> {
    let number: usize = answer.trim().parse().ok()?;
    slots.get(number.checked_sub(1)?).cloned()
}

fn take(calendar: &Calendar, slot: &Slot) -> bool {
    let mut free = calendar.lock().unwrap();
    let place = free.iter().position(|free| free == slot);
    place.map(|place| free.remove(place)).is_some()
}
