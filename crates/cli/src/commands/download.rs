//! `a2akit task download`.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use a2akit::client::HttpClient;
use a2akit::{Artifact, Content, Fetch, Origin, Part, SendMessageResponse, Task, ToJson, http_url};
use bytes::Bytes;
use url::Url;

use crate::connection::{Connection, Target};
use crate::failure::{Failure, Result};
use crate::files;
use crate::follow::{Job, Report};
use crate::output::{self, Console, task as text};

/// Most file systems take 255; the rest is for a number and an extension.
const MAX_STEM_BYTES: usize = 200;
const MAX_EXTENSION_BYTES: usize = 16;
const MAX_REDIRECTS: usize = 5;
const MAX_FETCH_BYTES: usize = 1 << 30;
const MAX_FETCH_TIME: Duration = Duration::from_mins(10);

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The task
    id: String,

    /// The folder, which is made if it is missing
    #[arg(
        short,
        long,
        value_name = "FOLDER",
        default_value = ".",
        alias = "output-dir"
    )]
    dir: PathBuf,

    /// Save only the artifact with this id or name; repeatable
    #[arg(long, value_name = "ID|NAME")]
    artifact: Vec<String>,

    /// Save each artifact as one file, for a file that was streamed in chunks
    #[arg(long)]
    join: bool,

    /// First wait until the task has ended or needs you
    #[arg(long)]
    wait: bool,

    #[command(flatten)]
    connection: Connection,
}

pub(super) async fn run(args: Args, console: &Console) -> Result<()> {
    let target = args.connection.target()?;
    let agent = target.connect(target.card().await?.card).await?;
    let task = if args.wait {
        let job = Job::Resume(args.id.as_str().into());
        match Report::silent(console).follow(&agent, job).await? {
            SendMessageResponse::Task(task) => task,
            SendMessageResponse::Message(_) => agent.client.get_task(&*args.id).await?,
        }
    } else {
        agent.client.get_task(&*args.id).await?
    };
    let artifacts = args.chosen(&task)?;
    if !task.status.state.is_terminal() {
        output::warn("the task has not ended, so its artifacts may be incomplete");
    } else if artifacts.is_empty() {
        output::warn("the task has no artifacts");
    }
    let source = Source {
        target: &target,
        agent: agent.client.interface().url.parse().ok(),
    };
    let mut page = output::Page::new(false);
    text::heading(&mut page, &task.id, &task.context_id, task.status.state);
    let mut folder = Folder::new(&args.dir);
    let mut missed = 0;
    for artifact in artifacts {
        for parts in (artifact.parts).chunk_by(|one, next| args.join || continues(one, next)) {
            let (stem, extension) = file_name(artifact, parts);
            let content = tokio::select! {
                content = source.content(parts) => content,
                Ok(()) = tokio::signal::ctrl_c() => return Err(Failure::interrupted()),
            };
            let content = match content {
                Ok(content) => content,
                Err(failure) => {
                    output::warn(format!("{stem}{extension}: {}", failure.message));
                    missed += 1;
                    continue;
                }
            };
            let path = folder.save(&stem, &extension, &content)?;
            if console.is_json {
                output::note("saved", path.display());
            } else {
                page.field("Saved", path.display());
                page.flush()?;
            }
        }
    }
    match (missed, console.is_json) {
        (0, true) => output::print_json(&task.to_json()),
        (0, false) => page.flush(),
        _ => Err(Failure::internal(format!(
            "{missed} of the files could not be fetched"
        ))),
    }
}

impl Args {
    fn chosen<'a>(&self, task: &'a Task) -> Result<Vec<&'a Artifact>> {
        let is_named = |it: &Artifact, name: &String| *it.artifact_id == **name || it.name == *name;
        let is_missing = |name: &&String| !task.artifacts.iter().any(|it| is_named(it, name));
        if let Some(name) = self.artifact.iter().find(is_missing) {
            return Err(Failure::usage(format!("the task has no artifact {name}")));
        }
        let is_chosen = |it: &&Artifact| {
            self.artifact.is_empty() || self.artifact.iter().any(|name| is_named(it, name))
        };
        Ok(task.artifacts.iter().filter(is_chosen).collect())
    }
}

/// Text that was streamed is one file. Two binary parts may as well be two files, so they stay so.
fn continues(one: &Part, next: &Part) -> bool {
    (one.as_text().is_some() && next.as_text().is_some())
        && (next.filename.is_empty() || next.filename == one.filename)
}

/// A name that is visible, harmless on any system, and has no folder in it.
fn file_name(artifact: &Artifact, parts: &[Part]) -> (String, String) {
    let names = parts
        .iter()
        .map(|part| &part.filename)
        .chain([&artifact.name]);
    let name = names
        .map(|name| harmless(name))
        .find(|name| !name.is_empty());
    let name = name.unwrap_or_else(|| "artifact".to_owned());
    let (stem, extension) = match name.rfind('.') {
        Some(dot) if name.len() - dot <= MAX_EXTENSION_BYTES => (&name[..dot], name[dot..].into()),
        _ if parts.iter().any(|part| !part.filename.is_empty()) => (&*name, String::new()),
        _ => (
            &*name,
            format!(".{}", parts.last().map_or("bin", extension_for)),
        ),
    };
    let stem = &stem[..stem.floor_char_boundary(MAX_STEM_BYTES)];
    (
        format!("{}{stem}", if is_device(stem) { "_" } else { "" }),
        extension,
    )
}

