//! Valid replies, by a hash of the request. Requests are masked, so no secret is here.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::cost::Tokens;
use crate::store;

const KEPT: Duration = Duration::from_secs(60 * 24 * 3600);

#[derive(Serialize, Deserialize)]
pub struct Cached {
    pub text: String,
    pub tokens: Tokens,
}

pub struct Cache {
    pub dir: PathBuf,
    /// False for `--no-cache`.
    pub enabled: bool,
}

impl Cache {
    fn path(&self, key: &str) -> PathBuf {
        self.dir.join("replies").join(format!("{key}.json"))
    }

    /// A damaged entry is a miss.
    pub fn get(&self, key: &str) -> Option<Cached> {
        self.enabled.then(|| store::load(&self.path(key)).ok()?).flatten()
    }

    pub fn put(&self, key: &str, reply: &Cached) -> Result<()> {
        if self.enabled { store::save(&self.path(key), reply) } else { Ok(()) }
    }

    /// Keeps a reply that could not be used, and says where.
    pub fn keep_raw(&self, key: &str, text: &str) -> String {
        let path = self.dir.join("unusable").join(format!("{key}.txt"));
        match store::write_private(&path, text.as_bytes()) {
            Ok(()) => format!("The raw reply is in {}", path.display()),
            Err(error) => format!("The raw reply could not be kept: {error}"),
        }
    }

    pub fn remove_old(&self) {
        let files = ["replies", "unusable", "plans"]
            .into_iter()
            .flat_map(|name| std::fs::read_dir(self.dir.join(name)))
            .flatten()
            .flatten();
        let is_old = |file: &std::fs::DirEntry| {
            file.metadata()
                .and_then(|metadata| metadata.modified())
                .is_ok_and(|time| time.elapsed().is_ok_and(|age| age > KEPT))
        };
        // What cannot be removed only takes room.
        files.filter(is_old).for_each(|file| drop(std::fs::remove_file(file.path())));
    }
}
