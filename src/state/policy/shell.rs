//! Reading a shell command through tree-sitter-bash.

use crate::base::error::{Error, Result};
use crate::base::syntax;
use tree_sitter::{Node, Tree};

/// Redirections that write no file.
const HARMLESS_REDIRECTS: [&str; 5] = ["2>&1", "2>/dev/null", ">/dev/null", "1>/dev/null", "</dev/null"];

/// Linux passes no longer argument to a shell, and thumb adds a little of its own.
const MAX_BYTES: usize = 128_000;
const MAX_NESTING: usize = 64;
const MAX_DEEP_WORD_BYTES: usize = 200;

/// An argument as the program would receive it, before globs are expanded.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Word {
    pub(crate) text: String,
    /// It has an unquoted `*` or `?`.
    pub(crate) is_glob: bool,
    /// Where in `text` those are.
    wildcards: Vec<usize>,
}

impl Word {
    /// Shell source that expands to what this word does. Letters, digits and dashes stay bare.
    pub(super) fn source(&self) -> String {
        let mut source = String::new();
        for (at, c) in self.text.char_indices() {
            match c {
                '\'' => source += "\\'",
                _ if c.is_ascii_alphanumeric() || c == '-' || self.wildcards.binary_search(&at).is_ok() => {
                    source.push(c)
                }
                _ => source.extend(['\'', c, '\'']),
            }
        }
        if source.is_empty() { "''".to_owned() } else { source }
    }
}

fn parse(source: &str) -> Option<Tree> {
    (source.len() <= MAX_BYTES)
        .then(|| syntax::parse(&tree_sitter_bash::LANGUAGE.into(), source.as_bytes()))?
}

/// Refuses a script that is too much to read, as no rule could be applied to it.
pub(crate) fn check_limits(source: &str) -> Result<()> {
    let refusal = |fault: &str| {
        Error::failed(format!("Nothing ran: the command is {fault}."))
            .hint("Write long text to a file first, or send smaller commands.")
    };
    if source.len() > MAX_BYTES {
        return Err(refusal("over 128 KB"));
    }
    let tree = parse(source).ok_or_else(|| refusal("too intricate to check"))?;
    // By its tokens, so that brackets which never close count too.
    let (mut depth, mut deepest) = (0_usize, 0);
    syntax::walk(&tree, |node, _| {
        match node.kind() {
            "$(" | "<(" | ">(" | "(" | "$((" | "((" | "${" | "{" => depth += 1,
            ")" | "))" | "}" => depth = depth.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(depth);
        deepest <= MAX_NESTING
    });
    if deepest > MAX_NESTING { Err(refusal(&format!("nested over {MAX_NESTING} deep"))) } else { Ok(()) }
}

/// The script's commands, if it is nothing but plain commands joined by `|`, `&&`, `||` or `;`, in
/// which nothing but globs is expanded. Whatever bash might read differently from tree-sitter is `None`.
pub(crate) fn plain_commands(source: &str) -> Option<Vec<Vec<Word>>> {
    simple_commands(source)?
        .into_iter()
        .map(|command| (command.assignments == 0).then_some(command.words))
        .collect()
}

pub(super) struct SimpleCommand<'a> {
    /// Without its redirections.
    pub(super) source: &'a str,
    pub(super) words: Vec<Word>,
    /// How many of the words are a `NAME=value` before the program.
    pub(super) assignments: usize,
    pub(super) reads_pipe: bool,
}

