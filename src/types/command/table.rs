//! Every command: its name, its help, and what it means alone and with words after it.

use super::Intent::{self, Query, Task, Ui};
use super::Listing::*;
use super::QueryCommand::*;
use super::TaskCommand::*;
use super::UiCommand::*;
use super::{ReviewVerdict, ScheduleCommand, bare};
use crate::types::effort::Effort;
use crate::types::event::Outcome;
use crate::types::permission::Mode;
use crate::types::schedule::Job;

pub(crate) struct CommandSpec {
    pub(crate) name: &'static str,
    pub(crate) about: &'static str,
    pub(crate) alone: Intent,
    pub(super) with_words: Option<fn(String) -> Intent>,
    /// Most do, so that dictation cannot set them off.
    pub(super) needs_slash: bool,
}

const fn word(name: &'static str, about: &'static str, alone: Intent) -> CommandSpec {
    CommandSpec { name, about, alone, with_words: None, needs_slash: false }
}

const fn slash(name: &'static str, about: &'static str, alone: Intent) -> CommandSpec {
    CommandSpec { name, about, alone, with_words: None, needs_slash: true }
}

const fn words(
    name: &'static str,
    about: &'static str,
    alone: Intent,
    read: fn(String) -> Intent,
) -> CommandSpec {
    CommandSpec { name, about, alone, with_words: Some(read), needs_slash: true }
}

pub(crate) struct Group {
    pub(crate) title: &'static str,
    pub(crate) commands: &'static [CommandSpec],
}

/// In the order of the help and of More.
pub(crate) static GROUPS: [Group; 7] = [
    Group { title: "Read", commands: READ },
    Group { title: "Change", commands: CHANGE },
    Group { title: "Ship", commands: SHIP },
    Group { title: "The agent", commands: AGENT },
    Group { title: "Sessions", commands: SESSIONS },
    Group { title: "The phone", commands: PHONE },
    Group { title: "Settings", commands: SETTINGS },
];

static READ: &[CommandSpec] = &[
    word("diff", "review changes", Query(Diff)),
    words("files", "browse the repo", Ui(Files(String::new())), |folder| Ui(Files(folder))),
    words("search", "search the repo", Ui(Search(String::new())), |text| Ui(Search(text))),
    words("history", "past commits", Ui(History(String::new())), |path| Ui(History(path))),
    words("view", "read a file", Ui(View(String::new())), |place| Ui(View(place))),
    words("find", "search this chat", Ui(Find(String::new())), |text| Ui(Find(text))),
    words("blame", "who wrote each line", Ui(Blame(String::new())), |path| Ui(Blame(path))),
    word("status", "branch and files", Query(Status)),
    word("log", "recent commits", Query(Log)),
    slash("open", "last call's output", Ui(ToggleOutput)),
];

static CHANGE: &[CommandSpec] = &[
    word("undo", "take back a run", Task(Undo)),
    word("redo", "reverse an undo", Task(Redo)),
    words("shell", "the real terminal", Ui(Terminal(String::new())), |line| Ui(Terminal(line))),
    words("jobs", "what still runs", Ui(Jobs(None)), jobs),
    words("edit", "a file, in $EDITOR", Ui(Edit(String::new())), |place| Ui(Edit(place))),
];

static SHIP: &[CommandSpec] = &[
    words("commit", "commit everything", Task(Commit(String::new())), |message| Task(Commit(message))),
    word("push", "send commits", Task(Push)),
    word("pull", "get commits", Task(Pull)),
    words("branch", "switch or create", Task(Branch(String::new())), |name| Task(Branch(name))),
    words("pr", "open a pull request", Task(OpenPull(String::new())), pull_request),
    slash("checks", "CI for the last push", Query(Checks)),
    slash("fix", "fix failed checks", Task(FixChecks)),
    slash("pulls", "check one out", Ui(List(Pulls))),
    words("review", "post a review", Task(Review(None, String::new())), review),
    words("publish", "give it a remote", Task(Publish(String::new())), |target| Task(Publish(target))),
];

