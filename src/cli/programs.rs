//! The user's editor and pager.

use std::io::{self, Write};
use std::process::{Command, Stdio};

use anyhow::{Context as _, Result, ensure};

use super::app::variable;
use crate::platform;
use crate::store::{failed, read_optional};

/// The program that the first of `variables` names, with its arguments.
fn command(variables: &[&str], usual: &str) -> Result<Command> {
    let line = variables.iter().find_map(|name| variable(name)).unwrap_or_else(|| usual.to_owned());
    let mut command = platform::command_of(&line).with_context(|| format!("`{line}` is not a command"))?;
    // Stdout may be a pipe that waits for JSON.
    command.stdout(io::stderr());
    Ok(command)
}

/// `text` as the user leaves it. `None` if they leave it empty or as it was.
pub fn edit(text: &str) -> Result<Option<String>> {
    let mut file =
        tempfile::Builder::new().prefix("memdream-").suffix(".md").tempfile().context("cannot make a file to edit")?;
    writeln!(file, "{text}").map_err(failed("write", file.path()))?;
    let path = file.into_temp_path();
    let status = command(&["VISUAL", "EDITOR"], platform::USUAL_EDITOR)?.arg(&path).status();
    ensure!(status.context("cannot start an editor; set $EDITOR")?.success(), "the editor failed; nothing was changed");
    let edited = read_optional(&path)?.unwrap_or_default().replace("\r\n", "\n");
    Ok(Some(edited.trim_end().to_owned()).filter(|edited| !edited.is_empty() && edited != text.trim_end()))
}

/// Fails if there is no pager.
pub fn page(text: &str) -> Result<()> {
    let mut command = command(&["PAGER"], "less")?;
    // The last of an option counts: show colours, and wait even on a short text, since the screen is cleared next.
    command.env("LESS", variable("LESS").unwrap_or_default() + " -R -+F");
    let mut pager = command.stdin(Stdio::piped()).spawn()?;
    if let Some(mut input) = pager.stdin.take() {
        // The user may leave before the end.
        let _ = input.write_all(text.as_bytes());
    }
    pager.wait()?;
    Ok(())
}
