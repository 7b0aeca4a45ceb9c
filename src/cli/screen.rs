//! A question or a result on one screen: text is wrapped at words, and what does not fit is left to the pager.

use std::io::{self, IsTerminal};

use anyhow::Result;
use console::{Term, measure_text_width};
use serde::Serialize;

use super::console::{Console, Style};
use super::programs;

/// What a screen shows, and what its pager does.
pub struct View {
    pub brief: String,
    pub whole: String,
}

/// Each key, with its label.
pub type Keys = Vec<(char, String)>;

const MORE: char = 'm';

/// Rows and columns. The last row is the cursor's.
fn room() -> (usize, usize) {
    let (rows, columns) = Term::stderr().size();
    (usize::from(rows).max(10) - 1, usize::from(columns).max(30))
}

/// Shows `view` until one of `keys` is pressed. Enter gives `default`.
pub fn ask(console: &Console, title: &str, view: &View, remark: &str, keys: &Keys, default: char) -> Result<char> {
    let labels = keys.iter().map(|(_, label)| label.replace(' ', "\u{a0}")).chain(["(m)ore".into()]);
    let legend = labels.collect::<Vec<_>>().join("  ");
    let letters: String = keys.iter().map(|(key, _)| *key).chain([MORE]).collect();
    loop {
        let (rows, columns) = room();
        let (top, legend) = (wrap(&Style::Bold.of(title), columns), wrap(&legend, columns));
        let remark = if remark.is_empty() { Vec::new() } else { wrap(&Style::Yellow.of(remark), columns) };
        let body = cut(wrap(&view.brief, columns), rows.saturating_sub(top.len() + remark.len() + legend.len() + 2));
        console.clear();
        console.tell(&[top, vec![String::new()], body, remark].concat().join("\n"));
        match console.ask(&format!("\n{}", legend.join("\n").replace('\u{a0}', " ")), &letters, default)? {
            MORE => page(console, &view.whole)?,
            key => return Ok(key),
        }
    }
}

fn cut(mut lines: Vec<String>, rows: usize) -> Vec<String> {
    if lines.len() > rows {
        let hidden = lines.drain(rows.saturating_sub(1)..).count();
        lines.push(Style::Plain.of("") + &Style::Yellow.of(format!("… {hidden} more lines: press m")));
    }
    lines
}

/// In the user's pager, or else a screen at a time.
pub fn page(console: &Console, text: &str) -> Result<()> {
    let (rows, columns) = room();
    let lines = wrap(text, columns);
    console.clear();
    if programs::page(&console.rendered(&lines.join("\n"))).is_ok() {
        return Ok(());
    }
    for page in lines.chunks(rows - 1) {
        console.clear();
        console.tell(&page.join("\n"));
        if console.ask("Space for more, or (q)uit", " q", ' ')? == 'q' {
            break;
        }
    }
    Ok(())
}

/// As [`Console::result`]. On a terminal it is wrapped, and goes to the pager if it is longer than the screen.
pub fn result(console: &Console, json: impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
    if console.json || !io::stdout().is_terminal() || !io::stderr().is_terminal() {
        return console.result(json, text);
    }
    let (rows, columns) = room();
    let lines = wrap(&text(), columns);
    if lines.len() > rows && programs::page(&console.rendered(&lines.join("\n"))).is_ok() {
        return Ok(());
    }
    console.print(&lines.join("\n"))
}

fn width(text: &str) -> usize {
    measure_text_width(&text.replace(|c: char| Style::from_repr(c.into()).is_some(), ""))
}

/// A line goes on under its own indent. A word that is wider than a line, as in Chinese, is broken anywhere.
fn wrap(text: &str, columns: usize) -> Vec<String> {
    let mut lines = Vec::new();
    for line in text.trim_end().replace('\t', "    ").lines() {
        let indent = (line.len() - line.trim_start_matches(' ').len()).min(columns / 2);
        let (mut row, mut used) = (String::new(), 0);
        for word in line.split_inclusive(' ') {
            let is_long = width(word) > columns - indent;
            for piece in word.split_inclusive(|_| is_long) {
                if used + width(piece.trim_end_matches(' ')) > columns {
                    lines.push(std::mem::replace(&mut row, " ".repeat(indent)).trim_end().to_owned());
                    used = indent;
                }
                row += piece;
                used += width(piece);
            }
        }
        lines.push(row.trim_end().to_owned());
    }
    // A pager starts each line with no style.
    let mut open = None;
    for line in &mut lines {
        line.insert_str(0, open.map(String::from).as_deref().unwrap_or(""));
        open = line.chars().rfind(|c| Style::from_repr((*c).into()).is_some());
        open.take_if(|mark| *mark as u32 == Style::Plain as u32);
    }
    lines
}
