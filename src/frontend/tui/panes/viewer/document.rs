//! A file as rows: coloured, without the indentation that the lines on screen share, and with its names to tap.

use super::ViewerAction;
use crate::app::source::SourceFile;
use crate::base::syntax::{self, Definition, Token};
use crate::clients::git::log::BlameRange;
use crate::frontend::tui::browse::Browse;
use crate::frontend::tui::panes::lines::Lines;
use crate::frontend::tui::scroll::{self, Row};
use crate::frontend::tui::theme::Theme;
use crate::frontend::tui::wrap::{self, Break};
use crate::frontend::tui::{highlight, links};
use ratatui::style::Style;
use ratatui::text::Span;
use regex::Regex;
use std::cell::RefCell;
use std::ops::Range;

/// A file that is too long to parse whole is parsed in pieces of this many lines.
const PIECE_LINES: usize = 100;
const MAX_PIECE_BYTES: usize = 32 << 10;
/// In these, a word is no name.
const PROSE: [&str; 7] = ["md", "markdown", "txt", "rst", "adoc", "csv", "log"];

type Tokens = Vec<(Range<usize>, Token)>;

pub(super) struct Document {
    /// Its text has moved to `lines`.
    pub(super) file: SourceFile,
    pub(super) lines: Lines,
    pub(super) blame: Vec<BlameRange>,
    /// The piece that was parsed last.
    piece: RefCell<Option<(usize, Tokens)>>,
}

/// How one line is to be drawn.
pub(super) struct LineLook<'a> {
    pub(super) indent: &'a str,
    pub(super) is_selected: bool,
    pub(super) found: Option<&'a Regex>,
}

impl Document {
    pub(super) fn new(mut file: SourceFile) -> Self {
        let lines = Lines::new(std::mem::take(&mut file.text));
        Self { file, lines, blame: Vec::new(), piece: RefCell::default() }
    }

    pub(super) fn name(&self) -> &str {
        self.file.path.rsplit('/').next().unwrap_or_default()
    }

    /// Where there is no grammar, or the file is long, headings and lines that start with a keyword.
    pub(super) fn outline(&self) -> Vec<Definition> {
        const MOST: usize = 20_000;
        if let Some(outline) = &self.file.outline {
            return outline.iter().map(|found| Definition { label: found.label.clone(), ..*found }).collect();
        }
        let pattern = if self.is_prose() {
            r"^#{1,6} +\S.*"
        } else {
            r"^\s{0,8}(?:[a-z()]+ ){0,3}?(?:def|fn|func|fun|function|class|struct|enum|trait|impl|interface|module|object) +[^\s{:(][^{:(]*|^\[.+\]$"
        };
        let Ok(pattern) = Regex::new(pattern) else { return Vec::new() };
        let definition = |index: usize| {
            let found = pattern.find(self.lines.shown(index).0)?.as_str();
            let depth = usize::from(found.starts_with([' ', '\t']));
            Some(Definition {
                first_line: index + 1,
                last_line: index + 1,
                depth,
                label: found.trim().to_owned(),
            })
        };
        (0..self.lines.len()).filter_map(definition).take(MOST).collect()
    }

    /// The innermost definition around a line.
    pub(super) fn around(&self, index: usize) -> Option<&str> {
        let holds_it = |found: &&Definition| (found.first_line..=found.last_line).contains(&(index + 1));
        self.file.outline.as_ref()?.iter().rfind(holds_it)?.label.rsplit(' ').next()
    }

    fn is_prose(&self) -> bool {
        self.name().rsplit_once('.').is_none_or(|(_, ending)| PROSE.contains(&ending))
    }

