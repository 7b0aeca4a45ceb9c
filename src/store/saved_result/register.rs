//! Where results were written, so that one can be found again from the folder that it was made of.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::store::state::State;
use crate::store::{children, load, save};
use crate::text::digest;

/// Both paths are resolved. The result may have been removed or replaced since.
#[derive(Serialize, Deserialize)]
pub struct Registered {
    pub source: PathBuf,
    pub out: PathBuf,
}

fn dir(state: &State) -> PathBuf {
    state.root.join("results")
}

/// One file for each result, so that runs need no lock to add theirs.
fn file(state: &State, out: &Path) -> PathBuf {
    dir(state).join(format!("{}.json", &digest(out.as_os_str().as_encoded_bytes())[..12]))
}

/// A damaged entry is passed over: its result can still be named.
pub fn all(state: &State) -> Vec<Registered> {
    children(&dir(state)).iter().filter_map(|file| load(file).ok()?).collect()
}

/// Also forgets the results that are gone.
pub fn add(state: &State, source: &Path, out: &Path) -> Result<()> {
    all(state).iter().filter(|old| !old.out.exists()).for_each(|old| forget(state, &old.out));
    save(&file(state, out), Registered { source: source.to_owned(), out: out.to_owned() })
}

pub fn forget(state: &State, out: &Path) {
    // An entry that stays behind leads to nothing, and is passed over.
    let _ = fs::remove_file(file(state, out));
}
