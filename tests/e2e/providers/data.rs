//! Counting bytes, and saving them.

use super::*;

/// Reads a new file of 2 KB at each of `steps` steps.
fn long_task(steps: usize) -> World {
    let mut done = 0;
    let world = World::with_model(Model::on_port(0, move |request| match () {
        () if request.get("tools").is_none() => say("A summary."),
        () if done == steps => say("Done."),
        () => {
            done += 1;
            say("On to the next file.").and(read(&format!("files/{done}")))
        }
    }));
    (1..=steps).for_each(|number| {
        world.put(&format!("files/{number}"), format!("file {number} has words in it\n").repeat(70))
    });
    world
}

fn bytes_sent(world: &World, args: &[&str]) -> usize {
    let result = world.thumb(&[&["run", "read every file", "--json"], args].concat()).exits(0).json();
    assert_eq!(result["bytes_sent"], world.model.bytes_received());
    world.model.bytes_received()
}

/// The stand-in fails the test on any signature that no longer fits.
#[test]
fn the_saver_keeps_requests_small_with_valid_thinking() {
    for (wire, model) in [
        ("anthropic", "claude-sonnet-5-6"),
        ("anthropic", "claude-haiku-4-5"),
        ("openai", "gpt-5.6"),
        ("responses", "gpt-6.2-sol"),
    ] {
        let world = long_task(110);
        speak(&world, wire, "network.saver = \"on\"");
        bytes_sent(&world, &["--model", model]);
        let requests: Vec<String> = world.model.requests().iter().map(Value::to_string).collect();
        assert!(requests.iter().all(|request| request.len() < 110_000), "{model}");
        assert!(requests.iter().any(|request| request.contains("Left out to save data")));
        assert!(requests.iter().filter(|request| request.contains("hidden reasoning")).count() > 95);
        ["file 110 has", "file 109 has", "read every file"]
            .into_iter()
            .for_each(|wanted| has(world.model.last(), wanted));
    }
}

#[test]
fn on_auto_it_saves_only_off_wifi() {
    for (wifi, saves) in [
        (r#"{"supplicant_state": "COMPLETED"}"#, false),
        (r#"{"API_ERROR": "No current connection"}"#, true),
        ("broken", false),
    ] {
        let world = long_task(40);
        world.put_script(
            "../bin/termux-wifi-connectioninfo",
            &format!("echo asked >> $HOME/asked; echo '{wifi}'"),
        );
        let said = world.thumb(&["run", "read every file"]).exits(0).stderr;
        assert_eq!(world.model.last().contains("Left out to save data"), saves);
        assert_eq!(said.contains("The data saver is off"), wifi == "broken");
        has(said, "MB to the model");
        assert_eq!(world.text("../home/asked"), "asked\n");
    }
}

#[test]
fn an_old_image_goes() {
    let world = long_task(8);
    world.configure("network.saver = \"on\"");
    let mut random = fastrand::Rng::with_seed(1);
    image::RgbImage::from_fn(200, 200, |_, _| [random.u8(..); 3].into())
        .save(world.root.join("shot.png"))
        .unwrap();
    bytes_sent(&world, &["--attach", "../shot.png"]);
    let with_image: Vec<bool> = world.model.requests().iter().map(has_image).collect();
    assert_eq!(with_image, [[true; 4].as_slice(), &[false; 5]].concat());
}

#[test]
fn max_data_is_never_passed() {
    let world = long_task(40);
    has(world.thumb(&["run", "go", "--max-data", "0.1"]).exits(4).stderr, "0.1 MB of data (--max-data)");
    assert!((70_000..=100_000).contains(&world.model.bytes_received()));
    has(world.thumb(&["run", "go", "--max-data=-1"]).exits(2).stderr, "not a number of megabytes");
}

#[test]
fn a_clone_leaves_out_old_blobs_and_can_still_ship() {
    let world = World::with_model(crate::acceptance::changelog_model());
    world.configure("network.saver = \"on\"");
    world.teammate("echo second > a.txt; git commit -qam Second; echo third > a.txt");
    world.remote("config uploadpack.allowFilter true");
    let mut ui = world.ui(&["owner/name", "--mode", "auto"]);
    ui.see("name main").say(crate::acceptance::TASK).see("is pushed");
    has(world.remote("show main:CHANGELOG.md"), "- Second");
    has(world.sh("git -C ../home/repos/owner/name rev-list --objects --missing=print HEAD"), "?");
}
