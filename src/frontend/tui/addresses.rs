//! A dev server's address in the transcript, which a tap opens in the phone's browser.
//!
//! No card is asked for, so only loopback addresses count: text from a model or a repo cannot lead off the phone.

use super::action::UiAction;
use super::scroll::Row;
use super::theme::Theme;
use super::wrap;
use crate::base::http;
use ratatui::text::Span;
use reqwest::Url;

const MOST_ADDRESSES: usize = 3;

/// Makes the rows that show an address in `text` open it. Each also gets a row of its own, which says
/// where it leads, and is there even if the address is wrapped or folded away.
pub(super) fn link(rows: &mut Vec<Row>, text: &str, columns: usize, theme: &Theme) {
    let found = find(text);
    if found.is_empty() {
        return;
    }
    for row in rows.iter_mut() {
        // The start of a wrapped address is another address, and not among those found.
        if let Some(url) = find(&row.line.to_string()).into_iter().find(|url| found.contains(url)) {
            row.tap = Some(UiAction::Open(url));
        }
    }
    rows.extend(found.into_iter().map(|url| {
        let label = wrap::span(url.as_str(), theme.accent.underlined());
        let line = wrap::line(vec![Span::styled("  Open ", theme.dim), label], columns);
        Row::new(line, Some(UiAction::Open(url)))
    }));
}

fn find(text: &str) -> Vec<Url> {
    let words = text.split(|c: char| c.is_whitespace() || "<>()\"'`*|,".contains(c));
    let mut found = Vec::new();
    for url in words.filter(|word| word.contains(':')).filter_map(parse) {
        if !found.contains(&url) {
            found.push(url);
        }
        if found.len() == MOST_ADDRESSES {
            break;
        }
    }
    found
}

/// With no scheme it needs a port, as in `localhost:3000`.
fn parse(word: &str) -> Option<Url> {
    let word = word.trim_end_matches(['.', ':', ';', '!', '?', ']']);
    let mut url = match ["http://", "https://"].iter().filter_map(|scheme| word.find(scheme)).min() {
        Some(start) => Url::parse(&word[start..]).ok()?,
        None if ["localhost:", "127.0.0.1:", "0.0.0.0:", "[::"].iter().any(|host| word.starts_with(host)) => {
            Url::parse(&format!("http://{word}")).ok()?
        }
        None => return None,
    };
    // A server listens on these, but a browser cannot go there.
    match url.host_str()? {
        "0.0.0.0" => url.set_host(Some("127.0.0.1")).ok()?,
        "[::]" => url.set_host(Some("[::1]")).ok()?,
        _ => {}
    }
    (http::is_loopback(&url) && url.username().is_empty() && url.password().is_none()).then_some(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_addresses_are_found() {
        for (text, wanted) in [
            ("➜  Local:   http://localhost:5173/", "http://localhost:5173/"),
            ("port 8000 (http://0.0.0.0:8000/) ...", "http://127.0.0.1:8000/"),
            ("port 8000 (http://[::]:8000/) ...", "http://[::1]:8000/"),
            ("See [http://localhost:1/a?b=c](http://localhost:1/a?b=c).", "http://localhost:1/a?b=c"),
            (
                "on **localhost:3000**, url=https://127.0.0.1:8443.",
                "http://localhost:3000/ https://127.0.0.1:8443/",
            ),
            (
                "localhost:1 localhost:2 localhost:3 localhost:4",
                "http://localhost:1/ http://localhost:2/ http://localhost:3/",
            ),
            ("http://localhost.example.org http://localhost:1@example.org http://192.0.2.1:3000", ""),
            ("https://example.org/?to=http://localhost:1 http://me:pw@localhost:1", ""),
            ("localhost: localhost:port postgres://localhost:5432 file://localhost/a", ""),
        ] {
            assert_eq!(find(text).iter().map(Url::as_str).collect::<Vec<_>>().join(" "), wanted);
        }
    }
}
