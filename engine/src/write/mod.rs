//! The write path: a [`Batch`] of operations, a [`SortedBatch`] with one for each key, a [`Plan`] of the changes to one
//! version, and a commit. Only the commit needs exclusive access, and its time does not depend on the write's size.

mod batch;
mod duplicates;
mod effect;
mod plan;
mod sorted_batch;

pub use batch::Batch;
pub use effect::{Preview, Summary};
pub use plan::Plan;
pub use sorted_batch::SortedBatch;
