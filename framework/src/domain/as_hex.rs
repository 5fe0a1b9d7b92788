//! Writes and reads a git id as hex, for `#[serde(with)]`.

use git2::Oid;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serializer};

pub fn serialize<S: Serializer>(id: &Oid, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(id)
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Oid, D::Error> {
    String::deserialize(deserializer)?.parse().map_err(Error::custom)
}

/// The same for an id that may be null.
pub mod optional {
    use super::*;

    pub fn serialize<S: Serializer>(id: &Option<Oid>, serializer: S) -> Result<S::Ok, S::Error> {
        serde::Serialize::serialize(&id.map(|id| id.to_string()), serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Oid>, D::Error> {
        Option::<String>::deserialize(deserializer)?.map(|id| id.parse().map_err(Error::custom)).transpose()
    }
}
