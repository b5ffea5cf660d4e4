//! The pickers that stand in for a word that the user would otherwise have to type.

use super::{App, Overlay};
use crate::app::protocol::{Item, Listing};
use crate::base::text;
use crate::clients::github::Link;
use crate::clients::provider::table;
use crate::frontend::tui::markdown;
use crate::frontend::tui::panes::picker::Picker;
use crate::types::command::Verb;
use crate::types::permission::Mode;
use crate::types::settings::LOCAL;

impl App {
    /// A command that needs a word and was given none opens a picker of them.
    pub(super) fn offer_choices(&mut self, verb: Verb) -> bool {
        let named = |command: &str, names: &[String]| {
            names.iter().map(|name| Item::new(name, "", format!("{command} {name}"))).collect()
        };
        let listing = match verb {
            Verb::Session => Some(Listing::Sessions),
            Verb::Branch => Some(Listing::Branches),
            Verb::Model => Some(Listing::Models),
            Verb::Pulls => Some(Listing::Pulls),
            Verb::Grants => Some(Listing::Grants),
            Verb::Brief => Some(Listing::Brief),
            Verb::Schedule => Some(Listing::Schedules),
            Verb::Inbox => Some(Listing::Inbox),
            Verb::Recover => Some(Listing::Unknowns),
            Verb::Repo => Some(Listing::Repos),
            Verb::Attach => Some(Listing::Attachable),
            _ => None,
        };
        if let Some(listing) = listing {
            self.list(listing);
            return true;
        }
        let picker = match verb {
            Verb::Provider => self.provider_picker(),
            Verb::Login => Picker::new(
                "Store a key for",
                named("/login", &[&["github".to_owned()], &self.providers[..]].concat()),
                None,
            ),
            Verb::Theme => Picker::new("Theme", named("/theme", &self.themes), None),
            Verb::Mode => {
                let about = ["asks before any change", "edits; asks to run", "asks almost never"];
                let item = |(mode, about): (Mode, &str)| {
                    Item::new(mode.name(), about, format!("/mode {}", mode.name()))
                };
                Picker::new(
                    &format!("Mode: {}", self.mode.name()),
                    Mode::ALL.into_iter().zip(about).map(item).collect(),
                    None,
                )
            }
            Verb::Review => {
                let item = |(label, word): (&str, &str)| Item::new(label, "", format!("/review {word}"));
                Picker::new(
                    "Post a review",
                    [("Comment", "comment"), ("Approve it", "approve"), ("Request changes", "changes")]
                        .map(item)
                        .into(),
                    None,
                )
            }
            Verb::Copy if !markdown::code_blocks(&self.last_answer).is_empty() => {
                let blocks = markdown::code_blocks(&self.last_answer).into_iter().zip(1..);
                let blocks = blocks.map(|(code, number)| {
                    Item::new(text::headline(&code, 60), "code", format!("/copy {number}"))
                });
                Picker::new(
                    "Copy",
                    [Item::new("The whole answer", "", "/copy 0")].into_iter().chain(blocks).collect(),
                    None,
                )
            }
            _ => return false,
        };
        self.show(Overlay::Picker(picker));
        true
    }

    /// A link may come from anyone, so it starts nothing by itself.
    pub(crate) fn offer_link(&mut self, link: Link) {
        let (title, mut items) = match link {
            Link::Issue(number) => (
                format!("Issue #{number}"),
                vec![
                    Item::new("Plan it", "", format!("/plan Resolve #{number}.")),
                    Item::new("Work on it", "", format!("Resolve #{number}.")),
                ],
            ),
            Link::PullRequest(number) => (
                format!("Pull request #{number}"),
                vec![Item::new("Check it out and review it", "", format!("/pr {number}"))],
            ),
        };
        items.push(Item::new("Just open the repo", "", ""));
        self.show(Overlay::Picker(Picker::new(&title, items, None)));
    }

    fn provider_picker(&self) -> Picker {
        let item = |name: &String| {
            let needs_key = table::row(name).is_some_and(|row| row.key_page.is_some());
            Item::new(name, if needs_key { "API key" } else { "your server" }, format!("/provider {name}"))
        };
        let mut items: Vec<Item> = self.providers.iter().map(item).collect();
        items
            .insert(items.len().min(1), Item::new("on-device", "no account", format!("/provider {}", LOCAL)));
        let mut picker = Picker::new("Pick a provider", items, None);
        picker.intro = "A chat subscription (Claude, ChatGPT) is not an API key.".to_owned();
        picker
    }
}