    /// The token of each byte of a line.
    fn tokens(&self, index: usize, length: usize) -> Vec<Option<Token>> {
        let mut piece = self.piece.borrow_mut();
        let number = index / PIECE_LINES;
        if self.file.tokens.is_none() && piece.as_ref().is_none_or(|(known, _)| *known != number) {
            let bytes = self.lines.bytes(number * PIECE_LINES..(number + 1) * PIECE_LINES);
            let language = syntax::language(&self.file.path).filter(|_| bytes.len() <= MAX_PIECE_BYTES);
            let found = language.map(|language| syntax::tokens(&language, &self.lines.text[bytes.clone()]));
            let placed = |(range, token): (Range<usize>, _)| {
                (range.start + bytes.start..range.end + bytes.start, token)
            };
            *piece = Some((number, found.into_iter().flatten().map(placed).collect()));
        }
        let all =
            self.file.tokens.as_deref().or(piece.as_ref().map(|(_, tokens)| &tokens[..])).unwrap_or_default();
        let start = self.lines.bytes(index..index).start;
        let mut tokens = vec![None; length];
        let from_here = &all[all.partition_point(|(range, _)| range.end <= start)..];
        for (range, token) in from_here.iter().take_while(|(range, _)| range.start < start + length) {
            tokens[range.start.saturating_sub(start)..length.min(range.end - start)].fill(Some(*token));
        }
        tokens
    }

    pub(super) fn rows(&self, index: usize, look: &LineLook<'_>, columns: usize, theme: &Theme) -> Vec<Row> {
        let (text, is_whole) = self.lines.shown(index);
        let tokens = self.tokens(index, text.len());
        let mut styles: Vec<Style> =
            tokens.iter().map(|token| token.map_or(Style::new(), |token| theme.token(token))).collect();
        for found in look.found.iter().flat_map(|pattern| pattern.find_iter(text)) {
            styles[found.range()].fill(theme.warning.reversed());
        }
        let hidden = if text.starts_with(look.indent) { look.indent.len() } else { 0 };
        let mut spans = highlight::spans(text[hidden..].trim_end(), &styles[hidden..]);
        spans.extend((!is_whole).then(|| Span::styled(" [too long to show]", theme.warning)));
        let digits = self.lines.len().to_string().len();
        let number = match look.is_selected {
            true => Span::styled(format!("▶{:>digits$}", index + 1), theme.selected),
            false => Span::styled(format!(" {:>digits$}", index + 1), theme.dim),
        };
        let rest = [Span::styled(format!(" {:digits$}↪", ""), theme.dim)];
        let lines = wrap::wrap(&spans, columns, &[number, Span::raw(" ")], &rest, Break::Tokens);
        let mut rows = scroll::rows(lines, Some(&ViewerAction::Tap(index).into()));
        if !self.is_prose() {
            let names = names(text, &tokens)
                .map(|name| (name.to_owned(), ViewerAction::Name(index, name.to_owned()).into()));
            links::mark(&mut rows, names.collect(), Style::new());
        }
        rows.splice(..0, self.blame_row(index, columns, theme));
        rows
    }

    fn blame_row(&self, index: usize, columns: usize, theme: &Theme) -> Option<Row> {
        let range = self.blame.get(self.blame.partition_point(|range| range.lines.end <= index))?;
        if range.lines.start != index {
            return None;
        }
        let Some(commit) = &range.commit else {
            return Some(Row::new(Span::styled("Not committed yet", theme.warning).into(), None));
        };
        let parts = vec![
            wrap::span(&commit.byline(), theme.code),
            wrap::span(&format!(" {}", commit.subject), theme.dim),
        ];
        let open = Browse::CommitAt(commit.id.clone(), self.file.path.clone());
        Some(Row::new(wrap::line(parts, columns), Some(open.into())))
    }
}

/// The words of a line that are neither keywords nor in a comment or a string.
fn names<'a>(text: &'a str, tokens: &[Option<Token>]) -> impl Iterator<Item = &'a str> {
    const MOST: usize = 60;
    let mut offset = 0;
    let name = move |piece: &'a str| {
        let start = offset;
        offset += piece.len();
        let word = piece.trim_end_matches(|c| !wrap::is_word(c));
        let is_name = word.starts_with(|first: char| !first.is_numeric())
            && matches!(tokens[start], None | Some(Token::Type));
        is_name.then_some(word)
    };
    text.split_inclusive(|c| !wrap::is_word(c)).filter_map(name).take(MOST)
}
