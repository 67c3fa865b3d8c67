//! Options that come from the environment or a `.env` file.
//!
//! Each is added to the command line as the flag of its name, so clap checks it like any other.

mod layer;

use std::ffi::OsString;
use std::path::PathBuf;

use a2akit::client::CardRef;
use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Command};

use layer::Layer;
pub(crate) use layer::{Source, config_folder, variable_for};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    /// It says which agent is called and how, so a command that goes on must repeat it.
    Route,
    /// It says whom to trust, so a parent folder's file has no say in it.
    Trust,
    /// It is never shown, and goes only to the agent that it was meant for.
    Secret,
    Other,
}

const SETTINGS: [(&str, Kind); 28] = [
    ("agent-card", Kind::Route),
    ("endpoint", Kind::Route),
    ("transport", Kind::Route),
    ("a2a-version", Kind::Route),
    ("v03-flavor", Kind::Route),
    ("extension", Kind::Route),
    ("bearer", Kind::Secret),
    ("api-key", Kind::Secret),
    ("svc-param", Kind::Secret),
    ("client-id", Kind::Other),
    ("client-secret", Kind::Secret),
    ("share-with", Kind::Trust),
    ("jwks", Kind::Trust),
    ("ca-cert", Kind::Trust),
    ("client-cert", Kind::Trust),
    ("client-key", Kind::Trust),
    ("insecure", Kind::Trust),
    ("timeout", Kind::Other),
    ("poll-interval", Kind::Other),
    ("context-id", Kind::Other),
    ("task-id", Kind::Other),
    ("metadata", Kind::Other),
    ("history", Kind::Other),
    ("async", Kind::Other),
    ("wait", Kind::Other),
    ("output", Kind::Other),
    ("verbose", Kind::Other),
    ("debug", Kind::Other),
];

/// Of each pair, only the one from the higher source counts.
const RIVALS: [[&str; 2]; 2] = [["agent-card", "endpoint"], ["async", "wait"]];

/// The settings that apply to the command that is being run.
#[derive(Default)]
pub(crate) struct Settings {
    pub(crate) effective: Vec<Setting>,
    pub(crate) env_file: Option<PathBuf>,
    /// Why a setting that is there was left out.
    pub(crate) warnings: Vec<String>,
}

pub(crate) struct Setting {
    pub(crate) flag: &'static str,
    pub(crate) kind: Kind,
    pub(crate) values: Vec<String>,
    pub(crate) source: Source,
}

/// Parses the command line, with the settings that it leaves open filled in.
pub(crate) fn parse(
    mut command: Command,
    arguments: &[OsString],
) -> Result<(ArgMatches, Settings), clap::Error> {
    let mut arguments = with_command_first(&command, arguments);
    let mut matches = command.try_get_matches_from_mut(&arguments)?;
    let (leaf, given) = leaf_of(&command, &matches);
    if flag_of(leaf, "agent-card").is_none() {
        return Ok((matches, Settings::default()));
    }
    let env_file = given.get_one::<PathBuf>("env_file").cloned();
    let layers =
        layer::discover(env_file.as_deref()).map_err(|failure| mistake(&failure.message))?;
    let mut settings = Settings {
        env_file,
        ..Settings::default()
    };
    let sources = Sources {
        leaf,
        given,
        layers,
    };
    let mut additions = Vec::new();
    for (flag, kind) in SETTINGS {
        let Some(arg) = flag_of(leaf, flag) else {
            continue;
        };
        let setting = sources.resolve(arg, flag, kind, &mut settings.warnings);
        if !matches!(setting.source, Source::Flag | Source::Default) {
            let origin = format!("{} ({})", variable_for(flag), setting.source);
            let words = setting.words(arg);
            let words = words.ok_or_else(|| mistake(&format!("{origin} must be true or false")))?;
            additions.push((origin, words));
        }
        settings.effective.push(setting);
    }

    for (origin, words) in additions {
        add_options(&mut arguments, words);
        matches = (command.try_get_matches_from_mut(&arguments))
            .map_err(|error| mistake(&format!("{origin}: {}", summary(&error))))?;
    }
    Ok((matches, settings))
}

/// Moves options from before the command to after it, so that `a2akit -a CARD` can be an alias.
///
/// They are not global to clap, since `server --bearer` would then pass and protect nothing.
fn with_command_first(command: &Command, arguments: &[OsString]) -> Vec<OsString> {
    let all = (command.find_subcommand("config")).and_then(|it| it.find_subcommand("show"));
    let known = || (all.into_iter().chain([command])).flat_map(Command::get_arguments);
    let takes_next = |word: &str| {
        known().any(|arg| {
            let short = arg.get_short().map(|letter| format!("-{letter}"));
            let long = arg.get_long().map(|name| format!("--{name}"));
            [short, long].iter().flatten().any(|name| name == word)
                && (arg.get_action().takes_values() && !arg.is_require_equals_set())
        })
    };
    let word_at = |place: usize| arguments.get(place).and_then(|word| word.to_str());
    let mut place = 1;
    while let Some(option) = word_at(place).filter(|word| word.starts_with('-')) {
        place += 1 + usize::from(takes_next(option));
    }
    let mut arguments = arguments.to_vec();
    if word_at(place).is_some_and(|name| command.find_subcommand(name).is_some()) {
        let options = arguments.drain(1..place).collect();
        add_options(&mut arguments, options);
    }
    arguments
}

fn add_options(arguments: &mut Vec<OsString>, options: Vec<OsString>) {
    let end = arguments.iter().position(|word| word == "--");
    let end = end.unwrap_or(arguments.len());
    arguments.splice(end..end, options);
}

