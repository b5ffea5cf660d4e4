//! The Mic button, speaking aloud, and hands-free.

use crate::support::*;

#[test]
fn the_mic_can_be_cancelled_ignores_silence_and_takes_the_last_guess() {
    let world = World::new([]);
    let phone = Phone::of(&world);
    world.sh("rm ../bin/termux-dialog");
    let mut ui = world.ui(&[]);
    ui.keys("Please").tap("Mic").see("Listening");
    ui.until("listened", |_| phone.calls("speech-to-text").len() == 1).tap("Stop").lose("Listening");
    assert!(holds_soon(|| phone.calls("speech-to-text").iter().all(|call| !is_alive(&call.pid))));
    phone.set("heard", "\n}\nfix|fix the|fix the date\n");
    ui.tap("Mic")
        .see("Nothing was heard")
        .tap("Mic")
        .see("RECORD_AUDIO")
        .tap("Mic")
        .see("› Please fix the date");
    assert!(world.model.requests().is_empty());
    ui.tap("Send").see("Done.");
    has(world.model.last(), "Please fix the date");
    assert!(phone.said().is_empty());
}

#[test]
fn an_answer_is_read_by_the_sentence_until_stop() {
    let answer = "It works. See https://example.org/x now.\n\n```\nrm -rf x\n```\nBye.";
    let world = World::new([say(answer), say(answer)]);
    let phone = Phone::of(&world);
    world.configure("speech.enabled = true");
    world.thumb(&["run", "go"]).exits(0);
    assert_eq!(phone.said(), ["It works.", "See a link now.", "Bye."]);

    phone.set("talking", "");
    let mut ui = world.ui(&[]);
    ui.say("go").see("Speaking").until("spoke", |_| phone.said().len() == 4).tap("Stop").lose("Speaking");
    phone.unset("talking");
    // Errands go in order, so this one shows that the speech is over.
    ui.say("/copy 0").see("Copied.");
    assert_eq!(phone.said()[3..], ["It works."]);
}

#[test]
fn hands_free_listens_runs_speaks_and_takes_only_a_lone_yes() {
    let world = World::new([bash("touch m"), bash("touch n"), say("Finished.")]);
    let phone = Phone::of(&world);
    phone.set("heard", "make a file\nstatus\nyes but not there\n\nYes.\n\n\n\n");
    let mut ui = world.ui(&[]);
    ui.say("/handsfree").see("Finished.").lose("Listening");
    ui.until("gave up", |_| phone.said().last().is_some_and(|last| last == "Hands-free is off."));
    assert_eq!((world.exists("m"), world.exists("n")), (false, true));
    has(&world.model.results()[0], "yes but not there");
    let said = phone.said().join(" ");
    has(&said, "Run a command touch m Shall I go ahead?");
    has(&said, "Finished.");
}

#[test]
fn hands_free_does_not_listen_after_a_card_that_it_could_not_read_out() {
    let world = World::new([bash("touch m")]);
    let phone = Phone::of(&world);
    phone.set("fault.tts-speak", "lie");
    phone.set("heard", "go\nyes\n");
    world.ui(&[]).say("/handsfree").see("hands-free is off").see("Approve").lose("Listening");
    assert_eq!((world.exists("m"), world.text("../phone/heard").as_str()), (false, "yes\n"));
}

#[test]
fn a_yes_that_was_begun_before_the_card_does_not_approve_it() {
    let (release, released) = std::sync::mpsc::channel();
    let world = World::with_model(Model::on_port(0, move |_| {
        released.recv().map_or(say("Done."), |()| bash("touch m"))
    }));
    let phone = Phone::of(&world);
    let mut ui = world.ui(&[]);
    ui.say("go").say("/mic").see("Listening");
    release.send(()).unwrap();
    ui.see("Approve");
    phone.set("heard", "yes\n");
    ui.see("› yes").lose("Listening").say("").see("does not answer it");
    assert!(!world.exists("m"));
}

#[test]
fn files_come_from_the_phone_and_answers_go_to_it() {
    let world = World::new([say(&"Long. ".repeat(2000))]);
    let phone = Phone::of(&world);
    phone.set("picked", "a shopping list");
    let mut ui = world.ui(&[]);
    ui.say("/attach").tap("Take a photo").see("CAMERA permission");
    ui.say("/attach").tap("Pick a file").see("+ picked").say("go").see_answer("Long.");
    has(world.model.last(), "a shopping list");
    ui.say("/copy").see("Copied.").say("/share").see("Pick where");
    assert_eq!([world.text("../phone/clipboard").len(), phone.calls("share")[0].input.len()], [11_999; 2]);
}
