//! A fault at the nth write, sync, rename or unlink of thumb or its children. `shim.c` is the other half.

use super::{World, shim};
use std::os::unix::fs::FileExt;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    /// `kill -9`, of thumb and of the process that took the step.
    Kill = 1,
    Stop,
    /// That process waits until the fault is lifted.
    Freeze,
    /// From then on, every write to a file fails.
    FullDisk,
}

/// The positions of the shim's fields.
enum Field {
    Kind,
    At,
    OnlyGit,
    Steps,
    HasFired = 5,
    IsInGit,
}

pub(crate) struct Injector(std::fs::File);

impl Injector {
    /// For every thumb that `world` starts from here on.
    pub(crate) fn install(world: &mut World) -> Self {
        let path = world.root.join("fault");
        std::fs::write(&path, [0; 64]).unwrap();
        world.wrapper =
            ["env".into(), format!("LD_PRELOAD={}", shim()), format!("SHIM_FAULT={}", path.display())].into();
        Self(std::fs::File::options().read(true).write(true).open(path).unwrap())
    }

    fn get(&self, field: Field) -> u32 {
        let mut bytes = [0; 4];
        self.0.read_exact_at(&mut bytes, field as u64 * 4).unwrap();
        u32::from_ne_bytes(bytes)
    }

    fn set(&self, field: Field, value: u32) {
        self.0.write_all_at(&value.to_ne_bytes(), field as u64 * 4).unwrap();
    }

    pub(crate) fn arm(&self, kind: Kind, at: u32, counts_only_children: bool) {
        self.set(Field::Steps, 0);
        self.set(Field::HasFired, 0);
        self.set(Field::At, at);
        self.set(Field::OnlyGit, counts_only_children.into());
        self.set(Field::Kind, kind as u32);
    }

    pub(crate) fn lift(&self) {
        self.set(Field::Kind, 0);
    }

    pub(crate) fn steps(&self) -> u32 {
        self.get(Field::Steps)
    }

    pub(crate) fn has_fired(&self) -> bool {
        self.get(Field::HasFired) == 1
    }

    pub(crate) fn was_in_a_child(&self) -> bool {
        self.get(Field::IsInGit) == 1
    }
}
