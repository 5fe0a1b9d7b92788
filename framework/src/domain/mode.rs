//! `mode`, the one word in config and records that says who proposes, how a model answers, and what may change.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Mode {
    #[default]
    ToolUse,
    Json,
    Constants,
    Tune,
    Agent,
    /// A person's own change. No config may name it.
    #[cfg_attr(test, schemars(skip))]
    Manual,
}

/// Who makes a change.
#[derive(Clone, Copy, PartialEq)]
pub enum Proposer {
    Model,
    Agent,
    Tuner,
    Person,
}

/// How a model states its change.
#[derive(Clone, Copy, PartialEq)]
pub enum ReplyFormat {
    ToolCalls,
    EditList,
    Values,
}

impl Mode {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn proposer(self) -> Proposer {
        match self {
            Self::ToolUse | Self::Json | Self::Constants => Proposer::Model,
            Self::Tune => Proposer::Tuner,
            Self::Agent => Proposer::Agent,
            Self::Manual => Proposer::Person,
        }
    }

    /// How a model is asked to answer. `tune` has one too, for a model's attempt that was open when the mode was changed.
    pub fn reply_format(self) -> Option<ReplyFormat> {
        match self {
            Self::ToolUse => Some(ReplyFormat::ToolCalls),
            Self::Json => Some(ReplyFormat::EditList),
            Self::Constants | Self::Tune => Some(ReplyFormat::Values),
            Self::Agent | Self::Manual => None,
        }
    }

    /// Whether a model or an agent proposes. Only they can be asked to revise.
    pub fn has_author(self) -> bool {
        matches!(self.proposer(), Proposer::Model | Proposer::Agent)
    }

    /// Whether the proposer can call the toolbox.
    pub fn has_tools(self) -> bool {
        matches!(self, Self::ToolUse | Self::Agent)
    }

    /// Whether code is written, and not only numbers.
    pub fn writes_code(self) -> bool {
        !matches!(self, Self::Constants | Self::Tune)
    }
}
