//! How to run each well-known coding agent unattended. Their own sandboxes and questions are off, since ours confines them.
//!
//! A checkout's hooks and MCP servers stay off too: they were written for a person's own use, and would run unasked.

use serde::Deserialize;
use serde_json::json;

use super::{Family, Vendor};
use crate::text;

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
    pub fn preparation(self, model: Option<&str>) -> String {
        let lines = match self {
            Self::Claude => {
                r#"export CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 CLAUDE_CODE_TMPDIR="$TMPDIR" BASH_DEFAULT_TIMEOUT_MS=600000"#
            }
            Self::Codex => {
                r#"mkdir -p ~/.codex && cat >~/.codex/config.toml <<END
model_provider = "api"
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false
web_search = "disabled"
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
export OPENCODE_DISABLE_PROJECT_CONFIG=1
[ -z "$GEMINI_API_KEY" ] || export GOOGLE_GENERATIVE_AI_API_KEY="$GEMINI_API_KEY"
export OPENCODE_PERMISSION='{"*": "allow", "question": "deny"}'
# Unless it finds these, it downloads a package for plugins in each run.
mkdir -p ~/.config/opencode/node_modules
echo '{"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}' >~/.config/opencode/package-lock.json"#
            }
            Self::Aider => &format!(
                "export AIDER_ANALYTICS=false AIDER_CHECK_UPDATE=false LITELLM_LOCAL_MODEL_COST_MAP=True\n\
                 printf %s {} >~/model-settings.yml",
                text::shell_quote(&aider_settings(model.unwrap_or_default()))
            ),
        };
        lines.to_owned()
    }

    pub(super) fn command(self) -> &'static str {
        match self {
            // `--bare` would ignore a subscription.
            Self::Claude => {
                "claude -p --output-format stream-json --verbose --allowedTools Bash --permission-mode acceptEdits \
                 --no-session-persistence --setting-sources user \
                 $([ -n \"$CLAUDE_CODE_OAUTH_TOKEN\" ] && echo --safe-mode || echo --bare)"
            }
            Self::Codex => "codex exec --json --ephemeral --skip-git-repo-check --sandbox danger-full-access",
            Self::Gemini => "gemini --prompt Begin. --output-format stream-json --approval-mode yolo --skip-trust",
            Self::Opencode => "opencode run --pure --format json --title edit",
            // Its model can run no commands. It is shown what a failed test printed, so practice poses as one.
            Self::Aider => {
                "aider {files} --message-file /dev/stdin --yes-always --no-git --no-stream --no-pretty --no-detect-urls \
                 --no-show-model-warnings --no-show-release-notes --no-suggest-shell-commands --auto-test \
                 --test-cmd 'practice 100; false' --model-settings-file ~/model-settings.yml"
            }
        }
    }

    /// Whether it serves many providers, and so has no usual model.
    pub(super) fn needs_model(self) -> bool {
        matches!(self, Self::Opencode | Self::Aider)
    }

    /// The model as this program spells it. The two that serve many providers each have their own name for Gemini's.
    pub(super) fn spell(self, model: String) -> String {
        match (self, model.split_once('/')) {
            (Self::Opencode, Some(("gemini", name))) => format!("google/{name}"),
            (Self::Aider, Some(("google", name))) => format!("gemini/{name}"),
            _ => model,
        }
    }

    pub(super) fn vendor(self, model: Option<&str>) -> Option<Vendor> {
        let provider = match self {
            Self::Claude => "anthropic",
            Self::Codex => "openai",
            Self::Gemini => "gemini",
            Self::Opencode | Self::Aider => model?.split_once('/')?.0,
        };
        match provider {
            "anthropic" => Some(Vendor::Anthropic),
            "openai" => Some(Vendor::Openai),
            "gemini" | "google" => Some(Vendor::Google),
            "openrouter" => Some(Vendor::Openrouter),
            _ => None,
        }
    }
}

/// aider's settings for a model, as JSON, which YAML includes. To one that is newer than itself it would send a temperature,
/// which current models refuse, and it would ask for whole files.
fn aider_settings(model: &str) -> String {
    let mut settings = json!({"name": model, "edit_format": "diff", "use_temperature": false});
    // Only Claude must be given a limit, and aider's would be 4,096 tokens.
    if let family @ Family::Claude(4.., _) = Family::of(model) {
        settings["extra_params"] = json!({"max_tokens": family.max_tokens(false)});
    }
    json!([settings]).to_string()
}
