//! The tables of read methods, and the macros that expand a table.
//!
//! A row is a signature, the operation that it executes, and optionally a conversion of the result. The type parameter
//! `T` is any `AsRef<[u8]>`.

macro_rules! with_scan_methods {
    ($define:ident) => {
        $define! {
            /// Every match, ordered by start and then longer first.
            ///
            /// # Errors
            ///
            /// Those of [`find_with`](Self::find_with).
            fn find<T>(text: T) -> Vec<$crate::Match> =
                Find { text: text.as_ref(), query: &$crate::Query::default() };

            /// The matches that `query` selects.
            ///
            /// # Errors
            ///
            /// [`NoDictionary`](crate::Error::NoDictionary) if the dictionary does not exist,
            /// [`Limit`](crate::Error::Limit) if the text or the result is too large, and
            /// [`Invalid`](crate::Error::Invalid) if the query does not apply to the dictionary. A connection's error
            /// if the server is needed and cannot be reached.
            fn find_with<T>(text: T, query: &$crate::Query) -> Vec<$crate::Match> =
                Find { text: text.as_ref(), query };

            /// The matches in each text, all from one version.
            ///
            /// # Errors
            ///
            /// Those of [`find_with`](Self::find_with).
            fn find_many<T>(texts: &[T], query: &$crate::Query) -> Vec<Vec<$crate::Match>> =
                FindMany { texts: texts.iter().map(AsRef::as_ref).collect(), query };

            /// Whether the text has a match.
            ///
            /// # Errors
            ///
            /// Those of [`find_with`](Self::find_with).
            fn contains<T>(text: T) -> bool = Contains { text: text.as_ref(), filter: &$crate::Filter::default() };

            /// Whether the text has a match that passes `filter`.
            ///
            /// # Errors
            ///
            /// Those of [`find_with`](Self::find_with).
            fn contains_with<T>(text: T, filter: &$crate::Filter) -> bool =
                Contains { text: text.as_ref(), filter };

            /// The text with `*` for each character of each match.
            ///
            /// # Errors
            ///
            /// Those of [`substitute`](Self::substitute).
            fn mask(text: &str) -> String = RewriteText {
                text: text.as_bytes(),
                filter: &$crate::Filter::default(),
                rewrite: &$crate::Mask::default().into()
            } => $crate::read::operations::into_string;

            /// The text with each leftmost-longest match replaced by its entry's value, if it has one.
            ///
            /// # Errors
            ///
            /// Those of [`rewrite`](Self::rewrite), and [`Invalid`](crate::Error::Invalid) if the result is not UTF-8.
            fn substitute(text: &str) -> String = RewriteText {
                text: text.as_bytes(),
                filter: &$crate::Filter::default(),
                rewrite: &$crate::Rewrite::Substitute
            } => $crate::read::operations::into_string;

            /// Masks or substitutes in arbitrary bytes, with every option.
            ///
            /// # Errors
            ///
            /// Those of [`find_with`](Self::find_with), and [`Invalid`](crate::Error::Invalid) if a mask character is
            /// not exactly one character.
            fn rewrite<T>(text: T, filter: &$crate::Filter, rewrite: &$crate::Rewrite) -> Vec<u8> =
                RewriteText { text: text.as_ref(), filter, rewrite };
        }
    };
}

macro_rules! with_lookup_methods {
    ($define:ident) => {
        $define! {
            /// The entry whose keyword equals this one after normalization.
            ///
            /// # Errors
            ///
            /// [`Invalid`](crate::Error::Invalid) if the keyword is empty or malformed, or the dictionary's read error.
            fn get<T>(keyword: T) -> Option<$crate::Entry> = GetEntry { keyword: keyword.as_ref() };

            /// About `count` entries. Start with cursor zero, and continue until a page's cursor is zero. A cursor is
            /// valid only for the server or the process that returned it.
            ///
            /// # Errors
            ///
            /// [`Invalid`](crate::Error::Invalid) for a bad `cursor` or a zero `count`, or the dictionary's read error.
            fn scan(cursor: u64, count: usize) -> $crate::Page = GetPage { cursor, count };

            /// The first `count` keywords that start with `prefix`.
            ///
            /// # Errors
            ///
            /// [`Invalid`](crate::Error::Invalid) if `count` is zero, or the dictionary's read error.
            fn suggest<T>(prefix: T, count: usize) -> Vec<$crate::Text> =
                Suggest { prefix: prefix.as_ref(), count };
        }
    };
}

/// Provided methods of a trait that extends `Executor`. Their futures are `Send`.
macro_rules! define_trait_methods {
    ($(
        $(#[$doc:meta])* fn $name:ident $(<$generic:ident>)? ($($parameter:ident: $type:ty),*) -> $output:ty =
            $operation:ident $fields:tt $(=> $convert:path)?;
    )*) => {$(
        $(#[$doc])*
        fn $name $(<$generic: AsRef<[u8]> + Send + Sync>)? (
            &self, $($parameter: $type),*
        ) -> impl Future<Output = $crate::Result<$output>> + Send {
            async move { self.execute($crate::read::operations::$operation $fields).await $(.and_then($convert))? }
        }
    )*};
}

/// Inherent methods of an `Executor`.
macro_rules! define_async_methods {
    ($(
        $(#[$doc:meta])* fn $name:ident $(<$generic:ident>)? ($($parameter:ident: $type:ty),*) -> $output:ty =
            $operation:ident $fields:tt $(=> $convert:path)?;
    )*) => {$(
        $(#[$doc])*
        pub async fn $name $(<$generic: AsRef<[u8]>>)? (&self, $($parameter: $type),*) -> $crate::Result<$output> {
            $crate::read::Executor::execute(self, $crate::read::operations::$operation $fields).await
                $(.and_then($convert))?
        }
    )*};
}

/// Inherent methods of a type that provides `execute_locally`.
#[cfg(feature = "replica")]
macro_rules! define_blocking_methods {
    ($(
        $(#[$doc:meta])* fn $name:ident $(<$generic:ident>)? ($($parameter:ident: $type:ty),*) -> $output:ty =
            $operation:ident $fields:tt $(=> $convert:path)?;
    )*) => {$(
        $(#[$doc])*
        #[inline]
        pub fn $name $(<$generic: AsRef<[u8]>>)? (&self, $($parameter: $type),*) -> $crate::Result<$output> {
            self.execute_locally(&$crate::read::operations::$operation $fields) $(.and_then($convert))?
        }
    )*};
}

#[cfg(feature = "replica")]
pub(crate) use define_blocking_methods;
pub(crate) use {define_async_methods, define_trait_methods, with_lookup_methods, with_scan_methods};
