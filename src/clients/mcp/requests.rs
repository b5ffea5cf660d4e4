//! What thumb asks of a server.

use super::Lease;
use super::connection::Service;
use super::content::Content;
use crate::base::error::{Error, Result};
use crate::base::text;
use rmcp::ServiceError;
use rmcp::model::{
    CallToolRequestParams, GetPromptRequestParams, PaginatedRequestParams, Prompt, ReadResourceRequestParams,
    ServerPeerInfo, Tool,
};
use serde::Serialize;
use serde_json::{Map, Value, json};
use std::sync::Arc;

const MAX_PAGES: usize = 100;

/// A resource, or a template for many.
#[derive(Serialize)]
pub(crate) struct Resource {
    pub(crate) uri: String,
    pub(crate) name: String,
}

type Page<T> = Result<(Vec<T>, Option<String>), ServiceError>;

impl Lease<'_> {
    fn info(&self) -> Option<Arc<ServerPeerInfo>> {
        self.connection.as_ref()?.service.peer_info()
    }

    /// The revision of MCP that it speaks.
    pub(crate) fn revision(&self) -> String {
        self.info().map(|info| info.protocol_version.to_string()).unwrap_or_default()
    }

    /// What it says of how to use it.
    pub(crate) fn instructions(&self) -> Option<String> {
        self.info()?.instructions.clone()
    }

    async fn list<T: Serialize>(
        &mut self,
        page: impl AsyncFn(&Service, Option<PaginatedRequestParams>) -> Page<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        let mut bytes = 0;
        let mut cursor = None;
        for _ in 0..MAX_PAGES {
            let from = cursor.map(|cursor| PaginatedRequestParams::default().with_cursor(Some(cursor)));
            let (more, next) = self
                .request(false, async |service| match page(service, from).await {
                    // Not every server says truly what it has, so it is asked.
                    Err(ServiceError::McpError(error))
                        if error.code == rmcp::model::ErrorCode::METHOD_NOT_FOUND =>
                    {
                        Ok((Vec::new(), None))
                    }
                    other => other,
                })
                .await?;
            bytes += serde_json::to_vec(&more).map_or(0, |encoded| encoded.len());
            items.extend(more);
            cursor = next.filter(|cursor| !cursor.is_empty());
            if cursor.is_none() {
                return Ok(items);
            } else if bytes > super::MAX_MESSAGE_BYTES {
                break;
            }
        }
        Err(self.named(Error::failed("Its list does not end.")))
    }

    pub(crate) async fn tools(&mut self) -> Result<Vec<Tool>> {
        let tools = self
            .list(async |service, from| {
                service.list_tools(from).await.map(|page| (page.tools, page.next_cursor))
            })
            .await?;
        if let Some(connection) = self.connection.as_mut() {
            connection.tool_names = tools.iter().map(|tool| tool.name.to_string()).collect();
        }
        Ok(tools)
    }

    pub(crate) async fn prompts(&mut self) -> Result<Vec<Prompt>> {
        if self.info().is_none_or(|info| info.capabilities.prompts.is_none()) {
            return Ok(Vec::new());
        }
        self.list(async |service, from| {
            service.list_prompts(from).await.map(|page| (page.prompts, page.next_cursor))
        })
        .await
    }

    pub(crate) async fn resources(&mut self) -> Result<Vec<Resource>> {
        if self.info().is_none_or(|info| info.capabilities.resources.is_none()) {
            return Ok(Vec::new());
        }
        let listed = self
            .list(async |service, from| {
                service.list_resources(from).await.map(|page| (page.resources, page.next_cursor))
            })
            .await?;
        Ok(listed.into_iter().map(|resource| Resource { uri: resource.uri, name: resource.name }).collect())
    }

    /// An error of the kind `Unknown` means that the tool may have run.
    pub(crate) async fn call(&mut self, tool: &str, arguments: Map<String, Value>) -> Result<Content> {
        // The list also tells the SDK which arguments go into headers.
        if !self
            .connection
            .as_ref()
            .is_some_and(|connection| connection.tool_names.iter().any(|name| name == tool))
        {
            let tools = self.tools().await?;
            self.find("tool", tool, tools.iter().map(|tool| &*tool.name))?;
        }
        let call = CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments);
        let result = self.request(true, async |service| service.call_tool(call).await).await?;
        Ok(Content::of_result(&json!(result)))
    }

    pub(crate) async fn read(&mut self, uri: &str) -> Result<Content> {
        let read = ReadResourceRequestParams::new(uri);
        let result = self.request(false, async |service| service.read_resource(read).await).await?;
        Ok(Content::of_resource(&json!(result)))
    }

    /// `words` are its arguments: in order, or as `name=value`.
    pub(crate) async fn prompt(&mut self, name: &str, words: &[String]) -> Result<Content> {
        let prompts = self.prompts().await?;
        let prompt = &prompts[self.find("prompt", name, prompts.iter().map(|prompt| &*prompt.name))?];
        let arguments = prompt_arguments(prompt, words).map_err(|error| self.named(error))?;
        let get = GetPromptRequestParams::new(name).with_arguments(arguments);
        let result = self.request(false, async |service| service.get_prompt(get).await).await?;
        Ok(Content::of_prompt(&json!(result)))
    }

    /// The place of `name` among `names`.
    pub(crate) fn find<'n>(
        &self,
        noun: &str,
        name: &str,
        names: impl Iterator<Item = &'n str>,
    ) -> Result<usize> {
        let names: Vec<&str> = names.collect();
        names.iter().position(|listed| *listed == name).ok_or_else(|| {
            let missing =
                self.named(Error::failed(format!("It has no {noun} `{}`.", text::headline(name, 80))));
            if names.is_empty() {
                missing
            } else {
                missing.hint(text::clip(&text::choose_from(name, &names), 2000))
            }
        })
    }
}

