//! The list of skills that the model is sent. It reads a skill's file when it needs it.

use super::skills::Skill;
use crate::base::text;

pub(crate) const TAG: &str = "<skills>";
/// Bytes that the list may take in a large window.
pub(crate) const SIZE_BUDGET: usize = 12_000;
const INTRODUCTION: &str = "When a task fits a skill, first read its file. Paths in it start at its folder.";
/// Characters of each description, from the most that the format allows.
const LENGTHS: [usize; 5] = [1024, 400, 200, 100, 50];

pub(crate) struct Catalogue {
    pub(crate) text: String,
    /// What the budget cost it.
    pub(crate) note: String,
}

/// Descriptions are shortened before any skill is left out. `None` if the model may use no skill.
pub(crate) fn of(skills: &[Skill], limit: usize) -> Option<Catalogue> {
    let listed: Vec<&Skill> = skills.iter().filter(|skill| skill.for_model).collect();
    let line = |skill: &Skill, length| {
        let line = format!("- {} ({}): {}", skill.id, skill.file, text::one_line(&skill.description, length));
        line.replace(text::is_deceptive, " ").replace("</skills", "<\\/skills") + "\n"
    };
    let fits = |length: &usize| listed.iter().map(|skill| line(skill, *length).len()).sum::<usize>() <= limit;
    let length = LENGTHS.into_iter().find(fits).unwrap_or(LENGTHS[4]);
    let mut lines = String::new();
    let mut left_out = Vec::new();
    for skill in &listed {
        match line(skill, length) {
            line if lines.len() + line.len() <= limit => lines += &line,
            _ => left_out.push(skill.id.as_str()),
        }
    }
    let note = if !left_out.is_empty() {
        format!("skills that only you can run, for lack of room: {}", text::some_of(&left_out, 50))
    } else if length < LENGTHS[0] && listed.iter().any(|skill| skill.description.chars().count() > length) {
        format!("skills' descriptions past {length} characters, for lack of room")
    } else {
        String::new()
    };
    (!listed.is_empty()).then(|| Catalogue { text: format!("{TAG}\n{INTRODUCTION}\n{lines}</skills>"), note })
}
