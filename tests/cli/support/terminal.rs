//! A program on a pseudo-terminal, as a person would run it.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command};
use std::ptr::null_mut;

use super::wait_until;

pub struct Terminal {
    child: Child,
    /// The person's end: keys go in, and the screen comes out.
    keyboard: File,
    /// The program's end.
    device: File,
    screen: Vec<u8>,
    /// How much of the screen earlier questions have used.
    answered: usize,
}

impl Terminal {
    pub fn start(mut command: Command) -> Self {
        // SAFETY: the pointers are valid or null, and each new descriptor gets one owner.
        let (keyboard, device) = unsafe {
            let (mut keyboard, mut device) = (0, 0);
            assert_eq!(libc::openpty(&mut keyboard, &mut device, null_mut(), null_mut(), null_mut()), 0);
            assert_eq!(libc::fcntl(keyboard, libc::F_SETFL, libc::O_NONBLOCK), 0);
            (File::from_raw_fd(keyboard), File::from_raw_fd(device))
        };
        let end = || device.try_clone().unwrap();
        let child = command.env("NO_COLOR", "1").stdin(end()).stdout(end()).stderr(end()).spawn().unwrap();
        Self { child, keyboard, device, screen: Vec::new(), answered: 0 }
    }

    fn refresh(&mut self) {
        // It ends with `WouldBlock`, having kept all that was there.
        let _ = self.keyboard.read_to_end(&mut self.screen);
    }

    fn takes_single_keys(&self) -> bool {
        // SAFETY: `termios` is plain data, and the descriptor is open.
        unsafe {
            let mut settings = std::mem::zeroed::<libc::termios>();
            libc::tcgetattr(self.device.as_raw_fd(), &mut settings) == 0 && settings.c_lflag & libc::ICANON == 0
        }
    }

    /// Waits for `question`, presses `key` with no Enter after it, and returns what was shown since the last key.
    #[track_caller]
    pub fn answer(&mut self, question: &str, key: char) -> String {
        let mut shown = String::new();
        wait_until(question, || {
            // Asked first, so that all that was written before it began to wait is read.
            let is_waiting = self.takes_single_keys();
            self.refresh();
            shown = String::from_utf8_lossy(&self.screen[self.answered..]).into_owned();
            assert!(self.child.try_wait().unwrap().is_none(), "it ended before `{question}`:\n{shown}");
            shown.contains(question) && is_waiting
        });
        self.answered = self.screen.len();
        write!(self.keyboard, "{key}").unwrap();
        shown
    }

    /// Waits for the end, and returns the exit code as a shell gives it.
    #[track_caller]
    pub fn finish(mut self) -> i32 {
        wait_until("the program to end", || {
            self.refresh();
            self.child.try_wait().unwrap().is_some()
        });
        assert!(!self.takes_single_keys(), "the terminal was left in raw mode");
        let status = self.child.wait().unwrap();
        status.code().unwrap_or_else(|| 128 + status.signal().unwrap())
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
