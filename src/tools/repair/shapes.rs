//! The model's tools and their arguments, with the names that other agents have for each.
//!
//! Other names are in lower case, with no `_` or `-`. An argument that its tool lacks is for `foreign.rs`.

use super::values::Type::{self, Exact, Flag, Ignored, Json, List, Number, Text};

pub(super) struct Shape {
    pub(super) tool: &'static str,
    pub(super) names: &'static [&'static str],
    pub(super) arguments: &'static [Argument],
}

pub(super) struct Argument {
    pub(super) name: &'static str,
    pub(super) kind: Type,
    pub(super) names: &'static [&'static str],
}

const fn arg(name: &'static str, kind: Type, names: &'static [&'static str]) -> Argument {
    Argument { name, kind, names }
}

const PATH: Argument = arg(
    "path",
    Text,
    &[
        "filepath",
        "file",
        "filename",
        "absolutepath",
        "targetfile",
        "dirpath",
        "directory",
        "dir",
        "targetdirectory",
    ],
);
const OLD: Argument = arg("old_string", Exact, &["oldtext", "oldstr", "old", "oldcontent", "search", "find"]);
const NEW: Argument =
    arg("new_string", Exact, &["newtext", "newstr", "new", "newcontent", "replace", "replacement"]);
const REPLACE_ALL: Argument = arg("replace_all", Flag, &["all", "allowmultiple"]);

/// One item of `edits`.
pub(super) const ONE_EDIT: &[Argument] = &[PATH, OLD, NEW, REPLACE_ALL];

pub(super) const SHAPES: &[Shape] = &[
    Shape {
        tool: "read",
        names: &[
            "readfile",
            "view",
            "viewfile",
            "openfile",
            "cat",
            "ls",
            "list",
            "listdir",
            "listdirectory",
            "listfiles",
        ],
        arguments: &[
            PATH,
            arg("offset", Number, &["startline", "linestart", "start", "fromline"]),
            arg("limit", Number, &["lines", "numlines", "maxlines", "linecount"]),
            arg("outline", Flag, &[]),
            arg("end_line", Number, &["lineend", "end", "toline"]),
            arg("view_range", Json, &["range", "linerange"]),
        ],
    },
    Shape {
        tool: "write",
        names: &["writefile", "writetofile", "createfile", "savefile"],
        arguments: &[PATH, arg("content", Exact, &["contents", "text", "filetext", "filecontent"])],
    },
    Shape {
        tool: "edit",
        names: &[
            "editfile",
            "multiedit",
            "strreplace",
            "replace",
            "replaceinfile",
            "searchreplace",
            "replacestringinfile",
        ],
        arguments: &[
            PATH,
            OLD,
            NEW,
            REPLACE_ALL,
            arg("edits", Json, &["changes", "replacements"]),
            arg("expected_replacements", Number, &[]),
        ],
    },
    Shape {
        tool: "search",
        names: &[
            "grep",
            "rg",
            "ripgrep",
            "grepsearch",
            "grepfiles",
            "searchfiles",
            "searchfilecontent",
            "glob",
            "find",
            "findfiles",
        ],
        arguments: &[
            PATH,
            arg("pattern", Exact, &["query", "regex"]),
            arg("glob", Text, &["include", "includepattern", "filepattern", "globpattern"]),
            arg("context", Number, &["c", "contextlines"]),
            arg("ignore_case", Flag, &["i", "caseinsensitive"]),
            arg("files_only", Flag, &["l", "fileswithmatches"]),
            arg("limit", Number, &["headlimit", "maxresults"]),
            arg("after", Number, &["a", "aftercontext"]),
            arg("before", Number, &["b", "beforecontext"]),
            arg("case_sensitive", Flag, &[]),
            arg("literal", Flag, &["fixedstrings", "literaltext"]),
            arg("output_mode", Text, &[]),
            arg("type", Text, &[]),
            arg("line_numbers", Ignored, &["n", "recursive"]),
        ],
    },
    Shape {
        tool: "bash",
        names: &[
            "shell",
            "sh",
            "exec",
            "terminal",
            "shellcommand",
            "execcommand",
            "executecommand",
            "executebash",
            "runcommand",
            "runshellcommand",
            "runterminalcmd",
            "runinterminal",
        ],
        arguments: &[
            arg("command", Text, &["cmd", "script"]),
            arg("timeout", Number, &["timeoutseconds"]),
            arg("timeout_ms", Number, &[]),
            arg("workdir", Text, &["cwd", "directory", "dirpath", "workingdirectory", "workingdir"]),
            arg("background", Flag, &["runinbackground", "isbackground"]),
            arg("requires_approval", Ignored, &["yieldtimems", "maxoutputtokens"]),
        ],
    },
    Shape {
        tool: "git",
        names: &[],
        arguments: &[
            arg("action", Text, &["subcommand", "command", "operation"]),
            arg("message", Text, &["msg", "commitmessage"]),
            arg("paths", List, &["path", "files", "file", "filepath"]),
            arg("ref", Text, &["revision", "rev"]),
            arg("limit", Number, &["count", "n", "maxcount"]),
            arg("name", Text, &["branchname"]),
            arg("tag", Text, &[]),
            arg("body", Text, &["description"]),
            arg("create", Flag, &[]),
            arg("delete", Flag, &[]),
            arg("force", Flag, &[]),
            arg("amend", Flag, &[]),
            arg("draft", Flag, &[]),
        ],
    },
    Shape {
        tool: "ask",
        names: &["askuser", "askuserquestion", "askfollowupquestion", "question"],
        arguments: &[
            arg("question", Text, &["prompt", "message"]),
            arg("choices", List, &["options"]),
            arg("questions", Json, &[]),
            arg("header", Ignored, &[]),
        ],
    },
    Shape {
        tool: "todo",
        names: &["todowrite", "todos", "writetodos", "updateplan", "updatetodolist"],
        arguments: &[arg("items", List, &["todos", "plan", "tasks"])],
    },
    Shape {
        tool: "web",
        names: &["webfetch", "fetch", "fetchurl", "readurl"],
        arguments: &[
            arg("url", Text, &["uri"]),
            arg("action", Text, &[]),
            arg("snapshot", Text, &[]),
            arg("element", Number, &[]),
            arg("text", Exact, &[]),
            arg("key", Text, &[]),
            arg("target", Text, &[]),
            arg("evidence", Text, &[]),
            arg("offset", Number, &[]),
            arg("show", Flag, &[]),
            arg("prompt", Ignored, &["format"]),
        ],
    },
    Shape {
        tool: "screen",
        names: &[],
        arguments: &[
            arg("action", Text, &[]),
            arg("snapshot", Text, &[]),
            arg("element", Number, &[]),
            arg("x", Number, &[]),
            arg("y", Number, &[]),
            arg("text", Exact, &[]),
            arg("target", Text, &[]),
            arg("evidence", Text, &[]),
            arg("screenshot", Flag, &[]),
            arg("seconds", Number, &[]),
        ],
    },
    Shape {
        tool: "host",
        names: &[],
        arguments: &[
            arg("capability", Text, &["action"]),
            arg("text", Exact, &["message"]),
            arg("url", Text, &[]),
        ],
    },
    Shape {
        tool: "schedule",
        names: &[],
        arguments: &[
            arg("action", Text, &[]),
            arg("id", Text, &[]),
            arg("cron", Text, &[]),
            arg("prompt", Text, &[]),
            arg("charging", Flag, &[]),
            arg("min_battery", Number, &[]),
            arg("max_steps", Number, &[]),
        ],
    },
];
