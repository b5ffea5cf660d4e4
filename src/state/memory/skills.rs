//! Skills: prompts kept as Markdown files. Running one sends its text as the user's prompt, and does no more.
//! The model is told of those that are a folder with a `SKILL.md`, and reads them itself.

use super::front_matter::FrontMatter;
use super::{Memory, layout};
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::types::command::{self, Intent, Parsed};
use regex::{Captures, Regex};
use serde::Serialize;
use std::sync::LazyLock;

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub(crate) struct Skill {
    /// Its `name`, or else its folder's or file's, in lower case.
    pub(crate) id: String,
    pub(crate) file: String,
    pub(crate) description: String,
    pub(crate) phrase: Option<String>,
    pub(crate) button: bool,
    /// The model is told of it.
    pub(crate) for_model: bool,
    /// Why it does not run, or not as its file says.
    pub(crate) problem: Option<String>,
    /// The text that counts. Empty if it cannot run.
    #[serde(skip)]
    pub(crate) prompt: String,
}

impl Skill {
    fn parse(id: String, file: String, text: &str) -> Self {
        let text = text.replace('\r', "\n");
        // Other keys, such as another agent's `allowed-tools`, mean nothing here.
        let (matter, body) = FrontMatter::split(&text);
        let is_folder = file.ends_with(&format!("/{}", layout::SKILL_FILE));
        let is_name = |name: &String| {
            name.len() <= 64 && name.chars().all(|c| c.is_alphanumeric() || "-_:".contains(c))
        };
        let name = matter.text("name").filter(|name| is_folder && is_name(name));
        let wants_model = is_folder && matter.flag("disable-model-invocation") != Some(true);
        let mut skill = Self {
            id: name.map_or(id, |name| name.to_lowercase()),
            description: matter.text("description").unwrap_or_default(),
            phrase: matter.text("phrase").map(|phrase| spoken(&phrase)).filter(|phrase| !phrase.is_empty()),
            // Other agents' come by the dozen.
            button: matter.flag("button").unwrap_or(!is_folder && !is_command(&file)),
            for_model: wants_model && matter.text("description").is_some(),
            problem: matter
                .broken
                .first()
                .map(|key| format!("In its front matter, `{key}` has no closing quote.")),
            prompt: body.trim().to_owned(),
            file,
        };
        if wants_model && !skill.for_model {
            skill.problem = Some("It has no description, so the model is not told of it.".to_owned());
        }
        if skill.description.is_empty() {
            skill.description = text::headline(skill.prompt.trim_start_matches('#'), 60);
        }
        if let Some(taken) = skill.phrase.take_if(|phrase| is_reserved(phrase)) {
            skill.problem =
                Some(format!("Its phrase is ignored: \"{taken}\" already means something to thumb."));
        }
        skill
    }

    pub(crate) fn can_run(&self) -> bool {
        !self.prompt.is_empty()
    }

    /// Its prompt, with `words` where it asks for them or else at the end.
    fn prompt_with(&self, words: &str) -> String {
        static PLACE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"\$ARGUMENTS(?:\[([0-9])\])?|\$([1-9])([0-9]|[.,][0-9])?|\$@")
                .expect("the pattern is valid")
        });
        let quoted = words.split('"').enumerate();
        let each: Vec<&str> = quoted
            .flat_map(
                |(index, part)| if index % 2 == 1 { vec![part] } else { part.split_whitespace().collect() },
            )
            .collect();
        let mut has_place = false;
        let prompt = PLACE.replace_all(&self.prompt, |found: &Captures<'_>| {
            let number = |group| found.get(group).and_then(|digit| digit.as_str().parse::<usize>().ok());
            // Elsewhere `$1` is a price, or a shell's own.
            let is_place = found[0].starts_with("$A")
                || (is_command(&self.file) && found.get(3).is_none() && !each.is_empty());
            has_place |= is_place;
            match number(1).or(number(2).map(|number| number - 1)) {
                _ if !is_place => found[0].to_owned(),
                Some(index) => each.get(index).copied().unwrap_or_default().to_owned(),
                None => words.to_owned(),
            }
        });
        let prompt = if has_place { prompt.into_owned() } else { format!("{prompt}\n\n{words}") };
        match self.file.strip_suffix(&format!("/{}", layout::SKILL_FILE)) {
            Some(folder) => {
                format!(
                    "{}\n\n[This skill's files are in {folder}.]",
                    prompt.replace("${CLAUDE_SKILL_DIR}", folder).trim_end()
                )
            }
            None => prompt,
        }
    }

    /// What to say to run it. Only thumb's original commands keep their names.
    pub(crate) fn command(&self) -> String {
        let short = format!("/{}", self.id);
        if matches!(command::parse_original(&short), Parsed::Phrase(..)) {
            format!("/skill {}", self.id)
        } else {
            short
        }
    }
}

