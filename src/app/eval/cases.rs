//! Reading a folder of cases.

use crate::base::error::{Error, Result};
use crate::base::{files, text};
use std::io::Read;
use std::path::{Path, PathBuf};

const PROMPT: &str = "prompt.md";
const MAX_PROMPT_BYTES: u64 = 4 << 20;
/// The most of a `#!` line that Linux reads.
const SHEBANG_BYTES: u64 = 256;
const LAYOUT: &str = "A case is a subfolder with prompt.md, an executable `check` and, optionally, files/.";

pub(super) struct Case {
    pub(super) id: String,
    /// Absolute, with no symlinks.
    pub(super) folder: PathBuf,
    pub(super) prompt: String,
    pub(super) check: PathBuf,
    /// Without them, it starts from the repo's HEAD.
    pub(super) files: Option<PathBuf>,
}

/// The subfolders, by name. A folder that is itself a case is the only one.
pub(super) fn load(folder: &Path) -> Result<Vec<Case>> {
    let unreadable = |error| Error::io("read", folder, &error).hint(LAYOUT);
    let root = folder.canonicalize().map_err(unreadable)?;
    if root.join(PROMPT).exists() && root.join("check").is_file() {
        return Ok(vec![read(&root)?]);
    }
    let mut folders = Vec::new();
    for entry in folder.read_dir().map_err(unreadable)? {
        let entry = entry.map_err(unreadable)?;
        if entry.path().is_dir() && !entry.file_name().as_encoded_bytes().starts_with(b".") {
            folders.push(entry.path());
        }
    }
    if folders.is_empty() {
        return Err(Error::usage(format!("There are no cases in {}.", folder.display())).hint(LAYOUT));
    }
    folders.sort();
    folders.iter().map(|folder| read(folder)).collect()
}

fn read(given: &Path) -> Result<Case> {
    let id = given.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let lacks = |name: &str| Error::usage(format!("The case {id} has no {name}.")).hint(LAYOUT);
    let path = given.join(PROMPT);
    let bytes = files::read_optional(&path, MAX_PROMPT_BYTES)?.ok_or_else(|| lacks(PROMPT))?;
    let prompt = text::decode(&bytes).exact(path.display())?.replace("\r\n", "\n");
    if prompt.trim().is_empty() {
        return Err(Error::usage(format!("{} is empty.", path.display())).hint("Say in it what to do."));
    }
    if !given.join("check").exists() {
        return Err(lacks("check"));
    }
    require_runnable(&given.join("check"))?;
    let folder = given.canonicalize().map_err(|error| Error::io("read", given, &error))?;
    let files = Some(folder.join("files")).filter(|files| files.symlink_metadata().is_ok());
    if files.as_ref().is_some_and(|files| !files.is_dir()) {
        return Err(Error::usage(format!("In the case {id}, `files` is not a folder.")).hint(LAYOUT));
    }
    Ok(Case { id, check: folder.join("check"), folder, prompt, files })
}

/// The system's own errors for these name no cause, and would come only after the model was paid.
fn require_runnable(check: &Path) -> Result<()> {
    let refuse = |why: &str| Error::usage(format!("{} {why}.", check.display()));
    let mut start = Vec::new();
    let read = files::open_regular(check)?.take(SHEBANG_BYTES).read_to_end(&mut start);
    read.map_err(|error| Error::io("read", check, &error))?;
    let first_line = start.split(|byte| *byte == b'\n').next().unwrap_or_default();
    let resave = "Save it as plain UTF-8 with Unix (LF) line endings.";
    if encoding_rs::Encoding::for_bom(&start).is_some() {
        Err(refuse("starts with a byte order mark, so it cannot run").hint(resave))
    } else if first_line.starts_with(b"#!") && first_line.contains(&b'\r') {
        Err(refuse("has Windows (CRLF) line endings, so it cannot run").hint(resave))
    } else if rustix::fs::access(check, rustix::fs::Access::EXEC_OK).is_err() {
        Err(refuse("is not executable")
            .hint("Run `chmod +x` on it. Android's shared storage cannot run files."))
    } else {
        Ok(())
    }
}
