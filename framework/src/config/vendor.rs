//! The makers whose SDKs can be pointed at the gateway, and the variables that those read.

/// What `claude setup-token` prints.
pub const CLAUDE_SUBSCRIPTION: &str = "CLAUDE_CODE_OAUTH_TOKEN";
/// For another server, which takes its key as a bearer token.
pub const ANTHROPIC_BEARER: &str = "ANTHROPIC_AUTH_TOKEN";
/// An access token of a ChatGPT workspace.
pub const CODEX_SUBSCRIPTION: &str = "CODEX_ACCESS_TOKEN";

#[derive(Clone, Copy, Debug, PartialEq, strum::EnumIter, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Vendor {
    Anthropic,
    Openai,
    Google,
    Openrouter,
}

impl Vendor {
    pub fn key_variable(self) -> &'static str {
        match self {
            Self::Anthropic => "ANTHROPIC_API_KEY",
            Self::Openai => "OPENAI_API_KEY",
            Self::Google => "GEMINI_API_KEY",
            Self::Openrouter => "OPENROUTER_API_KEY",
        }
    }

    /// Each variable that may hold a login of its, whether a key or not.
    pub fn login_variables(self) -> impl Iterator<Item = &'static str> {
        let tokens: &[&str] = match self {
            Self::Anthropic => &[CLAUDE_SUBSCRIPTION, ANTHROPIC_BEARER],
            Self::Openai => &[CODEX_SUBSCRIPTION],
            Self::Google | Self::Openrouter => &[],
        };
        tokens.iter().copied().chain([self.key_variable()])
    }

    /// The maker's own name for another server's address, and LiteLLM's.
    pub fn server_variables(self) -> [&'static str; 2] {
        match self {
            Self::Anthropic => ["ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE"],
            Self::Openai => ["OPENAI_BASE_URL", "OPENAI_API_BASE"],
            Self::Google => ["GOOGLE_GEMINI_BASE_URL", "GEMINI_API_BASE"],
            Self::Openrouter => ["OPENROUTER_BASE_URL", "OPENROUTER_API_BASE"],
        }
    }

    pub fn usual_server(self) -> &'static str {
        match self {
            Self::Anthropic => "https://api.anthropic.com",
            Self::Openai => "https://api.openai.com/v1",
            Self::Google => "https://generativelanguage.googleapis.com",
            Self::Openrouter => "https://openrouter.ai/api/v1",
        }
    }

    /// The header that carries a key, and what comes before the key in it.
    pub fn key_header(self) -> (&'static str, &'static str) {
        match self {
            Self::Anthropic => ("x-api-key", ""),
            Self::Google => ("x-goog-api-key", ""),
            Self::Openai | Self::Openrouter => ("authorization", "Bearer "),
        }
    }
}
