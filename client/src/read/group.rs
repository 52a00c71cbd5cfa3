use super::{Executor, Scanner};

/// Several dictionaries that are scanned as one. The `also` method of a dictionary, replica or snapshot makes it.
///
/// Each member matches under its own options. The allow entries of any member apply to all of them, and the longest
/// match, counts and masks see their union. Ties go to the earlier member, and
/// [`Match::dictionary_index`](crate::Match::dictionary_index) identifies a match's member.
///
/// ```no_run
/// # async fn moderate(client: acor::Client) -> acor::Result<()> {
/// let rules = client.dictionary("{lists}:global").also(["{lists}:tenant:7", "{lists}:tenant:7:exceptions"]);
/// for found in rules.find("a message").await? {
///     println!("{} is in {:?}", found.keyword, rules.members()[found.dictionary_index]);
/// }
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Group<T>(Vec<T>);

impl<T> Group<T> {
    pub(crate) fn new(first: T, others: impl IntoIterator<Item = T>) -> Self {
        Self(std::iter::once(first).chain(others).collect())
    }

    #[cfg(feature = "replica")]
    pub(crate) fn from_members(members: Vec<T>) -> Self {
        debug_assert!(!members.is_empty());
        Self(members)
    }

    /// The members, in order. There is at least one.
    pub fn members(&self) -> &[T] {
        &self.0
    }
}

impl<T> Scanner for Group<T> where Self: Executor {}
