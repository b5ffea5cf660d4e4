//! `mcp`: the user's own MCP servers, and using one from a shell.

use super::args::Format;
use super::{login, refuse_inside_a_run};
use crate::base::clock::Span;
use crate::base::dirs::Dirs;
use crate::base::error::{Error, Result};
use crate::base::secrets::scan;
use crate::base::{files, http, runtime, text};
use crate::clients::mcp::command::anchored;
use crate::clients::mcp::content::Content;
use crate::clients::mcp::{Answer, Caller, Lease, Question, Server, Source, State, requests};
use crate::frontend::output;
use crate::state::mcp_servers::Servers;
use crate::state::workspace::Workspace;
use crate::system::config::Config;
use crate::system::config::mcp::ServerConfig;
use crate::system::phone;
use crate::types::settings::ModelChoice;
use clap::{Args, Subcommand};
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;
use std::io::{BufRead, Read};
use std::path::Path;
use tokio_util::sync::CancellationToken;

#[derive(Subcommand)]
pub(super) enum McpCommand {
    /// Add a server: `add NAME -- COMMAND…` or `add NAME --url URL`
    Add(Box<AddArgs>),
    /// List the servers, without starting them
    List(Format),
    /// List a server's tools, resources and prompts
    Show {
        name: String,
        #[command(flatten)]
        format: Format,
    },
    /// Remove a server, and its sign-in
    Remove { name: String },
    /// Sign in to a server through the browser
    Login { name: String },
    /// Remove a server's sign-in
    Logout { name: String },
    /// Call a tool, and print its result
    Call {
        name: String,
        tool: String,
        /// The arguments, as a JSON object
        #[arg(value_name = "JSON", default_value = "{}")]
        arguments: String,
        #[command(flatten)]
        format: Format,
    },
    /// Print a resource
    Read { name: String, uri: String },
    /// Print a prompt
    Prompt {
        name: String,
        prompt: String,
        /// In order, or as NAME=VALUE
        arguments: Vec<String>,
    },
}

#[derive(Args)]
pub(super) struct AddArgs {
    name: String,
    /// Its Streamable HTTP address
    #[arg(long, required_unless_present = "command", conflicts_with = "command")]
    url: Option<String>,
    /// A header for each request. '${VAR}' in it is filled in at each start
    #[arg(long, short = 'H', value_name = "NAME: VALUE")]
    header: Vec<String>,
    /// A variable for the command. '${VAR}' in it is filled in at each start
    #[arg(long, short, value_name = "NAME=VALUE")]
    env: Vec<String>,
    /// How long it may take to start or to answer: 90s, 5m
    #[arg(long, value_name = "DURATION")]
    timeout: Option<Span>,
    /// For a sign-in that takes no new clients: the one that you registered
    #[arg(long, value_name = "ID")]
    client_id: Option<String>,
    /// That client's secret, or '${VAR}'
    #[arg(long, value_name = "SECRET")]
    client_secret: Option<String>,
    /// The port in that client's redirect address, http://127.0.0.1:PORT/callback
    #[arg(long, value_name = "PORT")]
    callback_port: Option<u16>,
    /// Its program and arguments
    #[arg(last = true)]
    command: Vec<String>,
}

pub(super) fn run(command: McpCommand, folder: &Path) -> Result<u8> {
    // A server runs with no card, and a call from here would have none.
    if !matches!(command, McpCommand::List(_)) {
        refuse_inside_a_run("mcp")?;
    }
    let workspace = super::open_repo(folder, &ModelChoice::default())?;
    match command {
        McpCommand::Add(args) => add(*args, &workspace)?,
        McpCommand::List(format) => list(&workspace, format),
        McpCommand::Show { name, format } => show(&workspace, &name, format)?,
        McpCommand::Remove { name } => remove(&workspace, &name)?,
        McpCommand::Login { name } => sign_in(&workspace, &name)?,
        McpCommand::Logout { name } => {
            let had_one = workspace.install.mcp.sign_out(&Servers::of(&workspace).named(&name)?)?;
            output::out(&format!(
                "{} for {name}.",
                if had_one { "Removed the sign-in" } else { "No sign-in was stored" }
            ));
        }
        McpCommand::Call { name, tool, arguments, format } => {
            let arguments = parse_arguments(&arguments)?;
            let content = with_server(&workspace, &name, async |lease| lease.call(&tool, arguments).await)?;
            let result =
                json!({"text": content.text, "images": content.images.len(), "is_error": content.is_error});
            output::one(&result, format.json, &content.text);
            return Ok(content.is_error.into());
        }
        McpCommand::Read { name, uri } => {
            print(with_server(&workspace, &name, async |lease| lease.read(&uri).await)?)
        }
        McpCommand::Prompt { name, prompt, arguments } => {
            print(with_server(&workspace, &name, async |lease| lease.prompt(&prompt, &arguments).await)?);
        }
    }
    Ok(0)
}

