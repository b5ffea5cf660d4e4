//! Fitting a file into its share of the prompt, by choosing the sections that bear on the task.

use super::lines;
use crate::base::text;
use std::collections::HashSet;

/// A section is cut only if this much of it can stay.
const SMALLEST_PART: usize = 400;
const STEM: usize = 5;
const FILLERS: &str = "the and for with that this from you are was not but can how what why all any please";

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Fitted {
    pub(crate) text: String,
    /// The title of each section that is missing, whole or in part.
    pub(crate) left_out: Vec<String>,
    pub(crate) bytes_left_out: usize,
}

/// Its words and their starts, so that "deployment" finds "Deploy", and the very word counts for more.
fn stems(text: &str) -> HashSet<String> {
    let words = text.split(|c: char| !c.is_alphanumeric()).map(str::to_lowercase);
    let telling = words.filter(|word| word.len() > 1 && !FILLERS.split(' ').any(|filler| filler == word));
    let root = |word: &str| {
        let shorter = ["ing", "ed", "s"].iter().find_map(|ending| word.strip_suffix(ending));
        shorter.filter(|root| root.len() > 2).unwrap_or(word).to_owned()
    };
    telling.map(|word| root(&word)).flat_map(|root| [root.chars().take(STEM).collect(), root]).collect()
}

fn sections(text: &str) -> Vec<&str> {
    let mut starts = vec![0];
    let mut offset = 0;
    let mut is_code = false;
    for line in text.split_inclusive('\n') {
        is_code ^= line.trim_start().starts_with("```");
        starts.extend((offset > 0 && !is_code && lines::is_heading(line)).then_some(offset));
        offset += line.len();
    }
    starts.push(text.len());
    starts.windows(2).map(|pair| &text[pair[0]..pair[1]]).collect()
}

/// For each part, how much it shares with the task. A rare word counts for more, and one in a heading thrice.
fn scores(parts: &[&str], task: &HashSet<String>) -> Vec<f64> {
    let words: Vec<_> = parts.iter().map(|part| &stems(part) & task).collect();
    let rarity = |stem: &String| {
        let holders = words.iter().filter(|own| own.contains(stem)).count();
        ((parts.len() as f64 + 1.0) / (holders as f64 + 1.0)).ln()
    };
    let mut weights: Vec<(&String, f64)> = task.iter().map(|stem| (stem, rarity(stem))).collect();
    // Sums in one order are the same on every run.
    weights.sort_by_key(|(stem, _)| *stem);
    let score = |(part, own): (&&str, &HashSet<String>)| {
        let heading = stems(part.lines().next().filter(|first| lines::is_heading(first)).unwrap_or_default());
        let shared = weights.iter().filter(|(stem, _)| own.contains(*stem));
        shared.fold(0.0, |sum, (stem, weight)| sum + weight * if heading.contains(*stem) { 3.0 } else { 1.0 })
    };
    parts.iter().zip(&words).map(score).collect()
}

/// The first line of a section that is too long, and its lines that bear most on the task.
fn part_of(section: &str, task: &HashSet<String>, mut room: usize) -> String {
    let all: Vec<&str> = section.split_inclusive('\n').collect();
    let scores = scores(&all, task);
    let mut order = (0..all.len()).collect::<Vec<_>>();
    order[1..].sort_by(|a, b| scores[*b].total_cmp(&scores[*a]));
    let mut kept = vec![String::new(); all.len()];
    for index in order {
        let line = all[index];
        if line.len() > room {
            kept[index] = room
                .checked_sub(1)
                .map(|most| format!("{}\n", &line[..line.floor_char_boundary(most)]))
                .unwrap_or_default();
            break;
        }
        (kept[index], room) = (line.to_owned(), room - line.len());
    }
    kept.concat()
}

