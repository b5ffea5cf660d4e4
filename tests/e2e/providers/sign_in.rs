//! Signing in through the browser, and tokens that rotate.

use super::*;
use crate::support::oauth::{OAuth, visit};
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStderr, Stdio};

/// With no key of any kind, and every address on loopback.
pub(super) fn newcomer(turns: impl IntoIterator<Item = Turn>) -> (World, OAuth) {
    let mut world = World::new(turns);
    let oauth = OAuth::start(&world.model);
    world.env.retain(|name, _| !name.ends_with("_API_KEY"));
    world.set("THUMB_CHATGPT_URL", &oauth.url);
    let (model, router) = (&world.model.url, &oauth.url);
    world.configure(&format!(
        "[providers.chatgpt]\nbase_url = \"{model}\"\n[providers.openrouter]\nbase_url = \"{router}/api/v1\""
    ));
    (world, oauth)
}

struct Login {
    child: Child,
    said: BufReader<ChildStderr>,
    page: String,
}

impl Login {
    fn start(world: &World, args: &str) -> Self {
        let mut command = std::process::Command::new(&world.binary);
        command.arg("login").args(args.split(' ')).env_clear().envs(&world.env);
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let mut said = BufReader::new(child.stderr.take().unwrap());
        let page = said.by_ref().lines().map(Result::unwrap).find(|line| line.starts_with("http")).unwrap();
        Self { child, said, page }
    }

    fn paste(&mut self, text: &str) {
        writeln!(self.child.stdin.as_mut().unwrap(), "{text}").unwrap();
    }

    #[track_caller]
    fn exits(mut self, code: i32) -> String {
        let mut said = String::new();
        self.said.read_to_string(&mut said).unwrap();
        assert_eq!(self.child.wait().unwrap().code(), Some(code), "{said}");
        said
    }
}

/// `expires_in` is for the first token.
pub(super) fn signed_in(turns: impl IntoIterator<Item = Turn>, expires_in: u64) -> (World, OAuth) {
    let (world, oauth) = newcomer(turns);
    oauth.state().expires_in = expires_in;
    let mut login = Login::start(&world, "chatgpt");
    drop(login.child.stdin.take());
    has(visit(&oauth.approve(&login.page)), "Go back to thumb");
    has(login.exits(0), "thumb now uses chatgpt");
    oauth.state().expires_in = 3600;
    (world, oauth)
}

#[test]
fn a_plan_runs_with_its_token_and_never_shows_it() {
    let (world, oauth) = signed_in([read("copy")], 3600);
    world.sh("cp ../home/.local/share/thumb/credentials.json copy");
    world.thumb(&["run", "go", "--mode", "auto", "--max-cost", "1"]).exits(0);
    has(world.model.last(), "secret hidden");
    lacks(world.model.last(), "-token-1");
    assert_eq!(oauth.state().generation, 1);
    let host =
        |page: &str| page.split('&').find(|pair| pair.starts_with("ext_agent_host_id")).unwrap().to_owned();
    let mut again = Login::start(&world, "chatgpt");
    has(&again.page, "client_id=oaiapp_");
    world.thumb(&["logout", "chatgpt"]).exits(0);
    has(world.thumb(&["run", "go"]).exits(2).stderr, "thumb login chatgpt");
    let mut afresh = Login::start(&world, "chatgpt");
    has(&afresh.page, "client_id=dynamic_agent_client");
    assert_eq!(host(&again.page), host(&afresh.page));
    for child in [&mut again.child, &mut afresh.child] {
        child.kill().and_then(|()| child.wait()).unwrap();
    }
}

#[test]
fn only_the_browsers_own_answer_counts_and_it_can_be_pasted() {
    for args in ["chatgpt", "openrouter --browser"] {
        let (world, oauth) = newcomer([]);
        let mut login = Login::start(&world, args);
        let back = oauth.approve(&login.page);
        let _unused = std::net::TcpStream::connect(("127.0.0.1", back.port().unwrap())).unwrap();
        has(visit(&back.join("/auth/callback?code=other&state=guess").unwrap()), "404");
        login.paste("http://127.0.0.1/auth/callback?code=old&state=old");
        login.paste(&format!(" \"{}\" ", back.as_str().trim_start_matches("http://")));
        has(login.exits(0), "not the address of this sign-in");
        has(
            world.text("../home/.local/share/thumb/credentials.json"),
            if args == "chatgpt" { "refresh-token-1" } else { KEY },
        );
    }
    has(
        World::new([]).thumb(&["login", "anthropic", "--browser"]).exits(2).stderr,
        "has no sign-in that thumb may use",
    );
}

