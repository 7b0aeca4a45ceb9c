//! Linux and macOS.

pub use std::fs::{canonicalize, remove_file, rename};

use std::fs::{File, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use rustix::process::{Pid, Signal};

pub const USUAL_EDITOR: &str = "vi";
pub const CLAUDE_NAMES: [&str; 1] = ["claude"];
pub const MANAGED_SETTINGS: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode/managed-settings.json"
} else {
    "/etc/claude-code/managed-settings.json"
};

/// A path as it can be pasted into a shell.
pub fn quoted(path: &Path) -> String {
    let text = path.to_string_lossy();
    shlex::try_quote(&text).map_or(text.to_string(), |quoted| quoted.into_owned())
}

/// The command that a variable such as `EDITOR` holds.
pub fn command_of(line: &str) -> Option<Command> {
    let words = shlex::split(line)?;
    let (program, arguments) = words.split_first()?;
    let mut command = Command::new(program);
    command.args(arguments);
    Some(command)
}

/// What to do about an error that only this system has.
pub fn advice(_: &io::Error) -> Option<&'static str> {
    None
}

pub fn mode(metadata: &Metadata) -> u32 {
    metadata.permissions().mode() & 0o7777
}

pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    std::fs::set_permissions(path, Permissions::from_mode(mode))
}

pub fn owner(metadata: &Metadata) -> Option<super::Owner> {
    Some((metadata.uid(), metadata.gid()))
}

/// Only root may give a file away, and some file systems have no owners, so it is no error if this fails.
pub fn try_to_give(path: &Path, (user, group): super::Owner) {
    let _ = std::os::unix::fs::lchown(path, Some(user), Some(group));
}

pub fn is_hard_linked(metadata: &Metadata) -> bool {
    metadata.nlink() > 1
}

/// Creates the folder and any above it, readable by their owner only.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    std::fs::DirBuilder::new().recursive(true).mode(0o700).create(path)
}

pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

/// Makes renames in a folder survive a power cut.
pub fn sync_dir(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

/// Starts the command in a session of its own, so that it outlives its parent and can be ended with its children.
pub fn own_session(command: &mut Command) {
    // SAFETY: `setsid` is async-signal-safe, and the closure does not allocate.
    unsafe { command.pre_exec(|| rustix::process::setsid().map(drop).map_err(Into::into)) };
}

/// A process that was started by [`own_session`]. Dropping this ends it, and all that it started.
pub struct Session(Option<Pid>);

impl Session {
    pub fn of(pid: u32) -> Self {
        Self(i32::try_from(pid).ok().and_then(Pid::from_raw))
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if let Some(pid) = self.0 {
            // It has usually ended by itself.
            let _ = rustix::process::kill_process_group(pid, Signal::KILL);
        }
    }
}