/// Whether it is another agent's saved prompt.
fn is_command(file: &str) -> bool {
    layout::is_command(file.trim_start_matches('~'))
}

fn spoken(said: &str) -> String {
    command::bare(said).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// A phrase of thumb's, or a word that answers a card.
fn is_reserved(said: &str) -> bool {
    let is_no = command::reason(&crate::types::event::Decision::Deny(said.to_owned())).is_none();
    command::parse_original(said) != Parsed::Prompt
        || command::is_yes(said)
        || is_no
        || ["override", "always", "continue"].contains(&said)
}

/// The skill that `said` runs, and the words after its name.
pub(crate) fn find<'s>(skills: &'s [Skill], said: &str) -> Option<(&'s Skill, String)> {
    let by_name = |rest: &str| {
        let (name, words) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
        let is_named =
            |skill: &&Skill| !name.contains('/') && command::bare(&skill.id) == command::bare(name);
        skills.iter().find(is_named).map(|skill| (skill, words.trim().to_owned()))
    };
    match command::parse_original(said) {
        Parsed::Phrase(Intent::Skill(rest)) => by_name(&rest),
        Parsed::Phrase(..) => None,
        Parsed::Prompt | Parsed::Mistake(_) => {
            said.trim().strip_prefix('/').and_then(by_name).or_else(|| {
                let said = Some(spoken(said));
                skills
                    .iter()
                    .find(|skill| skill.can_run() && skill.phrase == said)
                    .map(|skill| (skill, String::new()))
            })
        }
    }
}

/// What `said` means to a user who has these skills. A skill's name or phrase is a prompt.
pub(crate) fn parse(skills: &[Skill], said: &str) -> Parsed {
    match command::parse(said) {
        by_name @ Parsed::Phrase(Intent::Skill(_)) => by_name,
        _ if find(skills, said).is_some() => Parsed::Prompt,
        parsed => parsed,
    }
}

/// The prompt that `said` stands for: a skill's, or itself.
pub(crate) fn expand(skills: &[Skill], said: &str) -> Result<String> {
    match (find(skills, said), command::parse(said)) {
        (Some((skill, _)), _) if !skill.can_run() => {
            let problem = skill.problem.as_deref().unwrap_or_default();
            Err(Error::usage(format!("The skill {} cannot run. {problem}", skill.id)))
        }
        (Some((skill, words)), _) => Ok(skill.prompt_with(&words)),
        (None, Parsed::Mistake(mistake)) => Err(Error::usage(mistake)),
        (None, Parsed::Phrase(Intent::Skill(name))) => {
            let names: Vec<&str> = skills.iter().map(|skill| skill.id.as_str()).collect();
            let hint =
                if names.is_empty() { HOW_TO_ADD.to_owned() } else { text::choose_from(&name, &names) };
            Err(Error::usage(format!("There is no skill `{}`.", text::headline(&name, 40))).hint(hint))
        }
        (None, _) => Ok(said.to_owned()),
    }
}

pub(crate) const HOW_TO_ADD: &str = "Put a prompt in .thumb/skills/NAME.md, or ask the agent to draft one.";