fn print(content: Content) {
    output::out(&content.text);
}

fn parse_arguments(written: &str) -> Result<Map<String, Value>> {
    serde_json::from_str(written.trim_start_matches('\u{feff}')).map_err(|error| {
        let quotes =
            if written.contains(['“', '”']) { "Use straight quotes, not curly ones. " } else { "" };
        Error::usage(format!("The arguments are not a JSON object: {error}."))
            .hint(format!(r#"{quotes}Write them like '{{"path": "a.txt"}}'."#))
    })
}

/// The words are never quoted in an error, since they may hold a token.
fn pairs(words: &[String], separator: char, flag: &str) -> Result<BTreeMap<String, String>> {
    let pair = |word: &String| match word.split_once(separator) {
        Some((name, value)) if !name.trim().is_empty() => {
            Ok((name.trim().to_owned(), value.trim().to_owned()))
        }
        _ => Err(Error::usage(format!("{flag} needs a name and a value."))
            .hint(format!("Write it as {flag} 'NAME{separator}VALUE'."))),
    };
    words.iter().map(pair).collect()
}

fn add(args: AddArgs, workspace: &Workspace) -> Result<()> {
    let AddArgs { name, url, header, env, timeout, client_id, client_secret, callback_port, command } = args;
    if let Some(url) = url.as_deref().filter(|url| !url.contains("${")) {
        http::parse_url(url, "--url")?;
    }
    let root = &workspace.repo.root;
    let mut words = anchored(command, Path::new("."), root).into_iter();
    let config = ServerConfig {
        command: words.next(),
        args: words.collect(),
        env: pairs(&env, '=', "--env")?,
        headers: pairs(&header, ':', "--header")?,
        url,
        client_id,
        client_secret,
        callback_port,
        timeout,
    };
    config.check(&name)?;
    let install = &workspace.install;
    if install.config.mcp.get(&name).is_some_and(|known| *known != config) {
        return Err(Error::usage(format!("There is already an MCP server named {name}."))
            .hint(format!("Choose another name, or run `thumb mcp remove {name}` first.")));
    }
    Config::save_server(&install.dirs, &name, Some(&config))?;
    output::out(&format!("Added {name} to {}. To try it: thumb mcp show {name}", config_file(&install.dirs)));
    let server = Server { name, config, folder: root.clone(), source: Source::User };
    if let Err(error) = install.mcp.check(&server) {
        output::err(&error.to_string());
    }
    Ok(())
}

fn config_file(dirs: &Dirs) -> String {
    dirs.abbreviate(&dirs.config_file())
}

fn remove(workspace: &Workspace, name: &str) -> Result<()> {
    let install = &workspace.install;
    let servers = Servers::of(workspace);
    let is_known = servers.names().contains(&name) || servers.unused.iter().any(|(unused, _)| unused == name);
    if is_known && !install.config.mcp.contains_key(name) {
        return Err(Error::usage(format!("{name} is from this repo's .mcp.json."))
            .hint("Take it out there, or run `thumb trust --revoke`."));
    }
    install.mcp.sign_out(&servers.named(name)?)?;
    Config::save_server(&install.dirs, name, None)?;
    output::out(&format!("Removed {name}."));
    Ok(())
}

fn list(workspace: &Workspace, format: Format) {
    let row = |server: &Server| {
        let problem = match workspace.install.mcp.state(server) {
            State::Failed(error) => Some(error.to_string()),
            State::Idle | State::Running { .. } => None,
        };
        json!({
            "id": server.name,
            "transport": if server.config.url.is_some() { "http" } else { "stdio" },
            "target": scan::mask_url_secrets(&scan::mask(&server.config.target())),
            "source": if workspace.install.config.mcp.contains_key(&server.name) { "user" } else { "repo" },
            "problem": problem,
        })
    };
    let servers = Servers::of(workspace);
    let rows: Vec<Value> = servers.usable.iter().map(row).collect();
    output::list(&rows, format.json, "No MCP servers. Add one with `thumb mcp add`.", |row| {
        let problem = field(row, "problem").replace('\n', " ");
        format!("{}  {}\n  {problem}", field(row, "id"), field(row, "target"))
    });
    for (_, reason) in &servers.unused {
        output::err(&reason.to_string());
    }
    let mut foreign = claude_codes_servers(workspace);
    foreign.retain(|name| !servers.names().contains(&name.as_str()));
    if !foreign.is_empty() {
        let names = text::clean(&text::some_of(&foreign, 8));
        output::err(&format!(
            "Found in ~/.claude.json and not used: {names}. Add each with `thumb mcp add`."
        ));
    }
}

/// The names of the user's servers there, for every repo and for this one.
fn claude_codes_servers(workspace: &Workspace) -> Vec<String> {
    let path = workspace.install.dirs.home.join(".claude.json");
    let bytes = files::read_optional(&path, 32 << 20).ok().flatten().unwrap_or_default();
    let file: Value = serde_json::from_str(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}'))
        .unwrap_or_default();
    let root = workspace.repo.root.to_string_lossy().into_owned();
    let tables = [&file["mcpServers"], &file["projects"][root.as_str()]["mcpServers"]];
    tables.into_iter().filter_map(Value::as_object).flat_map(Map::keys).cloned().collect()
}

fn field<'a>(row: &'a Value, key: &str) -> &'a str {
    row[key].as_str().unwrap_or_default()
}