static AGENT: &[CommandSpec] = &[
    words("plan", "plan, change nothing", Intent::Plan(String::new()), plan),
    words("attach", "an image or file", Ui(List(Attachable)), attach),
    words("skills", "run a saved prompt", Ui(Skills), Intent::Skill),
    slash("retry", "go on with the run", Task(Retry)),
    word("stop", "end the run", Intent::Stop),
    slash("todo", "the agent's list", Ui(Todo)),
    slash("memory", "accept or roll back", Ui(Memory)),
    slash("init", "draft AGENTS.md", Task(Init)),
    slash("context", "what the model sees", Query(Context)),
    words("compact", "summarize the chat", Task(Compact(String::new())), |focus| Task(Compact(focus))),
    slash("critique", "it reviews the diff", Ui(Critique)),
    words("mcp", "servers and their state", Task(Mcp(String::new())), |words| Task(Mcp(words))),
    slash("cost", "tokens, cost and data", Query(Cost)),
];

static SESSIONS: &[CommandSpec] = &[
    slash("tasks", "what runs and waits", Ui(List(Tasks))),
    words("new", "another session", Ui(NewSession(String::new())), |prompt| Ui(NewSession(prompt))),
    words("worktree", "a branch for a task", Ui(Worktree(String::new())), |words| Ui(Worktree(words))),
    words("queue", "a task for later", Ui(Queue(String::new())), |prompt| Ui(Queue(prompt))),
    words("sessions", "an earlier session", Ui(List(Sessions)), |words| Ui(FindSession(words))),
    words("rewind", "back to a prompt", Ui(Rewind(String::new())), |number| Ui(Rewind(number))),
    words("fork", "copy this session", Ui(Fork(String::new())), |number| Ui(Fork(number))),
    words("rename", "name this session", Ui(Rename(String::new())), |title| Ui(Rename(title))),
    slash("handoff", "to or from your desk", Ui(Handoff)),
    words("repos", "another repo", Ui(List(Repos)), repo),
    words("inbox", "what waits for you", Ui(List(Inbox)), |id| Ui(OpenCard(id))),
    slash("brief", "what needs attention", Ui(List(Brief))),
    words("schedule", "run at set times", Task(Schedule(ScheduleCommand::List)), schedule),
    words("recover", "unknown outcomes", Ui(List(Unknowns)), recover),
];

static PHONE: &[CommandSpec] = &[
    slash("mic", "dictate", Ui(Listen)),
    words("handsfree", "talk with it", Ui(HandsFree(true)), |word| Ui(HandsFree(bare(&word) != "off"))),
    words("speak", "read answers aloud", Ui(ReadAloud(None)), speak),
    words("copy", "answer or code", Ui(Copy(None)), copy),
    slash("share", "send the answer on", Ui(Share)),
];

static SETTINGS: &[CommandSpec] = &[
    words("model", "another model", Ui(List(Models)), |id| Ui(UseModel(id))),
    words("effort", "how hard it thinks", Ui(Efforts), |name| {
        Ui(UseEffort(Effort::parse(&bare(&name)).ok_or(name)))
    }),
    words("mode", "when to ask", Ui(Modes), mode),
    words("trust", "its hooks and servers", Task(Trust(String::new())), |words| Task(Trust(words))),
    words("grants", "revoke a grant", Ui(List(Grants)), |id| Ui(Revoke(id))),
    words("provider", "another provider", Ui(Providers), |name| Ui(UseProvider(name))),
    words("login", "a key or a sign-in", Ui(Logins), |name| Ui(Login(name))),
    words("theme", "colours", Ui(Themes), |name| Ui(UseTheme(name))),
    word("help", "words and keys", Intent::Help),
    word("quit", "leave", Intent::Quit),
];

/// What other agents call a command, and its name here.
pub(crate) const ALIASES: &[(&str, &str)] = &[
    ("clear", "new"),
    ("reset", "new"),
    ("resume", "sessions"),
    ("continue", "sessions"),
    ("summarize", "compact"),
    ("exit", "quit"),
    ("usage", "cost"),
    ("stats", "cost"),
    ("permissions", "grants"),
    ("approvals", "mode"),
    ("grep", "search"),
    ("tree", "files"),
    ("bashes", "jobs"),
    ("ps", "jobs"),
    ("editor", "edit"),
];

