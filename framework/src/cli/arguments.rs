//! The command line. Scripts rely on these names: add to them, rename none.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, value_parser};

/// Makes game-playing bots improve themselves, and lands only what it measured to be better.
#[derive(Parser)]
#[command(
    name = "policy-manager",
    version,
    after_help = "Exit codes: 0 done (a rejected edit is done), 1 failed, 2 wrong usage or config."
)]
pub struct Arguments {
    /// The bot's repository, or a folder in it
    #[arg(long, global = true, value_name = "DIR", default_value = ".")]
    pub repo: PathBuf,
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// The form of progress and warnings on stderr
    #[arg(long, global = true, value_name = "FORMAT", default_value = "text")]
    pub log_format: LogFormat,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

#[derive(Subcommand)]
pub enum Command {
    /// Evolve a bundled bot in a new repository; needs no model
    Demo(Demo),
    /// Add a playable game to a repository, to replace with your own
    Init(Init),
    /// Evolve every game as its games arrive, keep the weekly schedule, and serve the dashboard
    Serve {
        /// The address to listen on [default: `server.listen`, or 127.0.0.1:8420]
        #[arg(long, value_name = "ADDRESS")]
        listen: Option<std::net::SocketAddr>,
        /// Only show the dashboard and answer reads: evolve nothing, and take in no games
        #[arg(long)]
        read_only: bool,
    },
    /// Play games for another machine, on stdin and stdout; list it there under `runner.workers`
    Worker {
        /// How many games to play at once [default: one for each core]
        #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=crate::config::MOST_JOBS as i64))]
        jobs: Option<u16>,
        /// Where to keep files and builds [default: the temporary folder]
        #[arg(long, value_name = "DIR")]
        work_dir: Option<PathBuf>,
        /// Where Slurm has copied this program to
        #[arg(long, hide = true)]
        delete_copy: Option<PathBuf>,
    },
    /// Print a skill that teaches your coding agent to use this program
    Skill {
        /// Put it where Claude Code, Codex and others look for your skills
        #[arg(long)]
        install: bool,
    },
    /// Put a backup's state and branches into a clone that has none
    Restore { dir: PathBuf },
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the JSON Schema of a config file, for your editor
    Schema {
        #[arg(ignore_case = true)]
        file: ConfigFile,
    },
    #[command(flatten)]
    InRepository(RepositoryCommand),
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum ConfigFile {
    /// A game's game.toml
    Game,
    /// policy-manager.toml
    Settings,
}

#[derive(Args)]
pub struct Demo {
    /// Where to make the repository [default: a new temporary folder]
    #[arg(long)]
    pub dir: Option<PathBuf>,
    /// The bundled game to evolve
    #[arg(long, value_name = "NAME", default_value = "snake")]
    pub example: String,
    #[command(flatten)]
    pub seed: Seed,
}

#[derive(Args)]
pub struct Init {
    /// The new game's name [default: the example's]
    #[arg(long, required_unless_present = "example")]
    pub game: Option<String>,
    /// The bundled game to start from [default: new_game]
    #[arg(long, value_name = "NAME")]
    pub example: Option<String>,
}

#[derive(Subcommand)]
pub enum RepositoryCommand {
    /// Check everything that a run needs
    Doctor(Game),
    /// List the numbers that would be tuned, and those that were skipped and why
    Constants(Game),
    /// Make the week's branch, or bring base's new commits into it
    Fork(Game),
    /// One cycle: analyse a game, propose an edit, measure it, and land it if it is better
    Evolve {
        #[command(flatten)]
        game: Game,
        /// A finished game to learn from, or - for stdin [default: those in the queue, else play one]
        #[arg(long, value_name = "FILE")]
        dump: Option<PathBuf>,
        /// Do everything but land the edit
        #[arg(long)]
        dry_run: bool,
        /// Make a new attempt even if this dump has had one
        #[arg(long, requires = "dump")]
        again: bool,
        #[command(flatten)]
        seed: Seed,
    },
    /// Evolve cycle after cycle, in the foreground
    Run {
        #[command(flatten)]
        game: Game,
        /// Stop after this many cycles
        #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..=1_000_000_000))]
        cycles: Option<u64>,
        /// Stop after this long, such as 90m or 8h; the next run finishes an open attempt
        #[arg(long = "for", value_name = "DURATION", value_parser = humantime::parse_duration)]
        duration: Option<Duration>,
        #[command(flatten)]
        seed: Seed,
    },
    /// Search the bot's constants at length, and land the result if it wins a trial; run it again to resume
    Tune {
        #[command(flatten)]
        game: Game,
        /// Stop after this long, such as 10m or 8h; the trial is inside that time
        #[arg(long = "for", value_name = "DURATION", value_parser = humantime::parse_duration)]
        duration: Option<Duration>,
        /// The most games for the search to play [default: those of 400 seeds for each constant, or no limit with --for]
        #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(16..))]
        games: Option<u32>,
        #[command(flatten)]
        seed: Seed,
    },
    /// Carry on with open attempts (reviews, checks, interrupted work), and start nothing new
    Sync(Game),
    /// Measure a revision on fresh seeds
    Play(Play),
    /// Hold a trial between any two revisions
    Compare {
        #[command(flatten)]
        game: Game,
        /// The revision to beat
        old: String,
        /// The challenger
        new: String,
        #[command(flatten)]
        margin: Margin,
        #[command(flatten)]
        seed: Seed,
        /// Repeat a trial that went on, up to these numbers of pairs
        #[arg(long, value_name = "PAIRS", value_delimiter = ',', requires = "seed", value_parser = value_parser!(u32).range(1..=2_000_000))]
        extend_to: Vec<u32>,
    },
    /// Hold a trial of your uncommitted changes, or of a revision, against the commit beneath
    Try(Try),
    /// Rate merged versions and named opponents against each other, in Elo
    Ladder {
        #[command(flatten)]
        game: Game,
        /// The games in each pairing
        #[arg(long, value_name = "N", default_value_t = 100, value_parser = value_parser!(u32).range(2..=1_000_000))]
        games: u32,
        /// The most versions to rate: the first, the latest, and others spread between them
        #[arg(long, value_name = "N", default_value_t = 6, value_parser = value_parser!(u32).range(2..=30))]
        versions: u32,
        #[command(flatten)]
        seed: Seed,
    },
    /// Queue a finished game; works while the daemon is down
    Submit {
        #[command(flatten)]
        game: Game,
        /// The game's dump, or - for stdin
        file: PathBuf,
    },
    /// Load a folder of old _memory.json and _learnings.json files, without evolving
    Import {
        #[command(flatten)]
        game: Game,
        dir: PathBuf,
    },
    /// Play one live game in the sandbox, and queue its result
    Exec {
        #[command(flatten)]
        game: Game,
        /// The program that plays, and its arguments [default: the game's `live`]
        #[arg(last = true, value_name = "COMMAND")]
        command: Vec<String>,
    },
    /// Give a live game's harness a copy of the current bot, to play outside the sandbox
    Checkout(Game),
    /// Show where each game stands
    Status(Game),
    /// Report on the week
    Report(ReportArguments),
    /// Add recurring rules and mistakes to the wiki on the base branch
    Promote(Promote),
    /// End the week: save its report, and offer the base branch all the gains that it lacks
    Reset {
        #[command(flatten)]
        game: Game,
        /// Offer nothing, and start the next week from the base branch. The old branch is kept
        #[arg(long)]
        fresh: bool,
    },
    /// Copy the service's state and branches to a new folder; safe while the daemon runs
    Backup { dir: PathBuf },
    /// Show what models have noted for later attempts, or add a note of your own
    Notes {
        #[command(flatten)]
        game: Game,
        /// Delete them
        #[arg(long)]
        clear: bool,
        /// Tell the model this in every later prompt
        #[arg(long, value_name = "TEXT", conflicts_with = "clear")]
        add: Option<String>,
    },
    /// List the other approaches that models have kept, and how far each is from the bot
    Designs(Game),
    /// Send the alerts that are due
    Notify {
        /// Send a test message instead
        #[arg(long)]
        test: bool,
    },
    /// List attempts, newest first
    History {
        #[command(flatten)]
        game: Game,
        /// The most to list [default: 20, or all with --json]
        #[arg(long, value_name = "N")]
        limit: Option<u32>,
        /// Also list the games for which no edit was asked, as --json does
        #[arg(long)]
        all: bool,
    },
    /// Show one attempt, with its evidence and diff
    Show(Target),
    /// Undo a merged attempt with a new commit
    Revert {
        #[command(flatten)]
        target: Target,
        /// Why; later prompts will include it
        #[arg(long)]
        reason: Option<String>,
    },
    /// Land an attempt that is awaiting review
    Approve(Target),
    /// Turn down an attempt that is awaiting review; for a graduation, the bot returns to the base branch
    Reject {
        #[command(flatten)]
        target: Target,
        /// Why; later prompts will include it
        #[arg(long)]
        reason: String,
    },
}

#[derive(Args)]
pub struct Play {
    #[command(flatten)]
    pub game: Game,
    /// A branch, tag or commit [default: the current bot]
    #[arg(long)]
    pub rev: Option<String>,
    /// How many games
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = value_parser!(u32).range(1..=10_000_000))]
    pub games: u32,
    /// Play only this one of the `opponents`. It can be given several times
    #[arg(long, value_name = "NAME")]
    pub opponent: Vec<String>,
    #[command(flatten)]
    pub seed: Seed,
}

