//! Taking excluded files out of the output of a command that was allowed to print them.
//! It knows only the usual output of grep and git. What keeps `exclude` is the card that `dry_run` raises.

use crate::clients::git::Repo;

const DIFF_LINE_STARTS: &[&str] =
    &["+", "-", " ", "@@", "\\", "index ", "new file", "deleted file", "old mode", "new mode"];

pub(crate) fn excluded_files(output: &str, repo: &Repo) -> String {
    let is_excluded = |path: &str| !path.is_empty() && repo.is_excluded(path.trim_start_matches("./"));
    let mut kept = String::new();
    let mut in_diff = false;
    let mut last_withheld = "";
    for line in output.split_inclusive('\n') {
        let withheld;
        if let Some(paths) = line.strip_prefix("diff --git a/").or(line.strip_prefix("diff --cc ")) {
            withheld = paths.trim_end().split(" b/").find(|path| is_excluded(path)).unwrap_or_default();
            in_diff = !withheld.is_empty();
        } else if in_diff && DIFF_LINE_STARTS.iter().any(|start| line.starts_with(start)) {
            continue;
        } else {
            in_diff = false;
            // grep writes `path:` before a match and `path-` before its context.
            let prefixes = line.match_indices([':', '-']).take(8).map(|(end, _)| &line[..end]);
            withheld = prefixes
                .take_while(|path| path.len() < 300)
                .find(|path| is_excluded(path) && repo.root.join(path).is_file())
                .unwrap_or_default();
        }
        if withheld.is_empty() {
            kept += line;
        } else if withheld != last_withheld {
            kept += &format!("[{withheld}: withheld by the `exclude` setting]\n");
        }
        last_withheld = withheld;
    }
    kept
}
