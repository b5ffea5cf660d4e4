//! The command line.

use crate::app::launch::LaunchOptions;
use crate::base::clock::Span;
use crate::state::journal::SessionChoice;
use crate::state::schedule::ScheduleOptions;
use crate::state::store::Domain;
use crate::types::event::Outcome;
use crate::types::permission::Mode;
use crate::types::settings::{Limits, ModelChoice};
use clap::{Args, Parser, Subcommand};
use std::path::PathBuf;

/// A coding agent for your phone.
#[derive(Parser)]
#[command(name = "thumb", version, args_conflicts_with_subcommands = true)]
pub(super) struct Cli {
    /// A folder (write ./notes), or an owner/name or URL to clone. Default: the current repo
    pub(super) repo: Option<String>,
    /// The repo's folder
    #[arg(short = 'C', value_name = "DIR", global = true)]
    pub(super) folder: Option<PathBuf>,
    #[command(flatten)]
    pub(super) start: StartArgs,
    #[command(subcommand)]
    pub(super) command: Option<CliCommand>,
}

#[derive(Args, Default)]
pub(super) struct StartArgs {
    /// Go on with this repo's last session
    #[arg(long = "continue", conflicts_with = "session")]
    resume: bool,
    /// Go on with this session
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Add an image or a text file to the prompt
    #[arg(long, value_name = "FILE")]
    pub(super) attach: Vec<PathBuf>,
    #[command(flatten)]
    pub(super) run: RunArgs,
}

#[derive(Args, Default)]
pub(super) struct RunArgs {
    /// When to ask
    #[arg(long)]
    mode: Option<Mode>,
    #[command(flatten)]
    pub(super) choice: ModelChoice,
    #[command(flatten)]
    limits: Limits,
}

impl RunArgs {
    pub(super) fn launch(&self, folder: Option<PathBuf>, session: SessionChoice) -> LaunchOptions {
        LaunchOptions {
            folder,
            session,
            flags: self.choice.clone(),
            mode: self.mode,
            limits: self.limits,
            tools: Default::default(),
        }
    }
}

impl StartArgs {
    pub(super) fn launch(&self, folder: Option<PathBuf>) -> LaunchOptions {
        let last = if self.resume { SessionChoice::Last } else { SessionChoice::New };
        self.run.launch(folder, self.session.clone().map_or(last, SessionChoice::Named))
    }
}

#[derive(Args, Clone, Copy)]
pub(super) struct Format {
    /// Print JSON
    #[arg(long)]
    pub(super) json: bool,
}

#[derive(Args)]
pub(super) struct DecideArgs {
    pub(super) id: String,
    /// A reason for the model, or the answer to its question
    #[arg(long, value_name = "TEXT")]
    pub(super) note: Option<String>,
    #[command(flatten)]
    pub(super) format: Format,
    #[command(flatten)]
    pub(super) run: RunArgs,
}

/// The flags that only `run` has.
#[derive(Args, Default)]
pub(super) struct HeadlessArgs {
    /// Run at most once for this id
    #[arg(long, value_name = "ID")]
    pub(super) request_id: Option<String>,
    /// How long a card waits for a decision from elsewhere
    #[arg(long, value_name = "SECONDS", default_value_t = 0)]
    pub(super) approval_wait: u32,
    /// Work on a new branch, in a worktree of its own
    #[arg(long, conflicts_with_all = ["resume", "session"])]
    pub(super) worktree: bool,
}

#[derive(Args)]
#[command(group = clap::ArgGroup::new("reach").required(true))]
pub(super) struct GrantArgs {
    /// Commands that start with these words
    #[arg(long, value_name = "PREFIX", group = "reach")]
    pub(super) bash: Option<String>,
    /// Plain pushes to the branches that match
    #[arg(long, value_name = "BRANCH_GLOB", group = "reach")]
    pub(super) push: Option<String>,
    /// An MCP tool, or all of a server's
    #[arg(long, value_name = "SERVER[__TOOL]", group = "reach")]
    pub(super) mcp: Option<String>,
    /// How many times
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub(super) uses: u32,
    /// For how long: 90s, 30m, 2h, 7d
    #[arg(long = "for", value_name = "DURATION")]
    pub(super) span: Span,
    #[command(flatten)]
    pub(super) format: Format,
}