/// The commands of version 0.1.0, which keep their names against a skill. Every other gives way, so never add one.
pub(super) const ORIGINAL: &str = "status diff log push pull undo redo stop help quit commit retry inbox brief \
    schedule mic handsfree plan branch pr pulls review checks fix publish attach copy share speak context memory \
    skills open todo new sessions repos model provider login mode theme grants recover";

pub(crate) fn commands() -> impl Iterator<Item = &'static CommandSpec> + Clone {
    GROUPS.iter().flat_map(|group| group.commands)
}

pub(crate) fn schedule(words: String) -> Intent {
    let all: Vec<&str> = words.split_whitespace().collect();
    let is_field = |word: &&str| word.chars().all(|c| c.is_ascii_digit() || "*/,-".contains(c));
    let add = |fields: &[&str]| {
        let prompt = fields.iter().fold(words.as_str(), |rest, field| &rest.trim_start()[field.len()..]);
        ScheduleCommand::Add { cron: fields.join(" "), prompt: prompt.trim().to_owned() }
    };
    let job = Job::ALL.into_iter().find(|job| job.name() == words);
    Task(Schedule(match all[..] {
        ["remove", id] => ScheduleCommand::Remove(id.to_owned()),
        ["stop", id] => ScheduleCommand::Stop(id.to_owned()),
        [first, ..] if first.starts_with('@') => add(&all[..1]),
        _ if all.len() >= 5 && all[..2].iter().all(is_field) => add(&all[..5]),
        _ if let Some(job) = job => ScheduleCommand::AddJob(job),
        _ => return Task(DescribeSchedule(words)),
    }))
}

fn pull_request(words: String) -> Intent {
    // A phone's keyboard may turn the two hyphens into a dash.
    let is_flag = |word: &&str| ["--draft", "—draft", "–draft"].contains(&word.to_lowercase().as_str());
    if let Some(flag) = words.split_whitespace().next().filter(is_flag) {
        return Task(OpenDraftPull(words[flag.len()..].trim().to_owned()));
    }
    if let Some(flag) = words.split_whitespace().next_back().filter(is_flag) {
        return Task(OpenDraftPull(words[..words.len() - flag.len()].trim().to_owned()));
    }
    Task(words.trim_start_matches('#').parse().map_or(OpenPull(words), CheckOutPull))
}

fn review(words: String) -> Intent {
    let (first, rest) = words.split_once(char::is_whitespace).unwrap_or((&words, ""));
    let verdict = match bare(first).as_str() {
        "approve" => ReviewVerdict::Approve,
        "changes" => ReviewVerdict::RequestChanges,
        "comment" => ReviewVerdict::Comment,
        _ => return Task(Review(None, words)),
    };
    Task(Review(Some(verdict), rest.trim().to_owned()))
}

fn jobs(words: String) -> Intent {
    let number = words.rsplit([' ', '%']).next().and_then(|number| number.parse().ok());
    Ui(match number {
        Some(number) if ["stop", "kill"].iter().any(|verb| bare(&words).starts_with(verb)) => StopJob(number),
        number => Jobs(number),
    })
}

fn plan(words: String) -> Intent {
    if bare(&words) == "off" { Intent::PlanOff } else { Intent::Plan(words) }
}

pub(crate) fn attach(words: String) -> Intent {
    Ui(match words.as_str() {
        ":pick" => PickFile,
        ":photo" => TakePhoto,
        path => Attach(path.trim_start_matches('@').into()),
    })
}

fn copy(which: String) -> Intent {
    Ui(Copy(Some(which.parse().unwrap_or(usize::from(which == "code")))))
}

fn speak(word: String) -> Intent {
    Ui(ReadAloud(match bare(&word).as_str() {
        "on" => Some(true),
        "off" => Some(false),
        _ => None,
    }))
}

pub(crate) fn repo(given: String) -> Intent {
    Ui(if given == "github" { List(GitHubRepos) } else { OpenRepo(given) })
}

fn mode(name: String) -> Intent {
    Ui(UseMode(Mode::ALL.into_iter().find(|mode| mode.name() == bare(&name)).ok_or(name)))
}

fn recover(words: String) -> Intent {
    let (receipt, found) = words.split_once(' ').unwrap_or((&words, ""));
    let outcome = [Outcome::Succeeded, Outcome::Failed].into_iter().find(|known| known.name() == found);
    Ui(Recover(receipt.to_owned(), outcome))
}