#[derive(Args)]
pub struct Try {
    #[command(flatten)]
    pub game: Game,
    /// A branch, tag, commit or design, or an attempt's id, whose trial goes on if it was undecided [default: your uncommitted changes]
    pub rev: Option<String>,
    /// Measure it on the week's branch, and land it there if it passes
    #[arg(long)]
    pub land: bool,
    /// What the change does, for its commit and pull request
    #[arg(long, short, value_name = "TEXT", requires = "land")]
    pub message: Option<String>,
    #[command(flatten)]
    pub margin: Margin,
    #[command(flatten)]
    pub seed: Seed,
}

#[derive(Args)]
pub struct Margin {
    /// Also pass a change that is shown to lose less than this a game: points, or percent on a log scale
    #[arg(long, value_name = "MARGIN", allow_negative_numbers = true)]
    pub no_worse: Option<f64>,
}

#[derive(Args)]
pub struct ReportArguments {
    #[command(flatten)]
    pub game: Game,
    /// Compare with this revision [default: the commit that the week started from]
    #[arg(long, value_name = "REV")]
    pub base: Option<String>,
    #[arg(long, default_value = "markdown")]
    pub format: Format,
    /// Print the report instead of saving it under runs/reports/
    #[arg(long)]
    pub stdout: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Markdown,
    Json,
}

