//! The proot that thumb runs in, if any, and how to start another like it.

use crate::system::process;

/// The options that take the next word as their value.
const WITH_VALUE: [&str; 11] = ["-r", "-b", "-m", "-q", "-w", "-v", "-k", "-i", "-p", "-R", "-S"];

pub(super) struct Proot {
    /// Where it was started, which a relative rootfs depends on.
    pub(super) folder: Option<String>,
    /// Its own settings, as `NAME=value`.
    pub(super) variables: Vec<String>,
    /// The program and its options, without the command that it was given.
    pub(super) words: Vec<String>,
}

/// proot works by tracing, so the kernel knows which process it is, whoever started it and how.
pub(super) fn tracer() -> Option<Proot> {
    let pid = process::status_pid("self", "TracerPid:").filter(|pid| *pid != 0)?;
    let folder = std::path::PathBuf::from(format!("/proc/{pid}"));
    let mut words = options(process::strings_of(&folder, "cmdline"))?;
    let environment = process::strings_of(&folder, "environ");
    if !words[0].contains('/') {
        let installed =
            process::find(&words[0]).unwrap_or_else(|| super::prefix().join("bin").join(&words[0]));
        words[0] = installed.to_string_lossy().into_owned();
    }
    Some(Proot {
        folder: environment.iter().find_map(|pair| pair.strip_prefix("PWD=")).map(str::to_owned),
        variables: environment.into_iter().filter(|pair| pair.starts_with("PROOT_")).collect(),
        words,
    })
}

fn options(command_line: Vec<String>) -> Option<Vec<String>> {
    let is_proot = |word: &String| word.rsplit('/').next().is_some_and(|name| name.starts_with("proot"));
    // Termux may start it through the system's linker.
    let start = command_line.iter().take(2).position(is_proot)?;
    let mut rest = command_line.into_iter();
    let mut words: Vec<String> = rest.by_ref().take(start + 1).collect();
    while let Some(option) = rest.next().filter(|word| word.starts_with('-')) {
        let has_value = WITH_VALUE.contains(&option.as_str());
        words.push(option);
        if has_value {
            words.extend(rest.next());
        }
    }
    Some(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_options_end_where_the_command_begins() {
        let of =
            |line: &str| options(line.split(' ').map(str::to_owned).collect()).map(|words| words.join(" "));
        let distro = "proot --bind=/dev -L --rootfs=/r --link2symlink -w /root -0";
        assert_eq!(of(&format!("{distro} /usr/bin/env -i HOME=/root bash -l")).as_deref(), Some(distro));
        assert_eq!(of("linker64 /usr/bin/proot -r a sh").as_deref(), Some("linker64 /usr/bin/proot -r a"));
        assert_eq!(of("strace -f thumb"), None);
    }
}
