//! The terminal. Results go to stdout; progress, notices and errors to stderr.
//!
//! All text is made printable on its way out, so that a note cannot send an escape sequence. Styles survive that as
//! Unicode noncharacters, which become colours last.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use anyhow::{Context, Result};
use clap::ColorChoice;
use console::{Key, Term};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use serde::Serialize;

use super::{Format, Global};
use crate::text::printable;

#[derive(Clone, Copy)]
pub enum Style {
    Bold = 1,
    Dim,
    Red,
    Green,
    Yellow,
    Blue,
}

const FIRST_MARK: u32 = 0xfdd0;
const CODES: [&str; 7] = ["\x1b[0m", "\x1b[1m", "\x1b[2m", "\x1b[31m", "\x1b[32m", "\x1b[33m", "\x1b[34m"];

impl Style {
    pub fn of(self, text: impl Display) -> String {
        let mark = |number: u32| char::from_u32(FIRST_MARK + number).unwrap_or_default();
        format!("{}{text}{}", mark(self as u32), mark(0))
    }
}

#[derive(Clone)]
pub struct Console {
    pub json: bool,
    quiet: bool,
    color: ColorChoice,
    spinner: ProgressBar,
}

impl Console {
    pub fn new(global: &Global) -> Self {
        Self {
            json: global.format == Format::Json,
            quiet: global.quiet,
            color: global.color,
            spinner: ProgressBar::hidden(),
        }
    }

    fn render(&self, text: &str, term: &Term) -> String {
        let is_wanted =
            || std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()) && term.features().colors_supported();
        let coloured = self.color == ColorChoice::Always || (self.color == ColorChoice::Auto && is_wanted());
        let mut rendered = String::new();
        for c in printable(text).chars() {
            match CODES.get((c as u32).wrapping_sub(FIRST_MARK) as usize) {
                Some(code) => rendered.extend(coloured.then_some(*code)),
                None => rendered.push(c),
            }
        }
        rendered + "\n"
    }

    /// Exactly this text. A reader that has gone away, as `head` does, is no error.
    pub fn raw(&self, text: &str) -> Result<()> {
        let mut stdout = io::stdout().lock();
        match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            written => written.context("cannot write to stdout"),
        }
    }

    /// Text for a program, which is made safe only if it goes to a terminal after all.
    pub fn data(&self, text: &str) -> Result<()> {
        if io::stdout().is_terminal() { self.raw(&printable(text)) } else { self.raw(text) }
    }

    pub fn print(&self, text: &str) -> Result<()> {
        self.raw(&self.render(text.trim_end(), &Term::stdout()))
    }

    /// What the command was asked for.
    pub fn result(&self, json: impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
        if self.json { self.data(&crate::versioned::to_json(json)?) } else { self.print(&text()) }
    }

    /// What the command did. `--quiet` leaves out the text, but not the JSON.
    pub fn summary(&self, json: impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
        if self.quiet && !self.json { Ok(()) } else { self.result(json, text) }
    }

    /// Shown even with `--quiet`.
    pub fn tell(&self, text: &str) {
        // There is nowhere left to report a failure to write here.
        self.spinner.suspend(|| drop(io::stderr().write_all(self.render(text.trim_end(), &Term::stderr()).as_bytes())));
    }

    pub fn status(&self, text: &str) {
        if !self.quiet {
            self.tell(text);
        }
    }

    pub fn notice(&self, text: &str) {
        self.status(&format!("{} {text}", Style::Yellow.of("note:")));
    }

    pub fn error(&self, error: &anyhow::Error) {
        self.end_progress();
        let message = format!("{error:#}");
        let mut lines = message.lines();
        self.tell(&format!("{} {}", Style::Red.of("error:"), lines.next().unwrap_or_default()));
        lines.for_each(|step| self.tell(&format!("  {step}")));
    }

    pub fn progress(&self, message: String) {
        if self.spinner.is_hidden() && !self.quiet && io::stderr().is_terminal() {
            self.spinner.set_draw_target(ProgressDrawTarget::stderr());
            self.spinner.reset();
            self.spinner.set_style(
                ProgressStyle::with_template("{spinner} {msg} ({elapsed})").unwrap_or(ProgressStyle::default_spinner()),
            );
            self.spinner.enable_steady_tick(Duration::from_millis(120));
        }
        self.spinner.set_message(message);
    }

    pub fn end_progress(&self) {
        self.spinner.finish_and_clear();
        self.spinner.set_draw_target(ProgressDrawTarget::hidden());
    }

    pub fn can_ask(&self) -> bool {
        io::stdin().is_terminal() && io::stderr().is_terminal()
    }

    /// Waits for one of `keys`. Enter gives `default`, which must be the harmless choice.
    pub fn ask(&self, question: &str, keys: &str, default: char) -> Result<char> {
        self.tell(&Style::Bold.of(question));
        loop {
            match Term::stderr().read_key().context("cannot read a key from the terminal")? {
                Key::Char(key) if keys.contains(key.to_ascii_lowercase()) => return Ok(key.to_ascii_lowercase()),
                Key::Enter | Key::Escape => return Ok(default),
                _ => {}
            }
        }
    }
}
