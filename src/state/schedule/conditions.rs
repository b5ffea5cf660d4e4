//! Whether the phone is in a state to work.

use crate::base::error::{Error, Result};
use crate::base::http;
use crate::state::workspace::Context;
use crate::system::phone;
use crate::types::schedule::{Network, Plan};
use std::time::Duration;

const PROBE_DEADLINE: Duration = Duration::from_secs(10);

/// The error says which condition does not hold. One that cannot be read does not hold either.
pub(crate) async fn check(plan: &Plan, context: Context<'_>) -> Result<()> {
    let cancel = context.launcher.cancel;
    if plan.charging || plan.min_battery > 0 {
        let battery = phone::battery(cancel).await?;
        if plan.charging && !battery.is_charging {
            return Err(Error::failed("The phone is not charging."));
        } else if !battery.is_charging && battery.percent < plan.min_battery.into() {
            return Err(Error::failed(format!("The battery is at {}%.", battery.percent)));
        }
    }
    match plan.network {
        Network::Wifi if !phone::is_on_wifi(cancel).await? => {
            Err(Error::failed("The phone is not on Wi-Fi."))
        }
        Network::Online => {
            // An on-device model has no server to ask, and it is for GitHub that its run would wait.
            let model = context.install.model(&plan.flags)?;
            let url =
                if model.is_local() { context.install.github.web.clone() } else { model.endpoint().base };
            let reply = http::client(&url)?.head(url.clone()).timeout(PROBE_DEADLINE).send().await;
            reply.map(drop).map_err(|error| http::diagnose(error, &url).1)
        }
        Network::Any | Network::Wifi => Ok(()),
    }
}