#[test]
fn a_sign_in_that_is_refused_or_falls_short_stores_nothing() {
    let (world, oauth) = newcomer([]);
    for (tampered, wanted) in [
        (json!({"scope": "openid"}), "did not let thumb use your plan"),
        (json!({"id_token": "e30.e30.x"}), "not for this sign-in"),
    ] {
        let login = Login::start(&world, "chatgpt");
        oauth.state().tampered = tampered;
        visit(&oauth.approve(&login.page));
        has(login.exits(1), wanted);
    }
    let login = Login::start(&world, "chatgpt");
    visit(&oauth.approve(&login.page).as_str().replace("code=", "error=access_denied&x=").parse().unwrap());
    has(login.exits(1), "refused: access_denied");
    assert!(!world.exists("../home/.local/share/thumb/credentials.json"));
}

#[test]
fn many_thumbs_renew_an_old_token_once() {
    let (world, oauth) = signed_in([], 1);
    oauth.state().holds_before = true;
    let runs: Vec<Child> = (0..4).map(|_| world.spawn(&["run", "hi"])).collect();
    assert!(holds_soon(|| world.thumb(&["sessions", "--json"]).json().as_array().unwrap().len() == 4
        && oauth.state().renewals_begun > 0));
    oauth.state().holds_before = false;
    runs.into_iter().for_each(|run| drop(Ran::from(run.wait_with_output().unwrap()).exits(0)));
    let state = oauth.state();
    assert_eq!((state.generation, state.renewals_begun, state.is_revoked), (2, 1, false));
}

#[test]
fn the_sign_in_survives_a_kill_at_any_point_of_a_renewal() {
    let (world, oauth) = signed_in([], 1);
    oauth.state().expires_in = 1;
    let mut random = fastrand::Rng::with_seed(15);
    for round in 0..24 {
        let (begun, generation) = {
            let mut state = oauth.state();
            (state.holds_before, state.holds_after) = (round % 3 == 0, round % 3 == 1);
            (state.renewals_begun, state.generation)
        };
        let mut run = world.spawn(&["run", "hi"]);
        match round % 3 {
            0 => assert!(holds_soon(|| oauth.state().renewals_begun > begun)),
            1 => assert!(holds_soon(|| oauth.state().generation > generation)),
            _ => std::thread::sleep(std::time::Duration::from_millis(random.u64(..150))),
        }
        signal(run.id(), if round % 2 == 0 { libc::SIGKILL } else { libc::SIGINT });
        run.wait().unwrap();
        let mut state = oauth.state();
        (state.holds_before, state.holds_after) = (false, false);
        drop(state);
        world.thumb(&["run", "hi"]).exits(0);
        assert!(!oauth.state().is_revoked, "round {round}");
    }
}

#[test]
fn a_rejected_token_is_renewed_and_an_ended_sign_in_says_so() {
    let (world, oauth) =
        signed_in([refusal(401, "token expired"), say("Renewed."), refusal(401, "token revoked")], 3600);
    assert_eq!(world.thumb(&["run", "hi"]).exits(0).stdout, "Renewed.\n");
    assert_eq!(oauth.state().generation, 2);
    oauth.state().is_revoked = true;
    let said = world.thumb(&["run", "hi"]).exits(1).stderr;
    ["sign-in has ended", "thumb login chatgpt"].into_iter().for_each(|wanted| has(&said, wanted));
}

#[test]
fn a_sealed_sign_in_stays_sealed_through_a_renewal() {
    let (world, oauth) = signed_in([], 1);
    let _phone = Phone::of(&world);
    world.thumb(&["doctor"]);
    world.thumb(&["run", "hi"]).exits(0);
    assert_eq!(oauth.state().generation, 2);
    lacks(world.text("../home/.local/share/thumb/credentials.json"), "-token-");
}
