//! Every JSON document that memdream stores or prints starts with its version.

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub const VERSION: u32 = 1;

#[derive(Serialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    content: T,
}

/// Of any document, whose other fields are skipped.
#[derive(Deserialize)]
pub struct Header {
    pub version: u32,
}

pub fn to_json(content: impl Serialize) -> Result<String> {
    Ok(serde_json::to_string_pretty(&Versioned { version: VERSION, content })? + "\n")
}
