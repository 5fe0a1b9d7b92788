//! The whole flow against a real Gitea. `scripts/test-gitea.sh` starts one and runs these.

use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::*;

struct Gitea {
    lab: Lab,
    model: FakeModel,
    repo: String,
    runtime: tokio::runtime::Runtime,
}

fn setting(name: &str) -> String {
    std::env::var(format!("GITEA_{}", name.to_uppercase())).expect("run this through scripts/test-gitea.sh")
}

impl Gitea {
    /// A new repository with the quick game, in which the service has the token of `service_user`.
    fn start(name: &str, game_keys: &str, service_user: &str) -> Self {
        let (mut lab, model) = Lab::that_improves(game_keys);
        let (url, repo) = (setting("url"), format!("owner/{name}"));
        lab.git.remote("origin", &format!("git@forge.invalid:{repo}.git")).unwrap();
        let forge = format!("\n[run]\npoll = '200ms'\n[forge]\nkind = 'gitea'\napi_url = '{url}/api/v1'");
        lab.write("policy-manager.toml", lab.read("policy-manager.toml") + &forge);
        lab.environment.push(("GITEA_TOKEN".into(), setting(&format!("{service_user}_token"))));
        let gitea = Self { lab, model, repo, runtime: tokio::runtime::Runtime::new().unwrap() };
        gitea.request("owner", Method::POST, "/user/repos", json!({"name": name}));
        gitea.call("owner", Method::PUT, "/collaborators/writer", json!({"permission": "write"}));
        let mut push = std::process::Command::new("git");
        push.args(["-c", &format!("http.extraHeader=Authorization: token {}", setting("owner_token"))]);
        push.args(["push", "--quiet", &format!("{url}/{}.git", gitea.repo), "main"]).current_dir(&gitea.lab.root);
        assert!(push.env("GIT_SSL_CAINFO", std::env::var("SSL_CERT_FILE").unwrap()).status().unwrap().success());
        eventually(|| gitea.get("")["empty"] == false);
        gitea
    }

    fn try_request(&self, user: &str, method: Method, route: &str, body: Value) -> (bool, Value) {
        let request = reqwest::Client::builder()
            .no_proxy()
            .build()
            .unwrap()
            .request(method, format!("{}/api/v1{route}", setting("url")));
        self.runtime.block_on(async {
            let response = request.bearer_auth(setting(&format!("{user}_token"))).json(&body).send().await.unwrap();
            (response.status().is_success(), response.json().await.unwrap_or_default())
        })
    }

    #[track_caller]
    fn request(&self, user: &str, method: Method, route: &str, body: Value) -> Value {
        let (succeeded, answer) = self.try_request(user, method, route, body);
        assert!(succeeded, "{route}: {answer}");
        answer
    }

    #[track_caller]
    fn call(&self, user: &str, method: Method, route: &str, body: Value) -> Value {
        self.request(user, method, &format!("/repos/{}{route}", self.repo), body)
    }

    fn get(&self, route: &str) -> Value {
        self.call("owner", Method::GET, route, Value::Null)
    }

    fn comment(&self, user: &str, number: u32, body: &str) {
        self.call(user, Method::POST, &format!("/issues/{number}/comments"), json!({"body": body}));
    }

    fn add_file(&self, branch: &str, path: &str) {
        self.call(
            "owner",
            Method::POST,
            &format!("/contents/{path}"),
            json!({"branch": branch, "content": BASE64_STANDARD.encode("x")}),
        );
    }

    fn sync(&self) -> Value {
        self.lab.json(&["sync"])[0].clone()
    }

    /// Gitea works out mergeability in the background, so the service may have to look more than once.
    #[track_caller]
    fn assert_lands(&self, mut record: Value, skill: &str) {
        eventually(|| {
            let is_over = record["outcome"].is_string() && record["outcome"] != "awaiting_review";
            is_over || (record = self.sync(), false).1
        });
        assert_outcome(&record, "merged", &["better"]);
        assert_eq!(self.get(&format!("/branches/{WEEK}"))["commit"]["id"], record["commit"]);
        assert_eq!(record["commit"], self.lab.tip(WEEK).unwrap().to_string());
        assert_eq!(self.lab.file_at(WEEK, "bot.sh"), BOT.replace('5', skill));
        eventually(|| !self.get("/branches").to_string().contains(words(&record["branch"])));
    }
}

#[test]
#[ignore = "needs a Gitea server"]
fn winners_are_merged_and_a_revert_is_a_pull_request_too() {
    let gitea = Gitea::start("auto", "", "owner");
    gitea.lab.run(&["doctor"]).exits(0).says(&["the token may push", "by rebase"]);
    gitea.assert_lands(gitea.lab.evolve(), "7");
    gitea.add_file("main", "news.txt");
    let second = gitea.lab.evolve();
    gitea.assert_lands(second.clone(), "9");
    assert_eq!(gitea.lab.file_at(WEEK, "news.txt"), "x");
    assert_has(words(&gitea.get("/pulls/2")["body"]), &["### Better: +", "policy-manager compare"]);

    gitea.lab.json(&["revert", words(&second["id"])]);
    eventually(|| gitea.sync().is_null());
    assert_eq!(
        (gitea.lab.file_at(WEEK, "bot.sh"), &gitea.get("/pulls/3")["merged"]),
        (BOT.replace('5', "7"), &json!(true))
    );
}

