//! The API's own answers. Their fields are read by users' scripts: add to them, rename none.

use serde::Serialize;

use crate::domain::GameId;

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Refusal {
    pub error: String,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Receipt {
    pub game_id: GameId,
    pub new: bool,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum Health {
    Ok,
    /// `stuck` names the games. Only a caller with access gets the `causes`.
    Stuck {
        causes: Vec<String>,
        stuck: Vec<String>,
    },
}
