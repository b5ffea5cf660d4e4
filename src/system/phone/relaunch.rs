//! Commands that Android runs later: a button's, a job's, a shared link's.
//!
//! They start outside any proot, under `sh`, with no terminal and none of the user's variables. So each
//! holds the way back in, and never a word from a model, a repo or a reply box.

use super::proot;
use crate::base::dirs::{absolute_var, var};
use crate::base::error::{Error, Result};
use crate::base::{files, secrets};
use crate::system::process;
use std::path::{Path, PathBuf};

/// What thumb and the commands that it runs need to find their way. None of these holds a key.
const CARRIED: &[&str] = &[
    "HOME",
    "PATH",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "PREFIX",
    "TMPDIR",
    "LD_PRELOAD",
    "TERMUX_VERSION",
    "LANG",
    "TZ",
    "SSL_CERT_FILE",
    "SSH_AUTH_SOCK",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_NOSYSTEM",
    "HTTPS_PROXY",
    "https_proxy",
    "THUMB_GITHUB_URL",
    "THUMB_GITHUB_API",
    "THUMB_CHATGPT_URL",
    "ANTHROPIC_WORKSPACE_ID",
];

pub(crate) fn quote(word: &str) -> String {
    let is_plain =
        !word.is_empty() && word.bytes().all(|b| b.is_ascii_alphanumeric() || b"/._-:=,+".contains(&b));
    // Termux:API would take `$REPLY` for a reply box, whatever the quotes around it.
    if is_plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''").replace('$', "$''")) }
}

fn assignment(name: &str, value: &str) -> String {
    format!("{name}={}", quote(value))
}

pub(crate) fn own_program() -> Result<PathBuf> {
    let running = std::env::current_exe().ok().filter(|path| !super::is_linker(path) && path.is_file());
    let found =
        running.or_else(|| absolute_var("TERMUX_EXEC__PROC_SELF_EXE")).or_else(|| process::find("thumb"));
    found.ok_or_else(|| {
        Error::failed("thumb cannot find its own program.").hint("If you have upgraded it, start it again.")
    })
}

/// A shell command that runs `thumb` with these words, as this process was run.
pub(crate) fn command(words: &[&str]) -> Result<String> {
    with_variables(Vec::new(), words)
}

/// Like `command`, for a run's commands: also with each variable that only names a folder, such as
/// `CARGO_HOME` or `VIRTUAL_ENV`.
pub(crate) fn working_command(words: &[&str]) -> Result<String> {
    let is_wanted = |name: &String| {
        name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
            && !name.starts_with(|c: char| c.is_ascii_digit())
            && !name.ends_with("PWD")
            && !CARRIED.contains(&name.as_str())
            && absolute_var(name).is_some_and(|path| path.is_dir())
    };
    let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    with_variables(names.filter(is_wanted).collect(), words)
}

fn with_variables(more: Vec<String>, words: &[&str]) -> Result<String> {
    let holds_no_key = |value: &String| !secrets::scan::holds_secret(value) && !process::has_password(value);
    let names = CARRIED.iter().copied().chain(more.iter().map(String::as_str));
    let variables = names.filter_map(|name| Some(assignment(name, &var(name).filter(holds_no_key)?)));
    let mut parts = Vec::new();
    if let Some(proot) = proot::tracer() {
        parts.extend(proot.folder()?.map(|folder| format!("cd {};", quote(folder))));
        // Termux's preloaded library breaks proot.
        parts.push("LD_PRELOAD=".to_owned());
        parts.extend(proot.settings().map(|(name, value)| assignment(&quote(name), value)));
        parts.extend(proot.words.iter().map(|word| quote(word)));
        parts.push(quote(&process::find("env").unwrap_or("/usr/bin/env".into()).to_string_lossy()));
    }
    parts.extend(variables);
    // Android's shell has no termux-exec to add the linker.
    if std::env::current_exe().is_ok_and(|program| super::is_linker(&program)) {
        parts.push(super::LINKER.to_owned());
    }
    parts.push(quote(&own_program()?.to_string_lossy()));
    parts.extend(words.iter().map(|word| quote(word)));
    Ok(parts.join(" "))
}

/// Writes an executable script for Android to run. `mark` is a comment that says whose it is.
pub(crate) fn write_script(path: &Path, mark: &str, command: &str) -> Result<()> {
    let shell =
        Some(super::prefix().join("bin/sh")).filter(|shell| shell.exists()).unwrap_or("/bin/sh".into());
    files::write_atomic(path, format!("#!{}\n# {mark}\n{command}\n", shell.display()).as_bytes(), Some(0o700))
}

/// Brings Termux to the front.
pub(crate) fn open_terminal() -> String {
    let am = quote(&super::prefix().join("bin/am").to_string_lossy());
    format!("{am} start -n com.termux/.app.TermuxActivity")
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::base::testing::seeded(40))]
        #[test]
        fn a_real_shell_reads_a_quoted_word_back_whole(word in "(\\$REPLY|\\$\\(x\\)|['\"`\\\\ \n*~#;a=é]){0,8}") {
            let quoted = quote(&word);
            let printed = std::process::Command::new("sh").args(["-c", &format!("printf %s {quoted}")]).output().unwrap();
            prop_assert_eq!(String::from_utf8(printed.stdout).unwrap(), word);
            prop_assert!(!quoted.contains("$REPLY"));
        }
    }
}