/// Like `plain_commands`, where a command may also start with variables of its own.
pub(super) fn simple_commands(source: &str) -> Option<Vec<SimpleCommand<'_>>> {
    let is_odd = |c: char| (crate::base::text::is_deceptive(c) || c.is_whitespace()) && !" \t\n".contains(c);
    if source.contains(is_odd) || source.contains("\\\n") {
        return None;
    }
    let tree = parse(source).filter(|tree| !tree.root_node().has_error())?;
    let mut commands = Vec::new();
    let mut is_plain = true;
    let mut read_up_to = 0;
    syntax::walk(&tree, |node, _| {
        let text = &source[node.byte_range()];
        is_plain &= match node.kind() {
            "program" | "list" | "pipeline" | "redirected_statement" => return true,
            "&&" | "||" | "|" | ";" => true,
            "file_redirect" => HARMLESS_REDIRECTS.contains(&text.replace("> ", ">").as_str()),
            "command" => match plain_words(node, source) {
                Some((words, assignments)) => {
                    let reads_pipe = source[..node.start_byte()]
                        .trim_end()
                        .strip_suffix('|')
                        .is_some_and(|before| !before.ends_with('|'));
                    commands.push(SimpleCommand { source: text, words, assignments, reads_pipe });
                    true
                }
                None => false,
            },
            _ => false,
        };
        is_plain &= source.get(read_up_to..node.start_byte()).is_some_and(|gap| gap.trim().is_empty());
        read_up_to = node.end_byte();
        false
    });
    (is_plain && source[read_up_to..].trim().is_empty() && !commands.is_empty()).then_some(commands)
}

/// tree-sitter says where a command is; its words are split here, exactly as bash quotes them.
fn plain_words(command: Node<'_>, source: &str) -> Option<(Vec<Word>, usize)> {
    let mut cursor = command.walk();
    let is_literal = |node: Node<'_>| {
        matches!(node.kind(), "command_name" | "word" | "number" | "string" | "raw_string" | "concatenation")
    };
    let assignments =
        command.children(&mut cursor).take_while(|node| node.kind() == "variable_assignment").count();
    if !command.children(&mut cursor).skip(assignments).all(is_literal) {
        return None;
    }
    let words = split(&source[command.byte_range()])?;
    let program = words.get(assignments)?;
    let is_read_alike = words[..assignments].iter().all(|word| word.text.contains('='));
    (is_read_alike && !program.is_glob && !program.text.contains('=')).then_some((words, assignments))
}

fn split(command: &str) -> Option<Vec<Word>> {
    let mut words = Vec::new();
    let mut current: Option<Word> = None;
    let mut chars = command.chars().peekable();
    while let Some(c) = chars.next() {
        if c == ' ' || c == '\t' {
            words.extend(current.take());
            continue;
        }
        let starts_word = current.is_none();
        let word = current.get_or_insert_default();
        match c {
            '\\' => word.text.push(chars.next()?),
            '\'' | '"' => loop {
                match chars.next()? {
                    end if end == c => break,
                    '\\' if c == '"' => {
                        word.text.push(chars.next_if(|next| "$`\"\\".contains(*next)).unwrap_or('\\'))
                    }
                    '$' if c == '"' && chars.peek() != Some(&'"') => return None,
                    '`' if c == '"' => return None,
                    quoted => word.text.push(quoted),
                }
            },
            '#' if starts_word => return None,
            '~' if starts_word || word.text.ends_with(['=', ':']) => return None,
            '$' | '`' | '{' | '}' | '[' | ']' | '(' | ')' | '<' | '>' | '&' | '|' | ';' | '\n' => {
                return None;
            }
            c => {
                if c == '*' || c == '?' {
                    word.is_glob = true;
                    word.wildcards.push(word.text.len());
                }
                word.text.push(c);
            }
        }
    }
    words.extend(current);
    Some(words)
}

/// The command, if `source` is one line of it and then `&`.
pub(crate) fn sent_to_background(source: &str) -> Option<&str> {
    let command = source.strip_suffix('&').filter(|command| !command.contains(['\n', '#']))?;
    let tree = parse(source)?;
    let root = tree.root_node();
    (!root.has_error() && root.child_count() == 2 && root.child(1)?.kind() == "&").then_some(command)
}

