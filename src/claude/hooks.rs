//! memdream's hooks in Claude Code's `settings.json`. Everything else in the file keeps its value and order.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::memory::Encoding;
use crate::store::{self, failed};

/// Each event, and the `memdream hook` subcommand that it runs.
pub const EVENTS: [(&str, &str); 2] = [("SessionEnd", "session-end"), ("SessionStart", "session-start")];

pub struct Settings {
    path: std::path::PathBuf,
    /// This program, which may have been renamed.
    program: std::path::PathBuf,
    root: Map<String, Value>,
    text: String,
    encoding: Encoding,
}

/// One of memdream's hooks.
pub struct Hook {
    program: String,
    /// They start with `hook` and the subcommand.
    args: Vec<String>,
}

impl Hook {
    /// A hook names its program and `args` apart, or is one line for a shell, as memdream 0.1 wrote it.
    fn parse(hook: &Value, own: &Path) -> Option<Self> {
        let command = hook["command"].as_str()?;
        let (program, args): (String, Vec<String>) = match hook.get("args") {
            Some(args) => (command.to_owned(), serde_json::from_value(args.clone()).ok()?),
            None => shlex::split(command)?.split_first().map(|(program, args)| (program.clone(), args.to_vec()))?,
        };
        let is_event =
            matches!(&args[..], [hook, event, ..] if hook == "hook" && EVENTS.iter().any(|(_, name)| name == event));
        (is_event && (program.contains("memdream") || Path::new(&program) == own)).then_some(Self { program, args })
    }

    /// As it could be typed.
    pub fn command_line(&self) -> String {
        let words = || [&self.program].into_iter().chain(&self.args).map(String::as_str);
        shlex::try_join(words()).unwrap_or_else(|_| words().collect::<Vec<_>>().join(" "))
    }

    pub fn is_gone(&self) -> bool {
        let program = Path::new(&self.program);
        program.is_absolute() && !program.exists()
    }
}

fn is_ours(hook: &Value, own: &Path) -> bool {
    Hook::parse(hook, own).is_some()
}

impl Settings {
    pub fn read(path: &Path, program: &Path) -> Result<Self> {
        // Dotfile managers make it a symlink, which must stay one.
        let path = store::resolve(path)?;
        let bytes = if path.exists() { fs::read(&path).map_err(failed("read", &path))? } else { Vec::new() };
        let refusal = |problem: &str| {
            format!("{} {problem}, so it was not changed\nRepair it and run the command again.", path.display())
        };
        let (text, encoding) = Encoding::read(&bytes).with_context(|| refusal("is not UTF-8 text"))?;
        let root: Map<String, Value> = match text.trim() {
            "" => Map::new(),
            json => serde_json::from_str(json)
                .map_err(|problem| anyhow::anyhow!(refusal(&format!("is not a valid JSON object ({problem})"))))?,
        };
        let is_sound = |hooks: &Value| {
            hooks
                .as_object()
                .is_some_and(|hooks| EVENTS.iter().all(|(event, _)| hooks.get(*event).is_none_or(Value::is_array)))
        };
        anyhow::ensure!(
            root.get("hooks").is_none_or(is_sound),
            refusal("has `hooks` in a shape that Claude Code does not use")
        );
        Ok(Self { path, program: program.to_owned(), root, text, encoding })
    }

    pub fn installed(&self) -> Vec<Hook> {
        EVENTS.iter().flat_map(|(event, _)| self.installed_for(event)).collect()
    }

    /// Whether a hook here will tell the news when a conversation starts.
    pub fn runs_at_start(&self) -> bool {
        self.installed_for("SessionStart").any(|hook| !hook.is_gone())
    }

    fn installed_for(&self, event: &str) -> impl Iterator<Item = Hook> {
        let groups = self.root.get("hooks").and_then(|events| events[event].as_array()).into_iter().flatten();
        let hooks = groups.filter_map(|group| group["hooks"].as_array()).flatten();
        hooks.filter_map(|hook| Hook::parse(hook, &self.program))
    }

    /// Removes memdream's hooks, and each list or object that held nothing else.
    pub fn uninstall(&mut self) {
        let Some(events) =
            self.root.get_mut("hooks").and_then(Value::as_object_mut).filter(|events| !events.is_empty())
        else {
            return;
        };
        let emptied = |list: Option<&mut Vec<Value>>, keep: &dyn Fn(&mut Value) -> bool| {
            list.filter(|list| !list.is_empty()).is_some_and(|list| {
                list.retain_mut(|item| keep(item));
                list.is_empty()
            })
        };
        let keeps_group = |group: &mut Value| {
            !emptied(group.get_mut("hooks").and_then(Value::as_array_mut), &|hook| !is_ours(hook, &self.program))
        };
        events.retain(|_, groups| !emptied(groups.as_array_mut(), &keeps_group));
        if events.is_empty() {
            self.root.shift_remove("hooks");
        }
    }

    /// Sets the hook for one event, in place if there is one already. With `args` no shell runs, so nothing needs quoting.
    pub fn install(&mut self, event: &str, args: &[&str]) {
        let command = self.program.to_string_lossy();
        let groups = &mut self.root.entry("hooks").or_insert(json!({}))[event];
        let mut all = groups.as_array().cloned().unwrap_or_default();
        let hooks = all.iter_mut().filter_map(|group| group.get_mut("hooks")?.as_array_mut()).flatten();
        match hooks.into_iter().find(|hook| is_ours(hook, &self.program)) {
            Some(hook) => (hook["command"], hook["args"]) = (json!(command), json!(args)),
            None => all.push(json!({"hooks": [{"type": "command", "command": command, "args": args}]})),
        }
        *groups = Value::Array(all);
    }

    pub fn save(&self) -> Result<()> {
        let indent = self
            .text
            .lines()
            .map(|line| &line[..line.len() - line.trim_start_matches([' ', '\t']).len()])
            .find(|indent| !indent.is_empty());
        let mut json = Vec::new();
        let formatter = serde_json::ser::PrettyFormatter::with_indent(indent.unwrap_or("  ").as_bytes());
        self.root.serialize(&mut serde_json::Serializer::with_formatter(&mut json, formatter))?;
        let end = if self.text.is_empty() || self.text.ends_with('\n') { "\n" } else { "" };
        let permissions = fs::metadata(&self.path).map(|metadata| metadata.permissions());
        store::write_private(&self.path, &self.encoding.write(&(String::from_utf8(json)? + end)))?;
        permissions
            .map_or(Ok(()), |permissions| fs::set_permissions(&self.path, permissions))
            .map_err(failed("write", &self.path))
    }
}
