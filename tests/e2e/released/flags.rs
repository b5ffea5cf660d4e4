//! The released command line: each command, flag and value is still there.

use super::{fixture, save_fixture};
use crate::support::*;
use regex::Regex;

/// A line for each thing that the help of `command` and of its subcommands lists, such as
/// `thumb run --mode=VALUE` or `thumb run --mode=auto`.
fn listed(world: &World, command: &str) -> Vec<String> {
    let mut args: Vec<&str> = command.split(' ').skip(1).collect();
    args.push("-h");
    let help = world.thumb(&args).exits(0).stdout;
    // An entry's text may go on in the lines below it, which are indented further.
    let help = Regex::new(r"\n {8,}").unwrap().replace_all(&help, "  ");
    let values = Regex::new(r"\[possible\s+values:\s+([^\]]+)\]").unwrap();
    let mut lines = vec![command.to_owned()];
    let mut has_heading = false;
    for line in help.lines() {
        has_heading |= line.ends_with(':');
        if !has_heading || !line.starts_with("  ") {
            continue;
        }
        let entry = line.trim_start().split("  ").next().unwrap();
        let mut prefix = format!("{command} ");
        if entry.starts_with('-') {
            for flag in entry.split([',', ' ']).filter(|word| word.starts_with('-')) {
                let value = if entry.contains('<') { "=VALUE" } else { "" };
                lines.push(format!("{command} {flag}{value}"));
                prefix = format!("{command} {flag}=");
            }
        } else if entry.starts_with(['<', '[']) {
            lines.push(format!("{command} ARGUMENT"));
        } else if entry == "help" {
            lines.push(format!("{command} help"));
        } else {
            lines.extend(listed(world, &format!("{command} {entry}")));
        }
        if let Some(found) = values.captures(line) {
            lines.extend(found[1].split(',').map(|value| format!("{prefix}{}", value.trim())));
        }
    }
    lines
}

#[test]
fn help_lists_every_released_command_flag_and_value() {
    let listed = listed(&World::new([]), "thumb");
    let pinned = fixture("help.txt");
    let lost: Vec<&str> = pinned.lines().filter(|line| !listed.iter().any(|own| own == line)).collect();
    assert!(lost.is_empty(), "no longer in --help: {lost:#?}");
}

/// Scripts may use an alias, and notifications that are already on a phone run `press`.
#[test]
fn aliases_and_hidden_commands_are_still_accepted() {
    let world = World::new([]);
    for line in fixture("hidden.txt").lines() {
        let (typed, meant) = line.split_once(" -> ").unwrap();
        // An unknown word would be taken for a repo, and get the help of `thumb` itself.
        has(world.sh(&format!("$THUMB {typed} -h")), &format!(" {meant} ["));
    }
}

#[test]
#[ignore = "rewrites fixtures"]
fn record() {
    save_fixture("help.txt", &(listed(&World::new([]), "thumb").join("\n") + "\n"));
}
