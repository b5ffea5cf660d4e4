//! Which of Termux's packages has a program, by Termux's own table.

use crate::base::dirs::{absolute_var, var};
use crate::system::process::{Deadline, Launcher};
use std::time::Duration;

const DEADLINE: Duration = Duration::from_secs(3);

/// The command that installs `program`. `None` outside Termux, and in a proot, where `pkg` refuses to run.
pub(crate) async fn install_command(program: &str, launcher: Launcher<'_>) -> Option<String> {
    let lookup = absolute_var("PREFIX")?.join("libexec/termux/command-not-found");
    if !lookup.exists() {
        return None;
    }
    let launcher = Launcher { progress: &drop, ..launcher };
    let mut command = launcher.command(&lookup, "/".as_ref());
    command.arg(program);
    let finished = launcher.run(command, Deadline::Total(DEADLINE), 1 << 14).await.ok()?;
    // pkg hands its flags on, and to pacman -y does not mean yes.
    let yes =
        if var("TERMUX_APP_PACKAGE_MANAGER").as_deref() == Some("pacman") { "--noconfirm" } else { "-y" };
    choose(program, &finished.output.text(), yes)
}

/// For a program that it knows, the table prints a line ` pkg install NAME` for each package that has it. For
/// one from a repository that is not set up, the line goes on with `, after running pkg install NAME-repo`.
fn choose(program: &str, advice: &str, yes: &str) -> Option<String> {
    let is_name = |name: &&str| {
        name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "+-._".contains(c))
    };
    let lines = advice.lines().filter_map(|line| line.strip_prefix(" pkg install "));
    let choices =
        lines.map(|line| line.trim_end().rsplit(", after running pkg install ").collect::<Vec<_>>());
    let valid = choices.filter(|packages| packages.iter().all(is_name));
    // One that needs no other repository, and of those the program's namesake.
    let best = valid.min_by_key(|packages| (packages.len(), packages.last() != Some(&program)))?;
    Some(best.iter().map(|package| format!("pkg install {yes} {package}")).collect::<Vec<_>>().join(" && "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_plainest_package_is_chosen() {
        let other_repo = " pkg install aa, after running pkg install x11-repo\n";
        for (advice, command) in [
            (" pkg install emacs-x\nor\n pkg install vi\n", Some("pkg install -y vi")),
            (&format!("{other_repo}or\n pkg install bb\n"), Some("pkg install -y bb")),
            (other_repo, Some("pkg install -y x11-repo && pkg install -y aa")),
            ("No command vi found, did you mean:\n Command vim in package vim\n", None),
            (" pkg install a; reboot\n pkg install --force\n", None),
        ] {
            assert_eq!(choose("vi", advice, "-y").as_deref(), command, "{advice}");
        }
    }
}
