//! The man page: one page for every command, made from the definition that parses them.

use clap::Command;
use clap_mangen::Man;
use std::io::{Result, Write};

const FILES: &str = r".SH FILES
.TP
.I $XDG_CONFIG_HOME/thumb/
Settings, themes and keymaps. By default under ~/.config.
.TP
.I $XDG_DATA_HOME/thumb/
Sessions and stored keys. By default under ~/.local/share.
";

pub(super) fn write(command: Command, out: &mut impl Write) -> Result<()> {
    let mut command = command.disable_help_subcommand(true);
    command.build();
    let man = Man::new(command.clone());
    writeln!(out, r#".TH THUMB 1 "" "thumb {}""#, env!("CARGO_PKG_VERSION"))?;
    man.render_name_section(out)?;
    let usage = command.render_usage().to_string();
    writeln!(out, ".SH SYNOPSIS\n.nf")?;
    usage.trim_start_matches("Usage:").lines().try_for_each(|line| writeln!(out, "{}", line.trim()))?;
    writeln!(out, ".fi")?;
    man.render_options_section(out)?;
    writeln!(out, ".SH COMMANDS")?;
    write_subcommands(&command, out)?;
    out.write_all(FILES.as_bytes())
}

fn write_subcommands(parent: &Command, out: &mut impl Write) -> Result<()> {
    for command in parent.get_subcommands().filter(|command| !command.is_hide_set()) {
        writeln!(out, ".SS {}", command.get_bin_name().unwrap_or_default())?;
        let man = Man::new(command.clone());
        let mut sections = Vec::new();
        let usage = command.clone().render_usage().to_string().replace('-', r"\-");
        writeln!(out, ".B {}\n.PP", usage.trim_start_matches("Usage:").trim().replace('\n', " "))?;
        man.render_description_section(&mut sections)?;
        man.render_options_section(&mut sections)?;
        // Their own headings would end the list of commands.
        for line in String::from_utf8_lossy(&sections).lines().filter(|line| !line.starts_with(".SH")) {
            writeln!(out, "{line}")?;
        }
        write_subcommands(command, out)?;
    }
    Ok(())
}