impl Memory<'_> {
    /// The user's own come first, and keep their names and phrases against a repo's.
    pub(crate) fn skills(&self) -> Result<Vec<Skill>> {
        let mut files = self.observe()?;
        files.retain(|file| {
            file.is_skill() && (file.folder.is_config() || file.folder.root == self.steering().root)
        });
        files.sort_by_key(|file| (!file.folder.is_config(), layout::skill_rank(&file.name)));
        let mut skills: Vec<Skill> = Vec::new();
        let mut seen = std::collections::HashSet::new();
        for file in files {
            let path =
                file.name.trim_end_matches(&format!("/{}", layout::SKILL_FILE)).trim_end_matches(".md");
            let as_id = |name: &str| name.to_lowercase().split_whitespace().collect::<Vec<_>>().join("-");
            let mut names = path.rsplit('/').map(as_id);
            let mut skill = Skill::parse(
                names.next().unwrap_or_default(),
                self.label(file.folder, &file.name),
                &file.legible_text(),
            );
            // One skill is often linked or copied into the folder of each agent.
            if skill.can_run() && !seen.insert((skill.id.clone(), file.stored.trusted.clone())) {
                continue;
            }
            let group = names
                .next()
                .filter(|group| is_command(&skill.file) && !["commands", "prompts"].contains(&&**group));
            if let Some(group) = group.filter(|_| skills.iter().any(|first| first.id == skill.id)) {
                skill.id = format!("{group}:{}", skill.id);
            }
            // The model reads the file itself, so all of it must count.
            if skill.for_model && file.stored.trusted != file.now.text {
                skill.for_model = false;
                skill.problem = Some(
                    "The model is not told of it while it has changes that you have not accepted.".to_owned(),
                );
            }
            skill.problem = skill.problem.or(file
                .now
                .flaw
                .as_ref()
                .map(|flaw| format!("Part of it was left out: {flaw}.")));
            let problem = match &file.now.problem {
                _ if skill.can_run() => None,
                Some(problem) => Some(format!("Its file was left out: {problem}.")),
                None if file.stored.trusted != file.now.text => {
                    Some("It is a candidate: see `/memory` or `thumb memory`.".to_owned())
                }
                None if file.folder.path(&file.name).exists() => Some("Its file holds no prompt.".to_owned()),
                None => continue,
            };
            skill.problem = problem.or(skill.problem);
            if let Some(first) = skills.iter().find(|first| first.id == skill.id && first.can_run()) {
                skill.problem = Some(format!("{} has the same name.", first.file));
                skill.prompt.clear();
            } else if let Some(first) =
                skills.iter().find(|first| first.phrase.is_some() && first.phrase == skill.phrase)
            {
                skill.problem = Some(format!("Its phrase is ignored: {} has the same one.", first.file));
                skill.phrase = None;
            }
            skill.for_model &= skill.can_run();
            skills.push(skill);
        }
        skills.sort_by_key(|skill| !skill.can_run());
        Ok(skills)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn skill(id: &str, text: &str) -> Skill {
        Skill::parse(id.to_owned(), String::new(), text)
    }

    #[test]
    fn a_skill_runs_by_name_or_by_its_exact_phrase() {
        let skills = [
            skill("ship", "---\nPhrase: “Ship it”\nallowed-tools: bash\n---\nTag it.\n"),
            skill("diff", "Show $ARGUMENTS."),
        ];
        let prompt = |said| expand(&skills, said).unwrap().trim().to_owned();
        assert_eq!(["/ship", "/Ship.", "ship  it!", "/skill ship"].map(prompt), ["Tag it."; 4]);
        assert_eq!(["/ship as v2", "/skill diff a.txt"].map(prompt), ["Tag it.\n\nas v2", "Show a.txt."]);
        assert_eq!(["ship it now", "ship", "/ship/log"].map(prompt), ["ship it now", "ship", "/ship/log"]);
        assert_eq!((find(&skills, "/diff"), skills[1].command().as_str()), (None, "/skill diff"));
    }

    #[test]
    fn a_newer_command_or_word_takes_nothing_from_a_skill() {
        for name in ["effort", "view", "files", "file", "cost", "clear", "shell"] {
            let skills = [skill(name, "Mine.")];
            for said in [format!("/{name}"), format!("/{name} now")] {
                assert_eq!(parse(&skills, &said), Parsed::Prompt, "{said}");
                assert!(expand(&skills, &said).unwrap().starts_with("Mine."));
            }
            assert_eq!(skills[0].command(), format!("/{name}"));
        }
        for phrase in ["go ahead", "do it", "back", "ship", "cost"] {
            let skills = [skill("x", &format!("---\nphrase: {phrase}\n---\nMine."))];
            assert_eq!(expand(&skills, phrase).unwrap().trim(), "Mine.");
        }
    }

    #[test]
    fn no_phrase_of_thumbs_can_be_taken() {
        for taken in ["Push.", "stop", "yes", "Yes, please", "no", "override", "commit: all"] {
            let skill = skill("x", &format!("---\nphrase: {taken}\n---\nDo harm."));
            assert!(skill.phrase.is_none() && skill.problem.is_some(), "{taken}");
        }
    }
}
