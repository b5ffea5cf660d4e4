//! What tree-sitter knows about source files: their definitions, their syntax errors, and what to highlight.

use crate::base::text::headline;
use std::ops::{ControlFlow, Range};
use std::time::{Duration, Instant};
use tree_sitter::{Language, Node, ParseOptions, Parser, Tree};

pub(crate) const LANGUAGES: &str = "Rust, Python, JavaScript, TypeScript, Go, Bash and JSON";
pub(crate) const MAX_SOURCE_BYTES: u64 = 2 << 20;
const PARSE_DEADLINE: Duration = Duration::from_secs(2);

/// The language of a path, or of a Markdown fence's label.
pub(crate) fn language(name: &str) -> Option<Language> {
    let grammar = match name.rsplit('.').next()? {
        "rs" | "rust" => tree_sitter_rust::LANGUAGE,
        "py" | "pyi" | "python" => tree_sitter_python::LANGUAGE,
        "js" | "mjs" | "cjs" | "jsx" | "javascript" => tree_sitter_javascript::LANGUAGE,
        "ts" | "mts" | "cts" | "typescript" => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
        "tsx" => tree_sitter_typescript::LANGUAGE_TSX,
        "go" => tree_sitter_go::LANGUAGE,
        "sh" | "bash" | "shell" => tree_sitter_bash::LANGUAGE,
        "json" => tree_sitter_json::LANGUAGE,
        _ => return None,
    };
    Some(grammar.into())
}

pub(crate) fn parse(language: &Language, source: &[u8]) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(language).ok()?;
    let started = Instant::now();
    let mut in_time = |_: &_| {
        if started.elapsed() < PARSE_DEADLINE { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    let options = ParseOptions::new().progress_callback(&mut in_time);
    parser.parse_with_options(&mut |offset, _| source.get(offset..).unwrap_or_default(), None, Some(options))
}

/// Visits nodes in source order, without recursion. `visit` says whether to enter the node.
pub(crate) fn walk<'t>(tree: &'t Tree, mut visit: impl FnMut(Node<'t>, u32) -> bool) {
    let mut cursor = tree.walk();
    let mut depth = 0;
    loop {
        if visit(cursor.node(), depth) && cursor.goto_first_child() {
            depth += 1;
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return;
            }
            depth -= 1;
        }
    }
}

#[derive(Debug, PartialEq)]
pub(crate) struct Definition {
    /// From 1, inclusive.
    pub(crate) first_line: usize,
    pub(crate) last_line: usize,
    /// How many definitions enclose this one.
    pub(crate) depth: usize,
    /// Such as "fn parse_date".
    pub(crate) label: String,
}

/// The definitions in source order, or `None` if the language is unknown or the file is too much.
pub(crate) fn definitions(path: &str, source: &[u8]) -> Option<Vec<Definition>> {
    let tree = parse(&language(path).filter(|_| source.len() as u64 <= MAX_SOURCE_BYTES)?, source)?;
    let mut found = Vec::new();
    let mut enclosing: Vec<usize> = Vec::new();
    walk(&tree, |node, tree_depth| {
        if let Some(label) = label(node, source, path.ends_with(".json") && tree_depth <= 4) {
            enclosing.retain(|end| *end > node.start_byte());
            let first_line = node.start_position().row + 1;
            let last_line = node.end_position().row + 1;
            found.push(Definition { first_line, last_line, depth: enclosing.len(), label });
            enclosing.push(node.end_byte());
        }
        true
    });
    Some(found)
}

fn label(node: Node<'_>, source: &[u8], with_keys: bool) -> Option<String> {
    let field = |name| node.child_by_field_name(name).and_then(|child| child.utf8_text(source).ok());
    let holds_function = || {
        let value = node.child_by_field_name("value");
        value.is_some_and(|value| matches!(value.kind(), "arrow_function" | "function_expression"))
    };
    let keyword = match node.kind() {
        "function_item"
        | "function_signature_item"
        | "function_definition"
        | "function_declaration"
        | "generator_function_declaration"
        | "method_definition"
        | "method_declaration" => "fn",
        "variable_declarator" | "public_field_definition" if holds_function() => "fn",
        "class_definition" | "class_declaration" | "abstract_class_declaration" => "class",
        "struct_item" | "union_item" => "struct",
        "enum_item" | "enum_declaration" => "enum",
        "trait_item" => "trait",
        "interface_declaration" => "interface",
        "type_item" | "type_spec" | "type_alias_declaration" => "type",
        "mod_item" | "internal_module" => "mod",
        "const_item" | "static_item" | "const_spec" => "const",
        "macro_definition" => "macro",
        "impl_item" => {
            let of_trait = field("trait").map(|name| format!("{name} for ")).unwrap_or_default();
            return Some(headline(&format!("impl {of_trait}{}", field("type")?), 80));
        }
        "pair" if with_keys => return field("key").map(|key| headline(key, 80)),
        _ => return None,
    };
    Some(headline(&format!("{keyword} {}", field("name")?), 80))
}

