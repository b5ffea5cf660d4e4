//! The fixed list of programs and flags that only look.
//!
//! A flag is listed only if it writes nothing, runs nothing, follows no symlink and names no file.
//! A program that can print from files that it does not name needs a `Sweeper`, and `sweep.rs` must
//! know each of its flags that changes what is printed.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Operands {
    Paths,
    /// A pattern, then paths.
    PatternFirst,
    /// Words that name no file.
    Text,
    /// Any operand would make it write: `git branch NAME`, `uniq IN OUT`.
    None,
}

/// The programs that can print from files that they do not name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sweeper {
    Grep,
    Ripgrep,
    GitGrep,
    GitLog,
    GitShow,
    GitDiff,
}

pub(super) struct Program {
    pub(super) name: &'static str,
    /// Short flags that stand alone.
    pub(super) switches: &'static str,
    /// Short flags that take a value.
    pub(super) valued: &'static str,
    /// Long flags, with or without `=VALUE`, separated by spaces. A sweeper's flag ends in `=` if its
    /// value can also be the next word.
    pub(super) long: &'static str,
    pub(super) operands: Operands,
    pub(super) sweeper: Option<Sweeper>,
}

impl Program {
    const fn sweeping(self, sweeper: Sweeper) -> Self {
        Self { sweeper: Some(sweeper), ..self }
    }
}

const fn program(
    name: &'static str,
    switches: &'static str,
    valued: &'static str,
    long: &'static str,
    operands: Operands,
) -> Program {
    Program { name, switches, valued, long, operands, sweeper: None }
}

const GIT_HISTORY: &str = "oneline stat numstat shortstat name-only name-status summary patch no-patch graph decorate \
    no-decorate all branches tags remotes pretty format date= abbrev-commit reverse no-merges merges first-parent since= \
    until= after= before= author= grep= max-count= skip= follow cached staged color no-color unified word-diff check \
    diff-filter= ignore-all-space no-ext-diff quiet";

pub(super) const PROGRAMS: &[Program] = &[
    program(
        "ls",
        "aAlhRrtSdF1ipsnog",
        "",
        "all color group-directories-first human-readable",
        Operands::Paths,
    ),
    program("cat", "nbsAvetET", "", "number", Operands::Paths),
    program("head", "qv0123456789", "nc", "lines bytes", Operands::Paths),
    program("tail", "qv0123456789", "nc", "lines bytes", Operands::Paths),
    program("wc", "lwcmL", "", "lines words bytes", Operands::Paths),
    program("nl", "", "bw", "", Operands::Paths),
    program("cut", "s", "dfcb", "", Operands::Paths),
    program("sort", "nruhfVb", "kt", "", Operands::Paths),
    program("uniq", "cdui", "", "", Operands::None),
    program("tr", "dsc", "", "", Operands::Text),
    program("stat", "", "c", "", Operands::Paths),
    program("du", "shakc", "d", "max-depth", Operands::Paths),
    program("file", "bi", "", "", Operands::Paths),
    program("tree", "adfF", "LI", "gitignore", Operands::Paths),
    program("pwd", "", "", "", Operands::None),
    program("true", "", "", "", Operands::None),
    program("echo", "ne-", "", "", Operands::Text),
    program("which", "", "", "", Operands::Text),
    program(
        "grep",
        "rnilLcvwxoqsEFPHIa",
        "ABCme",
        "include= exclude= exclude-dir= color line-number recursive ignore-case count files-with-matches max-count=",
        Operands::PatternFirst,
    ).sweeping(Sweeper::Grep),
    program(
        "rg",
        "nNilcvwxoFSsH",
        "ABCmegtT",
        "glob= type= files-with-matches count no-heading color= line-number",
        Operands::PatternFirst,
    ).sweeping(Sweeper::Ripgrep),
    // Not `-v`, which prints a diff.
    program("git status", "sb", "u", "short branch porcelain untracked-files ignored", Operands::Paths),
    program("git log", "pswi0123456789", "nSGU", GIT_HISTORY, Operands::Paths).sweeping(Sweeper::GitLog),
    program("git show", "psw0123456789", "U", GIT_HISTORY, Operands::Paths).sweeping(Sweeper::GitShow),
    program("git diff", "pwbM", "U", GIT_HISTORY, Operands::Paths).sweeping(Sweeper::GitDiff),
    program("git grep", "nilcvwEFI", "ABCe", "line-number count", Operands::PatternFirst).sweeping(Sweeper::GitGrep),
    program("git blame", "sw", "L", "", Operands::Paths),
    program("git shortlog", "sne", "", "all", Operands::Paths),
    program("git ls-files", "comds", "", "others cached modified exclude-standard", Operands::Paths),
    program(
        "git rev-parse",
        "",
        "",
        "abbrev-ref short show-toplevel verify is-inside-work-tree",
        Operands::Paths,
    ),
    program("git describe", "", "", "tags always abbrev", Operands::Paths),
    program("git branch", "arv", "", "all remotes list show-current", Operands::None),
    program("git tag", "l", "", "list", Operands::None),
    program("git remote", "v", "", "", Operands::None),
    program("git stash list", "", "", "", Operands::None),
];

pub(super) const FIND_PRIMARIES: &[&str] = &[
    "-name",
    "-iname",
    "-path",
    "-ipath",
    "-type",
    "-maxdepth",
    "-mindepth",
    "-not",
    "-o",
    "-a",
    "-or",
    "-and",
    "-prune",
    "-print",
    "-empty",
    "-size",
    "-mtime",
];
