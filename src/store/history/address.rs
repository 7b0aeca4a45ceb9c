//! How the user names a change, `3`, or a part of it: an operation, `3.2`, an item, `3.2.1`, or a piece of news, `3.n1`.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{Record, Restored};
use crate::memory::path::is_markdown;
use crate::rewrite::Id;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Address {
    pub change: usize,
    pub part: Option<Part>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    Operation(Id),
    News(String),
}

impl Address {
    /// The later change among `records` that took this back, or all of its change, unless that was itself taken back.
    pub fn taken_back_by<'r>(&self, records: &'r [Record]) -> Option<&'r Record> {
        let takes_back = |later: &Record| match &later.restores {
            Some(Restored::Id(id)) => id.change == self.change && (id.part.is_none() || id.part == self.part),
            _ => later.undoes == Some(self.change),
        };
        records.iter().rfind(|later| later.id > self.change && takes_back(later) && later.stands(records))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.part {
            None => write!(out, "{}", self.change),
            Some(Part::Operation(id)) => write!(out, "{}.{id}", self.change),
            Some(Part::News(id)) => write!(out, "{}.{id}", self.change),
        }
    }
}

impl FromStr for Address {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const HOW: &str =
            "write an id like 3 for a change, 3.2 for one of its operations, or 3.n1 for a piece of its news";
        let text = text.trim();
        let (change, part) = match text.split_once('.') {
            None => (text, None),
            Some((_, part)) if part.is_empty() || is_markdown(text) => return Err(HOW),
            Some((change, part)) => {
                (change, Some(part.parse().map_or_else(|_| Part::News(part.into()), Part::Operation)))
            }
        };
        Ok(Self { change: change.parse().map_err(|_| HOW)?, part })
    }
}

impl TryFrom<String> for Address {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<Address> for String {
    fn from(address: Address) -> Self {
        address.to_string()
    }
}
