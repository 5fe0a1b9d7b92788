//! A bot's constants, as they are given to it at run time.

use anyhow::Result;
use serde_json::json;

use super::Arena;
use crate::edit::{Constant, EditLimits, PathPatterns, Workspace, constants_in};
use crate::repo::{Kind, Snapshot};
use crate::runner::Params;

pub fn params_of(constants: &[Constant], values: impl IntoIterator<Item = f64>) -> Params {
    let param = |(constant, value): (&Constant, f64)| {
        let value = match constant.option(value) {
            Some(text) => json!(text),
            None if constant.is_integer => json!(value as i64),
            None => json!(value),
        };
        (constant.key.clone(), value)
    };
    constants.iter().zip(values).map(param).collect()
}

impl Arena<'_> {
    /// The values that stand in a bot's source. A file that cannot be edited has none.
    pub(super) fn params_in(&self, bot: &Snapshot) -> Result<Params> {
        let (mut files, limits) = (Vec::new(), EditLimits { file_kib: usize::MAX >> 10, ..EditLimits::default() });
        for (path, entry) in bot.files().filter(|(_, entry)| entry.kind != Kind::Link) {
            if let Some(path) = path.to_str().filter(|path| self.game.allowlist.permits(path)) {
                let content = self.builder.objects.read(entry)?;
                files.extend(str::from_utf8(&content).is_ok().then(|| (path.to_owned(), content)));
            }
        }
        let constants = Workspace::new(files, limits)
            .and_then(|files| constants_in(&files.with_parameter_files(PathPatterns::new(&self.game.tune.files)?)))
            .unwrap_or_default();
        Ok(params_of(&constants, constants.iter().map(|constant| constant.value)))
    }
}
