//! Telling builds how many jobs the phone can take. With one for each core, Android kills them for memory.

use crate::base::dirs::{absolute_var, var};
use std::path::Path;

const KILOBYTES_PER_JOB: usize = 1 << 20;
/// A job is up to three processes, and Android allows 32 in all.
const MOST_JOBS: usize = 4;
/// `MAKEFLAGS` is left out: make runs one job unless told otherwise, and some makefiles break with more.
const VARIABLES: [&str; 4] = ["CARGO_BUILD_JOBS", "CMAKE_BUILD_PARALLEL_LEVEL", "GOMAXPROCS", "MAX_JOBS"];

/// Those that the user has not set, for a command in `folder`. None off a phone.
pub(crate) fn variables(folder: &Path) -> Vec<(&'static str, String)> {
    if !super::is_phone() {
        return Vec::new();
    }
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let jobs = count(&std::fs::read_to_string("/proc/meminfo").unwrap_or_default(), cores);
    let is_set = |name: &str| var(name).is_some() || (name == "CARGO_BUILD_JOBS" && cargo_has_jobs(folder));
    VARIABLES.into_iter().filter(|name| !is_set(name)).map(|name| (name, jobs.to_string())).collect()
}

fn count(meminfo: &str, cores: usize) -> usize {
    let available = meminfo.lines().find_map(|line| line.strip_prefix("MemAvailable:"));
    let kilobytes = available.and_then(|rest| rest.split_whitespace().next()?.parse::<usize>().ok());
    (kilobytes.unwrap_or_default() / KILOBYTES_PER_JOB).min(cores).clamp(1, MOST_JOBS)
}

/// The variable would override cargo's own settings.
fn cargo_has_jobs(folder: &Path) -> bool {
    let home = absolute_var("CARGO_HOME").or_else(|| Some(absolute_var("HOME")?.join(".cargo")));
    let mut files = home.into_iter().chain([folder.join(".cargo")]).map(|folder| folder.join("config.toml"));
    files.any(|file| {
        let text = crate::base::files::read_optional(&file, 1 << 20).ok().flatten().unwrap_or_default();
        let settings = String::from_utf8_lossy(&text).parse::<toml_edit::DocumentMut>();
        settings.is_ok_and(|settings| settings.get("build").is_some_and(|build| build.get("jobs").is_some()))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_and_cores_both_limit_the_jobs() {
        let free =
            |megabytes: usize| format!("MemTotal: 8000000 kB\nMemAvailable:   {} kB\n", megabytes << 10);
        let counts = [(300, 8), (2500, 8), (12_000, 8), (12_000, 2)]
            .map(|(megabytes, cores)| count(&free(megabytes), cores));
        assert_eq!(counts, [1, 2, 4, 2]);
        assert_eq!(count("", 8), 1);
    }
}
