//! Windows.

use std::fs::{self, Metadata};
use std::io;
use std::os::windows::fs::FileTypeExt;
use std::os::windows::io::{HandleOrNull, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::os::windows::raw::HANDLE;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

#[link(name = "kernel32")]
unsafe extern "system" {
    safe fn GetStdHandle(which: i32) -> HANDLE;
    safe fn OpenProcess(access: u32, inherit: i32, pid: u32) -> HandleOrNull;
    fn SetHandleInformation(handle: HANDLE, mask: u32, flags: u32) -> i32;
}

const ACCESS_DENIED: i32 = 5;
const SHARING_VIOLATION: i32 = 32;
const LOCK_VIOLATION: i32 = 33;
const PRIVILEGE_NOT_HELD: i32 = 1314;

/// Virus scanners and the search indexer open each new file for a moment. These add up to over a second.
const WAITS_IN_MILLISECONDS: [u64; 7] = [10, 20, 40, 80, 160, 320, 640];

pub const USUAL_EDITOR: &str = "notepad";
pub const CLAUDE_NAMES: [&str; 2] = ["claude.exe", "claude.cmd"];
pub const MANAGED_SETTINGS: &str = r"C:\Program Files\ClaudeCode\managed-settings.json";

/// Without the `\\?\` that the system puts in front, unless a name such as `nul` or `end.` would then mean another file.
/// Only so do paths of any length, and those on a network, compare with each other and with what users type.
pub fn canonicalize(path: impl AsRef<Path>) -> io::Result<PathBuf> {
    let verbatim = fs::canonicalize(path)?;
    let plain = verbatim.to_str().and_then(|text| match text.strip_prefix(r"\\?\UNC\") {
        Some(share) => Some(PathBuf::from(format!(r"\\{share}"))),
        None => text.strip_prefix(r"\\?\").map(PathBuf::from),
    });
    Ok(plain.filter(|plain| std::path::absolute(plain).is_ok_and(|meant| meant == *plain)).unwrap_or(verbatim))
}

/// A path as it can be pasted into cmd, PowerShell and Git Bash. The last would eat backslashes, and all take `/`.
pub fn quoted(path: &Path) -> String {
    let text = path.to_string_lossy().replace('\\', "/");
    let is_plain = |c: char| c.is_alphanumeric() || "/:._-+~".contains(c);
    if text.chars().all(is_plain) && !text.starts_with('~') {
        text
    } else if text.contains(['$', '`']) {
        // No spelling suits all three. This one is PowerShell's, where a wrong one could run something.
        format!("'{}'", text.replace('\'', "''"))
    } else {
        format!("\"{text}\"")
    }
}

/// The command that a variable such as `EDITOR` holds. A backslash escapes nothing, and a whole path needs no quotes.
#[expect(clippy::disallowed_methods, reason = "the system would search PATH as well, but for `.exe` alone")]
pub fn command_of(line: &str) -> Option<Command> {
    const BACKSLASH: &str = "\0";
    let words =
        if Path::new(line).is_file() { vec![line.to_owned()] } else { shlex::split(&line.replace('\\', BACKSLASH))? };
    let mut words = words.iter().map(|word| word.replace(BACKSLASH, "\\"));
    let program = words.next()?;
    // VS Code's `code` is a batch file.
    let folders = std::env::var_os("PATH").unwrap_or_default();
    let in_folder = |folder: PathBuf| ["exe", "cmd", "bat"].map(|ending| folder.join(format!("{program}.{ending}")));
    let found = std::env::split_paths(&folders)
        .filter(|folder| folder.is_absolute())
        .flat_map(in_folder)
        .find(|file| file.is_file());
    let mut command = Command::new(found.unwrap_or_else(|| program.into()));
    command.args(words);
    Some(command)
}

/// Replacing an open file, or moving the folder above one, counts as denied access.
fn may_be_held(error: &io::Error) -> bool {
    matches!(error.raw_os_error(), Some(ACCESS_DENIED | SHARING_VIOLATION | LOCK_VIOLATION))
}

pub fn advice(error: &io::Error) -> Option<&'static str> {
    if error.raw_os_error() == Some(PRIVILEGE_NOT_HELD) {
        return Some(
            "Copying a symlink or junction takes Developer Mode. Turn that on, or move the link out of the memory folder.",
        );
    }
    may_be_held(error).then_some(
        "Close any program or terminal that has it open, and run the command again. If none has, check its permissions.",
    )
}

/// Replaces or removes `path` as Unix would: whether or not it is read-only, and though another program has a look at it.
fn displace(path: &Path, change: impl Fn() -> io::Result<()>) -> io::Result<()> {
    let is_read_only = fs::symlink_metadata(path).is_ok_and(|found| found.is_file() && found.permissions().readonly());
    if is_read_only {
        set_mode(path, 0o666)?;
    }
    let mut result = change();
    for wait in WAITS_IN_MILLISECONDS {
        if result.as_ref().is_err_and(may_be_held) {
            std::thread::sleep(Duration::from_millis(wait));
            result = change();
        }
    }
    if is_read_only && result.is_err() {
        // The first error is the one to report.
        let _ = set_mode(path, 0o444);
    }
    result
}

pub fn rename(from: impl AsRef<Path>, to: impl AsRef<Path>) -> io::Result<()> {
    displace(to.as_ref(), || fs::rename(&from, &to))
}

/// A link to a folder is itself a folder here.
pub fn remove_file(path: impl AsRef<Path>) -> io::Result<()> {
    let is_folder_link = fs::symlink_metadata(&path).is_ok_and(|found| found.file_type().is_symlink_dir());
    displace(path.as_ref(), || if is_folder_link { fs::remove_dir(&path) } else { fs::remove_file(&path) })
}

pub fn mode(metadata: &Metadata) -> u32 {
    if metadata.permissions().readonly() { 0o444 } else { 0o666 }
}

pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    let mut permissions = fs::metadata(path)?.permissions();
    permissions.set_readonly(mode & 0o200 == 0);
    fs::set_permissions(path, permissions)
}

