//! Makes an earlier change again in the files as they now are. Unlike git, it allows changes to neighbouring lines.

use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices};

use super::{Workspace, splice};

impl Workspace {
    /// Repeats in `path` the change from `before` to `after`. None, with the change perhaps partly made, where a line that
    /// it touches has been changed otherwise.
    pub fn repeat_change(&mut self, path: &str, before: &str, after: &str) -> Option<()> {
        let now = self.views().find(|(name, _)| *name == path)?.1;
        let texts = [before, after].map(|text| splice::normalise(text.trim_start_matches('\u{FEFF}')));
        let [before, after, now] =
            [&texts[0], &texts[1], &now].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
        let diff = |other: &[&str]| capture_diff_slices(Algorithm::Myers, &before, other);
        let unchanged: Vec<DiffOp> = diff(&now).into_iter().filter(|stretch| stretch.tag() == DiffTag::Equal).collect();
        // Last first, so that the offsets of the others stay true.
        for hunk in diff(&after).into_iter().filter(|hunk| hunk.tag() != DiffTag::Equal).rev() {
            let old = hunk.old_range();
            let home = unchanged
                .iter()
                .find(|stretch| stretch.old_range().start <= old.start && old.end <= stretch.old_range().end)?;
            let line = home.new_range().start + old.start - home.old_range().start;
            let offset = now[..line].iter().map(|line| line.len()).sum();
            self.replace_at(path, offset, &before[old].concat(), &after[hunk.new_range()].concat()).ok()?;
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn repeated(now: &str, before: &str, after: &str) -> Option<String> {
        let mut workspace = Workspace::new([("f".to_owned(), now.as_bytes().to_vec())], Default::default()).unwrap();
        workspace.repeat_change("f", before, after)?;
        Some(workspace.changes().pop().map_or(now.to_owned(), |(_, bytes)| String::from_utf8(bytes).unwrap()))
    }

    #[test]
    fn neighbouring_lines_combine_and_the_same_line_does_not() {
        assert_eq!(
            repeated("new\r\nA=2\r\nB=1\r\n", "A=1\r\nB=1\r\n", "A=1\r\nB=3\r\nC=1\r\n").unwrap(),
            "new\r\nA=2\r\nB=3\r\nC=1\r\n"
        );
        assert_eq!(repeated("A=2\nB=1\n", "A=1\nB=1\n", "A=3\nB=1\n"), None);
    }

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn on_an_untouched_file_it_gives_the_changed_one(before in "([abé]\n){1,8}", after in "([abcé]\n){0,8}c?") {
            prop_assert_eq!(repeated(&before, &before, &after), Some(after));
        }
    }
}
