//! Running the git commands that only read, and remembering their answers.
//!
//! A process is dear under proot, so objects and attributes each come from one git that stays open.

use super::source::Attributes;
use crate::base::error::{Error, Result};
use crate::clients::git::errors::explain;
use crate::clients::git::object::ObjectId;
use crate::clients::git::program;
use crate::system::process::{self, BlockingChild, Launcher};
use crate::types::content::MAX_FILE_BYTES;
use std::cell::{RefCell, RefMut};
use std::collections::HashMap;
use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Read};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

/// `git status` may have to read a large repo, and a partial clone may have to fetch.
const PATIENCE: Duration = Duration::from_secs(120);
const MAX_OUTPUT_BYTES: u64 = 128 << 20;

pub(super) struct Queries {
    pub(super) root: PathBuf,
    pub(super) hidden: Arc<[OsString]>,
    known: RefCell<Known>,
    /// git may write the index, if nobody else is and the user has not forbidden it.
    refreshes_index: bool,
}

/// What holds until one of thumb's children ends, which may have changed it.
#[derive(Default)]
struct Known {
    children_ended: u64,
    answers: HashMap<Vec<String>, Option<Rc<str>>>,
    objects: Option<BufReader<BlockingChild>>,
    attributes: Option<BufReader<BlockingChild>>,
}

pub(super) struct Object {
    pub(super) id: ObjectId,
    pub(super) is_tree: bool,
    /// `None` if it is too large.
    pub(super) bytes: Option<Vec<u8>>,
}

impl Queries {
    pub(super) fn new(root: PathBuf, hidden: Arc<[OsString]>) -> Self {
        Self { root, hidden, known: RefCell::default(), refreshes_index: false }
    }

    pub(super) fn refreshing(&self) -> Self {
        Self { refreshes_index: true, ..Self::new(self.root.clone(), self.hidden.clone()) }
    }

    fn known(&self) -> RefMut<'_, Known> {
        let mut known = self.known.borrow_mut();
        if known.children_ended != process::children_ended() {
            *known = Known { children_ended: process::children_ended(), ..Known::default() };
        }
        known
    }

    pub(super) fn start(&self, args: &[&str], may_fetch: bool) -> Result<BlockingChild> {
        let mut command = program::command(Launcher::new(&self.hidden), &self.root)?;
        if self.refreshes_index {
            // Writing the index would run `post-index-change`.
            command.args(["-c", "core.hooksPath=/dev/null"]);
        } else {
            command.env("GIT_OPTIONAL_LOCKS", "0");
        }
        command.args(["-c", "core.fsmonitor=false"]).args(args);
        command.envs([("GIT_FLUSH", "1"), ("GIT_LFS_SKIP_SMUDGE", "1")]);
        // If `.git` is damaged, git must not answer for a repository further up.
        command.envs(self.root.parent().map(|parent| ("GIT_CEILING_DIRECTORIES", parent)));
        if !may_fetch {
            command.env("GIT_NO_LAZY_FETCH", "1");
        }
        BlockingChild::spawn(command, PATIENCE).map_err(|error| self.failed(&error))
    }

    fn failed(&self, error: &io::Error) -> Error {
        Error::io("get git's answer in", &self.root, error).hint("See whether `git status` works there.")
    }

    /// Its output, up to one byte more than `limit`. `None` for exit code 1, by which git says no.
    pub(super) fn bytes(&self, args: &[&str], limit: u64) -> Result<Option<Vec<u8>>> {
        let mut child = self.start(args, !args.starts_with(&["cat-file", "-e"]))?;
        let mut output = Vec::new();
        (&mut child).take(limit + 1).read_to_end(&mut output).map_err(|error| self.failed(&error))?;
        if output.len() as u64 > limit {
            return Ok(Some(output));
        }
        match child.finish().map_err(|error| self.failed(&error))? {
            (Some(0), _) => Ok(Some(output)),
            (Some(1), _) => Ok(None),
            (_, complaints) => Err(explain(args[0], &complaints).error),
        }
    }

    /// For an answer that a change in the worktree outdates.
    pub(super) fn fresh(&self, args: &[&str]) -> Result<Option<Rc<str>>> {
        let output = self.bytes(args, MAX_OUTPUT_BYTES)?;
        if output.as_ref().is_some_and(|output| output.len() as u64 > MAX_OUTPUT_BYTES) {
            return Err(Error::failed(format!("git {} printed over 128 MB.", args[0]))
                .hint("Add generated folders to .gitignore."));
        }
        Ok(output.map(|output| String::from_utf8_lossy(&output).into()))
    }

    pub(super) fn answer(&self, args: &[&str]) -> Result<Option<Rc<str>>> {
        let key: Vec<String> = args.iter().map(|arg| (*arg).to_owned()).collect();
        if let Some(known) = self.known().answers.get(&key) {
            return Ok(known.clone());
        }
        let answer = self.fresh(args)?;
        self.known().answers.insert(key, answer.clone());
        Ok(answer)
    }

    /// `name` is an id or a revision.
    pub(super) fn object(&self, name: &str) -> Result<Option<Object>> {
        if name.contains(['\n', '\0']) || name.len() > 4000 {
            return Ok(None);
        }
        let open = self.known().objects.take();
        let mut git =
            open.map_or_else(|| self.start(&["cat-file", "--batch"], true).map(BufReader::new), Ok)?;
        let object = read_object(&mut git, name).map_err(|error| self.failed(&error))?;
        // Ending git is quicker than reading past a large object.
        if object.as_ref().is_none_or(|object| object.bytes.is_some()) {
            self.known().objects = Some(git);
        }
        Ok(object)
    }

    pub(super) fn attributes(&self, path: &str) -> Result<Attributes> {
        let args = [&["check-attr", "--stdin", "-z"], &Attributes::NAMES[..]].concat();
        let open = self.known().attributes.take();
        let mut git = open.map_or_else(|| self.start(&args, true).map(BufReader::new), Ok)?;
        let attributes = read_attributes(&mut git, path).map_err(|error| self.failed(&error))?;
        self.known().attributes = Some(git);
        Ok(attributes)
    }
}

