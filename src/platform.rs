//! Everything that differs between Unix and Windows.

pub use imp::*;

/// The ids of a user and a group.
pub type Owner = (u32, u32);

#[cfg(unix)]
mod imp {
    use std::fs::{File, Metadata, Permissions};
    use std::io;
    use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
    use std::os::unix::process::CommandExt;
    use std::path::Path;
    use std::process::Command;

    use rustix::process::{Pid, Signal};

    pub const CLAUDE_NAMES: [&str; 1] = ["claude"];
    pub const MANAGED_SETTINGS: &str = if cfg!(target_os = "macos") {
        "/Library/Application Support/ClaudeCode/managed-settings.json"
    } else {
        "/etc/claude-code/managed-settings.json"
    };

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

    /// Ends a process that was started by [`own_session`], and all that it started.
    pub fn end_session(pid: u32) {
        if let Some(pid) = i32::try_from(pid).ok().and_then(Pid::from_raw) {
            // It has usually ended by itself.
            let _ = rustix::process::kill_process_group(pid, Signal::KILL);
        }
    }
}

#[cfg(windows)]
mod imp {
    use std::fs::Metadata;
    use std::io;
    use std::os::windows::process::CommandExt;
    use std::path::Path;
    use std::process::Command;

    pub const CLAUDE_NAMES: [&str; 2] = ["claude.exe", "claude.cmd"];
    pub const MANAGED_SETTINGS: &str = r"C:\Program Files\ClaudeCode\managed-settings.json";

    pub fn mode(metadata: &Metadata) -> u32 {
        if metadata.permissions().readonly() { 0o444 } else { 0o666 }
    }

    pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
        let mut permissions = std::fs::metadata(path)?.permissions();
        permissions.set_readonly(mode & 0o200 == 0);
        std::fs::set_permissions(path, permissions)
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
        std::fs::create_dir_all(path)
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
        command.creation_flags(CREATE_NEW_PROCESS_GROUP | CREATE_NO_WINDOW);
    }

    pub fn end_session(pid: u32) {
        // It has usually ended by itself.
        let _ = Command::new("taskkill").args(["/T", "/F", "/PID", &pid.to_string()]).output();
    }
}
