//! Rewrites a harness so that only what it prints itself is seen, and nothing that a bot in its process does.

use regex::regex;

const PYTHON: &str = "print = (lambda os, functools: (functools.partial(print, file=os.fdopen(os.dup(1), 'w'), flush=True), \
    [os.dup2(os.open(os.devnull, os.O_WRONLY), shared) for shared in (1, 2)])[0])(__import__('os'), __import__('functools'))";
/// For a harness that answers through our module. It may import its bot before it first calls that.
const PYTHON_MODULE: &str = "__import__('policy_manager').reserve_stdout()";
const SHELL: &str = "exec 9>&1 >/dev/null 2>&1";

/// None unless it is Python or shell, and prints in the usual way. The result may still fail, so try it on a known bot.
pub fn with_private_output(path: &str, source: &str) -> Option<String> {
    let shebang = source.lines().next().filter(|line| line.starts_with("#!")).unwrap_or_default();
    let is_python = path.ends_with(".py") || shebang.contains("python");
    let (prelude, source) = if is_python && answers_through_module(source) {
        (PYTHON_MODULE, source.to_owned())
    } else if is_python {
        let prints_otherwise = regex!(r"stdout\.(write|buffer)|file=sys\.stdout|os\.(dup|write)").is_match(source);
        (source.contains("print(") && !prints_otherwise).then(|| (PYTHON, source.to_owned()))?
    } else if crate::text::is_shell_script(path, source) {
        let printing = regex!(r"((?:^|[;{]|&&|\|\||\b(?:then|else|do)\s)\s*)(echo|printf)\b");
        let redirect = |line: &str| match line.contains(" | ") {
            true => line.to_owned(),
            false => printing.replace_all(line, "$1>&9 command $2").into_owned(),
        };
        (SHELL, Some(source.split_inclusive('\n').map(redirect).collect()).filter(|changed| changed != source)?)
    } else {
        return None;
    };
    let must_come_first = |line: &&str| line.starts_with("#!/") || line.starts_with("from __future__");
    let lines: Vec<&str> = source.trim_start_matches('\u{FEFF}').lines().collect();
    let (before, after) = lines.split_at(lines.iter().rposition(must_come_first).map_or(0, |at| at + 1));
    Some([before, &[prelude], after, &[""]].concat().join("\n"))
}

fn answers_through_module(source: &str) -> bool {
    regex!(r"\bpolicy_manager\b").is_match(source) && regex!(r"\b(serve|report)\(").is_match(source)
}
