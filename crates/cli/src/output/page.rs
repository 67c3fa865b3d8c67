//! The text format: `Label: value` lines, and blocks.

use std::fmt::Display;

use a2akit::Json;

use super::escape;
use crate::failure::Result;

/// With it, no line of a block can pass for a field or for the empty line that ends the block.
const INDENT: &str = "  ";

/// Text on its way to stdout. Whatever is added is escaped.
pub(crate) struct Page {
    pub(super) is_verbose: bool,
    text: String,
    block: Block,
}

#[derive(PartialEq)]
enum Block {
    Closed,
    AtLineStart,
    InLine,
}

impl Page {
    pub(crate) fn new(is_verbose: bool) -> Self {
        Self {
            is_verbose,
            text: String::new(),
            block: Block::Closed,
        }
    }

    /// Adds a field, unless its value is empty.
    pub(crate) fn field(&mut self, label: &str, value: impl Display) {
        let value = escape::line(&value.to_string());
        if !value.is_empty() {
            self.close_block();
            self.text.extend([label, ": ", &value, "\n"]);
        }
    }

    /// Adds a field that only `--verbose` shows.
    pub(super) fn detail(&mut self, label: &str, value: impl Display) {
        if self.is_verbose {
            self.field(label, value);
        }
    }

    pub(super) fn json(&mut self, label: &str, json: &Json) {
        self.open_block(label);
        self.extend_block(&pretty(json));
        self.close_block();
    }

    pub(super) fn open_block(&mut self, label: &str) {
        self.close_block();
        self.text.extend([label, ":\n"]);
        self.block = Block::AtLineStart;
    }

    pub(super) fn is_in_block(&self) -> bool {
        self.block != Block::Closed
    }

    pub(crate) fn is_in_line(&self) -> bool {
        self.block == Block::InLine
    }

    pub(super) fn extend_block(&mut self, content: &str) {
        for line in escape::lines(content).split_inclusive('\n') {
            if self.block == Block::AtLineStart {
                self.text.push_str(INDENT);
            }
            self.text.push_str(line);
            self.block = match line.ends_with('\n') {
                true => Block::AtLineStart,
                false => Block::InLine,
            };
        }
    }

    pub(crate) fn close_block(&mut self) {
        self.text += match std::mem::replace(&mut self.block, Block::Closed) {
            Block::Closed => "",
            Block::AtLineStart => "\n",
            Block::InLine => "\n\n",
        };
    }

    /// Sets what follows apart, as the next item of a list.
    pub(crate) fn gap(&mut self) {
        match self.is_in_block() {
            true => self.close_block(),
            false => self.text.push('\n'),
        }
    }

    pub(crate) fn flush(&mut self) -> Result<()> {
        super::print(&std::mem::take(&mut self.text))
    }
}

pub(crate) fn pretty(json: &Json) -> String {
    (json.parse::<serde_json::Value>()).map_or_else(|_| json.to_string(), |it| format!("{it:#}"))
}
