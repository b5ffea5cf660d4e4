//! Downloading the log of an Actions job, which GitHub keeps on another host.

use super::failure::{ApiResult, unanswered};
use super::log_excerpt::LogExcerpt;
use super::transport::{Api, DEADLINE, MAX_REDIRECTS, Reply, redirect_target};
use crate::base::error::{Error, Result};
use crate::base::http;
use reqwest::{Response, Url};

/// It is read as it arrives, so this bounds the data that is used, not the memory.
const MAX_LOG_BYTES: usize = 64 << 20;

impl Api<'_> {
    /// The part of a failed job's log that leads up to its error.
    pub(crate) async fn job_log(&self, repo: &str, job: u64) -> ApiResult<String> {
        let download = async {
            let response = match self.request(&format!("/repos/{repo}/actions/jobs/{job}/logs"), None).await?
            {
                Reply::Success(response) => response,
                Reply::Elsewhere(url) => {
                    get_without_token(url, self.base).await.map_err(|error| unanswered(error, false))?
                }
            };
            Ok(read(response).await)
        };
        let outcome = self.cancel.run_until_cancelled(download).await;
        outcome.unwrap_or_else(|| Err(unanswered(Error::cancelled(), false)))
    }
}

/// The address is signed, and is all that its host needs. So no error shows more of it than the host.
async fn get_without_token(mut url: Url, api: &Url) -> Result<Response> {
    for _ in 0..=MAX_REDIRECTS {
        let host = http::authority(&url);
        let is_downgrade = url.scheme() != "https" && url.scheme() != api.scheme();
        if is_downgrade || (http::is_local(&url) && !http::is_local(api)) {
            return Err(Error::failed(format!("Its address, on {host}, is not a remote HTTPS one.")));
        }
        let sent = http::client(&url)?.get(url.clone()).timeout(DEADLINE).send().await;
        let response = sent.map_err(|error| http::diagnose(error, &url).1)?;
        match redirect_target(&response) {
            Some(next) => url = next,
            None if response.status().is_success() => return Ok(response),
            None => return Err(Error::failed(format!("{host} answered {}.", response.status().as_u16()))),
        }
    }
    Err(Error::failed(format!("It was redirected more than {MAX_REDIRECTS} times.")))
}

/// The request's deadline covers its body too.
async fn read(mut response: Response) -> String {
    let mut excerpt = LogExcerpt::default();
    let mut received = 0;
    while received < MAX_LOG_BYTES {
        match response.chunk().await {
            Ok(Some(chunk)) => {
                received += chunk.len();
                excerpt.feed(&chunk);
                if excerpt.is_complete() {
                    return excerpt.finish();
                }
            }
            Ok(None) => return excerpt.finish(),
            Err(_) => break,
        }
    }
    format!("{}\n(The download stopped after {received} bytes, so the log goes on.)", excerpt.finish())
}
