//! A webhook's receiver, which remembers every post.

use std::collections::HashMap;
use std::io::Write;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread::spawn;

use anyhow::{Context, Result};
use serde_json::Value;

use super::callers::View;
use crate::interop::http::Received;

type Posts = Mutex<HashMap<String, Vec<Value>>>;

pub(super) struct Receiver {
    address: SocketAddr,
    posts: Arc<Posts>,
}

impl Receiver {
    /// It listens until this process ends.
    pub(super) fn start() -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let (address, posts) = (listener.local_addr()?, Arc::<Posts>::default());
        let shared = posts.clone();
        spawn(move || {
            for stream in listener.incoming().flatten() {
                let posts = shared.clone();
                // A sender may die in the middle of a post.
                spawn(move || while take(&stream, &posts).is_ok() {});
            }
        });
        Ok(Self { address, posts })
    }

    pub(super) fn url(&self) -> String {
        format!("http://{}/hook", self.address)
    }

    /// What a task's posts add up to, with repeats left out.
    pub(super) fn view(&self, task: &str) -> View {
        let (posts, mut view) = (
            self.posts.lock().expect("no holder panics"),
            View::default(),
        );
        (posts.get(task).into_iter().flatten()).for_each(|event| view.apply(event));
        view
    }
}

fn take(mut stream: &TcpStream, posts: &Posts) -> Result<()> {
    let event = Received::read(stream)?.body;
    let paths = ["/task/id", "/statusUpdate/taskId", "/artifactUpdate/taskId"];
    let id = paths.iter().find_map(|path| event.pointer(path)?.as_str());
    let id = id.context("a post names no task")?.to_owned();
    let mut posts = posts.lock().expect("no holder panics");
    let known = posts.entry(id).or_default();
    if !known.contains(&event) {
        known.push(event);
    }
    Ok(stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")?)
}