/// A git's output, which ends in an error if git did.
pub(super) struct Checked(pub(super) BlockingChild);

impl Read for Checked {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.0.read(buffer)?;
        if length == 0
            && !buffer.is_empty()
            && let (code, complaints) = self.0.finish()?
            && code != Some(0)
        {
            return Err(io::Error::other(format!("git failed: {}", complaints.trim())));
        }
        Ok(length)
    }
}

fn read_field(git: &mut impl BufRead, end: u8) -> io::Result<String> {
    let mut field = Vec::new();
    git.take(1 << 16).read_until(end, &mut field)?;
    if field.pop() != Some(end) {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(String::from_utf8_lossy(&field).into_owned())
}

/// The answer is "ID KIND SIZE", the content and a line end; or "NAME missing".
fn read_object(git: &mut BufReader<BlockingChild>, name: &str) -> io::Result<Option<Object>> {
    git.get_mut().send(format!("{name}\n").as_bytes())?;
    let header = read_field(git, b'\n')?;
    let [id, kind, size] = header.split(' ').collect::<Vec<_>>()[..] else { return Ok(None) };
    let (Ok(id), Ok(size)) = (id.parse(), size.parse::<usize>()) else { return Ok(None) };
    let mut object = Object { id, is_tree: kind == "tree", bytes: None };
    if size as u64 <= MAX_FILE_BYTES {
        let mut bytes = vec![0; size + 1];
        git.read_exact(&mut bytes)?;
        bytes.pop();
        object.bytes = Some(bytes);
    }
    Ok(Some(object))
}

/// The answer is the path, the name and the value, for each attribute.
fn read_attributes(git: &mut BufReader<BlockingChild>, path: &str) -> io::Result<Attributes> {
    git.get_mut().send(format!("{path}\0").as_bytes())?;
    let mut values: [String; 5] = Default::default();
    for value in &mut values {
        read_field(git, 0)?;
        read_field(git, 0)?;
        *value = read_field(git, 0)?;
    }
    Ok(Attributes::new(values))
}
