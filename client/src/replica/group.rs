//! Several replicas, scanned as one.

use super::handle::Replica;
use super::snapshot::{Snapshot, run_operation};
use crate::error::{Error, Result};
use crate::read::methods::{define_async_methods, with_scan_methods};
use crate::read::operations::Operation;
use crate::read::{Executor, Group};

impl Group<Replica> {
    with_scan_methods!(define_async_methods);

    /// The valid version of each member.
    ///
    /// # Errors
    ///
    /// Those of [`Replica::snapshot`], with [`Error::MissingMember`] for a deleted dictionary.
    pub async fn snapshot(&self) -> Result<Group<Snapshot>> {
        let mut snapshots = Vec::with_capacity(self.members().len());
        for replica in self.members() {
            snapshots.push(replica.snapshot().await.map_err(|error| name_missing_member(error, replica))?);
        }
        Ok(Group::from_members(snapshots))
    }

    /// [`snapshot`](Self::snapshot) for non-async code, as [`Replica::blocking_snapshot`] is.
    ///
    /// # Errors
    ///
    /// Those of [`snapshot`](Self::snapshot).
    pub fn blocking_snapshot(&self) -> Result<Group<Snapshot>> {
        let get_snapshot =
            |replica: &Replica| replica.blocking_snapshot().map_err(|error| name_missing_member(error, replica));
        self.members().iter().map(get_snapshot).collect::<Result<_>>().map(Group::from_members)
    }
}

fn name_missing_member(error: Error, replica: &Replica) -> Error {
    if matches!(error, Error::NoDictionary) { Error::MissingMember(replica.key().into()) } else { error }
}

impl Executor for Group<Replica> {
    /// The scan counts in the statistics of the first member.
    async fn execute<O: Operation>(&self, operation: O) -> Result<O::Output> {
        let (result, counts) = run_operation(self.snapshot().await?.members(), &operation);
        self.members()[0].record_scans(&counts);
        result
    }
}
