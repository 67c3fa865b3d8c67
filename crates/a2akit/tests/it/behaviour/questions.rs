//! Tasks that stop to ask for input or authorization.

use a2akit::{AgentResult, ErrorKind, Server, TaskState, Turn};
use futures_util::future::join_all;

use super::rig::{
    Gate, Route, answer, assert_field, assert_kind, card, describe, history, next, next_state,
    outline,
};

on_every_route!(
    a_question_closes_the_stream_and_the_follow_up_starts_with_the_task,
    a_subscription_on_a_waiting_task_stays_open_until_the_next_question,
    an_answer_is_taken_the_instant_the_question_shows,
    one_of_racing_answers_wins,
    an_answer_from_another_context_is_refused,
    a_checkpoint_reaches_the_next_turn_and_no_caller,
    authorization_can_come_as_a_message,
    authorization_out_of_band_keeps_streams_open,
);

async fn a_question_closes_the_stream_and_the_follow_up_starts_with_the_task(route: Route) {
    let rig = route.demo().await;
    let mut events = rig.stream("ask").await;
    let id = next(&mut events).await.task_id().unwrap().clone();
    assert_eq!(outline(events).await, ["Working", "InputRequired"]);

    let follow_up = outline(rig.stream(answer(&id, "blue")).await).await;
    assert_eq!(follow_up, ["task Working", "artifact blue", "Completed"]);
    let task = rig.get_task(&id).await.unwrap();
    assert_eq!(history(&task), ["ask", "What should I say back?", "blue"]);
}

async fn a_subscription_on_a_waiting_task_stays_open_until_the_next_question(route: Route) {
    let rig = route.demo().await;
    let id = rig.task("ask").await.id;
    let mut events = rig.subscribe(&id).await.unwrap();
    assert_eq!(describe(&*next(&mut events).await), "task InputRequired");
    rig.task(answer(&id, "ask")).await;
    assert_eq!(outline(events).await, ["Working", "InputRequired"]);
}

async fn an_answer_is_taken_the_instant_the_question_shows(route: Route) {
    let rig = route.demo().await;
    for _ in 0..20 {
        let mut events = rig.stream("ask").await;
        let id = next_state(&mut events, TaskState::InputRequired).await;
        assert_eq!(rig.task(answer(&id, "now")).await.text(), "now");
    }
}

async fn one_of_racing_answers_wins(route: Route) {
    let rig = route.demo().await;
    let id = rig.task("ask").await.id;
    let answers = ["a", "b", "c", "d"].map(|text| rig.send_message(answer(&id, text)));
    let (won, lost): (Vec<_>, _) = join_all(answers).await.into_iter().partition(Result::is_ok);
    assert_eq!(won.len(), 1);
    for loser in lost {
        assert_kind(loser, ErrorKind::UnsupportedOperation);
    }
    let task = rig.get_task(&id).await.unwrap();
    assert_eq!(task.text(), won[0].as_ref().unwrap().text());
    assert_eq!(task.history.len(), 3);
}

async fn an_answer_from_another_context_is_refused(route: Route) {
    let rig = route.demo().await;
    let task = rig.task("ask").await;
    let astray = answer(&task.id, "blue").with_context("other");
    assert_field(rig.send_message(astray).await, "message.contextId");
    assert_eq!(rig.get_task(&task.id).await.unwrap(), task);
}

async fn a_checkpoint_reaches_the_next_turn_and_no_caller(route: Route) {
    async fn agent(turn: Turn) -> AgentResult {
        let remembered: Option<String> = turn.checkpoint()?;
        let task = turn.start().await?;
        match remembered {
            None => task.ask("Sure?").remember(&"hidden"),
            Some(text) => Ok(task.complete_with(text.to_uppercase())),
        }
    }
    let rig = route.serve(Server::builder(card(), agent)).await;
    let id = rig.task("go").await.id;
    assert!(!format!("{:?}", rig.get_task(&id).await.unwrap()).contains("hidden"));
    let status = rig.task(answer(&id, "yes")).await.status;
    assert_eq!(status.message.unwrap().text(), "HIDDEN");
}

async fn authorization_can_come_as_a_message(route: Route) {
    let rig = route.demo().await;
    let task = rig.task("auth").await;
    assert_eq!(task.status.state, TaskState::AuthRequired);
    let task = rig.task(answer(&task.id, "granted")).await;
    assert_eq!(task.status.state, TaskState::Completed);
}

async fn authorization_out_of_band_keeps_streams_open(route: Route) {
    let (gate, held) = (Gate::new(), Gate::new());
    let grant = gate.clone();
    let agent = move |turn: Turn| {
        let (grant, held) = (grant.clone(), held.clone());
        async move {
            let grant = if turn.text() == "go" { grant } else { held };
            let task = turn.start().await?;
            task.wait_for_auth("Sign in.", grant.pass()).await?;
            Ok(task.complete())
        }
    };
    let rig = route.serve(Server::builder(card(), agent)).await;
    let blocked = rig.task("never granted").await;
    assert_eq!(blocked.status.state, TaskState::AuthRequired);

    let mut events = rig.stream("go").await;
    next_state(&mut events, TaskState::AuthRequired).await;
    gate.open();
    assert_eq!(outline(events).await, ["Working", "Completed"]);
}
