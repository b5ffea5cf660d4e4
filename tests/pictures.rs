//! Makes the README's pictures: the real binary in a pty, each screen saved as SVG.
//!
//! `PICTURES_THEME=light PICTURES_FOLDER=DIR` draws them in the light theme, to look at.

#[allow(dead_code, unused_imports)]
#[path = "e2e/support/mod.rs"]
mod support;

use std::fmt::Write;
use support::*;
use vt100::Color;

const CELL: (u16, u16) = (9, 19);
const SOURCE: &str = "pub fn parse_date(text: &str) -> Date {\n    let (day, zone) = split(text);\n    let zone = zone.unwrap();\n    Date::new(day, zone)\n}\n";

fn colour(colour: Color) -> Option<String> {
    let level = |step: u8| if step == 0 { 0 } else { 55 + 40 * step };
    let (red, green, blue) = match colour {
        Color::Rgb(red, green, blue) => (red, green, blue),
        Color::Idx(grey @ 232..) => [8 + 10 * (grey - 232); 3].into(),
        Color::Idx(cube @ 16..) => [(cube - 16) / 36, (cube - 16) / 6 % 6, (cube - 16) % 6].map(level).into(),
        Color::Idx(_) | Color::Default => return None,
    };
    Some(format!("#{red:02x}{green:02x}{blue:02x}"))
}

fn theme() -> String {
    std::env::var("PICTURES_THEME").unwrap_or("dark".into())
}

fn save(ui: &mut Screen, name: &str) {
    std::thread::sleep(std::time::Duration::from_millis(300));
    println!("{}", ui.text());
    let screen = ui.parser.screen();
    let (rows, columns) = (screen.size().0.get(), screen.size().1.get());
    let (width, height) = (columns * CELL.0 + 16, rows * CELL.1 + 16);
    let (background, foreground) =
        if theme() == "light" { ("#ffffff", "#1c1c1c") } else { ("#121212", "#e4e4e4") };
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{height}' font-family='monospace' font-size='15'>\n"
    );
    writeln!(svg, "<rect width='{width}' height='{height}' rx='8' fill='{background}'/>").unwrap();
    for row in 0..rows {
        let cells: Vec<(u16, &vt100::Cell)> =
            (0..columns).map(|column| (8 + column * CELL.0, screen.cell(row, column).unwrap())).collect();
        let look = |cell: &vt100::Cell| {
            (colour(cell.fgcolor()), colour(cell.bgcolor()), cell.bold(), cell.underline())
        };
        for run in cells.chunk_by(|a, b| look(a.1) == look(b.1)) {
            let ((ink, paper, is_bold, is_underlined), y) = (look(run[0].1), 8 + row * CELL.1);
            if let Some(paper) = paper {
                let width = run.len() as u16 * CELL.0;
                write!(
                    svg,
                    "<rect x='{}' y='{y}' width='{width}' height='{}' fill='{paper}'/>",
                    run[0].0, CELL.1
                )
                .unwrap();
            }
            let (ink, weight) =
                (ink.unwrap_or(foreground.into()), if is_bold { " font-weight='bold'" } else { "" });
            let line = if is_underlined { " text-decoration='underline'" } else { "" };
            // Each word is placed by itself, so the columns hold in any monospace font.
            for word in
                run.split(|(_, cell)| cell.contents().trim().is_empty()).filter(|word| !word.is_empty())
            {
                let text = word
                    .iter()
                    .map(|(_, cell)| cell.contents())
                    .collect::<String>()
                    .replace('&', "&amp;")
                    .replace('<', "&lt;");
                write!(
                    svg,
                    "<text x='{}' y='{}' fill='{ink}'{weight}{line}>{text}</text>",
                    word[0].0,
                    y + 14
                )
                .unwrap();
            }
        }
        svg.push('\n');
    }
    let folder =
        std::env::var("PICTURES_FOLDER").unwrap_or(format!("{}/docs/pictures", env!("CARGO_MANIFEST_DIR")));
    std::fs::write(format!("{folder}/{name}.svg"), svg + "</svg>\n").unwrap();
}

fn main() {
    let message = json!({"action": "commit", "message": "Assume UTC for dates with no zone"});
    let world = World::new([
        call("search", json!({"pattern": "fn parse_date"})),
        read("src/date.rs"),
        edit("src/date.rs", "unwrap()", "unwrap_or(UTC)"),
        say("The zone was required. Checking.").and(bash("./test")),
        say("`parse_date` now assumes **UTC**, at src/date.rs:3."),
        call("git", message).and(git("push")),
    ]);
    world.configure(&format!("theme = \"{}\"", theme()));
    world.put("src/date.rs", SOURCE);
    world.put_script(
        "test",
        "printf 'ok parses a zone\\nok parses a date with no zone\\nok rejects 30 February\\n'; sleep 4; echo '49 passed'",
    );
    world.sh("git add .; git commit -qm 'Parse dates'; $THUMB run push --mode auto");
    let mut ui = Screen::start(&world, &[], 40, 14);
    save(ui.say("fix the crash on dates with no zone").see("Always"), "card");
    save(ui.tap("Approve").see("0:02"), "running");
    save(ui.see("Undo"), "transcript");
    save(ui.tap("src/date.rs:3").see("Ask"), "file");
    save(ui.tap("Back").tap("Diff 1").tap("unwrap_or").see("Edit"), "diff");
    save(ui.say("commit and push it").see("Ship"), "ship");
}
