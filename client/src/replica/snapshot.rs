use std::fmt;
use std::num::NonZeroUsize;
use std::sync::Arc;

use acor_engine::Batch;
use acor_protocol::{Filter, Options, Query, Rewrite};

use super::optimizer::schedule_optimization;
use super::stream::{MatchStream, RewriteStream};
use crate::batch::Load;
use crate::error::{Error, Result};
use crate::read::local::{LocalDictionary, LocalTarget, ScanCounts, adapt_callback, convert_entry};
use crate::read::methods::{define_blocking_methods, with_lookup_methods, with_scan_methods};
use crate::read::operations::Operation;
use crate::read::{Executor, Group, Reader, Scanner};
use crate::replies::{Entry, Match};

/// One version of a dictionary, in this process. It never changes and never expires, so keep it for one job.
///
/// It has the read methods of a [`Dictionary`](crate::Dictionary) as blocking functions, and is cheap to clone.
#[derive(Clone)]
pub struct Snapshot(pub(super) Arc<LocalDictionary>);

/// The scans that exist only in this process. The type provides `members`.
macro_rules! define_local_scan_methods {
    () => {
        /// Passes the matches of one large text to `on_match`, in order, while several threads search it.
        ///
        /// # Errors
        ///
        /// Those of [`find_with`](Self::find_with), except that the number of matches has no limit.
        pub fn find_on_threads(
            &self,
            text: impl AsRef<[u8]>,
            query: &Query,
            threads: NonZeroUsize,
            on_match: impl FnMut(Match),
        ) -> Result<()> {
            let (scanner, sink) = (create_scanner(self.members()), adapt_callback(on_match));
            let result = scanner.scan_on_threads(text.as_ref(), query, threads, sink);
            self.members().iter().for_each(|member| schedule_optimization(&member.0));
            result.map_err(Error::from_engine)
        }

        /// Starts to find the matches of a text that arrives in chunks, in bounded memory.
        ///
        /// # Errors
        ///
        /// [`Error::Invalid`] if the query does not apply to the dictionary.
        pub fn match_stream<'a>(&'a self, query: &'a Query) -> Result<MatchStream<'a>> {
            let stream = create_scanner(self.members()).match_stream(query).map_err(Error::from_engine)?;
            Ok(MatchStream { stream, dictionaries: self.members().iter().map(|member| &member.0).collect() })
        }

        /// Starts to rewrite a text that arrives in chunks, in bounded memory.
        ///
        /// # Errors
        ///
        /// [`Error::Invalid`] if a mask character is not exactly one character.
        pub fn rewrite_stream<'a>(&'a self, filter: &'a Filter, rewrite: &'a Rewrite) -> Result<RewriteStream<'a>> {
            let stream = create_scanner(self.members()).rewrite_stream(filter, rewrite).map_err(Error::from_engine)?;
            Ok(RewriteStream { stream, dictionaries: self.members().iter().map(|member| &member.0).collect() })
        }

        #[inline]
        fn execute_locally<O: Operation>(&self, operation: &O) -> Result<O::Output> {
            run_operation(self.members(), operation).0
        }
    };
}

/// Returns the result, and the work that it took.
#[inline]
pub(super) fn run_operation<O: Operation>(members: &[Snapshot], operation: &O) -> (Result<O::Output>, ScanCounts) {
    members.iter().for_each(|member| schedule_optimization(&member.0));
    let target = LocalTarget { scanner: create_scanner(members), dictionary: &members[0].0 };
    let (result, (texts, bytes)) = (operation.run_locally(&target), operation.measure_texts());
    (result, ScanCounts { texts, bytes, matches: target.scanner.get_match_count() })
}

#[inline]
fn create_scanner(members: &[Snapshot]) -> acor_engine::Scanner<'_, '_> {
    acor_engine::Scanner::new(members.iter().map(|member| &*member.0))
}

impl Snapshot {
    /// The dictionary that loading `list` into an unused key would create. It needs no server and no runtime.
    ///
    /// ```
    /// use acor::{Load, Snapshot};
    ///
    /// let secrets = Snapshot::from_list("hunter2\nswordfish\n", &Load::default())?;
    /// assert_eq!(secrets.mask("it is Hunter2")?, "it is *******");
    /// # Ok::<(), acor::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if the list is malformed or ambiguous, and [`Error::Limit`] if an entry is too large.
    pub fn from_list(list: impl AsRef<[u8]>, options: &Load) -> Result<Self> {
        let (mut dictionary, mut batch) = (LocalDictionary::new(options.options), Batch::new(options.options));
        batch.load_list(list.as_ref(), &options.list_options, &options.attributes).map_err(Error::from_engine)?;
        dictionary.apply(batch).map_err(Error::from_engine)?;
        Ok(Self(Arc::new(dictionary)))
    }

    with_scan_methods!(define_blocking_methods);
    with_lookup_methods!(define_blocking_methods);
    define_local_scan_methods!();

    /// This snapshot and `others`, to be scanned as one.
    pub fn also<'a>(&self, others: impl IntoIterator<Item = &'a Self>) -> Group<Self> {
        Group::new(self.clone(), others.into_iter().cloned())
    }

    /// The number of entries.
    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Every entry, in the byte order of the normalized keywords.
    pub fn entries(&self) -> impl Iterator<Item = Entry> {
        self.0.entries().map(convert_entry)
    }

    /// A digest of the options and the entries. It equals the server's for the same content.
    pub fn version(&self) -> String {
        self.0.version().to_string()
    }

    /// How it compares keywords with text.
    pub fn options(&self) -> Options {
        self.0.options()
    }

    fn members(&self) -> &[Self] {
        std::slice::from_ref(self)
    }
}

impl Group<Snapshot> {
    with_scan_methods!(define_blocking_methods);
    define_local_scan_methods!();
}

impl Executor for Snapshot {
    async fn execute<O: Operation>(&self, operation: O) -> Result<O::Output> {
        self.execute_locally(&operation)
    }
}

impl Executor for Group<Snapshot> {
    async fn execute<O: Operation>(&self, operation: O) -> Result<O::Output> {
        self.execute_locally(&operation)
    }
}

impl Scanner for Snapshot {}
impl Reader for Snapshot {}

impl fmt::Debug for Snapshot {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Snapshot").field("version", &self.0.version()).field("entries", &self.count()).finish()
    }
}