fn show(workspace: &Workspace, name: &str, format: Format) -> Result<()> {
    let rows = with_server(workspace, name, async |lease| {
        let mut rows = Vec::new();
        for tool in lease.tools().await? {
            rows.push(json!({"id": tool.name, "kind": "tool", "description": tool.description, "schema": tool.input_schema}));
        }
        for resource in lease.resources().await? {
            rows.push(json!({"id": resource.uri, "kind": "resource", "description": resource.name}));
        }
        for prompt in lease.prompts().await? {
            let usage = requests::usage(&prompt);
            rows.push(json!({"id": prompt.name, "kind": "prompt", "description": prompt.description, "usage": usage}));
        }
        Ok(rows)
    })?;
    output::list(&rows, format.json, "It has no tools, resources or prompts.", |row| {
        let name = row["usage"].as_str().unwrap_or(field(row, "id"));
        format!("{} {name}\n  {}", field(row, "kind"), text::one_line(field(row, "description"), 160))
    });
    Ok(())
}

fn sign_in(workspace: &Workspace, name: &str) -> Result<()> {
    let install = &workspace.install;
    let server = Servers::of(workspace).named(name)?;
    login::with_browser(async |browser| install.mcp.sign_in(&server, browser).await)?;
    let sealed = phone::wait(async |cancel| install.vault.seal(cancel).await);
    output::out(&format!("Stored the sign-in for {name} in {}.", install.vault.describe()?));
    if let Err(error) = sealed {
        output::err(&format!("It is not sealed by the Android keystore yet. {error}"));
    }
    Ok(())
}

/// For `doctor`. Without `is_live`, a server on the network is not reached.
pub(super) fn check(workspace: &Workspace, server: &Server, is_live: bool) -> Result<String> {
    let pool = &workspace.install.mcp;
    pool.check(server)?;
    let is_far = |url: &String| !url.parse().is_ok_and(|url| http::is_loopback(&url));
    if !is_live && server.config.url.as_ref().is_some_and(is_far) {
        return Ok("not tried, since only --live uses the network".to_owned());
    }
    let cancel = CancellationToken::new();
    runtime::new()?.block_on(async {
        let mut lease = pool.open(server, Caller::unattended(&cancel)).await?;
        let tools = lease.tools().await;
        let revision = lease.revision();
        let warning = lease.new_warning();
        lease.close().await;
        let found = format!("{}, MCP {revision}", text::count(tools?.len(), "tool"));
        warning.map_or(Ok(found), |warning| Err(Error::failed(warning).hint("Have it log to stderr.")))
    })
}

/// Starts the server, does `work` with it and ends it.
fn with_server<T>(
    workspace: &Workspace,
    name: &str,
    work: impl AsyncFnOnce(&mut Lease<'_>) -> Result<T>,
) -> Result<T> {
    let server = Servers::of(workspace).named(name)?;
    let cancel = CancellationToken::new();
    let caller =
        Caller { ask: Some(&|question| Box::pin(ask(name, question))), ..Caller::unattended(&cancel) };
    runtime::new()?.block_on(async {
        let mut lease = workspace.install.mcp.open(&server, caller).await?;
        let outcome = work(&mut lease).await;
        if let Some(warning) = lease.new_warning() {
            output::err(&warning);
        }
        lease.close().await;
        outcome
    })
}

/// A line of stdin answers each question. An empty one takes the default.
async fn ask(server: &str, question: Question) -> Answer {
    output::err(&format!("{server} asks: {}", question.text));
    if !question.choices.is_empty() {
        output::err(&format!("[{}]", question.choices.join(" | ")));
    }
    let read = tokio::task::spawn_blocking(|| std::io::stdin().lock().take(1 << 16).lines().next());
    read.await.ok().flatten().and_then(Result::ok).map_or(Answer::Absent, Answer::Text)
}
