//! How to run each well-known coding agent unattended. Their own sandboxes and questions are off, since ours confines them.

use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, strum::IntoStaticStr)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Preset {
    Claude,
    Codex,
    Gemini,
    Opencode,
    Aider,
}

impl Preset {
    pub fn program(self) -> &'static str {
        self.into()
    }

    /// Shell lines that run first. They write its settings, and turn off its telemetry and its updates.
    pub fn preparation(self) -> &'static str {
        match self {
            Self::Claude => {
                r#"export CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 CLAUDE_CODE_TMPDIR="$TMPDIR" BASH_DEFAULT_TIMEOUT_MS=600000"#
            }
            Self::Codex => {
                r#"mkdir -p ~/.codex && cat >~/.codex/config.toml <<END
model_provider = "api"
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false
[model_providers.api]
name = "api"
base_url = "${OPENAI_BASE_URL:-https://api.openai.com/v1}"
env_key = "OPENAI_API_KEY"
wire_api = "responses"
END"#
            }
            Self::Gemini => {
                r#"mkdir -p ~/.gemini && cat >~/.gemini/settings.json <<END
{"privacy": {"usageStatisticsEnabled": false}, "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
 "security": {"auth": {"selectedType": "gemini-api-key"}}, "tools": {"shell": {"enableInteractiveShell": false}}}
END"#
            }
            Self::Opencode => {
                r#"export OPENCODE_DISABLE_AUTOUPDATE=1 OPENCODE_DISABLE_MODELS_FETCH=1 OPENCODE_DISABLE_LSP_DOWNLOAD=1
export OPENCODE_PERMISSION='{"*": "allow", "question": "deny"}'
# Unless it finds these, it downloads a package for plugins in each run.
mkdir -p ~/.config/opencode/node_modules
echo '{"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}' >~/.config/opencode/package-lock.json"#
            }
            Self::Aider => "export AIDER_ANALYTICS=false AIDER_CHECK_UPDATE=false LITELLM_LOCAL_MODEL_COST_MAP=True",
        }
    }

    pub(super) fn command(self) -> &'static str {
        match self {
            Self::Claude => {
                "claude -p --bare --output-format stream-json --verbose --allowedTools Bash --permission-mode acceptEdits \
                 --no-session-persistence"
            }
            Self::Codex => "codex exec --json --ephemeral --skip-git-repo-check --sandbox danger-full-access",
            Self::Gemini => "gemini --prompt Begin. --output-format stream-json --approval-mode yolo --skip-trust",
            Self::Opencode => "opencode run --pure --format json --title edit",
            // Its model can run no commands. It is shown what a failed test printed, so practice poses as one.
            Self::Aider => {
                "aider {files} --message-file /dev/stdin --yes-always --no-git --no-stream --no-pretty --no-detect-urls \
                 --no-show-model-warnings --no-show-release-notes --no-suggest-shell-commands --auto-test \
                 --test-cmd 'practice 100; false'"
            }
        }
    }

    /// Whether it serves many providers, and so has no usual model.
    pub(super) fn needs_model(self) -> bool {
        matches!(self, Self::Opencode | Self::Aider)
    }

    pub(super) fn key_variable(self, model: Option<&str>) -> Option<&'static str> {
        let provider = match self {
            Self::Claude => "anthropic",
            Self::Codex => "openai",
            Self::Gemini => "gemini",
            Self::Opencode | Self::Aider => model?.split_once('/')?.0,
        };
        match provider {
            "anthropic" => Some("ANTHROPIC_API_KEY"),
            "openai" => Some("OPENAI_API_KEY"),
            "gemini" => Some("GEMINI_API_KEY"),
            "openrouter" => Some("OPENROUTER_API_KEY"),
            _ => None,
        }
    }

    /// The variable that points it at another server.
    pub(super) fn server_variable(self) -> &'static str {
        match self {
            Self::Claude => "ANTHROPIC_BASE_URL",
            Self::Codex => "OPENAI_BASE_URL",
            Self::Gemini => "GOOGLE_GEMINI_BASE_URL",
            Self::Opencode => "OPENCODE_CONFIG_CONTENT",
            Self::Aider => "OPENAI_API_BASE",
        }
    }
}