#[test]
#[ignore = "needs a Gitea server"]
fn a_review_revises_and_then_lands_the_same_pull_request() {
    // A token without admin rights cannot ask who may write, and has to find out another way.
    let gitea = Gitea::start("review", "merge = 'review'", "writer");
    assert_outcome(&gitea.lab.evolve(), "awaiting_review", &[]);
    gitea.comment("reader", 1, "/approve");
    assert_outcome(&gitea.sync(), "awaiting_review", &[]);

    let on_line = json!([{"path": "bot.sh", "new_position": 2, "body": "Nine, say"}]);
    gitea.call(
        "owner",
        Method::POST,
        "/pulls/1/reviews",
        json!({"event": "REQUEST_CHANGES", "body": "Go further", "comments": on_line}),
    );
    let revised = gitea.sync();
    assert_outcome(&revised, "awaiting_review", &[]);
    assert_has(&gitea.model.told(1), &["Go further", "In bot.sh", "Nine, say"]);
    eventually(|| gitea.get("/pulls/1")["head"]["sha"] == revised["commit"]);

    gitea.call("owner", Method::POST, "/pulls/1/reviews", json!({"event": "APPROVED", "commit_id": revised["commit"]}));
    gitea.add_file(WEEK, "news.txt");
    gitea.assert_lands(gitea.sync(), "9");
    assert_eq!(gitea.get("/pulls?state=all").as_array().unwrap().len(), 1);
}

#[test]
#[ignore = "needs a Gitea server"]
fn closing_rejecting_approving_and_merging_by_hand_are_all_understood() {
    let gitea = Gitea::start("decisions", "merge = 'review'", "owner");
    gitea.model.will_say([7, 8, 9].map(|skill| Say::skill(5, skill)));
    let records = [gitea.lab.evolve(), gitea.lab.evolve(), gitea.lab.evolve()];
    gitea.comment("writer", 1, "Too reckless");
    gitea.call("writer", Method::PATCH, "/pulls/1", json!({"state": "closed"}));
    gitea.lab.json(&["reject", words(&records[1]["id"]), "--reason", "too slow"]);
    assert_outcome(&gitea.sync(), "rejected", &["Too reckless"]);
    assert_eq!(gitea.get("/pulls/2")["state"], "closed");
    gitea.comment("owner", 3, "/approve");
    gitea.assert_lands(gitea.sync(), "9");

    gitea.lab.evolve();
    assert_has(&gitea.model.told(3), &["Too reckless", "too slow"]);
    eventually(|| {
        gitea
            .try_request(
                "writer",
                Method::POST,
                &format!("/repos/{}/pulls/4/merge", gitea.repo),
                json!({"Do": "squash"}),
            )
            .0
    });
    gitea.assert_lands(gitea.sync(), "11");
}

#[test]
#[ignore = "needs a Gitea server"]
fn branch_protection_is_waited_for() {
    let gitea = Gitea::start("protected", "", "owner");
    gitea.lab.json(&["fork"]);
    let rule = json!({"rule_name": "policy/**", "enable_status_check": true, "status_check_contexts": ["ci/*"], "required_approvals": 1});
    gitea.call("owner", Method::POST, "/branch_protections", rule);
    let waiting = gitea.lab.evolve();
    assert_has(words(&waiting["reason"]), &["waiting for the required check `ci/*`"]);
    gitea.call(
        "owner",
        Method::POST,
        &format!("/statuses/{}", words(&waiting["commit"])),
        json!({"context": "ci/test", "state": "success"}),
    );
    assert_outcome(&gitea.sync(), "awaiting_review", &["0 of 1"]);
    gitea.call("writer", Method::POST, "/pulls/1/reviews", json!({"event": "APPROVED"}));
    gitea.assert_lands(gitea.sync(), "7");
}

#[test]
#[ignore = "needs a Gitea server"]
fn a_pull_request_whose_number_was_lost_is_found_again() {
    let gitea = Gitea::start("lost", "merge = 'review'", "owner");
    gitea.lab.json(&["fork"]);
    let mut child = gitea.lab.command(&["evolve"]).spawn().unwrap();
    // The line is printed after the forge has answered and before the number is stored.
    let mut lines = std::io::BufRead::lines(std::io::BufReader::new(child.stderr.take().unwrap()));
    assert!(lines.any(|line| line.unwrap().starts_with("opened ")));
    child.kill().unwrap();
    child.wait().unwrap();
    assert_has(words(&gitea.sync()["pr_url"]), &["/pulls/1"]);
    assert_eq!(gitea.get("/pulls?state=all").as_array().unwrap().len(), 1);
}

#[test]
#[ignore = "needs a Gitea server"]
fn an_edit_that_live_games_keep_is_a_pull_request_with_its_evidence() {
    for (name, keys) in [("kept", ""), ("kept-after-review", "merge = 'review'")] {
        let gitea = Gitea::start(name, "", "owner");
        gitea.lab.configure(&format!("{}{keys}", ladder::LIVE));
        gitea.model.will_say([Say::edit("bot.sh", "# A bot.", "A=1")]);
        gitea.model.improvise(|_| Say::no_edits());
        let [edit] = ladder::propose(&gitea.lab);
        if !keys.is_empty() {
            gitea.comment("writer", 1, "/approve");
            assert_eq!(gitea.sync()["reason_code"], "in_play");
        }
        let kept = ladder::decide(&gitea.lab, &edit);
        assert_outcome(&kept, "merged", &["kept after an experiment"]);
        let pull = gitea.get("/pulls/1");
        assert_has(
            words(&pull["body"]),
            &["### Kept: +", "4 games with it", "weaker than a trial's", "outside the sandbox"],
        );
        assert_eq!(
            (&pull["merged"], &gitea.get(&format!("/branches/{WEEK}"))["commit"]["id"]),
            (&json!(true), &kept["commit"])
        );
    }
}
