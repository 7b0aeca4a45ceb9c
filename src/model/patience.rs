//! How long to wait for a reply. It may take as long as it likes, so long as it grows.

use std::time::Duration;

use tokio::time::{Instant, timeout};

use super::provider::{Fault, Seen};

/// A model that thinks sends nothing but pings, and can do so for over half an hour.
const THINKING_IDLES: u32 = 8;

pub struct Patience<'a> {
    who: &'a str,
    idle: Duration,
    last_content: Instant,
}

impl<'a> Patience<'a> {
    pub fn new(who: &'a str, idle: Duration) -> Self {
        Self { who, idle, last_content: Instant::now() }
    }

    pub fn note(&mut self, seen: Seen) {
        if seen != Seen::Nothing {
            self.last_content = Instant::now();
        }
    }

    /// Waits for the `next` bytes, unless they or any content have been too long in coming.
    pub async fn wait<T>(&self, next: impl Future<Output = T>) -> Result<T, Fault> {
        let (who, longest) = (self.who, self.idle * THINKING_IDLES);
        if self.last_content.elapsed() > longest {
            return Err(Fault::Stalled(format!("{who} sent signs of life but no reply for {} s", longest.as_secs())));
        }
        let stalled = |_| Fault::Stalled(format!("{who} sent nothing for {} s", self.idle.as_secs()));
        timeout(self.idle, next).await.map_err(stalled)
    }
}
