//! Makes the README's pictures: the real binary in a pty, each screen saved as SVG.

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

fn save(ui: &mut Screen, name: &str) {
    std::thread::sleep(std::time::Duration::from_millis(300));
    println!("{}", ui.text());
    let screen = ui.parser.screen();
    let (rows, columns) = (screen.size().0.get(), screen.size().1.get());
    let (width, height) = (columns * CELL.0 + 16, rows * CELL.1 + 16);
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{height}' font-family='monospace' font-size='15'>\n"
    );
    writeln!(svg, "<rect width='{width}' height='{height}' rx='8' fill='#121212'/>").unwrap();
    for row in 0..rows {
        let cells: Vec<(u16, &vt100::Cell)> =
            (0..columns).map(|column| (8 + column * CELL.0, screen.cell(row, column).unwrap())).collect();
        let look = |cell: &vt100::Cell| (colour(cell.fgcolor()), colour(cell.bgcolor()), cell.bold());
        for run in cells.chunk_by(|a, b| look(a.1) == look(b.1)) {
            let ((ink, paper, is_bold), y) = (look(run[0].1), 8 + row * CELL.1);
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
                (ink.unwrap_or("#e4e4e4".into()), if is_bold { " font-weight='bold'" } else { "" });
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
                write!(svg, "<text x='{}' y='{}' fill='{ink}'{weight}>{text}</text>", word[0].0, y + 14)
                    .unwrap();
            }
        }
        svg.push('\n');
    }
    std::fs::write(format!("{}/docs/pictures/{name}.svg", env!("CARGO_MANIFEST_DIR")), svg + "</svg>\n")
        .unwrap();
}

fn main() {
    let world = World::new([
        call("search", json!({"pattern": "fn parse_date"})),
        read("src/date.rs"),
        edit("src/date.rs", "unwrap()", "unwrap_or(UTC)"),
        say("`parse_date` panicked when the zone was missing. It now assumes **UTC**."),
    ]);
    world.put("src/date.rs", SOURCE);
    world.sh("git add .; git commit -qm 'Parse dates'; $THUMB run push --mode auto");
    let mut ui = Screen::start(&world, &[], 40, 14);
    save(ui.say("fix the crash on dates with no time zone").see("Undo"), "transcript");
    save(ui.tap("Diff 1").see("Keep"), "diff");
    ui.tap("×")
        .say("commit: Assume UTC for dates with no zone")
        .tap("Approve")
        .tap("Push")
        .see("Push 1 commit");
    save(&mut ui, "push");
}
