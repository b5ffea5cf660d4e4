//! What a server sends unasked. It is handed to whoever is waiting for that server.

use rmcp::model::{
    ClientCapabilities, ClientConfig, ElicitRequestParams, ElicitResult, ElicitationAction,
    ElicitationCapability, FormElicitationCapability, Implementation, ProgressNotificationParam,
    ProtocolVersion,
};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{ClientHandler, ErrorData, RoleClient};
use tokio::sync::{mpsc, oneshot};

/// Any more are dropped.
const MAX_WAITING: usize = 16;

pub(super) enum Incoming {
    Progress(ProgressNotificationParam),
    /// Dropping the sender tells the server that nobody answered.
    Question(ElicitRequestParams, oneshot::Sender<ElicitResult>),
}

#[derive(Clone)]
pub(super) struct Handler(mpsc::Sender<Incoming>);

impl Handler {
    pub(super) fn new() -> (Self, mpsc::Receiver<Incoming>) {
        let (sender, receiver) = mpsc::channel(MAX_WAITING);
        (Self(sender), receiver)
    }
}

impl ClientHandler for Handler {
    fn get_info(&self) -> ClientConfig {
        let mut capabilities = ClientCapabilities::default();
        capabilities.elicitation =
            Some(ElicitationCapability::new().with_form(FormElicitationCapability::new()));
        let mut info =
            ClientConfig::new(capabilities, Implementation::new("thumb", env!("CARGO_PKG_VERSION")));
        // Only `initialize` sends this.
        info.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
        info
    }

    async fn on_progress(&self, progress: ProgressNotificationParam, _: NotificationContext<RoleClient>) {
        // Progress leaves room for questions.
        if self.0.capacity() > MAX_WAITING / 2 {
            let _ = self.0.try_send(Incoming::Progress(progress));
        }
    }

    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        context: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let (reply, answer) = oneshot::channel();
        let _ = self.0.try_send(Incoming::Question(request, reply));
        let answer = context.ct.run_until_cancelled(answer).await.and_then(Result::ok);
        Ok(answer.unwrap_or_else(|| ElicitResult::new(ElicitationAction::Cancel)))
    }
}