/// A new file inherits the access list of its folder.
pub fn owner(_: &Metadata) -> Option<super::Owner> {
    None
}

pub fn try_to_give(_: &Path, _: super::Owner) {}

/// The standard library cannot count a file's names here.
pub fn is_hard_linked(_: &Metadata) -> bool {
    false
}

/// A folder under the user's profile inherits an owner-only access list.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)
}

pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    if link.with_file_name("").join(target).is_dir() {
        std::os::windows::fs::symlink_dir(target, link)
    } else {
        std::os::windows::fs::symlink_file(target, link)
    }
}

/// Windows cannot flush a folder; NTFS journals renames itself.
pub fn sync_dir(_: &Path) -> io::Result<()> {
    Ok(())
}

pub fn own_session(command: &mut Command) {
    const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
    const CREATE_NO_WINDOW: u32 = 0x0800_0000;
    const STANDARD_STREAMS: [i32; 3] = [-10, -11, -12];
    const HANDLE_FLAG_INHERIT: u32 = 1;
    command.creation_flags(CREATE_NEW_PROCESS_GROUP | CREATE_NO_WINDOW);
    // A child would hold our own pipes open besides those that it is given, and whoever reads them would wait for it.
    for stream in STANDARD_STREAMS {
        // SAFETY: the call takes no pointer, and fails harmlessly if there is no such stream.
        unsafe { SetHandleInformation(GetStdHandle(stream), HANDLE_FLAG_INHERIT, 0) };
    }
}

/// Windows soon gives the id of an ended process to another, unless a handle to it is open.
pub struct Session(Option<(u32, OwnedHandle)>);

impl Session {
    pub fn of(pid: u32) -> Self {
        const SYNCHRONIZE: u32 = 0x0010_0000;
        Self(OwnedHandle::try_from(OpenProcess(SYNCHRONIZE, 0, pid)).ok().map(|handle| (pid, handle)))
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if let Some((pid, _)) = &self.0 {
            // It has usually ended by itself.
            let _ = Command::new("taskkill").args(["/T", "/F", "/PID", &pid.to_string()]).output();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_line_keeps_its_backslashes() {
        let command = command_of(r#""C:\Program Files\Quill\quill.exe" --wait \\nas\quill.ini"#).unwrap();
        assert_eq!(command.get_program(), r"C:\Program Files\Quill\quill.exe");
        assert_eq!(command.get_args().collect::<Vec<_>>(), ["--wait", r"\\nas\quill.ini"]);
    }
}