/// What clap says is wrong, without its usage and its advice.
pub(crate) fn summary(error: &clap::Error) -> String {
    let text = error.to_string();
    let problem = text.split("\n\n").next().unwrap_or_default();
    let words: Vec<_> = problem
        .trim_start_matches("error:")
        .split_whitespace()
        .collect();
    words.join(" ")
}

fn mistake(message: &str) -> clap::Error {
    let message = format!("{}\n", crate::output::escape::line(message));
    clap::Error::raw(ErrorKind::InvalidValue, message)
}

struct Sources<'a> {
    leaf: &'a Command,
    given: &'a ArgMatches,
    layers: Vec<Layer>,
}

impl Sources<'_> {
    fn resolve(
        &self,
        arg: &Arg,
        flag: &'static str,
        kind: Kind,
        warnings: &mut Vec<String>,
    ) -> Setting {
        let mut setting = Setting {
            flag,
            kind,
            values: self.parsed(arg),
            source: Source::Default,
        };
        if self.is_flag(flag) {
            setting.source = Source::Flag;
            return setting;
        }
        let rivals = RIVALS.iter().filter(|pair| pair.contains(&flag)).flatten();
        // A configured context is where messages go, and no filter on a listing.
        let is_filter = flag == "context-id" && self.leaf.get_name() == "list";
        if is_filter || rivals.clone().any(|rival| self.is_flag(rival)) {
            return setting;
        }
        for layer in &self.layers {
            let mut values = layer.values(flag);
            if values.is_empty() {
                if rivals.clone().any(|rival| !layer.values(rival).is_empty()) {
                    break;
                }
            } else if let Some(reason) = self.objection(layer, kind) {
                let (name, source) = (variable_for(flag), &layer.source);
                warnings.push(format!("{name} ({source}) is not used: {reason}"));
            } else {
                if !matches!(arg.get_action(), ArgAction::Append) {
                    values.drain(..values.len() - 1);
                }
                setting.values = values.into_iter().map(str::to_owned).collect();
                setting.source = layer.source.clone();
                break;
            }
        }
        setting
    }

    /// Why a setting of this layer must not be used, if it must not.
    fn objection(&self, layer: &Layer, kind: Kind) -> Option<String> {
        let trust_it = "to trust that file, name it with --env-file";
        match (kind, &layer.source) {
            (Kind::Trust, Source::Parent(_)) => {
                return Some(format!("it is in a parent folder; {trust_it}"));
            }
            (Kind::Secret, _) => {}
            _ => return None,
        }
        let (agent, chooser) = self.agent()?;
        let is_this_agent = |other: &str| {
            let origin = CardRef::from(other).origin();
            other == agent || (origin.is_some() && origin == CardRef::from(&agent).origin())
        };
        let is_file = layer.source != Source::Environment;
        match agent_in(layer) {
            Some(own) if is_this_agent(own) => return None,
            Some(_) if is_file => return Some("that file names another agent".to_owned()),
            _ => {}
        }
        // An exported secret beside the working directory's file is how projects are set up, unless
        // the global file shows that it is for some other agent.
        let is_exported_for_it =
            !is_file && self.layers.iter().filter_map(agent_in).all(is_this_agent);
        match chooser {
            Source::Local(_) if is_exported_for_it => None,
            Source::Local(_) | Source::Parent(_) => {
                Some(format!("the agent is named by {chooser}; {trust_it}"))
            }
            _ => None,
        }
    }

    /// The agent that will be called, and who named it.
    fn agent(&self) -> Option<(String, &Source)> {
        let flag = RIVALS[0].into_iter().find(|flag| self.is_flag(flag));
        match flag.and_then(|flag| flag_of(self.leaf, flag)) {
            Some(arg) => Some((self.parsed(arg).pop()?, &Source::Flag)),
            None => (self.layers.iter())
                .find_map(|layer| Some((agent_in(layer)?.to_owned(), &layer.source))),
        }
    }

    fn is_flag(&self, flag: &str) -> bool {
        flag_of(self.leaf, flag).is_some_and(|arg| {
            self.given.value_source(arg.get_id().as_str()) == Some(ValueSource::CommandLine)
        })
    }

    /// The values on the command line, or else the defaults.
    fn parsed(&self, arg: &Arg) -> Vec<String> {
        let values = self.given.get_raw(arg.get_id().as_str());
        (values.into_iter().flatten())
            .map(|value| value.to_string_lossy().into_owned())
            .collect()
    }
}

impl Setting {
    /// The setting as arguments; `None` for a switch that is neither on nor off.
    fn words(&self, arg: &Arg) -> Option<Vec<OsString>> {
        let flag = self.flag;
        if arg.get_action().takes_values() {
            let words = self.values.iter().map(|value| format!("--{flag}={value}"));
            return Some(words.map(OsString::from).collect());
        }
        match self.values.concat().to_lowercase().as_str() {
            "1" | "true" | "yes" | "on" => Some(vec![format!("--{flag}").into()]),
            "0" | "false" | "no" | "off" => Some(Vec::new()),
            _ => None,
        }
    }
}

/// A layer that names both is refused by clap, so it does not matter which one this gives.
fn agent_in(layer: &Layer) -> Option<&str> {
    (RIVALS[0].into_iter()).find_map(|flag| layer.values(flag).pop())
}

fn flag_of<'a>(command: &'a Command, flag: &str) -> Option<&'a Arg> {
    (command.get_arguments()).find(|arg| arg.get_long() == Some(flag))
}

fn leaf_of<'a>(command: &'a Command, matches: &'a ArgMatches) -> (&'a Command, &'a ArgMatches) {
    let inner = (matches.subcommand())
        .and_then(|(name, matches)| Some((command.find_subcommand(name)?, matches)));
    inner.map_or((command, matches), |(command, matches)| {
        leaf_of(command, matches)
    })
}
