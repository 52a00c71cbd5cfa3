//! The write methods, which a dictionary and a replica share.

use crate::error::{Error, Result};
use crate::replies::Summary;

/// Expands to the methods. The type provides `key` and `send_write`.
macro_rules! define_write_methods {
    () => {
        /// Adds plain keywords, and returns how many were new. An allow entry becomes a plain keyword, and counts.
        ///
        /// # Errors
        ///
        /// Those of [`apply`](Self::apply).
        pub async fn add(&self, keywords: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Result<usize> {
            let summary = self.apply_unless_empty(keywords.into_iter().fold(Batch::new(), Batch::add)).await?;
            Ok(summary.added + summary.updated)
        }

        /// Adds an entry or replaces it whole, and returns whether it is new.
        ///
        /// # Errors
        ///
        /// Those of [`apply`](Self::apply).
        pub async fn set(&self, keyword: impl AsRef<[u8]>, attributes: &$crate::Attributes) -> Result<bool> {
            Ok(self.apply(&Batch::new().set(keyword, attributes)).await?.added > 0)
        }

        /// Removes entries, and returns how many existed.
        ///
        /// # Errors
        ///
        /// Those of [`apply`](Self::apply), except that a missing dictionary counts as empty.
        pub async fn remove(&self, keywords: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Result<usize> {
            let batch = keywords.into_iter().fold(Batch::new(), Batch::remove);
            $crate::write_methods::get_removed_count(self.apply_unless_empty(batch).await)
        }

        /// Removes every entry, and returns how many existed.
        ///
        /// # Errors
        ///
        /// Those of [`remove`](Self::remove).
        pub async fn clear(&self) -> Result<usize> {
            $crate::write_methods::get_removed_count(self.apply(&Batch::new().clear()).await)
        }

        /// Adds the entries of a list file, and creates the dictionary if it does not exist.
        ///
        /// # Errors
        ///
        /// Those of [`load_with`](Self::load_with).
        pub async fn load(&self, list: impl AsRef<[u8]>) -> Result<Summary> {
            self.load_with(list, &Load::default()).await
        }

        /// [`load`](Self::load), with options.
        ///
        /// # Errors
        ///
        /// [`Invalid`](crate::Error::Invalid) if the list is malformed or ambiguous, or if the dictionary exists with
        /// other options. Otherwise those of [`apply`](Self::apply).
        pub async fn load_with(&self, list: impl AsRef<[u8]>, options: &Load) -> Result<Summary> {
            let id = options.id.clone().unwrap_or_else(acor_protocol::write_id::generate);
            self.send_write(&id, $crate::commands::build_load(self.key(), list.as_ref(), options, Some(&id))).await
        }

        /// Applies a batch atomically.
        ///
        /// # Errors
        ///
        /// After [`NoDictionary`](crate::Error::NoDictionary), [`Conflict`](crate::Error::Conflict),
        /// [`Invalid`](crate::Error::Invalid), [`Limit`](crate::Error::Limit) or
        /// [`OutOfMemory`](crate::Error::OutOfMemory), nothing has changed. After
        /// [`UnknownOutcome`](crate::Error::UnknownOutcome), [`Timeout`](crate::Error::Timeout) or a failed connection,
        /// the write may or may not have been applied.
        pub async fn apply(&self, batch: &Batch) -> Result<Summary> {
            let id = batch.id.clone().unwrap_or_else(acor_protocol::write_id::generate);
            self.send_write(&id, $crate::commands::build_apply(self.key(), batch, Some(&id))).await
        }

        /// Changes the dictionary's options atomically. Where entries with different values or flags become one,
        /// `on_duplicate` selects which is kept.
        ///
        /// # Errors
        ///
        /// [`Invalid`](crate::Error::Invalid) if such entries exist and `on_duplicate` is `None`. Otherwise those of
        /// [`apply`](Self::apply).
        pub async fn alter(
            &self,
            options: $crate::Options,
            on_duplicate: Option<$crate::OnDuplicate>,
        ) -> Result<Summary> {
            let id = acor_protocol::write_id::generate();
            self.send_write(&id, $crate::commands::build_alter(self.key(), options, on_duplicate, Some(&id))).await
        }

        async fn apply_unless_empty(&self, batch: Batch) -> Result<Summary> {
            if batch.operations.args_iter().len() == 0 { Ok(Summary::default()) } else { self.apply(&batch).await }
        }
    };
}

pub(crate) use define_write_methods;

/// Removals are sent as batches, to carry an ID. As with REM and CLEAR, a missing dictionary has nothing to remove.
pub fn get_removed_count(result: Result<Summary>) -> Result<usize> {
    match result {
        Err(Error::NoDictionary) => Ok(0),
        other => other.map(|summary| summary.removed),
    }
}