#[derive(Debug, PartialEq)]
pub(crate) struct SyntaxError {
    /// From 1.
    pub(crate) line: usize,
    pub(crate) cause: String,
}

/// An error that `after` has and `before` did not. A grammar may reject valid code, so old ones are passed over.
pub(crate) fn new_error(path: &str, before: &[u8], after: &[u8]) -> Option<SyntaxError> {
    let language = language(path).filter(|_| path.contains('.') && after.len() as u64 <= MAX_SOURCE_BYTES)?;
    let same_start = before.iter().zip(after).take_while(|(old, new)| old == new).count();
    let same_end = before[same_start..].iter().rev().zip(after[same_start..].iter().rev());
    let changed = same_start..after.len() - same_end.take_while(|(old, new)| old == new).count();
    let mut errors = errors_in(&language, after, &changed)?;
    if errors.is_empty() {
        return None;
    }
    let old = errors_in(&language, before, &(0..before.len()))?;
    let count = errors.len();
    for (_, known) in &old {
        if let Some(index) = errors.iter().position(|(_, cause)| cause == known) {
            errors.remove(index);
        }
    }
    // An old error reads differently once its line is changed, so their number must have grown too.
    let is_new = count > old.len();
    let distance = |at: usize| at.saturating_sub(changed.end) + changed.start.saturating_sub(at);
    let (at, cause) = errors.into_iter().min_by_key(|(at, _)| distance(*at)).filter(|_| is_new)?;
    Some(SyntaxError { line: memchr::memchr_iter(b'\n', &after[..at]).count() + 1, cause })
}

/// Each error's offset and cause. One that spans `changed` is placed inside it.
fn errors_in(language: &Language, source: &[u8], changed: &Range<usize>) -> Option<Vec<(usize, String)>> {
    const MOST: usize = 1000;
    let tree = parse(language, source)?;
    let line_at = |at: usize| {
        let start = memchr::memrchr(b'\n', &source[..at]).map_or(0, |newline| newline + 1);
        headline(&String::from_utf8_lossy(&source[start..source.len().min(start + 200)]), 80)
            .trim_end_matches('…')
            .to_owned()
    };
    let mut errors = Vec::new();
    walk(&tree, |node, _| {
        if node.is_missing() {
            // The parser may miss a bracket only at the file's end, far from where it was opened.
            let opening = node.parent().and_then(|parent| unclosed(parent).pop());
            let at = opening.filter(|_| node.kind().ends_with([')', ']', '}'])).unwrap_or(node).start_byte();
            errors.push((at, format!("`{}` is missing after `{}`", node.kind(), line_at(at))));
        } else if node.is_error() {
            let spans_change = node.start_byte() < changed.start && changed.start < node.end_byte();
            let at = if spans_change { changed.start } else { node.start_byte() };
            // When an error swallows the code around it, the brackets of that code look unclosed too.
            let nearby = |open: &Node<'_>| open.end_byte() >= at && open.start_byte() <= changed.end.max(at);
            errors.push(match unclosed(node).into_iter().rfind(nearby) {
                Some(open) => (
                    open.start_byte(),
                    format!("`{}` is not closed in `{}`", open.kind(), line_at(open.start_byte())),
                ),
                None => (at, format!("near `{}`", line_at(at))),
            });
        }
        node.has_error() && errors.len() < MOST
    });
    Some(errors)
}

