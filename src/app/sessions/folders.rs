//! The folders that the open sessions work in.

use crate::base::error::Result;
use crate::state::store::Store;
use crate::state::workspace::Workspace;
use std::path::Path;
use std::rc::Rc;

/// Never empty.
pub(super) struct Folders(Vec<Rc<Workspace>>);

impl Folders {
    pub(super) fn new(first: Workspace) -> Self {
        Self(vec![Rc::new(first)])
    }

    /// For what belongs to no one folder.
    pub(super) fn first(&self) -> Rc<Workspace> {
        self.0[0].clone()
    }

    pub(super) fn all(&self) -> &[Rc<Workspace>] {
        &self.0
    }

    pub(super) fn open(&mut self, folder: &Path) -> Result<Rc<Workspace>> {
        let install = &self.0[0].install;
        let repo = install.repo(folder)?;
        if let Some(known) = self.0.iter().find(|known| known.repo.root == repo.root) {
            return Ok(known.clone());
        }
        let (store, _) = Store::open(&install.dirs)?;
        let workspace = Rc::new(Workspace { install: install.clone(), repo, store });
        self.0.push(workspace.clone());
        Ok(workspace)
    }
}