/// Every command anywhere in the script, substitutions and loops included, with quotes removed
/// as far as that can be done without running it.
pub(crate) fn all_commands(source: &str) -> Vec<Vec<String>> {
    let mut commands = Vec::new();
    let Some(tree) = parse(source) else { return commands };
    // Where each command around this node ends.
    let mut enclosing = Vec::new();
    syntax::walk(&tree, |node, _| {
        if node.kind() == "command" {
            while enclosing.pop_if(|end| *end <= node.start_byte()).is_some() {}
            commands.push(loose_words(node, source, enclosing.len()));
            enclosing.push(node.end_byte());
        }
        true
    });
    commands
}

/// A word holds every command inside it. So it is cut short if there are too many `enclosing` ones.
fn loose_words(command: Node<'_>, source: &str, enclosing: usize) -> Vec<String> {
    let most = if enclosing > MAX_NESTING { MAX_DEEP_WORD_BYTES } else { usize::MAX };
    let mut cursor = command.walk();
    let words = command
        .named_children(&mut cursor)
        .filter(|child| !matches!(child.kind(), "variable_assignment" | "file_redirect"));
    words
        .map(|word| &source[word.byte_range()])
        .map(|word| unquote(&word[..word.floor_char_boundary(most)]))
        .collect()
}

/// What a script does with pipes.
pub(crate) struct Pipes {
    /// The words of each stage that reads from a pipe. A stage that is no simple command has none.
    pub(crate) readers: Vec<Vec<String>>,
    /// The words of each stage that writes to one, in the same way.
    pub(crate) writers: Vec<Vec<String>>,
    /// A pipeline's outcome decides something: through `||`, `!`, an `if` or a `while`.
    pub(crate) tests_outcomes: bool,
}

/// `None` if the script has no pipeline.
pub(crate) fn pipes(source: &str) -> Option<Pipes> {
    let tree = source.contains('|').then(|| parse(source))??;
    let mut pipes = Pipes { readers: Vec::new(), writers: Vec::new(), tests_outcomes: false };
    let (mut last_command, mut last_end) = (Vec::new(), 0);
    let mut follows_pipe = false;
    // For each node around this one: its kind, and the byte before which a pipe inside it is tested.
    let mut outer: Vec<(&str, usize)> = Vec::new();
    syntax::walk(&tree, |node, depth| {
        outer.truncate(depth as usize);
        let (parent, tested_before) = outer.last().copied().unwrap_or_default();
        outer.push((node.kind(), tested_before.max(tests_before(node))));
        // These only wrap what comes first in them.
        if follows_pipe && !matches!(node.kind(), "pipeline" | "list" | "redirected_statement") {
            pipes.readers.push(if node.kind() == "command" {
                loose_words(node, source, 0)
            } else {
                Vec::new()
            });
            follows_pipe = false;
        }
        match node.kind() {
            // One inside another's arguments is no stage.
            "command" if node.start_byte() >= last_end => {
                (last_command, last_end) = (loose_words(node, source, 0), node.end_byte());
            }
            "|" | "|&" if parent == "pipeline" => {
                follows_pipe = true;
                pipes.writers.push(std::mem::take(&mut last_command));
                pipes.tests_outcomes |= node.start_byte() < tested_before;
            }
            _ => {}
        }
        true
    });
    (!pipes.readers.is_empty()).then_some(pipes)
}

/// The byte before which `node` tests the outcome of what it holds.
fn tests_before(node: Node<'_>) -> usize {
    let last = |kind| {
        node.children(&mut node.walk())
            .filter(|child| child.kind() == kind)
            .last()
            .map(|child| child.start_byte())
    };
    let end = match node.kind() {
        "pipeline" => last("negated_command").map(|_| usize::MAX),
        "list" => last("||"),
        "if_statement" | "elif_clause" => last("then"),
        "while_statement" => last("do_group"),
        "negated_command" => Some(usize::MAX),
        _ => None,
    };
    end.unwrap_or(0)
}

fn unquote(word: &str) -> String {
    match split(&format!("x {word}")).as_deref() {
        Some([_, only]) => only.text.clone(),
        _ => word.trim_matches(['"', '\'']).to_owned(),
    }
}