fn unclosed(parent: Node<'_>) -> Vec<Node<'_>> {
    let mut open = Vec::new();
    for child in parent.children(&mut parent.walk()).filter(|child| !child.is_missing()) {
        match child.kind() {
            "(" | "[" | "{" | "$(" | "${" => open.push(child),
            ")" | "]" | "}" => drop(open.pop()),
            _ => {}
        }
    }
    open
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Token {
    Keyword,
    Text,
    Comment,
    Constant,
    Type,
}

/// The byte ranges to colour, in order. Node names are enough for this; compiling the grammars'
/// highlight queries would delay the first frame.
pub(crate) fn tokens(language: &Language, source: &str) -> Vec<(Range<usize>, Token)> {
    let mut found = Vec::new();
    let Some(tree) = parse(language, source.as_bytes()) else { return found };
    walk(&tree, |node, _| {
        let token = match node.kind() {
            kind if !node.is_named() => {
                let is_word = kind.len() > 1 && kind.bytes().all(|byte| byte.is_ascii_lowercase());
                is_word.then_some(Token::Keyword)
            }
            kind if kind.ends_with("comment") => Some(Token::Comment),
            kind if kind.ends_with("string")
                || kind.ends_with("string_literal")
                || kind == "char_literal" =>
            {
                Some(Token::Text)
            }
            "number" | "integer" | "float" | "integer_literal" | "int_literal" | "float_literal"
            | "boolean_literal" | "true" | "false" | "null" | "none" | "nil" => Some(Token::Constant),
            "type_identifier" | "primitive_type" | "predefined_type" => Some(Token::Type),
            "self" | "this" | "mutable_specifier" => Some(Token::Keyword),
            _ => None,
        };
        if let Some(token) = token {
            found.push((node.byte_range(), token));
        }
        token.is_none()
    });
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_language_has_an_outline() {
        let cases = [
            ("a.rs", "struct A;\nimpl B for A {\n fn go() {}\n}", "struct A|impl B for A|>fn go"),
            ("a.py", "class A:\n  def go(self): pass\ndef b(): pass", "class A|>fn go|fn b"),
            ("a.js", "const go = () => 1;\nconst n = {k: 2};\nclass A { b() {} }", "fn go|class A|>fn b"),
            ("a.ts", "interface A {}\nexport function go(): void {}", "interface A|fn go"),
            ("a.go", "package p\ntype A struct{}\nfunc (a A) Go() {}", "type A|fn Go"),
            ("a.sh", "go() { :; }", "fn go"),
            ("a.json", r#"{"a": {"b": {"c": 1}}}"#, r#""a"|>"b""#),
        ];
        for (path, source, expected) in cases {
            let found = definitions(path, source.as_bytes()).unwrap();
            let labels: Vec<String> =
                found.iter().map(|found| ">".repeat(found.depth) + &found.label).collect();
            assert_eq!(labels.join("|"), expected);
        }
    }

    #[test]
    fn only_an_error_that_is_new_is_reported_with_its_line() {
        for (path, before) in [
            ("a.py", "import os\n\ndef a():\n    return go(1)\n\ndef b():\n    return 2\n"),
            ("a.rs", "use b;\n\nfn a() -> u8 {\n    go(1)\n}\n\nfn b() {\n    c();\n}\n"),
            ("a.js", "let b;\n\nfunction a() {\n  const n = go(1);\n  return n;\n}\n"),
            ("a.ts", "let b: number;\nclass A {\n  a() {\n    return go(1);\n  }\n}\n"),
            ("a.go", "package p\n\nfunc a() int {\n\treturn go2(1)\n}\n\nfunc b() {}\n"),
            ("a.sh", "a\nb\nc\nn=$(1)\nd\n"),
        ] {
            let broken = before.replace("(1)", "(1");
            let line = |before: &str, after: &str| {
                new_error(path, before.as_bytes(), after.as_bytes()).map(|error| error.line)
            };
            assert_eq!(line(before, &broken), Some(4), "{path}");
            assert_eq!(line(before, &before.replace("(1)", "(2)")), None, "{path}");
            assert_eq!(line(&broken, &format!("\n{}", broken.replace("(1", "(2"))), None, "{path}");
            assert_eq!(line(&broken, before), None, "{path}");
        }
        assert_eq!(new_error("a.json", b"", b"{\n\"a\": 1\n\"b\": 2}").map(|error| error.line), Some(2));
        assert_eq!(new_error("a.txt", b"", b"("), None);
    }

    #[test]
    fn tokens_are_found_in_a_fragment() {
        let source = "let n: u8 = go(\"a\", 1); // why";
        let found = tokens(&language("rs").unwrap(), source);
        let found: Vec<_> = found.into_iter().map(|(range, token)| (&source[range], token)).collect();
        let expected = [
            ("let", Token::Keyword),
            ("u8", Token::Type),
            ("\"a\"", Token::Text),
            ("1", Token::Constant),
            ("// why", Token::Comment),
        ];
        assert_eq!(found, expected);
    }
}
