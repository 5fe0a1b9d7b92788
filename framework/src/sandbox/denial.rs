//! Reads a failed command's output for signs that the sandbox was in its way, and names the key that would help.

use std::path::Path;

use regex::regex;

use crate::config::SandboxConfig;

pub struct Scene<'a> {
    pub root: &'a Path,
    pub checkout: &'a Path,
    pub confined: bool,
    pub config: &'a SandboxConfig,
}

const NETWORK_SIGNS: [&str; 6] =
    ["network is unreachable", "enetunreach", "name resolution", "could not resolve", "couldn't resolve", "eai_again"];
const DENIAL_SIGNS: [&str; 4] = ["permission denied", "operation not permitted", "eacces", "permissiondenied"];
const ABSENCE_SIGNS: [&str; 5] = ["no such file", "not found", "enoent", "cannot open", "cannot find"];

const NO_NETWORK: &str = "the sandbox reaches only the servers in `sandbox.hosts`; list this one there, set \
    `sandbox.network = true`, or download in `setup`";
const UNLISTED_HOST: &str = "if that server is up, list it with its port in `sandbox.hosts`";
const READ_ONLY: &str =
    "games see their checkout read-only; write to $TMPDIR, or to a folder listed in `sandbox.write`";

pub fn tells_of_missing_file(output: &str) -> bool {
    let output = output.to_lowercase();
    ABSENCE_SIGNS.iter().any(|sign| output.contains(sign))
}

pub fn tells_of_no_network(output: &str) -> bool {
    let output = output.to_lowercase();
    NETWORK_SIGNS.iter().any(|sign| output.contains(sign))
}

impl Scene<'_> {
    /// The advice, if there is any. `is_withheld` says whether the service has a variable that the command did not get.
    pub fn hint(&self, command: &str, output: &str, is_withheld: impl Fn(&str) -> bool) -> Option<String> {
        let last_line_with = |signs: &[&str]| {
            output.lines().rev().find(|line| signs.iter().any(|sign| line.to_lowercase().contains(sign)))
        };
        // curl words a refusal by the sandbox as it does a server that is down.
        let is_cut_off = tells_of_no_network(output) || last_line_with(&["couldn't connect to server"]).is_some();
        if self.confined && !self.config.network && is_cut_off {
            return Some(if self.config.hosts.is_empty() { NO_NETWORK } else { UNLISTED_HOST }.to_owned());
        }
        if let Some(line) = last_line_with(&DENIAL_SIGNS).filter(|_| self.confined) {
            return Some(self.explain_denial(line, output));
        }
        if self.confined
            && last_line_with(&["unable to open database", "readonly database", "read-only file system"]).is_some()
        {
            return Some(READ_ONLY.to_owned());
        }
        let missing =
            last_line_with(&ABSENCE_SIGNS).into_iter().flat_map(|line| paths_in(line).chain(paths_in(command)));
        if let Some(path) = missing.map(|path| self.relative(path)).find(|path| self.is_only_in_working_tree(path)) {
            return Some(format!("{} is not committed; commit it, or list it in `sandbox.read`", path.display()));
        }
        let is_variable = |word: &&str| {
            word.len() > 2
                && word.starts_with(|c: char| c.is_ascii_uppercase())
                && (is_withheld(word)
                    || (output.contains("environ") && output.contains(&format!("KeyError: '{word}'"))))
        };
        let last_lines = output.lines().rev().take(3).chain([command]);
        if let Some(name) =
            last_lines.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_')).find(is_variable)
        {
            return Some(self.explain_variable(name));
        }
        last_line_with(&["no module named", "cannot find module"]).map(|_| {
            "commands see only committed files and toolchains; install the module in `setup`, or list its folder in `sandbox.read` \
             (and PYTHONPATH in `sandbox.env`)"
                .to_owned()
        })
    }

    fn explain_variable(&self, name: &str) -> String {
        if self.config.env.iter().any(|listed| listed == name) {
            format!("`sandbox.env` lists {name}, which is not set; export it before you start policy-manager")
        } else if regex!("^(OPENAI|ANTHROPIC)_(API_KEY|BASE_URL|MODEL)$").is_match(name) {
            format!("a game gets {name} from `bot_model = true`, where the bot's model has that vendor's API")
        } else {
            format!("commands do not get {name} unless it is listed in `sandbox.env`")
        }
    }

    fn explain_denial(&self, line: &str, output: &str) -> String {
        let named = paths_in(line)
            .filter(|word| word.contains(['/', '.']) && *word != "/bin/sh")
            .last()
            .map(|path| self.relative(path));
        let needs_shared_memory = output.contains("SemLock") || output.contains("shm_open");
        match named {
            Some(path) if path.is_absolute() => {
                format!("the sandbox keeps commands out of {}; list it in `sandbox.read`, or in `sandbox.write`", path.display())
            }
            Some(path) if self.is_only_in_working_tree(path) => format!("list {} in `sandbox.read`", path.display()),
            Some(_) => READ_ONLY.to_owned(),
            None if needs_shared_memory && cfg!(target_os = "linux") => "list \"/dev/shm\" in `sandbox.write`".to_owned(),
            None => "the sandbox may have refused this; see `sandbox.read` and `sandbox.write`, or set `sandbox.enabled = false`".to_owned(),
        }
    }

    fn relative<'p>(&self, path: &'p str) -> &'p Path {
        Path::new(path).strip_prefix(self.checkout).unwrap_or(Path::new(path))
    }

    fn is_only_in_working_tree(&self, path: &Path) -> bool {
        path.is_relative() && self.root.join(path).exists() && !self.checkout.join(path).exists()
    }
}

/// The words of a line that could be paths. A quoted one may hold spaces.
fn paths_in(line: &str) -> impl Iterator<Item = &str> {
    let quoted = line.rsplit(['\'', '"']).skip(1).step_by(2).take(1).filter(|quoted| quoted.starts_with('/'));
    line.split([' ', '\'', '"', '`', ':', ',', '(', ')', '‘', '’']).filter(|word| !word.is_empty()).chain(quoted)
}
