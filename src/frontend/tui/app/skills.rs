//! Skills as buttons and as a picker.

use super::buttons::{Button, button};
use super::{App, Overlay};
use crate::app::protocol::Item;
use crate::frontend::tui::action::Action;
use crate::frontend::tui::panes::picker::Picker;
use crate::frontend::tui::wrap;
use crate::state::memory::skills::{self, Skill};

/// Skills take only the room that is left in one row of a narrow phone.
const ROW_CELLS: usize = 40;

impl App {
    pub(super) fn skills(&self) -> &[Skill] {
        self.situation.as_ref().map_or(&[], |situation| &situation.skills)
    }

    pub(super) fn is_skill(&self, said: &str) -> bool {
        skills::find(self.skills(), said).is_some()
    }

    pub(super) fn show_skills(&mut self, all: Vec<Skill>) {
        let item = |skill: &Skill| {
            Item::new(
                &skill.id,
                skill.problem.as_ref().unwrap_or(&skill.description),
                format!("/skill {}", skill.id),
            )
        };
        let mut picker = Picker::new("Skills", all.iter().map(item).collect(), None);
        if all.is_empty() {
            skills::HOW_TO_ADD.clone_into(&mut picker.intro);
        }
        self.situation.iter_mut().for_each(|situation| situation.skills.clone_from(&all));
        if self.card.is_none() {
            self.show(Overlay::Picker(picker));
        }
    }

    /// Adds skills to the idle row, before its last button. The slash keeps one from passing for thumb's own.
    pub(super) fn with_skills(&self, mut row: Vec<Button>) -> Vec<Button> {
        let cells =
            |buttons: &[Button]| buttons.iter().map(|button| wrap::width(&button.label) + 3).sum::<usize>();
        let offered = self.skills().iter().filter(|skill| skill.button && skill.can_run());
        let mut own: Vec<Button> =
            offered.map(|skill| button(skill.command(), Action::Skill(skill.id.clone()))).collect();
        let room = (ROW_CELLS + 1).saturating_sub(cells(&row));
        if cells(&own) > room {
            own.push(button("Skills", Action::say("/skills")));
            while cells(&own) > room && !own.is_empty() {
                own.remove(own.len().saturating_sub(2));
            }
        }
        let last = row.len().saturating_sub(1);
        row.splice(last..last, own);
        row
    }
}