/// At most `limit` bytes, in the file's order. Among equals, what was `sent` before stays, so it need not be sent again.
pub(crate) fn fit(text: &str, limit: usize, task: &str, sent: &str) -> Fitted {
    if text.len() <= limit {
        return Fitted { text: text.to_owned(), ..Fitted::default() };
    }
    let all = sections(text);
    let task = stems(task);
    let mut scores = scores(&all, &task);
    // What stands before the first section holds for every task.
    if !all[0].starts_with("##") && all[0].len() <= limit / 4 {
        scores[0] = f64::INFINITY;
    }
    let was_sent: Vec<bool> = all.iter().map(|section| sent.contains(section.trim())).collect();
    let mut order: Vec<usize> = (0..all.len()).collect();
    order.sort_by(|a, b| scores[*b].total_cmp(&scores[*a]).then(was_sent[*b].cmp(&was_sent[*a])));
    let mut kept = vec![String::new(); all.len()];
    let mut room = limit;
    for index in order.iter().copied() {
        if all[index].len() <= room {
            all[index].clone_into(&mut kept[index]);
        } else if scores[index] > 0.0 && room >= 2 * SMALLEST_PART {
            kept[index] = part_of(all[index], &task, room / 2);
        }
        room -= kept[index].len();
    }
    if let Some(index) = order.into_iter().find(|index| kept[*index].len() < all[*index].len())
        && room >= SMALLEST_PART.max(limit / 4)
    {
        kept[index] = part_of(all[index], &task, room + kept[index].len());
    }
    let title = |(section, kept): (&&str, &String)| {
        let heading = section.lines().next().filter(|first| lines::is_heading(first));
        let title =
            text::headline(heading.map_or("the opening", |heading| heading.trim_start_matches('#')), 60);
        (section != kept).then(|| if kept.is_empty() { title } else { format!("part of {title}") })
    };
    let fitted = kept.concat();
    let left_out = all.iter().zip(&kept).filter_map(title).collect();
    Fitted { bytes_left_out: text.len() - fitted.len(), text: fitted, left_out }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn notes() -> String {
        let section = |title: &str| format!("## {title}\n{}\n", "Some words. ".repeat(20));
        format!("Be brief.\n{}", ["Build", "Style", "Database", "Deploy"].map(section).concat())
    }

    #[test]
    fn the_task_picks_the_sections_and_the_rest_are_named() {
        let fitted = fit(&notes(), 560, "fix deploying", "");
        assert!(fitted.text.starts_with("Be brief.\n## Build\n") && fitted.text.contains("## Deploy"));
        assert_eq!(fitted.left_out, ["Style", "Database"]);
        assert_eq!(fit(&notes(), 560, "go on", &fitted.text), fitted, "nothing need be sent again");
    }

    #[test]
    fn a_word_is_told_from_others_that_start_alike() {
        for (titles, task) in [
            (["Topic1", "Topic2", "Topic29"], "about topic29"),
            (["Confirm", "Confide", "Config"], "the config"),
        ] {
            let text = titles.map(|title| format!("## {title}\n{}\n", "Some words. ".repeat(20))).concat();
            assert_eq!(fit(&text, 300, task, "").left_out, titles[..2]);
        }
    }

    #[test]
    fn a_file_with_no_sections_keeps_the_lines_that_matter() {
        let text = format!("{}the port is 8123\n", "filler\n".repeat(500));
        assert!(fit(&text, 1200, "which port?", "").text.ends_with("the port is 8123\n"));
    }

    proptest! {
        #![proptest_config(crate::base::testing::seeded(128))]
        #[test]
        fn it_fits_and_admits_what_it_left(text in "((## |```)?[aé ]{0,300}\n){0,20}", limit in 0..3000usize, task in "[aé ]{0,9}") {
            let fitted = fit(&text, limit, &task, "");
            prop_assert!(fitted.text.len() <= limit);
            prop_assert_eq!(fitted.left_out.is_empty(), fitted.text == text);
        }
    }
}
