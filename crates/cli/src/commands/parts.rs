//! The content of a message, in the order of its flags.

use std::path::Path;

use a2akit::{Json, Part, from_json};
use clap::{Arg, ArgAction, ArgMatches, Command};

use crate::failure::{Failure, Result};
use crate::files;

/// The values of the flags below, in the order that they were given, which clap's derive loses.
pub(crate) struct Parts(Vec<(Flag, String)>);

#[derive(Clone, Copy, PartialEq)]
enum Flag {
    Word,
    Text,
    File,
    Data,
    MediaType,
}

const FLAGS: [(&str, Flag); 5] = [
    ("words", Flag::Word),
    ("text-part", Flag::Text),
    ("file-part", Flag::File),
    ("data-part", Flag::Data),
    ("media-type", Flag::MediaType),
];

impl clap::Args for Parts {
    fn augment_args(command: Command) -> Command {
        let flag = |name: &'static str, value: &'static str, help: &'static str| {
            (Arg::new(name).long(name).value_name(value))
                .action(ArgAction::Append)
                .help(help)
        };
        command.args([
            (Arg::new("words").value_name("TEXT"))
                .action(ArgAction::Append)
                .help("The text to send, or - to read it from stdin"),
            (flag("text-part", "TEXT", "Add text").alias("text")).allow_hyphen_values(true),
            flag(
                "file-part",
                "FILE|URL",
                "Add a file's bytes, or a URL for the agent to fetch",
            )
            .alias("file"),
            flag(
                "data-part",
                "FILE|JSON",
                "Add JSON: a file, - for stdin, or an object or array",
            )
            .alias("data"),
            flag(
                "media-type",
                "TYPE",
                "The type of the part before it [default: by a file's name]",
            ),
        ])
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for Parts {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut given = Vec::new();
        for (id, flag) in FLAGS {
            let places = matches.indices_of(id).into_iter().flatten();
            let values = matches.get_many::<String>(id).into_iter().flatten();
            given.extend(places.zip(values.map(|value| (flag, value.clone()))));
        }
        given.sort_by_key(|(place, _)| *place);
        let mut given: Vec<_> = given.into_iter().map(|(_, item)| item).collect();
        // Words that follow each other are one text, so that a sentence needs no quotes.
        given.dedup_by(|(flag, word), (earlier, text)| {
            let joins = *flag == Flag::Word && *earlier == Flag::Word;
            if joins {
                text.extend([" ", word]);
            }
            joins
        });
        Ok(Self(given))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

impl Parts {
    /// Reads the files, and makes the parts.
    pub(crate) fn load(&self) -> Result<Vec<Part>> {
        let reads_stdin = |(flag, value): &&(Flag, String)| value == "-" && *flag != Flag::Text;
        if self.0.iter().filter(reads_stdin).count() > 1 {
            return Err(Failure::usage("only one part can be read from stdin"));
        }
        let mut parts = Vec::new();
        let mut given = self.0.iter().peekable();
        while let Some((flag, value)) = given.next() {
            let part = match flag {
                Flag::Word if value == "-" => Part::text(files::read_text(Path::new(value))?),
                Flag::Word | Flag::Text => Part::text(value),
                Flag::File => file(value)?,
                Flag::Data => data(value)?,
                Flag::MediaType => {
                    return Err(Failure::usage(
                        "--media-type must follow the part that it is for",
                    ));
                }
            };
            parts.push(match given.next_if(|(flag, _)| *flag == Flag::MediaType) {
                Some((_, media_type)) => part.with_media_type(media_type),
                None => part,
            });
        }
        if parts.is_empty() {
            let hint = "give the text, - to read it from stdin, or --file-part or --data-part";
            return Err(Failure::usage("there is nothing to send").hint(hint));
        }
        Ok(parts)
    }
}

fn file(place: &str) -> Result<Part> {
    let local = place.strip_prefix("file://");
    let (part, path) = if local.is_none() && place.contains("://") {
        let url = place.parse::<http::Uri>();
        (
            Part::url(place),
            url.map(|url| url.path().to_owned()).unwrap_or_default(),
        )
    } else {
        let path = local.unwrap_or(place);
        (Part::raw(files::read(Path::new(path))?), path.to_owned())
    };
    let name = Path::new(&path).file_name().filter(|name| *name != "-");
    let name = name.unwrap_or_default().to_string_lossy();
    let media_type = mime_guess::from_path(&*name).first_raw();
    Ok((part.with_filename(name)).with_media_type(media_type.unwrap_or_default()))
}

fn data(given: &str) -> Result<Part> {
    let path = Path::new(given);
    let json: Json = if given.trim_start().starts_with(['{', '[']) && !path.exists() {
        from_json(given).map_err(|cause| Failure::usage(format!("--data-part: {cause}")))?
    } else {
        from_json(&files::read_text(path)?).map_err(|cause| files::unusable(path, cause))?
    };
    Ok(Part::data(json))
}
