//! HTML as text that a model can read: headings, lists and links, without scripts and styles.

use crate::base::error::{Error, Result};
use html2text::render::{RichAnnotation, TaggedLine};
use html2text::{Element, Handle};
use reqwest::Url;
use std::io::Read;
use std::time::{Duration, Instant};

/// Parsing slows with the square of the nesting, and a page chooses its own.
const DEADLINE: Duration = Duration::from_secs(5);
/// Trees are dropped by recursion. Only the part that is used takes memory.
const STACK_BYTES: usize = 128 << 20;
const WIDTH: usize = 2000;

struct DeadlineReader<R>(R, Instant);

impl<R: Read> Read for DeadlineReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        if Instant::now() > self.1 { Err(std::io::ErrorKind::TimedOut.into()) } else { self.0.read(buffer) }
    }
}

/// On a thread of its own, so that Stop need not wait for it.
pub(super) async fn readable(source: String, base: Url) -> Result<String> {
    let (sender, receiver) = tokio::sync::oneshot::channel();
    let thread = std::thread::Builder::new()
        .stack_size(STACK_BYTES)
        .spawn(move || sender.send(convert(&source, &base)));
    thread.map_err(|error| Error::cannot("start a thread", error))?;
    let text = tokio::time::timeout(DEADLINE * 4, receiver).await.ok().and_then(|received| received.ok()?);
    text.ok_or_else(|| {
        Error::failed("The page's HTML is too tangled to read.").hint("Download it with bash, and search it.")
    })
}

fn convert(source: &str, base: &Url) -> Option<String> {
    let config = html2text::config::rich().allow_width_overflow();
    let page = config.parse_html(DeadlineReader(source.as_bytes(), Instant::now() + DEADLINE)).ok()?;
    drop_hidden(&page.document);
    let lines = config.render_to_lines(config.dom_to_render_tree(&page).ok()?, WIDTH).ok()?;
    let mut lines: Vec<String> = lines.iter().filter_map(|line| unpadded(&with_links(line, base))).collect();
    lines.dedup_by(|line, last| line.is_empty() && last.is_empty());
    let text = lines.join("\n");
    Some(match text.trim() {
        "" => "[The page has no text. It may need a browser to run its scripts.]".to_owned(),
        text => text.to_owned(),
    })
}

/// What the markup itself hides. Style sheets are not read.
fn drop_hidden(document: &Handle) {
    let is_hidden = |node: &Handle| {
        let Element { attrs, .. } = &node.data else { return false };
        attrs.borrow().iter().any(|it| match &*it.name.local {
            "hidden" => &*it.value != "until-found",
            "style" => it.value.replace(' ', "").contains("display:none"),
            _ => false,
        })
    };
    let mut open = vec![document.clone()];
    while let Some(node) = open.pop() {
        node.children.borrow_mut().retain(|child| !is_hidden(child));
        open.extend(node.children.borrow().iter().cloned());
    }
}

/// A table's row without its padding, and nothing for its rules: both would cost tokens.
fn unpadded(line: &str) -> Option<String> {
    let is_rule = line.contains('─') && line.chars().all(|c| " ─┬┼┴".contains(c));
    let cells: Vec<&str> = line.split('│').map(str::trim_end).collect();
    (!is_rule).then(|| cells.join(" | ").trim_end().to_owned())
}

fn with_links(line: &TaggedLine<Vec<RichAnnotation>>, base: &Url) -> String {
    let link = |tags: &[RichAnnotation]| {
        tags.iter().find_map(|tag| if let RichAnnotation::Link(to) = tag { Some(to.clone()) } else { None })
    };
    let mut text = String::new();
    let mut pieces = line.tagged_strings().peekable();
    while let Some(piece) = pieces.next() {
        text += &piece.s;
        let ended =
            link(&piece.tag).filter(|to| pieces.peek().and_then(|next| link(&next.tag)).as_ref() != Some(to));
        let url = ended.filter(|to| !to.starts_with('#')).and_then(|to| base.join(&to).ok());
        if let Some(url) = url.filter(|url| url.scheme().starts_with("http")) {
            text += &format!(" <{url}>");
        }
    }
    text
}