/// "review FILE [FOCUS]".
pub(crate) fn usage(prompt: &Prompt) -> String {
    let mut usage = prompt.name.clone();
    for argument in prompt.arguments.iter().flatten() {
        let name = &argument.name;
        usage += &if argument.required == Some(true) { format!(" <{name}>") } else { format!(" [{name}]") };
    }
    usage
}

/// The last argument takes the words that are left, so that a sentence needs no quotes.
fn prompt_arguments(prompt: &Prompt, words: &[String]) -> Result<Map<String, Value>> {
    let wanted = prompt.arguments.as_deref().unwrap_or_default();
    let wrong = |what: String| Error::usage(what).hint(format!("Write it as: {}", usage(prompt)));
    let mut given = Map::new();
    let mut unnamed = Vec::new();
    for word in words {
        match word.split_once('=').filter(|(name, _)| wanted.iter().any(|argument| argument.name == *name)) {
            Some((name, value)) => drop(given.insert(name.to_owned(), value.into())),
            None => unnamed.push(word.as_str()),
        }
    }
    let open: Vec<_> = wanted.iter().filter(|argument| !given.contains_key(&argument.name)).collect();
    if open.is_empty() && !unnamed.is_empty() {
        return Err(wrong(format!("Its prompt {} takes no more arguments.", prompt.name)));
    }
    for (index, argument) in open.iter().enumerate() {
        let value = match unnamed.get(index) {
            Some(_) if index + 1 == open.len() => unnamed[index..].join(" "),
            Some(word) => (*word).to_owned(),
            None if argument.required == Some(true) => {
                return Err(wrong(format!("Its prompt {} needs `{}`.", prompt.name, argument.name)));
            }
            None => continue,
        };
        given.insert(argument.name.clone(), value.into());
    }
    Ok(given)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prompts_arguments_come_in_order_or_by_name() {
        let listed =
            json!({"name": "review", "arguments": [{"name": "file", "required": true}, {"name": "focus"}]});
        let prompt: Prompt = serde_json::from_value(listed).unwrap();
        let given = |line: &str| {
            prompt_arguments(&prompt, &line.split_whitespace().map(str::to_owned).collect::<Vec<_>>())
                .map(Value::from)
        };
        assert_eq!(given("a.rs why x=1 fails").unwrap(), json!({"file": "a.rs", "focus": "why x=1 fails"}));
        assert_eq!(given("focus=speed a.rs").unwrap(), json!({"focus": "speed", "file": "a.rs"}));
        assert_eq!(
            given("").unwrap_err().to_string(),
            "Its prompt review needs `file`.\nWrite it as: review <file> [focus]"
        );
    }
}