#[derive(Args)]
pub struct Promote {
    #[command(flatten)]
    pub game: Game,
    /// Draw on every game
    #[arg(long, conflicts_with = "game")]
    pub all: bool,
    /// The rating, 0 to 10, that a game needs for its rules to count
    #[arg(long, value_name = "RATING", default_value_t = 7.0)]
    pub min_score: f64,
    /// In how many games a rule or mistake must appear
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = value_parser!(u32).range(1..=1_000_000))]
    pub min_frequency: u32,
    /// Only show what would be added
    #[arg(long)]
    pub dry_run: bool,
    /// Promote this one pattern by hand
    #[arg(long, value_name = "TEXT")]
    pub pattern: Option<String>,
    /// Where that pattern comes from
    #[arg(long, value_name = "TEXT", requires = "pattern")]
    pub source: Option<String>,
}

#[derive(Args)]
pub struct Game {
    /// The game; may be left out where there is only one
    #[arg(long = "game", id = "game", value_name = "GAME")]
    name: Option<String>,
}

impl Game {
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }
}

#[derive(Args)]
pub struct Seed {
    /// Make the choice of game seeds repeatable
    #[arg(long = "seed", id = "seed", value_name = "N")]
    pub value: Option<u64>,
}

#[derive(Args)]
pub struct Target {
    /// An attempt's id or its first characters, or a game's id
    pub id: String,
    #[command(flatten)]
    pub game: Game,
}

impl Seed {
    pub fn or_fresh(&self) -> u64 {
        self.value.unwrap_or_else(crate::strength::fresh_seed)
    }
}
