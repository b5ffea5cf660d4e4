//! A day's work without leaving thumb.

mod change;
mod read;
mod taps;
mod watch;

use crate::support::*;

const DATE: &str = "DEFAULT_ZONE = \"UTC\"\n\n\nclass Date:\n    def parse(self, text):\n        parts = text.split()\n        \
                    zone = parts[2]\n        return parts[0], parts[1], zone\n";

/// With `src/date.py` committed and pushed.
fn world_with(turns: impl IntoIterator<Item = Turn>) -> World {
    let world = World::new(turns);
    world.put("src/date.py", DATE);
    world.put("src/main.py", "from date import Date\n\nprint(Date().parse(\"a b c\"))\n");
    world.sh("git add .; git commit -qm 'Parse dates'; $THUMB run push --mode auto");
    world
}

fn phone(world: &World, args: &[&str]) -> Screen {
    Screen::start(world, args, 40, 14)
}

fn commit(message: &str) -> Turn {
    call("git", json!({"action": "commit", "message": message}))
}