fn harmless(name: &str) -> String {
    let last = name.rsplit(['/', '\\']).next().unwrap_or_default();
    let last = last
        .trim_matches(['.', ' '])
        .trim_start_matches(['-', '.', ' ']);
    let is_plain = |c: char| c.is_alphanumeric() || " .-_+,=@()".contains(c);
    last.chars()
        .map(|c| if is_plain(c) { c } else { '_' })
        .collect()
}

/// Windows takes these for devices, with any extension.
fn is_device(stem: &str) -> bool {
    let name = stem
        .split('.')
        .next()
        .unwrap_or_default()
        .trim()
        .to_uppercase();
    match name.strip_suffix(char::is_numeric) {
        Some(port) => matches!(port, "COM" | "LPT"),
        None => matches!(&*name, "CON" | "PRN" | "AUX" | "NUL"),
    }
}

fn extension_for(part: &Part) -> &'static str {
    let essence = part.media_type.split(';').next().unwrap_or_default().trim();
    let known = mime_guess::get_mime_extensions_str(essence).unwrap_or_default();
    let usual = known
        .iter()
        .find(|it| matches!(**it, "txt" | "bin" | "md" | "jpg" | "html" | "mp3"));
    let same = known
        .iter()
        .find(|it| essence.split('/').nth(1) == Some(it));
    let fallback = match part.content {
        Content::Text(_) => "txt",
        Content::Data(_) => "json",
        Content::Raw(_) | Content::Url(_) => "bin",
    };
    usual
        .or(same)
        .or(known.first().filter(|_| known.len() == 1))
        .unwrap_or(&fallback)
}

struct Folder<'a> {
    path: &'a Path,
    /// The last number that each name was tried with, so that many namesakes take linear time.
    numbers: std::collections::HashMap<String, u64>,
}

impl<'a> Folder<'a> {
    fn new(path: &'a Path) -> Self {
        let numbers = Default::default();
        Self { path, numbers }
    }

    /// A name that is taken, by a file or a link, gets a number.
    fn save(&mut self, stem: &str, extension: &str, content: &[u8]) -> Result<PathBuf> {
        std::fs::create_dir_all(self.path).map_err(|cause| files::unwritable(self.path, cause))?;
        let number = self.numbers.entry([stem, extension].concat()).or_default();
        loop {
            *number += 1;
            let path = self.path.join(match number {
                1 => format!("{stem}{extension}"),
                _ => format!("{stem}-{number}{extension}"),
            });
            let written = File::create_new(&path).and_then(|mut file| {
                // Half a file would pass for a whole one.
                (file.write_all(content)).inspect_err(|_| _ = std::fs::remove_file(&path))
            });
            match written {
                Ok(()) => return Ok(path),
                Err(taken) if taken.kind() == io::ErrorKind::AlreadyExists => {}
                Err(cause) => return Err(files::unwritable(&path, cause)),
            }
        }
    }
}

/// Gets the content of parts, which for a URL means fetching it.
struct Source<'a> {
    target: &'a Target<'a>,
    agent: Option<Origin>,
}

impl Source<'_> {
    async fn content(&self, parts: &[Part]) -> Result<Vec<u8>> {
        let mut content = Vec::new();
        for part in parts {
            match &part.content {
                Content::Text(text) => content.extend(text.as_bytes()),
                Content::Raw(bytes) => content.extend(bytes),
                Content::Data(data) => content.extend(data.as_str().bytes().chain(*b"\n")),
                Content::Url(url) => content.extend(self.target.in_time(self.fetch(url)).await??),
            }
        }
        Ok(content)
    }

    /// The agent chose the URL, so no credential goes with it, and the only private address that it
    /// can name is its own.
    async fn fetch(&self, url: &str) -> Result<Bytes> {
        let mut url = url.to_owned();
        for _ in 0..=MAX_REDIRECTS {
            let origin: Origin = url.parse()?;
            let http = match self.agent.as_ref() == Some(&origin) {
                true => self.target.http_settings.clone(),
                false => HttpClient::builder().public_only(),
            };
            let http = http
                .max_reply_bytes(MAX_FETCH_BYTES)
                .fetch_timeout(MAX_FETCH_TIME);
            let mut request = http::Request::new(Bytes::new());
            *request.uri_mut() = http_url(&url)?;
            let reply = http.build()?.fetch(request).await?;
            let location = reply.headers().get(http::header::LOCATION);
            url = match (reply.status(), location.and_then(|it| it.to_str().ok())) {
                (status, _) if status.is_success() => return Ok(reply.into_body()),
                (status, Some(next)) if status.is_redirection() => {
                    let next = Url::parse(&url).and_then(|from| from.join(next));
                    let invalid = |_| Failure::internal(format!("{origin} redirects to no URL"));
                    next.map_err(invalid)?.into()
                }
                (status, _) => return Err(Failure::internal(format!("{origin} says {status}"))),
            };
        }
        Err(Failure::internal("there are too many redirects"))
    }
}
