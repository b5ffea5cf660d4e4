//! A listed program's arguments, told apart as the program itself would.

use super::programs::Program;
use super::shell::Word;

/// What stands for the name of a flag such as `-3`.
const NUMBER: &str = "number";

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Role {
    /// Its letter or long name, without dashes.
    Flag(String),
    /// `--`.
    Separator,
    Operand,
}

/// One operand, or one flag with its value. A cluster such as `-rnA3` makes three.
#[derive(Debug, Clone)]
pub(super) struct Argument {
    pub(super) role: Role,
    /// As shell source.
    pub(super) source: String,
    /// The shell may turn it into several words, of which the later ones are operands.
    pub(super) may_multiply: bool,
}

impl Argument {
    pub(super) fn is_any(&self, flags: &[&str]) -> bool {
        matches!(&self.role, Role::Flag(name) if flags.contains(&name.as_str()))
    }

    fn flag(name: &str, source: String) -> Self {
        Self { role: Role::Flag(name.to_owned()), source, may_multiply: false }
    }
}

/// `None` if a word could be read in two ways. Every flag must already be known to be listed.
pub(super) fn parse(program: &Program, words: &[Word]) -> Option<Vec<Argument>> {
    let mut arguments = Vec::new();
    let mut words = words.iter();
    let mut takes_flags = true;
    while let Some(word) = words.next() {
        let source = word.source();
        let mut needs_value = false;
        if !takes_flags || !word.text.starts_with('-') || word.text == "-" {
            arguments.push(Argument { role: Role::Operand, source, may_multiply: word.is_glob });
        } else if word.text == "--" {
            takes_flags = false;
            arguments.push(Argument { role: Role::Separator, source, may_multiply: false });
        } else if let Some(long) = word.text.strip_prefix("--") {
            needs_value =
                program.long.split_whitespace().any(|listed| listed.strip_suffix('=') == Some(long));
            arguments.push(Argument::flag(long.split('=').next()?, source));
        } else if word.text[1..].bytes().all(|byte| byte.is_ascii_digit()) {
            arguments.push(Argument::flag(NUMBER, source));
        } else {
            needs_value = split_cluster(program, &source, &mut arguments)?;
        }
        if needs_value {
            // git reads its flags in several passes, and an early one may take such a value for its own.
            let value = words.next().filter(|value| !value.text.starts_with('-'))?;
            let flag = arguments.last_mut()?;
            flag.source += &format!(" {}", value.source());
            flag.may_multiply = value.is_glob;
        }
    }
    Some(arguments)
}

/// Returns whether the last flag takes the next word as its value.
fn split_cluster(program: &Program, source: &str, arguments: &mut Vec<Argument>) -> Option<bool> {
    for (at, letter) in source.char_indices().skip(1) {
        // Versions of git disagree on what follows the number in `-3s`.
        if !letter.is_ascii_alphabetic() {
            return None;
        }
        let name = letter.to_string();
        if program.valued.contains(letter) {
            arguments.push(Argument::flag(&name, format!("-{}", &source[at..])));
            // git's `-U` has a value only if it is attached.
            return Some(at + 1 == source.len() && letter != 'U');
        }
        arguments.push(Argument::flag(&name, format!("-{letter}")));
    }
    Some(false)
}
