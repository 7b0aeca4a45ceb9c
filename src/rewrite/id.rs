//! How the user names an operation, `3`, or one item of it, `3.2`.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Id {
    pub operation: usize,
    pub item: Option<usize>,
}

impl Id {
    pub fn whole(operation: usize) -> Self {
        Self { operation, item: None }
    }

    pub fn item(operation: usize, item: usize) -> Self {
        Self { operation, item: Some(item) }
    }
}

impl fmt::Display for Id {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}", self.operation)?;
        self.item.map_or(Ok(()), |item| write!(out, ".{item}"))
    }
}

impl FromStr for Id {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = |digits: &str| digits.trim().parse().map_err(|_| "write an id like 3, or 3.2 for one item");
        match text.split_once('.') {
            Some((operation, item)) => Ok(Self::item(number(operation)?, number(item)?)),
            None => number(text).map(Self::whole),
        }
    }
}

impl TryFrom<String> for Id {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<Id> for String {
    fn from(id: Id) -> Self {
        id.to_string()
    }
}
