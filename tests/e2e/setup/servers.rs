//! Rules and hooks know a server's tool as `mcp__SERVER__TOOL`.

use super::{hook, trusted};
use crate::support::*;

fn with_server(turns: impl IntoIterator<Item = Turn>, settings: &Value) -> World {
    let world = trusted(turns, settings);
    world.put("../server.py", include_str!("../mcp/server.py"));
    world.thumb(&["mcp", "add", "plain", "--", "python3", "../server.py", "plain"]).exits(0);
    world
}

fn mcp(tool: &str) -> Turn {
    call("mcp", json!({"server": "plain", "tool": tool, "arguments": {"path": "a.txt"}}))
}

#[test]
fn a_deny_rule_refuses_a_tool_however_it_is_called_and_keeps_a_whole_server_from_starting() {
    let calls = [mcp("write"), call("mcp", json!({"name": " write"})), call("mcp__plain__write", json!({}))];
    let listing = [call("mcp", json!({"server": "plain"}))];
    for (rule, more) in
        [("mcp__plain__write", &[][..]), ("mcp__plain", &listing), ("mcp__plain__*", &listing)]
    {
        let world = with_server([&calls[..], more].concat(), &json!({"permissions": {"deny": [rule]}}));
        let results = world.auto();
        assert_eq!(results.len(), calls.len() + more.len());
        results.iter().for_each(|result| has(result, "Refused: a deny rule"));
        assert!(!world.exists("../plain.log"));
    }
}

#[test]
fn an_allow_rule_covers_its_tool_or_server_and_an_ask_rule_beats_it() {
    for (rules, mode, code) in [
        (json!({"allow": ["mcp__plain__echo"]}), "review", 0),
        (json!({"allow": ["mcp__plain"]}), "review", 0),
        (json!({"allow": ["mcp__plain__*"]}), "review", 0),
        (json!({"allow": ["mcp__plain__ech", "mcp__pla", "mcp__plain__write"]}), "review", 3),
        (json!({"allow": ["mcp__plain"], "ask": ["mcp__plain__echo"]}), "auto", 3),
    ] {
        let world = with_server([mcp("echo")], &json!({"permissions": rules}));
        assert_eq!(world.thumb(&["run", "go", "--mode", mode]).code, Some(code), "{rules}");
    }
}

#[test]
fn a_hook_can_change_a_calls_arguments_and_sees_its_result() {
    // Any other new file that the hook names would end the trust.
    let change = json!({"hookSpecificOutput": {"updatedInput": {"path": "b.log"}}});
    let mut hooks = hook("PreToolUse", "mcp__plain__wr.*", &format!("echo '{change}'"));
    hooks["PostToolUse"] = json!([{"matcher": "mcp__plain__write", "command": "cat >> ../seen"}]);
    let echo = call("mcp", json!({"server": "plain", "tool": "echo", "arguments": {"word": "same"}}));
    let world = with_server([echo, mcp("write")], &json!({"hooks": hooks}));
    has(&world.auto()[0], r#"{"word": "same"}"#);
    assert_eq!([world.text("a.txt"), world.text("b.log")], ["first a.txt\n", "written\n"]);
    let seen: Value = serde_json::from_str(&world.text("../seen")).unwrap();
    assert_eq!(seen["tool_input"], json!({"path": "b.log"}));
}
