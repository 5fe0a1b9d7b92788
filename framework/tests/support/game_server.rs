//! Something outside the repository that every game needs, and that can go down at an exact game.

use std::fs;
use std::path::PathBuf;

use super::Lab;

/// What a game does while its server is down.
#[derive(Clone, Copy, Debug)]
pub enum Symptom {
    Aborts,
    Crashes,
    Hangs,
}

#[derive(Clone)]
pub struct GameServer {
    folder: PathBuf,
}

impl GameServer {
    /// Makes the quick game depend on a server, and commits that. Games run one at a time, so they can be counted.
    pub fn start(lab: &Lab, symptom: Symptom) -> Self {
        let folder = lab.outside("server");
        fs::create_dir(&folder).unwrap();
        let at = folder.display();
        let symptom = match symptom {
            Symptom::Aborts => r#"echo "{\"seed\": $seed, \"aborted\": \"server is down\"}"; continue"#.to_owned(),
            Symptom::Crashes => "echo 'server is down' >&2; exit 1".to_owned(),
            Symptom::Hangs => format!("while [ -e {at}/allowed ]; do sleep 0.05; done"),
        };
        let connect = format!(
            r#". ./bot.sh
    if [ -e {at}/allowed ] && {{ [ -e {at}/counted ] || [ "$SKILL" != 5 ]; }}; then
        echo >> {at}/counted
        if [ $(wc -l < {at}/counted) -gt $(cat {at}/allowed) ]; then echo > {at}/missed; {symptom}; fi
    fi"#
        );
        let settings = fs::read_to_string(lab.root.join("policy-manager.toml")).unwrap_or_default();
        lab.commit(&[
            ("play.sh", &lab.read("play.sh").replace(". ./bot.sh", &connect)),
            ("games/g/game.toml", &format!("{}\n[sandbox]\nwrite = ['{at}']\n", lab.read("games/g/game.toml"))),
            ("policy-manager.toml", &format!("{settings}\n[runner]\njobs = 1\n")),
        ]);
        Self { folder }
    }

    pub fn go_down(&self) {
        self.go_down_after(0);
    }

    pub fn go_down_after(&self, games: usize) {
        fs::write(self.folder.join("counted"), "").unwrap();
        self.go_down_once_a_candidate_plays(games);
    }

    /// The count takes in both sides, and starts with the first game of a bot whose skill was changed.
    pub fn go_down_once_a_candidate_plays(&self, after_games: usize) {
        fs::write(self.folder.join("allowed"), after_games.to_string()).unwrap();
    }

    /// Whether a game has found it down.
    pub fn was_missed(&self) -> bool {
        self.folder.join("missed").exists()
    }

    #[track_caller]
    pub fn come_back(&self) {
        assert!(self.was_missed(), "no game met the outage");
        ["allowed", "counted"].iter().for_each(|name| fs::remove_file(self.folder.join(name)).unwrap());
    }
}