#[derive(Subcommand)]
pub(super) enum CliCommand {
    /// One run, in plain output
    Run {
        /// What to do; - reads it from stdin
        prompt: String,
        #[command(flatten)]
        headless: HeadlessArgs,
        #[command(flatten)]
        format: Format,
        #[command(flatten)]
        start: StartArgs,
    },
    /// Store a provider's key, github's token or the passphrase for handoff, or sign in to chatgpt
    Login {
        /// chatgpt, github, or a provider: anthropic, openai, openrouter, gemini, deepseek, groq, mistral…
        name: String,
        /// Sign in through the browser: for chatgpt and openrouter
        #[arg(long)]
        browser: bool,
    },
    /// Remove a stored key or sign-in
    Logout { name: String },
    /// Renews the sign-in for another thumb
    #[command(hide = true)]
    Renew { spent: String },
    /// List the models that thumb knows, with their limits and prices
    Models {
        /// Update the list first, from models.dev and from the provider
        #[arg(long)]
        refresh: bool,
        #[command(flatten)]
        format: Format,
        #[command(flatten)]
        choice: ModelChoice,
    },
    /// Check this install
    Doctor {
        /// Try the phone's features with you, step by step, and print a report for a bug
        #[arg(long, conflicts_with = "json")]
        phone: bool,
        /// Also make one small request to the model, and try the GitHub token
        #[arg(long, conflicts_with = "phone")]
        live: bool,
        #[command(flatten)]
        format: Format,
        #[command(flatten)]
        choice: ModelChoice,
    },
    /// List sessions: all, or with -C one repo's
    Sessions {
        /// Only those whose title, prompts or answers have all of these words
        #[arg(long, value_name = "WORDS")]
        search: Option<String>,
        #[command(flatten)]
        format: Format,
    },
    /// Give a session a title
    Rename { session: String, title: String },
    /// List a session's prompts, with the numbers that fork and rewind take
    Prompts {
        session: String,
        #[command(flatten)]
        format: Format,
    },
    /// Start a new session with the conversation of another, and print its id
    Fork {
        session: String,
        /// Stop before this prompt, counted from 1
        #[arg(long, value_name = "N")]
        before: Option<usize>,
    },
    /// Fork, and also take back the file changes of that prompt and the later ones
    Rewind {
        session: String,
        /// Stop before this prompt, counted from 1
        #[arg(long, value_name = "N")]
        before: usize,
    },
    /// Tasks that have a branch and a worktree of their own
    #[command(subcommand)]
    Worktree(super::worktree::WorktreeCommand),
    /// Tasks to run later, one after another
    #[command(subcommand)]
    Queue(super::queue::QueueCommand),
    /// Carry a session and its work to another machine, through the repo's remote
    #[command(subcommand)]
    Handoff(super::handoff::HandoffCommand),
    /// Make a session of a Claude Code, Codex or pi session file, and print its id
    Import { file: PathBuf },
    /// Write a session's events as JSON Lines
    Export { session: String },
    /// Check an exported session
    Replay {
        file: PathBuf,
        #[command(flatten)]
        format: Format,
    },
    /// Delete one kind of data
    Delete {
        domain: Domain,
        /// Do not ask
        #[arg(long)]
        yes: bool,
    },
    /// Take back the last run's file changes
    Undo(Format),
    /// Put back what undo took
    Redo(Format),
    /// List effects whose outcome is unknown
    Recover(Format),
    /// Settle an effect whose outcome is unknown
    Reconcile {
        id: String,
        #[arg(long)]
        outcome: Outcome,
        /// How you know
        #[arg(long, value_name = "TEXT")]
        note: String,
    },
    /// List calls that wait for a decision
    Inbox {
        /// Show this one whole
        id: Option<String>,
        #[command(flatten)]
        format: Format,
    },
    /// Let a waiting call run, and go on with its run
    Approve {
        /// Allow a commit or push that holds a secret
        #[arg(long = "override")]
        is_override: bool,
        #[command(flatten)]
        decide: DecideArgs,
    },
    /// Refuse a waiting call, and go on with its run
    Deny(DecideArgs),
    /// What a notification's button runs
    #[command(hide = true)]
    Press { token: String },
    /// Makes the calls to the phone that another thumb does not wait for
    #[command(hide = true)]
    Errand,
    /// Open thumb on links, files and text that are shared to Termux
    #[command(subcommand)]
    Share(ShareSubcommand),
    /// What needs attention, across recent repos
    Brief {
        /// Have the model put it in a few sentences, if it can within four seconds
        #[arg(long, conflicts_with = "json")]
        reword: bool,
        #[command(flatten)]
        format: Format,
        #[command(flatten)]
        choice: ModelChoice,
    },
    /// Work that runs at set times
    #[command(subcommand)]
    Schedule(ScheduleSubcommand),
    /// Standing permissions
    #[command(subcommand)]
    Grant(GrantSubcommand),
    /// Review what the agent wants to remember
    Memory(super::memory::MemoryArgs),
    /// Score a model, or a change to memory, on a folder of cases
    Eval(Box<super::eval::EvalArgs>),
    /// List skills: prompts that run by name or by a phrase
    Skills(Format),
    /// Show this repo's MCP servers, hooks and allow rules, and accept them as they now stand
    Trust(super::trust::TrustArgs),
    /// Your MCP servers
    #[command(subcommand)]
    Mcp(super::mcp::McpCommand),
    /// Work with saved Android screens
    #[command(subcommand)]
    Screen(super::screen::ScreenCommand),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man,
}

#[derive(Subcommand)]
pub(super) enum ScheduleSubcommand {
    /// Run a prompt in this repo at set times, on a branch of its own
    Add {
        #[command(flatten)]
        options: ScheduleOptions,
        #[command(flatten)]
        format: Format,
        #[command(flatten)]
        run: Box<RunArgs>,
    },
    /// List them: all, or with -C one repo's
    List(Format),
    /// End a schedule's unfinished run for good
    Stop { id: String },
    /// Remove one
    Remove { id: String },
    /// Run what is due
    Tick(Format),
}

#[derive(Subcommand)]
pub(super) enum ShareSubcommand {
    /// Set Termux up for it, unless you have a hook of your own
    Install,
    /// Undo that
    Remove,
    /// What the hook for links runs
    Open { url: String },
    /// What the hook for files and text runs
    File { path: PathBuf },
}

#[derive(Subcommand)]
pub(super) enum GrantSubcommand {
    /// Let a command or a push run unasked in this repo
    Add(GrantArgs),
    /// List them: all, or with -C one repo's
    List(Format),
    /// Take one back
    Revoke { id: String },
}
