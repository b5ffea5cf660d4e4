//! The handoffs that each repo's remote is known to hold.

use super::{Store, encode};
use crate::base::error::Result;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ParcelState {
    /// It was sent from here.
    Sent,
    Waiting,
    /// It has been received here, and its ref is yet to be removed.
    Received,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub(crate) struct RemoteParcel {
    #[serde(rename = "id")]
    pub(crate) reference: String,
    #[serde(skip)]
    pub(crate) tip: String,
    pub(crate) state: ParcelState,
}

impl Store {
    pub(crate) fn parcels(&self, repo: &str) -> Result<Vec<RemoteParcel>> {
        let sql = "SELECT ref, tip, state FROM parcels WHERE repo = ? ORDER BY ref";
        let rows = self.rows(sql, [repo], |row| <(String, String, String)>::try_from(row))?.into_iter();
        rows.map(|(reference, tip, state)| Ok(RemoteParcel { reference, tip, state: self.decode(&state)? }))
            .collect()
    }

    pub(crate) fn note_parcel(&self, repo: &str, parcel: &RemoteParcel) -> Result<()> {
        let values = [repo, &parcel.reference, &parcel.tip, &encode(&parcel.state)?];
        self.execute("INSERT OR REPLACE INTO parcels VALUES (?, ?, ?, ?)", values).map(drop)
    }

    pub(crate) fn forget_parcel(&self, repo: &str, reference: &str) -> Result<()> {
        self.execute("DELETE FROM parcels WHERE repo = ? AND ref = ?", [repo, reference]).map(drop)
    }
}
